package paged

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
)

const (
	// longValue is the size from which an annotation is worth sharing.
	longValue = 4 << 10
	// recentValues is above the number of pools in a Worker, each of which has a long value of its own.
	recentValues = 128
)

var recent = lru.New(recentValues)

// Share makes a freshly decoded object use the memory of an earlier one for each long annotation that
// both have. A pool's providerConfig, of up to 64 KiB, is on each of its classes, MDs and sets.
func Share(object runtime.Object) {
	meta, ok := object.(metav1.Object)
	if !ok {
		return
	}
	annotations := meta.GetAnnotations()
	for key, value := range annotations {
		if len(value) < longValue {
			continue
		}
		if earlier, known := recent.Get(value); known {
			annotations[key], _ = earlier.(string)
		} else {
			recent.Add(value, value)
		}
	}
}
