package aws_test

import (
	"encoding/json"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
)

var _ = Describe("Gardener's Worker", func() {
	var (
		source providers.GardenerSource
		pool   *extensionsv1alpha1.WorkerPool
	)
	document := func(text string) *runtime.RawExtension {
		raw, err := yaml.YAMLToJSON([]byte(text))
		Expect(err).NotTo(HaveOccurred())
		return &runtime.RawExtension{Raw: raw}
	}
	translate := func() (providers.GardenerTranslation, field.ErrorList) {
		generic := v1alpha1.Pool{Name: "cpu", Zones: pool.Zones, UserDataSecretRef: &v1alpha1.UserDataReference{Name: "osc"}}
		generic.MachineType, generic.Volume = pool.MachineType, &v1alpha1.Volume{Type: "gp3"}
		for _, volume := range pool.DataVolumes {
			generic.DataVolumes = append(generic.DataVolumes, v1alpha1.DataVolume{Name: volume.Name})
		}
		source.Pools = []v1alpha1.Pool{generic}
		return aws.Backend{}.TranslateGardener(source)
	}
	translated := func() providers.GardenerPool {
		GinkgoHelper()
		translation, errs := translate()
		Expect(errs).To(BeEmpty())
		return translation.Pools[0]
	}
	described := func() []byte {
		GinkgoHelper()
		worker := v1alpha1.Worker{Spec: v1alpha1.WorkerSpec{Pools: []v1alpha1.Pool{translated().Pool}}}
		worker.Default()
		class, err := aws.Backend{}.Describe(providers.Request{ClusterID: "shoot--p--s", OwnerTag: "node", Region: "eu-west-1", Zone: "eu-west-1a", Pool: worker.Spec.Pools[0]})
		Expect(err).NotTo(HaveOccurred())
		return class.ProviderSpec
	}

	BeforeEach(func() {
		source = providers.GardenerSource{
			Shoot: &core.Shoot{},
			CloudProfile: &core.CloudProfile{Spec: core.CloudProfileSpec{
				MachineTypes: []core.MachineType{{Name: "m5.large"}},
				ProviderConfig: document(`
machineImages:
- name: linux
  versions:
  - version: "1.0"
    regions:
    - {name: us-east-1, ami: ami-far}
    - {name: eu-west-1, ami: ami-arm, architecture: arm64}
    - {name: eu-west-1, ami: ami-one}
  - version: "2.0"
    capabilityFlavors:
    - {capabilities: {architecture: [amd64], boot: [bios]}, regions: [{name: eu-west-1, ami: ami-bios}]}
    - {capabilities: {architecture: [amd64], boot: [uefi]}, regions: [{name: eu-west-1, ami: ami-uefi}]}
`),
			}},
			Worker: &extensionsv1alpha1.Worker{Spec: extensionsv1alpha1.WorkerSpec{
				Region: "eu-west-1",
				InfrastructureProviderStatus: document(`
ec2: {keyName: ssh}
iam: {instanceProfiles: [{purpose: nodes, name: nodes}]}
vpc:
  id: vpc-1
  securityGroups: [{purpose: nodes, id: sg-1}]
  subnets: [{purpose: public, id: subnet-public, zone: eu-west-1a}, {purpose: nodes, id: subnet-a, zone: eu-west-1a}]
`),
				Pools: []extensionsv1alpha1.WorkerPool{{
					Name: "cpu", MachineType: "m5.large", Zones: []string{"eu-west-1a"}, KubernetesVersion: new("1.34.1"),
					MachineImage: extensionsv1alpha1.MachineImage{Name: "linux", Version: "1.0"},
					Volume:       &extensionsv1alpha1.Volume{Type: new("gp3"), Size: "50G"},
					Labels:       map[string]string{"node.kubernetes.io/role": "node", "Name": "mine"},
				}},
			}},
		}
		pool = &source.Worker.Spec.Pools[0]
	})

	It("gives the class that provider-aws would", func() {
		Expect(described()).To(MatchJSON(document(`
region: eu-west-1
machineType: m5.large
ami: ami-one
iam: {name: nodes}
keyName: ssh
srcAndDstChecksEnabled: false
instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
networkInterfaces: [{subnetID: subnet-a, securityGroupIDs: [sg-1], associatePublicIPAddress: false}]
blockDevices: [{deviceName: /root, ebs: {volumeType: gp3, volumeSize: 50, encrypted: true, deleteOnTermination: true}}]
tags: {kubernetes.io/cluster/shoot--p--s: "1", kubernetes.io/role/node: "1", node.kubernetes.io/role: node}
`).Raw))
	})

	DescribeTable("hands the pool's provider config to the driver",
		func(config, key, want string) {
			pool.ProviderConfig = document(config)
			var spec map[string]json.RawMessage
			Expect(json.Unmarshal(described(), &spec)).To(Succeed())
			Expect([]byte(spec[key])).To(MatchJSON(document(want).Raw))
		},
		Entry(nil, `iamInstanceProfile: {arn: "arn:aws:iam::1:instance-profile/x"}`, "iam", `{arn: "arn:aws:iam::1:instance-profile/x"}`),
		Entry(nil, `instanceMetadataOptions: {httpTokens: optional}`, "instanceMetadataOptions", `{httpTokens: optional, httpPutResponseHopLimit: 2}`),
		Entry(nil, `cpuOptions: {coreCount: 1, threadsPerCore: 2, amdSevSnp: null}`, "cpuOptions", `{coreCount: 1, threadsPerCore: 2}`),
		Entry(nil, `capacityReservation: {capacityReservationId: cr-1}`, "capacityReservation", `{capacityReservationId: cr-1}`),
		Entry(nil, `placement: {tenancy: dedicated}`, "placement", `{tenancy: dedicated}`),
		Entry(nil, `instanceMarketOptions: {marketType: spot}`, "spotPrice", `""`),
		Entry(nil, `volume: {iops: 4000}`, "blockDevices",
			`[{deviceName: /root, ebs: {volumeType: gp3, volumeSize: 50, iops: 4000, encrypted: true, deleteOnTermination: true}}]`),
		Entry(nil, `networkInterfaces: [{type: efa}, {type: efa-only, deviceIndex: 1, networkCardIndexRange: {from: 1, to: 2}}]`, "networkInterfaces", `
- {subnetID: subnet-a, securityGroupIDs: [sg-1], interfaceType: efa, networkCardIndex: 0, deviceIndex: 0}
- {subnetID: subnet-a, securityGroupIDs: [sg-1], interfaceType: efa-only, networkCardIndex: 1, deviceIndex: 1}
- {subnetID: subnet-a, securityGroupIDs: [sg-1], interfaceType: efa-only, networkCardIndex: 2, deviceIndex: 1}`),
	)

	It("gives an IPv6 Shoot its addresses", func() {
		source.Shoot.Spec.Networking = &core.Networking{IPFamilies: []core.IPFamily{core.IPFamilyIPv6}}
		Expect(string(described())).To(And(ContainSubstring(`"ipv6AddressCount":1,"ipv6PrefixCount":1`), ContainSubstring(`"httpProtocolIpv6":"enabled"`)))
	})

	It("picks the image by architecture, and then by the CloudProfile's preference", func() {
		pool.Architecture = new("arm64")
		Expect(translated().Pool.MachineImage.ID).To(Equal("ami-arm"))

		pool.Architecture, pool.MachineImage.Version = nil, "2.0"
		source.CloudProfile.Spec.MachineCapabilities = []core.CapabilityDefinition{
			{Name: "architecture", Values: []string{"amd64", "arm64"}}, {Name: "boot", Values: []string{"uefi", "bios"}},
		}
		Expect(translated().Pool.MachineImage.ID).To(Equal("ami-uefi"))
		source.CloudProfile.Spec.MachineTypes[0].Capabilities = core.Capabilities{"boot": {"bios"}}
		Expect(translated().Pool.MachineImage.ID).To(Equal("ami-bios"))
	})

	It("keeps a withdrawn image through a status that provider-aws can read", func() {
		translation, _ := translate()
		Expect(translation.ProviderStatus.Raw).To(MatchJSON(document(`
apiVersion: aws.provider.extensions.gardener.cloud/v1alpha1
kind: WorkerStatus
machineImages: [{name: linux, version: "1.0", ami: ami-one, architecture: amd64}]`).Raw))
		source.CloudProfile.Spec.ProviderConfig, source.Worker.Status.ProviderStatus = nil, translation.ProviderStatus
		Expect(translated().Pool.MachineImage.ID).To(Equal("ami-one"))
	})

	DescribeTable("what rolls",
		func(version, before, after string, rolls bool) {
			pool.KubernetesVersion, pool.ProviderConfig = &version, document(before)
			first := translated().RollsOn
			pool.ProviderConfig = document(after)
			Expect(slices.Equal(first, translated().RollsOn)).To(Equal(!rolls))
		},
		Entry("the volume's speed", "1.34.0", `volume: {iops: 3000}`, `volume: {iops: 4000}`, true),
		Entry("capacity", "1.34.0", `{}`, `nodeTemplate: {capacity: {x.io/y: 1}}`, true),
		Entry("the market", "1.34.0", `{}`, `instanceMarketOptions: {marketType: spot}`, true),
		Entry("not virtual capacity", "1.34.0", `{}`, `nodeTemplate: {virtualCapacity: {x.io/y: 1}}`, false),
		Entry("not a description", "1.34.0", `networkInterfaces: [{}]`, `networkInterfaces: [{description: x, type: interface}]`, false),
		Entry("not memory encryption", "1.34.0", `{}`, `cpuOptions: {amdSevSnp: enabled}`, false),
		Entry("before 1.34, any field", "1.33.9", `{}`, `cpuOptions: {amdSevSnp: enabled}`, true),
		Entry("before 1.34, not virtual capacity", "1.33.9", `kind: WorkerConfig`, `{kind: WorkerConfig, nodeTemplate: {capacity: null, virtualCapacity: {x.io/y: 1}}}`, false),
	)

	It("rolls on exactly these inputs, in every release", func() {
		pool.Volume.Encrypted = new(true)
		pool.DataVolumes = []extensionsv1alpha1.DataVolume{{Name: "data", Size: "9Gi", Type: new("io1"), Encrypted: new(false)}}
		pool.ProviderConfig = document(`{nodeTemplate: {capacity: {memory: 1Ki}}, dataVolumes: [{name: data, iops: 100}], networkInterfaces: [{}], placement: {tenancy: default}}`)
		Expect(translated().RollsOn).To(Equal([]string{"true", "9Gi", "io1", "false", "memory=1024", "data", "100", "interface", "0", "default"}))
	})

	DescribeTable("refusals name the field",
		func(spoil func(), path string, kind field.ErrorType) {
			spoil()
			_, errs := translate()
			Expect(errs).To(ConsistOf(And(HaveField("Field", path), HaveField("Type", kind))))
		},
		Entry(nil, func() { pool.ProviderConfig = document(`hibernation: true`) }, "spec.pools[0].providerConfig.hibernation", field.ErrorTypeForbidden),
		Entry(nil, func() { pool.MachineImage.Version = "9" }, "spec.pools[0].machineImage", field.ErrorTypeInvalid),
		Entry(nil, func() { pool.MachineImage.Version = "2.0" }, "spec.pools[0].machineImage", field.ErrorTypeInvalid),
		Entry(nil, func() { pool.MachineType = "m9.tiny" }, "spec.pools[0].machineType", field.ErrorTypeInvalid),
		Entry(nil, func() { pool.Volume.Size = "1Ti" }, "spec.pools[0].volume.size", field.ErrorTypeInvalid),
		Entry(nil, func() { pool.Zones = []string{"eu-west-1b"} }, "spec.infrastructureProviderStatus", field.ErrorTypeInternal),
		Entry(nil, func() {
			pool.ProviderConfig = document(`networkInterfaces: [{networkCardIndexRange: {from: 0, to: 2000000000}}]`)
		}, "spec.pools[0].providerConfig.networkInterfaces[0]", field.ErrorTypeInvalid),
	)
})
