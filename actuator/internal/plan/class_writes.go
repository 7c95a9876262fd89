package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// describe asks the backend for a class of the group.
func (p *pool) describe(g *group, name string, inputs revision.Inputs) (providers.Class, error) {
	if described, done := p.described[name]; done {
		return described, nil
	}
	pool := inputs.Onto(*p.spec)
	pool.NodeTemplate = nil
	if g.choice != nil && inputs.MachineType == g.choice.inputs.MachineType {
		pool.NodeTemplate = g.choice.nodeTemplate
	}
	spec := p.Worker.Spec
	described, err := p.Backend.Describe(providers.Request{
		ClusterID: spec.ClusterID, OwnerTag: p.ownerTag, Region: spec.Region, Zone: g.next.Zone, ProviderConfig: spec.ProviderConfig, Pool: pool,
	})
	if err == nil {
		p.described[name] = described
	}
	return described, err
}

// planClass keeps one class of a group as it should be. It returns nil for one that is not ours.
func (p *pool) planClass(g *group, name string) *machinev1.MachineClass {
	have := p.World.Classes[name]
	inputs, known := g.classes[name]
	class := &machinev1.MachineClass{ObjectMeta: metav1.ObjectMeta{Namespace: p.Worker.Namespace, Name: name}}
	switch {
	case have != nil && !known && !world.Owns(p.Worker, have):
		return nil
	case have != nil:
		class = have.DeepCopy()
	case p.spec == nil, !known && !g.hasMachineOf(name):
		return nil
	case !known:
		// MCM cannot even delete a machine without its class, so any class is better than none.
		inputs = p.inputs
	}
	world.Claim(p.Worker, &class.ObjectMeta)
	g.next.Label(&class.ObjectMeta)
	class.Annotations[v1alpha1.AnnotationOwnerTag] = p.ownerTag
	class.Annotations[v1alpha1.AnnotationCluster] = ClusterOf(p.Worker)
	p.recordPlace(class)
	if known {
		p.codec.Write(class.Annotations, inputs)
	}
	if p.Worker.Spec.SecretRef != nil {
		class.CredentialsSecretRef = &corev1.SecretReference{Namespace: class.Namespace, Name: CredentialsName(p.Worker)}
	}
	if p.spec != nil && (known || have == nil) && !p.renderClass(g, class, inputs) && have == nil {
		return nil
	}
	// A deletion goes on even if the Worker's credentials are for another account, so the class keeps those that reach its VMs.
	if p.Worker.DeletionTimestamp != nil && have != nil {
		class.CredentialsSecretRef = have.CredentialsSecretRef.DeepCopy()
	}
	return class
}

// renderClass fills in what the backend describes. An earlier revision that
// can no longer be described, say in a dropped zone, stays as it is.
func (p *pool) renderClass(g *group, class *machinev1.MachineClass, inputs revision.Inputs) bool {
	described, err := p.describe(g, class.Name, inputs)
	if err != nil {
		if class.Name == g.wantedClass && g.choice != nil {
			p.fail(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("pool %s, zone %q: %v", p.name, g.next.Zone, err))
		}
		return false
	}
	if have, _ := p.codec.Read(annotationsOf(p.World.Classes[class.Name])); !have.Equal(inputs) {
		if p.losesVMs(g, class, described) {
			p.fail(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("the adopted class %s has other tags or another place than the Worker, and would lose "+
				"sight of its VMs if it took this change: change rollout.trigger too, which replaces them", class.Name))
			return false
		}
		delete(class.Annotations, v1alpha1.AnnotationAdopted) // With OnTrigger, a change must reach an adopted class too.
	}
	if !adopted(class) {
		class.Provider = described.Provider
		if !sameJSON(class.ProviderSpec.Raw, described.ProviderSpec) {
			class.ProviderSpec = runtime.RawExtension{Raw: described.ProviderSpec}
		}
		if p.Worker.Spec.SecretRef == nil {
			class.CredentialsSecretRef = nil
		}
	}
	if _, unusable := p.UnusableUserData[inputs.UserData()]; !unusable && (!adopted(class) || inputs.UserDataSecretRef != nil) {
		class.SecretRef = &corev1.SecretReference{Namespace: class.Namespace, Name: userDataName(class)}
	}
	if !adopted(class) || class.NodeTemplate == nil || g.choice != nil && g.choice.nodeTemplate != nil {
		class.NodeTemplate = p.classNodeTemplate(g, class.NodeTemplate, inputs, described)
	}
	return true
}

func annotationsOf(class *machinev1.MachineClass) map[string]string {
	if class == nil {
		return nil
	}
	return class.Annotations
}

// userDataName keeps clear of the Secret that an adopted class came with, which is often named like it.
func userDataName(class *machinev1.MachineClass) string {
	if name := class.Name + "-furrow"; adopted(class) || class.SecretRef != nil && class.SecretRef.Name == name {
		return name
	}
	return class.Name
}

// classNodeTemplate is always whole: MCM stalls without cpu, gpu, memory or a zone.
func (p *pool) classNodeTemplate(g *group, have *machinev1.NodeTemplate, inputs revision.Inputs, described providers.Class) *machinev1.NodeTemplate {
	zero := *resource.NewQuantity(0, resource.DecimalSI)
	template := &machinev1.NodeTemplate{
		Capacity:     corev1.ResourceList{corev1.ResourceCPU: zero, corev1.ResourceMemory: zero, "gpu": zero},
		InstanceType: inputs.MachineType,
		Region:       p.Worker.Spec.Region,
		Zone:         cmp.Or(g.next.Zone, p.Worker.Spec.Region),
		Architecture: new(inputs.Onto(*p.spec).Architecture),
	}
	maps.Copy(template.Capacity, described.Capacity)
	switch {
	case g.choice == nil || inputs.MachineType != g.choice.inputs.MachineType:
		// The spec's capacity describes another type by now.
		if have != nil {
			maps.Copy(template.Capacity, have.Capacity)
			template.VirtualCapacity = maps.Clone(have.VirtualCapacity)
		}
	case g.choice.nodeTemplate != nil:
		maps.Copy(template.Capacity, g.choice.nodeTemplate.Capacity)
		template.VirtualCapacity = maps.Clone(g.choice.nodeTemplate.VirtualCapacity)
	}
	if have != nil && maps.EqualFunc(have.Capacity, template.Capacity, resource.Quantity.Equal) {
		template.Capacity = have.Capacity // The same spelling keeps the comparison of the classes quick.
	}
	return template
}

// classWrites returns what brings a class from have to want. One that was
// deleted by hand hangs on MCM's finalizer, so it is let go and made again.
func classWrites(have, want *machinev1.MachineClass) []Write {
	switch {
	case have == nil:
		return []Write{{After: want}}
	case have.DeletionTimestamp != nil:
		released := have.DeepCopy()
		released.Finalizers = slices.DeleteFunc(released.Finalizers, func(f string) bool { return f == world.FinalizerManager })
		if len(released.Finalizers) > 0 {
			return nil // Someone else holds it, and it works meanwhile.
		}
		want.ObjectMeta = metav1.ObjectMeta{Namespace: want.Namespace, Name: want.Name, Labels: want.Labels, Annotations: want.Annotations}
		return []Write{{Before: have, After: released}, {After: want}}
	case !sameClass(have, want):
		return []Write{{Before: have, After: want}}
	default:
		return nil
	}
}
