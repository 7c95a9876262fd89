package trial

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// maxMoved bounds the record of a canary, since a node runs 110 pods by default.
	maxMoved = 110
	// maxShelved bounds the canaries of earlier revisions that a group remembers.
	maxShelved = 4
	// nodeRecovery is how long after an outage a healthy Node may still be marked NotReady, until its kubelet is back.
	nodeRecovery = 90 * time.Second
)

// CanaryGroup returns the group that tries the wanted revision, or nil.
func CanaryGroup(p *draft.Pool) *draft.Group {
	if i := slices.IndexFunc(p.Groups, func(g *draft.Group) bool { return g.Record.Canary != nil && g.Open() }); i >= 0 {
		return p.Groups[i]
	}
	return nil
}

// Soaking reports whether a canary has begun and not passed.
func Soaking(p *draft.Pool) bool {
	return p.Spec.Rollout.Canary != nil && CanaryGroup(p) != nil && !CanaryGroup(p).Record.Canary.Passed
}

// NeedsCanary reports whether the roll may replace only one machine for now.
func NeedsCanary(p *draft.Pool) bool {
	return Soaking(p) || p.Spec.Rollout.Canary != nil && CanaryGroup(p) == nil && !reverting(p)
}

// restartCanary soaks the same machine again if it is still there, and otherwise starts over.
func restartCanary(g *draft.Group) {
	switch canary := g.Record.Canary; {
	case canary == nil || canary.Passed:
	case g.WantedSet.Ready() == 0:
		g.Record.Canary = nil
	default:
		canary.Machine, canary.SoakStart, canary.Soaked = "", metav1.Time{}, false
	}
}

// shelveCanary sets aside the canary of a revision that is no longer wanted, and takes up that of one
// that is wanted again. Without its record, the same machine would soak again with no pod to judge it by.
func shelveCanary(g *draft.Group, wanted string) {
	if canary := g.Record.Canary; canary != nil && canary.Revision != wanted {
		if g.Record.Canary = nil; canary.Passed || canary.Replaces != "" {
			g.Record.Shelved = append(slices.Clone(g.Record.Shelved[max(len(g.Record.Shelved)-maxShelved+1, 0):]), *canary)
		}
	}
	if i := slices.IndexFunc(g.Record.Shelved, func(canary record.Canary) bool { return canary.Revision == wanted }); i >= 0 {
		g.Record.Canary, g.Record.Shelved = new(g.Record.Shelved[i]), slices.Delete(slices.Clone(g.Record.Shelved), i, i+1)
		restartCanary(g)
	}
}

// ChooseVictim reports whether the old machine that a group's canary replaces is marked to go next.
func ChooseVictim(p *draft.Pool, g *draft.Group) bool {
	victim := noteVictim(p, g)
	return victim != nil && leave.Cleared(p, *victim, record.CauseCanary) && p.Machines.Choose(*victim, record.CauseCanary)
}

// noteVictim records an old machine and what runs on it. It returns nil until the pods have been read.
func noteVictim(p *draft.Pool, g *draft.Group) *world.Machine {
	canary := g.Record.Canary
	victim := g.Find(canary.Replaces)
	if victim == nil || victim.Terminating() || p.Preserved(*victim) || leave.GoesLast(p, *victim, p.Target.Nodes[victim.Node()]) {
		victim = nextToGo(p, g)
	} else if victim.Chosen() {
		return victim
	}
	if victim == nil {
		return nil
	}
	node := p.AskNode(*victim, target.NodeQuery{Pods: true})
	if !node.PodsRead && canary.Replaces == victim.Name && p.Departure(*victim).UnderWay() {
		return victim // Its pods were recorded before its steps began.
	}
	if !node.PodsRead {
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerCanarySoaking, Machine: victim.Name, Message: "reading the pods that the canary will move"})
		return nil
	}
	var moved []record.Workload
	for _, pod := range node.Pods {
		// A pod that was not ready before is no evidence against the new node.
		if pod.Ready && pod.Workload.UID != "" && len(moved) < maxMoved && !slices.Contains(moved, pod.Workload) {
			moved = append(moved, pod.Workload)
		}
	}
	if canary.Replaces != victim.Name || !slices.Equal(canary.Moved, moved) {
		canary.Replaces, canary.Since, canary.Moved = victim.Name, record.Stamp(p.Now), moved
	}
	return victim
}

