package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// deadlineMargin is the time for the guard to notice and for the eviction to reach the kubelet.
const deadlineMargin = 10 * time.Second

// obstacle says why the pod cannot run beside a replacement, if it cannot.
func (s Situation) obstacle(wishes wishes, budgets []*policyv1.PodDisruptionBudget) (Reason, string) {
	if s.Deployment == nil {
		owner := cmp.Or(s.SetOwner, metav1.GetControllerOfNoCopy(s.Pod))
		return NotADeployment, fmt.Sprintf("the pod belongs to %s %s, and only a Deployment can run a replacement beside it", owner.Kind, owner.Name)
	}
	volume := s.singleAttachVolume()
	switch {
	case s.Deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return RecreateStrategy, fmt.Sprintf("Deployment %s has the strategy Recreate, so its pods must not overlap", s.Deployment.Name)
	case s.forbidsSurge() && wishes.mode != v1alpha1.GuardAlways:
		return NoSurge, fmt.Sprintf("Deployment %s has a maxSurge of 0, so it runs no extra pod unless %s is %s", s.Deployment.Name, v1alpha1.AnnotationGuard, v1alpha1.GuardAlways)
	case volume != "":
		return SingleAttachVolume, fmt.Sprintf("volume %s can be attached to only one node", volume)
	case s.Deployment.Spec.Template.Spec.NodeName == s.Pod.Spec.NodeName:
		return NoRoom, fmt.Sprintf("Deployment %s is pinned to this node by nodeName", s.Deployment.Name)
	case len(budgets) > 1:
		return SeveralBudgets, fmt.Sprintf("%d PodDisruptionBudgets select the pod, and Kubernetes evicts no such pod", len(budgets))
	case !nodeReady(s.Node):
		return NodeNotReady, "the node is not Ready"
	case s.outOfTime():
		deadline, _ := s.nodeDeadline()
		return NodeDeadline, fmt.Sprintf("the node is taken at %s, and the pod needs its grace period before that", stamp(deadline))
	}
	return "", ""
}

func (s Situation) forbidsSurge() bool {
	rolling := s.Deployment.Spec.Strategy.RollingUpdate
	if rolling == nil || rolling.MaxSurge == nil {
		return false
	}
	// Any percentage above 0 is rounded up to a pod.
	surge, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true)
	return err == nil && surge == 0
}

func (s Situation) singleAttachVolume() string {
	for _, volume := range s.Pod.Spec.Volumes {
		if InlineDisk(volume) || volume.PersistentVolumeClaim != nil && !s.shared(volume.PersistentVolumeClaim.ClaimName) {
			return volume.Name
		}
	}
	return ""
}

// shared reports whether the claim is known to work on two nodes at once.
func (s Situation) shared(name string) bool {
	for _, claim := range s.Claims {
		if claim.Name != name {
			continue
		}
		modes := claim.Status.AccessModes
		if len(modes) == 0 {
			modes = claim.Spec.AccessModes
		}
		if slices.Contains(modes, corev1.ReadWriteMany) {
			return true
		}
		// A disk that offers both is attached to many nodes only while nobody writes.
		return slices.Contains(modes, corev1.ReadOnlyMany) && (!slices.Contains(modes, corev1.ReadWriteOnce) || s.readsOnly(name))
	}
	return false
}

func (s Situation) readsOnly(claim string) bool {
	return !slices.ContainsFunc(s.Pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim && !v.PersistentVolumeClaim.ReadOnly
	})
}

// InlineDisk reports whether the volume is a block device that the pod names without a claim.
func InlineDisk(v corev1.Volume) bool {
	//nolint:staticcheck // Deprecated kinds of volume still run, through CSI migration.
	return v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil ||
		v.GCEPersistentDisk != nil && !v.GCEPersistentDisk.ReadOnly || v.RBD != nil && !v.RBD.ReadOnly ||
		v.ISCSI != nil && !v.ISCSI.ReadOnly || v.FC != nil && !v.FC.ReadOnly
}

// inTime returns t, or the last moment to evict the pod before its node is taken if that is earlier.
func (s Situation) inTime(t time.Time) time.Time {
	if last, ok := s.lastMoment(); ok && last.Before(t) {
		return last
	}
	return t
}

func (s Situation) outOfTime() bool {
	last, ok := s.lastMoment()
	return ok && !s.Now.Before(last)
}

func (s Situation) lastMoment() (time.Time, bool) {
	deadline, _ := s.nodeDeadline() // Faults reports a bad one.
	grace := ptr.Deref(s.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	const year = 365 * 24 * 60 * 60 // Keeps an absurd grace period from overflowing.
	return deadline.Add(-time.Duration(min(grace, year))*time.Second - deadlineMargin), !deadline.IsZero()
}
