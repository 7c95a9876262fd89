package validate

import (
	"encoding/json"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// MaxEncodedAnnotations is the size as JSON at which a pool's annotations fit beside any other settings.
	// A roll keeps them as JSON in an annotation of the MD, and MCM keeps them so on each Node.
	MaxEncodedAnnotations = 40 << 10
	// recordBytes is room for the rest of an MD's progress record, and for the annotations of others.
	recordBytes = 16 << 10
)

// EncodedSize returns the size of a value as JSON.
func EncodedSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // It comes from a Worker, which was decoded from JSON.
	return len(encoded)
}

// checkFit refuses a pool whose roll could not be written. One with larger annotations
// than a new Worker may have goes on, as long as its other settings leave room for them.
func checkFit(pool *v1alpha1.Pool, path *field.Path) field.ErrorList {
	if len(pool.Annotations) == 0 || EncodedSize(pool.Annotations) <= MaxEncodedAnnotations {
		return nil
	}
	// Each key of machineDeployment stands in the record too.
	onDeployment := EncodedSize(revision.Of(pool)) + 2*EncodedSize(pool.MachineDeployment)
	onNode := 0
	for key, value := range pool.Annotations {
		onNode += len(key) + len(value)
	}
	template := EncodedSize(pool.Annotations) + EncodedSize(pool.Labels) + EncodedSize(pool.Taints)
	if template+max(onDeployment, onNode)+recordBytes > apivalidation.TotalAnnotationSizeLimitB {
		return field.ErrorList{field.Invalid(path.Child("annotations"), field.OmitValueType{},
			"are too large for a roll to record, since each of <, > and & takes 6 bytes as JSON: shorten them")}
	}
	return nil
}
