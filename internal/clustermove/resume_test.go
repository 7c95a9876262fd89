package clustermove

import (
	"context"
	"errors"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

const awaitsNamespace = "interrupted while waiting for a control namespace for FurrowCluster shop"

// lastPod gives the source an MCM that is scaled to zero, and whose pod still runs.
func (t *trip) lastPod() {
	template := corev1.PodTemplateSpec{ObjectMeta: in(t.source.control.Name, "mcm"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}}}
	template.Labels = map[string]string{"app": "mcm"}
	create(here, &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: template.Spec}, &appsv1.Deployment{
		ObjectMeta: in(t.source.control.Name, "machine-controller-manager"),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
}

var _ = Describe("A run", func() {
	It("does not take the manager's word that MCM has stopped, and says at its timeout what it waits for", func() {
		t := newTrip()
		t.stop()
		t.lastPod()
		limited, expire := context.WithCancelCause(ctx)
		defer expire(nil)
		t.Say = func(line string) {
			if strings.HasPrefix(line, "Waiting") {
				expire(errors.New("timed out"))
			}
		}
		Expect(t.Run(limited)).To(MatchError(And(
			HavePrefix("timed out while waiting for the MCM of FurrowCluster shop to stop, in namespace "+t.source.control.Name), HaveSuffix("run the same command again"))))
	})

	It("ends if clusterctl succeeds and moves nothing", func() {
		t := newTrip()
		t.stop()
		t.Clusterctl = "true"
		Expect(t.run()).To(MatchError(ContainSubstring("FurrowCluster shop is still in the source")))
	})

	Describe("that finds another machine's Lease", func() {
		leave := func(t *trip, seconds int32) *coordinationv1.Lease {
			lease := &coordinationv1.Lease{
				ObjectMeta: in(metav1.NamespaceSystem, "furrow-move-"+t.Namespace),
				Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("process 7 on far"), LeaseDurationSeconds: &seconds},
			}
			create(here, lease)
			return lease
		}

		It("keeps out if that is renewed", func() {
			t := newTrip()
			lease, before := leave(t, 3600), t.source.versions()
			t.Say = func(string) { merge(here, lease, `{"spec":{"leaseTransitions":1}}`) }
			Expect(t.runUntil("The checks")).To(MatchError(ContainSubstring("is at work on namespace " + t.Namespace + ", as process 7 on far")))
			Expect(t.source.versions()).To(Equal(before))
		})

		It("takes it over once it has expired, and leaves none", func() {
			t := newTrip()
			lease, began := leave(t, 1), time.Now()
			Expect(t.runUntil("Asked the MCM")).To(MatchError(ContainSubstring("interrupted")))
			Expect(time.Since(began)).To(BeNumerically(">", time.Second))
			Expect(t.said).To(ContainElement(HavePrefix("Asked the MCM")))
			Expect(exists(here, lease)).To(BeFalse())
		})
	})

	It("ends when it loses its Lease", func() {
		t := newTrip()
		t.Say = func(string) {
			Expect(client.IgnoreNotFound(here.client.Delete(ctx, &coordinationv1.Lease{ObjectMeta: in(metav1.NamespaceSystem, "furrow-move-"+t.Namespace)}))).To(Succeed())
		}
		Expect(t.runUntil("has moved")).To(MatchError(HavePrefix("lost the source's Lease")))
	})
})

var _ = Describe("After clusterctl was stopped", func() {
	It("runs it again if it had deleted nothing", func() {
		t := newTrip()
		t.createAll()
		Expect(t.run()).To(MatchError(ContainSubstring("running clusterctl move")))
		Expect(find[clusterv1.Cluster](ctx, here, t.Namespace, "shop")).To(HaveField("Spec.Paused", BeNil()))
		Expect(exists(here, t.source.pool)).To(BeTrue())
	})

	It("takes wiped annotations for the start of its deletion", func() {
		t := newTrip()
		t.createAll()
		merge(here, t.source.infra, `{"metadata":{"annotations":{%q:null,%q:""}}}`, infrav1.AnnotationMove, annotationDeleteForMove)
		Expect(t.run()).To(MatchError(ContainSubstring(awaitsNamespace)))
		Expect(exists(here, t.source.infra)).To(BeFalse())
	})

	It("deletes only what it would have, and resumes only what it has paused", func() {
		t := newTrip()
		arrived := t.beginDeletion()
		class := func(name string) *clusterv1.ClusterClass {
			class := &clusterv1.ClusterClass{ObjectMeta: in(t.Namespace, name)}
			class.Annotations = map[string]string{annotationRoute: routeOf(here, there), clusterv1.PausedAnnotation: ""}
			return class
		}
		own, shared, bystander := class("own"), class("shared"), &corev1.Secret{ObjectMeta: in(t.Namespace, "shop-notes")}
		user := &clusterv1.Cluster{ObjectMeta: in("default", t.Namespace)}
		user.Spec.Topology.ClassRef = clusterv1.ClusterClassRef{Namespace: t.Namespace, Name: "shared"}
		create(here, own, shared, user, bystander)
		neighbour := &clusterv1.Cluster{ObjectMeta: in(t.Namespace, "neighbour"), Spec: clusterv1.ClusterSpec{Paused: new(true)}}
		create(there, class("own"), class("shared"), neighbour)

		Expect(t.run()).To(MatchError(ContainSubstring(awaitsNamespace)))
		for _, gone := range []client.Object{t.source.cluster, t.source.infra, t.source.machinePool, t.source.credentials, t.source.kubeconfig, own} {
			Expect(exists(here, gone)).To(BeFalse(), gone.GetName())
		}
		for _, kept := range []client.Object{shared, bystander, t.source.worker} {
			Expect(exists(here, kept)).To(BeTrue(), kept.GetName())
		}
		Expect(find[clusterv1.Cluster](ctx, there, t.Namespace, arrived.cluster.Name)).To(And(HaveField("Spec.Paused", BeNil()), HaveField("Annotations", BeEmpty())))
		Expect(find[clusterv1.ClusterClass](ctx, there, t.Namespace, "own")).To(HaveField("Annotations", BeEmpty()))
		Expect(find[clusterv1.Cluster](ctx, there, t.Namespace, "neighbour")).To(Satisfy(paused))
	})

	DescribeTable("deletes and resumes nothing", func(message string, spoil func(t *trip, arrived *site)) {
		t := newTrip()
		arrived := t.beginDeletion()
		spoil(t, arrived)
		before := t.source.versions()
		Expect(t.run()).To(MatchError(ContainSubstring(message)))
		Expect(t.source.versions()).To(Equal(before))
		Expect(find[clusterv1.Cluster](ctx, there, t.Namespace, "shop")).To(Satisfy(paused))
	},
		Entry("if the destination lacks an object", "the destination lacks Secret shop-kubeconfig", func(_ *trip, arrived *site) {
			Expect(there.delete(ctx, arrived.kubeconfig)).To(Succeed())
		}),
		Entry("if the source was resumed", "Cluster shop is not paused in the source", func(t *trip, _ *site) {
			merge(here, t.source.cluster, `{"spec":{"paused":false}}`)
		}),
		Entry("if the source has a new Cluster", "Cluster new was created in the source", func(t *trip, _ *site) {
			create(here, &clusterv1.Cluster{ObjectMeta: in(t.Namespace, "new")})
		}),
		Entry("if the source's MCM runs", "is no longer stopped", func(t *trip, _ *site) { t.lastPod() }),
	)
})

