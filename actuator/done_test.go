package actuator_test

import (
	"context"
	"errors"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("stale-done", func() {
	var b *bench
	var cache client.Client
	BeforeEach(func() {
		b = newBench()
		b.apply(bounds(1, 3))
		b.settle()
		cache = b.frozenCache()
	})
	useCache := func(fresh client.Reader) {
		b.options.Client, b.options.Fresh = cache, fresh
		b.restart()
	}
	// After this the cache shows just what the spec asks for, while a machine of image B runs.
	thereAndBack := func() {
		b.edit(image("B"))
		b.pass()
		b.deliver()
		b.edit(image("A"))
	}

	It("is never Ready for a new image while the cache shows the old, settled group", func() {
		useCache(env.Client)
		b.edit(image("B"))
		for range 3 {
			Expect(b.pass()).To(And(beRolling(), Not(beReady())))
		}
	})

	It("is not Ready after a revert that the cache has slept through", func() {
		thereAndBack()
		useCache(env.Client)
		for range 3 {
			Expect(b.pass()).To(And(beRolling(), Not(beReady())))
		}
	})

	It("would be fooled by that cache without the uncached reads", func() {
		thereAndBack()
		useCache(cache)
		Expect(b.pass()).To(beReady())
	})

	It("is not Ready for a new generation while the cache misses a machine's deletion", func() {
		b.remove(&b.machines()[0])
		useCache(env.Client)
		b.edit(bounds(1, 4))
		Expect(b.pass()).To(waitBecause(v1alpha1.ReasonProgressing))
	})

	It("stays in the roll while the cache misses an old Machine that is terminating", func() {
		old := b.machines()[0]
		b.edit(image("B"))
		b.pass()
		b.deliver()
		b.retire()
		cache = b.frozenCache()
		old.ResourceVersion, old.UID = "", ""
		b.create(&old)
		b.remove(&old)
		useCache(env.Client)
		Expect(b.pass()).To(And(beRolling(), Not(beReady())))
		b.patch(&old, `{"metadata":{"finalizers":null}}`)
		Eventually(b.pass).Should(beReady())
	})

	It("deletes no class that only the cache shows as unused", func() {
		b.edit(image("B"))
		b.beforeWrite = func(object client.Object) {
			if _, isGroup := object.(*machinev1.MachineDeployment); isGroup {
				cache = b.frozenCache() // It has the new class, and the MD that does not use it yet.
			}
		}
		b.pass()
		b.beforeWrite = nil
		b.deliver()
		b.edit(image("A"))
		useCache(env.Client)
		b.pass()
		Expect(b.classes()).To(HaveLen(2))
	})

	It("reports the roll before it changes the group", func() {
		var seen []*v1alpha1.Worker
		b.beforeWrite = func(object client.Object) {
			if _, isGroup := object.(*machinev1.MachineDeployment); isGroup {
				seen = append(seen, b.worker())
			}
		}
		b.edit(image("B"))
		b.pass()
		Expect(seen).To(ConsistOf(And(beRolling(), waitBecause(v1alpha1.ReasonRolling))))
	})

	It("withdraws Ready before it scales the group", func() {
		var seen []*v1alpha1.Worker
		b.beforeWrite = func(object client.Object) {
			if _, isGroup := object.(*machinev1.MachineDeployment); isGroup {
				seen = append(seen, b.worker())
			}
		}
		b.edit(bounds(2, 3))
		b.pass()
		Expect(seen).To(ConsistOf(waitBecause(v1alpha1.ReasonProgressing)))
	})

	It("leaves the group alone while it cannot report the roll", func() {
		before := b.groups()
		b.options.Client = interceptor.NewClient(env.Client, interceptor.Funcs{
			SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
				return errors.New("refused")
			},
		})
		b.restart()
		b.edit(image("B"))
		b.pass()
		Expect(b.groups()).To(Equal(before))
	})
})

