package classes

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Render returns the user data and the writes that keep a group's classes as they should be.
func Render(p *draft.Pool, g *draft.Group) (data []effect.UserData, writes []effect.Write) {
	defer clear(p.Described) // Each description repeats the providerConfig, and a Worker may have a thousand groups.
	for _, name := range g.ClassesInUse() {
		if class := wantedObject(p, g, name); class != nil {
			data, writes = append(data, userData(p, g, class)...), append(writes, writesFor(p.World.Classes[name], class)...)
		}
	}
	return data, writes
}

// Describe asks the backend for a class of the group, once in a pass.
func Describe(p *draft.Pool, g *draft.Group, name string, inputs revision.Inputs) (providers.Class, error) {
	if described, done := p.Described[name]; done {
		return described, nil
	}
	pool := inputs.Onto(*p.Spec)
	pool.NodeTemplate = nil
	if g.Choice != nil && inputs.MachineType == g.Choice.Inputs.MachineType {
		pool.NodeTemplate = g.Choice.NodeTemplate
	}
	spec := p.Worker.Spec
	described, err := p.Backend.Describe(providers.Request{
		ClusterID: spec.ClusterID, OwnerTag: p.OwnerTag, Region: spec.Region, Zone: g.Record.Zone, ProviderConfig: spec.ProviderConfig, Pool: pool,
	})
	if err == nil {
		p.Described[name] = described
	}
	return described, err
}

// wantedObject returns one class of a group as it should be, or nil for one that is not ours.
func wantedObject(p *draft.Pool, g *draft.Group, name string) *machinev1.MachineClass {
	have := p.World.Classes[name]
	inputs, known := g.Classes[name]
	class := &machinev1.MachineClass{ObjectMeta: metav1.ObjectMeta{Namespace: p.Worker.Namespace, Name: name}}
	switch {
	case have != nil && !known && !world.Owns(p.Worker, have):
		return nil
	case have != nil:
		class = have.DeepCopy()
	case p.Spec == nil, !known && !g.AnyMachine(func(machine world.Machine) bool { return machine.Class() == name }):
		return nil
	case !known:
		inputs = p.Inputs // MCM cannot even delete a machine without its class, so any class is better than none.
	}
	if p.Spec != nil && name == g.WantedClass && len(p.Spec.MachineDeployment.ClassLabels) > 0 {
		class.Labels = labels.Merge(class.Labels, p.Spec.MachineDeployment.ClassLabels.Strings())
	}
	world.Claim(p.Worker, &class.ObjectMeta)
	g.Record.Label(&class.ObjectMeta)
	class.Annotations[v1alpha1.AnnotationOwnerTag], class.Annotations[v1alpha1.AnnotationCluster] = p.OwnerTag, world.ClusterOf(p.Worker)
	recordPlace(p.Pass, class)
	if known {
		p.Codec.Write(class.Annotations, inputs)
	}
	if p.Worker.Spec.SecretRef != nil {
		class.CredentialsSecretRef = &corev1.SecretReference{Namespace: class.Namespace, Name: effect.CredentialsName(p.Worker)}
	}
	if p.Spec != nil && (known || have == nil) && !fill(p, g, class, inputs) && have == nil {
		return nil
	}
	// A deletion goes on even if the Worker's credentials are for another account, so the class keeps those that reach its VMs.
	if p.Mode() == draft.ModeDeleted && have != nil {
		class.CredentialsSecretRef = have.CredentialsSecretRef.DeepCopy()
	}
	return class
}

// fill puts in what the backend describes. An earlier revision that can no longer be described, say in a dropped zone, stays as it is.
func fill(p *draft.Pool, g *draft.Group, class *machinev1.MachineClass, inputs revision.Inputs) bool {
	described, err := Describe(p, g, class.Name, inputs)
	if err != nil {
		if class.Name == g.WantedClass && g.Choice != nil {
			p.Break(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("pool %s, zone %q: %v", p.Name, g.Record.Zone, err))
		}
		return false
	}
	if have, _ := storedInputs(p, class.Name); !have.Equal(inputs) {
		if losesVMs(p, g, class, described) {
			p.Break(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("the adopted class %s has other tags or another place than the Worker, and would lose "+
				"sight of its VMs if it took this change: change rollout.trigger too, which replaces them", class.Name))
			return false
		}
		delete(class.Annotations, v1alpha1.AnnotationAdopted) // With OnTrigger, a change must reach an adopted class too.
	}
	if !Adopted(class) {
		class.Provider = described.Provider
		if !sameJSON(class.ProviderSpec.Raw, described.ProviderSpec) {
			class.ProviderSpec = runtime.RawExtension{Raw: described.ProviderSpec}
		}
		if p.Worker.Spec.SecretRef == nil {
			class.CredentialsSecretRef = nil
		}
	}
	if _, unusable := p.UnusableUserData[inputs.UserData()]; !unusable && (!Adopted(class) || inputs.UserDataSecretRef != nil) {
		class.SecretRef = &corev1.SecretReference{Namespace: class.Namespace, Name: userDataName(class)}
	}
	if !Adopted(class) || class.NodeTemplate == nil || g.Choice != nil && g.Choice.NodeTemplate != nil {
		class.NodeTemplate = capacity(p, g, class.NodeTemplate, inputs, described)
	}
	return true
}

