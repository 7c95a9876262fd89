package faults_test

import (
	"maps"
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
		node.Labels, node.Annotations = withChanges(node.Labels, applied.Labels, template.Labels), withChanges(node.Annotations, applied.Annotations, template.Annotations)
		node.Spec.Taints = template.Spec.Taints
		r.must(env.Client.Update(r.ctx, node))
	}
}

// withChanges leaves what others have put on a Node, as MCM does.
func withChanges(have, was, want map[string]string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, have)
	for key := range was {
		delete(next, key)
	}
	maps.Copy(next, want)
	return next
}

func (r *run) node(name string) *corev1.Node {
	node := &corev1.Node{}
	r.must(env.Client.Get(r.ctx, client.ObjectKey{Name: name}, node))
	return node
}

// cordoned counts the run's Nodes that take no pods, or are out of the load balancers.
func (r *run) cordoned() (count int) {
	for name := range r.nodes {
		if node := r.node(name); node.Spec.Unschedulable || metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
			count++
		}
	}
	return count
}
