package gcp_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/conformance"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
)

var backend gcp.Backend

func TestGCP(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "GCP backend")
}

func FuzzProviderConfig(f *testing.F) { cloudtest.FuzzConfig(f, backend) }

func FuzzReadClass(f *testing.F) { cloudtest.FuzzClass(f, backend) }

var _ = Describe("The GCP backend", func() {
	cloudtest.ItBehavesLikeACloud(backend, gcp.Configs...)

	It("passes the conformance suite", func() {
		Expect(conformance.Check(conformance.Subject{
			Backend:     backend,
			Worker:      cloudtest.Worker(),
			Credentials: cloudtest.Secret(`serviceAccountJSON: '{"type": "service_account", "project_id": "shop"}'`),
			Failures: map[v1alpha1.BlockerReason]providers.DriverError{
				v1alpha1.BlockerNoCapacity: cloudtest.Failure("ResourceExhausted",
					`Create machine "quota-1" failed: The zone 'z' does not have enough resources available to fulfill the request.`),
				v1alpha1.BlockerQuotaExceeded:        cloudtest.Failure("ResourceExhausted", "Quota 'CPUS' exceeded.  Limit: 24.0 in region europe-west1."),
				v1alpha1.BlockerCredentialsRefused:   cloudtest.Failure("Internal", "googleapi: Error 403: Required 'compute.instances.create' permission, forbidden"),
				v1alpha1.BlockerInvalidConfiguration: cloudtest.Failure("Internal", "googleapi: Error 404: The resource 'i' was not found, notFound"),
			},
			WithTag: func(key string) []byte { return cloudtest.JSON("networkTags: [" + key + "]") },
		})).To(Succeed())
	})

	It("defaults to no public address, no identity and none of the project's SSH keys", func() {
		Expect(string(cloudtest.Class(backend, cloudtest.Worker()).ProviderSpec)).To(And(
			ContainSubstring(`"disableExternalIP":true`),
			ContainSubstring(`{"key":"block-project-ssh-keys","value":"TRUE"}`),
			Not(ContainSubstring("serviceAccounts")),
		))
	})

	DescribeTable("refuses, in the Worker",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited(patch, ""))).To(ConsistOf("spec." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "clusterID: Shop.Prod", "clusterID"),
		Entry(nil, "clusterID: a23456789-123456789-123456789-123456789-12", "clusterID"),
		Entry(nil, "ownerTag: kubernetes-io-cluster-x", "ownerTag"),
		Entry(nil, "providerConfig: {subnetwork: null}", "pools[0].providerConfig.subnetwork"),
		Entry(nil, "providerConfig: {network: projects/host/global/networks/shared}", "providerConfig.network"),
		Entry(nil, "providerConfig: {networkTags: [my-kubernetes-io-role-x]}", "providerConfig.networkTags[0]"),
		Entry(nil, "providerConfig: {labels: {Team: shop}}", "providerConfig.labels[Team]"),
		Entry(nil, "providerConfig: {labels: {team: a.b}}", "providerConfig.labels[team]"),
		Entry(nil, "providerConfig: {metadata: {user-data: x}}", "providerConfig.metadata[user-data]"),
		Entry(nil, "providerConfig: {metadata: {startup-script: x}}", "providerConfig.metadata[startup-script]"),
		Entry(nil, "providerConfig: {serviceAccount: {}}", "providerConfig.serviceAccount.email"),
		Entry(nil, "providerConfig: {diskEncryption: {kmsKeyName: disks}}", "providerConfig.diskEncryption.kmsKeyName"),
		Entry(nil, "providerConfig: {aliasIPRange: {size: /33}}", "providerConfig.aliasIPRange.size"),
	)

	DescribeTable("refuses, in a pool",
		func(patch, field string) {
			Expect(cloudtest.Refused(backend, cloudtest.Edited("", patch))).To(ConsistOf("spec.pools[0]." + field))
		},
		EntryDescription("%s at %s"),
		Entry(nil, "zones: null", "zones"),
		Entry(nil, "zones: [us-east1-b]", "zones[0]"),
		Entry(nil, "machineImage: {id: ubuntu}", "machineImage.id"),
		Entry(nil, "machineType: c4a-standard-4", "machineType"),
		Entry(nil, "volume: {encrypted: false}", "volume.encrypted"),
		Entry(nil, "volume: {type: local-ssd, size: 375Gi}", "volume.type"),
		Entry(nil, "dataVolumes: [{name: a, type: local-ssd, size: 750Gi}]", "dataVolumes[0].size"),
		Entry(nil, "dataVolumes: [{name: a, size: 9Gi}], providerConfig: {dataVolumes: [{name: a, interface: NVME}]}", "providerConfig.dataVolumes[0].interface"),
		Entry(nil, "providerConfig: {volume: {provisionedIops: 3000}}", "providerConfig.volume.provisionedIops"),
		Entry(nil, "volume: {type: hyperdisk-balanced}, providerConfig: {volume: {storagePool: p}}", "providerConfig.volume.storagePool"),
		Entry(nil, "providerConfig: {gpu: {acceleratorType: nvidia-tesla-t4}}", "providerConfig.gpu.count"),
		Entry(nil, "fallbacks: [{capacityType: Spot}], providerConfig: {onHostMaintenance: MIGRATE}", "providerConfig.onHostMaintenance"),
		Entry(nil, "providerConfig: {ipv6AccessType: INTERNAL}", "providerConfig.aliasIPRange"),
	)

	DescribeTable("checks credentials",
		func(secret, complaint string) {
			if err := backend.CheckCredentials(cloudtest.Secret(secret)); complaint == "" {
				Expect(err).NotTo(HaveOccurred())
			} else {
				Expect(err).To(MatchError(And(ContainSubstring(complaint), Not(ContainSubstring("s3cret")))))
			}
		},
		Entry("for workload identity", `credentialsConfig: '{"type": "external_account"}', projectID: shop`, ""),
		Entry("without a project", `credentialsConfig: '{"type": "external_account"}'`, "projectID"),
		Entry("of a person", `serviceaccount.json: '{"type": "authorized_user", "refresh_token": "s3cret"}'`, "serviceaccount.json"),
		Entry("that are no JSON", "serviceAccountJSON: s3cret", "base64"),
		Entry("with a byte order mark", `serviceAccountJSON: "\uFEFF{}"`, "byte order mark"),
	)

	DescribeTable("classifies",
		func(code, message string, reason v1alpha1.BlockerReason) {
			Expect(backend.Classify(cloudtest.Failure(code, message))).To(Equal(reason))
		},
		EntryDescription("%s, %s, as %s"),
		Entry(nil, "ResourceExhausted", "googleapi: Error 400: Machine type with name 'n9' does not exist in zone 'z'., invalid", v1alpha1.BlockerNoCapacity),
		Entry(nil, "Internal", "googleapi: Error 403: Quota exceeded for quota metric 'Queries', rateLimitExceeded", v1alpha1.BlockerCloudError),
		Entry(nil, "Internal", "oauth2: cannot fetch token: 400 Bad Request", v1alpha1.BlockerCredentialsRefused),
		Entry(nil, "Internal", "oauth2: cannot fetch token: dial tcp: i/o timeout", v1alpha1.BlockerCloudError),
		Entry(nil, "Internal", "error while validating ProviderSpec [spec.zone: Required value]", v1alpha1.BlockerInvalidConfiguration),
		Entry(nil, "Internal", "googleapi: Error 503: Internal error", v1alpha1.BlockerCloudError),
	)

	It("reads a hand-written class as it reads its own", func() {
		own := cloudtest.Class(backend, cloudtest.Edited("", "dataVolumes: [{name: a, type: local-ssd, size: 375Gi}]"))
		want := providers.ClassIdentity{
			MachineType: "n2-standard-4", Image: "projects/shop/global/images/node-1", Volume: "pd-balanced 50Gi + local-ssd 375Gi", Zone: "europe-west1-b",
		}
		Expect(backend.ReadClass(own.ProviderSpec)).To(Equal(want))
		Expect(backend.ReadClass(cloudtest.JSON(`{machineType: n2-standard-4, zone: europe-west1-b, description: mine, disks: [{type: SCRATCH},
  {boot: true, type: pd-balanced, sizeGb: 50, image: "https://www.googleapis.com/compute/v1/projects/shop/global/images/node-1"}]}`))).To(Equal(want))
	})
})
