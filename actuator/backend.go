package actuator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Validate checks what the schema cannot: what a pass would stall on, and the mistakes that no new Worker may hold.
func Validate(worker *v1alpha1.Worker, backends providers.Registry) field.ErrorList {
	return validateEdit(nil, worker, backends)
}

// validateEdit passes over the mistakes that the old Worker, which may be nil, has too.
func validateEdit(old, worker *v1alpha1.Worker, backends providers.Registry) field.ErrorList {
	worker = withDefaults(worker)
	backend := backendFor(backends, worker)
	if _, unknown := backend.(unknownBackend); unknown {
		return backend.Validate(worker)
	}
	added := mistakes(worker)
	if old != nil && len(added) > 0 {
		had := mistakes(withDefaults(old))
		added = slices.DeleteFunc(added, func(fault *field.Error) bool {
			return slices.ContainsFunc(had, func(other *field.Error) bool { return other.Error() == fault.Error() })
		})
	}
	return spellOut(append(validate.Worker(worker, backend), added...))
}

func withDefaults(worker *v1alpha1.Worker) *v1alpha1.Worker {
	worker = worker.DeepCopy()
	worker.Default()
	return worker
}

func backendFor(backends providers.Registry, worker *v1alpha1.Worker) providers.Backend {
	if backend, known := backends[worker.Spec.Type]; known {
		return backend
	}
	return unknownBackend{worker.Spec.Type, slices.Sorted(maps.Keys(backends))}
}

// unknownBackend describes nothing, so that a Worker of an unknown type can still be reported on and deleted.
type unknownBackend struct {
	name  string
	known []string
}

func (u unknownBackend) Error() string {
	return fmt.Sprintf("spec.type is %q, and this manager has the backends %s: create the Worker with one of them", u.name, strings.Join(u.known, ", "))
}

func (u unknownBackend) Type() string { return u.name }

func (u unknownBackend) Validate(*v1alpha1.Worker) field.ErrorList {
	return field.ErrorList{field.NotSupported(field.NewPath("spec", "type"), u.name, u.known)}
}

func (unknownBackend) CheckCredentials(map[string][]byte) error { return nil }

func (u unknownBackend) Describe(providers.Request) (providers.Class, error) {
	return providers.Class{}, u
}

func (unknownBackend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return providers.ClassifyByCode(failure)
}
