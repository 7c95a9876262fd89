package clusterapi

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("A FurrowCluster", func() {
	It("is provisioned before the control plane exists, and gets its Worker afterwards", func() {
		s := draftSite(newNamespace(), "shop", furrowClusterKind)
		remove(secret(s.namespace, "shop-kubeconfig", ""))
		s.infra.Labels["app.kubernetes.io/instance"] = "tracked"
		create(s.infra)
		Eventually(current(s.infra)).Should(And(
			beUnready("WaitingForControlPlane", "shop-kubeconfig"),
			HaveField("Status.Initialization.Provisioned", HaveValue(BeTrue())),
			HaveField("Status.FailureDomains", HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b"))),
			HaveField("Status.ControlNamespace", s.control),
		))
		Expect(gone(s.worker)()).To(BeTrue())

		create(secret(s.namespace, "shop-kubeconfig", "kubeconfig"))
		Eventually(current(s.worker)).Should(And(
			HaveField("Spec.ClusterID", "shop"), HaveField("OwnerReferences", BeEmpty()),
			HaveField("Labels", Not(HaveKey("app.kubernetes.io/instance"))),
		))
		s.actuate()
		Eventually(current(s.infra)).Should(beReady())
	})

	It("gives its Worker an autoscaler, and shows that one's health for as long as it has it", func() {
		s := newSite()
		change(s.infra, func(c *infrav1.FurrowCluster) {
			c.Spec.Autoscaler = &furrowv1.Autoscaler{Mode: furrowv1.AutoscalerManaged}
		})
		Eventually(current(s.worker)).Should(HaveField("Spec.Autoscaler", HaveValue(HaveField("Mode", furrowv1.AutoscalerManaged))))
		s.actuate(func(status *furrowv1.WorkerStatus) {
			status.Conditions = append(status.Conditions, condition(furrowv1.ConditionAutoscalerHealthy, "False", furrowv1.ReasonSilent))
		})
		silent := haveCondition(furrowv1.ConditionAutoscalerHealthy, "False", furrowv1.ReasonSilent)
		Eventually(current(s.infra)).Should(silent)
		s.actuate()
		Eventually(current(s.infra)).ShouldNot(silent)
	})

	It("keeps the copies of its Secrets current, and stops MCM even when their sources are gone", func() {
		s := newSite()
		source, copied := secret(s.namespace, "cloud", "key-1"), secret(s.control, credentialsCopy, "")
		create(source)
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Spec.SecretRef = &furrowv1.SecretReference{Name: "cloud"} })
		Eventually(current(s.worker)).Should(HaveField("Spec.SecretRef", Equal(&furrowv1.SecretReference{Name: credentialsCopy})))
		change(source, func(s *corev1.Secret) { s.Data[valueKey] = []byte("key-2") })
		Eventually(current(copied)).Should(holding("key-2"))
		remove(copied)
		Eventually(current(copied)).Should(holding("key-2"))

		remove(source)
		Eventually(current(s.infra)).Should(beUnready("SecretMissing", "cloud"))
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Spec.MachineController.Stopped = true })
		Eventually(current(s.worker)).Should(HaveField("Spec.MachineController.Stopped", BeTrue()))
		Expect(current(copied)()).To(holding("key-2"))
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Spec.MachineController.Stopped = false })
		Eventually(current(s.worker)).Should(HaveField("Spec.MachineController.Stopped", BeFalse()))
	})

	DescribeTable("puts nothing into a namespace that Furrow did not create, and never deletes it", func(lookalike bool) {
		s := draftSite(newNamespace(), "shop", furrowClusterKind)
		foreign := &corev1.Namespace{ObjectMeta: named("", s.control)}
		if lookalike {
			foreign.Labels, foreign.Annotations = originLabels(s.cluster), map[string]string{annotationNonce: "guess"}
		}
		m := s.draftPool("web")
		create(foreign, s.infra, m.infra)
		Eventually(current(m.infra)).Should(beUnready("WaitingForFurrowCluster", s.control))
		Expect(current(s.infra)()).To(And(beUnready("ControlNamespaceRefused"), HaveField("Status.Initialization.Provisioned", BeNil())))

		remove(m.infra, s.infra)
		Eventually(gone(s.infra)).Should(BeTrue())
		Expect(writes.in(s.control)).To(BeEmpty())
		Expect(current(foreign)()).To(HaveField("DeletionTimestamp", BeNil()))
	}, Entry("a plain one", false), Entry("one with Furrow's labels", true))

	It("cannot reach another Cluster's machines with annotations like that one's", func() {
		s := newSite()
		original, err := current(s.infra)()
		Expect(err).NotTo(HaveOccurred())
		for _, namespace := range []string{s.namespace, newNamespace()} {
			duplicate := &infrav1.FurrowCluster{ObjectMeta: named(namespace, "copy"), Spec: original.Spec}
			duplicate.Annotations, duplicate.Finalizers = original.Annotations, original.Finalizers
			create(duplicate)
			if namespace != s.namespace {
				control, err := current(&corev1.Namespace{ObjectMeta: named("", s.control)})()
				Expect(err).NotTo(HaveOccurred())
				change(duplicate, func(c *infrav1.FurrowCluster) { c.Annotations[annotationClaim] = claimOf(control, c) })
			}
			remove(duplicate)
			Eventually(gone(duplicate)).Should(BeTrue())
		}
		Expect(current(s.worker)()).To(HaveField("DeletionTimestamp", BeNil()))
	})

	It("keeps its namespace when it loses either its annotations or its status", func() {
		s := newSite()
		s.actuate()
		Eventually(current(s.infra)).Should(beReady())
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Annotations = nil })
		Eventually(current(s.infra)).Should(And(haveAnnotation(annotationClaim), haveAnnotation(annotationBlockMove)))
		Expect(api.Status().Patch(ctx, s.infra, client.RawPatch("application/merge-patch+json", []byte(`{"status":null}`)))).To(Succeed())
		Eventually(current(s.infra)).Should(And(beReady(), Not(haveAnnotation(infrav1.AnnotationMove))))
	})

	It("takes over its predecessor's namespace with the command that it names", func() {
		s := newSite()
		s.actuate()
		change(s.infra, func(c *infrav1.FurrowCluster) { annotate(c, annotationDeleteForMove, "") })
		remove(s.infra)
		Eventually(gone(s.infra)).Should(BeTrue())
		s.infra.ResourceVersion = ""
		create(s.infra)
		Eventually(current(s.infra)).Should(beUnready("ControlNamespaceRefused", "kubectl annotate"))
		change(s.infra, func(c *infrav1.FurrowCluster) {
			command := regexp.MustCompile(`(\S+)=(\w+)$`).FindStringSubmatch(meta.FindStatusCondition(c.Status.Conditions, "Ready").Message)
			annotate(c, command[1], command[2])
		})
		Eventually(current(s.infra)).Should(beReady())
	})

	It("serves one Cluster of another provider, and no second", func() {
		s := draftSite(newNamespace(), "shop", "AWSCluster")
		m := s.draftPool("web")
		create(s.infra, m.infra)
		Eventually(current(m.infra)).Should(beUnready("InvalidSpec", "spec.furrowClusterName"))
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.FurrowClusterName = "shop" })
		Eventually(current(s.worker)).Should(havePools("web"))
		Expect(current(s.infra)()).To(HaveField("OwnerReferences", ConsistOf(HaveField("UID", s.cluster.UID))))

		other := draftSite(s.namespace, "other", "AWSCluster")
		stranger, second := other.draftPool("stranger"), s.draftPool("second")
		stranger.infra.Spec.FurrowClusterName, second.infra.Spec.FurrowClusterName = "shop", "other"
		create(other.infra, stranger.infra, second.infra)
		Eventually(current(stranger.infra)).Should(beUnready("FurrowClusterTaken"))
		Eventually(current(second.infra)).Should(beUnready("InvalidSpec", "only one"))
		Expect(current(s.worker)()).To(havePools("web"))
	})

	It("is left alone when something else manages it", func() {
		s := draftSite(newNamespace(), "shop", furrowClusterKind)
		annotate(s.infra, clusterv1.ManagedByAnnotation, "terraform")
		create(s.infra)
		Consistently(func() []string { return writes.in(s.namespace) }).Should(BeEmpty())
	})

	It("outlasts its pools, and removes the namespace only when no machine is left", func() {
		s := newSite()
		m := s.newPool("web")
		orphan := m.newMachine("orphan", "Running")
		remove(s.cluster, s.infra)
		Eventually(current(s.infra)).Should(beUnready("Deleting", "web-infra"))
		Expect(current(s.worker)()).To(havePools("web"))

		remove(m.pool, m.infra)
		Eventually(current(s.worker)).Should(havePools())
		s.actuate()
		Eventually(current(s.infra)).Should(beUnready("Deleting", "no Worker owns"))
		control := current(&corev1.Namespace{ObjectMeta: named("", s.control)})
		Expect(control()).To(HaveField("DeletionTimestamp", BeNil()))

		remove(orphan)
		change(s.infra, func(c *infrav1.FurrowCluster) { annotate(c, "wake", "up") })
		Eventually(gone(s.infra)).Should(BeTrue())
		Expect(control()).To(HaveField("DeletionTimestamp", Not(BeNil())))
	})
})

