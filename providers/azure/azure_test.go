package azure_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/conformance"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
)

var backend azure.Backend

func TestAzure(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Azure backend")
}

func FuzzProviderConfig(f *testing.F) { cloudtest.FuzzConfig(f, backend) }

func FuzzReadClass(f *testing.F) { cloudtest.FuzzClass(f, backend) }

var _ = Describe("The Azure backend", func() {
	cloudtest.ItBehavesLikeACloud(backend, azure.Configs...)

	It("passes the conformance suite", func() {
		Expect(conformance.Check(conformance.Subject{
			Backend:     backend,
			Worker:      cloudtest.Worker(),
			Credentials: cloudtest.Secret("subscriptionID: id-1, tenantID: id-2, clientID: id-3, clientSecret: s3cret"),
			Failures: map[v1alpha1.BlockerReason]providers.DriverError{
				v1alpha1.BlockerNoCapacity: cloudtest.Failure("ResourceExhausted", arm("ZonalAllocationFailed")),
				v1alpha1.BlockerQuotaExceeded: cloudtest.Failure("ResourceExhausted",
					arm("OperationNotAllowed")+"as it results in exceeding approved standardDSv5Family Cores quota"),
				v1alpha1.BlockerCredentialsRefused:   cloudtest.Failure("Internal", arm("AuthorizationFailed")),
				v1alpha1.BlockerInvalidConfiguration: cloudtest.Failure("Internal", arm("ResourceGroupNotFound")),
			},
			WithTag: func(key string) []byte { return cloudtest.JSON("tags: {" + key + ": x}") },
		})).To(Succeed())
	})

	DescribeTable("picks the zone and its subnet",
		func(patch, zone, subnet string) {
			class := cloudtest.Class(backend, cloudtest.Edited("", patch))
			Expect(string(class.ProviderSpec)).To(And(ContainSubstring(`"zone":`+zone), ContainSubstring(`"subnetName":"`+subnet+`"`)))
			Expect(class.NodeLabels).To(HaveKeyWithValue("topology.disk.csi.azure.com/zone", "westeurope-"+zone))
		},
		Entry("the common one", "zones: [westeurope-1]", "1", "nodes"),
		Entry("the zone's own, under its other name", "zones: ['2']", "2", "nodes-2"),
		Entry("the pool's before the Worker's", "zones: [westeurope-2], providerConfig: {subnet: own}", "2", "own"),
	)

	DescribeTable("refuses, in the Worker",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited(patch, ""))).To(ConsistOf("spec." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "providerConfig: {resourceGroup: null}", "providerConfig.resourceGroup"),
		Entry(nil, `providerConfig: {resourceGroup: "a' or 'b"}`, "providerConfig.resourceGroup"),
		Entry(nil, "providerConfig: {virtualNetwork: null}", "providerConfig.virtualNetwork.name"),
		Entry(nil, "providerConfig: {subnet: null}", "pools[0].zones[0]"),
		Entry(nil, "providerConfig: {subnets: {eastus-1: a}}", "providerConfig.subnets[eastus-1]"),
		Entry(nil, "providerConfig: {subnets: {'2': a}}", "providerConfig.subnets[westeurope-2]"),
		Entry(nil, "providerConfig: {cloud: AzureGermany}", "providerConfig.cloud"),
		Entry(nil, "providerConfig: {tags: {Kubernetes.IO-Role-node: x}}", "providerConfig.tags[Kubernetes.IO-Role-node]"),
		Entry(nil, "providerConfig: {tags: {example.com/team: x}}", "providerConfig.tags[example.com/team]"),
		Entry(nil, "providerConfig: {identityID: nodes}", "providerConfig.identityID"),
	)

	DescribeTable("refuses, in a pool",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited("", patch))).To(ConsistOf("spec.pools[0]." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "capacityType: Spot", "capacityType"),
		Entry(nil, "fallbacks: [{machineType: Standard_D4s_v4}, {capacityType: Spot}]", "fallbacks[1].capacityType"),
		Entry(nil, "zones: null", "zones"),
		Entry(nil, "zones: [eastus-1]", "zones[0]"),
		Entry(nil, "zones: ['1', westeurope-1]", "zones[1]"),
		Entry(nil, "machineType: Standard_D4ps_v5", "machineType"),
		Entry(nil, "machineImage: {id: 'Canonical:ubuntu'}", "machineImage.id"),
		Entry(nil, "machineImage: {id: /SharedGalleries/a/Images/b}, providerConfig: {skipMarketplaceAgreement: true}", "providerConfig.skipMarketplaceAgreement"),
		Entry(nil, "volume: {encrypted: false}", "volume.encrypted"),
		Entry(nil, "volume: {type: PremiumV2_LRS}", "volume.type"),
		Entry(nil, "dataVolumes: [{name: a, type: UltraSSD_LRS, size: 9Gi}]", "dataVolumes[0].type"),
		Entry(nil, "providerConfig: {tags: {Team: other}}", "providerConfig.tags[team]"),
		Entry(nil, "providerConfig: {secureBoot: true}", "providerConfig.secureBoot"),
		Entry(nil, "providerConfig: {resourceGroup: other}", "providerConfig.resourceGroup"),
		Entry(nil, "providerConfig: {scaleSetID: /subscriptions/0/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/s}", "providerConfig.scaleSetID"),
	)

	It("does not repeat a private key that stands in place of the public one", func() {
		errs := backend.Validate(cloudtest.Edited("providerConfig: {sshPublicKey: 'BEGIN s3cret'}", ""))
		Expect(errs.ToAggregate()).To(MatchError(And(ContainSubstring("sshPublicKey"), Not(ContainSubstring("s3cret")))))
	})

	DescribeTable("checks credentials",
		func(secret, complaint string) {
			if err := backend.CheckCredentials(cloudtest.Secret(secret)); complaint == "" {
				Expect(err).NotTo(HaveOccurred())
			} else {
				Expect(err).To(MatchError(And(ContainSubstring(complaint), Not(ContainSubstring("s3cret")))))
			}
		},
		Entry("under Gardener's older names", "azureSubscriptionId: a, azureTenantId: b, azureClientId: c, azureClientSecret: s3cret", ""),
		Entry("for workload identity", "subscriptionID: a, tenantID: b, clientID: c, workloadIdentityTokenFile: /token", ""),
		Entry("of both kinds", "subscriptionID: a, tenantID: b, clientID: c, workloadIdentityTokenFile: /token, clientSecret: s3cret", "only one"),
	)

	DescribeTable("classifies",
		func(code, message string, reason v1alpha1.BlockerReason) {
			Expect(backend.Classify(cloudtest.Failure(code, message))).To(Equal(reason))
		},
		EntryDescription("%s, %s, as %s"),
		Entry(nil, "Internal", arm("OverconstrainedZonalAllocationRequest"), v1alpha1.BlockerNoCapacity),
		Entry(nil, "Internal", arm("QuotaExceeded"), v1alpha1.BlockerQuotaExceeded),
		Entry(nil, "Internal", "AADSTS7000215: Invalid client secret provided.", v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "Internal", arm("InvalidAuthenticationTokenTenant"), v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "ResourceExhausted", arm("BadRequest")+"is not supported", v1alpha1.BlockerNoCapacity),
		Entry(nil, "Internal", arm("BadRequest"), v1alpha1.BlockerInvalidConfiguration),
		Entry(nil, "Internal", arm("InternalExecutionError"), v1alpha1.BlockerCloudError),
	)

	It("reads a hand-written class as it reads its own", func() {
		own := cloudtest.Class(backend, cloudtest.Edited("", "machineImage: {id: 'A:b:c:1'}"))
		want := providers.ClassIdentity{MachineType: "standard_d4s_v5", Image: "a:b:c:1", Volume: "standardssd_lrs 50Gi", Zone: "1"}
		Expect(backend.ReadClass(own.ProviderSpec)).To(Equal(want))
		Expect(backend.ReadClass(cloudtest.JSON(`{properties: {zone: 1, hardwareProfile: {vmSize: Standard_D4S_v5}, networkProfile: {networkInterfaces: {}},
  storageProfile: {imageReference: {urn: "a:b:c:1"}, osDisk: {diskSizeGB: 50, managedDisk: {storageAccountType: StandardSSD_LRS}}}}}`))).To(Equal(want))
	})
})

// arm returns an error of Azure Resource Manager as the SDK prints it.
func arm(code string) string {
	return "Failed to create VirtualMachine, Err: PUT /vm\n---\nRESPONSE 409: 409 Conflict\nERROR CODE: " + code + "\n---\n"
}
