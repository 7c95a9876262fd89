// Package mcm deploys machine-controller-manager for a Worker, and notices when it is stuck.
package mcm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/workload"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

const (
	// defaultImage is the release whose behaviour the planner assumes.
	defaultImage = "europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager:v0.63.1"

	managerPort = 10258
	driverPort  = 10259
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

	template := workload.Pod(worker, accountName(worker), kubeconfigDigest, manager, driver)
	// MCM has nothing to finish, and a frozen one must not outlive its successor's start.
	template.Spec.TerminationGracePeriodSeconds = new(int64(1))
	if kubeconfigDigest == NoTarget {
		dropTarget(&template.Spec)
	}
	template, err := workload.Finish(worker, template, settings.PodTemplatePatch, selector(worker))
	if limited, ok := backend.(providers.DriverArchitectures); ok && runsImage(&template.Spec, backend.DriverContainer().Image) {
		workload.RequireOfNode(&template.Spec, corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: limited.DriverArchitectures()})
	}
	return template, err
}

func runsImage(pod *corev1.PodSpec, image string) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Image == image })
}

// container adds what both processes share.
func container(worker *v1alpha1.Worker, c corev1.Container, port int32) corev1.Container {
	c.Args = slices.Concat([]string{
		"--control-kubeconfig=inClusterConfig",
		"--target-kubeconfig=" + workload.KubeconfigDir + "/" + secrets.MountedKey,
		"--namespace=" + worker.Namespace,
		fmt.Sprint("--port=", port),
	}, leaseFlags(), c.Args)
	probe := func(period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(port)}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5, SuccessThreshold: 1,
		}
	}
	c.StartupProbe, c.LivenessProbe = probe(1, 300), probe(30, 3)
	return c
}
