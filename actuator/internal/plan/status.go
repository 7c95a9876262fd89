package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	maxChanges     = 16
	maxChangeValue = 128
	// statusRoom is for the blockers and changes of all pools. With 1,000 groups and
	// the conditions, status then takes at most half of the 1.5 MiB that etcd stores.
	statusRoom = 256 << 10
	// promptStep is how long a healthy MCM may take over one step. It retries most after five seconds.
	promptStep = 15 * time.Second
)

// finish renders the pool's writes, and says where it stands.
func (p *pool) finish() Pool {
	var out Pool
	out.UserData, out.Writes = p.writes()
	out.State = p.state()
	if p.Standstill != nil {
		out.State.Done = out.State.Done && len(out.Writes) == 0
		out.UserData, out.Writes = nil, nil
		if !out.State.Done {
			p.block(*p.Standstill)
		}
	}
	if p.Target.Error != "" && slices.ContainsFunc(p.groups, func(g *group) bool { return len(g.live) > 0 }) {
		p.block(p.unreachable()) // What status says of the Nodes is as old as the outage.
	}
	if !out.State.Done && !slices.ContainsFunc(p.blockers, func(b v1alpha1.Blocker) bool { return b.Reason != v1alpha1.BlockerWaitingForBudget }) {
		p.blockOnMCM()
	}
	out.Status = v1alpha1.PoolStatus{Name: p.name, Revision: p.revision, Changes: p.changes()}
	p.count(&out.Status)
	out.Status.Blockers, out.Status.OmittedBlockers = p.rankBlockers()
	p.fitStatus(&out.Status)
	out.Groups = p.groupStatuses()
	return out
}

// Fail records that the pool's writes ended early.
func (p *Pool) Fail(err error, reported []v1alpha1.PoolStatus, now time.Time) {
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerWriteFailed, Message: shorten(err.Error()), Remedy: "Furrow tries again; if this lasts, remove the cause"}
	blocker.Since = firstShown(blocker, p.Status.Name, reported, now)
	p.State.Done = false
	p.Status.Blockers = slices.Insert(p.Status.Blockers, 0, blocker)
	if len(p.Status.Blockers) > v1alpha1.MaxBlockers {
		p.Status.Blockers = p.Status.Blockers[:v1alpha1.MaxBlockers]
		p.Status.OmittedBlockers++
	}
}

// fitStatus keeps a pool within its part of the room.
func (p *pool) fitStatus(status *v1alpha1.PoolStatus) {
	room := statusRoom / len(p.pools)
	shown := fitting(status.Blockers, room-room/4)
	status.OmittedBlockers += int32(len(status.Blockers) - len(shown)) //nolint:gosec // At most ten.
	status.Blockers, status.Changes = shown, fitting(status.Changes, room/4)
}

// fitting returns the first items whose JSON fits the room, and at least one.
func fitting[T any](items []T, room int) []T {
	for i := range items {
		encoded, _ := json.Marshal(&items[i]) // They hold only plain values.
		if room -= len(encoded); room < 0 && i > 0 {
			return items[:i]
		}
	}
	return items
}

func (p *pool) state() State {
	state := State{Stall: cmp.Or(p.broken, p.stall), Remarks: slices.Concat(p.originRemark(), p.versionRemark())}
	if p.broken != nil {
		p.block(p.brokenBlocker())
	}
	held := func(reason v1alpha1.BlockerReason) bool {
		return slices.ContainsFunc(p.blockers, func(b v1alpha1.Blocker) bool { return b.Reason == reason })
	}
	switch {
	case !p.rolling:
		state.Done = !p.awaitsTrigger() && p.inPlace()
	case p.halt != nil:
		p.block(p.haltBlocker())
		state.Roll = v1alpha1.ReasonHalted
		state.Stall = cmp.Or(p.broken, &Problem{v1alpha1.ReasonHalted, p.halt.Blocker.Message})
	case p.spec.Rollout.Paused:
		p.block(p.pausedBlocker())
		state.Roll = v1alpha1.ReasonPaused
	case held(v1alpha1.BlockerWaitingForWindow):
		state.Roll = v1alpha1.ReasonWaitingForWindow
	default:
		state.Roll = v1alpha1.ReasonRolling
	}
	return state
}

// inPlace is the meaning of done. It trusts no counter of MCM's, only the sets and the machines.
func (p *pool) inPlace() bool {
	if p.broken != nil || p.Worker.DeletionTimestamp != nil {
		return false
	}
	if p.Worker.Spec.Hibernated {
		return !slices.ContainsFunc(p.groups, func(g *group) bool { return !g.Empty() || g.total > 0 || g.MD.Spec.Replicas > 0 })
	}
	return !p.resizing && len(p.moves) == 0 && !slices.ContainsFunc(p.groups, func(g *group) bool { return !g.inPlace() })
}

func (g *group) inPlace() bool {
	if !g.wanted() || g.isNew || g.fresh == nil || g.class() != g.wantedClass || g.next.Padding != 0 || !g.Observed() || g.specChanges || g.marking || g.unchecked {
		return false
	}
	var count int32
	for machine := range g.Machines() {
		if count++; !machine.Ready() || !sameOnNodes(&machine.Spec.NodeTemplateSpec, &g.md.Spec.Template.Spec.NodeTemplateSpec) {
			return false
		}
	}
	return count == g.size() && g.total == count && g.fresh.Ready() == count
}

