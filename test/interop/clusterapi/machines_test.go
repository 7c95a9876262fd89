package clusterapi_test

import (
	"sync/atomic"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("machines-deleted", func(s *framework.Story) {
	p, nodes := newPoolForMachines(s, "shown", 3)
	first := p.awaitRunning(3, oldVersion)
	control := p.control()
	nodes.floor.Store(3)
	control.WatchBudget(p.name, 4, 3)

	s.Logf("switching on and off costs no Node")
	p.showMachines(true)
	p.awaitMachines(first)
	described, err := run(s.Ctx, environment(s.Sandbox), nil, tool("clusterctl"), "describe", "cluster", p.cluster.name, "-n", s.Namespace, "--grouping=false")
	for _, name := range first {
		s.Expect(string(described), err).To(ContainSubstring("Machine %s/%s", s.Namespace, name))
	}
	p.showMachines(false)
	s.Eventually(p.machines).Should(BeEmpty())
	s.Eventually(p.furrowMachines).Should(BeEmpty())
	p.showMachines(true)
	p.awaitMachines(first)
	s.Expect(p.awaitRunning(3, oldVersion)).To(Equal(first))
	s.Expect(control.Machines()).To(HaveEach(HaveField("Annotations", Not(HaveKey(furrowv1.AnnotationReplace)))))
	s.Eventually(func() error {
		return s.Control.Delete(s.Ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "machines.cluster.x-k8s.io"}}, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("belongs to a Cluster")))

	s.Logf("of two deleted Machines, one leaves at a time")
	control.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cloud.SettingsName}, Data: map[string]string{"deleteTime": "1h"}})
	for _, name := range first[:2] {
		s.Expect(s.Control.Delete(s.Ctx, &clusterv1.Machine{ObjectMeta: p.meta(name)})).To(Succeed())
	}
	atHook := HaveField("Status", haveCondition("Deleting", "True", clusterv1.MachineDeletingWaitingForPreDrainHookReason))
	s.Eventually(p.machines).Should(ContainElements(atHook, atHook))
	s.Eventually(p.nodes).Should(ConsistOf(HaveField("Spec.Unschedulable", BeTrue()), Satisfy(inService), Satisfy(inService), Satisfy(inService)))
	control.SetSim("deleteTime", "")
	s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(2))
	last := p.awaitRunning(3, oldVersion)
	p.awaitMachines(last)
	s.Expect(last).To(And(ContainElement(first[2]), Not(ContainElement(BeElementOf(first[:2])))))
	s.Expect(p.vms()).To(Equal(last))
	s.Expect(nodes.drained.Load()).To(BeEquivalentTo(2))
})

var _ = suite.Story("machines-repaired", func(s *framework.Story) {
	p, nodes := newPoolForMachines(s, "sick", 2)
	p.showMachines(true)
	check := &clusterv1.MachineHealthCheck{ObjectMeta: p.meta(p.name), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: p.cluster.name,
		Selector:    metav1.LabelSelector{MatchLabels: map[string]string{clusterv1.MachinePoolNameLabel: p.name}},
		Checks: clusterv1.MachineHealthCheckChecks{UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: new(int32(5))},
			{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: new(int32(5))},
		}},
	}}
	first := p.awaitRunning(2, oldVersion)
	p.awaitMachines(first)
	control := p.control()
	nodes.floor.Store(1)

	s.Logf("a MachineHealthCheck replaces a dead node, before MCM gives it up")
	var condemned, asked atomic.Bool
	follow(s, &clusterv1.MachineList{}, func(_ watch.EventType, machine *clusterv1.Machine) {
		if machine.Name == first[0] && meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition) {
			condemned.Store(true)
		}
	}, client.InNamespace(s.Namespace))
	follow(s, &machinev1.MachineList{}, func(_ watch.EventType, machine *machinev1.Machine) {
		if metav1.HasAnnotation(machine.ObjectMeta, furrowv1.AnnotationReplace) {
			s.Expect(machine.Name).To(Equal(first[0]), "a healthy machine is to be replaced")
			asked.Store(true)
		}
	}, client.InNamespace(control.Namespace))
	s.Create(check)
	s.Annotate(s.Target, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: first[0]}}, "sim.furrow.dev/dead", "true")
	s.Eventually(condemned.Load).Should(BeTrue())
	s.Eventually(asked.Load).Should(BeTrue())
	s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(1))
	repaired := p.awaitRunning(2, oldVersion)
	s.Expect(repaired).To(And(ContainElement(first[1]), Not(ContainElement(first[0]))))
	p.awaitMachines(repaired)
	s.Eventually(func() (*clusterv1.MachineHealthCheck, error) {
		return check, s.Control.Get(s.Ctx, s.Key(check.Name), check)
	}).
		Should(HaveField("Status", And(HaveField("Targets", repaired), HaveField("CurrentHealthy", HaveValue(BeEquivalentTo(2))))))

	s.Logf("in a roll, the node that leaves is a replica and is not ready")
	control.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cloud.SettingsName}, Data: map[string]string{"deleteTime": "1h"}})
	p.upgrade()
	s.Eventually(p.machinePool).Should(HaveField("Status", And(haveCounters(3, 2), HaveField("Versions", ConsistOf(
		clusterv1.StatusVersion{Version: oldVersion, Replicas: 2}, clusterv1.StatusVersion{Version: newVersion, Replicas: 1})))))

	s.Logf("the Machines do not hold the Cluster's deletion")
	nodes.floor.Store(0)
	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.Cluster{ObjectMeta: p.meta(p.cluster.name)})).To(Succeed())
	s.Eventually(p.machines).Should(BeEmpty())
	control.SetSim("deleteTime", "")
	p.awaitGone(&clusterv1.Cluster{ObjectMeta: p.meta(p.cluster.name)})
	s.Expect(p.furrowMachines()).To(BeEmpty())
	s.Expect(p.vms()).To(BeEmpty())
})

