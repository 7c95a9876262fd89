package size

import (
	"cmp"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// resourceGPU is what a node template calls gpu.
	resourceGPU corev1.ResourceName = "nvidia.com/gpu"
	// defaultPods is the kubelet's own limit.
	defaultPods = 110
)

// NextNode describes the Node that an MD's next machine would bring, without its resources.
func NextNode(md *machinev1.MachineDeployment, seen *world.World) *corev1.Node {
	template, name := &md.Spec.Template.Spec.NodeTemplateSpec, md.Name+"-next"
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}}}
	// The kubelet and the cloud's controller add these labels, and the class says what they will be.
	if class := seen.Classes[md.Spec.Template.Spec.Class.Name]; class != nil && class.NodeTemplate != nil {
		known := class.NodeTemplate
		node.Labels[corev1.LabelArchStable] = *cmp.Or(known.Architecture, new("amd64"))
		node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelTopologyRegion] = known.InstanceType, known.Region
		node.Labels[corev1.LabelTopologyZone] = known.Zone
	}
	maps.Copy(node.Labels, template.Labels)
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintOutdated })
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

// Resources returns what a Node of a pool's first choice has: what was seen on one, overridden by the
// pool's nodeTemplate. It returns false unless both the processors and the memory are known.
func Resources(pool *v1alpha1.Pool, seen *world.World) (record.Resources, bool) {
	found := record.Resources{MachineType: pool.MachineType, Capacity: corev1.ResourceList{}, Allocatable: corev1.ResourceList{}}
	set := func(name corev1.ResourceName, amount resource.Quantity) {
		found.Capacity[name], found.Allocatable[name] = amount, amount
	}
	set(corev1.ResourcePods, *resource.NewQuantity(defaultPods, resource.DecimalSI))
	if learned := Learned(pool, seen); learned != nil {
		maps.Copy(found.Capacity, learned.Capacity)
		maps.Copy(found.Allocatable, learned.Allocatable)
	}
	stated := cmp.Or(pool.NodeTemplate, &v1alpha1.NodeTemplate{})
	for _, list := range []corev1.ResourceList{stated.Capacity, stated.VirtualCapacity} {
		for name, amount := range list {
			if name == "gpu" {
				name = resourceGPU
			}
			set(name, amount)
		}
	}
	return found, !found.Allocatable.Cpu().IsZero() && !found.Allocatable.Memory().IsZero()
}

// Learned returns the resources that were seen on a Node of a pool's machine type, or nil.
// The pool's own Nodes go before those of other pools, whose kubelets may reserve more.
func Learned(pool *v1alpha1.Pool, seen *world.World) (found *record.Resources) {
	for _, g := range seen.Groups {
		if known := g.Stored.Resources; known != nil && known.MachineType == pool.MachineType {
			if g.Stored.Pool == pool.Name {
				return known
			}
			found = cmp.Or(found, known)
		}
	}
	return found
}

// ProvisionTime returns how long an autoscaler should wait for a pool's machine. Furrow must have judged the machine by then,
// even if an outage has put its deadline off for a while.
func ProvisionTime(pool *v1alpha1.Pool) time.Duration {
	return pool.ProgressDeadline.Or(v1alpha1.DefaultProgressDeadline) + 5*time.Minute
}
