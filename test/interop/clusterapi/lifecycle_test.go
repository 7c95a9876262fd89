package clusterapi_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("lifecycle", func(s *framework.Story) {
	c := newCluster(s, "life")
	p := &pool{cluster: c, name: "life-general"}
	nodes := p.watchNodes()
	c.generate("", "general", 2)
	first := p.awaitRunning(2, oldVersion)
	control := c.control()
	s.Eventually(c.get).Should(HaveField("Status.FailureDomains", HaveLen(2)))

	s.Logf("a new token reaches MCM's class and rolls nothing")
	p.expectTokenRollsNothing(control)

	s.Logf("a paused Cluster does not scale, and a resumed one does")
	c.pause(true)
	s.Eventually(p.status).Should(haveCondition("Paused", "True", "Paused"))
	p.scale(3)
	s.Consistently(c.vms).Should(Equal(first))
	c.pause(false)
	three := p.awaitRunning(3, oldVersion)
	s.Expect(three).To(ContainElements(first))

	s.Logf("a Node whose drain is blocked stays with Cluster API")
	budget := p.pinPods(three)
	nodes.floor.Store(2)
	p.scale(2)
	s.Eventually(p.status).Should(HaveField("Blockers", ContainElement(HaveField("Reason", furrowv1.BlockerDrainBlocked))))
	s.Consistently(p.machinePool, "5s").Should(And(HaveField("Spec.ProviderIDList", HaveLen(3)), HaveField("Status.NodeRefs", HaveLen(3))))
	s.Expect(s.Target.Delete(s.Ctx, budget)).To(Succeed())
	p.awaitRunning(2, oldVersion)

	rolled := p.watchRoll()
	p.upgrade()
	s.Eventually(rolled).Should(BeTrue())
	p.awaitRunning(2, newVersion)

	nodes.floor.Store(0)
	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.MachinePool{ObjectMeta: c.meta(p.name)})).To(Succeed())
	c.awaitGone(&clusterv1.MachinePool{ObjectMeta: c.meta(p.name)})
	s.Expect(c.vms()).To(BeEmpty())
	s.Expect(p.nodes()).To(BeEmpty())
	s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(5))

	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.name)})).To(Succeed())
	c.awaitGone(&clusterv1.Cluster{ObjectMeta: c.meta(c.name)}, &infrav1.FurrowCluster{ObjectMeta: c.meta(c.name)},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: control.Namespace}})
})

// The drains would wait for ever, and in a roll the three machines would go one by one.
var _ = suite.Story("shut-budget", func(s *framework.Story) {
	c := newCluster(s, "doomed")
	p := c.generate("", "general", 3)
	p.showMachines(true)
	names := p.awaitRunning(3, oldVersion)
	p.awaitMachines(names)
	p.pinPods(names)
	control := c.control()
	// No VM goes until all three deletions have reached the cloud, so none can have waited for another.
	control.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cloud.SettingsName}, Data: map[string]string{"deleteTime": "1h"}})
	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.Cluster{ObjectMeta: c.meta(c.name)})).To(Succeed())
	s.Logf("the Cluster is deleted")
	s.Eventually(control.Machines).Should(And(HaveLen(3), HaveEach(HaveField("Status.LastOperation.Description", ContainSubstring("VM deletion")))))
	s.Logf("the cloud is deleting all three VMs")
	control.SetSim("deleteTime", "")
	c.awaitGone(&clusterv1.Cluster{ObjectMeta: c.meta(c.name)}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: control.Namespace}})
	s.Expect(c.vms()).To(BeEmpty())
})

// While the Cluster is paused nobody removes the taint, so MCM must not go on by itself.
var _ = suite.Story("pause-in-a-roll", func(s *framework.Story) {
	c := newCluster(s, "held")
	p := &pool{cluster: c, name: "held-general"}
	nodes := p.watchNodes()
	c.generate("", "general", 2)
	old := p.awaitRunning(2, oldVersion)
	nodes.floor.Store(2)

	// The first old VM stays until the pause has reached the Worker, so that no second replacement is under way by then.
	control := c.control()
	control.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cloud.SettingsName}, Data: map[string]string{"deleteTime": "1h"}})
	p.upgrade()
	s.Eventually(p.nodes).Should(ConsistOf(HaveField("Spec.Unschedulable", BeTrue()), Satisfy(inService), Satisfy(inService)))
	c.pause(true)
	s.Eventually(p.status).Should(haveCondition("Paused", "True", "Paused"))
	control.SetSim("deleteTime", "")
	s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(1))
	s.Eventually(control.Machines).Should(HaveLen(2))
	s.Consistently(c.vms, "20s").Should(And(HaveLen(2), ContainElement(BeElementOf(old))))
	c.pause(false)
	p.awaitRunning(2, newVersion)
})

// expectTokenRollsNothing waits for kubeadm's next token.
func (p *pool) expectTokenRollsNothing(control *framework.Story) {
	class, token := p.classAndToken(control)
	p.Eventually(func(g Gomega) {
		sameClass, newToken := p.classAndToken(control)
		p.Expect(sameClass).To(Equal(class))
		g.Expect(newToken).NotTo(Equal(token))
	}).Should(Succeed())
}

// classAndToken returns the name of a Machine's class, and the user data that its next Machine would get.
func (p *pool) classAndToken(control *framework.Story) (name, userData string) {
	groups, err := control.MachineDeployments()
	p.Expect(groups, err).NotTo(BeEmpty())
	var class machinev1.MachineClass
	p.Expect(p.Control.Get(p.Ctx, control.Key(groups[0].Spec.Template.Spec.Class.Name), &class)).To(Succeed())
	var secret corev1.Secret
	p.Expect(p.Control.Get(p.Ctx, control.Key(class.SecretRef.Name), &secret)).To(Succeed())
	p.Expect(string(secret.Data["userData"])).To(ContainSubstring("kubeadm join"))
	return class.Name, string(secret.Data["userData"])
}

// pinPods puts a pod on each Node, under a budget that lets none go.
func (p *pool) pinPods(nodes []string) *policyv1.PodDisruptionBudget {
	labels := map[string]string{"app": "pinned"}
	for _, node := range nodes {
		p.CreateInTarget(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "pinned-", Labels: labels},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		})
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: p.meta("pinned"), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, MinAvailable: new(intstr.FromInt(len(nodes))),
	}}
	p.CreateInTarget(budget)
	p.Eventually(func() (*policyv1.PodDisruptionBudget, error) {
		return budget, p.Target.Get(p.Ctx, p.Key(budget.Name), budget)
	}).Should(HaveField("Status.CurrentHealthy", BeEquivalentTo(len(nodes))))
	return budget
}