// capacity returns what an autoscaler reads of a class. It is always whole, since MCM stalls without cpu, gpu, memory or a zone.
func capacity(p *draft.Pool, g *draft.Group, have *machinev1.NodeTemplate, inputs revision.Inputs, described providers.Class) *machinev1.NodeTemplate {
	zero := *resource.NewQuantity(0, resource.DecimalSI)
	template := &machinev1.NodeTemplate{
		Capacity:     corev1.ResourceList{corev1.ResourceCPU: zero, corev1.ResourceMemory: zero, "gpu": zero},
		InstanceType: inputs.MachineType, Architecture: new(inputs.Onto(*p.Spec).Architecture),
		Region: p.Worker.Spec.Region, Zone: cmp.Or(g.Record.Zone, p.Worker.Spec.Region),
	}
	maps.Copy(template.Capacity, described.Capacity)
	switch ofWantedType := g.Choice != nil && inputs.MachineType == g.Choice.Inputs.MachineType; {
	case ofWantedType && g.Choice.NodeTemplate != nil:
		maps.Copy(template.Capacity, g.Choice.NodeTemplate.Capacity)
		template.VirtualCapacity = maps.Clone(g.Choice.NodeTemplate.VirtualCapacity)
	case !ofWantedType && have != nil: // The spec's capacity describes another type by now.
		maps.Copy(template.Capacity, have.Capacity)
		template.VirtualCapacity = maps.Clone(have.VirtualCapacity)
	}
	if have != nil && maps.EqualFunc(have.Capacity, template.Capacity, resource.Quantity.Equal) {
		template.Capacity = have.Capacity // The same spelling keeps the comparison of the classes quick.
	}
	return template
}

// writesFor returns what brings a class from have to want. One that was deleted by hand hangs on MCM's finalizer, so it is let go and made again.
func writesFor(have, want *machinev1.MachineClass) []effect.Write {
	switch {
	case have == nil:
		return []effect.Write{{After: want}}
	case have.DeletionTimestamp != nil:
		freed := have.DeepCopy()
		if freed.Finalizers = slices.DeleteFunc(freed.Finalizers, func(f string) bool { return f == world.FinalizerManager }); len(freed.Finalizers) > 0 {
			return nil // Someone else holds the class, and it works meanwhile.
		}
		want.ObjectMeta = metav1.ObjectMeta{Namespace: want.Namespace, Name: want.Name, Labels: want.Labels, Annotations: want.Annotations}
		return []effect.Write{{Before: have, After: freed}, {After: want}}
	case !Same(have, want):
		return []effect.Write{{Before: have, After: want}}
	default:
		return nil
	}
}

// Same compares what a plan sets of a class.
func Same(a, b *machinev1.MachineClass) bool {
	return mcmspec.SameMeta(&a.ObjectMeta, &b.ObjectMeta) && a.Provider == b.Provider && bytes.Equal(a.ProviderSpec.Raw, b.ProviderSpec.Raw) &&
		mcmspec.Same(a.SecretRef, b.SecretRef) && mcmspec.Same(a.CredentialsSecretRef, b.CredentialsSecretRef) && mcmspec.Same(a.NodeTemplate, b.NodeTemplate)
}

// sameJSON compares by value, since the API server sorts the keys.
func sameJSON(a, b []byte) bool {
	var left, right map[string]any
	return bytes.Equal(a, b) || utiljson.Unmarshal(a, &left) == nil && utiljson.Unmarshal(b, &right) == nil && reflect.DeepEqual(left, right)
}

// Unused returns the writes that remove our classes that nothing needs, and names the Secrets of all classes.
func Unused(w *draft.Pass) (removals []effect.Write, secrets []string) {
	needed, unreadable := sets.New[string](), sets.New[record.Key]()
	for _, foreign := range w.World.Foreign {
		needed.Insert(foreign.ClassNames()...)
	}
	for _, machine := range w.World.Loose {
		needed.Insert(machine.Class())
	}
	for _, p := range w.Pools {
		for _, g := range p.Groups {
			// A record that cannot be read may name any class of its group as the way back.
			if needed.Insert(g.ClassesInUse()...); g.Unreadable != nil {
				unreadable.Insert(g.Record.Key)
			}
			// A manager that died while it began this group's roll has left these, and its successor will want them again.
			if g.Choice != nil && p.InRoll && p.Mode() == draft.ModeActive && p.Halt == nil {
				needed.Insert(g.WantedClass)
				secrets = append(secrets, g.WantedClass)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.World.Classes)) {
		class := w.World.Classes[name]
		if class.SecretRef != nil {
			secrets = append(secrets, class.SecretRef.Name)
		}
		if world.Owns(w.Worker, class) && !needed.Has(name) && !unreadable.Has(record.KeyOf(class)) && class.DeletionTimestamp == nil {
			removals = append(removals, effect.Write{Before: class})
		}
	}
	return removals, secrets
}