var _ = Describe("A move", func() {
	It("is blocked from creation, before anything owns the objects", func() {
		m := draftSite(newNamespace(), "shop", "AWSCluster").draftPool("web")
		m.infra.OwnerReferences, m.infra.Labels = nil, nil
		create(m.site.infra, m.infra)
		Eventually(current(m.site.infra)).Should(And(haveAnnotation(annotationBlockMove), beUnready("WaitingForCluster")))
		Eventually(current(m.infra)).Should(And(haveAnnotation(annotationBlockMove), beUnready("WaitingForMachinePool")))
	})

	It("is allowed only while it is asked for and MCM's last pod is gone", func() {
		s := newSite()
		m := s.newPool("web")
		template := corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.control, Name: "mcm", Labels: map[string]string{"app": "mcm"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}},
		}
		pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: template.Spec}
		create(pod, &appsv1.Deployment{ObjectMeta: named(s.control, "machine-controller-manager"), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		}})

		change(s.infra, func(c *infrav1.FurrowCluster) { annotate(c, infrav1.AnnotationMove, "true") })
		Eventually(current(s.worker)).Should(And(
			HaveField("Spec.MachineController.Stopped", BeTrue()), HaveField("Spec.DeletionPolicy", furrowv1.DeletionPolicyOrphan),
			haveEntry("Rollout.Paused", true), haveAnnotation(infrav1.AnnotationMove),
		))
		s.actuate()
		Eventually(current(s.infra)).Should(beUnready("Moving"))
		Consistently(current(s.infra)).Should(haveAnnotation(annotationBlockMove))

		remove(pod)
		Eventually(current(s.infra)).Should(And(beUnready("ReadyToMove"), Not(haveAnnotation(annotationBlockMove))))
		Eventually(current(m.infra)).ShouldNot(haveAnnotation(annotationBlockMove))

		change(s.infra, func(c *infrav1.FurrowCluster) { delete(c.Annotations, infrav1.AnnotationMove) })
		Eventually(current(m.infra)).Should(haveAnnotation(annotationBlockMove))
		Eventually(current(s.worker)).Should(And(
			HaveField("Spec.MachineController.Stopped", BeFalse()), HaveField("Spec.DeletionPolicy", furrowv1.DeletionPolicyDelete),
			haveEntry("Rollout.Paused", false), Not(haveAnnotation(infrav1.AnnotationMove)),
		))
		Expect(current(s.infra)()).To(haveAnnotation(annotationBlockMove))
	})

	It("removes nothing for objects that are deleted for it, paused or not", func() {
		s := newSite()
		m := s.newPool("web")
		change(m.infra, func(p *infrav1.FurrowMachinePool) { annotate(p, annotationDeleteForMove, "") })
		change(s.infra, func(c *infrav1.FurrowCluster) { annotate(c, annotationDeleteForMove, "") })
		remove(m.infra, s.infra)
		Eventually(gone(m.infra)).Should(BeTrue())
		Eventually(gone(s.infra)).Should(BeTrue())
		Expect(current(s.worker)()).To(And(havePools("web"), HaveField("DeletionTimestamp", BeNil())))
		Expect(current(m.bootstrapCopy("web-data"))()).To(holding("token-1"))
	})

	It("keeps MCM stopped when clusterctl has wiped the annotations and got no further", func() {
		s := newSite()
		change(s.infra, func(c *infrav1.FurrowCluster) { annotate(c, infrav1.AnnotationMove, "true") })
		stopped := HaveField("Spec.MachineController.Stopped", BeTrue())
		Eventually(current(s.worker)).Should(stopped)
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Annotations = map[string]string{annotationDeleteForMove: ""} })
		Eventually(current(s.infra)).Should(And(haveAnnotation(infrav1.AnnotationMove), haveAnnotation(annotationClaim)))
		Consistently(current(s.worker)).Should(stopped)
	})

	It("creates no Worker for a FurrowCluster that arrives from elsewhere, until a person says so", func() {
		s := draftSite(newNamespace(), "shop", furrowClusterKind)
		annotate(s.infra, annotationControlNamespace, "furrow-elsewhere")
		create(s.infra)
		Eventually(current(s.infra)).Should(beUnready("WaitingForMachines", s.control))
		Expect(gone(s.worker)()).To(BeTrue())
		change(s.infra, func(c *infrav1.FurrowCluster) { delete(c.Annotations, infrav1.AnnotationMove) })
		Eventually(gone(s.worker)).Should(BeFalse())
	})
})