// nextToGo returns the oldest machine of the set from which RemoveOneOld takes one, or nil. MCM removes a preserved machine last, and Furrow a protected one.
func nextToGo(p *draft.Pool, g *draft.Group) *world.Machine {
	var largest *world.Set
	for _, set := range g.Active() {
		if set != g.WantedSet && set.Size() > largest.Size() {
			largest = set
		}
	}
	if len(largest.Members()) == 0 {
		return nil
	}
	last := func(machine world.Machine) bool { return leave.GoesLast(p, machine, p.Target.Nodes[machine.Node()]) }
	return new(slices.MinFunc(largest.Live, func(a, b world.Machine) int {
		return cmp.Or(seq.FalseFirst(p.Preserved(a), p.Preserved(b)), seq.FalseFirst(last(a), last(b)))
	}))
}

// judgeCanary starts the soak once the old machine is gone, and gives the verdict at its end.
func judgeCanary(p *draft.Pool) {
	if !Soaking(p) {
		return
	}
	g := CanaryGroup(p)
	canary := g.Record.Canary
	since, sighted := nodes.SightedSince(p, g)
	// A node that was unwell during an outage, or just after one, may only have been cut off. Its soak begins again.
	if !canary.SoakStart.IsZero() && canaryFault(g) != "" && (p.Now.Before(since.Add(nodeRecovery)) || g.Record.Blind.Lasts() || g.Outage == draft.Down) {
		canary.Machine, canary.SoakStart, canary.Soaked = "", metav1.Time{}, false
	}
	// An autoscaler that took the machine before it was shielded has found no fault with it.
	if machine := g.Find(canary.Machine); machine != nil && g.LoweredFor(*machine) {
		restartCanary(g)
		return
	}
	if !sighted && g.Record.Blind != nil {
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Machine: canary.Machine, Message: "the canary is judged once its cluster has answered again"})
		return
	}
	if canary.SoakStart.IsZero() && !beginSoak(p, g) {
		return
	}
	if fault := canaryFault(g); fault != "" {
		halt(p, g, v1alpha1.BlockerCanaryFailed, canary.Machine, fault)
		return
	}
	if canary.Soaked {
		awaitApproval(p, g)
		return
	}
	end := canary.SoakStart.Add(p.Spec.Rollout.Canary.Soak.Or(v1alpha1.DefaultSoak))
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerCanarySoaking, Machine: canary.Machine, Since: canary.SoakStart, Until: new(record.Stamp(end)),
		Message: "the canary soaks until " + text.Time(end), Remedy: "wait, or shorten rollout.canary.soak",
	}
	if !p.Reached(end) {
		p.Block(blocker)
		return
	}
	switch unready, known := unreadyPods(p, g, end); {
	case !known:
		p.AwaitTarget(blocker)
	case len(unready) > 0:
		halt(p, g, v1alpha1.BlockerCanaryFailed, canary.Machine, fmt.Sprintf("pods that moved for canary %s are not Ready: %s", canary.Machine, text.Listed(unready)))
	default:
		awaitApproval(p, g)
	}
}

