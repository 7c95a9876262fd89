package gardener

import (
	"slices"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/restore"
	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/providers/sim"
)

func sampleState() restore.State {
	return restore.State{sample.Z1: sample.Saved(sample.SavedSet(sample.Z1, "a", "1", "agent-1")), sample.Z2: sample.Saved(sample.SavedSet(sample.Z2, "a", "1", "agent-1"))}
}

func (s *seed) deployment(name string) *machinev1.MachineDeployment {
	return get(s, name, &machinev1.MachineDeployment{})
}

// adoptAll does the actuator's part of an adoption.
func (s *seed) adoptAll() {
	for _, name := range []string{sample.Z1, sample.Z2} {
		update(s, s.deployment(name), func(d *machinev1.MachineDeployment) {
			d.Labels[v1alpha1.LabelWorker] = "s"
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, v1alpha1.AnnotationOwnerUID, string(s.inner().UID))
		})
	}
}

// leftByGardener returns a seed as the generic actuator leaves it after a success.
func leftByGardener() *seed {
	s := newSeed()
	b, err := restore.NewBlueprint(sampleState(), sample.MustTranslate(s.worker()).Inner, sim.Backend{})
	Expect(err).NotTo(HaveOccurred())
	for i := range b.Deployments {
		for _, object := range []client.Object{b.Classes[i], b.Deployments[i]} {
			object.SetLabels(nil)
			object.SetAnnotations(nil)
			s.create(object)
		}
	}
	for i, set := range b.Sets {
		set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(b.Deployments[i], machinev1.SchemeGroupVersion.WithKind("MachineDeployment"))}
		s.create(set, b.Machines[i])
	}
	s.create(b.Secret)
	update(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Finalizers = []string{finalizer} })
	updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) {
		w.Status.ObservedGeneration, w.Status.LastOperation = w.Generation, &core.LastOperation{Type: reconciling, State: success, LastUpdateTime: metav1.Now()}
	})
	return s
}

func (s *seed) rolloutWorkers(name, value string) {
	update(s, s.deployment(name), func(d *machinev1.MachineDeployment) {
		d.Spec.Template.Annotations = nil
		if value != "" {
			d.Spec.Template.Annotations = map[string]string{constants.OperationRolloutWorkers: value}
		}
	})
}

