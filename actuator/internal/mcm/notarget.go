package mcm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// NoTarget stands in place of a kubeconfig's digest for an MCM that has no target cluster. Such an MCM
// deletes VMs without a drain. With a target that does not answer, it would not even start.
const NoTarget = "none"

// annotationDigest is on MCM's pods. MCM reads its kubeconfig once, so a new one needs a new pod.
const annotationDigest = "furrow.dev/kubeconfig-digest"

// HasNoTarget reports whether MCM is deployed without a target cluster.
func (i Installation) HasNoTarget() bool {
	return i.Deployment != nil && i.Deployment.Spec.Template.Annotations[annotationDigest] == NoTarget
}

// dropTarget also drops the kubeconfig's volume, since its Secret may have gone with the cluster.
func dropTarget(pod *corev1.PodSpec) {
	const flag = "--target-kubeconfig="
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == "target" })
	for i := range pod.Containers {
		c := &pod.Containers[i]
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == "target" })
		c.Args = append(slices.DeleteFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, flag) }), flag+NoTarget)
	}
}
