package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// maxFaults keeps an answer readable when a hundred pools share a mistake.
const maxFaults = 50

// workers checks what the schema cannot, and says what an edit costs.
type workers struct {
	reader   client.Reader
	backends providers.Registry
}

func (v workers) ValidateCreate(_ context.Context, worker *v1alpha1.Worker) (admission.Warnings, error) {
	if v.backends[worker.Spec.Type] == nil {
		return unchecked(worker), nil
	}
	return nil, refusal(worker, actuator.Validate(worker, v.backends))
}

func (v workers) ValidateUpdate(ctx context.Context, old, worker *v1alpha1.Worker) (admission.Warnings, error) {
	if old.DeletionTimestamp != nil || equality.Semantic.DeepEqual(old.Spec, worker.Spec) {
		return nil, nil
	}
	if v.backends[worker.Spec.Type] == nil {
		return unchecked(worker), nil
	}
	options := actuator.PreviewOptions{Backends: v.backends, Old: old, Reader: v.reader}
	// If the machines cannot be read, the preview below says so, and the manager holds the edit.
	if moved, _ := actuator.ValidateMove(ctx, worker, options); len(moved) > 0 {
		return nil, refusal(worker, moved)
	}
	if faults := actuator.Validate(worker, v.backends); len(faults) > 0 {
		// A fault that is already stored must not stand in the way of an emergency stop, or of mending another.
		if added := v.added(faults, old, worker); len(added) > 0 {
			return nil, refusal(worker, added)
		}
		return admission.Warnings{"the Worker is still invalid: " + faults[0].Error()}, nil
	}
	outlook, err := actuator.Preview(ctx, worker, options)
	if err != nil {
		return admission.Warnings{fmt.Sprint("cannot tell whether this edit replaces machines: ", err)}, nil
	}
	return costOf(outlook), nil
}

func (workers) ValidateDelete(context.Context, *v1alpha1.Worker) (admission.Warnings, error) {
	return nil, nil
}

// unchecked is no refusal, since a manager with other backends may serve the Worker.
func unchecked(worker *v1alpha1.Worker) admission.Warnings {
	return admission.Warnings{fmt.Sprintf("spec.type: this manager has no backend %q, so it did not check the Worker", worker.Spec.Type)}
}

func refusal(worker *v1alpha1.Worker, faults field.ErrorList) error {
	if len(faults) == 0 {
		return nil
	}
	kind := schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: "Worker"}
	return apierrors.NewInvalid(kind, worker.Name, faults[:min(len(faults), maxFaults)])
}

// added returns the faults of a Worker that its old version did not have.
func (v workers) added(faults field.ErrorList, old, worker *v1alpha1.Worker) field.ErrorList {
	known := map[string]bool{}
	for _, fault := range actuator.Validate(old, v.backends) {
		known[identity(fault, old)] = true
	}
	return slices.DeleteFunc(slices.Clone(faults), func(fault *field.Error) bool { return known[identity(fault, worker)] })
}

// identity has a pool's name in place of its index, which shifts when another pool comes or goes.
func identity(fault *field.Error, worker *v1alpha1.Worker) string {
	text := fault.Error()
	var i int
	if _, err := fmt.Sscanf(fault.Field, "spec.pools[%d]", &i); err == nil && i < len(worker.Spec.Pools) {
		_, rest, _ := strings.Cut(text, "]")
		return "pool " + worker.Spec.Pools[i].Name + rest
	}
	return text
}
