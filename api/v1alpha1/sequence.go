package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The annotations that people set on a RolloutSequence.
const (
	// AnnotationPaused pauses a sequence whatever its spec.paused says. No apply of the spec removes it. Any value counts.
	AnnotationPaused = "furrow.dev/paused"
	// AnnotationRetry makes a sequence forget its halts with each new value. A pool that is still halted closes it again.
	AnnotationRetry = "furrow.dev/retry"
)

// RolloutSequence orders the rolls of the Workers that name it. It edits none of them: it says when each may start.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=fseq
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Workers",type=integer,JSONPath=`.status.workers`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDate`
// +kubebuilder:printcolumn:name="Rolling",type=integer,JSONPath=`.status.rolling`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waiting`
// +kubebuilder:printcolumn:name="Halted",type=integer,JSONPath=`.status.halted`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RolloutSequence struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the order in which the Workers should roll.
	Spec RolloutSequenceSpec `json:"spec"`
	// Status is where the stages stand, and which Workers may roll.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status RolloutSequenceStatus `json:"status,omitzero"`
}

// Paused reports whether a person has paused the sequence, in its spec or with `furrow pause`.
func (s *RolloutSequence) Paused() bool {
	return s.Spec.Paused || metav1.HasAnnotation(s.ObjectMeta, AnnotationPaused)
}

// RolloutSequenceList is a list of RolloutSequences.
//
// +kubebuilder:object:root=true
type RolloutSequenceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RolloutSequence `json:"items"`
}

// RolloutSequenceSpec is the order in which Workers should roll.
type RolloutSequenceSpec struct {
	// Paused holds every roll of the sequence. A pool may still go back to what it ran before.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Stages roll in this order. A Worker is in the first one that selects it.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(s, self.exists_one(t, t.name == s.name))",message="two stages have the same name"
	Stages []Stage `json:"stages"`
}

// Stage is a set of Workers that get new software together.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.maxConcurrent) || (type(self.maxConcurrent) == int ? self.maxConcurrent > 0 : self.maxConcurrent != '0%')`,message="must be above zero: to let no Worker roll, set paused",fieldPath=".maxConcurrent"
// +kubebuilder:validation:XValidation:rule=`!has(self.maxConcurrent) || type(self.maxConcurrent) == int || (self.maxConcurrent.endsWith('%') && (self.maxConcurrent.size() <= 3 || self.maxConcurrent == '100%'))`,message=`must be a count without quotes, such as 2, or a percentage of at most 100%`,fieldPath=".maxConcurrent"
// +kubebuilder:validation:XValidation:rule=`!has(self.maxConcurrent) || type(self.maxConcurrent) != int || self.maxConcurrent <= 100000`,message="must be at most 100000",fieldPath=".maxConcurrent"
type Stage struct {
	// Name identifies the stage.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// NamespaceSelector selects Workers by their namespace's labels. Whoever
	// can write a Worker there can hold the others' rolls, so it is required. {} selects all.
	NamespaceSelector Selector `json:"namespaceSelector"`

	// WorkerSelector narrows that by the Workers' own labels.
	// +optional
	WorkerSelector Selector `json:"workerSelector,omitzero"`

	// Soak is how long software must have run here, after the stage's last roll
	// to it, before the next stage may have it. The default is 0s.
	// +optional
	Soak *Duration `json:"soak,omitempty"`

	// MaxConcurrent is how many of the stage's Workers roll at once: a count,
	// or a percentage that rounds up. The default is all.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^((100|[1-9]?[0-9])%|[0-9]+)$`
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`
}

// Selector is Kubernetes' label selector, with the bounds that let the API server check it.
type Selector struct {
	// MatchLabels must all be there, with these values.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule=`self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && k.indexOf('/') <= 253)`,message=`every key must be a valid label key, such as example.com/tier`
	// +kubebuilder:validation:XValidation:rule=`self.all(k, type(dyn(self[k])) != null_type)`,message=`every key needs a value after a colon and a space: write "" for an empty one`
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions must all hold.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is one condition on a label.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none",fieldPath=".values"
type Requirement struct {
	// Key is the label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && self.indexOf('/') <= 253`,message=`must be a valid label key, such as example.com/tier`
	Key string `json:"key"`
	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// Values are those of In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Values []LabelValue `json:"values,omitempty"`
}

// AsLabelSelector returns the selector in Kubernetes' own type.
func (s Selector) AsLabelSelector() *metav1.LabelSelector {
	out := &metav1.LabelSelector{MatchLabels: Labels(s.MatchLabels).Strings()}
	for _, requirement := range s.MatchExpressions {
		expression := metav1.LabelSelectorRequirement{Key: requirement.Key, Operator: requirement.Operator}
		for _, value := range requirement.Values {
			expression.Values = append(expression.Values, string(value))
		}
		out.MatchExpressions = append(out.MatchExpressions, expression)
	}
	return out
}
