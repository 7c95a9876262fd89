package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// KubeconfigDir is where a container that mounts TargetVolume finds the kubeconfig of the cluster that the nodes join.
	KubeconfigDir = "/var/run/furrow/target"
	// TargetVolume names the volume of that kubeconfig.
	TargetVolume = "target"
	// AnnotationDigest is on the pods. Their programs read the kubeconfig once, so a new address or CA needs a new pod.
	AnnotationDigest = "furrow.dev/kubeconfig-digest"

	annotationTemplate = "furrow.dev/template-digest"
	// notInBackups keeps a restore from starting a workload before Furrow does. MCM would delete the VMs of Machines that are not back yet.
	notInBackups = "velero.io/exclude-from-backup"
)

// Pod returns a pod without privileges, whose containers all have the target's kubeconfig.
func Pod(worker *v1alpha1.Worker, account, kubeconfigDigest string, containers ...corev1.Container) corev1.PodTemplateSpec {
	for i := range containers {
		c := &containers[i]
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: TargetVolume, MountPath: KubeconfigDir, ReadOnly: true})
		c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
		c.SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{notInBackups: "true"}, Annotations: map[string]string{AnnotationDigest: kubeconfigDigest}},
		Spec: corev1.PodSpec{
			ServiceAccountName: account, Containers: containers,
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Volumes: []corev1.Volume{{Name: TargetVolume, VolumeSource: corev1.VolumeSource{
				Secret: &corev1.SecretVolumeSource{SecretName: effect.KubeconfigName(worker)},
			}}},
		},
	}
}

// Finish applies the manager's patch to a pod, and then what no patch may change.
func Finish(worker *v1alpha1.Worker, template corev1.PodTemplateSpec, patch json.RawMessage, selector map[string]string) (corev1.PodTemplateSpec, error) {
	template, err := patched(template, patch)
	for key, value := range selector {
		metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
	}
	// A workload must not drain the node that it runs on.
	RequireOfNode(&template.Spec, corev1.NodeSelectorRequirement{Key: v1alpha1.LabelWorker, Operator: corev1.NodeSelectorOpNotIn, Values: []string{worker.Name}})
	return template, err
}

// patched applies a strategic merge patch, which may be empty, to a pod template.
func patched(template corev1.PodTemplateSpec, patch json.RawMessage) (result corev1.PodTemplateSpec, err error) {
	if len(patch) == 0 {
		return template, nil
	}
	document, err := json.Marshal(template)
	if err == nil {
		document, err = strategicpatch.StrategicMergePatch(document, patch, template)
	}
	if err == nil {
		err = json.Unmarshal(document, &result)
	}
	if err != nil {
		return result, fmt.Errorf("applying podTemplatePatch: %w", err)
	}
	return result, nil
}

// RequireOfNode adds a rule for the pod's node. Terms are alternatives, so each of a patch's gets the rule.
func RequireOfNode(pod *corev1.PodSpec, rule corev1.NodeSelectorRequirement) {
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.NodeAffinity = cmp.Or(pod.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := cmp.Or(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, rule)
	}
	pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = required
}

// renderDeployment changes a Deployment, which may be new, into the Worker's. Foreign labels and annotations stay.
func renderDeployment(d *appsv1.Deployment, worker *v1alpha1.Worker, selector map[string]string, template corev1.PodTemplateSpec) {
	world.Claim(worker, &d.ObjectMeta)
	maps.Copy(d.Labels, selector)
	d.Labels[notInBackups] = "true"
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: selector}
	d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	d.Spec.RevisionHistoryLimit, d.Spec.Paused = new(int32(1)), false
	for key, value := range template.Labels {
		metav1.SetMetaDataLabel(&d.Spec.Template.ObjectMeta, key, value)
	}
	for key, value := range template.Annotations {
		metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, key, value)
	}
	// The API server fills in defaults, so equality cannot tell. The digest shows what we no longer set.
	if sum := digestOf(template); d.Annotations[annotationTemplate] != sum || !covers(&d.Spec.Template.Spec, &template.Spec) {
		d.Annotations[annotationTemplate] = sum
		d.Spec.Template.Spec = template.Spec
	}
}

func digestOf(template corev1.PodTemplateSpec) string {
	encoded, _ := json.Marshal(template) // An API type always encodes.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// covers reports whether a pod has all that we set, and no flag that we do not.
func covers(have, want *corev1.PodSpec) bool {
	if !equality.Semantic.DeepDerivative(want, have) {
		return false
	}
	for i := range want.Containers {
		if len(have.Containers[i].Args) != len(want.Containers[i].Args) {
			return false
		}
	}
	return true
}