var _ = DescribeTable("autoscaler: at 6, it writes 4 during a pass that", func(edit change) {
	b := newBench()
	b.apply(bounds(2, 10))
	b.settle()
	b.patch(&b.groups()[0], `{"spec":{"replicas":6}}`)
	b.settle()
	b.beforeWrite = func(object client.Object) {
		if _, isGroup := object.(*machinev1.MachineDeployment); isGroup {
			b.patch(&b.groups()[0], `{"spec":{"replicas":4}}`)
			b.beforeWrite = nil
		}
	}
	b.edit(edit)
	before := b.groups()[0].Generation
	// A group is lowered only after some passes, which read the pods and mark a machine.
	Eventually(func() bool {
		b.pass()
		return b.beforeWrite == nil
	}).Should(BeTrue())
	for range 3 {
		Expect(b.groups()[0].Spec.Replicas).To(BeEquivalentTo(4))
		b.pass()
	}
	Eventually(b.pass).Should(HaveField("Status.Desired", int32(4))) // Counts alone are written once a second.
	Expect(b.groups()[0].Generation).To(BeNumerically(">", before))
},
	Entry("changes a label", func(w *v1alpha1.Worker) { w.Spec.Pools[0].Labels = v1alpha1.Labels{"tier": "web"} }),
	Entry("starts a roll", image("B")),
	Entry("would lower it to 5", bounds(2, 5)),
)

var _ = Describe("A Worker's life", func() {
	It("reads to kstatus as it should, with an Event for each transition", func() {
		b := newBench()
		Expect(kstatusOf(b.apply(b.managed()))).To(Equal(status.InProgressStatus), "before any pass")
		Expect(kstatusOf(b.pass())).To(Equal(status.InProgressStatus))
		Expect(b.worker()).To(has(v1alpha1.ConditionRollingUpdate, metav1.ConditionFalse, v1alpha1.ReasonNoRollingUpdate))
		b.settle()
		Expect(kstatusOf(b.worker())).To(Equal(status.CurrentStatus))
		Expect(b.events()).To(ConsistOf(HavePrefix("Normal Available")))

		b.edit(image("B"))
		Expect(kstatusOf(b.worker())).To(Equal(status.InProgressStatus), "before the pass")
		Expect(kstatusOf(b.pass())).To(Equal(status.InProgressStatus))
		b.settle()
		Expect(b.events()).To(ContainElements(HavePrefix("Normal Rolling "), HavePrefix("Normal RollFinished"), HavePrefix("Normal Available")))
		Expect(b.classes()).To(HaveLen(1))

		b.edit(namingSecrets)
		Expect(kstatusOf(b.pass())).To(Equal(status.FailedStatus))
		Expect(b.events()).To(ContainElement(HavePrefix("Warning SecretMissing")))
		b.remove(b.worker())
		Expect(kstatusOf(b.pass())).To(Equal(status.TerminatingStatus))
	})

	It("writes nothing once settled, also after a restart or the loss of its status", func() {
		b := newBench()
		b.apply(b.managed(), b.withSecrets(), bounds(4, 9), func(w *v1alpha1.Worker) {
			p := &w.Spec.Pools[0]
			p.Zones, p.Fallbacks = []string{"north-c", "north-a", "north-b"}, []v1alpha1.Fallback{{MachineType: "large"}}
			p.Labels, p.Taints = v1alpha1.Labels{"tier": "web"}, []v1alpha1.Taint{{Key: "b", Effect: "NoSchedule"}, {Key: "a", Effect: "NoExecute"}}
			p.MachineDeployment.Annotations, p.MachineDeployment.SecretLabels = v1alpha1.Annotations{"a": "b"}, v1alpha1.Labels{"c": "d"}
		})
		b.settle()
		b.events()
		for range 2 {
			Expect(b.actuator.Reconcile(b.ctx, b.key)).To(BeZero(), "it asks to be woken")
			b.restart()
		}
		Expect(b.writes).To(BeEmpty())
		Expect(b.events()).To(BeEmpty())

		w := b.worker()
		w.Status = v1alpha1.WorkerStatus{ObservedGeneration: -1}
		Expect(env.Client.Status().Update(b.ctx, w)).To(Succeed())
		Expect(b.pass()).To(beReady())
		Expect(b.writes).To(ConsistOf(HavePrefix("status")))
	})

	It("writes nothing but status while suspended, even when deleted", func() {
		b := newBench()
		b.apply(b.managed(), b.withSecrets())
		b.settle()
		b.edit(image("B"), func(w *v1alpha1.Worker) { w.Spec.Suspend = true })
		b.putSecret("cloud", "token", "new "+marker)
		b.remove(&b.classes()[0])
		Expect(b.pass()).To(waitBecause(v1alpha1.ReasonSuspended))
		b.remove(b.worker())
		Expect(b.pass()).To(waitBecause(v1alpha1.ReasonDeleting, "spec.suspend"))
		Expect(b.writes).To(HaveEach(HavePrefix("status")))
	})
})
