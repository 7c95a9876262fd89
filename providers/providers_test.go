package providers_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestProviders(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Backend interface")
}

type config struct {
	Name  string `json:"name"`
	Disks []struct {
		Size int32 `json:"size"`
	} `json:"disks"`
}

func decode(raw string) (config, field.ErrorList) {
	return providers.DecodeConfig[config](&runtime.RawExtension{Raw: []byte(raw)}, field.NewPath("providerConfig"))
}

var _ = Describe("DecodeConfig", func() {
	It("reads what is there, and takes an absent providerConfig as empty", func() {
		Expect(decode(`{"name": "a"}`)).To(Equal(config{Name: "a"}))
		Expect(decode(`null`)).To(BeZero())
		Expect(providers.DecodeConfig[config](nil, field.NewPath("providerConfig"))).To(BeZero())
	})

	DescribeTable("refuses",
		func(raw, path, detail string) {
			_, errs := decode(raw)
			Expect(errs).To(ConsistOf(And(HaveField("Field", path), HaveField("Detail", ContainSubstring(detail)))))
		},
		Entry("an unknown key at any depth", `{"disks": [{}, {"sise": 1}]}`, "providerConfig.disks[1].sise", "unknown field"),
		Entry("a key in the wrong case", `{"Name": "a"}`, "providerConfig.Name", "unknown field"),
		Entry("a repeated key", `{"name": "a", "name": "b"}`, "providerConfig.name", "duplicate field"),
		Entry("a value of the wrong type", `{"disks": [{"size": "big"}]}`, "providerConfig", "disks.size"),
		Entry("a number that overflows", `{"disks": [{"size": 4294967296}]}`, "providerConfig", "disks.size"),
	)
})

var _ = DescribeTable("ClassifyByCode",
	func(code, description string, reason v1alpha1.BlockerReason) {
		Expect(providers.ClassifyByCode(providers.DriverError{Code: code, Description: description})).To(Equal(reason))
	},
	EntryDescription("%q, %q is %s"),
	Entry(nil, "ResourceExhausted", "sold out", v1alpha1.BlockerNoCapacity),
	Entry(nil, "ResourceExhausted", "Quota reached", v1alpha1.BlockerQuotaExceeded),
	Entry(nil, "PermissionDenied", "", v1alpha1.BlockerCredentialsRefused),
	Entry(nil, "", "VM deletion failed: code = [Unauthenticated] message = [no]", v1alpha1.BlockerCredentialsRefused),
	Entry(nil, "InvalidArgument", "", v1alpha1.BlockerInvalidConfiguration),
	Entry(nil, "Internal", "code = [Unauthenticated]", v1alpha1.BlockerCloudError),
	Entry(nil, "", "", v1alpha1.BlockerCloudError),
)

var _ = DescribeTable("LacksPermission",
	func(backend providers.Backend, code, description string, lacks bool) {
		Expect(providers.LacksPermission(backend, providers.DriverError{Code: code, Description: description})).To(Equal(lacks))
	},
	EntryDescription("%T: %q, %q is %t"),
	Entry(nil, sim.Backend{}, "PermissionDenied", "", true),
	Entry(nil, sim.Backend{}, "Unauthenticated", "", false),
	Entry(nil, aws.Backend{}, "Internal", "api error UnauthorizedOperation: no", true),
	Entry(nil, aws.Backend{}, "Internal", "api error AuthFailure: unknown key", false),
	Entry(nil, gcp.Backend{}, "Internal", "googleapi: Error 403: Required 'compute.instances.create' permission", true),
	Entry(nil, gcp.Backend{}, "Internal", "googleapi: Error 403: Rate Limit Exceeded", false),
	Entry(nil, azure.Backend{}, "Internal", "ERROR CODE: AuthorizationFailed", true),
	Entry(nil, azure.Backend{}, "Internal", "AADSTS7000215: Invalid client secret provided.", false),
	Entry(nil, openstack.Backend{}, "Internal", "but got 403 instead", true),
	Entry(nil, openstack.Backend{}, "Internal", "but got 401 instead", false),
)
