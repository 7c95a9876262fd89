package limits_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// long returns a name of the greatest length that a label value may have.
func long(prefix string, i int) string { return fmt.Sprintf("%s%0*d", prefix, 63-len(prefix), i) }

// newWorker returns a Worker of equal pools.
func newWorker(pools, zones, fallbacks int, size int32) *v1alpha1.Worker {
	w := &v1alpha1.Worker{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Worker"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: long("worker", 0)},
		Spec:       v1alpha1.WorkerSpec{Type: "sim", ClusterID: "shop", Region: "north"},
	}
	w.Spec.MachineController.Mode = v1alpha1.MachineControllerExternal
	for i := range pools {
		pool := v1alpha1.Pool{Name: long("pool", i), Minimum: size, Maximum: size}
		pool.MachineType, pool.MachineImage = "small", v1alpha1.MachineImage{Name: "linux", Version: "1"}
		for z := range zones {
			pool.Zones = append(pool.Zones, long("zone", z))
		}
		for f := range fallbacks {
			pool.Fallbacks = append(pool.Fallbacks, v1alpha1.Fallback{MachineType: fmt.Sprint("spare", f)})
		}
		w.Spec.Pools = append(w.Spec.Pools, pool)
	}
	return w
}

// wide has the most pools, groups and machines.
func wide() *v1alpha1.Worker { return newWorker(100, 10, 0, 100) }

// deep has one pool with the most zones, fallbacks and machines, and the largest providerConfigs.
func deep() *v1alpha1.Worker {
	w := newWorker(1, 16, 8, 10000)
	w.Spec.ProviderConfig, w.Spec.Pools[0].ProviderConfig = config("a", v1alpha1.MaxProviderConfigBytes), config("b", v1alpha1.MaxProviderConfigBytes)
	return w
}

// heavy has nearly the most groups, and the largest providerConfig in each pool. Every class and MD repeats it.
func heavy() *v1alpha1.Worker {
	w := newWorker(10, 16, 5, 1000)
	for i := range w.Spec.Pools {
		w.Spec.Pools[i].ProviderConfig = config(fmt.Sprint("tag", i), v1alpha1.MaxProviderConfigBytes)
	}
	return w
}

// config returns a providerConfig of exactly that size.
func config(tag string, size int) *runtime.RawExtension {
	const form = `{"tags":{"%s":"%s"}}`
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, form, tag, strings.Repeat("x", size-len(fmt.Sprintf(form, tag, ""))))}
}

func with(w *v1alpha1.Worker, change func(*v1alpha1.Worker)) *v1alpha1.Worker {
	w = w.DeepCopy()
	change(w)
	return w
}

func newImage(w *v1alpha1.Worker) {
	for i := range w.Spec.Pools {
		w.Spec.Pools[i].MachineImage.Version = "2"
	}
}

func fileOf(w *v1alpha1.Worker) string {
	content, err := yaml.Marshal(w)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return save(content)
}
