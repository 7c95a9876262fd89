package oracle_test

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers"
)

// group is what a worker controller makes of one pool in one zone.
type group struct {
	Minimum, Maximum, Priority int32
	Labels, Annotations        map[string]string
	NodeLabels, NodeNotes      map[string]string
	Taints                     []corev1.Taint
	Provider                   string
	ClassLabels                map[string]string
	Template                   *machinev1.NodeTemplate
	Spec                       document
}

// answer holds the groups by the names of their MachineDeployments.
type answer map[string]*group

func (g *group) readClass(class *machinev1.MachineClass) {
	g.Provider, g.ClassLabels, g.Template = class.Provider, class.Labels, class.NodeTemplate
	Expect(json.Unmarshal(class.ProviderSpec.Raw, &g.Spec)).To(Succeed())
}

// newDelegate is a provider extension's own way to make one.
type newDelegate func(client.Client, *extensionsv1alpha1.Worker, *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error)

// seed has what a delegate reads, and takes what it writes.
func newSeed() client.Client {
	scheme := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{corev1.AddToScheme, machinev1.AddToScheme, extensionsv1alpha1.AddToScheme, v1alpha1.AddToScheme} {
		Expect(add(scheme)).To(Succeed())
	}
	userData := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "osc"}, Data: map[string][]byte{"cloud_config": []byte("#!/bin/sh")}}
	return fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(clienttesting.NewObjectTracker(scheme, kubernetes.SeedCodec.UniversalDecoder())).WithObjects(userData).Build()
}

func (d newDelegate) generate(ctx context.Context, seed client.Client, s shoot) (genericactuator.WorkerDelegate, worker.MachineDeployments) {
	delegate, err := d(seed, s.worker.DeepCopy(), &extensionscontroller.Cluster{Shoot: s.shoot.DeepCopy(), CloudProfile: s.profile.DeepCopy()})
	Expect(err).NotTo(HaveOccurred())
	deployments, err := delegate.GenerateMachineDeployments(ctx)
	Expect(err).NotTo(HaveOccurred())
	return delegate, deployments
}

// answer leaves the seed with the Shoot's classes, and with MachineDeployments as in a hibernation.
func (d newDelegate) answer(ctx context.Context, seed client.Client, s shoot) answer {
	delegate, deployments := d.generate(ctx, seed, s)
	Expect(delegate.DeployMachineClasses(ctx)).To(Succeed())
	all := answer{}
	for _, md := range deployments {
		g := &group{
			Minimum: md.Minimum, Maximum: md.Maximum, Priority: ptr.Deref(md.Priority, 0), Labels: map[string]string{constants.LabelWorkerPool: md.PoolName},
			Annotations: md.ClusterAutoscalerAnnotations, NodeLabels: md.Labels, NodeNotes: md.Annotations, Taints: md.Taints,
		}
		class := &machinev1.MachineClass{}
		Expect(seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: md.ClassName}, class)).To(Succeed())
		g.readClass(class)
		all[md.Name] = g

		stored, named := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: md.Name}}, map[string]string{"name": md.Name}
		stored.Spec.Selector, stored.Spec.Template.Labels, stored.Spec.Strategy = &metav1.LabelSelector{MatchLabels: named}, named, md.Strategy
		spec := &stored.Spec.Template.Spec
		spec.Class, spec.NodeTemplateSpec.Labels, spec.NodeTemplateSpec.Spec.Taints = machinev1.ClassSpec{Kind: "MachineClass", Name: md.ClassName}, maps.Clone(md.Labels), md.Taints
		Expect(seed.Create(ctx, stored)).To(Succeed())
	}
	return all
}

// rolls reports whether a MachineDeployment of the first pool gets a class of another name, or the pool keeps none of them.
func rolls(before, after worker.MachineDeployments) bool {
	kept := false
	for _, md := range before {
		if now := after.FindByName(md.Name); now != nil && md.PoolName == before[0].PoolName {
			if kept = true; now.ClassName != md.ClassName {
				return true
			}
		}
	}
	return !kept
}

func encode[T any](value T) runtime.RawExtension {
	raw, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return runtime.RawExtension{Raw: raw}
}

// translated returns Furrow's Worker for a Shoot. Running is the one that it had before, or nil.
func translated(backend translate.Backend, s shoot, running *v1alpha1.Worker) *v1alpha1.Worker {
	result, err := translate.Worker(s.worker, translate.Cluster{Shoot: s.shoot, RawProfile: encode(s.profile)}, backend, translate.RunningIn(running, nil, nil))
	Expect(err).NotTo(HaveOccurred())
	return result.Inner
}

func furrowsAnswer(backend providers.Backend, inner *v1alpha1.Worker) answer {
	backends := providers.NewRegistry(backend)
	objects, err := actuator.Render(inner, backends)
	Expect(err).NotTo(HaveOccurred())
	all, classes := answer{}, map[string]*machinev1.MachineClass{}
	for _, object := range objects {
		switch object := object.(type) {
		case *machinev1.MachineClass:
			classes[object.Name] = object
		case *machinev1.MachineDeployment:
			node := object.Spec.Template.Spec.NodeTemplateSpec
			g := &group{Labels: object.Labels, Annotations: object.Annotations, NodeLabels: node.Labels, NodeNotes: node.Annotations, Taints: node.Spec.Taints}
			g.readClass(classes[object.Spec.Template.Spec.Class.Name])
			all[object.Name] = g
		}
	}
	for _, bounds := range actuator.RenderBounds(inner, backends) {
		g := all[bounds.Name]
		g.Minimum, g.Maximum, g.Priority = bounds.Minimum, bounds.Maximum, bounds.Priority
	}
	// Furrow's own labels and annotations come on top of Gardener's.
	for _, g := range all {
		for _, entries := range []map[string]string{g.Labels, g.Annotations, g.NodeLabels, g.NodeNotes, g.ClassLabels} {
			maps.DeleteFunc(entries, func(key, _ string) bool { return strings.HasPrefix(key, "furrow.dev/") })
		}
	}
	return all
}
