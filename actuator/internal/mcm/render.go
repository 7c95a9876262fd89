// Package mcm deploys machine-controller-manager for a Worker, and notices when it is stuck.
package mcm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

const (
	// defaultImage is the release whose behaviour the planner assumes.
	defaultImage = "europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager:v0.63.1"

	kubeconfigDir = "/var/run/furrow/target"
	managerPort   = 10258
	driverPort    = 10259
	// notInBackups keeps MCM from starting before its Machines are restored, when it would delete their VMs as orphans.
	notInBackups = "velero.io/exclude-from-backup"
)

// Settings come from the manager's configuration, never from a Worker.
type Settings struct {
	Image        string
	DriverImages map[string]string
	// PodTemplatePatch is a strategic merge patch.
	PodTemplatePatch json.RawMessage
}

func accountName(worker *v1alpha1.Worker) string {
	return "furrow-" + worker.Spec.MachineController.DeploymentName
}

// rules are what MCM needs in the Worker's namespace.
func rules() []rbacv1.PolicyRule {
	machines := []string{"machine.sapcloud.io"}
	return append([]rbacv1.PolicyRule{
		{APIGroups: machines, Resources: []string{"machinesets", "machines"}, Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"}},
		{APIGroups: machines, Resources: []string{"machineclasses", "machinedeployments"}, Verbs: []string{"get", "list", "watch", "update", "patch"}},
		{APIGroups: machines, Resources: []string{"machinedeployments/status", "machinesets/status", "machines/status"}, Verbs: []string{"update", "patch"}},
		{APIGroups: machines, Resources: []string{"machinedeployments/finalizers", "machinesets/finalizers"}, Verbs: []string{"update"}},
		{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "list", "watch", "update"}},
		{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	}, leaseRules()...)
}

// selector leaves out the Worker's name, since it cannot change when another Worker adopts the Deployment.
func selector(worker *v1alpha1.Worker) map[string]string {
	return map[string]string{
		"role":                         "machine-controller-manager",
		"app.kubernetes.io/managed-by": "furrow",
		"app.kubernetes.io/instance":   worker.Spec.MachineController.DeploymentName,
	}
}

// podTemplate describes the pod with MCM's manager and the backend's driver.
func podTemplate(worker *v1alpha1.Worker, backend providers.Driver, settings Settings, kubeconfigDigest string) (corev1.PodTemplateSpec, error) {
	manager := container(worker, corev1.Container{
		Name: "machine-controller-manager", Image: cmp.Or(settings.Image, defaultImage), Command: []string{"/machine-controller-manager"},
	}, managerPort)
	// MCM counts terminating machines as excess, and at its own limit of 2 creates no replacement until their drains end.
	manager.Args = append(manager.Args, "--safety-up=1000")
	driver := backend.DriverContainer()
	driver.Name, driver.Image = "driver", cmp.Or(settings.DriverImages[worker.Spec.Type], driver.Image)
	driver = container(worker, driver, driverPort)
	// MCM's own 10 minutes would hide that capacity is back.
	driver.Args = append(driver.Args, "--resource-exhausted-retry=30s")
	// At this age the driver marks each Node that is not its own as unmanaged, and the MCM of another Worker in that
	// cluster then ignores the Node's changes. Furrow's Machines carry a creation timeout of their own.
	driver.Args = append(driver.Args, "--machine-creation-timeout=876000h")
	if groups := worker.Spec.MachineController.BootstrapTokenGroups; len(groups) > 0 {
		driver.Args = append(driver.Args, "--bootstrap-token-auth-extra-groups="+strings.Join(groups, ","))
	}

	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{notInBackups: "true"},
			Annotations: map[string]string{annotationDigest: kubeconfigDigest},
		},
		Spec: corev1.PodSpec{
			ServiceAccountName: accountName(worker),
			// MCM has nothing to finish, and a frozen one must not outlive its successor's start.
			TerminationGracePeriodSeconds: new(int64(1)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{manager, driver},
			Volumes: []corev1.Volume{{Name: "target", VolumeSource: corev1.VolumeSource{
				Secret: &corev1.SecretVolumeSource{SecretName: effect.KubeconfigName(worker)},
			}}},
		},
	}
	if kubeconfigDigest == NoTarget {
		dropTarget(&template.Spec)
	}
	template, err := Patch(template, settings.PodTemplatePatch)
	if err != nil {
		return template, err
	}
	for key, value := range selector(worker) {
		metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
	}
	// MCM must not drain itself.
	requireOfNode(&template.Spec, corev1.NodeSelectorRequirement{Key: v1alpha1.LabelWorker, Operator: corev1.NodeSelectorOpNotIn, Values: []string{worker.Name}})
	if limited, ok := backend.(providers.DriverArchitectures); ok && runsImage(&template.Spec, backend.DriverContainer().Image) {
		requireOfNode(&template.Spec, corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: limited.DriverArchitectures()})
	}
	return template, nil
}

func runsImage(pod *corev1.PodSpec, image string) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Image == image })
}

// container adds what both processes share.
func container(worker *v1alpha1.Worker, c corev1.Container, port int32) corev1.Container {
	c.Args = slices.Concat([]string{
		"--control-kubeconfig=inClusterConfig",
		"--target-kubeconfig=" + kubeconfigDir + "/" + secrets.KubeconfigKey,
		"--namespace=" + worker.Namespace,
		fmt.Sprint("--port=", port),
	}, leaseFlags(), c.Args)
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "target", MountPath: kubeconfigDir, ReadOnly: true})
	c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	c.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	probe := func(period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(port)}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5, SuccessThreshold: 1,
		}
	}
	c.StartupProbe, c.LivenessProbe = probe(1, 300), probe(30, 3)
	return c
}

// Patch applies a strategic merge patch, which may be empty, to a pod template.
func Patch(template corev1.PodTemplateSpec, patch json.RawMessage) (patched corev1.PodTemplateSpec, err error) {
	if len(patch) == 0 {
		return template, nil
	}
	document, err := json.Marshal(template)
	if err == nil {
		document, err = strategicpatch.StrategicMergePatch(document, patch, template)
	}
	if err == nil {
		err = json.Unmarshal(document, &patched)
	}
	if err != nil {
		return patched, fmt.Errorf("applying podTemplatePatch: %w", err)
	}
	return patched, nil
}

// requireOfNode adds a rule for the pod's node. Terms are alternatives, so each of a patch's gets the rule.
func requireOfNode(pod *corev1.PodSpec, rule corev1.NodeSelectorRequirement) {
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
func renderDeployment(d *appsv1.Deployment, worker *v1alpha1.Worker, template corev1.PodTemplateSpec) {
	world.Claim(worker, &d.ObjectMeta)
	maps.Copy(d.Labels, selector(worker))
	d.Labels[notInBackups] = "true"
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: selector(worker)}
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
