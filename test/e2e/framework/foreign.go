package framework

import (
	"encoding/json"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/providers/sim"
)

// ForeignVM returns a VM that no Machine stands for, with a cluster's and a role's tag. It is listed under the namespace.
func ForeignVM(name, namespace, clusterID, role string) (*corev1.ConfigMap, error) {
	vm := cloud.VM{
		Name: name, Namespace: namespace, ProviderID: "sim:///" + name, Created: time.Now(),
		Region: "north", Zone: "north-a", Type: "small", Tags: map[string]string{sim.ClusterTagPrefix + clusterID: "1", sim.RoleTagPrefix + role: "1"},
	}
	return vm.ConfigMap()
}

// HandWritten returns a Secret, a class and an MD as a person would write them: small machines of linux 1.0
// in north-a, for the cluster that has the namespace's name.
func HandWritten(namespace, name string, replicas int32) (*corev1.Secret, *machinev1.MachineClass, *machinev1.MachineDeployment, error) {
	named := metav1.ObjectMeta{Namespace: namespace, Name: name}
	spec, err := json.Marshal(sim.ProviderSpec{
		Region: "north", Zone: "north-a", MachineType: "small", Image: v1alpha1.MachineImage{Name: "linux", Version: "1.0"},
		Tags: map[string]string{sim.ClusterTagPrefix + namespace: "1", sim.RoleTagPrefix + name: "1"},
	})
	zero, labels := resource.MustParse("0"), map[string]string{"group": name}
	return &corev1.Secret{ObjectMeta: named, StringData: map[string]string{"userData": "kubelet"}},
		&machinev1.MachineClass{
			ObjectMeta: named, Provider: sim.Provider, ProviderSpec: runtime.RawExtension{Raw: spec},
			SecretRef: &corev1.SecretReference{Namespace: namespace, Name: name},
			NodeTemplate: &machinev1.NodeTemplate{
				InstanceType: "small", Region: "north", Zone: "north-a", Capacity: corev1.ResourceList{"cpu": zero, "memory": zero, "gpu": zero},
			},
		},
		&machinev1.MachineDeployment{ObjectMeta: named, Spec: machinev1.MachineDeploymentSpec{
			Replicas: replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Strategy: machinev1.MachineDeploymentStrategy{
				Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
				RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
					MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
				}},
			},
			Template: machinev1.MachineTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"team": "shop"}},
				Spec:       machinev1.MachineSpec{Class: machinev1.ClassSpec{Kind: "MachineClass", Name: name}},
			},
		}}, err
}
