package decide

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// AnnotationHold carries a Hold as JSON. It is all the state that the guard has.
const AnnotationHold = "furrow.dev/hold"

// Phase is how far a hold has come.
type Phase string

// The phases.
const (
	// Waiting refuses evictions until the replacement is Ready.
	Waiting Phase = "Waiting"
	// Replaced has its replacement. It falls back to Waiting if that stops being Ready.
	Replaced Phase = "Replaced"
	// Lingering has left its Services, and refuses evictions for a fixed time.
	Lingering Phase = "Lingering"
	// Lapsed has given up. The pod stays away from its ReplicaSet, so that the replacement keeps its
	// head start and can still open a budget.
	Lapsed Phase = "Lapsed"
)

// Phases lists every Phase.
var Phases = []Phase{Waiting, Replaced, Lingering, Lapsed}

// Hold is the record of a pod that the guard has taken from its ReplicaSet.
type Hold struct {
	// Pod tells a hold from a copy of its annotation.
	Pod types.UID `json:"pod"`
	// Owner is the ReplicaSet, as the pod referred to it.
	Owner metav1.OwnerReference `json:"owner"`
	Phase Phase                 `json:"phase"`
	Since time.Time             `json:"since"`
	// Asked is about when somebody last tried to evict the pod.
	Asked time.Time `json:"asked"`
	// Want is how many Ready pods must be left when this one goes.
	Want int `json:"want"`
	// Until is the end of Lingering, and Labels are those taken off for it.
	Until  time.Time         `json:"until,omitzero"`
	Labels map[string]string `json:"labels,omitempty"`
	// Why is the reason for Lapsed.
	Why Reason `json:"why,omitempty"`
}

// Marked reports whether the pod carries any trace of a hold.
func Marked(pod *corev1.Pod) bool {
	_, record := pod.Annotations[AnnotationHold]
	_, since := pod.Annotations[v1alpha1.AnnotationHeldSince]
	return record || since
}

// Taken reports whether the pod's controller is a Deployment, which only a hold brings about.
func Taken(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Deployment"
}

// HoldOf returns the pod's hold, if it has an intact one of its own.
func HoldOf(pod *corev1.Pod) (Hold, bool) {
	var hold Hold
	text, ok := pod.Annotations[AnnotationHold]
	if !ok || json.Unmarshal([]byte(text), &hold) != nil {
		return Hold{}, false
	}
	if hold.Pod != pod.UID || hold.Owner.Kind != "ReplicaSet" || hold.Owner.UID == "" {
		return Hold{}, false
	}
	switch hold.Phase {
	case Waiting, Replaced, Lingering:
		return hold, true
	case Lapsed:
		// Why becomes a metric's label, so a pod's author must not be able to choose it.
		if !hold.Why.Warns() && hold.Why != OptedOut && hold.Why != NotServing {
			hold.Why = HoldTimedOut
		}
		return hold, true
	}
	return Hold{}, false
}

// Blocks reports whether the guard is what keeps the pod on its node.
func (h Hold) Blocks() bool { return h.Phase == Waiting || h.Phase == Lingering }

// before orders the held pods of a Deployment, which leave in that order.
func (h Hold) before(other Hold) bool {
	if !h.Since.Equal(other.Since) {
		return h.Since.Before(other.Since)
	}
	return h.Pod < other.Pod
}
