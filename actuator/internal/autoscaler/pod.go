// Package autoscaler deploys Kubernetes' cluster autoscaler for a Worker, with Furrow's server beside it, and says whether it works.
package autoscaler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/workload"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// Name is that of the Deployment, and of its account and Role. A namespace holds one Worker, and so one autoscaler.
	Name = "furrow-autoscaler"

	containerAutoscaler = "cluster-autoscaler"
	containerServer     = "server"

	autoscalerPort = 8085
	serverAddress  = "127.0.0.1:8086"
	readinessPort  = 8087
	// annotationCloudConfig holds the autoscaler's only file, which the downward API turns into a volume.
	annotationCloudConfig = "furrow.dev/cloud-config"
	cloudConfigDir        = "/etc/furrow"
	// taintRolledByMCM is on the old Nodes of a group that MCM is rolling.
	taintRolledByMCM = "deployment.machine.sapcloud.io/prefer-no-schedule"
)

// Settings come from the manager's configuration, never from a Worker.
type Settings struct {
	// Images are by minor version, such as 1.34.
	Images      map[string]string
	ServerImage string
	ExtraArgs   []string
	// PodTemplatePatch is a strategic merge patch.
	PodTemplatePatch json.RawMessage
	// NoticeTaints are the keys of the taints that announce a machine's end.
	NoticeTaints []string
}

// rules are what the server needs in the Worker's namespace. The autoscaler's own container gets no token.
func rules() []rbacv1.PolicyRule {
	machines := []string{"machine.sapcloud.io"}
	return []rbacv1.PolicyRule{
		{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"workers"}, Verbs: []string{"list", "watch"}},
		{APIGroups: machines, Resources: []string{"machineclasses", "machinesets"}, Verbs: []string{"list", "watch"}},
		{APIGroups: machines, Resources: []string{"machinedeployments", "machines"}, Verbs: []string{"list", "watch", "patch"}},
	}
}

func selector() map[string]string {
	return map[string]string{"role": containerAutoscaler, "app.kubernetes.io/managed-by": "furrow"}
}

func podTemplate(worker *v1alpha1.Worker, settings Settings, image, kubeconfigDigest string) (corev1.PodTemplateSpec, error) {
	template := workload.Pod(worker, Name, kubeconfigDigest, autoscalerContainer(settings, image), serverContainer(worker, settings))
	template.Annotations[annotationCloudConfig] = "address: " + serverAddress
	pod := &template.Spec
	// The server uses this time to uncordon the nodes that the autoscaler was draining.
	pod.TerminationGracePeriodSeconds, pod.AutomountServiceAccountToken = new(int64(30)), new(false)
	pod.Volumes = append(pod.Volumes,
		corev1.Volume{Name: "cloud-config", VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
			Items: []corev1.DownwardAPIVolumeFile{fieldFile("cloud-config", "metadata.annotations['"+annotationCloudConfig+"']")},
		}}},
		corev1.Volume{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
			{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
		}}}},
	)
	return workload.Finish(worker, template, settings.PodTemplatePatch, selector())
}

func fieldFile(name, field string) corev1.DownwardAPIVolumeFile {
	return corev1.DownwardAPIVolumeFile{Path: name, FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}}
}

func autoscalerContainer(settings Settings, image string) corev1.Container {
	args := []string{
		"--cloud-provider=externalgrpc",
		"--cloud-config=" + cloudConfigDir + "/cloud-config",
		"--kubeconfig=" + workload.KubeconfigDir + "/" + secrets.MountedKey,
		fmt.Sprint("--address=:", autoscalerPort),
		// With neither of these, it writes nothing but Nodes, evictions and Events in the target.
		"--leader-elect=false", "--write-status-configmap=false",
		// The drain guard acts only on a cordoned node.
		"--cordon-node-before-terminating=true",
		// After its own two minutes it would uncordon the node, which cancels the guard's hold. This outlasts the guard's default timeouts.
		"--max-pod-eviction-time=20m",
		// It cuts a pod's grace period to this, by default ten minutes.
		"--max-graceful-termination-sec=3600",
		// It would remember a group's last node for ten years, and plan with that after the pool has changed.
		"--node-info-cache-expire-time=1m",
		// A pool's zones grow evenly.
		"--balance-similar-node-groups=true", "--balancing-label=" + v1alpha1.LabelPool,
		"--startup-taint=" + v1alpha1.TaintStartupGate,
	}
	// A new node would not have these taints, so they must not go into a template that is made from a real one.
	for _, key := range slices.Concat([]string{v1alpha1.TaintOutdated, taintRolledByMCM}, settings.NoticeTaints) {
		args = append(args, "--status-taint="+key)
	}
	return corev1.Container{
		Name: containerAutoscaler, Image: image, Command: []string{"/cluster-autoscaler"}, Args: append(args, settings.ExtraArgs...),
		VolumeMounts:  []corev1.VolumeMount{{Name: "cloud-config", MountPath: cloudConfigDir, ReadOnly: true}},
		LivenessProbe: probe("/health-check", autoscalerPort, 60, 3),
	}
}

func serverContainer(worker *v1alpha1.Worker, settings Settings) corev1.Container {
	return corev1.Container{
		Name: containerServer, Image: cmp.Or(settings.ServerImage, defaultServerImage),
		Args: []string{
			"autoscaler-server", "--namespace=" + worker.Namespace, "--worker=" + worker.Name,
			"--target-kubeconfig=" + workload.KubeconfigDir + "/" + secrets.MountedKey,
			"--bind-address=" + serverAddress, fmt.Sprint("--health-probe-bind-address=:", readinessPort),
			"--termination-log=" + corev1.TerminationMessagePathDefault,
		},
		VolumeMounts:   []corev1.VolumeMount{{Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true}},
		ReadinessProbe: probe("/readyz", readinessPort, 5, 1),
	}
}

func probe(path string, port, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}},
		PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5, SuccessThreshold: 1,
	}
}
