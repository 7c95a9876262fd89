// Package sandbox_test tests the sandbox itself, with hand-written machine objects and no manager.
package sandbox_test

import (
	"encoding/json"
	"testing"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestSandbox(t *testing.T) { framework.Run(t, "Sandbox") }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func tags(cluster, role string) map[string]string {
	return map[string]string{sim.ClusterTagPrefix + cluster: "1", sim.RoleTagPrefix + role: "1"}
}

// mcmAccount is the ServiceAccount mcm, which may do anything in its own namespace.
func mcmAccount() []client.Object {
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: named("mcm")},
		&rbacv1.RoleBinding{
			ObjectMeta: named("mcm"),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: "mcm"}},
		},
	}
}

func deployment(name string, labels map[string]string, spec corev1.PodSpec) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
	}}
}

// bareMCM is what a person might write: any image, and no arguments.
func bareMCM() *appsv1.Deployment {
	return deployment("mcm", map[string]string{mcmpod.RoleLabel: mcmpod.RoleValue}, corev1.PodSpec{
		ServiceAccountName: "mcm", Containers: []corev1.Container{{Name: "main", Image: "any"}},
	})
}

// fullMCM has both containers, and reaches the target through a Secret volume.
func fullMCM(namespace string) *appsv1.Deployment {
	d := bareMCM()
	spec := &d.Spec.Template.Spec
	spec.Containers = nil
	for _, name := range []string{"machine-controller-manager", "driver"} {
		spec.Containers = append(spec.Containers, corev1.Container{
			Name: name, Image: "any", Command: []string{"./" + name},
			Args: []string{
				"--control-kubeconfig=inClusterConfig", "--target-kubeconfig=/var/run/target/kubeconfig",
				"--namespace=" + namespace, "--port=10258", "--leader-elect=false", "--v=2",
			},
			VolumeMounts: []corev1.VolumeMount{{Name: "target", MountPath: "/var/run/target"}},
		})
	}
	spec.Volumes = []corev1.Volume{{Name: "target", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: sandbox.KubeconfigSecret, Items: []corev1.KeyToPath{{Key: sandbox.KubeconfigKey, Path: "kubeconfig"}},
	}}}}
	return d
}

// pool returns a Secret, a class and a MachineDeployment. The cluster ID is the namespace.
func pool(namespace string, replicas int32) []client.Object {
	spec, err := json.Marshal(sim.ProviderSpec{
		Region: "north", Zone: "north-a", MachineType: "small", KubernetesVersion: "1.33.1",
		Image: v1alpha1.MachineImage{Name: "linux", Version: "1.0"}, Tags: tags(namespace, "ours"),
	})
	if err != nil {
		panic(err)
	}
	labels := map[string]string{"name": namespace}
	return []client.Object{
		&corev1.Secret{ObjectMeta: named("pool"), StringData: map[string]string{
			"userData": "kubelet --node-labels=story=" + namespace + " --register-with-taints=story=" + namespace + ":NoSchedule",
		}},
		&machinev1.MachineClass{
			ObjectMeta: named("pool"), Provider: sim.Provider, ProviderSpec: runtime.RawExtension{Raw: spec},
			SecretRef: &corev1.SecretReference{Namespace: namespace, Name: "pool"},
			NodeTemplate: &machinev1.NodeTemplate{
				InstanceType: "small", Region: "north", Zone: "north-a",
				Capacity: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("0"), "gpu": resource.MustParse("0")},
			},
		},
		&machinev1.MachineDeployment{ObjectMeta: named(namespace), Spec: machinev1.MachineDeploymentSpec{
			Replicas: replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Strategy: machinev1.MachineDeploymentStrategy{
				Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
				RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
					MaxSurge: ptr.To(intstr.FromInt32(1)), MaxUnavailable: ptr.To(intstr.FromInt32(0)),
				}},
			},
			Template: machinev1.MachineTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       machinev1.MachineSpec{Class: machinev1.ClassSpec{Kind: "MachineClass", Name: "pool"}},
			},
		}},
	}
}

// podOnPool runs on the nodes of the namespace's pool, and only there.
func podOnPool(namespace string) corev1.PodSpec {
	return corev1.PodSpec{
		Containers:   []corev1.Container{{Name: "main", Image: "any"}},
		NodeSelector: map[string]string{"story": namespace},
		Tolerations:  []corev1.Toleration{{Key: "story", Value: namespace}},
	}
}

func beRunning() OmegaMatcher {
	return HaveField("Status.CurrentStatus.Phase", machinev1.MachineRunning)
}

func haveReady(status corev1.ConditionStatus) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", BeEquivalentTo("Ready")), HaveField("Status", status))))
}

// must fails the story on an error, and otherwise returns the list.
func must[T any](s *framework.Story, list func() ([]T, error)) []T {
	items, err := list()
	s.Expect(err).NotTo(HaveOccurred())
	return items
}
