package stories_test

import (
	"os/exec"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// furrow runs a command in the story's namespace, and requires it to succeed.
func furrow(s *framework.Story, args ...string) {
	program, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	output, err := exec.CommandContext(s.Ctx, program, slices.Concat(args, []string{"-n", s.Namespace, "--kubeconfig", s.Sandbox.Control.KubeconfigPath})...).CombinedOutput()
	s.Logf("furrow %v: %s", args, output)
	s.Expect(err).NotTo(HaveOccurred())
}

// awaitBlocker returns a pool's first blocker with a reason, once there is one with all those parts.
func awaitBlocker(s *framework.Story, w *v1alpha1.Worker, pool string, reason v1alpha1.BlockerReason, parts ...string) v1alpha1.Blocker {
	blockers := framework.PoolStatus(s.Await(w, framework.HaveBlocker(pool, reason, parts...)), pool).Blockers
	blocker := blockers[slices.IndexFunc(blockers, func(b v1alpha1.Blocker) bool { return b.Reason == reason })]
	s.Logf("%s: %s", reason, blocker.Message)
	return blocker
}

func nodeNamed(s *framework.Story, name string) *corev1.Node {
	node := &corev1.Node{}
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKey{Name: name}, node)).To(Succeed())
	return node
}

func vmsInZone(s *framework.Story, zone string) (names []string) {
	for _, vm := range listOf(s, s.VMs) {
		if vm.Zone == zone {
			names = append(names, vm.Name)
		}
	}
	return names
}

func cutOff(s *framework.Story, nodes ...string) {
	for _, name := range nodes {
		s.Annotate(s.Target, nodeNamed(s, name), kubelet.DeadAnnotation, "true")
	}
}

func reconnect(s *framework.Story, nodes ...string) {
	for _, name := range nodes {
		s.Annotate(s.Target, nodeNamed(s, name), kubelet.DeadAnnotation, "false")
	}
}

func beKept() OmegaMatcher {
	return And(HaveField("Annotations", HaveKey(v1alpha1.AnnotationKept)), HaveField("OwnerReferences", BeEmpty()), HaveField("DeletionTimestamp", BeNil()))
}
