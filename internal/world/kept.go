package world

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// LabelScaleUpDisabled keeps a set from creating machines. MCM itself sets it only in updates in place, which Furrow never asks for.
const LabelScaleUpDisabled = "node.machine.sapcloud.io/scale-up-disabled"

// Kept reports whether the machine has failed, and was taken out of its set for a look.
func (m Machine) Kept() bool { return metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationKept) }

// GivenUp reports whether MCM has called the machine Failed, after its creation timeout or its health timeout.
func (m Machine) GivenUp() bool { return m.mcmPhase() == machinev1.MachineFailed }

// Dark reports whether the machine's Node has joined, and is not Ready by MCM's copy of its condition.
func (m Machine) Dark() bool {
	ready := m.NodeReady()
	return ready != nil && ready.Status != corev1.ConditionTrue
}
