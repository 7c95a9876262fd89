package actuator_test

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

func controlledBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, machinev1.SchemeGroupVersion.WithKind(kind))}
}

// deliver writes what MCM would once the machines of every MD's template run. It removes nothing.
func (b *bench) deliver() {
	GinkgoHelper()
	for _, md := range b.groups() {
		set := &machinev1.MachineSet{ObjectMeta: b.named(md.Spec.Template.Spec.Class.Name)}
		exists := b.read(set) == nil
		set.OwnerReferences, set.Labels = controlledBy(&md, "MachineDeployment"), md.Spec.Template.Labels
		set.Spec = machinev1.MachineSetSpec{Replicas: md.Spec.Replicas, Selector: md.Spec.Selector, Template: md.Spec.Template}
		if exists {
			Expect(env.Client.Update(b.ctx, set)).To(Succeed())
		} else {
			b.create(set)
		}
		for i := range md.Spec.Replicas {
			machine := &machinev1.Machine{ObjectMeta: b.named(fmt.Sprint(set.Name, "-", i)), Spec: md.Spec.Template.Spec}
			if b.read(machine) == nil {
				continue
			}
			machine.OwnerReferences, machine.Labels = controlledBy(set, "MachineSet"), md.Spec.Template.Labels
			machine.Finalizers, machine.Spec.ProviderID = []string{world.FinalizerManager}, "sim:///"+machine.Name
			b.create(machine)
			machine.Status.CurrentStatus.Phase = machinev1.MachineRunning
			Expect(env.Client.Status().Update(b.ctx, machine)).To(Succeed())
		}
		md.Status.ObservedGeneration = md.Generation
		Expect(env.Client.Status().Update(b.ctx, &md)).To(Succeed())
	}
}

// retire removes the sets and Machines that no MD's template asks for.
func (b *bench) retire() {
	GinkgoHelper()
	groups := b.groups()
	wanted := func(class string) bool {
		return slices.ContainsFunc(groups, func(md machinev1.MachineDeployment) bool { return md.Spec.Template.Spec.Class.Name == class })
	}
	for _, set := range listIn[machinev1.MachineSetList](b).Items {
		if !wanted(set.Name) {
			b.remove(&set)
		}
	}
	surplus := func(machine machinev1.Machine) bool {
		return slices.ContainsFunc(groups, func(md machinev1.MachineDeployment) bool {
			return machine.Name == fmt.Sprint(md.Spec.Template.Spec.Class.Name, "-", md.Spec.Replicas)
		})
	}
	for _, machine := range b.machines() {
		if !wanted(machine.Spec.Class.Name) || surplus(machine) {
			b.patch(&machine, `{"metadata":{"finalizers":null}}`)
			b.remove(&machine)
		}
	}
}

// step is one pass and an MCM that does everything at once.
func (b *bench) step() *v1alpha1.Worker {
	GinkgoHelper()
	w := b.pass()
	b.deliver()
	b.retire()
	return w
}

// settle steps until the Worker is Ready, its target is identified, and a pass has nothing to write.
func (b *bench) settle() {
	GinkgoHelper()
	Eventually(b.step).Should(beReady())
	Eventually(func(g Gomega) {
		b.writes = nil
		if b.pass().Spec.KubeconfigSecretRef != nil {
			copied := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: b.named(b.key.Name + "-furrow-kubeconfig")}
			g.Expect(b.read(copied)).To(Succeed())
			g.Expect(copied.Annotations["furrow.dev/cluster-uid"]).NotTo(BeEmpty())
		}
		g.Expect(b.writes).To(BeEmpty())
	}).Should(Succeed())
}

// frozenCache returns a client whose lists of MCM's objects stay as they are now.
func (b *bench) frozenCache() client.Client {
	snapshot := fake.NewClientBuilder().WithScheme(env.Scheme).WithLists(
		listIn[machinev1.MachineDeploymentList](b), listIn[machinev1.MachineSetList](b), listIn[machinev1.MachineList](b), listIn[machinev1.MachineClassList](b),
	).Build()
	return interceptor.NewClient(b.spy(), interceptor.Funcs{
		List: func(ctx context.Context, live client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if kind, err := live.GroupVersionKindFor(list); err == nil && kind.Group == machinev1.GroupName {
				return snapshot.List(ctx, list, opts...)
			}
			return live.List(ctx, list, opts...)
		},
	})
}
