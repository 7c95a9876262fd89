package gardener

import (
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	processing  = core.LastOperationStateProcessing
	success     = core.LastOperationStateSucceeded
	erroneous   = core.LastOperationStateError
	reconciling = core.LastOperationTypeReconcile
)

var _ = Describe("The contract with gardenlet", func() {
	It("applies a spec only when asked to, and writes nothing at rest", func() {
		s := newSeed()
		Expect(s.pass()).To(BeEmpty())
		s.ask(constants.GardenerOperationWaitForState)
		Expect(s.pass()).To(BeEmpty())

		s = created()
		Expect(s.operation()).To(And(be(core.LastOperationTypeCreate, success), HaveField("Progress", int32(100))))
		Expect(s.worker().Finalizers).To(ConsistOf(finalizer))
		Expect(s.inner().Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationAdopt, string(s.inner().UID)), "leftover Secrets must not need a person")
		update(s, s.worker(), func(w *extensionsv1alpha1.Worker) { newImage(&w.Spec.Pools[0]) })
		s.clock.SetTime(time.Now().Add(time.Hour))
		Expect(s.pass()).To(BeEmpty())
	})

	DescribeTable("leaves alone",
		func(change func(*extensionsv1alpha1.Worker)) {
			s := newSeed()
			update(s, s.worker(), change)
			s.ask(constants.GardenerOperationReconcile)
			Expect(s.pass()).To(BeEmpty())
		},
		Entry("another type", func(w *extensionsv1alpha1.Worker) { w.Spec.Type = "aws" }),
		Entry("another class", func(w *extensionsv1alpha1.Worker) { w.Spec.Class = new(extensionsv1alpha1.ExtensionClassGarden) }),
	)

	It("rests while the Shoot is Failed, even from deletion", func() {
		s := created()
		s.setShoot(func(shoot *core.Shoot) {
			shoot.Status.LastOperation = &core.LastOperation{State: core.LastOperationStateFailed}
		})
		s.ask(constants.GardenerOperationReconcile, newImage)
		Expect(s.pass()).To(BeEmpty())
		Expect(env.Client.Delete(s.ctx, s.worker())).To(Succeed())
		Expect(s.pass()).To(BeEmpty())
	})

	It("stamps every request anew, within one second and with a clock that is behind", func() {
		s := created()
		s.clock.SetTime(time.Now().Add(-time.Minute))
		for range 2 {
			before, asked := s.worker().Status.MachineDeploymentsLastUpdateTime.Time, time.Now().Truncate(time.Second)
			s.ask(constants.GardenerOperationReconcile)
			s.pass()
			s.pass()
			status := s.worker().Status
			Expect(*status.LastOperation).To(be(reconciling, success))
			Expect(status.LastOperation.LastUpdateTime.Time).To(BeTemporally(">=", asked))
			Expect(status.MachineDeploymentsLastUpdateTime.Time).To(BeTemporally(">", before))
			Expect(status.MachineDeployments).To(HaveExactElements(HaveField("Name", sample.Z1), HaveField("Name", sample.Z2)))
			Expect(s.worker().Annotations).NotTo(HaveKey(constants.GardenerOperation))
		}
	})

	It("never looks done for a request whose pass is cut short at any write", func() {
		for cut := 1; ; cut++ {
			s := created()
			s.ask(constants.GardenerOperationReconcile, newImage)
			if s.failAt = cut; s.try() == nil {
				Expect(cut).To(BeNumerically(">", 3))
				return
			}
			Expect(s.worker().Annotations).To(HaveKey(constants.GardenerOperation))
			s.failAt = 0
			s.pass()
			s.pass()
			Expect(s.inner().Spec.Pools[0].Rollout.Trigger).To(Equal("agent-2"))
			Expect(s.operation()).To(be(reconciling, processing), "the inner Worker's Ready is about the spec before")
		}
	})

	It("reports a roll beside other writers' conditions, and an error only while its cause lasts", func() {
		s := created()
		updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) {
			w.Status.Conditions = append(w.Status.Conditions, core.Condition{Type: "Other", Status: core.ConditionTrue})
		})
		s.ask(constants.GardenerOperationReconcile, newImage)
		s.pass()
		s.actuate([]v1alpha1.Blocker{{Reason: v1alpha1.BlockerQuotaExceeded, Since: metav1.Now()}}, v1alpha1.ConditionRollingUpdate, v1alpha1.ReasonRolling)
		s.pass()
		Expect(s.worker().Status.LastError.Codes).To(ConsistOf(core.ErrorInfraQuotaExceeded))
		Expect(s.condition(conditionRollingUpdate).Status).To(Equal(core.ConditionTrue))
		s.clock.SetTime(time.Now().Add(24 * time.Hour))
		Expect(s.pass()).To(BeEmpty())

		s.actuate(nil, v1alpha1.ConditionRollingUpdate, v1alpha1.ReasonRolling)
		s.pass()
		Expect(s.worker().Status.LastError).To(BeNil())
		Expect(s.operation()).To(be(reconciling, processing))

		s.becomeReady()
		s.pass()
		Expect(s.operation()).To(be(reconciling, success))
		Expect(s.condition(conditionRollingUpdate).Status).To(Equal(core.ConditionFalse))
		Expect(s.condition("Other").Status).To(Equal(core.ConditionTrue))
	})

	DescribeTable("stays in error over a spec that it refuses, though the pools are ready",
		func(spoil func(*poolSpec), message string) {
			s := created()
			good := s.worker().Spec.Pools[0]
			s.ask(constants.GardenerOperationReconcile, spoil)
			s.pass()
			s.pass()
			Expect(s.worker().Status.LastError).To(And(
				HaveField("Description", ContainSubstring(message)), HaveField("Codes", ConsistOf(core.ErrorConfigurationProblem))))
			Expect(s.worker().Annotations).NotTo(HaveKey(constants.GardenerOperation))

			update(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Spec.Pools[0] = good })
			Expect(s.pass()).To(BeEmpty(), "nobody has asked for the new spec")
			s.ask(constants.GardenerOperationReconcile)
			s.pass()
			s.pass()
			Expect(s.operation()).To(be(reconciling, success))
		},
		Entry("by itself", func(p *poolSpec) { p.UpdateStrategy = new(core.AutoInPlaceUpdate) }, "spec.pools[0].updateStrategy"),
		Entry("by the schema", func(p *poolSpec) { p.Maximum = 20000 }, "spec.pools[0].maximum"),
	)

	It("keeps what a person has set on the inner Worker, and retries a halted roll", func() {
		s := created()
		update(s, s.inner(), func(inner *v1alpha1.Worker) { inner.Spec.Pools[0].Rollout.Paused = true })
		s.actuate(nil, v1alpha1.ConditionRollingUpdate, v1alpha1.ReasonHalted)
		s.ask(constants.GardenerOperationReconcile, newImage)
		s.pass()
		Expect(s.inner().Spec.Pools[0].Rollout).To(And(HaveField("Paused", true), HaveField("Trigger", "agent-2")))
		Expect(s.inner().Annotations).To(HaveKey(v1alpha1.AnnotationRetryPrefix + "cpu"))
	})

	It("stops MCM only once the machines are hibernated", func() {
		s := created()
		s.setShoot(func(shoot *core.Shoot) { shoot.Spec.Hibernation = &core.Hibernation{Enabled: new(true)} })
		Expect(s.pass()).To(BeEmpty())
		s.ask(constants.GardenerOperationReconcile)
		s.pass()
		s.actuate(nil)
		s.pass()
		Expect(*s.mcm().Spec.Replicas).To(BeEquivalentTo(1))
		s.actuate(nil, v1alpha1.ConditionReady, v1alpha1.ReasonHibernated)
		s.pass()
		Expect(*s.mcm().Spec.Replicas).To(BeZero())
		Expect(s.operation()).To(be(reconciling, success))
	})

	It("does not take over a Furrow Worker that somebody else made", func() {
		s := newSeed()
		stranger := sample.MustTranslate(sample.Worker(s.key.Namespace)).Inner
		stranger.Annotations = nil
		s.create(stranger)
		s.ask(constants.GardenerOperationReconcile)
		Expect(s.pass()).NotTo(ContainElement("apply Worker"))
		Expect(s.operation()).To(be(core.LastOperationTypeCreate, erroneous))
	})

	It("migrates only once the inner Worker is gone, and then ignores everything", func() {
		s := created()
		s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "copy", Labels: map[string]string{v1alpha1.LabelWorker: "s"}}})
		update(s, s.inner(), func(inner *v1alpha1.Worker) { inner.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete })
		s.ask(constants.GardenerOperationMigrate)
		s.pass()
		s.pass()
		Expect(s.inner()).To(And(HaveField("Spec.DeletionPolicy", v1alpha1.DeletionPolicyOrphan), HaveField("DeletionTimestamp", Not(BeNil()))))
		Expect(s.operation()).To(be(core.LastOperationTypeMigrate, processing))

		s.releaseInner()
		s.pass()
		Expect(s.operation()).To(be(core.LastOperationTypeMigrate, success))
		Expect(s.worker()).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Annotations", Not(HaveKey(constants.GardenerOperation)))))
		Expect(get(s, "copy", &corev1.Secret{}).Labels).To(HaveKeyWithValue(constants.GardenerPurpose, constants.GardenPurposeMachineClass))
		s.ask(constants.GardenerOperationReconcile)
		Expect(s.pass()).To(BeEmpty())
	})

	DescribeTable("deletes the inner Worker first",
		func(force string, policy v1alpha1.DeletionPolicy) {
			s := created()
			s.setShoot(func(shoot *core.Shoot) {
				shoot.Annotations = map[string]string{constants.AnnotationConfirmationForceDeletion: force}
			})
			Expect(env.Client.Delete(s.ctx, s.worker())).To(Succeed())
			s.pass()
			Expect(s.inner().Spec.DeletionPolicy).To(Equal(policy))
			Expect(s.operation()).To(be(core.LastOperationTypeDelete, processing))
			s.releaseInner()
			s.pass()
			Expect(s.exists("s", &extensionsv1alpha1.Worker{})).To(BeFalse())
		},
		Entry("with its machines", "false", v1alpha1.DeletionPolicyDelete),
		Entry("without them, by force", "true", v1alpha1.DeletionPolicyOrphan),
	)
})

