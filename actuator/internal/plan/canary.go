package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// maxMoved bounds the record of a canary: a node runs 110 pods by default.
const maxMoved = 110

// nodeRecovery is how long after an outage a healthy Node may still be marked NotReady, until its kubelet is back.
const nodeRecovery = 90 * time.Second

// maxShelved bounds the canaries of earlier revisions that a group remembers.
const maxShelved = 4

// canaryGroup returns the group that tries the wanted revision, or nil.
func (p *pool) canaryGroup() *group {
	if i := slices.IndexFunc(p.groups, func(g *group) bool { return g.next.Canary != nil && g.wanted() }); i >= 0 {
		return p.groups[i]
	}
	return nil
}

// soaking reports whether a canary has begun and not passed.
func (p *pool) soaking() bool {
	g := p.canaryGroup()
	return p.spec.Rollout.Canary != nil && g != nil && !g.next.Canary.Passed
}

func (p *pool) needsCanary() bool {
	return p.soaking() || p.spec.Rollout.Canary != nil && p.canaryGroup() == nil && !p.reverting()
}

// restartCanary soaks the same machine again if it is still there, and otherwise starts over.
func (g *group) restartCanary() {
	switch canary := g.next.Canary; {
	case canary == nil || canary.Passed:
	case g.fresh.Ready() == 0:
		g.next.Canary = nil
	default:
		canary.Machine, canary.SoakStart = "", metav1.Time{}
	}
}

// shelveCanary sets aside the canary of a revision that is no longer wanted, and takes up that of one
// that is wanted again. Without its record, the same machine would soak again with no pod to judge it by.
func (g *group) shelveCanary(wanted string) {
	if canary := g.next.Canary; canary != nil && canary.Revision != wanted {
		if canary.Passed || canary.Replaces != "" {
			g.next.Shelved = append(slices.Clone(g.next.Shelved[max(len(g.next.Shelved)-maxShelved+1, 0):]), *canary)
		}
		g.next.Canary = nil
	}
	if i := slices.IndexFunc(g.next.Shelved, func(canary world.Canary) bool { return canary.Revision == wanted }); i >= 0 {
		g.next.Canary = new(g.next.Shelved[i])
		g.next.Shelved = slices.Delete(slices.Clone(g.next.Shelved), i, i+1)
		g.restartCanary()
	}
}

// tryCanary lets one group replace one machine, and holds the others.
func (p *pool) tryCanary(groups []*group) {
	chosen := p.canaryGroup()
	// While machines are missing, only a group that misses some may go on.
	needy := slices.IndexFunc(groups, func(g *group) bool { return g.gaps() > 0 })
	if needy < 0 {
		// Or the group in which an earlier revision holds the surge.
		needy = slices.IndexFunc(groups, func(g *group) bool { return g.total > g.desired() })
	}
	unstarted := chosen != nil && chosen.fresh.Size() == 0 && chosen.total == chosen.desired() && chosen.class() != chosen.wantedClass
	if unstarted && (!slices.Contains(groups, chosen) || needy >= 0 && chosen.gaps() == 0) {
		chosen.next.Canary, chosen = nil, nil
	}
	if chosen == nil && len(groups) > 0 {
		chosen = groups[max(needy, 0)]
		chosen.next.Canary = &world.Canary{Revision: p.revision}
	}
	for _, g := range groups {
		if g == chosen {
			p.stepCanary(g, g.next.Canary)
		} else {
			p.hold(g, stay)
		}
	}
}

