package revision

import (
	"encoding/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Codec reads and writes the inputs that objects carry as annotations. The
// classes, MDs and sets of a pool mostly carry the same, which it decodes once.
type Codec map[annotated]*Inputs

type annotated struct{ revision, inputs string }

// Read returns the inputs that an object carries. It refuses ones that do not
// match their revision: a hand edit must not look like a new spec.
func (c Codec) Read(annotations map[string]string) (Inputs, bool) {
	stored := annotated{annotations[v1alpha1.AnnotationRevision], annotations[v1alpha1.AnnotationInputs]}
	inputs, decoded := c[stored]
	if !decoded {
		if hash(stored.inputs) != stored.revision || json.Unmarshal([]byte(stored.inputs), &inputs) != nil {
			inputs = nil
		}
		c[stored] = inputs
	}
	if inputs == nil {
		return Inputs{}, false
	}
	return *inputs, true
}

// Write stores the inputs and their revision.
func (c Codec) Write(annotations map[string]string, inputs Inputs) {
	if have, known := c.Read(annotations); known && have.Equal(inputs) {
		return
	}
	encoded := string(inputs.encode())
	stored := annotated{hash(encoded), encoded}
	// The objects of a pool share one string, since it can hold a providerConfig of 64 KiB.
	for known := range c {
		if known == stored {
			stored = known
		}
	}
	annotations[v1alpha1.AnnotationInputs], annotations[v1alpha1.AnnotationRevision] = stored.inputs, stored.revision
	c.Read(annotations) // This records the string for the next object.
}
