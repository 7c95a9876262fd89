package plan_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/world"
)

// episode is one random life of a Worker. This file takes turns between Furrow, MCM and the machines.
// The other episode files hold what happens to the Worker, what the test expects, and the promises.
type episode struct {
	*cluster
	nodes
	leaving
	t      *rapid.T
	images int
	// history holds the states that a stale cache may show.
	history []past
	// fresh is the last plan on fresh reads, and planned its occasion.
	fresh   *plan.Plan
	planned occasion
	edits   int
	// story and moments are told when the life fails.
	story   []string
	moments []moment

	accounts map[string]*account
	// serving has every machine that was ever seen, and whether it was in service at the last look.
	serving map[string]bool
	// marked names the machines that are to go without a replacement.
	marked map[string]bool
	// observed is the model's version at the last look, and ahead what MCM's manager makes of that state.
	observed int
	ahead    mcmmodel.Model
	// disturbed is when something other than Furrow last changed a size or cost a machine, and
	// answered is true once Furrow has had its turn since.
	disturbed time.Time
	answered  bool
}

type past struct {
	world.Objects
	version int
}

func newEpisode(t *rapid.T) *episode {
	e := &episode{nodes: newNodes(), leaving: newLeaving(), t: t, images: 1, accounts: map[string]*account{}, serving: map[string]bool{}, marked: map[string]bool{}}
	e.cluster = newCluster(NewGomega(func(message string, _ ...int) {
		pools, _ := json.Marshal(e.worker.Spec.Pools)
		t.Fatalf("%s\nThe pools: %s\nThe events: %q\nThe last changes:\n%s", message, pools, e.story, e.replay())
	}))
	if e.Drain = e.drain; !chance(t, "no admission policies", 4) {
		e.Leased = e.leased
	}
	e.worker.Spec.ZoneOutage = drawZoneOutage(t)
	e.addPool(drawPool(t))
	if chance(e.t, "a second pool", 4) {
		e.addSmallPool()
	}
	for steps := 0; steps == 0 || !e.done(); steps++ {
		e.require(steps < 20, "a new Worker never settles")
		e.react()
		e.passTime(time.Second)
		for _, machine := range e.Machines {
			e.stepMachine(machine.Name)
		}
	}
	e.story = []string{"the start"}
	if chance(t, "an unwell target", 4) {
		e.upsetTarget(nil)
	}
	if e.target.shut = chance(t, "a shut budget", 4); e.target.shut {
		e.tell("the pods' budget is shut")
	}
	if chance(t, "a protected machine", 5) {
		onMachine((*episode).protect)(e, e.pool())
		e.tell("is protected")
		e.observe(byOthers)
	}
	e.Overshoot = chance(e.t, "MCM overshoots", 4)
	return e
}

// evenByte is drawn bit by bit, since rapid's own integers favour small values and would leave most events rare.
var evenByte = rapid.Custom(func(t *rapid.T) (value int) {
	for range 8 {
		if value *= 2; bit.Draw(t, "bit") {
			value++
		}
	}
	return value
})

var bit = rapid.Bool()

// between draws a number of a small range. Rapid simplifies it towards the lower end.
func between(t *rapid.T, label string, low, high int) int {
	return low + evenByte.Draw(t, label)*(high-low+1)/256
}

// chance is true about once in so many times.
func chance(t *rapid.T, label string, oneIn int) bool { return between(t, label, 1, oneIn) == oneIn }

func pick[T any](t *rapid.T, label string, items []T) T {
	return items[between(t, label, 0, len(items)-1)]
}

// write makes at most limit of a plan's writes, and judges each as if the manager died right after it.
func (e *episode) write(made *plan.Plan, limit int) {
	e.plan = made
	e.noteConsent()
	run := func(writes []effect.Write) bool {
		for _, write := range writes {
			if limit--; limit < 0 || e.Write(write.Before, write.After) != nil {
				return false
			}
			// MCM has put off the repair of a failed machine until Furrow has taken it out of its set.
			if before, isMachine := write.Before.(*machinev1.Machine); isMachine && failed(*before) && !isKept(before) && isKept(e.machine(before.Name)) {
				e.observe(byOthers)
			}
			e.observe(byFurrow)
		}
		return true
	}
	whole := true
	e.worker.Status.Pools = nil
	for _, pool := range made.Pools {
		for _, data := range pool.UserData {
			e.userData[data.Name] = data
		}
		whole = run(pool.Writes) && whole
		e.worker.Status.Pools = append(e.worker.Status.Pools, pool.Status)
	}
	if whole {
		run(made.Cleanup)
	}
}

