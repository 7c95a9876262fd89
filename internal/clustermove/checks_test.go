package clustermove

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
)

func anyKind(kind schema.GroupVersionKind, meta metav1.ObjectMeta) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(meta.Namespace)
	object.SetName(meta.Name)
	object.SetOwnerReferences(meta.OwnerReferences)
	return object
}

// versions returns the resource versions of what a move writes first.
func (s *site) versions() (versions []string) {
	for _, object := range []client.Object{s.cluster, s.infra, s.credentials, s.control} {
		Expect(exists(s.Side, object)).To(BeTrue())
		versions = append(versions, object.GetResourceVersion())
	}
	return versions
}

var _ = Describe("The checks", func() {
	It("pass for a settled Cluster, and a dry run changes nothing", func() {
		t := newTrip()
		before := t.source.versions()
		t.DryRun = true
		Expect(t.run()).To(Succeed())
		Expect(t.said).To(ContainElements(HavePrefix("Would label Secret cloud"), HavePrefix("Would stop the MCM"), "Would have clusterctl move 6 objects."))
		Expect(t.source.versions()).To(Equal(before))
	})

	DescribeTable("refuse, and change nothing", func(message string, spoil func(*trip, *site)) {
		t := newTrip()
		spoil(t, t.source)
		before := t.source.versions()
		Expect(t.run()).To(MatchError(ContainSubstring(message)))
		Expect(t.source.versions()).To(Equal(before))
	},
		Entry("one cluster on both sides", "are the same cluster", func(t *trip, _ *site) { t.Destination = here }),
		Entry("a namespace without a FurrowCluster", "no FurrowCluster found in namespace default", func(t *trip, _ *site) { t.Namespace = "default" }),
		Entry("a pool in a roll", "FurrowMachinePool web is not Ready (Rolling)", func(_ *trip, s *site) {
			s.pool.Status.Conditions = ready(metav1.ConditionFalse, "Rolling")
			Expect(here.client.Status().Update(ctx, s.pool)).To(Succeed())
		}),
		Entry("an edit that Furrow has not seen", "FurrowMachinePool web is not Ready (Furrow's manager has not yet", func(_ *trip, s *site) {
			merge(here, s.pool, `{"spec":{"machineType":"large"}}`)
		}),
		Entry("a FurrowCluster whose machines have not arrived", "FurrowCluster shop is not Ready (WaitingForMachines)", func(_ *trip, s *site) {
			setAnnotation(here, s.infra, infrav1.AnnotationMove, "from elsewhere")
			s.report(metav1.ConditionFalse, infrav1.ReasonWaitingForMachines)
		}),
		Entry("a suspended FurrowCluster", "has spec.suspend", func(_ *trip, s *site) { merge(here, s.infra, `{"spec":{"suspend":true}}`) }),
		Entry("a person's pause, even after a move that was given up", "Cluster shop has spec.paused", func(_ *trip, s *site) {
			merge(here, s.cluster, `{"metadata":{"annotations":{%q:%q}},"spec":{"paused":true}}`, annotationRoute, routeOf(here, there))
		}),
		Entry("a paused pool", "MachinePool web has the annotation cluster.x-k8s.io/paused", func(_ *trip, s *site) {
			setAnnotation(here, s.machinePool, clusterv1.PausedAnnotation, "")
		}),
		Entry("a Cluster without a control plane", "the control plane of Cluster shop is not yet initialized", func(_ *trip, s *site) {
			merge(here, s.cluster, `{"status":{"conditions":null}}`)
		}),
		Entry("a Machine without a Node", "Machine new has no Node", func(_ *trip, s *site) {
			create(here, &clusterv1.Machine{ObjectMeta: ownedBy(s.cluster, "Cluster", "new")})
		}),
		Entry("a deletion", "FurrowCluster shop is being deleted", func(_ *trip, s *site) { Expect(here.delete(ctx, s.infra)).To(Succeed()) }),
		Entry("another Cluster of that name", "has a Cluster team-", func(t *trip, _ *site) {
			create(there, &clusterv1.Cluster{ObjectMeta: in(t.Namespace, "shop")})
		}),
		Entry("other credentials of that name", "/cloud with other content", func(t *trip, _ *site) {
			create(there, &corev1.Secret{ObjectMeta: in(t.Namespace, "cloud"), StringData: map[string]string{"key": "two"}})
		}),
		Entry("credentials that clusterctl would leave behind", "leaves Secret cloud behind", func(_ *trip, s *site) {
			merge(here, s.credentials, `{"metadata":{"labels":{%q:""},"ownerReferences":[{"apiVersion":"v1","kind":"Vault","name":"v","uid":"1"}]}}`, labelMove)
		}),
		Entry("a kind that the destination lacks", "no kind Gadget.cluster.x-k8s.io", func(_ *trip, s *site) {
			create(here, anyKind(clusterv1.GroupVersion.WithKind("Gadget"), ownedBy(s.pool, "FurrowMachinePool", "g")))
		}),
		Entry("an older provider", "needs the provider infrastructure-furrow, at v0.10.0", func(t *trip, _ *site) {
			for side, version := range map[*Side]string{here: "v0.10.0", there: "v0.9.0"} {
				entry := anyKind(providerKind, in(t.Namespace, "infrastructure-furrow"))
				entry.Object["version"] = version
				create(side, entry)
				DeferCleanup(func() error { return side.delete(ctx, entry) })
			}
		}),
		Entry("a sequence that the destination lacks", "no RolloutSequence os", func(_ *trip, s *site) { merge(here, s.infra, `{"spec":{"rolloutSequence":"os"}}`) }),
		Entry("a move to a third cluster", "on its way to another destination", func(t *trip, s *site) {
			t.stop()
			setAnnotation(here, s.control, annotationRoute, string(here.id)+"/third")
		}),
		Entry("a copy that somebody has resumed", "somebody has resumed the unfinished copy", func(t *trip, _ *site) {
			merge(there, t.createAll().cluster, `{"spec":{"paused":false}}`)
		}),
	)
})
