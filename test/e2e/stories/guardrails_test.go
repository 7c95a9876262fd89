package stories_test

import (
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// tryKubectl returns what kubectl prints for a command in the story's namespace, whether or not it succeeds.
func tryKubectl(s *framework.Story, kubeconfig, command string) string {
	args := append(strings.Fields(command), "-n", s.Namespace, "--kubeconfig", kubeconfig, "--cache-dir", s.Sandbox.Path("kubectl-cache"))
	output, _ := exec.CommandContext(s.Ctx, s.Sandbox.Path(sandbox.Kubectl), args...).CombinedOutput()
	s.Logf("kubectl %s: %s", command, output)
	return string(output)
}

var _ = suite.Story("everyday commands cost no machine", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a")), withSecrets(s))
	s.AwaitReady(w)
	uids, vms := machineUIDs(s), vmNames(s)
	control := s.Sandbox.Control.KubeconfigPath

	s.Logf("what MCM would answer with a drain is refused")
	for _, command := range []string{
		"delete machinedeployments --all --wait=false", "delete machinesets --all --wait=false", "delete machines --all --wait=false",
		"scale machinedeployments --all --replicas=0", "scale machinesets --all --replicas=0", "delete namespace --wait=false " + s.Namespace,
	} {
		s.Expect(tryKubectl(s, control, command)).To(ContainSubstring("denied request"), command)
	}
	s.Expect(tryKubectl(s, s.Sandbox.Target.KubeconfigPath, "delete nodes --wait=false -l furrow.dev/worker="+w.Name)).To(ContainSubstring("denied request"))

	s.Logf("what Furrow can make again is not, and MCM waits for it")
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Suspend = true })
	s.AwaitReady(w)
	s.Expect(tryKubectl(s, control, "delete machineclasses,secrets -l furrow.dev/worker --wait=false")).NotTo(ContainSubstring("rror"))
	s.Consistently(s.Machines).Should(HaveEach(HaveField("DeletionTimestamp", BeNil())))
	s.Expect(tryKubectl(s, control, "delete deployments --all --wait=false")).NotTo(ContainSubstring("rror"))
	s.Eventually(s.MCMPods).Should(BeEmpty())
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Suspend = false })
	s.AwaitReady(w)
	s.Eventually(s.MCMPods).Should(HaveLen(1))
	s.Consistently(func() []string { return vmNames(s) }).Should(Equal(vms))
	s.Expect(machineUIDs(s)).To(Equal(uids))
})

var _ = suite.Story("a VM that is newer than the backup keeps serving", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a")))
	s.AwaitReady(w)
	vms := vmNames(s)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = true })
	s.Eventually(s.MCMPods).Should(BeEmpty())

	s.Logf("one Machine is lost, as by a restore, or because another MCM has created its VM")
	lost := machines(s)[0]
	mergePatch(s, &lost, `{"metadata":{"finalizers":null}}`)
	s.Expect(s.Control.Delete(s.Ctx, &lost)).To(Succeed())
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = false })
	s.Consistently(func() []string { return vmNames(s) }, 20*time.Second).Should(Equal(vms))
	s.Await(w, beStalled(v1alpha1.ReasonVMsWithoutMachines, lost.Name, "kubectl drain"))
	s.Expect(s.MCMPods()).To(BeEmpty())

	s.Logf("once its Node is drained, MCM starts and replaces it")
	node := &corev1.Node{}
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKey{Name: lost.Name}, node)).To(Succeed())
	s.Expect(tryKubectl(s, s.Sandbox.Target.KubeconfigPath, "drain --ignore-daemonsets "+node.Name)).To(ContainSubstring("drained"))
	s.AwaitReady(w)
	s.Eventually(func() []string { return vmNames(s) }).Should(And(HaveLen(2), Not(ContainElement(lost.Name))))
})
