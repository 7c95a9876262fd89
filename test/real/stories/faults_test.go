package stories_test

import (
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("bad-token", func(s *framework.Story) {
	w := newWorker(s, withNodes(1))
	s.AwaitReady(w)
	old := vmNames(s)
	app := serve(s, w, &traffic.App{Name: "web"}, 40)

	broken, _ := readSample(s, "real-nodes.yaml")
	broken.Name = "bad-token"
	broken.StringData[cloud.UserDataKey] = strings.NewReplacer("<<BOOTSTRAP_TOKEN>>", "abcdef.0123456789abcdef", "kubeadm join", "kubeadm join --v=1").
		Replace(broken.StringData[cloud.UserDataKey])
	s.Create(broken)
	s.Edit(w, inPool(func(p *v1alpha1.Pool) { p.MachineImage.Version, p.UserDataSecretRef.Name = "1.1", "bad-token" }))

	// The deadline comes once kubeadm has been turned away, so that a slow boot cannot be what halts the roll.
	s.Eventually(func() string { return nodeLogs(s) }).Should(ContainSubstring(`JWS signature in the cluster-info ConfigMap for token ID "abcdef"`))
	s.Await(w, framework.HaveBlocker(w.Spec.Pools[0].Name, v1alpha1.BlockerNodeNotJoined))
	s.Edit(w, inPool(func(p *v1alpha1.Pool) { p.ProgressDeadline = new(v1alpha1.Duration("20s")) }))
	s.Await(w, And(framework.HaveBlocker(w.Spec.Pools[0].Name, v1alpha1.BlockerProgressDeadlineExceeded),
		framework.HaveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonHalted)))

	s.Await(w, framework.HaveBlocker(w.Spec.Pools[0].Name, v1alpha1.BlockerMachineKept))
	s.Expect(vmNames(s)).To(And(HaveLen(2), ContainElement(old[0])))
	s.Expect(s.Machines()).To(ContainElement(And(HaveField("Name", Not(Equal(old[0]))), HaveField("Annotations", HaveKey(v1alpha1.AnnotationKept)))))
	s.Expect(s.Nodes()).To(ConsistOf(And(HaveField("Name", old[0]), HaveField("Spec.Unschedulable", false))))
	expectNoFailure(s, app, 500)
})

var _ = suite.Story("power-cut", func(s *framework.Story) {
	w := newWorker(s, withNodes(1), inPool(func(p *v1alpha1.Pool) { p.HealthTimeout = new(v1alpha1.Duration("20s")) }))
	s.AwaitReady(w)
	lost := vmNames(s)[0]
	app := serve(s, w, &traffic.App{Name: "web"}, 40)

	s.Expect(s.Control.Delete(s.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cloud.Namespace, Name: lost}})).To(Succeed())
	s.Eventually(func() (int, error) {
		counts, err := app.Counts(s.Ctx)
		return counts.Failed(), err
	}).Should(BeNumerically(">", 0))
	s.Expect(podsOf(s, app.Name)()).To(ConsistOf(And(beReadyPod(), HaveField("Spec.NodeName", lost))), "nobody has been told yet")
	before, err := app.Counts(s.Ctx)
	s.Expect(err).NotTo(HaveOccurred())

	s.Eventually(podsOf(s, app.Name)).Should(ConsistOf(And(beReadyPod(), HaveField("Spec.NodeName", Not(Equal(lost))))))
	s.Logf("the pod runs again")
	s.AwaitReady(w)
	s.Expect(vmNames(s)).To(ConsistOf(Not(Equal(lost))))
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKey{Name: lost}, &corev1.Node{})).To(MatchError(ContainSubstring("not found")))
	settledCounts(s, app, before.Served()+100)
})

var _ = suite.Story("reboot", func(s *framework.Story) {
	w := newWorker(s, withNodes(1))
	s.AwaitReady(w)
	app := &traffic.App{Cluster: s.Sandbox.Target, Namespace: s.Namespace, Name: "web", Worker: w.Name}
	s.Expect(app.Deploy(s.Ctx)).To(Succeed())
	nodes, err := s.Nodes()
	s.Expect(nodes, err).To(HaveLen(1))

	s.Annotate(s.Target, &nodes[0], kubelet.DeadAnnotation, "true")
	s.Eventually(func() error {
		_, err := s.Sandbox.RealNodes().VM(nodes[0].Name).Memory()
		return err
	}).WithPolling(100*time.Millisecond).Should(HaveOccurred(), "a VM that is off has no cgroup")
	s.Annotate(s.Target, &nodes[0], kubelet.DeadAnnotation, "false")

	s.Eventually(podsOf(s, app.Name)).Should(ConsistOf(And(beReadyPod(), HaveField("Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", BeEquivalentTo(1)))))))
	s.Expect(vmNames(s)).To(ConsistOf(nodes[0].Name))
})