const noCrash = 1 << 30

// occasion is what a plan on fresh reads depends on. Edits counts those of the Worker.
type occasion struct {
	version, edits int
	now            time.Time
	view           target.View
}

// freshPlan plans on fresh reads. Planning is most of what a life costs, so it is not repeated for the same occasion.
func (e *episode) freshPlan() *plan.Plan {
	last := e.planned
	e.planned = occasion{e.Version, e.edits, e.Now, e.view}
	if e.plan = e.fresh; !reflect.DeepEqual(last, e.planned) {
		e.fresh = plan.Make(e.input(e.snapshot()))
		e.plan = e.fresh
		e.checkVerdicts()
	}
	return e.plan
}

// manage makes a pass as the actuator does: on a view that may be stale, confirmed if it matters, and cut short by a crash.
func (e *episode) manage() {
	if last := len(e.history) - 1; last < 0 || e.history[last].version != e.Version {
		e.history = append(e.history, past{e.snapshot(), e.Version})
	}
	lagging := func(label string) past {
		return e.history[max(len(e.history)-1-between(e.t, label, 0, 3), 0)]
	}
	stale, machines := lagging("lag"), lagging("machine lag")
	stale.Machines = machines.Machines
	var made *plan.Plan
	if min(stale.version, machines.version) < e.Version {
		made = plan.Make(e.input(stale.Objects))
	}
	changesVerdict := func(pool plan.Pool) bool {
		return pool.Standing.Done && !slices.ContainsFunc(e.plan.Pools, func(last plan.Pool) bool { return last.Status.Name == pool.Status.Name && last.Standing.Done })
	}
	if made == nil || made.NeedsConfirmation() || slices.ContainsFunc(made.Pools, changesVerdict) {
		made = e.freshPlan()
	}
	limit := pick(e.t, "writes before a crash", []int{noCrash, noCrash, noCrash, 0, 1, 2, 3})
	if e.write(made, limit); limit == noCrash {
		e.ask(made.Query)
	} else {
		e.view, e.onItsWay, e.worker.Status = target.View{}, nil, v1alpha1.WorkerStatus{}
	}
}

// interleave runs single steps of Furrow and MCM's manager in any order.
func (e *episode) interleave() {
	for range between(e.t, "steps", 0, 8) {
		switch controller := between(e.t, "controller", 0, 2); {
		case controller == 0:
			e.manage()
		case controller == 1 && len(e.Deployments) > 0:
			e.runMCM(func() { e.SyncDeployment(pick(e.t, "group", e.Deployments).Name) })
		case len(e.Sets) > 0:
			e.runMCM(func() { e.SyncSet(pick(e.t, "set", e.Sets).Name) })
		}
	}
}

// runMCM judges steps of MCM's manager. An overshoot is its own doing.
func (e *episode) runMCM(steps func()) {
	overshot := e.Overshot
	if steps(); e.Overshot > overshot {
		e.observe(byOvershoot)
	} else {
		e.observe(byMCM)
	}
}

// react lets Furrow and MCM's manager answer each other until both are idle, while no machine moves on.
func (e *episode) react() {
	for rounds := 0; ; rounds++ {
		e.require(rounds < 100, "Furrow and MCM never agree")
		version, view := e.Version, e.view
		e.write(e.freshPlan(), noCrash)
		e.ask(e.plan.Query)
		e.runMCM(e.syncAll)
		if version == e.Version && sameAnswers(view, e.view) {
			break
		}
	}
	e.answered = true
	for _, a := range e.accounts {
		a.owed, a.undecided = 0, 0
	}
	e.checkWaits()
	e.checkKept()
}

// syncAll runs MCM's manager until it is idle. The last census has mostly done that work already.
func (e *episode) syncAll() {
	if e.Overshoot {
		e.Sync()
	} else if e.ahead.Version != e.Version {
		e.ahead.Now = e.Now
		*e.Model = e.ahead
	}
	e.synced = e.Version
}

// stepMachine moves one machine on, and reports whether it moved. The repair of a failed one is MCM's own decision.
func (e *episode) stepMachine(name string) bool {
	version := e.Version
	joined, gated := e.boot(e.machine(name))
	if e.noteConsent(); !gated {
		e.StepMachine(name)
	}
	if version == e.Version {
		return joined
	}
	if slices.ContainsFunc(e.Machines, func(machine machinev1.Machine) bool { return machine.Name == name && failed(machine) }) {
		e.observe(byOthers)
	} else {
		e.observe(byMCM)
	}
	return true
}