func sameOnNodes(a, b *machinev1.NodeTemplateSpec) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value })
}

// blockOnMCM names the wait that is left when no machine shows one.
func (p *pool) blockOnMCM() {
	var names []string
	for _, g := range p.groups {
		waitsItsTurn := g.wanted() && g.class() != g.wantedClass && g.steady() && g.caughtUp()
		if !g.inPlace() && !waitsItsTurn {
			names = append(names, g.name())
		}
	}
	if len(names) == 0 && len(p.blockers) > 0 {
		return
	}
	if len(names) == 0 && p.Worker.DeletionTimestamp != nil {
		names = []string{"the deletion of the pool"}
	}
	if len(names) == 0 {
		p.awaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Message: "checking the last new nodes"})
		return
	}
	p.block(p.awaitMCM(v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Message: "MCM is making the next step in " + listed(names)},
		"MCM has yet to act on "+listed(names)))
}

// awaitMCM names a step that a healthy MCM makes within moments. Only once it has lasted does the blocker point at MCM.
func (p *pool) awaitMCM(step v1alpha1.Blocker, overdue string) v1alpha1.Blocker {
	late := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForMachineController, Machine: step.Machine, Message: overdue,
		Remedy: "see the condition " + v1alpha1.ConditionMachineControllerHealthy,
	}
	if step.Since.IsZero() {
		shown := p.Worker.Status.Pools
		step.Since = firstShown(step, p.name, shown, firstShown(late, p.name, shown, p.Now).Time)
	}
	if late.Since = step.Since; p.reached(step.Since.Add(promptStep)) {
		return late
	}
	return step
}

func (p *pool) count(status *v1alpha1.PoolStatus) {
	for _, g := range p.groups {
		if !g.withheld && !g.remove {
			status.Desired += g.desired()
		}
		g.each(func(set *world.Set, machine world.Machine) {
			outdated := p.spec != nil && g.outdated(set, machine)
			tally(&status.Outdated, outdated)
			tally(&status.Terminating, machine.Terminating())
			ready := machine.Ready() && !g.isUnread(machine)
			tally(&status.Ready, ready)
			tally(&status.UpToDate, ready && p.spec != nil && !outdated)
			tally(&status.OnFallback, ready && g.next.Fallback != "")
		})
	}
}

func tally(count *int32, counts bool) {
	if counts {
		*count++
	}
}

// changes compares each outdated set with the class that replaces it.
func (p *pool) changes() (changes []v1alpha1.Change) {
	var compared [][2]revision.Inputs
	for _, g := range p.groups {
		for _, set := range g.Sets {
			if p.spec == nil || set == g.fresh && len(g.stragglers) == 0 || set.Size()+world.Count(set.Live)+world.Count(set.Terminating) == 0 {
				continue
			}
			found := []v1alpha1.Change{{Field: "machineDeployment.class", From: set.Class(), To: g.wantedClass}}
			inputs, known := g.classes[set.Class()]
			if set == g.fresh {
				straggler, _ := g.find(g.stragglers[0])
				inputs = p.originOf(g, straggler)
			}
			if set != g.fresh && set.Class() == g.wantedClass {
				found = []v1alpha1.Change{{Field: "machineDeployment.template.metadata", From: fmt.Sprint(set.Spec.Template.Annotations), To: fmt.Sprint(g.md.Spec.Template.Annotations)}}
			} else if known {
				wanted := g.classes[g.wantedClass]
				if g.marking && g.choice != nil {
					wanted = g.choice.inputs // The class gets them in the next pass.
				}
				lacking := g.lacks(set.Class(), wanted.NoExecute)
				inputs.NoExecute = those(wanted.NoExecute, func(taint v1alpha1.Taint) bool { return !slices.Contains(lacking, taint) })
				if slices.ContainsFunc(compared, func(pair [2]revision.Inputs) bool { return pair[0].Equal(inputs) && pair[1].Equal(wanted) }) {
					continue
				}
				found, compared = revision.Changes(inputs, wanted), append(compared, [2]revision.Inputs{inputs, wanted})
			}
			for _, change := range found {
				change.Field = clip(change.Field, maxChangeValue)
				change.From, change.To = clip(change.From, maxChangeValue), clip(change.To, maxChangeValue)
				if !slices.Contains(changes, change) && len(changes) < maxChanges {
					changes = append(changes, change)
				}
			}
		}
	}
	return changes
}

// groupStatuses gives an autoscaler the groups that it may scale. Any group may fill its zone.
func (p *pool) groupStatuses() (statuses []v1alpha1.MachineDeploymentStatus) {
	for _, z := range p.zones {
		for _, g := range z.groups {
			if g.withheld || g.isNew && p.broken != nil {
				continue
			}
			market := g.market()
			status := v1alpha1.MachineDeploymentStatus{
				Name: g.name(), Pool: p.name, Zone: z.name, MachineType: market.machineType, CapacityType: market.capacity,
				Fallback: g.choice.rank > 0, Maximum: z.maximum, Priority: p.spec.Priority - g.choice.rank,
			}
			if !status.Fallback {
				status.Minimum = z.minimum
			}
			if p.cooling(g) {
				status.AvoidedUntil = new(p.avoided[market].Until)
			}
			statuses = append(statuses, status)
		}
	}
	return statuses
}
