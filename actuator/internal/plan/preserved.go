package plan

import (
	"fmt"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// preserves reports whether MCM removes a machine last, whatever its priority.
// Lowering its group would then remove another machine in its place.
func (p *pool) preserves(machine world.Machine) bool {
	if until := machine.Status.CurrentStatus.PreserveExpiryTime; until != nil {
		return !p.reached(until.Time)
	}
	return machine.AboutToBePreserved()
}

// blockPreserved names the wait of a machine that should go, and that MCM preserves.
func (p *pool) blockPreserved(machine world.Machine, cause world.Cause) {
	p.awaitPreservation(machine, "it leaves after that: "+explanations[cause])
}

// keepsUnready reports whether MCM preserves an unready machine of an outdated set that also has ready ones, and
// names that wait. A roll would shrink the set for the unready machine, and MCM would remove a ready one instead.
func (p *pool) keepsUnready(g *group) bool {
	for _, set := range g.Active() {
		for _, machine := range set.Live {
			if set != g.fresh && set.Ready() > 0 && !machine.Ready() && p.preserves(machine) {
				p.awaitPreservation(machine, "the roll of its zone goes on after that: a serving machine would be removed in its place")
				return true
			}
		}
	}
	return false
}

func (p *pool) awaitPreservation(machine world.Machine, then string) {
	until, end := "", machine.Status.CurrentStatus.PreserveExpiryTime
	if end != nil {
		until = " until " + end.UTC().Format(time.RFC3339)
	}
	// An annotation on the Node overrides the Machine's.
	object := fmt.Sprintf("-n %s machines.machine.sapcloud.io %s", p.Worker.Namespace, machine.Name)
	if machine.Annotations[world.AnnotationPreservedByNode] != "" {
		object = "node " + machine.Node()
	}
	p.block(v1alpha1.Blocker{
		Reason: v1alpha1.BlockerMachinePreserved, Machine: machine.Name, Until: end.DeepCopy(),
		Message: fmt.Sprintf("MCM preserves this machine%s, and %s", until, then),
		Remedy:  fmt.Sprintf("wait, or run: kubectl annotate --overwrite %s %s=false", object, world.AnnotationPreserve),
	})
}
