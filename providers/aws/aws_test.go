package aws_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/conformance"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
)

var backend aws.Backend

func TestAWS(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AWS backend")
}

func FuzzProviderConfig(f *testing.F) { cloudtest.FuzzConfig(f, backend) }

func FuzzReadClass(f *testing.F) { cloudtest.FuzzClass(f, backend) }

var _ = Describe("The AWS backend", func() {
	cloudtest.ItBehavesLikeACloud(backend, aws.Configs...)

	It("passes the conformance suite", func() {
		Expect(conformance.Check(conformance.Subject{
			Backend:     backend,
			Worker:      cloudtest.Worker(),
			Credentials: cloudtest.Secret("accessKeyID: AKIAEXAMPLE, secretAccessKey: s3cret"),
			Failures: map[v1alpha1.BlockerReason]providers.DriverError{
				v1alpha1.BlockerNoCapacity:           cloudtest.Failure("ResourceExhausted", ec2("InsufficientInstanceCapacity")),
				v1alpha1.BlockerQuotaExceeded:        cloudtest.Failure("ResourceExhausted", ec2("VcpuLimitExceeded")),
				v1alpha1.BlockerCredentialsRefused:   cloudtest.Failure("Internal", ec2("AuthFailure")),
				v1alpha1.BlockerInvalidConfiguration: cloudtest.Failure("Internal", ec2("InvalidSubnetID.NotFound")),
			},
			WithTag: func(key string) []byte { return cloudtest.JSON("tags: {" + key + ": x}") },
		})).To(Succeed())
	})

	It("defaults to IMDSv2, no public address, an encrypted volume and no Spot", func() {
		Expect(string(cloudtest.Class(backend, cloudtest.Worker()).ProviderSpec)).To(And(
			ContainSubstring(`"httpTokens":"required","httpPutResponseHopLimit":1`),
			ContainSubstring(`"associatePublicIPAddress":false`),
			ContainSubstring(`"encrypted":true`),
			Not(ContainSubstring("spotPrice")),
		))
	})

	DescribeTable("refuses, in the Worker",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited(patch, ""))).To(ConsistOf("spec." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "providerConfig: {subnets: {eu-west-1a: nodes}}", "providerConfig.subnets[eu-west-1a]"),
		Entry(nil, "providerConfig: {subnets: {eu-west-1b: null}}", "pools[0].zones[1]"),
		Entry(nil, "providerConfig: {securityGroupIDs: null}", "pools[0].providerConfig.securityGroupIDs"),
		Entry(nil, "providerConfig: {iamInstanceProfile: null}", "pools[0].providerConfig.iamInstanceProfile"),
		Entry(nil, "providerConfig: {iamInstanceProfile: {arn: 'arn:aws:iam::1:instance-profile/a'}}", "providerConfig.iamInstanceProfile"),
		Entry(nil, "providerConfig: {tags: {Name: web}}", "providerConfig.tags[Name]"),
		Entry(nil, "providerConfig: {tags: {'aws:x': web}}", "providerConfig.tags[aws:x]"),
		Entry(nil, "providerConfig: {tags: {my.kubernetes.io/role/web: x}}", "providerConfig.tags[my.kubernetes.io/role/web]"),
		Entry(nil, "providerConfig: {interruptionQueue: 'https://queue.example.com/1/q'}", "providerConfig.interruptionQueue"),
		Entry(nil, "providerConfig: {endpoint: 'https://ec2.example.com'}", "providerConfig.endpoint"),
		Entry(nil, "providerConfig: {spotMaxPrice: '1'}", "providerConfig.spotMaxPrice"),
	)

	DescribeTable("refuses, in a pool",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited("", patch))).To(ConsistOf("spec.pools[0]." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "zones: null", "zones"),
		Entry(nil, "machineImage: {id: null, name: ubuntu}", "machineImage.id"),
		Entry(nil, "machineType: m7g.large", "machineType"),
		Entry(nil, "fallbacks: [{machineType: g4dn.xlarge}, {machineType: c6gn.large}]", "fallbacks[1].machineType"),
		Entry(nil, "volume: {type: io2}", "volume.type"),
		Entry(nil, "volume: {type: st1}", "volume.type"),
		Entry(nil, "volume: {type: io1}", "providerConfig.volume.iops"),
		Entry(nil, "dataVolumes: [{name: a, type: io1, size: 9Gi}]", "providerConfig.dataVolumes[a].iops"),
		Entry(nil, "volume: {type: gp2}, providerConfig: {volume: {iops: 100}}", "providerConfig.volume.iops"),
		Entry(nil, "volume: {type: gp2}, providerConfig: {volume: {throughput: 125}}", "providerConfig.volume.throughput"),
		Entry(nil, "providerConfig: {volume: {kmsKeyID: k}}", "providerConfig.volume.kmsKeyID"),
		Entry(nil, "providerConfig: {dataVolumes: [{name: none}]}", "providerConfig.dataVolumes[0].name"),
		Entry(nil, "dataVolumes: [{name: a, size: 9Gi}], providerConfig: {dataVolumes: [{name: a}, {name: a}]}", "providerConfig.dataVolumes[1].name"),
		Entry(nil, "providerConfig: {interruptionQueue: q}", "providerConfig.interruptionQueue"),
		Entry(nil, "providerConfig: {spotMaxPrice: '0.1'}", "providerConfig.spotMaxPrice"),
		Entry(nil, "capacityType: Spot, providerConfig: {spotMaxPrice: cheap}", "providerConfig.spotMaxPrice"),
		Entry(nil, "capacityType: Spot, providerConfig: {capacityReservation: {capacityReservationId: cr-1}}", "providerConfig.capacityReservation"),
		Entry(nil, "fallbacks: [{capacityType: Spot}], providerConfig: {placement: {tenancy: host}}", "providerConfig.placement.tenancy"),
		Entry(nil, "providerConfig: {capacityReservation: {capacityReservationId: cr-1, capacityReservationPreference: open}}", "providerConfig.capacityReservation"),
		Entry(nil, "providerConfig: {instanceMarketOptions: {marketType: spot}}", "providerConfig.instanceMarketOptions.marketType"),
		Entry(nil, "providerConfig: {instanceMarketOptions: {marketType: capacity-block}}", "providerConfig.capacityReservation.capacityReservationId"),
		Entry(nil, "providerConfig: {cpuOptions: {coreCount: 2}}", "providerConfig.cpuOptions.threadsPerCore"),
		Entry(nil, "providerConfig: {placement: {hostId: h-1}}", "providerConfig.placement.hostId"),
		Entry(nil, "providerConfig: {instanceMetadataOptions: {httpPutResponseHopLimit: 65}}", "providerConfig.instanceMetadataOptions.httpPutResponseHopLimit"),
		Entry(nil, "providerConfig: {networkInterfaces: [{type: efa-only}]}", "providerConfig.networkInterfaces[0]"),
		Entry(nil, "providerConfig: {networkInterfaces: [{}, {deviceIndex: 0}]}", "providerConfig.networkInterfaces[1]"),
		Entry(nil, "providerConfig: {networkInterfaces: [{subnetID: subnet-1}]}", "providerConfig.networkInterfaces[0].subnetID"),
		Entry(nil, "providerConfig: {associatePublicIPAddress: true, networkInterfaces: [{}, {}]}", "providerConfig.networkInterfaces"),
	)

	DescribeTable("checks credentials",
		func(secret, complaint string) {
			if err := backend.CheckCredentials(cloudtest.Secret(secret)); complaint == "" {
				Expect(err).NotTo(HaveOccurred())
			} else {
				Expect(err).To(MatchError(And(ContainSubstring(complaint), Not(ContainSubstring("s3cret")))))
			}
		},
		Entry("under Gardener's older names", "providerAccessKeyId: a, providerSecretAccessKey: s3cret", ""),
		Entry("for workload identity", "workloadIdentityTokenFile: /token, roleARN: a", ""),
		Entry("for workload identity, without a role", "workloadIdentityTokenFile: /token, accessKeyID: a, secretAccessKey: s3cret", "roleARN"),
		Entry("where a blank key hides a good one from the driver", "providerAccessKeyId: '', accessKeyID: a, secretAccessKey: s3cret", "providerAccessKeyId"),
	)

	DescribeTable("classifies",
		func(code, message string, reason v1alpha1.BlockerReason) {
			Expect(backend.Classify(cloudtest.Failure(code, message))).To(Equal(reason))
		},
		EntryDescription("%s, %s, as %s"),
		Entry(nil, "Internal", ec2("MaxSpotInstanceCountExceeded"), v1alpha1.BlockerQuotaExceeded),
		Entry(nil, "Internal", ec2("SpotMaxPriceTooLow"), v1alpha1.BlockerNoCapacity),
		Entry(nil, "ResourceExhausted", ec2("Unsupported"), v1alpha1.BlockerNoCapacity),
		Entry(nil, "Internal", ec2("UnsupportedOperation"), v1alpha1.BlockerInvalidConfiguration),
		Entry(nil, "Internal", ec2("UnauthorizedOperation"), v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "Internal", ec2("AuthFailure.ServiceLinkedRoleCreationNotPermitted"), v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "Internal", ec2("InvalidClientTokenId"), v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "Internal", ec2("RequestLimitExceeded"), v1alpha1.BlockerCloudError),
		Entry(nil, "NotFound", "Image ami-01 not found", v1alpha1.BlockerInvalidConfiguration),
	)

	It("reads a hand-written class as it reads its own", func() {
		own := cloudtest.Class(backend, cloudtest.Edited("", "capacityType: Spot, volume: {type: gp2, size: 30Gi, encrypted: false}"))
		want := providers.ClassIdentity{MachineType: "m7i.large (Spot)", Image: "ami-01", Volume: "gp2 30Gi unencrypted", Zone: "subnet-0a"}
		Expect(backend.ReadClass(own.ProviderSpec)).To(Equal(want))
		Expect(backend.ReadClass(cloudtest.JSON(`{ami: ami-01, machineType: m7i.large, monitoring: true, instanceMarketOptions: {marketType: spot},
  blockDevices: [{ebs: {volumeType: gp2, volumeSize: 30}}], networkInterfaces: [{subnetID: subnet-0a}]}`))).To(Equal(want))
	})
})

// ec2 returns an error of EC2 as the SDK prints it.
func ec2(code string) string {
	return "operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1, api error " + code + ": details"
}
