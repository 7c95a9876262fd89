package clusterapi_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = moves.Story("move", func(s *framework.Story) {
	c := newCluster(s, "nomad")
	credentials := &corev1.Secret{ObjectMeta: c.meta("nomad-cloud")}
	c.patch(credentials, `{"metadata":{"labels":null}}`)
	p := &pool{cluster: c, name: "nomad-general"}
	nodes := p.watchNodes()
	c.generate("", "general", 2)
	p.showMachines(true)
	vms := p.awaitRunning(2, oldVersion)
	p.awaitMachines(vms)
	p.awaitMovable()
	old, promises, gate := c.control(), p.watchMove(), newGate(s)

	gate.killAt(after("Labelled Secret nomad-cloud"))
	gate.killAt(before("source PATCH .*/furrowclusters/"))
	gate.killAt(after("Asked the MCM"))
	gate.killAt(after("has stopped"))
	promises.stopped.Store(true)

	s.Logf("clusterctl is half way through creating, and a second run keeps out")
	gate.killAt(before("destination POST .*/furrowmachinepools$"), func() {
		s.Expect(runMove(s)).Error().To(MatchError(ContainSubstring("another `furrow move` is at work")))
	})
	s.Expect(c.get()).To(HaveField("Spec.Paused", HaveValue(BeTrue())))
	s.Expect(p.moved().get()).To(HaveField("Spec.Paused", HaveValue(BeTrue())))
	gate.killAt(after("Resumed the Clusters in the source"))

	s.Logf("clusterctl is half way through deleting, and the source must stay paused from here on")
	gate.killAt(before("source DELETE .*/machinepools/"))
	c.expectGone(&infrav1.FurrowMachinePool{ObjectMeta: c.meta(p.name)})
	p.watchPause()
	gate.killAt(before("source DELETE .*/clusters/"))
	gate.killAt(after("Deleted the objects that clusterctl had moved"))
	gate.killAt(after("The destination has taken over"))

	s.Logf("the machines follow")
	gate.killAt(before("destination PUT .*/machine.sapcloud.io/.*/status$"))
	gate.killAt(before("destination POST .*/machine.sapcloud.io/.*/machinedeployments$"))
	gate.killAt(after("Copied the machines of FurrowCluster nomad, 2 in all"))
	gate.killAt(after("create its Worker"))
	s.Expect(promises.arrived.Load()).To(BeFalse(), "MCM has started before the adoption")
	gate.killAt(after("adopts the machines"))
	gate.killAt(after("is Ready in the destination"))
	gate.killAt(after("Deleted namespace"))
	s.Expect(runMove(s)).To(Or(ContainSubstring("has moved"), ContainSubstring("Nothing to move")))
	s.Expect(runMove(s)).To(ContainSubstring("Nothing to move"))

	p.expectMoved(old, vms)
	p.moved().awaitMachines(vms)
	c.expectGone(credentials)
	s.Eventually(promises.arrived.Load).Should(BeTrue())
	s.Expect(nodes.drained.Load()).To(BeZero())
})

