package sequencer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

func TestSequencer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Sequencer")
}

// scene is a sequence with the stages dev, which soaks for an hour, staging and production. The test speaks for its Workers.
type scene struct {
	*v1alpha1.RolloutSequence
	candidates []candidate
	now        time.Time
	recheck    time.Time
}

func newScene() *scene {
	s := &scene{RolloutSequence: &v1alpha1.RolloutSequence{ObjectMeta: metav1.ObjectMeta{Name: "os"}}, now: time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)}
	for _, name := range []string{"dev", "staging", "production"} {
		s.Spec.Stages = append(s.Spec.Stages, v1alpha1.Stage{Name: name, NamespaceSelector: v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"env": v1alpha1.LabelValue(name)}}})
	}
	s.Spec.Stages[0].Soak = new(v1alpha1.Duration("1h"))
	return s
}

// add returns a Worker that has just come to run version 1.
func (s *scene) add(stage string) *v1alpha1.Worker {
	name := fmt.Sprintf("%s-%d", stage, len(s.candidates))
	w := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "w", UID: uuid.NewUUID()},
		Spec:       v1alpha1.WorkerSpec{RolloutSequence: "os", Pools: []v1alpha1.Pool{{Name: "web"}}},
	}
	s.candidates = append(s.candidates, candidate{w, labels.Set{"env": stage}})
	s.says(w, v1alpha1.SequenceSettled, "1")
	return w
}

// says sets a Worker's version and what its status tells of it, a moment later than the last.
func (s *scene) says(w *v1alpha1.Worker, state v1alpha1.SequenceState, version string) {
	s.now = s.now.Add(time.Second)
	w.Spec.Pools[0].MachineImage = v1alpha1.MachineImage{Name: "linux", Version: version, ID: "in-" + w.Namespace}
	said := &v1alpha1.PoolSequenceStatus{State: state, Software: v1alpha1.Software{Image: "linux", Version: version}, Changing: state != v1alpha1.SequenceSettled}
	if !said.Changing {
		said.RunningSince = new(metav1.NewTime(s.now))
	}
	pools := []v1alpha1.PoolStatus{{Name: "web", Counts: v1alpha1.Counts{Desired: 1}, Sequence: said}}
	w.Status.SequenceTicket, w.Status.Pools = sequence.NextTicket(w, pools, s.now), pools
}

func (s *scene) judge() {
	status, recheck := judge(s.RolloutSequence, s.candidates, s.now)
	s.Status, s.recheck = *status, recheck
}

func (s *scene) after(length time.Duration) *scene {
	s.judge()
	s.now = s.now.Add(length)
	return s
}

// answer is "go", or what a Worker would be told to wait for.
func (s *scene) answer(w *v1alpha1.Worker) string {
	s.judge()
	gate, said := sequence.GateFor(sequence.View{Object: s.RolloutSequence}, w), w.Status.Pools[0].Sequence
	if closed := gate.Closed("web", said.Software, said.Changing); closed != nil {
		return closed.Message
	}
	if !gate.HasTurn() {
		return gate.AwaitTurn().Message
	}
	return "go"
}

func (s *scene) reason() string {
	s.judge()
	return meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionReady).Reason
}