// awaitApproval passes a canary that has soaked well, unless a person has yet to. An approval names the canary's Machine, and so fits no other revision.
func awaitApproval(p *draft.Pool, g *draft.Group) {
	canary := g.Record.Canary
	if p.Spec.Rollout.Canary.Approval != v1alpha1.ApprovalManual || p.Worker.Annotations[v1alpha1.AnnotationPromotePrefix+p.Name] == canary.Machine {
		canary.Passed, canary.Soaked, canary.Moved = true, false, nil
		g.Event("CanaryPassed", fmt.Sprintf("Canary %s passed; the rest of pool %s follows", canary.Machine, p.Name))
		return
	}
	if !canary.Soaked {
		g.Event("CanaryAwaitsApproval", fmt.Sprintf("Canary %s has soaked well; the rest of pool %s waits for: %s", canary.Machine, p.Name, p.PoolCommand("promote")))
	}
	canary.Soaked = true
	p.Block(v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForApproval, Machine: canary.Machine,
		Message: "the canary has soaked well, and rollout.canary.approval is Manual", Remedy: "revert the pool, or run: " + p.PoolCommand("promote"),
	})
}

// beginSoak reports whether a new machine is in service and the old one gone, and then starts the clock.
func beginSoak(p *draft.Pool, g *draft.Group) bool {
	if g.SetReplicas == 0 && g.Desired() == 0 {
		g.Record.Canary = nil // The group was scaled to nothing, so another one has to try.
	}
	i := slices.IndexFunc(g.WantedSet.Members(), func(machine world.Machine) bool { return machine.Phase() == world.InService && !g.LoweredFor(machine) })
	if i < 0 || g.SetReplicas > g.Desired() || g.Terminating > 0 || !g.CaughtUp() {
		return false
	}
	g.Record.Canary.Machine, g.Record.Canary.SoakStart = g.WantedSet.Live[i].Name, record.Stamp(p.Now.Add(time.Second))
	g.Event("CanarySoaking", fmt.Sprintf("Machine %s is the canary of pool %s", g.Record.Canary.Machine, p.Name))
	return true
}

// canaryFault also sees a node that failed and recovered while the manager was down.
func canaryFault(g *draft.Group) string {
	machine := g.Find(g.Record.Canary.Machine)
	if machine == nil || machine.Terminating() {
		return fmt.Sprintf("canary %s was removed during its soak", g.Record.Canary.Machine)
	}
	if ready := machine.NodeReady(); !machine.Ready() || ready != nil && ready.LastTransitionTime.After(g.Record.Canary.SoakStart.Time) {
		return fmt.Sprintf("node %s of canary %s did not stay Ready", machine.Node(), machine.Name)
	}
	return ""
}

// timeToStart is how long a pod that was made during a soak may take to get a node and turn Ready.
const timeToStart = 5 * time.Minute

// unreadyPods returns the pods that speak against the canary, as read after the end of its soak.
func unreadyPods(p *draft.Pool, g *draft.Group, end time.Time) (pods []string, known bool) {
	canary, current := g.Record.Canary, !p.Target.At.Before(end)
	// Scaling or an interruption may have taken another machine than the recorded one, or taken it before there was a record.
	if canary.Replaces == "" || g.Find(canary.Replaces) != nil {
		node := p.AskNode(*g.Find(canary.Machine), target.NodeQuery{Pods: true})
		for _, pod := range node.Pods {
			if !pod.Ready && pod.Workload.UID != "" {
				pods = append(pods, pod.Name)
			}
		}
		return pods, node.PodsRead && current
	}
	known = len(canary.Moved) == 0 || current
	for _, workload := range canary.Moved {
		// A pod that came late, as from a scale-up, may rightly be waiting for a node. Every pod that moved was made before the soak began.
		workload.Since, workload.Until = canary.Since.Time, record.Latest(canary.SoakStart.Add(time.Second), end.Add(-timeToStart))
		p.Query.Workloads = append(p.Query.Workloads, workload)
		unready, read := p.Target.Unready[workload.UID]
		pods, known = append(pods, unready...), known && read
		if failure := p.Target.WorkloadErrors[workload.UID]; failure != "" {
			p.Block(v1alpha1.Blocker{
				Reason: v1alpha1.BlockerTargetUnreachable, Machine: canary.Machine, Message: "the canary cannot be judged: " + failure,
				Remedy: "check the rights of the kubeconfig that kubeconfigSecretRef names",
			})
		}
	}
	return pods, known
}
