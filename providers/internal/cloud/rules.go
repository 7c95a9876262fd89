// Package cloud holds what the built-in backends share.
package cloud

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Pool is a pool with both of its providerConfigs read: W is the Worker's and P its own.
type Pool[W, P any] struct {
	v1alpha1.Pool
	Region string
	Worker W
	Config P
	// Path is the pool's own, and ConfigPath that of its providerConfig.
	Path, ConfigPath *field.Path
}

// Choice is a kind of machine that a pool may use: its first choice or a fallback.
type Choice struct {
	MachineType  string
	CapacityType v1alpha1.CapacityType
	// Path leads to the two fields. A fallback leaves empty what it takes from the pool.
	Path *field.Path
}

// Choices returns the first choice, then the fallbacks.
func (p Pool[W, P]) Choices() []Choice {
	choices := []Choice{{p.MachineType, p.CapacityType, p.Path}}
	for i, fallback := range p.Fallbacks {
		choices = append(choices, Choice{fallback.MachineType, fallback.CapacityType, p.Path.Child("fallbacks").Index(i)})
	}
	return choices
}

// Uses tells whether any of the pool's choices has the capacity type.
func (p Pool[W, P]) Uses(capacityType v1alpha1.CapacityType) bool {
	for _, choice := range p.Choices() {
		if choice.CapacityType == capacityType {
			return true
		}
	}
	return false
}

// Rules are a backend's checks. Validate and Describe both go through them, so
// that nothing is rendered that would have been refused.
type Rules[W, P any] struct {
	// Tags checks that the cluster ID and the owner tag can be tags. It is optional.
	Tags func(clusterID, ownerTag string, spec *field.Path) field.ErrorList
	// Worker checks the Worker's providerConfig.
	Worker func(config W, region string, path *field.Path) field.ErrorList
	// Pool checks what must hold for every single group of a pool.
	Pool func(pool Pool[W, P]) field.ErrorList
	// WholePool checks what can be judged only with all zones and fallbacks in view. It is optional.
	WholePool func(pool Pool[W, P]) field.ErrorList
}

// Validate implements providers.Backend.
func (r Rules[W, P]) Validate(worker *v1alpha1.Worker) field.ErrorList {
	spec := field.NewPath("spec")
	errs := r.checkTags(worker.Spec.ClusterID, worker.Spec.OwnerTag)
	if worker.Spec.SecretRef == nil {
		errs = append(errs, field.Required(spec.Child("secretRef"), "the driver needs the cloud's credentials"))
	}
	config, unreadable := providers.DecodeConfig[W](worker.Spec.ProviderConfig, spec.Child("providerConfig"))
	errs = append(errs, unreadable...)
	if len(unreadable) == 0 {
		errs = append(errs, r.Worker(config, worker.Spec.Region, spec.Child("providerConfig"))...)
	}
	for i, entry := range worker.Spec.Pools {
		pool, poolErrs := readPool[W, P](entry, worker.Spec.Region, config, spec.Child("pools").Index(i))
		errs = append(errs, poolErrs...)
		if len(unreadable)+len(poolErrs) > 0 {
			continue // A configuration that was decoded only in part is not checked further, since it would be blamed for fields that it does have.
		}
		errs = append(errs, r.Pool(pool)...)
		if r.WholePool != nil {
			errs = append(errs, r.WholePool(pool)...)
		}
	}
	return errs
}

// Read returns the checked pool of a request, narrowed to the one group that is asked for.
func (r Rules[W, P]) Read(request providers.Request) (Pool[W, P], error) {
	entry := request.Pool
	entry.Zones, entry.Fallbacks = nil, nil
	if request.Zone != "" {
		entry.Zones = []string{request.Zone}
	}
	path := field.NewPath("spec", "providerConfig")
	config, errs := providers.DecodeConfig[W](request.ProviderConfig, path)
	pool, poolErrs := readPool[W, P](entry, request.Region, config, field.NewPath("spec", "pools").Key(entry.Name))
	if errs = append(errs, poolErrs...); len(errs) == 0 {
		errs = Join(r.checkTags(request.ClusterID, request.OwnerTag), r.Worker(config, request.Region, path), r.Pool(pool))
	}
	return pool, errs.ToAggregate()
}

func (r Rules[W, P]) checkTags(clusterID, ownerTag string) field.ErrorList {
	if r.Tags == nil {
		return nil
	}
	return r.Tags(clusterID, ownerTag, field.NewPath("spec"))
}

func readPool[W, P any](entry v1alpha1.Pool, region string, worker W, path *field.Path) (Pool[W, P], field.ErrorList) {
	pool := Pool[W, P]{Pool: entry, Region: region, Worker: worker, Path: path, ConfigPath: path.Child("providerConfig")}
	var errs field.ErrorList
	pool.Config, errs = providers.DecodeConfig[P](entry.ProviderConfig, pool.ConfigPath)
	return pool, errs
}