var _ = It("refuses a type without a translation by name", func() {
	Expect(backendsFor([]string{"sim", "gcp"}, providers.NewRegistry(sim.Backend{}))).Error().
		To(MatchError(`cannot serve Gardener's Workers of type "gcp": the types with a translation are sim`))
})

var _ = DescribeTable("A refused spec marks the Shoot Failed only if its owner wrote the field",
	func(spoil func(*extensionsv1alpha1.Worker), codes ...core.ErrorCode) {
		s := newSeed()
		update(s, s.worker(), spoil)
		s.ask(constants.GardenerOperationReconcile)
		s.pass()
		Expect(s.worker().Status.LastError).To(And(HaveField("Description", HavePrefix("Furrow cannot serve")), HaveField("Codes", ConsistOf(codes))))
		Expect(s.condition("ManagedByFurrow").Reason).To(Equal("NotAdopted"), "a hand-back goes by this condition")
	},
	Entry("a pool's setting", func(w *extensionsv1alpha1.Worker) { w.Spec.Pools[0].UpdateStrategy = new(core.AutoInPlaceUpdate) }, core.ErrorConfigurationProblem),
	Entry("the infrastructure's status", func(w *extensionsv1alpha1.Worker) { w.Spec.InfrastructureProviderStatus = sample.Text(`{"tags": 3}`) }),
)