// newPoolForMachines creates a Cluster whose Nodes Cluster API would drain and delete, and fails the story if it starts to.
func newPoolForMachines(s *framework.Story, name string, replicas int) (*pool, *nodeWatch) {
	c := newCluster(s, name)
	// Cluster API leaves Nodes alone in a Cluster with neither control plane Machines nor this field.
	controlPlane := &unstructured.Unstructured{}
	controlPlane.SetAPIVersion("controlplane.cluster.x-k8s.io/v1")
	controlPlane.SetKind("HostedControlPlane")
	controlPlane.SetNamespace(s.Namespace)
	controlPlane.SetName(name)
	c.patch(controlPlane, `{"status":{"externalManagedControlPlane":true}}`)
	follow(s, &clusterv1.MachineList{}, func(_ watch.EventType, machine *clusterv1.Machine) {
		if deletion := machine.Status.Deletion; deletion != nil {
			s.Expect(deletion.NodeDrainStartTime.IsZero()).To(BeTrue(), "Cluster API drains the Node of Machine %s", machine.Name)
		}
	}, client.InNamespace(s.Namespace))

	p := &pool{cluster: c, name: name + "-general"}
	nodes := p.watchNodes()
	c.generate("", "general", replicas)
	return p, nodes
}

func (p *pool) showMachines(on bool) {
	p.patch(&infrav1.FurrowMachinePool{ObjectMeta: p.meta(p.name)}, `{"spec":{"machinePoolMachines":%t}}`, on)
}

func (p *pool) machines() ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := p.Control.List(p.Ctx, &list, client.InNamespace(p.Namespace), client.MatchingLabels{clusterv1.MachinePoolNameLabel: p.name})
	for i := range list.Items {
		list.Items[i].ManagedFields = nil
	}
	return list.Items, err
}

func (p *pool) furrowMachines() ([]infrav1.FurrowMachine, error) {
	var list infrav1.FurrowMachineList
	err := p.Control.List(p.Ctx, &list, client.InNamespace(p.Namespace), client.MatchingLabels{clusterv1.MachinePoolNameLabel: p.name})
	return list.Items, err
}

// awaitMachines waits until exactly these Nodes have a Ready Machine, and the MachinePool has counted them.
func (p *pool) awaitMachines(nodes []string) {
	p.Eventually(func(g Gomega) {
		machines, err := p.machines()
		g.Expect(machines, err).To(HaveEach(HaveField("Status", And(haveCondition("Ready", "True", "Ready"), HaveField("FailureDomain", HavePrefix("north-"))))))
		g.Expect(sortedNames(machines, func(m clusterv1.Machine) string { return m.Status.NodeRef.Name })).To(Equal(nodes))
		g.Expect(p.machinePool()).To(HaveField("Status", And(
			haveCounters(len(nodes), len(nodes)), HaveField("UpToDateReplicas", HaveValue(BeEquivalentTo(len(nodes)))))))
	}).Should(Succeed())
	p.Logf("%s has %d Machines", p.name, len(nodes))
}

func haveCounters(replicas, ready int) OmegaMatcher {
	return And(HaveField("Replicas", HaveValue(BeEquivalentTo(replicas))),
		HaveField("ReadyReplicas", HaveValue(BeEquivalentTo(ready))), HaveField("AvailableReplicas", HaveValue(BeEquivalentTo(ready))))
}
