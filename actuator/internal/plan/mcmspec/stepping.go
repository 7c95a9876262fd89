package mcmspec

import (
	"slices"
	"strconv"

	"github.com/furrow-dev/furrow/internal/record"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// When a group with several sets is lowered, MCM picks the set that shrinks, so no mark can name the machine.
// Stepping gets around that in three writes:
//
//  1. The paused MD gives up a replica and gets one more surge, so its sets keep their sum. Its template gets an
//     annotation, and so matches no set. MCM makes no set for a paused MD, and grows only the one that matches.
//  2. Furrow lowers the machine's own set, and MCM has no set with which to make up for that.
//  3. Once the machine terminates, the annotation and the surge go again.
//
// The same annotation hides a set from MCM while Furrow creates it, takes a vacant place out of it, or pauses its roll.

// seeding stands in place of a machine's name while a set is being created.
const seeding = "(a new set)"

// Stepping reports whether the group is removing one named machine from among several sets.
func (g *Group) Stepping() bool { return g.stepping != "" }

// SteppingFor names that machine, or nothing. A step may also be for a set, which no machine is named like.
func (g *Group) SteppingFor() string { return g.stepping }

// Busy reports whether the stored MD or this plan is in the midst of a step or a change of size, during which no machine can be named.
func (g *Group) Busy() bool {
	return g.Stepping() || metav1.HasAnnotation(g.MD.Spec.Template.ObjectMeta, v1alpha1.AnnotationStepping) || g.Replicas() != g.MD.Spec.Replicas
}

// Doomed reports whether a roll, a canary or a shrink has told MCM to remove a machine that it has named, and MCM has yet to.
func (g *Group) Doomed(machine world.Machine) bool {
	switch record.Cause(machine.Annotations[v1alpha1.AnnotationLeaving]) {
	case record.CauseRolling:
		return g.stepping == machine.Name || len(g.Active()) <= 1 && seq.Len(g.Live) > g.MD.Spec.Replicas
	case record.CauseShrink:
		return g.stepping == machine.Name
	case record.CauseCanary:
		return slices.ContainsFunc(g.Sets, func(set *world.Set) bool { return set.Class() == machine.Class() && seq.Len(set.Live) > set.Size() })
	default:
		return false
	}
}

// TakesNamed reports whether a lower size now would remove just the chosen machines, as many as it is lowered by.
func (g *Group) TakesNamed() bool {
	lone := len(g.Active()) == 1 && g.Lowerable() && g.SetReplicas == g.Replicas()
	return g.atRest() && (lone || g.Replicas() == 1 && g.Record.Padding == 0)
}

// MayStep reports whether StepDown can begin.
func (g *Group) MayStep() bool {
	return g.atRest() && g.WasParked() && len(g.Active()) > 1 && (g.SetReplicas == g.Kept() || g.Stranded())
}

// atRest reports whether each set has just the machines that it wants, and this plan has not resized the group.
func (g *Group) atRest() bool {
	return !g.Deleting() && !g.Stepping() && g.Observed() && g.Replicas() == g.MD.Spec.Replicas &&
		!slices.ContainsFunc(g.Sets, func(set *world.Set) bool { return seq.Len(set.Live) != set.Size() || repairs(set) > 0 })
}

// StepDown makes the first write. The machine must have been chosen in an earlier pass.
func (g *Group) StepDown(machine world.Machine) {
	g.md.Spec.Replicas--
	g.StepOut(machine)
}

// StepOut is StepDown for a machine above the group's size, which keeps its replicas.
func (g *Group) StepOut(machine world.Machine) {
	g.stepping = machine.Name
	g.keepSets()
}

// Step makes whichever of the other two writes is due. Without mayGoOn, it gives up a step that has yet to reach the set.
func (g *Group) Step(mayGoOn bool) {
	if g.MD.Spec.Template.Annotations[v1alpha1.AnnotationStepping] == "" || g.stepping == braking {
		return // This plan makes the first write, or MCM has yet to see a pause.
	}
	i := slices.IndexFunc(g.Sets, func(set *world.Set) bool {
		return set.Name == g.stepping && vacant(set) ||
			slices.ContainsFunc(set.Live, func(machine world.Machine) bool { return machine.Name == g.stepping && machine.Chosen() })
	})
	setLowered := g.SetReplicas < g.Kept() || g.SetReplicas <= g.Replicas()
	switch unmade := g.Replicas() + g.Share().Surge - g.SetReplicas; {
	case g.Seeding() && mayGoOn && g.WasParked() && g.OnWantedClass() && g.WantedSet.Size() == 0 && unmade > 0:
		g.seed = unmade // The manager died before it had made the set.
	case i < 0 || !g.WasParked():
		g.endStepping()
	case !g.Observed() || seq.Len(g.Sets[i].Live) > g.Sets[i].Size():
	case setLowered:
		g.endStepping() // MCM took another machine, as it does for one that it preserves.
	case !mayGoOn:
		g.endStepping()
	default:
		lowered := g.Sets[i].DeepCopy()
		lowered.Spec.Replicas--
		g.setEdit = &effect.Write{Before: g.Sets[i].MachineSet, After: lowered}
	}
}

func (g *Group) endStepping() {
	g.stepping = ""
	g.keepSets()
	g.Pad()
}

// keepSets pauses the MD with the surge that leaves each set as it is.
func (g *Group) keepSets() { g.give(Share{Surge: max(g.SetReplicas-g.Replicas(), 0)}, true) }

// RequestSize stores a size for the group's zone.
func (g *Group) RequestSize(size int32) {
	metav1.SetMetaDataAnnotation(&g.md.ObjectMeta, v1alpha1.AnnotationSize, strconv.Itoa(int(size)))
}

// DropSizeRequest removes the stored size. The write fails if a new request has come since the MD was read, so none is lost.
func (g *Group) DropSizeRequest() { delete(g.md.Annotations, v1alpha1.AnnotationSize) }
