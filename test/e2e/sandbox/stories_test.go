package sandbox_test

import (
	"syscall"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var suite = framework.NewSuite("with a separate target", sandbox.Options{SeparateTarget: true, NoManager: true, NoGuard: true})

func startPool(s *framework.Story, mcm *appsv1.Deployment) *machinev1.MachineDeployment {
	objects := pool(s.Namespace, 1)
	s.Create(mcmAccount()...)
	s.Create(mcm)
	s.Create(objects...)
	return objects[len(objects)-1].(*machinev1.MachineDeployment)
}

func targetPods(s *framework.Story) func() ([]corev1.Pod, error) {
	return func() ([]corev1.Pod, error) {
		var pods corev1.PodList
		err := s.Target.List(s.Ctx, &pods, client.InNamespace(s.Namespace))
		return pods.Items, err
	}
}

var _ = suite.Story("a machine joins, is drained and goes", func(s *framework.Story) {
	md := startPool(s, fullMCM(s.Namespace))
	s.Eventually(s.Machines).Should(ConsistOf(beRunning()))
	node, vm := must(s, s.Nodes)[0], must(s, s.VMs)[0]
	for key, value := range map[string]string{
		"story": s.Namespace, corev1.LabelHostname: vm.Name, corev1.LabelInstanceTypeStable: "small",
		corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: "north-a", corev1.LabelArchStable: "amd64",
	} {
		s.Expect(node.Labels).To(HaveKeyWithValue(key, value))
	}
	s.Expect(node.Spec.Taints).To(ContainElement(corev1.Taint{Key: "story", Value: s.Namespace, Effect: corev1.TaintEffectNoSchedule}))
	s.Expect(node.Spec.ProviderID).To(Equal(vm.ProviderID))
	s.Expect(node.Status.NodeInfo.KubeletVersion).To(Equal("v1.33.1"))
	s.Expect(node.Status.Capacity.Cpu().String()).To(Equal("2"))
	s.Expect(node.Status.Capacity.Memory().String()).To(Equal("16Gi"))
	s.Expect(s.Control.Get(s.Ctx, client.ObjectKeyFromObject(&node), &corev1.Node{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))

	s.CreateInTarget(deployment("web", map[string]string{"app": "web"}, podOnPool(s.Namespace)))
	s.Eventually(targetPods(s)).Should(ConsistOf(haveReady(corev1.ConditionTrue)))
	s.Expect(s.Control.Delete(s.Ctx, md)).To(Succeed())
	s.Eventually(s.Machines).Should(BeEmpty())
	s.Expect(s.VMs()).To(BeEmpty())
	s.Expect(targetPods(s)()).NotTo(ContainElement(HaveField("Spec.NodeName", node.Name)))
	s.Eventually(func() error { return s.Target.Get(s.Ctx, client.ObjectKeyFromObject(&node), &node) }).
		Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
})

var _ = suite.Story("a pod is frozen, thawed and replaced", func(s *framework.Story) {
	manager, driver := s.MCMProcesses(mcmpod.Manager.Command()), s.MCMProcesses(mcmpod.Driver.Command())
	mcm := fullMCM(s.Namespace)
	mcm.Spec.Template.Annotations = map[string]string{mcmpod.FrozenAnnotation: "true"}
	startPool(s, mcm)
	s.Eventually(s.MCMPods).Should(ConsistOf(And(haveReady(corev1.ConditionTrue), HaveField("Spec.NodeSelector", HaveKey(kubelet.SystemLabel)))))
	s.Eventually(s.MCMProcesses("mcm-")).Should(HaveExactElements(HaveField("Suspended", true), HaveField("Suspended", true)))
	s.Consistently(s.Machines, 5*time.Second).Should(BeEmpty())

	pod := must(s, s.MCMPods)[0]
	s.Annotate(s.Control, &pod, mcmpod.FrozenAnnotation, "driver")
	s.Eventually(s.Machines).Should(HaveLen(1))
	s.Consistently(s.VMs, 5*time.Second).Should(BeEmpty())
	s.Annotate(s.Control, &pod, mcmpod.FrozenAnnotation, "manager")
	s.Eventually(s.Machines).Should(ConsistOf(beRunning()))
	s.Expect(manager()).To(ConsistOf(HaveField("Suspended", true)))

	crashed := must(s, driver)[0].PID
	s.Expect(syscall.Kill(crashed, syscall.SIGKILL)).To(Succeed())
	s.Eventually(driver).Should(ConsistOf(HaveField("PID", Not(Equal(crashed)))))
	s.Eventually(s.MCMPods).Should(ConsistOf(HaveField("Status.ContainerStatuses",
		ContainElement(And(HaveField("Name", "driver"), HaveField("RestartCount", int32(1)), HaveField("Ready", true))))))

	s.Expect(s.Control.Delete(s.Ctx, &pod)).To(Succeed())
	s.Eventually(s.MCMPods).Should(ConsistOf(And(haveReady(corev1.ConditionTrue), HaveField("UID", Not(Equal(pod.UID))))))
	s.Expect(framework.Processes(s.Sandbox.Path(), pod.Name)).To(BeEmpty())
	s.Expect(s.MCMProcesses("mcm-")()).To(HaveLen(2))
})

var _ = suite.Story("a VM boots without MCM", func(s *framework.Story) {
	s.SetSim("neverJoin", "0.9, 1.0")
	mcm := bareMCM()
	startPool(s, mcm)
	s.Eventually(s.VMs).Should(HaveLen(1))
	s.Expect(s.Control.Delete(s.Ctx, mcm)).To(Succeed())
	s.Eventually(s.MCMProcesses("mcm-")).Should(BeEmpty())
	s.Consistently(s.Nodes, 5*time.Second).Should(BeEmpty())

	s.SetSim("kubeletVersion", "1.30.0")
	s.SetSim("neverJoin", "")
	s.Eventually(s.Nodes).Should(ConsistOf(And(haveReady(corev1.ConditionTrue), HaveField("Status.NodeInfo.KubeletVersion", "v1.30.0"))))
})

var _ = suite.Story("pods start slowly and nodes die", func(s *framework.Story) {
	startPool(s, bareMCM())
	labels := map[string]string{"app": "agent"}
	agent := deployment("agent", labels, podOnPool(s.Namespace))
	agent.Spec.Template.Annotations = map[string]string{kubelet.StartTimeAnnotation: "5s"}
	s.CreateInTarget(
		&appsv1.DaemonSet{ObjectMeta: agent.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: agent.Spec.Selector, Template: agent.Spec.Template}},
		&corev1.Service{ObjectMeta: named("agent"), Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: 80}}}},
	)
	readyEndpoints := func(g Gomega) (addresses []string) {
		var slices discoveryv1.EndpointSliceList
		g.Expect(s.Target.List(s.Ctx, &slices, client.InNamespace(s.Namespace))).To(Succeed())
		for _, slice := range slices.Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready {
					addresses = append(addresses, endpoint.Addresses...)
				}
			}
		}
		return addresses
	}
	s.Eventually(readyEndpoints).Should(HaveLen(1))
	pod := must(s, targetPods(s))[0]
	s.Expect(pod.Status.Conditions).To(ContainElement(And(HaveField("Type", corev1.PodReady),
		HaveField("LastTransitionTime.Time", BeTemporally(">=", pod.Status.StartTime.Add(5*time.Second))))))

	node := must(s, s.Nodes)[0]
	s.Annotate(s.Target, &node, kubelet.DeadAnnotation, "true")
	s.Eventually(s.Nodes).Should(ConsistOf(And(haveReady(corev1.ConditionUnknown),
		HaveField("Spec.Taints", ContainElement(HaveField("Key", corev1.TaintNodeUnreachable))))))
	s.Eventually(readyEndpoints).Should(BeEmpty())
	s.Annotate(s.Target, &node, kubelet.DeadAnnotation, "false")
	s.Eventually(s.Nodes).Should(ConsistOf(haveReady(corev1.ConditionTrue)))
	s.Eventually(readyEndpoints).Should(ConsistOf(pod.Status.PodIP))
})

