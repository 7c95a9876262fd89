package cli

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// keptOutcome is what both `furrow remove` and `furrow replace` do to a kept machine.
const keptOutcome = "is no longer kept: it will be deleted, and its pool's size stays"

func isKept(machine world.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKept)
}

func isKeptBy(worker *v1alpha1.Worker, machine world.Machine) bool {
	return isKept(machine) && machine.Labels[v1alpha1.LabelWorker] == worker.Name
}

// keptMachines returns those of a Worker's failed machines that are kept for a look. They are in no group, so their labels place them.
func keptMachines(worker *v1alpha1.Worker, seen *world.World) []world.Machine {
	return slices.DeleteFunc(slices.Clone(seen.Loose), func(machine world.Machine) bool { return !isKeptBy(worker, machine) })
}
