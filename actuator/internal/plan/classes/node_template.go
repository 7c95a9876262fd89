package classes

import (
	"cmp"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// NodeTemplate returns what MCM keeps on the Nodes of a group's wanted class.
func NodeTemplate(p *draft.Pool, g *draft.Group) (node mcmspec.NodeTemplate) {
	inputs := g.Classes[g.WantedClass]
	described, _ := Describe(p, g, g.WantedClass, inputs) // Render reports the error.
	node.Labels = map[string]string{}
	maps.Copy(node.Labels, described.NodeLabels)
	maps.Copy(node.Labels, p.Spec.Labels.Strings())
	node.Labels[v1alpha1.LabelWorker], node.Labels[v1alpha1.LabelPool] = p.Worker.Name, p.Name
	node.Labels[v1alpha1.LabelCapacityType] = string(inputs.Capacity())
	node.Annotations, node.Spec.Taints = maps.Clone(p.Spec.Annotations), taintsFor(p, g)
	if kept := g.Record.Inherited; kept != nil && kept.Class == g.Class() {
		kept.Node = inherit(&node, &kept.Node)
	}
	slices.SortFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return node
}

// inherit adds to node what an adopted MD had and the pool does not set, and returns that part. Once the pool has set a key, it is the pool's to remove.
func inherit(node, from *mcmspec.NodeTemplate) (rest mcmspec.NodeTemplate) {
	for key, value := range from.Labels {
		if !metav1.HasLabel(node.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
			metav1.SetMetaDataLabel(&rest.ObjectMeta, key, value)
		}
	}
	for key, value := range from.Annotations {
		if !metav1.HasAnnotation(node.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
			metav1.SetMetaDataAnnotation(&rest.ObjectMeta, key, value)
		}
	}
	rest.Spec.Taints = seq.Where(from.Spec.Taints, func(taint corev1.Taint) bool { return !record.Leftovers{Taints: node.Spec.Taints}.HasTaint(taint) })
	node.Spec.Taints = append(node.Spec.Taints, rest.Spec.Taints...)
	return rest
}

// userData describes the copy that a class reads, with the labels and taints of the machines that use it.
func userData(p *draft.Pool, g *draft.Group, class *machinev1.MachineClass) []effect.UserData {
	if p.Spec == nil || class.SecretRef == nil || class.SecretRef.Name != userDataName(class) {
		return nil
	}
	inputs, known := g.Classes[class.Name]
	if !known {
		inputs = p.Inputs
	}
	node := g.NodeTemplate()
	switch i := slices.IndexFunc(g.Sets, func(set *world.Set) bool { return set.Class() == class.Name }); {
	case class.Name == g.Class():
	case i >= 0:
		node = g.Sets[i].NodeTemplate()
	case g.Record.Roll != nil && g.Record.Roll.Class == class.Name:
		node = g.Record.Roll.Node
	case g.Stored.Roll != nil && g.Stored.Roll.Class == class.Name:
		node = g.Stored.Roll.Node // The roll ends in this plan, and its way back stays as it is until that is stored.
	}
	// MCM could not take off a repelling taint that came with the user data.
	taints := slices.Clone(mcmspec.WithRepelling(node, false).Spec.Taints)
	if p.Spec.StartupGate != nil {
		taints = append(taints, corev1.Taint{Key: v1alpha1.TaintStartupGate, Effect: corev1.TaintEffectNoSchedule})
	}
	return []effect.UserData{{
		Name: class.SecretRef.Name, Source: inputs.UserData(), Labels: p.Spec.MachineDeployment.SecretLabels.Strings(),
		KubernetesVersion: inputs.KubernetesVersion, NodeLabels: node.Labels, NodeTaints: taints, Outdated: class.Name != g.WantedClass,
	}}
}

// userDataName keeps clear of the Secret that an adopted class came with, which is often named like it.
func userDataName(class *machinev1.MachineClass) string {
	if name := class.Name + "-furrow"; Adopted(class) || class.SecretRef != nil && class.SecretRef.Name == name {
		return name
	}
	return class.Name
}
