package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// member is a Worker in the second stage of a sequence, whose status the test writes.
type member struct {
	*cluster
	// grants makes the sequence answer each ticket.
	grants bool
}

func newMember(pools ...v1alpha1.Pool) *member {
	m := &member{cluster: newCluster(Default, pools...), grants: true}
	m.worker.Spec.RolloutSequence, m.sequence.Object = "os", &v1alpha1.RolloutSequence{}
	m.sequence.Object.Name = "os"
	m.sequence.Object.Status.Stages = []v1alpha1.StageStatus{{Name: "first"}, {Name: "second", MaxConcurrent: 1, Members: []v1alpha1.MemberID{sequence.ID(m.worker)}}}
	m.planned = func() {
		var pools []v1alpha1.PoolStatus
		for _, pool := range m.plan.Pools {
			pools = append(pools, pool.Status)
		}
		m.worker.Status.SequenceTicket, m.worker.Status.Pools = sequence.NextTicket(m.worker, pools, m.Now), pools
		stage := &m.sequence.Object.Status.Stages[1]
		if stage.Turns = nil; m.grants && sequence.OpenTicket(m.worker) != 0 {
			stage.Turns = []v1alpha1.Turn{sequence.TurnFor(sequence.ID(m.worker), m.worker.Status.SequenceTicket)}
		}
	}
	m.finish()
	return m
}

// prove lets the first stage pass a version of the image.
func (m *member) prove(version string) {
	m.sequence.Object.Status.Software = append(m.sequence.Object.Status.Software, v1alpha1.SoftwareStatus{
		Software: v1alpha1.Software{Image: "linux", Version: version}, Trials: []v1alpha1.Trial{{Stage: "first", State: v1alpha1.TrialPassed}},
	})
}

func (m *member) state() v1alpha1.SequenceState { return m.status().Status.Sequence.State }

func (m *member) expectWait(message string) {
	GinkgoHelper()
	m.run(time.Hour)
	Expect(m.status().Standing.Done).To(BeFalse())
	Expect(m.status().Status.Blockers).To(ContainElement(And(HaveField("Reason", v1alpha1.BlockerWaitingForSequence), HaveField("Message", ContainSubstring(message)))))
}