var _ = Describe("The machines", func() {
	var t *trip
	var arrived *site
	var old string
	BeforeEach(func() {
		t = newTrip()
		arrived, old = t.beginDeletion(), t.source.control.Name
		md := &machinev1.MachineDeployment{ObjectMeta: in(old, "web"), Spec: machinev1.MachineDeploymentSpec{Replicas: 1}}
		md.Annotations = map[string]string{furrowv1.AnnotationOwnerTag: "old"}
		create(here, md)
		Expect(t.run()).To(MatchError(ContainSubstring(awaitsNamespace)))
		arrived.report(metav1.ConditionFalse, infrav1.ReasonWaitingForMachines)
	})

	It("are copied with their status and their deletion, and only once", func() {
		machine := &machinev1.Machine{ObjectMeta: ownedBy(t.source.worker, "MachineSet", "leaving")}
		machine.Finalizers, machine.Annotations = []string{"machine.sapcloud.io/machine-controller"}, map[string]string{"note": "made in " + old}
		create(here, machine, &machinev1.MachineClass{
			ObjectMeta: in(old, "web"), ProviderSpec: runtime.RawExtension{Raw: []byte(`{"tag":"` + old + `"}`)},
			SecretRef: &corev1.SecretReference{Namespace: old, Name: "data"}, CredentialsSecretRef: &corev1.SecretReference{Namespace: "elsewhere", Name: "key"},
		})
		Expect(here.client.Status().Patch(ctx, machine, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"currentStatus":{"phase":"Terminating"}}}`)))).To(Succeed())
		Expect(here.delete(ctx, machine)).To(Succeed())

		Expect(t.run()).To(MatchError(ContainSubstring("waiting for the Worker of FurrowCluster shop")))
		Expect(find[machinev1.MachineClass](ctx, there, arrived.control.Name, "web")).To(And(
			HaveField("SecretRef.Namespace", arrived.control.Name), HaveField("CredentialsSecretRef.Namespace", "elsewhere"), HaveField("ProviderSpec.Raw", ContainSubstring(old))))
		copied, err := find[machinev1.Machine](ctx, there, arrived.control.Name, "leaving")
		Expect(copied, err).To(And(HaveField("OwnerReferences", BeEmpty()), HaveField("Annotations", Equal(machine.Annotations)),
			HaveField("DeletionTimestamp", Not(BeNil())), HaveField("Status.CurrentStatus.Phase", machinev1.MachineTerminating)))

		merge(there, copied, `{"metadata":{"finalizers":null}}`)
		Expect(t.run()).To(MatchError(ContainSubstring("waiting for the Worker of FurrowCluster shop")))
		Expect(exists(there, copied)).To(BeFalse())
	})

	It("are not adopted while the source's MCM runs", func() {
		Expect(t.run()).To(MatchError(ContainSubstring("waiting for the Worker")))
		create(there, arrived.worker)
		t.lastPod()
		Expect(t.run()).To(MatchError(ContainSubstring("is no longer stopped")))
		Expect(find[furrowv1.Worker](ctx, there, arrived.control.Name, "shop")).To(HaveField("Annotations", BeEmpty()))
	})

	It("stay in the source if the destination has started without them", func() {
		Expect(there.annotate(ctx, arrived.infra, keys{infrav1.AnnotationMove: nil})).To(Succeed())
		create(there, arrived.worker, &machinev1.MachineDeployment{ObjectMeta: in(arrived.control.Name, "web")})
		Expect(t.run()).To(MatchError(ContainSubstring("has started in the destination without MachineDeployment web")))
		Expect(find[corev1.Namespace](ctx, here, "", old)).To(HaveField("DeletionTimestamp", BeNil()))
	})
})
