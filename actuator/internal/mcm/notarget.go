package mcm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/workload"
)

// NoTarget stands in place of a kubeconfig's digest for an MCM that has no target cluster. Such an MCM
// deletes VMs without a drain. With a target that does not answer, it would not even start.
const NoTarget = "none"

// HasNoTarget reports whether MCM is deployed without a target cluster.
func (i Installation) HasNoTarget() bool {
	return i.Deployment != nil && i.Deployment.Spec.Template.Annotations[workload.AnnotationDigest] == NoTarget
}

// dropTarget also drops the kubeconfig's volume, since its Secret may have gone with the cluster.
func dropTarget(pod *corev1.PodSpec) {
	const flag = "--target-kubeconfig="
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == workload.TargetVolume })
	for i := range pod.Containers {
		c := &pod.Containers[i]
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == workload.TargetVolume })
		c.Args = append(slices.DeleteFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, flag) }), flag+NoTarget)
	}
}
