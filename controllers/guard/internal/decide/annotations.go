package decide

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MaxLinger keeps a typo from holding a node until its drain is forced.
const MaxLinger = time.Hour

// wishes is what the annotations ask for. An invalid one counts as absent.
type wishes struct {
	mode   string
	linger time.Duration
	faults []string
}

func (set Settings) wishes(s Situation) wishes {
	w := wishes{linger: set.Linger}
	if s.Namespace != nil {
		w.read("namespace", &s.Namespace.ObjectMeta)
	}
	if s.Deployment != nil {
		w.read("Deployment", &s.Deployment.ObjectMeta)
	}
	return w
}

func (w *wishes) read(kind string, object *metav1.ObjectMeta) {
	if mode, ok := object.Annotations[v1alpha1.AnnotationGuard]; ok {
		if mode == v1alpha1.GuardAlways || mode == v1alpha1.GuardNever {
			w.mode = mode
		} else {
			w.faults = append(w.faults, fault(kind, object, v1alpha1.AnnotationGuard, "always or never"))
		}
	}
	if text, ok := object.Annotations[v1alpha1.AnnotationLinger]; ok {
		if linger, err := v1alpha1.Duration(text).Parse(); err == nil && linger >= 0 && linger <= MaxLinger {
			w.linger = linger
		} else {
			w.faults = append(w.faults, fault(kind, object, v1alpha1.AnnotationLinger, "a duration from 0s to 1h, such as 90s"))
		}
	}
}

// nodeDeadline is zero where the node has no valid one.
func (s Situation) nodeDeadline() (time.Time, error) {
	if s.Node == nil {
		return time.Time{}, nil
	}
	text, ok := s.Node.Annotations[v1alpha1.AnnotationDeadline]
	if !ok {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, text)
}

// Faults describes the annotations that Decide ignores because they are invalid.
func Faults(s Situation) []string {
	faults := Settings{}.wishes(s).faults
	if _, err := s.nodeDeadline(); err != nil {
		faults = append(faults, fault("node", &s.Node.ObjectMeta, v1alpha1.AnnotationDeadline, "a time in RFC 3339"))
	}
	return faults
}

func fault(kind string, object *metav1.ObjectMeta, key, want string) string {
	return fmt.Sprintf("Ignoring %s=%.40q on %s %s: it must be %s", key, object.Annotations[key], kind, object.Name, want)
}