var _ = Describe("A stage", func() {
	var s *scene
	var one, two, next *v1alpha1.Worker
	BeforeEach(func() {
		s = newScene()
		one, two, next = s.add("dev"), s.add("dev"), s.add("staging")
		s.says(next, v1alpha1.SequenceWaiting, "2")
		s.says(one, v1alpha1.SequenceSettled, "2")
	})

	It("soaks from the end of its last roll, and says whom the next one waits for", func() {
		s.says(two, v1alpha1.SequenceRolling, "2")
		Expect(s.after(2 * time.Hour).answer(next)).To(ContainSubstring("waits for stage dev, where Worker dev-1/w does not run image linux 2 yet"))
		s.says(two, v1alpha1.SequenceSettled, "2")
		Expect(s.after(time.Hour).answer(next)).To(ContainSubstring("soaks on Worker dev-1/w until"))
		Expect(s.reason()).To(Equal(v1alpha1.ReasonSoaking))
		s.now = s.recheck
		Expect(s.answer(next)).To(Equal("go"))
	})

	It("waits for a Worker whose manager has not yet seen the image", func() {
		two.Spec.Pools[0].MachineImage.Version = "2"
		Expect(s.after(2 * time.Hour).answer(next)).To(ContainSubstring("Worker dev-1/w does not run"))
	})

	It("is not passed over by the stage after the next", func() {
		last := s.add("production")
		s.says(last, v1alpha1.SequenceWaiting, "2")
		s.says(next, v1alpha1.SequenceSettled, "1")
		Expect(s.after(2 * time.Hour).answer(last)).To(ContainSubstring("waits for stage staging, where no Worker runs image linux 2"))
	})

	It("remembers what has passed when it moves on, and not what it has only begun to soak", func() {
		s.after(2 * time.Hour).judge()
		s.says(one, v1alpha1.SequenceSettled, "3")
		s.after(time.Minute).says(one, v1alpha1.SequenceSettled, "4")
		Expect(s.after(2 * time.Hour).answer(next)).To(Equal("go"))
		s.says(next, v1alpha1.SequenceWaiting, "3")
		Expect(s.answer(next)).To(ContainSubstring("no earlier stage has ever run"))
	})

	It("does not begin its soak again for a new Worker, but does once all its first ones are gone", func() {
		s.after(59*time.Minute).says(two, v1alpha1.SequenceSettled, "2")
		alone := *s
		alone.RolloutSequence, alone.candidates = s.DeepCopy(), slices.DeleteFunc(slices.Clone(s.candidates), func(c candidate) bool { return c.Worker == one })
		Expect(s.after(2 * time.Minute).answer(next)).To(Equal("go"))
		Expect(alone.after(2 * time.Minute).answer(next)).To(ContainSubstring("soaks"))
	})

	It("does not pass while one of its pools is unwell on the image", func() {
		s.says(two, v1alpha1.SequenceSettled, "2")
		two.Status.Pools[0].Sequence.RunningSince = nil
		Expect(s.after(2 * time.Hour).answer(next)).To(ContainSubstring("Worker dev-1/w does not run"))
	})

	DescribeTable("gets no word from a Worker that", func(change func(*v1alpha1.Worker)) {
		s.after(30 * time.Minute)
		change(one)
		Expect(s.after(2 * time.Hour).answer(next)).To(ContainSubstring("no earlier stage has ever run"))
	},
		Entry("is hibernated", func(w *v1alpha1.Worker) { w.Spec.Hibernated = true }),
		Entry("is being deleted", func(w *v1alpha1.Worker) { w.DeletionTimestamp = new(metav1.Now()) }),
		Entry("is suspended before its roll", func(w *v1alpha1.Worker) {
			s.says(w, v1alpha1.SequenceHeld, "2")
			w.Spec.Suspend = true
		}),
		Entry("has no machines", func(w *v1alpha1.Worker) { w.Status.Pools[0].Desired, w.Status.Pools[0].Sequence.RunningSince = 0, nil }),
	)
})

var _ = Describe("A halt", func() {
	var s *scene
	var dev, culprit, other *v1alpha1.Worker
	BeforeEach(func() {
		s = newScene()
		dev, culprit, other = s.add("dev"), s.add("staging"), s.add("staging")
		s.says(dev, v1alpha1.SequenceSettled, "2")
		s.says(other, v1alpha1.SequenceWaiting, "2")
		Expect(s.after(2 * time.Hour).answer(other)).To(Equal("go"))
		s.says(culprit, v1alpha1.SequenceHalted, "2")
		Expect(s.answer(other)).To(ContainSubstring("halted pool web of Worker staging-1/w in stage staging"))
		Expect(s.reason()).To(Equal(v1alpha1.ReasonHalted))
	})

	It("closes earlier stages too, and no other software", func() {
		late := s.add("dev")
		s.says(late, v1alpha1.SequenceWaiting, "2")
		Expect(s.answer(late)).To(ContainSubstring("is closed"))
		s.says(late, v1alpha1.SequenceWaiting, "3")
		Expect(s.answer(late)).To(Equal("go"))
	})

	It("lets only its own pool try again, and ends when that succeeds", func() {
		s.says(culprit, v1alpha1.SequenceWaiting, "2")
		Expect(s.answer(culprit)).To(Equal("go"))
		Expect(s.answer(other)).To(ContainSubstring("is closed"))
		Expect(s.reason()).NotTo(Equal(v1alpha1.ReasonHalted))
		s.says(culprit, v1alpha1.SequenceSettled, "2")
		Expect(s.answer(other)).To(Equal("go"))
	})

	It("outlasts the revert of its pool until a person says so, which is not enough while the pool is halted", func() {
		s.Annotations = map[string]string{v1alpha1.AnnotationRetry: "early"}
		Expect(s.answer(other)).To(ContainSubstring("is closed"))
		s.says(culprit, v1alpha1.SequenceSettled, "1")
		Expect(s.after(24 * time.Hour).answer(other)).To(ContainSubstring("is closed"))
		delete(s.Annotations, v1alpha1.AnnotationRetry)
		Expect(s.answer(other)).To(ContainSubstring("is closed"))
		s.Annotations[v1alpha1.AnnotationRetry] = "again"
		Expect(s.answer(other)).To(Equal("go"))
	})

	DescribeTable("in a stage that the software has passed", func(changing bool, answer string) {
		s.says(culprit, v1alpha1.SequenceSettled, "2")
		s.after(time.Minute).says(dev, v1alpha1.SequenceHalted, "2")
		dev.Status.Pools[0].Sequence.Changing = changing
		Expect(s.answer(other)).To(ContainSubstring("is closed"))
		s.says(dev, v1alpha1.SequenceSettled, "2")
		Expect(s.answer(other)).To(HavePrefix(answer))
	},
		Entry("calls for a new soak if the software was new to the pool", true, "stage staging of sequence os waits"),
		Entry("does not if the pool ran it before", false, "go"),
	)
})

