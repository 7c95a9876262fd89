package openstack_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/conformance"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
	"github.com/furrow-dev/furrow/providers/openstack"
)

var backend openstack.Backend

func TestOpenStack(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OpenStack backend")
}

func FuzzProviderConfig(f *testing.F) { cloudtest.FuzzConfig(f, backend) }

func FuzzReadClass(f *testing.F) { cloudtest.FuzzClass(f, backend) }

var _ = Describe("The OpenStack backend", func() {
	cloudtest.ItBehavesLikeACloud(backend, openstack.Configs...)

	It("passes the conformance suite", func() {
		Expect(conformance.Check(conformance.Subject{
			Backend: backend,
			Worker:  cloudtest.Worker(),
			Credentials: cloudtest.Secret("authURL: 'https://keystone.example.com/v3', domainName: Default, tenantName: shop, " +
				"applicationCredentialID: id-1, applicationCredentialSecret: s3cret"),
			Failures: map[v1alpha1.BlockerReason]providers.DriverError{
				v1alpha1.BlockerNoCapacity:           cloudtest.Failure("ResourceExhausted", "fault: {Code:500 Message:No valid host was found. }"),
				v1alpha1.BlockerQuotaExceeded:        cloudtest.Failure("PermissionDenied", nova("403")+"Quota exceeded for cores: Requested 4"),
				v1alpha1.BlockerCredentialsRefused:   cloudtest.Failure("Unauthenticated", nova("401")),
				v1alpha1.BlockerInvalidConfiguration: cloudtest.Failure("Internal", nova("400")+"Invalid key_name provided."),
			},
			WithTag: func(key string) []byte { return cloudtest.JSON("tags: {" + key + ": x}") },
		})).To(Succeed())
	})

	It("refuses a root disk's zone where the pinned driver would run", func() {
		const zone = "providerConfig: {rootDiskAvailabilityZone: nova}"
		Expect(cloudtest.Refused(backend, cloudtest.Edited("", zone))).To(BeEmpty())
		Expect(cloudtest.Refused(backend, cloudtest.Edited("machineController: {mode: Managed}", zone))).To(ConsistOf("spec.pools[0].providerConfig.rootDiskAvailabilityZone"))
	})

	DescribeTable("refuses, in the Worker",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited(patch, ""))).To(ConsistOf("spec." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "providerConfig: {podNetworkCIDR: null}", "providerConfig.podNetworkCIDR"),
		Entry(nil, "providerConfig: {podNetworkCIDR: 10.244.0.0}", "providerConfig.podNetworkCIDR"),
		Entry(nil, "providerConfig: {networkID: private}", "providerConfig.networkID"),
		Entry(nil, "providerConfig: {networkID: null}", "pools[0].providerConfig.networkID"),
		Entry(nil, "providerConfig: {keyName: null}", "pools[0].providerConfig.keyName"),
		Entry(nil, "providerConfig: {subnets: {az-2: null}}", "pools[0].zones[1]"),
		Entry(nil, "providerConfig: {networkID: null, networks: [{name: a}]}", "pools[0].providerConfig.subnets"),
		Entry(nil, "providerConfig: {tags: {my-kubernetes.io-cluster-x: a}}", "providerConfig.tags[my-kubernetes.io-cluster-x]"),
	)

	DescribeTable("refuses, in a pool",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited("", patch))).To(ConsistOf("spec.pools[0]." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "capacityType: Spot", "capacityType"),
		Entry(nil, "fallbacks: [{capacityType: Spot}]", "fallbacks[0].capacityType"),
		Entry(nil, "zones: null", "zones"),
		Entry(nil, "machineImage: {version: '1'}", "machineImage.version"),
		Entry(nil, "machineImage: {id: ubuntu}", "machineImage.id"),
		Entry(nil, "dataVolumes: [{name: a, size: 9Gi}]", "dataVolumes"),
		Entry(nil, "volume: {type: ssd}", "volume.size"),
		Entry(nil, "volume: {size: 50Gi, encrypted: true}", "volume.encrypted"),
		Entry(nil, "providerConfig: {networks: [{podNetwork: true}]}", "providerConfig.networks[0]"),
		Entry(nil, "providerConfig: {serverGroupID: spread}", "providerConfig.serverGroupID"),
	)

	const project = "authURL: u, domainName: d, tenantName: t, "
	DescribeTable("checks credentials",
		func(secret, complaint string) {
			if err := backend.CheckCredentials(cloudtest.Secret(secret)); complaint == "" {
				Expect(err).NotTo(HaveOccurred())
			} else {
				Expect(err).To(MatchError(And(ContainSubstring(complaint), Not(ContainSubstring("s3cret")))))
			}
		},
		Entry("with a password", project+"username: me, password: s3cret", ""),
		Entry("with a password and no user", project+"password: s3cret", "username"),
		Entry("with a named application credential", project+"username: me, applicationCredentialName: a, applicationCredentialSecret: s3cret", "applicationCredentialID"),
		Entry("with an application credential and IDs", "authURL: u, domainID: d, tenantID: t, applicationCredentialID: a, applicationCredentialSecret: s3cret", ""),
		Entry("with a password and a domain's ID", "authURL: u, domainID: d, tenantName: t, username: me, password: s3cret", "domainName"),
		Entry("with a password and a project's ID", "authURL: u, domainName: d, tenantID: t, username: me, password: s3cret", "tenantName"),
		Entry("with a user of the same domain", project+"userDomainName: d, username: me, password: s3cret", ""),
		Entry("with a user of another domain", project+"userDomainName: e, username: me, password: s3cret", "userDomainName"),
		Entry("with a user of a domain by ID", project+"userDomainID: e, username: me, password: s3cret", "userDomainID"),
		Entry("with a password that the driver would ignore", project+"applicationCredentialID: a, username: me, password: s3cret", "ignores"),
		Entry("of both kinds", project+"username: me, password: s3cret, applicationCredentialSecret: s3cret", "only one"),
		Entry("with a certificate and no key", project+"username: me, password: s3cret, clientCert: c", "clientKey"),
		Entry("with a line end in a flag", project+`username: me, password: s3cret, insecure: "true\n"`, "insecure"),
	)

	DescribeTable("classifies",
		func(code, message string, reason v1alpha1.BlockerReason) {
			Expect(backend.Classify(cloudtest.Failure(code, message))).To(Equal(reason))
		},
		EntryDescription("%s, %s, as %s"),
		Entry(nil, "ResourceExhausted", "error resolving flavor ID: Unable to find flavor with name m1.tpyo", v1alpha1.BlockerInvalidConfiguration),
		Entry(nil, "ResourceExhausted", "error resolving flavor ID: "+nova("401"), v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "ResourceExhausted", "error resolving flavor ID: "+nova("503"), v1alpha1.BlockerCloudError),
		Entry(nil, "Internal", nova("409")+"OverQuota", v1alpha1.BlockerQuotaExceeded),
		Entry(nil, "PermissionDenied", nova("403")+"Policy doesn't allow it", v1alpha1.BlockerCredentialsRefused),
	)

	It("reads a hand-written class as it reads its own", func() {
		want := providers.ClassIdentity{MachineType: "m1.large", Image: "ubuntu-24.04", Volume: "the flavor's disk", Zone: "az-1"}
		Expect(backend.ReadClass(cloudtest.Class(backend, cloudtest.Worker()).ProviderSpec)).To(Equal(want))
		Expect(backend.ReadClass(cloudtest.JSON(
			"spec: {flavorName: m1.large, imageName: ubuntu-24.04, availabilityZone: az-1, podNetworkCidr: 10.0.0.0/8}"))).To(Equal(want))
	})
})

// nova returns a refused request as Gophercloud prints it.
func nova(status string) string {
	return "Expected HTTP response code [200 202] when accessing [POST /servers], but got " + status + " instead: "
}
