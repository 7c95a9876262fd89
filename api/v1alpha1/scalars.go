package v1alpha1

import "time"

// ObjectName is the name of a Kubernetes object.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName string

// SecretKey is a key in a Secret's data.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
type SecretKey string

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// Labels are Kubernetes labels. Keys under furrow.dev/ are Furrow's own.
// +kubebuilder:validation:MaxProperties=64
// +kubebuilder:validation:XValidation:rule="self.all(k, !format.qualifiedName().validate(k).hasValue())",message="every key must be a valid label key, such as example.com/tier"
// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('furrow.dev/'))",message="keys under furrow.dev/ are reserved"
type Labels map[string]LabelValue

// Strings returns a copy of the labels in the form that object metadata takes.
func (l Labels) Strings() map[string]string {
	out := make(map[string]string, len(l))
	for key, value := range l {
		out[key] = string(value)
	}
	return out
}

// Annotations are Kubernetes annotations. Keys under furrow.dev/ are Furrow's own.
// +kubebuilder:validation:MaxProperties=64
// +kubebuilder:validation:XValidation:rule="self.all(k, !format.qualifiedName().validate(k).hasValue())",message="every key must be a valid annotation key, such as example.com/note"
// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('furrow.dev/'))",message="keys under furrow.dev/ are reserved"
type Annotations map[string]string

// Duration is a length of time such as 90s, 20m or 1h30m.
//
// It stays text, so that a client writes back what a person typed. The pattern
// admits only what time.ParseDuration reads without overflow.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(h|m|s|ms)){1,4}$`
type Duration string

// NewDuration returns d as a field value.
func NewDuration(d time.Duration) *Duration {
	return new(Duration(d.String()))
}

// Or returns the length of time, or fallback if d is unset or unreadable.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	parsed, err := time.ParseDuration(string(*d))
	if err != nil {
		return fallback
	}
	return parsed
}