func failed(machine machinev1.Machine) bool {
	return machine.Status.CurrentStatus.Phase == machinev1.MachineFailed
}

// advance lets a few seconds pass, in which one machine may move on.
func (e *episode) advance() {
	e.passTime(3 * time.Second)
	due := e.deliver() || !e.plan.Recheck.IsZero() && !e.plan.Recheck.After(e.Now)
	due = !e.ownerSleeps && e.answerHooks() || due
	var moving []string
	for i := range e.Machines {
		if machine := &e.Machines[i]; !running(*machine) || machine.DeletionTimestamp != nil {
			moving = append(moving, machine.Name)
		}
	}
	if len(moving) > 0 && e.stepMachine(pick(e.t, "machine", moving)) || due {
		if chance(e.t, "in any order", 3) {
			e.interleave()
		}
		e.react()
	}
}

func (e *episode) play() {
	for range between(e.t, "events", 1, 8) {
		event := pick(e.t, "event", events)
		pool := &e.worker.Spec.Pools[between(e.t, "pool", 0, len(e.worker.Spec.Pools)-1)]
		e.story = append(e.story, pool.Name+": "+event.name)
		event.happen(e, pool)
		e.noteSpec()
		e.observe(byOthers)
		e.interleave()
		e.react()
		for range between(e.t, "machine steps", 0, 12) {
			e.advance()
		}
	}
}

// heal ends every fault and every hold, and expects the Worker to settle.
func (e *episode) heal() {
	e.story = append(e.story, "healing")
	clear(e.soldOut)
	e.target.fault, e.target.shut, e.late = noFault, false, false
	e.deliver()
	for i, pool := range e.worker.Spec.Pools {
		e.worker.Spec.Pools[i] = healed(pool)
	}
	e.noteSpec()
	for _, machine := range e.Machines {
		if machine.Annotations[mcmmodel.AnnotationPreserve] != "" {
			e.preserve(machine.Name, "false")
		}
	}
	e.endPartition()
	e.observe(byOthers)
	e.settle()
}

// settle leaves protections and hooks to their timeouts, unless one says Wait.
func (e *episode) settle() {
	e.react()
	for steps := 0; !e.done(); steps++ {
		e.require(steps < 200, "the Worker never settles")
		moved, unseen := false, false
		for _, machine := range e.Machines {
			if e.passTime(100 * time.Millisecond); e.stepMachine(machine.Name) {
				// A VM that has only been created calls for no decision, and passes are what a life costs.
				if moved, unseen = true, machine.Status.CurrentStatus.Phase == ""; !unseen {
					e.react()
				}
			}
		}
		if unseen {
			e.react()
		}
		if moved {
			continue
		}
		e.applyRemedies()
		e.passTime(2 * time.Minute)
		e.react()
	}
}

// applyRemedies does what a person is told to, where a wait does not end by itself. A long wait can make a good image miss its deadline.
func (e *episode) applyRemedies() {
	for _, pool := range e.plan.Pools {
		a := e.accounts[pool.Status.Name]
		for _, blocker := range pool.Status.Blockers {
			switch {
			case slices.Contains([]v1alpha1.BlockerReason{v1alpha1.BlockerProgressDeadlineExceeded, v1alpha1.BlockerCanaryFailed}, blocker.Reason):
				for _, wanted := range e.worker.Spec.Pools {
					e.retryPool(wanted.Name)
				}
			case blocker.Reason == v1alpha1.BlockerWaitingForApproval:
				e.promote(a.spec.Name, blocker.Machine)
			case blocker.Reason == v1alpha1.BlockerWaitingForHook && blocker.Until == nil:
				e.answerHooks()
			case blocker.Reason == v1alpha1.BlockerPaused && a.removed:
				e.tell("%s is put back", a.spec.Name)
				back := healed(*a.spec.DeepCopy())
				back.Rollout.After = nil
				e.addPool(back)
			}
		}
	}
}

func healed(pool v1alpha1.Pool) v1alpha1.Pool {
	pool.Rollout.Paused, pool.Rollout.Windows, pool.ExpireAfter = false, nil, nil
	if pool.MachineImage.Version == badImage || pool.MachineImage.Version == taintedImage {
		pool.MachineImage.Version = "fixed"
	}
	return pool
}