var _ = Describe("A sequence", func() {
	It("is not Ready while its selectors fit none of its Workers, and passes over a stranger", func() {
		s := newScene()
		Expect(s.reason()).To(Equal(v1alpha1.ReasonUpToDate))
		s.says(s.add("mistyped"), v1alpha1.SequenceWaiting, "2")
		Expect(s.reason()).To(Equal(v1alpha1.ReasonWaiting))
		s.add("dev")
		Expect(s.reason()).To(Equal(v1alpha1.ReasonUpToDate))
		Expect(s.Status.Unplaced).To(BeEquivalentTo(1))
	})

	It("is stalled by a Worker whose roll needs a person", func() {
		s := newScene()
		w := s.add("dev")
		w.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonSecretInvalid}}
		Expect(s.reason()).To(Equal(v1alpha1.ReasonUpToDate))
		s.says(w, v1alpha1.SequenceRolling, "2")
		trim(w)
		Expect(s.reason()).To(Equal(v1alpha1.ReasonWorkerStalled))
		Expect(meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionStalled)).To(BeTrue())
		w.Status.Pools = nil
		Expect(s.reason()).To(Equal(v1alpha1.ReasonWorkerStalled), "a Worker that reports no pool is not up to date")
	})

	It("tells images without a version apart by their id", func() {
		software := func(id string) v1alpha1.Software {
			return v1alpha1.SoftwareOf(v1alpha1.MachineImage{Name: "linux", ID: id}, "")
		}
		Expect(software("ami-1")).NotTo(Equal(software("ami-2")))
	})
})

var _ = Describe("A turn", func() {
	var s *scene
	var holder, waiter *v1alpha1.Worker
	BeforeEach(func() {
		s = newScene()
		s.Spec.Stages[0].MaxConcurrent = new(intstr.FromString("10%"))
		waiter, holder = s.add("dev"), s.add("dev")
		s.says(holder, v1alpha1.SequenceWaiting, "2")
		s.says(waiter, v1alpha1.SequenceWaiting, "2")
		Expect(s.answer(holder)).To(Equal("go"), "it has asked first")
		s.says(holder, v1alpha1.SequenceRolling, "2")
	})

	DescribeTable("stays with its Worker", func(change func()) {
		change()
		Expect(s.answer(waiter)).To(ContainSubstring("has no turn free: it allows 1 at once, and Worker dev-1/w has one"))
	},
		Entry("while it rolls", func() {}),
		Entry("when the Worker's status is lost", func() { holder.Status = v1alpha1.WorkerStatus{} }),
		Entry("when the sequence's status is lost", func() { s.Status, waiter.Status.SequenceTicket = v1alpha1.RolloutSequenceStatus{}, 1 }),
		Entry("until it has noticed that the sequence is closed for it", func() {
			s.says(s.add("staging"), v1alpha1.SequenceHalted, "2")
			s.says(waiter, v1alpha1.SequenceWaiting, "3")
		}),
	)

	DescribeTable("is handed on", func(change func()) {
		change()
		Expect(s.answer(waiter)).To(Equal("go"))
	},
		Entry("at the end of the roll", func() { s.says(holder, v1alpha1.SequenceSettled, "2") }),
		Entry("if the next roll follows before the controller has looked", func() {
			s.says(holder, v1alpha1.SequenceSettled, "2")
			s.says(holder, v1alpha1.SequenceWaiting, "3")
			Expect(sequence.GateFor(sequence.View{Object: s.RolloutSequence}, holder).HasTurn()).To(BeFalse(), "the old turn must not serve again")
		}),
		Entry("if the roll ends while the Worker's status is lost", func() {
			holder.Status = v1alpha1.WorkerStatus{}
			s.says(holder, v1alpha1.SequenceSettled, "2")
		}),
		Entry("by a Worker that is suspended, though its manager is down", func() { holder.Spec.Suspend = true }),
	)
})

var _ = It("keeps the status of 1,000 Workers under 64 KiB, whatever they run, and is then at rest", func() {
	s := newScene()
	for i := range 1000 {
		w := s.add("dev")
		w.Namespace, w.Name = fmt.Sprintf("%063d", i), strings.Repeat("w", 63)
		s.says(w, v1alpha1.SequenceWaiting, fmt.Sprintf("%0128d", i))
	}
	s.judge()
	Expect(s.Status.Stages[0].Turns).To(HaveLen(1000))
	encoded, err := json.Marshal(s.Status)
	Expect(err).NotTo(HaveOccurred())
	Expect(len(encoded)).To(BeNumerically("<", 64<<10))
	s.after(time.Hour).judge()
	Expect(json.Marshal(s.Status)).To(Equal(encoded))
})
