package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func (f *fleet) kstatus(name string) func() (status.Status, error) {
	return func() (status.Status, error) {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutSequence"))
		if err := f.Client.Get(f.ctx, client.ObjectKey{Name: name}, object); err != nil {
			return "", err
		}
		result, err := status.Compute(object)
		if err != nil {
			return "", err
		}
		return result.Status, nil
	}
}

func (r *rolls) begun(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.of(name).began == 0 })
}

func neverBad(_, version string) bool { return version != "bad" }

var _ = Describe("model of MCM", Ordered, ContinueOnFailure, func() {
	var f *fleet
	BeforeAll(func() {
		var stop func()
		f, stop = startFleet(Default, GinkgoT().TempDir(), GinkgoRecover)
		DeferCleanup(stop)
	})
	BeforeEach(func() { f.setBoots(neverBad) })
	JustAfterEach(func() {
		for _, shard := range shards {
			log, _ := os.ReadFile(f.path(shard + ".log")) // It is shown only to explain a failure.
			GinkgoWriter.Printf("The end of manager %s's log:\n%s\n", shard, log[max(len(log)-8000, 0):])
		}
	})
	eventually := func(actual any) AsyncAssertion { return Eventually(actual, patience, 500*time.Millisecond) }

	It("bad-tuesday", func() {
		Expect(f.Client.Create(f.ctx, newSequence("tuesday", "dev", "staging", "production"))).To(Succeed())
		dev, staging, production := f.add("tuesday", "dev", 3, "a"), f.add("tuesday", "staging", 7, "a"), f.add("tuesday", "production", 20, "a")
		all, later := slices.Concat(dev, staging, production), slices.Concat(staging, production)
		f.awaitReady(all...)
		eventually(f.kstatus("tuesday")).Should(Equal(status.CurrentStatus))
		rolls := watchRolls(f.ctx, Default, f.Client, f.beside)

		f.give("bad", later...)
		f.await(waitFor("no earlier stage has ever run image linux bad"), staging...)
		f.await(waitFor("waits for stage staging"), production...)
		f.give("bad", dev...)
		f.await(waitFor("waits for stage dev, where Worker tuesday-dev-"), staging...)
		Expect(f.kstatus("tuesday")()).To(Equal(status.InProgressStatus))
		f.await(framework.HaveBlocker("general", v1alpha1.BlockerNodeNotJoined), dev...)
		f.halt(dev[0])
		f.await(waitFor("closed for image linux bad", "Worker tuesday-dev-0/tuesday-dev-0 in stage dev"), all[1:]...)
		Expect(f.kstatus("tuesday")()).To(Equal(status.FailedStatus))

		Expect(f.furrow("status", "sequence/tuesday")).To(And(
			ContainSubstring("Stalled: Halted"), MatchRegexp(`stage dev +\[░+\] 0/3 up to date, 1 halted, 2 waiting`), ContainSubstring("10 more")))
		Expect(f.furrow("why", "sequence/tuesday")).To(And(ContainSubstring("was not ready within 1s"), ContainSubstring("In stage production: tuesday-production-0/")))
		Expect(f.furrow("why", "-n", production[0])).To(ContainSubstring("furrow status sequence/tuesday"))
		output, err := f.furrow("wait", "sequence/tuesday")
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("is stalled, Halted"))

		By("undoing the Worker that halted, which does not open the sequence for the others")
		Expect(f.furrow("undo", "-n", dev[0])).To(ContainSubstring("goes back to revision"))
		f.awaitReady(dev[0])
		eventually(func() int32 { return f.sequence("tuesday").Status.Halted }).Should(BeZero())
		Expect(f.kstatus("tuesday")()).To(Equal(status.FailedStatus))

		By("reverting them all")
		f.give("1.0", all...)
		Expect(f.furrow("wait", "sequence/tuesday")).To(ContainSubstring("is Ready, with 30 Workers up to date"))
		f.awaitReady(all...)
		Expect(rolls.begun(all...)).To(ConsistOf(dev))

		By("rolling a good image through, with a pause")
		Expect(f.furrow("pause", "sequence/tuesday")).To(ContainSubstring("is paused"))
		f.give("2.0", all...)
		f.await(waitFor("sequence tuesday is paused"), all...)
		Expect(f.furrow("resume", "sequence/tuesday")).To(ContainSubstring("is resumed"))
		Expect(f.furrow("wait", "sequence/tuesday")).To(ContainSubstring("is Ready"))
		listed, err := f.furrow("nodes", "-A", "--image", "linux:2.0", "-o", "name")
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Count(listed, "/tuesday-")).To(Equal(30))
		Expect(f.furrow("nodes", "-A", "--image", "linux:1.0", "-o", "name")).NotTo(ContainSubstring("/tuesday-"))

		By("going back after the roll, while the sequence is gone")
		Expect(f.Client.Delete(f.ctx, f.sequence("tuesday"))).To(Succeed())
		Expect(f.furrow("undo", "-n", production[0])).To(ContainSubstring("1 machine would be replaced"))
		f.awaitReady(production[0])
		f.give("2.0", production[0])
		f.await(waitFor("there is no RolloutSequence tuesday"), production[0])
	})

	It("stranger", func() {
		Expect(f.Client.Create(f.ctx, newSequence("club", "first", "second"))).To(Succeed())
		members, stranger := slices.Concat(f.add("club", "first", 1, "a"), f.add("club", "second", 1, "a")), f.add("club", "outside", 1, "a")[0]
		f.awaitReady(append(members, stranger)...)
		join := func(sequence string) {
			Expect(f.Client.Patch(f.ctx, draftWorker(stranger), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"rolloutSequence": `+sequence+`}}`)))).To(Succeed())
		}
		f.setBoots(func(namespace, version string) bool { return namespace != stranger || version == "1.0" })
		f.give("2.0", stranger)
		f.await(waitFor("no stage of sequence club has taken this Worker"), stranger)

		By("leaving the sequence to halt on the members' image, and naming it again")
		join("null")
		f.halt(stranger)
		join(`"club"`)
		f.await(HaveField("Status.Pools", ConsistOf(HaveField("Sequence", HaveValue(HaveField("State", v1alpha1.SequenceHalted))))), stranger)
		f.give("2.0", members...)
		Expect(f.furrow("wait", "sequence/club")).To(ContainSubstring("is Ready, with 2 Workers"))
		f.awaitReady(members...)
		Expect(f.sequence("club").Status.Software).To(HaveEach(HaveField("Halt", BeNil())))
		Expect(f.furrow("status", "sequence/club")).To(ContainSubstring("In no stage: " + stranger))
	})

	It("a Worker that is suspended, hibernated or deleted frees its turn and vouches for nothing", func() {
		sequence := newSequence("absent", "first", "second")
		sequence.Spec.Stages[0].MaxConcurrent = new(intstr.FromInt32(1))
		Expect(f.Client.Create(f.ctx, sequence)).To(Succeed())
		first, second := f.add("absent", "first", 3, "a"), f.add("absent", "second", 1, "a")
		f.awaitReady(slices.Concat(first, second)...)
		rolls := watchRolls(f.ctx, Default, f.Client, f.beside)
		f.give("bad", second...)
		for i, leave := range []func(*v1alpha1.Worker) error{
			func(w *v1alpha1.Worker) error {
				return f.Client.Patch(f.ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": true}}`)))
			},
			func(w *v1alpha1.Worker) error {
				return f.Client.Patch(f.ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"hibernated": true}}`)))
			},
			func(w *v1alpha1.Worker) error { return f.Client.Delete(f.ctx, w) },
		} {
			f.give("bad", first[i])
			eventually(func() []string { return rolls.begun(first...) }).Should(Equal(first[:i+1]))
			if i+1 < len(first) {
				f.give("bad", first[i+1])
				f.await(waitFor("has no turn free", first[i]), first[i+1])
			}
			Expect(leave(draftWorker(first[i]))).To(Succeed())
		}
		f.await(waitFor("no earlier stage has ever run image linux bad"), second...)
		Expect(rolls.begun(second...)).To(BeEmpty())
	})

	It("take-turns", func() {
		sequence := newSequence("turns", "only")
		sequence.Spec.Stages[0].MaxConcurrent = new(intstr.FromInt32(2))
		Expect(f.Client.Create(f.ctx, sequence)).To(Succeed())
		all := f.add("turns", "only", 12, "a", "b")
		f.awaitReady(all...)
		rolls := watchRolls(f.ctx, Default, f.Client, f.beside)
		// A namespace's VMs boot for three seconds, and those of the first roll until a second one has begun.
		var asked sync.Map
		f.setBoots(func(namespace, version string) bool {
			since, _ := asked.LoadOrStore(namespace+version, time.Now())
			return version == "1.0" || time.Since(since.(time.Time)) > 3*time.Second && len(rolls.begun(all...)) > 1
		})
		f.give("2.0", all...)

		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		for kill := range 4 {
			eventually(func() int { return len(rolls.begun(all...)) }).Should(BeNumerically(">", 3*kill))
			time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
			shard := shards[(kill+int(GinkgoRandomSeed()))%len(shards)]
			By(fmt.Sprintf("killing manager %s after %d rolls have begun", shard, len(rolls.begun(all...))))
			f.kill(shard)
		}
		f.awaitReady(all...)
		var spans []span
		for _, name := range all {
			eventually(func() span { return rolls.of(name) }).Should(HaveField("Over()", true))
			spans = append(spans, rolls.of(name))
		}
		Expect(mostAtOnce(spans)).To(Equal(2))
		eventually(f.kstatus("turns")).Should(Equal(status.CurrentStatus))
	})
})
