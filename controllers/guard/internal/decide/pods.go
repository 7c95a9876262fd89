package decide

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// headcount sums up the peers. Unless a field says held, it counts pods that a ReplicaSet has.
type headcount struct {
	// ready is anywhere, staying on nodes that are not being drained.
	ready, staying int
	// The same, for pods that have also been Ready for minReadySeconds.
	available, availableStaying int
	// starting have a node that stays, and are not available yet.
	starting int

	held, heldReady int
	// waitingBehind are Ready and will leave after the pod in question.
	waitingBehind int

	// newestUnplaced is when the newest pod without a node was created, and unplacedWhy what the scheduler says of it.
	newestUnplaced time.Time
	unplacedWhy    string
	landedBeside   bool
}

func (s Situation) count(own Hold) headcount {
	var c headcount
	for _, peer := range s.Peers {
		pod := peer.Pod
		if pod.DeletionTimestamp != nil || finished(pod) {
			continue
		}
		if hold, ok := HoldOf(pod); ok {
			c.addHeld(pod, hold, own)
			continue
		}
		c.addFree(peer, s.available(pod))
		if pod.Spec.NodeName == s.Pod.Spec.NodeName && slices.ContainsFunc(pod.Spec.Tolerations, ToleratesCordon) &&
			!pod.CreationTimestamp.Time.Before(own.Since.Truncate(time.Second)) {
			c.landedBeside = true
		}
	}
	return c
}

func (c *headcount) addHeld(pod *corev1.Pod, hold, own Hold) {
	c.held++
	if Ready(pod) && hold.Phase == Waiting {
		c.heldReady++
		if own.before(hold) {
			c.waitingBehind++
		}
	}
}

func (c *headcount) addFree(peer Peer, available bool) {
	pod := peer.Pod
	if pod.Spec.NodeName == "" {
		if !pod.CreationTimestamp.Time.Before(c.newestUnplaced) {
			c.newestUnplaced, c.unplacedWhy = pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled).Message
		}
		return
	}
	if !nodeReady(peer.Node) {
		return
	}
	// A pod on a cordoned node may be evicted in this very moment, counting on the pod in question.
	stays := !Cordoned(peer.Node)
	c.ready += one(Ready(pod))
	c.staying += one(Ready(pod) && stays)
	c.available += one(available)
	c.availableStaying += one(available && stays)
	c.starting += one(!available && stays)
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s Situation) available(pod *corev1.Pod) bool {
	if !Ready(pod) {
		return false
	}
	if s.Deployment == nil || s.Deployment.Spec.MinReadySeconds == 0 {
		return true
	}
	return s.Now.Sub(condition(pod, corev1.PodReady).LastTransitionTime.Time) >= time.Duration(s.Deployment.Spec.MinReadySeconds)*time.Second
}

func (s Situation) desired() int { return int(ptr.Deref(s.Deployment.Spec.Replicas, 1)) }

func (s Situation) whyNoRoom(peers headcount) string {
	if peers.unplacedWhy != "" {
		return peers.unplacedWhy
	}
	for _, c := range s.Deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return "see the Events of Deployment " + s.Deployment.Name + " and its pods"
}

// Replicated reports whether the pod is one of a set of replicas that serve.
func Replicated(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "ReplicaSet" || owner.Kind == "StatefulSet")
}

// OtherwiseOwned reports whether the pod has a controller of a kind that the guard does not know, such as an operator's own.
func OtherwiseOwned(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && !slices.Contains([]string{"ReplicaSet", "StatefulSet", "Deployment", "DaemonSet", "Job", "Node"}, owner.Kind)
}

// Ready reports whether the pod serves.
func Ready(pod *corev1.Pod) bool {
	return !finished(pod) && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// nodeReady gives a node that has not reported yet the benefit of the doubt.
func nodeReady(node *corev1.Node) bool {
	return node != nil && !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}
