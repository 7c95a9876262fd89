package worker

import (
	"reflect"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
)

// recentSets bounds the sets whose last Machine is remembered. A list brings the Machines of a set together.
const recentSets = 1024

// siblings lets the cached Machines of one set share what they have in common, which is half
// of each. That is safe since nothing writes to an object once it is in the cache.
type siblings struct{ last *lru.Cache }

func newSiblings() siblings { return siblings{last: lru.New(recentSets)} }

func (s siblings) share(machine *machinev1.Machine) {
	set := metav1.GetControllerOfNoCopy(machine)
	if set == nil {
		return
	}
	found, _ := s.last.Get(set.UID)
	if other, ok := found.(*machinev1.Machine); ok && other != machine {
		reuse(&machine.Spec.NodeTemplateSpec, other.Spec.NodeTemplateSpec)
		reuse(&machine.Spec.MachineConfiguration, other.Spec.MachineConfiguration)
		reuse(&machine.Spec.Class, other.Spec.Class)
		reuse(&machine.OwnerReferences, other.OwnerReferences)
		reuse(&machine.Annotations, other.Annotations)
		reuse(&machine.Finalizers, other.Finalizers)
		reuse(&machine.Namespace, other.Namespace)
		// One label names the Node, so the map is the Machine's own, and only its strings are shared.
		for key, value := range other.Labels {
			if own, has := machine.Labels[key]; has && own == value {
				machine.Labels[key] = value
			}
		}
	}
	s.last.Add(set.UID, machine)
}

// reuse replaces a value with an equal one, so that its own memory is freed.
func reuse[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}