func (p *pool) stepCanary(g *group, canary *world.Canary) {
	size := g.desired()
	switch {
	case p.budget().surge == 0 && g.fresh.Size() == 0:
		p.startCanaryWithoutSurge(g, canary)
	case size == 1 && g.fresh.Size() == 0 && g.ready > 0 && p.noteCanaryVictim(g, canary) == nil:
		// If the manager stops before it has padded a group of one, MCM removes the old machine by itself.
		// So what runs there is recorded before the new machine is ordered.
		p.hold(g, stay)
	case g.total <= size || g.fresh.Size() == 0 || g.fresh.Ready() < g.fresh.Size() || !p.verified():
		p.probe(g, min(p.surgeLeft(g), g.terminating+1))
	case g.gaps() > 0:
		// Unpaused, MCM takes the machine that is not ready, from whichever set. No pod has to move.
		p.advance(g)
		g.release(share{surge: 1})
	case p.readyToSpare(g) < 0:
		p.pin(g)
		p.blockBudget(g)
	case !p.chooseCanaryVictim(g, canary):
		p.pin(g)
	case g.next.Padding > 0:
		g.unpad()
	case g.fresh.Size() < size:
		// Without its surge, a paused MD takes the machine from its largest set.
		p.advance(g)
		g.give(share{}, true)
	default:
		p.advance(g) // MCM drops the old machine of a group of one by itself.
	}
}

// startCanaryWithoutSurge lets MCM remove one machine first. The MD is paused once the new one exists.
func (p *pool) startCanaryWithoutSurge(g *group, canary *world.Canary) {
	switch {
	case g.total < g.desired():
		p.advance(g)
		g.release(share{unavailable: 1})
	case g.gaps() > 0, p.readyToSpare(g) >= 1 && p.chooseCanaryVictim(g, canary):
		p.run(g, share{unavailable: 1})
	default:
		p.awaitBudget(g)
	}
}

// chooseCanaryVictim reports whether the old machine that the canary replaces is marked to go next.
func (p *pool) chooseCanaryVictim(g *group, canary *world.Canary) bool {
	victim := p.noteCanaryVictim(g, canary)
	return victim != nil && p.choose(*victim, world.CauseCanary)
}

// noteCanaryVictim records an old machine and what runs on it. It returns nil until the pods have been read.
func (p *pool) noteCanaryVictim(g *group, canary *world.Canary) *world.Machine {
	victim, found := g.find(canary.Replaces)
	if found && !victim.Terminating() && victim.Annotations[v1alpha1.AnnotationLeaving] != "" {
		return &victim
	}
	if !found || victim.Terminating() {
		var largest *world.Set
		for _, set := range g.Active() {
			if set != g.fresh && set.Size() > largest.Size() {
				largest = set
			}
		}
		if len(largest.Members()) == 0 {
			return nil
		}
		victim = largest.Members()[0]
	}
	node, seen := p.node(victim, func(q *target.NodeQuery) { q.Pods = true })
	if !seen || !node.PodsRead {
		p.awaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerCanarySoaking, Machine: victim.Name, Message: "reading the pods that the canary will move"})
		return nil
	}
	var moved []target.Workload
	for _, pod := range node.Pods {
		// A pod that was not ready before is no evidence against the new node.
		if pod.Ready && pod.Workload.UID != "" && len(moved) < maxMoved && !slices.Contains(moved, pod.Workload) {
			moved = append(moved, pod.Workload)
		}
	}
	if canary.Replaces != victim.Name || !slices.Equal(canary.Moved, moved) {
		canary.Replaces, canary.Since, canary.Moved = victim.Name, stamp(p.Now), moved
	}
	return &victim
}