var _ = Describe("a pool in a sequence", func() {
	DescribeTable("replaces nothing", func(spoil func(*member), message string) {
		m := newMember(newPool("general", 4, "a", "b"))
		originals := m.names()
		m.prove("2")
		spoil(m)
		m.pool().MachineImage.Version = "2"
		m.expectWait(message)
		Expect(m.names()).To(Equal(originals))
		Expect(m.status().Standing.Roll).To(Equal(v1alpha1.ReasonWaitingForSequence))
		Expect(m.state()).To(Equal(v1alpha1.SequenceWaiting))
	},
		Entry("without a turn", func(m *member) { m.grants = false }, "gives this Worker a turn"),
		Entry("before the stage before has run the image", func(m *member) { m.sequence.Object.Status.Software = nil }, "no earlier stage has ever run image linux 2"),
		Entry("while the sequence is paused", func(m *member) { m.sequence.Object.Spec.Paused = true }, "is paused"),
		Entry("outside every stage", func(m *member) { m.sequence.Object.Status.Stages[1].Members = nil }, "no stage"),
		Entry("after a halt elsewhere", func(m *member) {
			m.sequence.Object.Status.Software[0].Halt = &v1alpha1.SequenceHalt{Stage: "second", Worker: "eu/eu", Pool: "web"}
		}, "halted pool web of Worker eu/eu"),
	)

	It("rolls in its turn, keeps it from one pool to the next, and vouches only at the end", func() {
		m := newMember(newPool("web", 2, "a"), newPool("db", 2, "a"))
		m.prove("2")
		m.worker.Spec.Pools[1].Rollout.After = []string{"web"}
		m.worker.Spec.Pools[0].MachineImage.Version, m.worker.Spec.Pools[1].MachineImage.Version = "2", "2"
		m.until(func() bool { return m.state() == v1alpha1.SequenceRolling })
		ticket := m.worker.Status.SequenceTicket
		Expect(m.status().Status.Sequence.RunningSince).To(BeNil())
		m.finish()
		Expect(m.names(m.onImage("2"))).To(HaveLen(4))
		Expect(m.worker.Status.SequenceTicket).To(Equal(ticket))
		Expect(m.status("db").Status.Sequence).To(And(HaveField("State", v1alpha1.SequenceSettled), HaveField("RunningSince.Time", m.Now)))

		By("taking a new ticket for the next roll")
		m.pool().MachineType = "large"
		m.finish()
		Expect(m.worker.Status.SequenceTicket).To(BeNumerically(">", ticket))
	})

	It("stops in mid-roll when the sequence closes, within its budget", func() {
		m := newMember(newPool("general", 6, "a", "b"))
		seen := m.track()
		m.prove("2")
		m.pool().MachineImage.Version = "2"
		m.until(func() bool { return len(m.names(m.onImage("1"))) == 5 })
		m.sequence.Object.Spec.Paused = true
		m.expectWait("is paused")
		Expect(m.names(m.onImage("1"))).To(HaveLen(5))
		m.sequence.Object.Spec.Paused = false
		m.finish()
		Expect(*seen).To(Equal(extremes{7, 6}))
	})

	It("asks for no turn while its own window is closed, and keeps one through a pause in mid-roll", func() {
		m := newMember(newPool("general", 4, "a", "b"))
		m.prove("2")
		m.pool().MachineImage.Version, m.pool().Rollout.Windows = "2", atMidnight
		m.run(time.Hour)
		Expect(m.state()).To(Equal(v1alpha1.SequenceHeld))
		m.pool().Rollout.Windows = nil
		m.until(func() bool { return len(m.names(m.onImage("1"))) == 3 })
		m.pool().Rollout.Paused = true
		m.run(time.Hour)
		Expect(m.state()).To(Equal(v1alpha1.SequenceRolling))
	})

	DescribeTable("makes its machines with the old image while the new one is closed", func(pool v1alpha1.Pool, edit func(*member), count int) {
		m := newMember(pool)
		m.pool().MachineImage.Version = "2"
		m.run(time.Minute)
		edit(m)
		m.expectWait("no earlier stage")
		Expect(m.names(running, m.onImage("1"))).To(HaveLen(count))
		Expect(m.names()).To(HaveLen(count))
		m.prove("2")
		m.finish()
		Expect(m.names(m.onImage("2"))).To(HaveLen(count))
	},
		Entry("in a scale-up", newPool("general", 2, "a"), func(m *member) { m.pool().Minimum, m.pool().Maximum = 4, 4 }, 4),
		Entry("in a zone that was empty", newPool("general", 1, "a", "b"), func(m *member) { m.pool().Minimum, m.pool().Maximum = 2, 2 }, 2),
		Entry("in a pool that was empty", newPool("general", 0, "a"), func(m *member) { m.pool().Minimum, m.pool().Maximum = 2, 2 }, 2),
		Entry("in a repair", newPool("general", 2, "a"), func(m *member) { m.annotate(m.names()[0], v1alpha1.AnnotationReplace, "true") }, 2),
		Entry("when it wakes", newPool("general", 2, "a"), func(m *member) {
			m.worker.Spec.Hibernated = true
			m.finish()
			Expect(m.status().Status.Sequence.RunningSince).To(BeNil())
			m.worker.Spec.Hibernated = false
		}, 2),
	)

	DescribeTable("makes no machine with an image that was open, and has since halted another Worker", func(pool v1alpha1.Pool, before func(*member)) {
		m := newMember(pool)
		m.prove("2")
		m.pool().MachineImage.Version = "2"
		before(m)
		m.sequence.Object.Status.Software[0].Halt = &v1alpha1.SequenceHalt{Stage: "second", Worker: "eu/eu", Pool: "web"}
		m.run(time.Minute)
		made := m.names(m.onImage("2"))
		m.worker.Spec.Hibernated, m.pool().Minimum, m.pool().Maximum = false, 4, 4
		m.expectWait("halted pool web")
		Expect(m.names(running)).To(HaveLen(4))
		Expect(m.names(m.onImage("2"))).To(Equal(made))
	},
		Entry("when it wakes", newPool("general", 2, "a"), func(m *member) {
			m.worker.Spec.Hibernated = true
			m.finish()
		}),
		Entry("in an empty zone, before its turn", newPool("general", 1, "a", "b"), func(m *member) {
			m.grants = false
			m.run(time.Minute)
		}),
		Entry("in an empty zone, in its turn", newPool("general", 3, "a", "b", "c", "d"), func(m *member) {
			m.until(func() bool { return len(m.names(m.onImage("1"))) == 2 })
		}),
	)

	DescribeTable("needs a turn for a rename, and keeps it until the old pool has no machine", func(version string) {
		m := newMember(newPool("general", 2, "a"))
		originals := m.names()
		m.prove("2")
		m.grants, m.pool().Name, m.pool().MachineImage.Version = false, "renamed", version
		m.expectWait("a turn")
		Expect(m.names()).To(Equal(originals))
		m.grants = true
		m.until(func() bool { return m.state() == v1alpha1.SequenceRolling })
		m.until(func() bool { return m.state() != v1alpha1.SequenceRolling })
		Expect(m.names()).To(And(HaveLen(2), Not(ContainElement(BeElementOf(originals)))))
	},
		Entry("with new software", "2"),
		Entry("with the same", "1"),
	)

	It("does not vouch for machines of unknown origin", func() {
		eachStored("edited-on-trigger", func(c *cluster) {
			c.worker.Spec.RolloutSequence = "os"
			c.run(time.Hour)
			Expect(c.status().Status.Sequence).To(And(HaveField("RunningSince", BeNil()), HaveField("State", v1alpha1.SequenceSettled)))
		})
	})

	It("goes back at any time, but not forth again", func() {
		m := newMember(newPool("general", 4, "a", "b"))
		m.prove("2")
		for _, left := range []int{3, 0} {
			m.grants, m.sequence.Object.Spec.Paused, m.pool().MachineImage.Version = true, false, "2"
			m.until(func() bool { return len(m.names(m.onImage("1"))) == left && (left > 0 || m.done()) })
			m.grants, m.sequence.Object.Spec.Paused, m.pool().MachineImage.Version = false, true, "1"
			m.finish()
			Expect(m.names(m.onImage("1"))).To(HaveLen(4))
			m.pool().MachineImage.Version = "2"
			m.expectWait("is paused")
		}
	})

	It("needs a turn and no trial for an edit that keeps its software", func() {
		m := newMember(newPool("general", 2, "a"))
		for _, edit := range []func(){func() { m.pool().MachineType = "large" }, func() { m.pool().Rollout.Trigger = "now" }, func() { m.pool().Rollout.Trigger = "again" }} {
			originals := m.names()
			m.grants = false
			edit()
			m.expectWait("a turn")
			m.grants = true
			m.finish()
			Expect(m.names()).NotTo(ContainElement(BeElementOf(originals)))
		}
	})

	It("does not take a trigger for a way back, nor vouch before it", func() {
		pool := newPool("general", 2, "a")
		pool.Rollout.Mode = v1alpha1.RolloutOnTrigger
		m := newMember(pool)
		m.pool().MachineImage.Version = "2"
		m.finish()
		Expect(m.status().Status.Sequence.RunningSince).To(BeNil())
		m.pool().Rollout.Trigger = "now"
		m.expectWait("no earlier stage")
	})

	It("adds a pool at once, and holds one that takes another's place with new software", func() {
		m := newMember(newPool("general", 2, "a"))
		added := newPool("added", 1, "a")
		added.MachineImage.Version = "2"
		m.addPool(added)
		m.finish()
		originals := m.names()
		m.pool().Name, m.pool().MachineImage.Version = "renamed", "3"
		m.expectWait("no earlier stage has ever run image linux 3")
		Expect(m.names()).To(Equal(originals))
		m.prove("3")
		m.finish()
		Expect(m.names(inPool("renamed"))).To(HaveLen(2))
	})

	It("may correct a first image that never worked", func() {
		m := newMember(newPool("general", 1, "a"))
		added := newPool("added", 1, "a")
		added.MachineImage.Version = badImage
		m.addPool(added)
		m.run(5 * time.Minute)
		m.grants, m.worker.Spec.Pools[1].MachineImage.Version = false, "2"
		m.finish()
	})

	It("is named in a preview", func() {
		m := newMember(newPool("general", 1, "a"))
		m.pool().MachineImage.Version, m.sequence = "2", sequence.View{}
		Expect(plan.Foresee(m.input(m.snapshot()))[0].Holds).To(ConsistOf(HaveField("Message", ContainSubstring("when RolloutSequence os lets it"))))
	})
})
