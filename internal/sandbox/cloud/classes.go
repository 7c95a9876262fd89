package cloud

import (
	"encoding/json"
	"fmt"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/providers/sim"
)

// readClass returns the VM that a class describes. It reads OpenStack's classes too, so that Gardener's real provider extension can drive the sandbox.
func readClass(class *machinev1.MachineClass) (spec sim.ProviderSpec, err error) {
	switch class.Provider {
	case sim.Provider:
		err = json.Unmarshal(class.ProviderSpec.Raw, &spec)
	case "OpenStack":
		spec, err = readOpenStack(class.ProviderSpec.Raw)
	default:
		return spec, fmt.Errorf("provider is %q, and the sandbox has a driver only for sim", class.Provider)
	}
	if err != nil {
		return spec, fmt.Errorf("providerSpec: %w", err)
	}
	return spec, nil
}

// readOpenStack takes an image's name for NAME-VERSION.
func readOpenStack(raw []byte) (sim.ProviderSpec, error) {
	var class struct {
		Spec struct {
			Region, AvailabilityZone, FlavorName, ImageName string
			Tags                                            map[string]string
		}
	}
	err := json.Unmarshal(raw, &class)
	server := class.Spec
	spec := sim.ProviderSpec{Region: server.Region, Zone: server.AvailabilityZone, MachineType: server.FlavorName, Tags: map[string]string{}}
	spec.Image.Name, spec.Image.Version, _ = strings.Cut(server.ImageName, "-")
	owners := strings.NewReplacer("kubernetes.io-cluster-", sim.ClusterTagPrefix, "kubernetes.io-role-", sim.RoleTagPrefix)
	for key, value := range server.Tags {
		spec.Tags[owners.Replace(key)] = value
	}
	return spec, err
}
