// Package decide holds the drain guard's rules as a pure function: no client, clock or logger.
//
// A hold takes a pod away from its ReplicaSet by making the Deployment its controller. The ReplicaSet
// starts a replacement, while the pod keeps every label and so stays in its Services, budgets and
// network policies. Budgets find its scale, kubectl drain finds its controller, and it is collected
// with its Deployment.
package decide

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Settings are the guard's flags.
type Settings struct {
	// HoldTimeout bounds the wait for a replacement.
	HoldTimeout time.Duration
	// RoomTimeout bounds the wait for a replacement that has no node, or does not exist.
	RoomTimeout time.Duration
	// Linger applies where no annotation sets it.
	Linger time.Duration
}

// Situation is everything that a decision depends on. Its objects are shared and must not be changed.
type Situation struct {
	Now time.Time
	// Asked is true when somebody is trying to evict the pod right now.
	Asked bool

	Pod *corev1.Pod
	// Node, Namespace and Deployment are the pod's, and nil where there is none.
	Node       *corev1.Node
	Namespace  *corev1.Namespace
	Deployment *appsv1.Deployment
	// SetOwner is the controller of the pod's ReplicaSet, such as an Argo Rollout, and nil where there is none.
	SetOwner *metav1.OwnerReference
	// Peers are the other pods of the workload, over all its revisions.
	Peers []Peer
	// OpenZones have a node that takes pods. They are known only for a pod with ZoneRules.
	OpenZones sets.Set[string]

	// Claims are those that the pod mounts.
	Claims []*corev1.PersistentVolumeClaim
	// Budgets and Services are those of the namespace, Policies those of the cluster.
	Budgets  []*policyv1.PodDisruptionBudget
	Services []*corev1.Service
	Policies []*networkingv1.NetworkPolicy
}

// Peer is a pod with its Node, which is nil until it is scheduled.
type Peer struct {
	Pod  *corev1.Pod
	Node *corev1.Node
}

// Action is the write that a decision calls for.
type Action int

// The actions.
const (
	Nothing Action = iota
	// Record writes Decision.Hold to the pod, taking it from its ReplicaSet if that has not happened yet.
	Record
	// Return gives the pod back to its ReplicaSet, which then deletes the surplus.
	Return
	// Evict finishes an eviction that nobody is asking for any more.
	Evict
	// EvictOrReturn is Evict, and Return if that is refused.
	EvictOrReturn
)

// Decision is what to do about one pod.
type Decision struct {
	// Refuse answers the eviction with 429. Otherwise it goes on to the API server's own budget check.
	Refuse  bool
	Reason  Reason
	Message string
	// Announce asks for an Event with Reason and Message, once Action has succeeded.
	Announce bool

	Action Action
	Hold   Hold
	// Debit is a budget from which one disruption must be taken before Action.
	Debit *policyv1.PodDisruptionBudget
}

// Decide says what to do about the situation's pod.
func (set Settings) Decide(s Situation) Decision {
	if s.Pod.DeletionTimestamp != nil {
		return Decision{Reason: NotServing}
	}
	if hold, ok := HoldOf(s.Pod); ok {
		return set.continueHold(s, hold)
	}
	if Marked(s.Pod) {
		// A copy or a restored pod, or a record that somebody edited.
		return Decision{Action: Return, Refuse: Taken(s.Pod), Announce: true, Reason: HoldCancelled,
			Message: "The record of a hold on this pod is damaged or belongs to another pod, and was removed"}
	}
	if !s.Asked {
		return Decision{}
	}
	return set.firstAsk(s)
}

func (set Settings) firstAsk(s Situation) Decision {
	owner := metav1.GetControllerOfNoCopy(s.Pod)
	wishes := set.wishes(s)
	switch {
	// Of an unknown kind's pods, only one behind a Service is known to serve.
	case !Replicated(s.Pod) && (!OtherwiseOwned(s.Pod) || len(s.serviceSelectors()) == 0):
		return Decision{Reason: NotReplicated}
	case wishes.mode == v1alpha1.GuardNever:
		return Decision{Reason: OptedOut}
	case !Cordoned(s.Node):
		return Decision{Reason: NotCordoned}
	case !Ready(s.Pod):
		return Decision{Reason: NotServing}
	}

	peers := s.count(Hold{})
	budgets := s.budgetsOf(s.Pod.Labels)
	if budget := neverEvict(budgets); budget != nil && s.Deployment != nil {
		// A hold that began before the budget did has an extra pod, which must not open it.
		return Decision{Reason: BudgetForbids, Message: forbidsMessage(budget),
			Refuse: peers.held > 0 || budget.Status.DisruptionsAllowed > 0}
	}

	short := peers.staying == 0
	if wishes.mode == v1alpha1.GuardAlways {
		short = s.Deployment == nil || peers.staying < s.desired()
	}
	if !short && (wishes.linger == 0 || len(s.serviceSelectors()) == 0) {
		return Decision{Reason: OthersReady}
	}
	if reason, why := s.obstacle(wishes, budgets); reason != "" {
		return plain(reason, why)
	}

	hold := Hold{Pod: s.Pod.UID, Owner: *owner, Phase: Waiting, Since: s.Now, Asked: s.Now, Want: 1}
	if short {
		// No more than there are now: a replica that was broken before must not prolong the hold.
		hold.Want = min(s.desired(), 1+peers.ready+peers.heldReady)
	} else if _, err := s.labelsToDrop(); err != nil {
		return plain(CannotLinger, err.Error())
	}
	return Decision{Action: Record, Hold: hold, Refuse: true, Announce: true, Reason: WaitingForReplacement,
		Message: set.waitingMessage(s, hold)}
}

// Unprotected begins the message of an eviction that the guard would rather have held.
const Unprotected = "The eviction may go ahead unprotected: "

// plain lets an eviction pass that the guard would rather have held.
func plain(reason Reason, why string) Decision {
	return Decision{Reason: reason, Announce: true, Message: Unprotected + why}
}

func (set Settings) waitingMessage(s Situation, hold Hold) string {
	return fmt.Sprintf("Waiting until a replacement from Deployment %s is Ready, at most until %s",
		s.Deployment.Name, stamp(s.inTime(hold.Since.Add(set.HoldTimeout))))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