var _ = Describe("Adoption", func() {
	It("labels and confirms by itself, and leaves the last operation as it was", func() {
		s := leftByGardener()
		before := s.operation()
		s.pass()
		Expect(s.deployment(sample.Z1).Labels).To(Equal(map[string]string{v1alpha1.LabelPool: "cpu", v1alpha1.LabelZone: "north-b"}))
		Expect(s.inner().Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationAdopt, string(s.inner().UID)))
		Expect(s.operation()).To(Equal(before))
	})

	DescribeTable("changes nothing, at rest or on request, if",
		func(spoil func(*seed), message string) {
			s := leftByGardener()
			spoil(s)
			s.pass()
			s.ask(constants.GardenerOperationReconcile)
			s.pass()
			Expect(s.worker().Status.LastError).To(And(HaveField("Description", ContainSubstring(message)), HaveField("Codes", BeEmpty())))
			Expect(s.exists("s", &v1alpha1.Worker{})).To(BeFalse())
			Expect(s.deployment(sample.Z1).Labels).To(BeEmpty())
		},
		Entry("the spec is newer than the last success", func(s *seed) {
			update(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Spec.Pools[0].NodeAgentSecretName = new("agent-2") })
		}, "did not succeed on the current generation"),
		Entry("the last operation is unfinished", func(s *seed) {
			updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Status.LastOperation.State = processing })
		}, "did not succeed on the current generation"),
		Entry("a roll is under way", func(s *seed) { s.rolloutWorkers(sample.Z2, "now") }, sample.Z2+" is in the middle of a roll"),
		Entry("a MachineDeployment is missing", func(s *seed) { Expect(env.Client.Delete(s.ctx, s.deployment(sample.Z2))).To(Succeed()) }, sample.Z2+" is missing"),
		Entry("there is one too many", func(s *seed) {
			s.create(&machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "extra"}})
		}, "extra belongs to no pool"),
		Entry("a class is in another zone", func(s *seed) {
			update(s, get(s, sample.Z2+"-class-a", &machinev1.MachineClass{}), func(c *machinev1.MachineClass) {
				c.ProviderSpec = *sample.Text(strings.Replace(string(c.ProviderSpec.Raw), "north-a", "north-c", 1))
			})
		}, `zone is "north-c" in class `+sample.Z2+`-class-a and "north-a" in the pool`),
		Entry("the Nodes are on another node-agent Secret", func(s *seed) {
			update(s, s.deployment(sample.Z2), func(d *machinev1.MachineDeployment) {
				d.Spec.Template.Spec.NodeTemplateSpec.Labels[sample.AgentLabel] = "agent-0"
			})
		}, sample.AgentLabel+"=agent-0"),
	)

	It("succeeds once the obstacle is gone, though its own error has replaced the last success", func() {
		s := leftByGardener()
		s.rolloutWorkers(sample.Z2, "now")
		s.pass()
		Expect(s.condition(conditionManaged)).To(And(HaveField("Status", core.ConditionFalse), HaveField("Message", ContainSubstring("middle of a roll"))))
		s.ask(constants.GardenerOperationReconcile)
		s.pass()
		Expect(s.operation().State).To(Equal(erroneous))
		s.rolloutWorkers(sample.Z2, "")
		s.pass()
		Expect(s.operation()).To(be(reconciling, processing))
		Expect(s.worker().Annotations).To(HaveLen(1), "only the time stamp is left")
	})

	It("does not hibernate a Shoot before gardenlet asks", func() {
		s := leftByGardener()
		s.setShoot(func(shoot *core.Shoot) { shoot.Spec.Hibernation = &core.Hibernation{Enabled: new(true)} })
		s.pass()
		Expect(s.exists("s", &v1alpha1.Worker{})).To(BeFalse())
	})

	It("holds a roll back until the actuator has seen the spec that the machines have", func() {
		s := leftByGardener()
		s.pass()
		s.ask(constants.GardenerOperationReconcile, newImage)
		s.pass()
		Expect(s.inner().Spec.Pools[0].Rollout.Trigger).To(Equal("agent-1"))
		Expect(s.operation()).To(be(reconciling, processing))
		s.adoptAll()
		s.pass()
		Expect(s.inner().Spec.Pools[0].Rollout.Trigger).To(Equal("agent-2"))
	})

	It("does not take a Ready from before rollout-workers for the end of that roll", func() {
		s := leftByGardener()
		s.pass()
		s.adoptAll()
		s.becomeReady()
		s.rolloutWorkers(sample.Z1, "now")
		s.ask(constants.GardenerOperationReconcile)
		s.pass()
		s.pass()
		Expect(s.operation()).To(And(be(reconciling, processing), HaveField("Description", ContainSubstring(sample.Z1))))
	})

	It("deletes the machines of a Shoot that was never adopted, and their classes last", func() {
		s := leftByGardener()
		const machine = sample.Z1 + "-a-m"
		update(s, get(s, machine, &machinev1.Machine{}), func(m *machinev1.Machine) { m.Finalizers = mcmFinalizers })
		s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "cloudprovider", Finalizers: mcmFinalizers}})
		Expect(env.Client.Delete(s.ctx, s.worker())).To(Succeed())
		s.pass()
		s.pass()
		Expect(get(s, machine, &machinev1.Machine{}).Labels).To(HaveKeyWithValue("force-deletion", "True"))
		Expect(s.exists(sample.Z1+"-class-a", &machinev1.MachineClass{})).To(BeTrue())

		update(s, get(s, machine, &machinev1.Machine{}), func(m *machinev1.Machine) { m.Finalizers = nil })
		s.pass()
		Expect(s.exists(sample.Z1+"-class-a", &machinev1.MachineClass{})).To(BeFalse())
		Expect(s.exists("s-restored-user-data", &corev1.Secret{})).To(BeFalse())
		Expect(get(s, "cloudprovider", &corev1.Secret{}).Finalizers).To(BeEmpty())
		Expect(s.exists("s", &extensionsv1alpha1.Worker{})).To(BeFalse())
	})
})