// watchCanary starts the soak once the old machine is gone, and judges it.
func (p *pool) watchCanary() {
	if !p.soaking() {
		return
	}
	g := p.canaryGroup()
	canary := g.next.Canary
	if p.soakedBlind(g, canary) {
		canary.Machine, canary.SoakStart = "", metav1.Time{}
	}
	if _, sighted := p.sightedSince(g); !sighted && g.next.Blind != nil {
		return
	}
	if canary.SoakStart.IsZero() {
		if g.fresh.Size() == 0 && g.old() == 0 && g.desired() == 0 {
			g.next.Canary = nil // The group was scaled to nothing.
		}
		i := slices.IndexFunc(g.fresh.Members(), func(machine world.Machine) bool { return machine.Ready() && !g.isUnread(machine) })
		if i < 0 || g.total > g.desired() || g.terminating > 0 || !g.caughtUp() {
			return
		}
		canary.Machine, canary.SoakStart = g.fresh.Live[i].Name, stamp(p.Now.Add(time.Second))
		g.note("CanarySoaking", fmt.Sprintf("Machine %s is the canary of pool %s", canary.Machine, p.name))
	}
	if fault := canaryFault(g, canary); fault != "" {
		p.stop(g, v1alpha1.BlockerCanaryFailed, canary.Machine, fault)
		return
	}
	end := canary.SoakStart.Add(p.spec.Rollout.Canary.Soak.Or(v1alpha1.DefaultSoak))
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerCanarySoaking, Machine: canary.Machine, Since: canary.SoakStart, Until: new(stamp(end)),
		Message: "the canary soaks until " + end.UTC().Format(time.RFC3339), Remedy: "wait, or shorten rollout.canary.soak",
	}
	if !p.reached(end) {
		p.block(blocker)
		return
	}
	switch unready, known := p.unreadyAfterMove(g, canary, end); {
	case !known:
		p.awaitTarget(blocker)
	case len(unready) > 0:
		p.stop(g, v1alpha1.BlockerCanaryFailed, canary.Machine,
			fmt.Sprintf("pods that moved for canary %s are not Ready: %s", canary.Machine, listed(unready)))
	default:
		canary.Passed, canary.Moved = true, nil
		g.note("CanaryPassed", fmt.Sprintf("Canary %s passed; the rest of pool %s follows", canary.Machine, p.name))
	}
}

// soakedBlind reports whether a canary's node was unwell during an outage of an API server, or so soon
// after one that it may only have been cut off. That is no fault of the revision, and the soak begins again.
func (p *pool) soakedBlind(g *group, canary *world.Canary) bool {
	since, _ := p.sightedSince(g)
	if canary.SoakStart.IsZero() || canaryFault(g, canary) == "" {
		return false
	}
	return p.Now.Before(since.Add(nodeRecovery)) || g.next.Blind != nil && g.next.Blind.Until.IsZero()
}

// canaryFault also sees a node that failed and recovered while the manager was down.
func canaryFault(g *group, canary *world.Canary) string {
	machine, found := g.find(canary.Machine)
	if !found || machine.Terminating() {
		return fmt.Sprintf("canary %s was removed during its soak", canary.Machine)
	}
	ready := machine.NodeReady()
	if !machine.Ready() || ready != nil && (ready.Status != corev1.ConditionTrue || ready.LastTransitionTime.After(canary.SoakStart.Time)) {
		return fmt.Sprintf("node %s of canary %s did not stay Ready", machine.Node(), machine.Name)
	}
	return ""
}

// unreadyAfterMove returns the pods that speak against the canary, as read after the end of its soak.
func (p *pool) unreadyAfterMove(g *group, canary *world.Canary, end time.Time) (pods []string, known bool) {
	// Scaling or an interruption may have taken another machine than the recorded one, or taken it before there was a record.
	if _, stays := g.find(canary.Replaces); stays || canary.Replaces == "" {
		machine, _ := g.find(canary.Machine)
		node, seen := p.node(machine, func(q *target.NodeQuery) { q.Pods = true })
		for _, pod := range node.Pods {
			if !pod.Ready && pod.Workload.UID != "" {
				pods = append(pods, pod.Name)
			}
		}
		return pods, seen && node.PodsRead && !p.Target.At.Before(end)
	}
	known = len(canary.Moved) == 0 || !p.Target.At.Before(end)
	for _, workload := range canary.Moved {
		workload.Since = canary.Since.Time
		p.out.Query.Workloads = append(p.out.Query.Workloads, workload)
		unready, read := p.Target.Unready[workload.UID]
		pods, known = append(pods, unready...), known && read
		if failure := p.Target.WorkloadErrors[workload.UID]; failure != "" {
			p.block(v1alpha1.Blocker{
				Reason: v1alpha1.BlockerTargetUnreachable, Machine: canary.Machine, Message: "the canary cannot be judged: " + failure,
				Remedy: "check the rights of the kubeconfig that kubeconfigSecretRef names",
			})
		}
	}
	return pods, known
}

// listed names a few of many.
func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
