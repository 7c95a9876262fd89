// Package scene holds the Worker on which the server is tested, and on which the real autoscaler's conversation is recorded.
package scene

import (
	"fmt"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Now is the time at which every scene stands still.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Scene is a Worker with a Managed autoscaler, MCM's objects for it, and its Nodes.
type Scene struct {
	Worker      *v1alpha1.Worker
	Deployments []*machinev1.MachineDeployment
	Sets        []*machinev1.MachineSet
	Machines    []*machinev1.Machine
	Nodes       []*corev1.Node
}

// New returns a scene without pools.
func New() *Scene {
	return &Scene{Worker: &v1alpha1.Worker{ObjectMeta: named("shop"), Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: "shop", Region: "north", KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: "target"},
		Autoscaler: &v1alpha1.Autoscaler{Mode: v1alpha1.AutoscalerManaged, ScaleDown: v1alpha1.ScaleDown{UnneededTime: v1alpha1.NewDuration(5 * time.Second)}},
	}}}
}

// Shop has the pool web, with one node more than its minimum, and the pool batch, with none.
func Shop() *Scene {
	s := New()
	s.AddPool("web", 1, 3, 2, "a")
	s.AddPool("batch", 0, 2, 0, "a")
	return s
}

// AddPool adds a pool with some running machines in each zone. An MD is named pool-zone, and its machines and their Nodes pool-zone-number.
func (s *Scene) AddPool(name string, minimum, maximum, perZone int32, zones ...string) {
	resources := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110")}
	pool := v1alpha1.Pool{Name: name, Zones: zones, Minimum: minimum, Maximum: maximum}
	pool.MachineType, pool.MachineImage = "small", v1alpha1.MachineImage{Name: "linux", Version: "1"}
	s.Worker.Spec.Pools = append(s.Worker.Spec.Pools, pool)
	for _, zone := range zones {
		md := &machinev1.MachineDeployment{ObjectMeta: named(name + "-" + zone), Spec: machinev1.MachineDeploymentSpec{Replicas: perZone}}
		labels := map[string]string{v1alpha1.LabelWorker: s.Worker.Name, v1alpha1.LabelPool: name}
		md.Spec.Template.Spec.NodeTemplateSpec.Labels = labels
		world.Claim(s.Worker, &md.ObjectMeta)
		stored := record.Group{Key: record.Key{Pool: name, Zone: zone}, Resources: &record.Resources{MachineType: pool.MachineType, Capacity: resources, Allocatable: resources}}
		stored.Store(&md.ObjectMeta)
		set := &machinev1.MachineSet{ObjectMeta: childOf(md, "MachineDeployment", md.Name+"-set"), Spec: machinev1.MachineSetSpec{Replicas: perZone}}
		s.Deployments, s.Sets = append(s.Deployments, md), append(s.Sets, set)
		for i := range perZone {
			machine := s.AddMachine(set, fmt.Sprint(md.Name, "-", i))
			machine.Labels, machine.Status.CurrentStatus.Phase = map[string]string{machinev1.NodeLabelKey: machine.Name}, machinev1.MachineRunning
			s.Nodes = append(s.Nodes, &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: labels}, Spec: corev1.NodeSpec{ProviderID: "sim:///" + machine.Name},
				Status: corev1.NodeStatus{Capacity: resources, Allocatable: resources, Conditions: []corev1.NodeCondition{
					{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(Now)},
				}},
			})
		}
	}
}

// AddMachine adds a machine that has no VM yet.
func (s *Scene) AddMachine(set *machinev1.MachineSet, name string) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: childOf(set, "MachineSet", name)}
	s.Machines = append(s.Machines, machine)
	return machine
}

// Objects returns those of the Worker's own cluster, each after its parent.
func (s *Scene) Objects() []client.Object {
	return appendAll(appendAll(appendAll([]client.Object{s.Worker}, s.Deployments), s.Sets), s.Machines)
}

func appendAll[T client.Object](objects []client.Object, more []T) []client.Object {
	for _, object := range more {
		objects = append(objects, object)
	}
	return objects
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(Now.Add(-time.Hour))}
}

func childOf(parent metav1.Object, kind, name string) metav1.ObjectMeta {
	meta := named(name)
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(parent, machinev1.SchemeGroupVersion.WithKind(kind))}
	return meta
}