var _ = Describe("Restore", func() {
	restoring := func() *seed {
		s := newSeed()
		update(s, s.mcm(), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
		updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Status.State = sample.EncodeState(sampleState()) })
		s.ask(constants.GardenerOperationRestore)
		return s
	}

	It("creates kind after kind, and starts MCM only after the adoption", func() {
		s := restoring()
		var kinds []string
		for _, write := range s.pass() {
			if words := strings.Fields(write); words[0] == "create" {
				kinds = append(kinds, words[1])
			}
		}
		Expect(slices.Compact(kinds)).To(Equal([]string{"Secret", "MachineClass", "MachineSet", "Machine", "MachineDeployment"}))

		s.actuate(nil)
		s.pass()
		Expect(*s.mcm().Spec.Replicas).To(BeZero())
		s.adoptAll()
		s.pass()
		Expect(*s.mcm().Spec.Replicas).To(BeEquivalentTo(1))
		Expect(s.worker().Annotations).To(HaveKeyWithValue(constants.GardenerOperation, constants.GardenerOperationRestore))

		s.becomeReady()
		s.pass()
		Expect(s.operation()).To(be(core.LastOperationTypeRestore, success))
		Expect(s.worker().Annotations).To(HaveLen(1), "only the time stamp is left")
	})

	It("comes to the same end if it is cut short at any write", func() {
		for cut := 1; ; cut++ {
			s := restoring()
			s.failAt = cut
			complete := s.try() == nil
			s.failAt = 0
			s.pass()
			for _, name := range []string{sample.Z1, sample.Z2} {
				Expect(s.exists(name, &machinev1.MachineDeployment{})).To(BeTrue())
				Expect(s.exists(name+"-class-a", &machinev1.MachineClass{})).To(BeTrue())
				Expect(s.exists(name+"-a", &machinev1.MachineSet{})).To(BeTrue())
				Expect(s.exists(name+"-a-m", &machinev1.Machine{})).To(BeTrue())
			}
			Expect(s.inner().Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationAdopt, string(s.inner().UID)))
			Expect(*s.mcm().Spec.Replicas).To(BeZero())
			if complete {
				Expect(cut).To(BeNumerically(">", 12))
				return
			}
		}
	})

	It("creates nothing while a pod of MCM is left", func() {
		s := restoring()
		update(s, s.mcm(), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })
		template := s.mcm().Spec.Template
		s.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "mcm", Labels: template.Labels}, Spec: template.Spec})
		Expect(s.pass()).NotTo(ContainElement(HavePrefix("create")))
		Expect(*s.mcm().Spec.Replicas).To(BeZero())
	})

	It("leaves a restore that the generic actuator has begun alone", func() {
		s := leftByGardener()
		updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Status.State = sample.EncodeState(sampleState()) })
		s.ask(constants.GardenerOperationRestore)
		Expect(s.pass()).To(HaveEach(BeElementOf("patch status", "patch Worker s")))
		Expect(s.operation()).To(And(be(core.LastOperationTypeRestore, erroneous), HaveField("Description", ContainSubstring("has begun this restore"))))
	})

	It("makes no pool from an empty state, until a person says that there is no VM to keep", func() {
		s := restoring()
		updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Status.State = nil })
		s.pass()
		s.pass()
		const consent = "gardener.furrow.dev/restore-without-machines"
		Expect(s.exists("s", &v1alpha1.Worker{})).To(BeFalse())
		Expect(s.operation()).To(And(be(core.LastOperationTypeRestore, erroneous), HaveField("Description", ContainSubstring(consent))))
		Expect(*s.mcm().Spec.Replicas).To(BeZero())

		update(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Annotations[consent] = "true" })
		s.pass()
		Expect(s.exists("s", &v1alpha1.Worker{})).To(BeTrue())
	})

	It("neither makes a pool nor starts MCM from a state that it cannot read", func() {
		s := restoring()
		updateStatus(s, s.worker(), func(w *extensionsv1alpha1.Worker) { w.Status.State = sample.Text(`{"state": "AAAA"}`) })
		s.pass()
		s.pass()
		Expect(s.operation()).To(And(be(core.LastOperationTypeRestore, erroneous), HaveField("Description", ContainSubstring("status.state"))))
		Expect(s.exists("s", &v1alpha1.Worker{})).To(BeFalse())
		Expect(*s.mcm().Spec.Replicas).To(BeZero())
	})
})