var _ = suite.Story("MCM has only its pod's rights and volumes", func(s *framework.Story) {
	mcm := fullMCM(s.Namespace)
	mcm.Spec.Template.Spec.ServiceAccountName = ""
	mcm.Spec.Template.Spec.Volumes[0].Secret.SecretName = "late"
	s.Create(mcm)
	s.Eventually(s.MCMPods).Should(ConsistOf(And(haveReady(corev1.ConditionFalse), HaveField("Status.ContainerStatuses",
		HaveEach(HaveField("State.Waiting", HaveValue(HaveField("Message", ContainSubstring(`"late" not found`)))))))))

	s.Create(&corev1.Secret{ObjectMeta: named("late"), Data: map[string][]byte{sandbox.KubeconfigKey: s.Sandbox.NodeKubeconfig}})
	s.Eventually(process.Tail).WithArguments(s.Sandbox.Path(sandbox.LogDir, mcmpod.Manager.LogName(s.Namespace)), 100).
		Should(MatchRegexp(`system:serviceaccount:%s:default\\?" cannot list`, s.Namespace))
})

var _ = suite.Story("the shipped accounts are no administrators", func(s *framework.Story) {
	for _, name := range []string{sandbox.ManagerKubeconfig, sandbox.NodeKubeconfig} {
		config, err := clientcmd.BuildConfigFromFlags("", s.Sandbox.Path(name))
		s.Expect(err).NotTo(HaveOccurred())
		c, err := client.New(config, client.Options{})
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(c.Create(s.Ctx, &corev1.Namespace{ObjectMeta: named("forbidden")})).
			To(MatchError(ContainSubstring(`is forbidden: User "system:serviceaccount:`)))
	}
})
