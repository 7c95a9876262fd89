package mcmspec

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SetClass makes the group's new machines of another class.
func (g *Group) SetClass(class string) { g.md.Spec.Template.Spec.Class.Name = class }

// SetNodeTemplate sets what the Nodes of the group's class get.
func (g *Group) SetNodeTemplate(node NodeTemplate) { g.md.Spec.Template.Spec.NodeTemplateSpec = node }

// Resize adds machines or, below zero, removes some. Unless the group is Resizable, MCM spreads the change over its sets.
func (g *Group) Resize(by int32) { g.md.Spec.Replicas = max(g.md.Spec.Replicas+by, 0) }

// Discount notes that MCM has been told to remove a ready machine.
func (g *Group) Discount() { g.Ready = max(g.Ready-1, 0) }

// give sets how MCM treats the group. A paused MD keeps its sets at replicas plus surge between them, and ignores maxUnavailable.
func (g *Group) give(s Share, paused bool) {
	if s.None() {
		s.Unavailable = 1 // This is what MCM would make of 0/0, said openly.
	}
	g.md.Spec.Paused = paused
	g.md.Spec.Strategy = machinev1.MachineDeploymentStrategy{
		Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
		RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
			MaxSurge: new(intstr.FromInt32(s.Surge)), MaxUnavailable: new(intstr.FromInt32(s.Unavailable)),
		}},
	}
}

// Roll lets MCM replace machines within a share. MCM answers a change of replicas by scaling two sets in
// proportion, so padding first turns back into surge, and a paused MD stays so until MCM has seen its size.
func (g *Group) Roll(s Share) {
	switch {
	case g.Padded():
		g.Unpad()
	// An MCM that lags may yet note an earlier size on the sets. It would then take the present one for new, and fill the whole surge.
	case !g.md.Spec.Paused || g.OneSet() || !g.resized(g.Replicas()) && (g.Observed() || len(g.Active()) < 2):
		g.give(s, false)
	}
}

// LimitRoll returns the part of a share with which a roll may start. If every set reached
// zero at once, MCM would create all new machines without waiting for the old ones to go.
func (g *Group) LimitRoll(s Share) Share {
	if g.WantedSet.Size() == 0 && s.Surge <= g.Terminating+max(g.SetReplicas-g.Replicas(), 0) {
		s.Unavailable = min(s.Unavailable, g.Replicas()-1)
	}
	return s
}

// Shed lets MCM remove the machines above the group's size, unready ones first. With those there, a surge of one starts none.
func (g *Group) Shed() { g.Roll(Share{Surge: 1}) }

// Rest leaves a group with one set to MCM. While that set is short, its surge decides whether a new
// machine waits for a terminating one, and so is no more than the other groups leave.
func (g *Group) Rest(pool Around) {
	resting := pool.Resting()
	if had := g.Share(); g.SetReplicas < g.Replicas() && g.Terminating > 0 && g.Record.Padding == 0 {
		// A retiring group takes no surge that it did not have, since a removed pool's maxSurge is not on record.
		if !g.Retiring {
			had.Surge = max(had.Surge, resting.Surge)
		}
		had.Surge = min(had.Surge, max(pool.SurgeFor(g), 0))
		resting = had
	}
	g.Roll(resting)
}

// RestEmpty is Rest for a group without machines. A paused MD would never get a set for its next one.
func (g *Group) RestEmpty(resting Share) {
	if g.IsNew || g.md.Spec.Paused {
		g.give(resting, false)
	}
}

// Clear removes every machine at once.
func (g *Group) Clear(resting Share) {
	g.md.Spec.Replicas, g.Record.Padding, g.stepping = 0, 0, ""
	g.give(resting, false)
}

// Vacate removes all machines before their replacements come, and remembers the size as padding below zero.
func (g *Group) Vacate(resting Share) {
	size := g.Replicas() - g.Record.Padding
	g.Clear(resting)
	g.Record.Padding, g.Ready = -size, 0
}

// Vacated reports whether the group has yet to get its size back.
func (g *Group) Vacated() bool { return g.Record.Padding < 0 }

