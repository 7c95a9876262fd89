package clusterapi

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("A FurrowMachinePool", func() {
	var (
		s *site
		m *member
	)
	BeforeEach(func() {
		s = newSite()
		m = s.newPool("web")
	})
	generation := func() int64 {
		GinkgoHelper()
		worker, err := current(s.worker)()
		Expect(err).NotTo(HaveOccurred())
		return worker.Generation
	}
	upgrade := func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.Version = "v1.34.0" }

	It("mirrors only a status that speaks about its own latest change", func() {
		Expect(current(m.infra)()).To(And(beUnready("Progressing"), haveCondition("RollingUpdate", "False", "NoRollingUpdate")))
		s.actuate()
		Eventually(current(m.infra)).Should(And(beReady(), HaveField("Status.KubernetesVersion", "v1.33.0")))

		s.newPool("batch")
		Consistently(current(m.infra)).Should(beReady())

		change(m.pool, upgrade)
		Eventually(current(s.worker)).Should(haveEntry("KubernetesVersion", "1.34.0"))
		Eventually(current(m.infra)).Should(beUnready("Progressing"))
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Pools[0].Conditions = []metav1.Condition{condition("Ready", "False", "Halted"), condition("RollingUpdate", "True", "Halted")}
			status.Pools[0].Blockers = []furrowv1.Blocker{{Reason: furrowv1.BlockerDrainBlocked, Since: metav1.Now()}}
		})
		Eventually(current(m.infra)).Should(And(
			beUnready("Halted"), haveCondition("RollingUpdate", "True", "Halted"),
			HaveField("Status.Blockers", ConsistOf(HaveField("Reason", furrowv1.BlockerDrainBlocked))),
			HaveField("Status.KubernetesVersion", "v1.33.0"), HaveField("Status.Ready", BeTrue()),
		))

		change(m.infra, func(p *infrav1.FurrowMachinePool) { annotate(p, infrav1.AnnotationRetry, "1") })
		Eventually(current(s.worker)).Should(haveAnnotation("retry.furrow.dev/web"))
		s.actuate()
		Eventually(current(m.infra)).Should(And(beReady(), HaveField("Status.Blockers", BeEmpty()), HaveField("Status.KubernetesVersion", "v1.34.0")))
	})

	It("shares the stall of the whole Worker, but not that of another pool", func() {
		s.newPool("batch")
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Conditions = []metav1.Condition{condition("Stalled", "True", "NameTaken")}
		})
		Eventually(current(m.infra)).Should(beUnready("NameTaken"))
		Eventually(current(s.infra)).Should(beUnready("NameTaken"))
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Conditions = []metav1.Condition{condition("Stalled", "True", "InvalidSpec")}
			status.Pools[1].Conditions = []metav1.Condition{condition("Ready", "False", "InvalidSpec"), condition("Stalled", "True", "InvalidSpec")}
			status.BlockingPool = status.Pools[1].Name
		})
		Eventually(current(m.infra)).Should(beReady())
		Eventually(current(s.infra)).Should(beReady())
	})

	It("writes nothing once it has settled", func() {
		change(m.infra, func(p *infrav1.FurrowMachinePool) {
			p.Spec.Volume = &furrowv1.Volume{Size: new(resource.MustParse("1024Mi"))}
			p.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"z": 1.5, "a": ["<b>"]}`)}
		})
		change(s.infra, func(c *infrav1.FurrowCluster) {
			c.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"z": 1, "a": 2}`)}
		})
		Eventually(current(s.worker)).Should(And(haveEntry("Volume", Not(BeNil())), HaveField("Spec.ProviderConfig", Not(BeNil()))))
		s.actuate()
		Eventually(current(m.infra)).Should(beReady())
		Eventually(current(s.infra)).Should(beReady())

		written := func() int { return len(writes.in(s.namespace, s.control)) }
		Eventually(func(g Gomega) {
			before := written()
			change(s.worker, func(w *furrowv1.Worker) { annotate(w, "wake", w.ResourceVersion) })
			g.Consistently(written, "1s", "50ms").Should(Equal(before))
		}).Should(Succeed())
	})

	It("drops a field that was removed, repairs one that was changed, and keeps a person's pause", func() {
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Labels = furrowv1.Labels{"tier": "web"} })
		Eventually(current(s.worker)).Should(haveEntry("Labels", HaveKey("tier")))
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Labels = nil })
		Eventually(current(s.worker)).Should(haveEntry("Labels", BeEmpty()))
		change(s.worker, func(w *furrowv1.Worker) { w.Spec.Pools[0].Minimum, w.Spec.Pools[0].Rollout.Paused = 0, true })
		Eventually(current(s.worker)).Should(And(haveEntry("Minimum", int32(2)), haveEntry("Rollout.Paused", true)))
	})

	It("passes on a refreshed token without a change to the Worker, and other bootstrap data with one", func() {
		before, source := generation(), secret(s.namespace, "web-data", "")
		refresh := func(token string) {
			change(source, func(data *corev1.Secret) {
				data.Labels, data.Data[valueKey] = map[string]string{clusterv1.ClusterNameLabel: "shop"}, []byte(token)
			})
			Eventually(current(m.bootstrapCopy("web-data"))).Should(holding(token))
		}
		refresh("token-2")
		Consistently(generation).Should(Equal(before))

		create(secret(s.namespace, "web-new", "new"))
		change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.Bootstrap.DataSecretName = new("web-new") })
		Eventually(current(s.worker)).Should(haveEntry("UserDataSecretRef.Name", BeEquivalentTo(m.bootstrapCopy("web-new").Name)))
		By("a halt could return to the old data")
		refresh("token-3")
		s.actuate()
		Eventually(gone(m.bootstrapCopy("web-data"))).Should(BeTrue())
		Expect(current(m.bootstrapCopy("web-new"))()).To(holding("new"))
	})

	DescribeTable("keeps its last entry, and holds up no other pool, while its MachinePool is unusable",
		func(edit func(*clusterv1.MachinePoolSpec), reason, message string) {
			before := generation()
			change(m.pool, func(p *clusterv1.MachinePool) { edit(&p.Spec) })
			Eventually(current(m.infra)).Should(beUnready(reason, message))
			Expect(generation()).To(Equal(before))
			s.newPool("batch")
		},
		Entry("too large", func(p *clusterv1.MachinePoolSpec) { p.Replicas = new(int32(10001)) }, "InvalidSpec", "10000"),
		Entry("missing data", func(p *clusterv1.MachinePoolSpec) { p.Template.Spec.Bootstrap.DataSecretName = new("typo") }, "SecretMissing", "typo"),
		Entry("data in another namespace",
			func(p *clusterv1.MachinePoolSpec) { p.Template.Spec.Bootstrap.DataSecretName = new("other/data") }, "InvalidSpec", "not the name of a Secret"),
		Entry("a fault that is too long for a condition",
			func(p *clusterv1.MachinePoolSpec) { p.FailureDomains = []string{strings.Repeat("z", 40_000)} }, "InvalidSpec", "spec.failureDomains"),
	)

	It("tells the MachinePool what an autoscaler has made of it", func() {
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Minimum, p.Spec.Maximum = new(int32(1)), new(int32(9)) })
		change(m.pool, func(p *clusterv1.MachinePool) { annotate(p, clusterv1.ReplicasManagedByAnnotation, "autoscaler") })
		Eventually(current(s.worker)).Should(And(haveEntry("Minimum", int32(1)), haveEntry("Maximum", int32(9))))
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Pools[0].Desired = 5
			status.MachineDeployments = []furrowv1.MachineDeploymentStatus{{Name: "mine", Pool: "web"}, {Name: "theirs", Pool: "batch"}}
		})
		Eventually(current(m.pool)).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(5))))
		Eventually(current(m.infra)).Should(HaveField("Status.MachineDeployments", ConsistOf(HaveField("Name", "mine"))))
	})

	DescribeTable("holds its rolls, and passes on neither a change nor its deletion, while it is paused", func(pause func(bool)) {
		pause(true)
		Eventually(current(m.infra)).Should(haveCondition("Paused", "True", "Paused"))
		Expect(current(s.worker)()).To(haveEntry("Rollout.Paused", true))
		change(m.pool, upgrade)
		Consistently(current(s.worker)).Should(haveEntry("KubernetesVersion", "1.33.0"))
		pause(false)
		Eventually(current(s.worker)).Should(And(haveEntry("KubernetesVersion", "1.34.0"), haveEntry("Rollout.Paused", false)))

		pause(true)
		Eventually(current(s.worker)).Should(haveEntry("Rollout.Paused", true))
		remove(m.infra)
		Consistently(current(s.worker)).Should(havePools("web"))
		pause(false)
		Eventually(current(s.worker)).Should(havePools())
	},
		Entry("by its Cluster", func(paused bool) { change(s.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = &paused }) }),
		Entry("by its MachinePool", func(paused bool) { change(m.pool, func(p *clusterv1.MachinePool) { setPause(p, paused) }) }),
		Entry("by itself", func(paused bool) { change(m.infra, func(p *infrav1.FurrowMachinePool) { setPause(p, paused) }) }),
	)

	DescribeTable("removes its machines at once and by force only when the whole Cluster goes", func(clusterGoes bool) {
		m.newGroup()
		if clusterGoes {
			change(s.cluster, func(c *clusterv1.Cluster) { c.Finalizers = []string{clusterv1.ClusterFinalizer} })
			remove(s.cluster)
		}
		remove(m.pool, m.infra)
		Eventually(current(s.worker)).Should(havePools())
		if clusterGoes {
			Eventually(current(s.worker)).Should(And(haveAnnotation(furrowv1.AnnotationForceDrain), HaveField("Spec.Hibernated", true)))
		} else {
			Consistently(current(s.worker)).ShouldNot(Or(haveAnnotation(furrowv1.AnnotationForceDrain), HaveField("Spec.Hibernated", true)))
		}
	}, Entry("the pool alone", false), Entry("with its Cluster", true))

	It("goes while its Worker is hibernated, which keeps the empty groups", func() {
		m.newGroup()
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Spec.Hibernated = true })
		Eventually(current(s.worker)).Should(HaveField("Spec.Hibernated", true))
		remove(m.pool, m.infra)
		Eventually(current(s.worker)).Should(havePools())
		s.actuate()
		Consistently(gone(m.infra)).Should(BeFalse())
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Conditions = []metav1.Condition{condition("Ready", "True", furrowv1.ReasonHibernated)}
		})
		Eventually(gone(m.infra)).Should(BeTrue())
	})

	It("removes nothing by being absent", func() {
		change(s.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
		Eventually(current(m.infra)).Should(haveCondition("Paused", "True", "Paused"))
		remove(m.infra)
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Finalizers = nil })
		remove(m.pool)
		change(s.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = nil })
		s.newPool("batch")
		Consistently(current(s.worker)).Should(havePools("web", "batch"))
	})

	It("stays until its machines are gone, even when another pool rolls after it", func() {
		batch := s.draftPool("batch")
		batch.infra.Spec.Rollout.After = []string{"web"}
		create(batch.infra)
		Eventually(current(s.worker)).Should(haveEntry("Rollout.After", ConsistOf("web")))
		group := m.newGroup()

		remove(secret(s.namespace, "web-data", ""), m.pool, m.infra)
		Eventually(current(s.worker)).Should(havePools("batch"))
		Eventually(current(batch.infra)).Should(beUnready("Progressing", "rollout.after"))
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Pools = append(status.Pools, furrowv1.PoolStatus{Name: "web", Counts: furrowv1.Counts{Terminating: 1}})
		})
		Eventually(current(m.infra)).Should(And(beUnready("Deleting"), HaveField("Status.Machines.Terminating", int32(1))))
		By("the Worker's status alone is no proof")
		s.actuate()
		Consistently(gone(m.infra)).Should(BeFalse())
		Expect(gone(m.bootstrapCopy("web-data"))()).To(BeFalse())

		remove(group)
		Eventually(gone(m.infra)).Should(BeTrue())
		Expect(gone(m.bootstrapCopy("web-data"))()).To(BeTrue())
		Expect(current(s.worker)()).NotTo(haveAnnotation(annotationEntryOwnerPrefix + "web"))
	})

	It("hands its machines to the one that takes its place", func() {
		m.newGroup()
		m.newNode("a", "True")
		m.newMachine("a", "Running")
		change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.InfrastructureRef.Name = "next" })
		Eventually(current(m.infra)).Should(beUnready("Superseded"))
		remove(m.infra)
		Eventually(current(m.infra)).Should(beUnready("Deleting", "next"))

		next := m.draftInfra("next")
		next.Spec.MachineType = "large"
		create(next)
		Eventually(gone(m.infra)).Should(BeTrue())
		Eventually(current(next)).Should(m.list("a"))
		Expect(current(s.worker)()).To(And(havePools("web"), haveEntry("MachineType", "large")))
	})
})

func setPause(object metav1.Object, paused bool) {
	annotate(object, clusterv1.PausedAnnotation, "")
	if !paused {
		delete(object.GetAnnotations(), clusterv1.PausedAnnotation)
	}
}
