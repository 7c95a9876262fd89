package faults_test

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tendNodes plays the kubelets and MCM's driver: each running machine has a Ready Node with the Machine's template.
// A Node goes before its Machine does.
func (r *run) tendNodes(machines []machinev1.Machine) {
	for name := range r.nodes {
		if !slices.ContainsFunc(machines, func(machine machinev1.Machine) bool { return machine.Labels[machinev1.NodeLabelKey] == name }) {
			r.must(env.Client.Delete(r.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
			delete(r.nodes, name)
		}
	}
	for _, machine := range machines {
		name, template := machine.Labels[machinev1.NodeLabelKey], *machine.Spec.NodeTemplateSpec.DeepCopy()
		applied, joined := r.nodes[name]
		if machine.Status.CurrentStatus.Phase != machinev1.MachineRunning || joined && equality.Semantic.DeepEqual(applied, template) {
			continue
		}
		r.nodes[name] = *template.DeepCopy()
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if joined {
			r.must(env.Client.Get(r.ctx, client.ObjectKeyFromObject(node), node))
		} else {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			r.must(env.Client.Create(r.ctx, node))
		}
		// This also takes off the taint with which the API server admits every Node.
		node.Labels, node.Annotations, node.Spec.Taints = template.Labels, template.Annotations, template.Spec.Taints
		r.must(env.Client.Update(r.ctx, node))
	}
}
