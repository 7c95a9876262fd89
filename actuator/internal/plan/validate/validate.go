// Package validate checks what the schema of a Worker cannot.
package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/window"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// WorkerWide is the index of faults that belong to no pool.
const WorkerWide = -1

// Worker returns the faults of a Worker that has its defaults.
func Worker(worker *v1alpha1.Worker, backend providers.Backend) field.ErrorList {
	spec := field.NewPath("spec")
	errs := checkSize(worker.Spec.ProviderConfig, spec)
	if _, deployable := backend.(providers.Driver); !deployable && worker.Spec.MachineController.Mode == v1alpha1.MachineControllerManaged {
		errs = append(errs, field.Invalid(spec.Child("machineController", "mode"), v1alpha1.MachineControllerManaged, "this backend has no driver to deploy"))
	}
	names := map[v1alpha1.MachineDeploymentName]bool{}
	pools := map[string]*v1alpha1.Pool{}
	for i := range worker.Spec.Pools {
		pools[worker.Spec.Pools[i].Name] = &worker.Spec.Pools[i]
	}
	for i := range worker.Spec.Pools {
		pool, path := &worker.Spec.Pools[i], spec.Child("pools").Index(i)
		_, windowErrs := window.Parse(pool.Rollout.Windows, path.Child("rollout", "windows"))
		errs = slices.Concat(errs, windowErrs, checkSize(pool.ProviderConfig, path), checkFallbacks(pool, path),
			checkNames(pool, worker.Spec.Region, names, path), checkAnnotations(pool, path), checkFit(pool, path))
		if _, optional := backend.(providers.UserDataDefaulter); !optional && pool.UserDataSecretRef == nil {
			errs = append(errs, field.Required(path.Child("userDataSecretRef"), "a machine needs user data to join"))
		}
		if slices.Contains(Predecessors(pool, func(name string) *v1alpha1.Pool { return pools[name] }), pool.Name) {
			errs = append(errs, field.Invalid(path.Child("rollout", "after"), pool.Rollout.After, "the pools wait for each other in a cycle"))
		}
	}
	return append(errs, backend.Validate(worker)...)
}

func checkSize(config *runtime.RawExtension, parent *field.Path) field.ErrorList {
	if config != nil && len(config.Raw) > v1alpha1.MaxProviderConfigBytes {
		return field.ErrorList{field.TooLong(parent.Child("providerConfig"), "", v1alpha1.MaxProviderConfigBytes)}
	}
	return nil
}

func checkAnnotations(pool *v1alpha1.Pool, path *field.Path) (errs field.ErrorList) {
	// An MD's annotations also hold the pool's inputs and, during a roll, its Nodes' annotations.
	const limit = apivalidation.TotalAnnotationSizeLimitB / 8
	check := func(annotations v1alpha1.Annotations, at *field.Path) {
		size := 0
		for key, value := range annotations {
			size += len(key) + len(value)
		}
		if size > limit {
			errs = append(errs, field.TooLong(at, "", limit))
		}
	}
	check(pool.Annotations, path.Child("annotations"))
	check(pool.MachineDeployment.Annotations, path.Child("machineDeployment", "annotations"))
	return errs
}

// checkFallbacks allows a fallback that equals the first choice: a new
// machineType may be yesterday's fallback, and must not be refused for it.
func checkFallbacks(pool *v1alpha1.Pool, path *field.Path) (errs field.ErrorList) {
	seen := map[string]bool{}
	for i, fallback := range pool.Fallbacks {
		at, key := path.Child("fallbacks").Index(i), draft.FallbackKey(fallback)
		switch {
		case key == "":
			errs = append(errs, field.Required(at.Child("machineType"), "a fallback needs a machineType or a capacityType"))
		case seen[key]:
			errs = append(errs, field.Duplicate(at, key))
		}
		seen[key] = true
	}
	return errs
}

func checkNames(pool *v1alpha1.Pool, region string, seen map[v1alpha1.MachineDeploymentName]bool, path *field.Path) (errs field.ErrorList) {
	names := pool.MachineDeployment.Names
	for _, zone := range slices.Sorted(maps.Keys(names)) {
		at := path.Child("machineDeployment", "names").Key(zone)
		if !slices.Contains(pool.Zones, zone) && (len(pool.Zones) > 0 || zone != region) {
			errs = append(errs, field.Invalid(at, zone, "must be one of the pool's zones, or the region if it has none"))
		}
		if seen[names[zone]] {
			errs = append(errs, field.Duplicate(at, names[zone]))
		}
		seen[names[zone]] = true
	}
	return errs
}

// Predecessors names every pool that a pool rolls after, directly or through others.
func Predecessors(pool *v1alpha1.Pool, byName func(string) *v1alpha1.Pool) []string {
	found := slices.Clone(pool.Rollout.After)
	known := sets.New(found...)
	for i := 0; i < len(found); i++ {
		if earlier := byName(found[i]); earlier != nil {
			for _, name := range earlier.Rollout.After {
				if !known.Has(name) {
					found, known = append(found, name), known.Insert(name)
				}
			}
		}
	}
	return found
}

// ByPool gives each pool's index the errors that stop it: its own, and the Worker's.
func ByPool(worker *v1alpha1.Worker, errs field.ErrorList) map[int]field.ErrorList {
	faults := map[int]field.ErrorList{}
	for _, err := range errs {
		index := WorkerWide
		if rest, inPool := strings.CutPrefix(err.Field, "spec.pools["); inPool {
			_, _ = fmt.Sscanf(rest, "%d", &index) // A path that holds no index stops every pool.
		}
		faults[index] = append(faults[index], err)
	}
	for i := range worker.Spec.Pools {
		faults[i] = append(faults[i], faults[WorkerWide]...)
	}
	return faults
}
