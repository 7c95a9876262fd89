package actuator_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

var _ = Describe("A forced drain", func() {
	DescribeTable("deletes a node's pods only while the node is still that machine's", func(machineGone bool) {
		b := newBench()
		b.apply(b.managed())
		b.settle()
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: b.key.Namespace}}
		pod := &corev1.Pod{ObjectMeta: b.named("web"), Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "web", Image: "web"}}}}
		b.create(node, pod)
		machine := &b.machines()[0]
		machine.Labels[machinev1.NodeLabelKey], machine.Labels[world.LabelForceDeletion] = node.Name, "True"
		Expect(env.Client.Update(b.ctx, machine)).To(Succeed())
		machine.Status.CurrentStatus.Phase, machine.Status.LastOperation.Description = machinev1.MachineTerminating, "Initiate node drain"
		Expect(env.Client.Status().Update(b.ctx, machine)).To(Succeed())
		b.remove(machine)
		// With a verdict to change, the pass would read past the cache.
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Suspend = true })
		b.pass()
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Suspend = false })
		w := b.worker()
		w.Status.ObservedGeneration = w.Generation
		Expect(env.Client.Status().Update(b.ctx, w)).To(Succeed())

		answered := make(chan struct{}, 10)
		b.options.Client, b.options.Wake = b.frozenCache(), func(types.NamespacedName) { answered <- struct{}{} }
		b.restart()
		if machineGone {
			b.patch(machine, `{"metadata":{"finalizers":null}}`)
		}
		b.pass()
		Eventually(answered).Should(Receive())
		Expect(b.read(pod) == nil && pod.DeletionTimestamp == nil).To(Equal(machineGone))
	}, Entry("the machine is there", false), Entry("only the cache still has the machine", true))
})

var _ = Describe("A deleted Worker that another finalizer holds", func() {
	It("is left alone once Furrow has let it go", func() {
		b := newBench()
		b.apply(policy(v1alpha1.DeletionPolicyOrphan), func(w *v1alpha1.Worker) { w.Finalizers = []string{"example.com/backup"} })
		b.settle()
		b.remove(b.worker())
		Expect(b.pass().Finalizers).To(ConsistOf("example.com/backup"))
		b.writes = nil
		Expect(b.actuator.Reconcile(b.ctx, b.key)).To(BeZero())
		Expect(b.writes).To(BeEmpty())
	})
})
