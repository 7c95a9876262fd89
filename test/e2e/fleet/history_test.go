package fleet_test

import (
	"encoding/json"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func managedWorker(s *framework.Story, zones ...string) *v1alpha1.Worker {
	w := draftWorker(s.Namespace, zones...)
	w.Spec.KubeconfigSecretRef = &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret}
	return w
}

func withImage(version string) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = version }
}

// furrow runs a command in the story's namespace, which must succeed.
func furrow(s *framework.Story, args ...string) string {
	output, err := run(command(s.Ctx, s.Sandbox.Control.KubeconfigPath, append(args, "-n", s.Namespace)...))
	s.Logf("furrow %v: %s", args, output)
	s.Expect(err).NotTo(HaveOccurred())
	return output
}

// vmsOf names the VMs with an image version, as the cloud has them.
func vmsOf(s *framework.Story, version string) (names []string) {
	vms, err := s.VMs()
	s.Expect(err).NotTo(HaveOccurred())
	for _, vm := range vms {
		if vm.ImageVersion == version {
			names = append(names, vm.Name)
		}
	}
	return names
}

// revision is what the manual says of `furrow history -o json`.
type revision struct {
	Number           int
	Outcome, Manager string
	Began, Ended     time.Time
	Changes          []v1alpha1.Change
	Halt             *struct{ Reason, Machine, ProviderID, Message string }
}

var _ = suite.StoryAlone("what-ran", func(s *framework.Story) {
	began := time.Now().Truncate(time.Second)
	s.SetSim("neverJoin", "3.0")
	w := managedWorker(s, "north-a")
	s.Create(w)
	s.AwaitReady(w)
	set := func(manager, field, value string) {
		patch := `[{"op": "add", "path": "/spec/pools/0/` + field + `", "value": "` + value + `"}]`
		s.Expect(s.Control.Patch(s.Ctx, w, client.RawPatch(types.JSONPatchType, []byte(patch)), client.FieldOwner(manager))).To(Succeed())
	}
	set("pipeline", "machineImage/version", "2.0")
	s.AwaitReady(w)

	// The deadline comes once the VM exists, however long MCM takes for that.
	set("night-shift", "machineImage/version", "3.0")
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerNodeNotJoined))
	culprit := vmsOf(s, "3.0")
	set("somebody-else", "progressDeadline", "1s")
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerProgressDeadlineExceeded))
	// The status of a new generation is written before the halt is stored, and the history after.
	s.Eventually(func() string { return furrow(s, "history") }).Should(ContainSubstring("Halted"))
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools[0].ProgressDeadline = nil })
	set("pipeline", "machineImage/version", "4.0")
	s.AwaitReady(w)

	s.Sandbox.KillManager()
	s.Expect(s.Control.Status().Patch(s.Ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"status": null}`)))).To(Succeed())
	s.Expect(s.Stored(w).Status.Pools).To(BeEmpty())
	s.Expect(s.Sandbox.StartManager()).To(Succeed())
	s.AwaitReady(w)

	var history struct{ Revisions []revision }
	s.Expect(json.Unmarshal([]byte(furrow(s, "history", "-o", "json")), &history)).To(Succeed())
	roll := func(outcome, manager, from, to string) OmegaMatcher {
		return And(HaveField("Outcome", outcome), HaveField("Manager", manager), HaveField("Changes", ConsistOf(v1alpha1.Change{Field: "machineImage.version", From: from, To: to})))
	}
	s.Expect(history.Revisions).To(HaveExactElements(
		HaveField("Outcome", "InPlace"), roll("InPlace", "pipeline", "1.0", "2.0"), roll("Halted", "night-shift", "2.0", "3.0"), roll("InPlace", "pipeline", "3.0", "4.0")))
	times := []time.Time{began}
	for _, r := range history.Revisions {
		times = append(times, r.Began, r.Ended)
	}
	s.Expect(slices.IsSortedFunc(append(times, time.Now()), time.Time.Compare)).To(BeTrue(), "%v", times)
	s.Expect(history.Revisions[2].Halt).To(And(
		HaveField("Machine", BeElementOf(culprit)), HaveField("ProviderID", ContainSubstring(culprit[0])), HaveField("Message", ContainSubstring("has not joined"))))
})

var _ = suite.Story("undo", func(s *framework.Story) {
	// In groups of one MCM cannot overshoot, so the budget is exact.
	w := managedWorker(s, "north-a", "north-b", "north-c")
	// The canary holds the roll at one new machine for as long as the story likes.
	w.Spec.Pools[0].Rollout.Canary = &v1alpha1.Canary{Soak: new(v1alpha1.Duration("1s")), Approval: v1alpha1.ApprovalManual}
	s.Create(w)
	s.AwaitReady(w)
	s.WatchBudget("general", 4, 3)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerWaitingForApproval))
	untouched := vmsOf(s, "1.0")
	s.Expect(untouched).To(HaveLen(2))
	s.Expect(furrow(s, "nodes", "--image", "linux:2.0", "-o", "name")).To(Equal("machine.machine.sapcloud.io/" + vmsOf(s, "2.0")[0] + "\n"))

	s.Expect(furrow(s, "undo", "--pool", "general")).To(ContainSubstring("1 machine would be replaced"))
	furrow(s, "wait")
	s.Expect(vmsOf(s, "1.0")).To(And(HaveLen(3), ContainElements(untouched)))

	s.Logf("after the roll, every machine returns")
	s.Edit(w, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].MachineImage.Version, w.Spec.Pools[0].Rollout.Canary = "2.0", nil
	})
	furrow(s, "wait")
	s.Expect(furrow(s, "undo")).To(ContainSubstring("3 machines would be replaced"))
	furrow(s, "wait")
	s.Expect(s.VMs()).To(And(HaveLen(3), HaveEach(HaveField("ImageVersion", "1.0"))))
})
