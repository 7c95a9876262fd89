package clusterapi_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// The simulated cloud lives in the sandbox, so the Cluster moves to a second API server and back. It
// returns with new UIDs and no status, as it would arrive anywhere else.
var _ = suite.Story("move", func(s *framework.Story) {
	away := startManagementCluster(s)
	defer func() { s.Expect(away.Stop()).To(Succeed()) }()
	here, there := s.Sandbox.Control.KubeconfigPath, s.Sandbox.Path("home", "away-kubeconfig")
	s.Expect(os.WriteFile(there, away.KubeConfig, 0o600)).To(Succeed())

	c := newCluster(s, "nomad")
	p := &pool{cluster: c, name: "nomad-general"}
	nodes := p.watchNodes()
	c.generate("", "general", 2)
	vms := p.awaitRunning(2, oldVersion)
	oldNamespace := c.control().Namespace

	s.Logf("an unprepared move is blocked")
	log := s.Sandbox.Path(sandbox.LogDir, "blocked-move.log")
	blocked, err := process.Start(process.Spec{
		Path: tool("clusterctl"), Args: []string{"move", "-n", s.Namespace, "--to-kubeconfig", there}, Env: environment(s.Sandbox), Log: log,
	})
	s.Expect(err).NotTo(HaveOccurred())
	defer blocked.Kill()
	s.Eventually(func() string { return process.Tail(log, 50) }).Should(ContainSubstring("Move blocked"))
	blocked.Kill()
	c.pause(false)

	s.Logf("the manual's commands move it")
	steps := manualSteps(s)
	step := func(i int, source, target string) {
		env := environment(s.Sandbox, "NAMESPACE="+s.Namespace, "CLUSTER="+c.name, "SOURCE="+source, "TARGET="+target, "OLD="+oldNamespace)
		_, err := run(s.Ctx, env, nil, "bash", "-euo", "pipefail", "-c", steps[i])
		s.Expect(err).NotTo(HaveOccurred())
		s.Logf("step %d is done", i+1)
	}
	step(0, here, there)
	markProvisioned(s, away.Client, c.name)
	_, err = run(s.Ctx, environment(s.Sandbox), nil, tool("clusterctl"), "move", "-n", s.Namespace, "--kubeconfig", there, "--to-kubeconfig", here)
	s.Expect(err).NotTo(HaveOccurred())
	for i := 1; i < len(steps); i++ {
		step(i, here, here)
	}

	s.Expect(p.awaitRunning(2, oldVersion)).To(Equal(vms))
	s.Expect(c.control().Namespace).NotTo(Equal(oldNamespace))
	s.Expect(c.control().Machines()).To(HaveLen(2))
	c.awaitGone(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: oldNamespace}})
	s.Expect(c.vms()).To(Equal(vms))

	s.Logf("the new MCM commands the old VMs")
	p.scale(1)
	s.Expect(c.vms()).To(ContainElements(p.awaitRunning(1, oldVersion)))
	s.Eventually(c.vms).Should(ConsistOf(BeElementOf(vms)))
	s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(1))
})

// manualSteps returns the commands that the manual gives for a move.
func manualSteps(s *framework.Story) (steps []string) {
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "cluster-api.md"))
	s.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "\n## Moving a Cluster\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		steps = append(steps, block[1])
	}
	s.Expect(steps).To(HaveLen(4))
	return steps
}

// startManagementCluster starts an API server with the CRDs that clusterctl moves, and no controller.
func startManagementCluster(s *framework.Story) *testenv.Env {
	var installed apiextensionsv1.CustomResourceDefinitionList
	s.Expect(s.Control.List(s.Ctx, &installed)).To(Succeed())
	options := testenv.Options{AddToScheme: []func(*runtime.Scheme) error{clusterv1.AddToScheme}}
	for _, crd := range installed.Items {
		switch crd.Spec.Names.Kind {
		case "Cluster", "MachinePool", "KubeadmConfig", "HostedControlPlane", "FurrowCluster", "FurrowMachinePool":
			crd.Spec.Conversion = nil
			crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
			options.CRDs = append(options.CRDs, &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels}, Spec: crd.Spec,
			})
		}
	}
	env, err := testenv.Start(options)
	s.Expect(err).NotTo(HaveOccurred())
	return env
}

// markProvisioned does the part of core without which clusterctl refuses to move a Cluster.
func markProvisioned(s *framework.Story, c client.Client, name string) {
	var cluster clusterv1.Cluster
	s.Expect(c.Get(s.Ctx, s.Key(name), &cluster)).To(Succeed())
	cluster.Status.Initialization = clusterv1.ClusterInitializationStatus{InfrastructureProvisioned: new(true), ControlPlaneInitialized: new(true)}
	cluster.Status.Conditions = []metav1.Condition{{
		Type: clusterv1.ClusterControlPlaneInitializedCondition, Status: metav1.ConditionTrue, Reason: "Initialized", LastTransitionTime: metav1.Now(),
	}}
	s.Expect(c.Status().Update(s.Ctx, &cluster)).To(Succeed())
}
