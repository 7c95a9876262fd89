// Package sim is the backend for the sandbox's simulated cloud.
package sim

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Provider is the backend's type, and the provider of its MachineClasses.
const Provider = "sim"

// The prefixes of the two tags by which the driver finds its VMs.
const (
	ClusterTagPrefix = "kubernetes.io/cluster/"
	RoleTagPrefix    = "kubernetes.io/role/"
)

// Config is the providerConfig of a Worker and of a pool.
type Config struct {
	// Tags are put on the VMs. A pool's override the Worker's.
	Tags map[string]string `json:"tags,omitempty"`
}

// ProviderSpec describes a VM to the simulated cloud's driver.
type ProviderSpec struct {
	Region            string                `json:"region"`
	Zone              string                `json:"zone,omitempty"`
	MachineType       string                `json:"machineType"`
	CapacityType      v1alpha1.CapacityType `json:"capacityType,omitempty"`
	Architecture      string                `json:"architecture,omitempty"`
	Image             v1alpha1.MachineImage `json:"image"`
	KubernetesVersion string                `json:"kubernetesVersion,omitempty"`
	Volume            *v1alpha1.Volume      `json:"volume,omitempty"`
	DataVolumes       []v1alpha1.DataVolume `json:"dataVolumes,omitempty"`
	Tags              map[string]string     `json:"tags"`
}

// Backend describes machines of the simulated cloud, which takes any zone, type and image.
type Backend struct{}

var (
	_ providers.Driver            = Backend{}
	_ providers.ClassReader       = Backend{}
	_ providers.UserDataDefaulter = Backend{}
)

// Type implements providers.Backend.
func (Backend) Type() string { return Provider }

// Validate implements providers.Backend.
func (Backend) Validate(worker *v1alpha1.Worker) field.ErrorList {
	spec := field.NewPath("spec")
	_, errs := decode(worker.Spec.ProviderConfig, spec.Child("providerConfig"))
	for i, pool := range worker.Spec.Pools {
		_, poolErrs := decode(pool.ProviderConfig, spec.Child("pools").Index(i).Child("providerConfig"))
		errs = append(errs, poolErrs...)
	}
	return errs
}

// CheckCredentials implements providers.Backend. The simulated cloud needs none.
func (Backend) CheckCredentials(map[string][]byte) error { return nil }

// Describe implements providers.Backend.
func (Backend) Describe(request providers.Request) (providers.Class, error) {
	pool := request.Pool
	tags, err := tagsFor(request)
	if err != nil {
		return providers.Class{}, err
	}
	spec, err := json.Marshal(ProviderSpec{
		Region:            request.Region,
		Zone:              request.Zone,
		MachineType:       pool.MachineType,
		CapacityType:      pool.CapacityType,
		Architecture:      pool.Architecture,
		Image:             pool.MachineImage,
		KubernetesVersion: pool.KubernetesVersion,
		Volume:            pool.Volume,
		DataVolumes:       pool.DataVolumes,
		Tags:              tags,
	})
	return providers.Class{Provider: Provider, ProviderSpec: spec}, err
}

// Classify implements providers.Backend.
func (Backend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return providers.ClassifyByCode(failure)
}

// DriverContainer implements providers.Driver. Only the sandbox's real nodes
// can pull the image. Among simulated ones, the driver runs as a process.
func (Backend) DriverContainer() corev1.Container {
	return corev1.Container{Image: "sandbox.invalid/sim-driver:v1", Command: []string{"./machine-controller"}}
}

// DefaultUserData implements providers.UserDataDefaulter with the two flags that a simulated kubelet reads.
func (Backend) DefaultUserData() []byte {
	return []byte("kubelet --node-labels=<<NODE_LABELS>> --register-with-taints=<<NODE_TAINTS>>\n")
}

// ReadClass implements providers.ClassReader.
func (Backend) ReadClass(providerSpec json.RawMessage) (providers.ClassIdentity, error) {
	var spec ProviderSpec
	if err := json.Unmarshal(providerSpec, &spec); err != nil {
		return providers.ClassIdentity{}, fmt.Errorf("reading providerSpec: %w", err)
	}
	identity := providers.ClassIdentity{
		MachineType: spec.MachineType,
		Image:       strings.TrimSpace(spec.Image.Name + " " + spec.Image.Version + " " + spec.Image.ID),
		Zone:        spec.Zone,
	}
	if volume := spec.Volume; volume != nil {
		identity.Volume = volume.Type
		if volume.Size != nil {
			identity.Volume = strings.TrimSpace(fmt.Sprintf("%s %d bytes", volume.Type, volume.Size.Value()))
		}
	}
	return identity, nil
}