var _ = moves.Story("move-in-one-run", func(s *framework.Story) {
	shop, blog := newCluster(s, "caravan").generate("", "general", 2), newCluster(s, "convoy").generate("", "general", 1)
	shopVMs, blogVMs := shop.awaitRunning(2, oldVersion), blog.awaitRunning(1, oldVersion)
	oldShop, oldBlog := shop.control(), blog.control()
	pause := furrowv1.AnnotationPausePrefix + blog.name
	s.Annotate(s.Control, &furrowv1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: oldBlog.Namespace, Name: "convoy"}}, pause, "true")
	promises := shop.watchMove()
	blog.watchMove()
	shop.awaitMovable()
	blog.awaitMovable()

	s.Logf("clusterctl alone is blocked")
	log := s.Sandbox.Path(sandbox.LogDir, "blocked-move.log")
	blocked, err := process.Start(process.Spec{
		Path: tool("clusterctl"), Args: []string{"move", "-n", s.Namespace, "--to-kubeconfig", destination.Path(sandbox.Kubeconfig)}, Env: environment(s.Sandbox), Log: log,
	})
	s.Expect(err).NotTo(HaveOccurred())
	defer blocked.Kill()
	s.Eventually(func() string { return process.Tail(log, 50) }).Should(ContainSubstring("Move blocked"))
	blocked.Kill()
	s.Expect(runMove(s)).Error().To(MatchError(ContainSubstring("Cluster caravan has spec.paused")))
	shop.pause(false)
	blog.pause(false)

	s.Logf("both Clusters move")
	s.Eventually(func() (string, error) { return runMove(s, "--dry-run") }).WithPolling(2 * time.Second).Should(ContainSubstring("Would stop the MCM of FurrowCluster convoy"))
	history := historyOf(oldShop)
	s.Expect(history).NotTo(BeEmpty())
	s.Expect(runMove(s)).To(HaveSuffix("Namespace move-in-one-run has moved.\n"))
	shop.expectMoved(oldShop, shopVMs)
	blog.expectMoved(oldBlog, blogVMs)
	s.Expect(historyOf(shop.moved().control())).To(Equal(history))
	var worker furrowv1.Worker
	s.Expect(blog.moved().Control.Get(s.Ctx, blog.moved().control().Key("convoy"), &worker)).To(Succeed())
	s.Expect(worker.Annotations).To(HaveKey(pause))

	s.Logf("the new MCM commands the old VMs")
	promises.over.Store(true)
	shop.moved().scale(1)
	s.Eventually(shop.vms).Should(ConsistOf(BeElementOf(shopVMs)))
})

// awaitMovable waits for what a move checks beyond a running pool.
func (p *pool) awaitMovable() {
	p.Eventually(p.furrowCluster).Should(HaveField("Status", haveCondition("Ready", "True", "Available")))
	p.Eventually(p.get).Should(HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", clusterv1.ClusterControlPlaneInitializedCondition), HaveField("Status", metav1.ConditionTrue)))))
	p.Eventually(func() ([]clusterv1.Machine, error) {
		var machines clusterv1.MachineList
		err := p.Control.List(p.Ctx, &machines, client.InNamespace(p.Namespace))
		return machines.Items, err
	}).ShouldNot(ContainElement(HaveField("Status.NodeRef.Name", BeEmpty())))
}

// expectMoved checks that the destination runs the same VMs, and that the source has nothing left.
func (p *pool) expectMoved(old *framework.Story, vms []string) {
	there := p.moved()
	p.expectGone(&clusterv1.Cluster{ObjectMeta: p.meta(p.cluster.name)})
	p.expectGone(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: old.Namespace}})
	p.Expect(there.get()).To(And(HaveField("Spec.Paused", BeNil()), HaveField("Annotations", Not(HaveKey(HavePrefix("clusterapi.furrow.dev/"))))))
	p.Expect(there.awaitRunning(len(vms), oldVersion)).To(Equal(vms))
	// A Machine has an owner once the new MCM has claimed it.
	p.Eventually(there.control().Machines).Should(HaveEach(HaveField("OwnerReferences", HaveLen(1))))
	machines, err := there.control().Machines()
	p.Expect(sortedNames(machines, func(m machinev1.Machine) string { return m.Name }), err).To(Equal(vms))
	p.Expect(p.vms()).To(Equal(vms))
}

func (c *cluster) expectGone(object client.Object) {
	c.Expect(c.Control.Get(c.Ctx, client.ObjectKeyFromObject(object), object)).To(Satisfy(apierrors.IsNotFound), "the source still has %T %s", object, object.GetName())
}

// historyOf names the entries of a control namespace's history.
func historyOf(s *framework.Story) []string {
	var list appsv1.ControllerRevisionList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.HasLabels{furrowv1.LabelHistory})).To(Succeed())
	return sortedNames(list.Items, func(entry appsv1.ControllerRevision) string { return entry.Name })
}
