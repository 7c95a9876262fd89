package actuator_test

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("MCM's collection of orphans", func() {
	var b *bench
	// Nodes are shared between the specs, so each Worker has a name and a cluster of its own.
	BeforeEach(func() {
		b = newBench()
		b.key.Name = b.key.Namespace
	})
	tagged := func(w *v1alpha1.Worker) { w.Spec.ClusterID, w.Spec.OwnerTag = w.Name, "fixed" }
	setStopped := func(stopped bool) change {
		return func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = stopped }
	}
	servingNode := func() *corev1.Node {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "stray-", Labels: map[string]string{v1alpha1.LabelWorker: b.key.Name}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		b.create(node)
		return node
	}
	mcmReplicas := func() int32 {
		b.pass()
		deployment := &appsv1.Deployment{ObjectMeta: b.named("machine-controller-manager")}
		Expect(b.read(deployment)).To(Succeed())
		return *deployment.Spec.Replicas
	}
	stalledOn := func(parts ...string) {
		GinkgoHelper()
		Eventually(b.pass).Should(stallOn(v1alpha1.ReasonVMsWithoutMachines, parts...))
	}
	stopThenStartWithStray := func() *corev1.Node {
		b.apply(b.managed())
		b.settle()
		b.edit(setStopped(true))
		Expect(mcmReplicas()).To(BeZero())
		node := servingNode()
		b.edit(setStopped(false))
		return node
	}

	It("does not start while a serving Node has no Machine, until that Node is drained", func() {
		node := stopThenStartWithStray()
		Expect(mcmReplicas()).To(BeZero())
		stalledOn(node.Name, "kubectl drain")
		Expect(mcmReplicas()).To(BeZero())
		b.patch(node, `{"spec":{"unschedulable":true}}`)
		Eventually(mcmReplicas).Should(BeEquivalentTo(1))
	})

	It("starts with a consent to the Nodes that were named, and to no others", func() {
		consent := func() {
			message := meta.FindStatusCondition(b.worker().Status.Conditions, v1alpha1.ConditionStalled).Message
			value := regexp.MustCompile(v1alpha1.AnnotationIgnoreNodes + `=(\w+)$`).FindStringSubmatch(message)
			Expect(value).To(HaveLen(2), message)
			b.edit(func(w *v1alpha1.Worker) {
				metav1.SetMetaDataAnnotation(&w.ObjectMeta, v1alpha1.AnnotationIgnoreNodes, value[1])
			})
		}
		stalledOn(stopThenStartWithStray().Name)
		consent()
		Eventually(mcmReplicas).Should(BeEquivalentTo(1))

		b.edit(setStopped(true))
		Expect(mcmReplicas()).To(BeZero())
		later := servingNode()
		b.edit(setStopped(false))
		stalledOn(later.Name)
	})

	It("stays off while a hibernated Worker follows an edit, whatever the Nodes are", func() {
		b.apply(b.managed(), func(w *v1alpha1.Worker) { w.Spec.Hibernated = true })
		asleep := has(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonHibernated)
		Eventually(b.step).Should(asleep)
		servingNode()
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Zones = []string{"north-a", "north-b"} })
		Eventually(func(g Gomega) {
			Expect(mcmReplicas()).To(BeZero())
			g.Expect(b.step()).To(asleep)
		}).Should(Succeed())
		Expect(b.groups()).To(HaveLen(2))
	})

	It("takes no notice of the Nodes of another Worker that has the same name", func() {
		other := newBench()
		other.apply()
		other.settle()
		machine := other.machines()[0]
		other.patch(&machine, `{"metadata":{"labels":{"node":"`+stopThenStartWithStray().Name+`"}}}`)
		Eventually(mcmReplicas).Should(BeEquivalentTo(1))
	})

	It("gets no class with a fixed tag that serving Nodes may have, as after the loss of the control cluster", func() {
		node := servingNode()
		b.apply(b.managed(), tagged)
		stalledOn(node.Name)
		Expect(b.classes()).To(BeEmpty())
		b.remove(node)
		b.settle()
	})

	It("gets no class with the tags of an MCM that runs in another namespace", func() {
		b.apply(b.managed(), tagged)
		b.settle()
		twin := newBench()
		twin.key.Name = b.key.Name
		twin.apply(tagged)
		Expect(twin.pass()).To(stallOn(v1alpha1.ReasonTagsTaken, b.key.String()))
		// A move takes the Worker away, and leaves its MCM.
		moved := b.worker()
		b.patch(moved, `{"metadata":{"finalizers":null}}`)
		b.remove(moved)
		Expect(twin.pass()).To(stallOn(v1alpha1.ReasonVMsWithoutMachines, "namespace "+b.key.Namespace))
		Expect(twin.classes()).To(BeEmpty())

		Expect(env.Client.DeleteAllOf(b.ctx, &appsv1.Deployment{}, client.InNamespace(b.key.Namespace))).To(Succeed())
		twin.pass()
		Expect(twin.classes()).To(HaveLen(1))
	})
})
