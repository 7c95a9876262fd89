package decide

import (
	"fmt"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// noteAsksEvery limits the writes that a drainer's retries cause.
	noteAsksEvery = 10 * time.Second
	// quietAfter is longer than any drainer's pause between retries (MCM 20 s, kubectl 5 s) plus
	// noteAsksEvery. Until then the eviction is left to the drainer, with its own delete options.
	quietAfter = 45 * time.Second
	// abandonedAfter is when a drain counts as aborted although its node is still cordoned.
	abandonedAfter = 2 * time.Minute
)

func (set Settings) continueHold(s Situation, hold Hold) Decision {
	noted := s.Asked && s.Now.Sub(hold.Asked) >= noteAsksEvery
	if noted {
		hold.Asked = s.Now
	}
	d := set.nextStep(s, hold)
	if noted && d.Action == Nothing {
		d.Action, d.Hold = Record, hold
	}
	return d
}

func (set Settings) nextStep(s Situation, hold Hold) Decision {
	budgets := s.budgetsOf(s.Pod.Labels)
	switch {
	case s.Deployment == nil || s.Deployment.DeletionTimestamp != nil:
		return cancel("the Deployment is gone")
	case hold.Phase == Lingering:
		return s.linger(hold)
	case s.desired() == 0:
		return cancel("the Deployment is scaled to zero")
	case s.Node != nil && !Cordoned(s.Node):
		return cancel("the node is no longer cordoned")
	case neverEvict(budgets) != nil:
		return cancel(forbidsMessage(neverEvict(budgets)))
	}

	peers := s.count(hold)
	// Pods held after this one go later, so each replacement frees one pod and not all of them.
	replaced := peers.availableStaying > 0 && peers.available+peers.waitingBehind >= min(hold.Want, s.desired())
	if hold.Phase == Lapsed {
		return s.letGo(hold, Decision{Reason: hold.Why}, replaced)
	}
	if reason, why := set.giveUp(s, hold, peers, budgets, replaced); reason != "" {
		hold.Phase, hold.Why = Lapsed, reason
		d := plain(reason, why)
		d.Action, d.Hold = Record, hold
		return d
	}
	if !replaced {
		return advance(hold, Waiting, Decision{Refuse: true, Reason: WaitingForReplacement, Message: set.waitingMessage(s, hold)})
	}
	return set.afterReplacement(s, hold, budgets)
}

// giveUp says why a hold has to end without its protection, if it has to.
func (set Settings) giveUp(s Situation, hold Hold, peers headcount, budgets []*policyv1.PodDisruptionBudget, replaced bool) (Reason, string) {
	if set.wishes(s).mode == v1alpha1.GuardNever {
		return OptedOut, v1alpha1.AnnotationGuard + " is now " + v1alpha1.GuardNever
	}
	if reason, why := s.obstacle(set.wishes(s), budgets); reason != "" {
		return reason, why
	}
	waited := s.Now.Sub(hold.Since)
	switch {
	case !Ready(s.Pod):
		return NotServing, "the pod is no longer Ready"
	case replaced:
		return "", ""
	case peers.landedBeside:
		return NoRoom, "the replacement tolerates the cordon and was put on the same node"
	// The last pod that serves waits on, since an autoscaler may yet add a node in a zone that has none.
	case peers.starting == 0 && peers.availableStaying > 0 && s.blocksOwnReplacement(peers):
		return NoRoom, fmt.Sprintf("this pod's anti-affinity keeps the replacement out of zone %s, and every other zone has a replica", zoneOf(s.Node))
	case peers.starting == 0 && waited >= set.RoomTimeout && s.Now.Sub(peers.newestUnplaced) >= set.RoomTimeout:
		return NoRoom, fmt.Sprintf("no replacement found a node within %s: %s", set.RoomTimeout, s.whyNoRoom(peers))
	case waited >= set.HoldTimeout:
		return HoldTimedOut, fmt.Sprintf("no replacement became Ready within %s", set.HoldTimeout)
	}
	return "", ""
}

func (set Settings) afterReplacement(s Situation, hold Hold, budgets []*policyv1.PodDisruptionBudget) Decision {
	done := Decision{Reason: ReplacementReady, Message: "The replacement is Ready, so the eviction may go ahead"}
	if linger := set.wishes(s).linger; linger > 0 && len(s.serviceSelectors()) > 0 {
		drop, err := s.labelsToDrop()
		if err == nil {
			return s.startLinger(hold, linger, drop, budgets)
		}
		done.Reason, done.Message = CannotLinger, "The replacement is Ready, but "+err.Error()
	}
	if hold.Phase != Replaced {
		return advance(hold, Replaced, done)
	}
	return s.letGo(hold, done, true)
}

// advance moves the hold to a phase, and announces that once.
func advance(hold Hold, phase Phase, d Decision) Decision {
	if hold.Phase != phase {
		hold.Phase = phase
		d.Action, d.Hold, d.Announce = Record, hold, true
	}
	return d
}

// letGo answers a drainer with d. Where none is left, it sees to it that the pod does not stay for
// ever. It evicts only a pod that nobody will miss, or whose node is about to go.
func (s Situation) letGo(hold Hold, d Decision, replaced bool) Decision {
	if s.Asked {
		return d
	}
	silence := s.Now.Sub(hold.Asked)
	dispensable := replaced || !Ready(s.Pod) || !nodeReady(s.Node)
	evict := Decision{Action: Evict, Announce: true, Reason: EvictedByGuard,
		Message: "The drain has not asked again, so the guard finished the eviction"}
	switch {
	case s.outOfTime():
		evict.Message = "The node is about to be taken, so the guard finished the eviction"
	case dispensable && silence >= quietAfter:
	case silence >= abandonedAfter:
		return cancel("the drain has stopped asking and no replacement is Ready")
	default:
		return d
	}
	if silence >= abandonedAfter {
		evict.Action = EvictOrReturn
	}
	return evict
}

// cancel refuses the eviction at hand, since the ReplicaSet is about to delete a pod too, maybe the other one.
func cancel(why string) Decision {
	return Decision{Action: Return, Refuse: true, Announce: true, Reason: HoldCancelled,
		Message: "Returned the pod to its ReplicaSet: " + why}
}

// Refused is the decision that follows when the eviction of EvictOrReturn fails.
func Refused() Decision {
	return cancel("the drain has stopped asking and the pod cannot be evicted")
}