// Refill gives a vacated group its replicas back as its old machines go, up to a size.
func (g *Group) Refill(size int32) {
	giveBack := func(replicas int32) {
		back := min(max(replicas, 0), -g.Record.Padding)
		g.md.Spec.Replicas += back
		g.Record.Padding += back
	}
	switch {
	case !g.OneSet() && g.Replicas() > 0:
		// Someone has annotated the template, and MCM would roll the few machines that are back.
		// It also ends a paused roll whose new set has all the replicas, so those cover both sets.
		giveBack(max(size-g.Terminating, g.SetReplicas) - g.Replicas())
		g.keepSets()
	case g.OneSet() && g.CaughtUp():
		giveBack(size - g.Peak())
	}
}

// Withdraw gives back a replica whose machine never came up. From one set MCM removes just that
// machine. From two it may take any, so there the replica becomes padding, which the roll sheds.
func (g *Group) Withdraw() {
	if g.OneSet() {
		g.md.Spec.Replicas--
	} else {
		g.Record.Padding++
	}
}

// UseSurplus makes a paused group one larger by a machine that it keeps above its size, and reports whether there was one.
func (g *Group) UseSurplus() bool {
	switch surge := g.Kept() - g.Replicas(); {
	case g.Deleting() || g.Stepping() || !g.WasParked() || g.SetReplicas <= g.Replicas()-g.Record.Padding:
		return false
	case g.Padded():
		g.Record.Padding--
	case surge > 0:
		g.Resize(1)
		g.give(Share{Surge: surge - 1}, true)
	default:
		return false
	}
	return true
}

// HoldBack keeps a group that has just been raised from also starting the machines that wait for terminating
// ones, as MCM would at any new size. The group is owed those, and Refill gives them back.
func (g *Group) HoldBack() {
	stored := g.MD.Spec.Replicas
	if waiting := min(stored-g.SetReplicas, g.Terminating); waiting > 0 && !g.WasParked() && !g.resized(stored) && g.Record.Padding == 0 {
		g.md.Spec.Replicas, g.Record.Padding = g.Replicas()-waiting, -waiting
		g.keepSets()
	}
}

// Padded reports whether the group's surge counts as replicas.
func (g *Group) Padded() bool { return g.Record.Padding > 0 }

// SparesPadding reports whether the group has padding without which MCM would not finish the roll either.
func (g *Group) SparesPadding() bool {
	return g.Padded() && g.CurrentSet().Size() < max(g.Replicas()-g.Record.Padding, 1)
}

// Pad counts a paused group's surge as replicas. MCM finishes even a paused roll once the current set has all the replicas.
func (g *Group) Pad() {
	if surge, current := g.Share().Surge, g.CurrentSet().Size(); g.md.Spec.Paused && g.SetReplicas > current && current >= g.Replicas() {
		g.md.Spec.Replicas += surge
		g.Record.Padding += surge
		g.give(Share{}, true)
	}
}

// Unpad turns padding back into the surge of a paused MD, which keeps the sum of its sets.
func (g *Group) Unpad() {
	padding := min(g.Record.Padding, g.Replicas())
	g.give(Share{Surge: g.Share().Surge + padding}, true)
	g.md.Spec.Replicas -= padding
	g.Record.Padding = 0
}

// Probe starts new machines beside the old ones, and lets none replace any. Left to itself, MCM removes an old machine in the
// instant that a new one runs. So Furrow pauses the MD and creates the set itself. Nothing then moves, even if the manager is down.
func (g *Group) Probe(count int32) {
	g.give(Share{Surge: count}, true)
	g.seed = count
	g.hideSeed()
}

// MayProbe reports whether a group of some size has nothing else under way, so that Probe adds just its machines.
func (g *Group) MayProbe(size int32) bool {
	return (g.SetReplicas == size || g.Stranded()) && g.Record.Padding == 0 && (g.WantedSet == nil || g.WantedSet.DeletionTimestamp == nil)
}

// Stranded reports whether a paused group is short of machines that MCM cannot add.
// It grows only the current set, and a foreign annotation on the template may leave it none.
func (g *Group) Stranded() bool {
	return g.md.Spec.Paused && g.SetReplicas < g.Replicas() && len(g.Active()) > 1 && g.CurrentSet().Size() == 0
}

// RemoveOneOld ends a probe of one machine by removing one old machine, and no more. Without its surge, a
// paused MD takes a machine from its largest set. In a group of one, MCM drops the old machine by itself.
func (g *Group) RemoveOneOld(size int32) {
	if g.WantedSet.Size() < size {
		g.give(Share{}, true)
	}
}
