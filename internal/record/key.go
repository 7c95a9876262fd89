package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Key identifies a group within a Worker.
type Key struct {
	Pool     string `json:"pool"`
	Zone     string `json:"zone,omitempty"`
	Fallback string `json:"fallback,omitempty"`
}

// KeyOf reads the key from an object's labels.
func KeyOf(object metav1.Object) Key {
	labels := object.GetLabels()
	return Key{Pool: labels[v1alpha1.LabelPool], Zone: labels[v1alpha1.LabelZone], Fallback: labels[v1alpha1.LabelFallback]}
}

// Label writes the key into an object's labels.
func (k Key) Label(meta *metav1.ObjectMeta) {
	metav1.SetMetaDataLabel(meta, v1alpha1.LabelPool, k.Pool)
	metav1.SetMetaDataLabel(meta, v1alpha1.LabelZone, k.Zone)
	delete(meta.Labels, v1alpha1.LabelFallback)
	if k.Fallback != "" {
		meta.Labels[v1alpha1.LabelFallback] = k.Fallback
	}
}
