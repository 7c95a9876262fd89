package conformance_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/manager"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/conformance"
)

// acme is a backend as the first release's docs/backends.md tells it, with only the five required methods and
// promised names. It stands for the backends in other modules: if a change needs an edit here, it breaks those.
type acme struct{}

type acmeConfig struct {
	Network string   `json:"network"`
	Tags    []string `json:"tags"`
}

type acmeSpec struct {
	Zone, Type, Image, Network string
	Tags                       []string
}

func (acme) Type() string { return "acme" }

func decodeAcme(raw *runtime.RawExtension, path *field.Path) (acmeConfig, field.ErrorList) {
	config, errs := providers.DecodeConfig[acmeConfig](raw, path)
	for i, tag := range config.Tags {
		if strings.HasPrefix(tag, "cluster-") || strings.HasPrefix(tag, "role-") {
			errs = append(errs, field.Forbidden(path.Child("tags").Index(i), "MCM finds its VMs by tags with this prefix"))
		}
	}
	return config, errs
}

func (acme) Validate(worker *v1alpha1.Worker) field.ErrorList {
	_, errs := decodeAcme(worker.Spec.ProviderConfig, field.NewPath("spec", "providerConfig"))
	for i, pool := range worker.Spec.Pools {
		path := field.NewPath("spec", "pools").Index(i)
		_, poolErrs := decodeAcme(pool.ProviderConfig, path.Child("providerConfig"))
		errs = append(errs, poolErrs...)
		if pool.Volume != nil {
			errs = append(errs, field.Forbidden(path.Child("volume"), "the type decides the disk"))
		}
		if len(pool.DataVolumes) > 0 {
			errs = append(errs, field.Forbidden(path.Child("dataVolumes"), "the driver has none"))
		}
		if pool.CapacityType == v1alpha1.CapacitySpot {
			errs = append(errs, field.Forbidden(path.Child("capacityType"), "the driver has no Spot"))
		}
	}
	return errs
}

func (acme) CheckCredentials(data map[string][]byte) error {
	if len(bytes.TrimSpace(data["token"])) == 0 {
		return errors.New("the key token is missing")
	}
	return nil
}

func (acme) Describe(request providers.Request) (providers.Class, error) {
	config, errs := decodeAcme(request.ProviderConfig, field.NewPath("spec", "providerConfig"))
	own, poolErrs := decodeAcme(request.Pool.ProviderConfig, field.NewPath("providerConfig"))
	if errs = append(errs, poolErrs...); len(errs) > 0 {
		return providers.Class{}, errs.ToAggregate()
	}
	spec, err := json.Marshal(acmeSpec{
		Zone: request.Zone, Type: request.Pool.MachineType, Image: request.Pool.MachineImage.ID, Network: config.Network,
		Tags: slices.Concat([]string{"cluster-" + request.ClusterID, "role-" + request.OwnerTag}, config.Tags, own.Tags),
	})
	return providers.Class{Provider: "Acme", ProviderSpec: spec}, err
}

func (acme) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return providers.ClassifyByCode(failure)
}

var _ = Describe("A backend that was written against the first release", func() {
	var worker *v1alpha1.Worker
	BeforeEach(func() {
		worker = &v1alpha1.Worker{}
		Expect(json.Unmarshal([]byte(`{"metadata": {"namespace": "shop", "name": "shop"}, "spec": {
			"type": "acme", "clusterID": "shop", "region": "north", "providerConfig": {"network": "main"},
			"secretRef": {"name": "cloud"}, "machineController": {"mode": "External"},
			"pools": [{
				"name": "general", "zones": ["a", "b"], "minimum": 2, "maximum": 4,
				"machineType": "small", "machineImage": {"id": "image-1"}, "userDataSecretRef": {"name": "join"}
			}]
		}}`), worker)).To(Succeed())
	})

	It("passes the check", func() {
		Expect(conformance.Check(conformance.Subject{
			Backend:     acme{},
			Worker:      worker,
			Credentials: map[string][]byte{"token": []byte("s3cret")},
			Failures: map[v1alpha1.BlockerReason]providers.DriverError{
				v1alpha1.BlockerNoCapacity:           {Code: "ResourceExhausted", Description: "sold out"},
				v1alpha1.BlockerQuotaExceeded:        {Code: "ResourceExhausted", Description: "quota reached"},
				v1alpha1.BlockerCredentialsRefused:   {Code: "Unauthenticated"},
				v1alpha1.BlockerInvalidConfiguration: {Code: "InvalidArgument"},
			},
			WithTag: func(key string) []byte { return fmt.Appendf(nil, `{"tags": [%q]}`, key) },
		})).To(Succeed())
	})

	It("makes a manager", func() {
		Expect(manager.NewCommand(acme{}).Runnable()).To(BeTrue())
	})

	It("is validated, rendered and previewed by the actuator", func(ctx SpecContext) {
		backends := providers.NewRegistry(acme{})
		worker.Default()
		Expect(actuator.Validate(worker, backends)).To(BeEmpty())
		Expect(actuator.Render(worker, backends)).To(HaveLen(4), "a class and a MachineDeployment for each zone")

		edited := worker.DeepCopy()
		edited.Spec.Pools[0].MachineImage.ID = "image-2"
		Expect(actuator.Preview(ctx, edited, actuator.PreviewOptions{Backends: backends, Old: worker})).To(HaveField("Replaced", BeEquivalentTo(2)))
	})
})
