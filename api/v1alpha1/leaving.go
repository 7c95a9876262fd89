package v1alpha1

import "time"

// The defaults of the fields that say how a machine leaves. The API server does not fill them in.
const (
	DefaultProtectionTime = 24 * time.Hour
	DefaultHookTimeout    = time.Hour
	DefaultKeepTime       = time.Hour
)

const (
	// AnnotationDoNotDisrupt on a pod, a Node or a Machine keeps that machine from leaving, for at most
	// protection.maxTime. Any value but "false" counts.
	AnnotationDoNotDisrupt = "furrow.dev/do-not-disrupt"
	// AnnotationHookPrefix and a hook's name, on a Node, is HookRequested from when the node is leaving. Its owner sets HookDone.
	AnnotationHookPrefix = "hook.furrow.dev/"
	// AnnotationPromotePrefix and a pool's name, on a Worker, approves the canary whose Machine the value names.
	AnnotationPromotePrefix = "promote.furrow.dev/"
	// AnnotationKept holds the time since which a failed Machine has been kept for a look.
	AnnotationKept = "furrow.dev/kept"
)

// The values of a hook's annotation.
const (
	HookRequested = "requested"
	HookDone      = "done"
)

// Protection bounds how long an annotation keeps a machine from leaving.
type Protection struct {
	// MaxTime is how long a machine that is due to leave may be protected. The
	// default is 24h, and 0s ignores the annotations.
	// +optional
	MaxTime *Duration `json:"maxTime,omitempty"`

	// Annotations are honoured beside furrow.dev/do-not-disrupt, such as karpenter.sh/do-not-disrupt.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	Annotations []string `json:"annotations,omitempty"`
}

// Limit returns MaxTime or its default. The receiver may be nil.
func (p *Protection) Limit() time.Duration {
	if p == nil {
		return DefaultProtectionTime
	}
	return p.MaxTime.Or(DefaultProtectionTime)
}

// Keys returns the annotations that protect, which is none with a MaxTime of zero. The receiver may be nil.
func (p *Protection) Keys() []string {
	switch {
	case p == nil:
		return []string{AnnotationDoNotDisrupt}
	case p.Limit() == 0:
		return nil
	default:
		return append([]string{AnnotationDoNotDisrupt}, p.Annotations...)
	}
}

// HookAction is what happens when a hook has not answered by its timeout.
// +kubebuilder:validation:Enum=Wait;Continue
type HookAction string

// The actions at a hook's timeout.
const (
	HookWait     HookAction = "Wait"
	HookContinue HookAction = "Continue"
)

// Hook lets a program or a person prepare a node for its drain.
type Hook struct {
	// Name ends the Node's annotation hook.furrow.dev/NAME. Furrow sets that to
	// "requested", and the drain waits until it is "done".
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// Timeout is how long the answer may take. The default is 1h.
	// +optional
	Timeout *Duration `json:"timeout,omitempty"`

	// OnTimeout is Wait, the default, or Continue, which drains without the answer.
	// +optional
	OnTimeout HookAction `json:"onTimeout,omitempty"`
}

// KeepFailed keeps failed machines for a look: out of service, and outside the budget.
type KeepFailed struct {
	// Count is how many are kept at a time. The default is 1, and 0 keeps none.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	Count *int32 `json:"count,omitempty"`

	// Time is how long each is kept. The default is 1h. If set, it is also how
	// long MCM preserves a machine that a person has annotated for that.
	// +optional
	Time *Duration `json:"time,omitempty"`
}

// Limits returns Count and Time, or their defaults. The receiver may be nil.
func (k *KeepFailed) Limits() (count int, length time.Duration) {
	if k == nil {
		return 1, DefaultKeepTime
	}
	if count = 1; k.Count != nil {
		count = int(*k.Count)
	}
	return count, k.Time.Or(DefaultKeepTime)
}
