package plan

import (
	"bytes"
	"maps"
	"reflect"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// same compares as the API server would. The exact comparison is several times quicker, and nearly always enough.
func same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// sameMeta compares the metadata that a plan sets.
func sameMeta(a, b *metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

func sameClass(a, b *machinev1.MachineClass) bool {
	return sameMeta(&a.ObjectMeta, &b.ObjectMeta) && a.Provider == b.Provider && bytes.Equal(a.ProviderSpec.Raw, b.ProviderSpec.Raw) &&
		same(a.SecretRef, b.SecretRef) && same(a.CredentialsSecretRef, b.CredentialsSecretRef) && same(a.NodeTemplate, b.NodeTemplate)
}

// sameJSON compares by value, since the API server sorts the keys.
func sameJSON(a, b []byte) bool {
	var left, right map[string]any
	return bytes.Equal(a, b) || utiljson.Unmarshal(a, &left) == nil && utiljson.Unmarshal(b, &right) == nil && reflect.DeepEqual(left, right)
}
