package translate

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/input"
	"github.com/furrow-dev/furrow/providers"
)

// AnnotationSettings holds, on a pool of a Shoot, the settings that Gardener has no field for. The provider
// extensions refuse unknown fields in a providerConfig, and Gardener passes a pool's annotations on.
const AnnotationSettings = "gardener.furrow.dev/settings"

// settings are the fields of a pool that the Shoot's owner may set.
type settings struct {
	Rollout struct {
		Paused  bool              `json:"paused"`
		After   []string          `json:"after"`
		Canary  *v1alpha1.Canary  `json:"canary"`
		Windows []v1alpha1.Window `json:"windows"`
	} `json:"rollout"`
	Drain struct {
		OnTimeout           v1alpha1.DrainAction `json:"onTimeout"`
		DeregistrationDelay *v1alpha1.Duration   `json:"deregistrationDelay"`
		Hooks               []v1alpha1.Hook      `json:"hooks"`
	} `json:"drain"`
	Protection *v1alpha1.Protection `json:"protection"`
	// Promote names the canary that may pass.
	Promote string `json:"promote"`
}

// applySettings carries out a pool's annotation, and keeps it off the Nodes.
func applySettings(inner *v1alpha1.Worker, pool *v1alpha1.Pool, poolPath *field.Path) field.ErrorList {
	text, path := pool.Annotations[AnnotationSettings], poolPath.Child("annotations").Key(AnnotationSettings)
	delete(pool.Annotations, AnnotationSettings)
	documents, err := input.Documents(strings.NewReader(text), "")
	switch {
	case err != nil:
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	case len(documents) > 1:
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be one YAML document")}
	case len(documents) == 0:
		return nil
	}
	s, errs := providers.DecodeConfig[settings](&runtime.RawExtension{Raw: documents[0]}, path)
	rollout, drain := &pool.Rollout, &pool.Drain
	rollout.Paused, rollout.After, rollout.Canary, rollout.Windows = s.Rollout.Paused, s.Rollout.After, s.Rollout.Canary, s.Rollout.Windows
	drain.DeregistrationDelay, drain.Hooks, pool.Protection = s.Drain.DeregistrationDelay, s.Drain.Hooks, s.Protection
	if s.Drain.OnTimeout != "" {
		drain.OnTimeout = s.Drain.OnTimeout
	}
	if s.Promote != "" {
		inner.Annotations[v1alpha1.AnnotationPromotePrefix+pool.Name] = s.Promote
	}
	return errs
}
