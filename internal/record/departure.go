package record

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Departure is how far one machine has come with the steps before its drain. It lives in the annotation
// furrow.dev/departure of the Machine. Its JSON is stored on released objects: fields may be added, and none renamed.
type Departure struct {
	// ProtectedSince is when the machine was first found protected while it was due to leave.
	ProtectedSince metav1.Time `json:"protectedSince,omitzero"`
	// Overruled is true once its protection has outlasted the pool's limit.
	Overruled bool `json:"overruled,omitempty"`
	// Ailing is true while MCM counts the machine as unhealthy though its Node is Ready. Nothing else says so once MCM has deleted it for a repair.
	Ailing bool          `json:"ailing,omitempty"`
	Step   DepartureStep `json:"step,omitempty"`
	Cause  Cause         `json:"cause,omitempty"`
	// Marked is when its Node was first seen with the marks, from which the hooks and the delay count.
	Marked metav1.Time `json:"marked,omitzero"`
	// Cleared is when the last wait ended. The drain's timeout counts from no earlier.
	Cleared metav1.Time `json:"cleared,omitzero"`
	// Recalls counts the departures that were taken back, so that no answer to one of those passes for an answer to this one.
	Recalls int `json:"recalls,omitempty"`
}

// DepartureStep is where a departure stands.
type DepartureStep string

// The steps, in their order. The Machine is marked before its Node and unmarked after it, so no crash leaves a cordon that Furrow has forgotten.
const (
	Staying DepartureStep = ""
	// Marking has its Node cordoned, taken out of load balancers, and annotated for the hooks.
	Marking DepartureStep = "Marking"
	// Preparing waits for the hooks and the delay.
	Preparing DepartureStep = "Preparing"
	// Prepared may be drained.
	Prepared DepartureStep = "Prepared"
	// Recalling stays after all, and has the marks taken off its Node.
	Recalling DepartureStep = "Recalling"
)

// DepartureOf reads the record on a Machine. One that cannot be read is taken back, so that every step is made again.
func DepartureOf(machine metav1.Object) (departure Departure) {
	if stored, present := machine.GetAnnotations()[v1alpha1.AnnotationDeparture]; present && json.Unmarshal([]byte(stored), &departure) != nil {
		return Departure{Step: Recalling}
	}
	return departure
}

// Store writes the record, or removes an empty one.
func (d Departure) Store(machine *metav1.ObjectMeta) {
	if d == (Departure{}) {
		delete(machine.Annotations, v1alpha1.AnnotationDeparture)
		return
	}
	encoded, _ := json.Marshal(d) // It holds only plain values.
	metav1.SetMetaDataAnnotation(machine, v1alpha1.AnnotationDeparture, string(encoded))
}

// UnderWay reports whether the machine's Node is, or is about to be, cordoned for its departure.
func (d Departure) UnderWay() bool { return d.Step != Staying && d.Step != Recalling }

// WasProtected reports whether the clock of the machine's protection has started.
func (d Departure) WasProtected() bool { return !d.ProtectedSince.IsZero() }
