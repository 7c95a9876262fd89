package v1alpha1

import (
	"fmt"
	"math"
	"strings"
	"time"
)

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
// +kubebuilder:validation:XValidation:rule=`self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && k.indexOf('/') <= 253)`,message=`every key must be a valid label key, such as example.com/tier`
// +kubebuilder:validation:XValidation:rule=`self.all(k, type(dyn(self[k])) != null_type)`,message=`every key needs a value after a colon and a space: write "" for an empty one`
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
// +kubebuilder:validation:XValidation:rule=`self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && k.indexOf('/') <= 253)`,message=`every key must be a valid annotation key, such as example.com/note`
// +kubebuilder:validation:XValidation:rule=`self.all(k, type(dyn(self[k])) != null_type)`,message=`every key needs a value after a colon and a space: write "" for an empty one`
// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('furrow.dev/'))",message="keys under furrow.dev/ are reserved"
type Annotations map[string]string

// Duration is a length of time such as 90s, 1h30m or 30d. A day is 24 hours.
//
// It stays text, so that a client writes back what a person typed.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule=`self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')`,message=`must be a length of time such as 90s, 1h30m or 30d, and below 10000d`
type Duration string

// NewDuration returns d as a field value.
func NewDuration(d time.Duration) *Duration {
	return new(Duration(d.String()))
}

// Parse returns the length of time. It reads what time.ParseDuration reads, with a number of days before it or not.
func (d Duration) Parse() (time.Duration, error) {
	days, rest, hasDays := strings.Cut(string(d), "d")
	if !hasDays {
		days, rest = "0", days
	} else {
		rest = "0s" + rest // The rest may be empty, and must have no sign.
	}
	// Each day is read as an hour, and then multiplied.
	hours, daysErr := time.ParseDuration(days + "h")
	length, restErr := time.ParseDuration(rest)
	if daysErr != nil || restErr != nil || strings.ContainsAny(days, "-+hms") || hours > (math.MaxInt64-max(length, 0))/24 {
		return 0, fmt.Errorf("%q is not a length of time such as 90s, 1h30m or 30d", string(d))
	}
	return 24*hours + length, nil
}

// Or returns the length of time, or fallback if d is unset or unreadable.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	parsed, err := d.Parse()
	if err != nil {
		return fallback
	}
	return parsed
}
