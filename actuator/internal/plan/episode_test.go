package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// episode is one random life of a pool.
type episode struct {
	*cluster
	t         *rapid.T
	history   []world.Objects
	images    int
	checked   int
	disturbed time.Time
	story     []string
	moments   []moment

	// judging is false from a disturbance until Furrow and MCM have answered it. The
	// promise is that Furrow starts nothing past the budget, not that nothing else does.
	judging                   bool
	committed, ready, desired int32
	// shrunk is how far desired has fallen since MCM was last at rest. What Furrow had ordered before, MCM may still create.
	shrunk int32
}

func newEpisode(t *rapid.T) *episode {
	e := &episode{t: t, images: 1}
	e.cluster = newCluster(NewGomega(func(message string, _ ...int) {
		pool, _ := json.Marshal(e.pool())
		t.Fatalf("%s\nThe pool: %s\nThe events: %q\nThe last changes:\n%s", message, pool, e.story, e.replay())
	}), drawPool(t))
	e.finish()
	e.watch = e.checkBudget
	e.disturb(func() {})
	e.Now = e.Now.Add(time.Second)
	return e
}

// measure counts the machines that exist or are ordered, the ready ones, and the replicas without Furrow's own surge.
func (e *episode) measure() (committed, ready, desired int32) {
	groups := world.Link(e.worker, e.snapshot()).Groups
	for _, g := range groups {
		desired += g.MD.Spec.Replicas - g.Progress.Padding
		for _, move := range g.Progress.Moves {
			raised := slices.ContainsFunc(groups, func(to *world.Group) bool {
				return to.MD.Name == move.To && slices.Contains(to.Progress.Arrivals, move.Machine)
			})
			if raised && !move.Released {
				desired--
			} else if move.Released && !raised {
				desired++
			}
		}
		for _, set := range g.Sets {
			committed += max(set.Size(), world.Count(set.Live)) + world.Count(set.Terminating)
		}
	}
	return committed, int32(len(e.names(running))), desired
}

// checkBudget holds every change to the third promise.
func (e *episode) checkBudget() {
	if e.checked == e.Version {
		return
	}
	e.checked = e.Version
	e.moments = append(e.moments, moment{e.snapshot(), len(e.story)})
	committed, ready, desired := e.measure()
	if desired < e.desired {
		e.shrunk, e.disturbed = e.shrunk+e.desired-desired, e.Now
	}
	if e.judging {
		if committed > e.committed {
			e.require(committed-e.excused(committed, desired+e.shrunk) <= desired+e.shrunk+e.pool().MaxSurge.IntVal, "too many machines: %d for %d", committed, desired)
		}
		if ready < e.ready {
			e.require(ready >= desired-e.pool().MaxUnavailable.IntVal, "too few ready: %d of %d", ready, desired)
		}
		if desired < e.desired {
			e.require(desired >= e.pool().Minimum, "the pool lost size: %d", desired)
		}
		// The end of a cooldown gives a zone its minimum back, which is a scale-up.
		e.judging = desired <= e.desired
	}
	e.committed, e.ready, e.desired = committed, ready, desired
	for _, md := range e.Deployments {
		rolling := md.Spec.Strategy.RollingUpdate
		e.require(rolling.MaxSurge.IntVal+rolling.MaxUnavailable.IntVal > 0, "MCM would delete first")
		e.require(min(rolling.MaxSurge.IntVal, rolling.MaxUnavailable.IntVal, md.Spec.Replicas) >= 0, "MCM would refuse %s", md.Name)
	}
}

// excused counts the terminating machines that the cloud is taking. Where the pool is
// only getting its size back, it adds those that a disturbance or a scale-down left.
func (e *episode) excused(committed, desired int32) int32 {
	var terminating, taken, earlier int32
	for _, machine := range e.Machines {
		if machine.DeletionTimestamp != nil {
			terminating++
			if metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeInterruption) {
				taken++
			} else if !machine.DeletionTimestamp.After(e.disturbed) {
				earlier++
			}
		}
	}
	if committed-terminating > desired {
		return taken
	}
	return taken + earlier
}

// checkVerdict holds a plan that rests on fresh reads to the first and the fourth promise.
func (e *episode) checkVerdict(made *plan.Plan) {
	e.plan = made
	pool := e.status()
	outdated := slices.ContainsFunc(e.Machines, func(machine machinev1.Machine) bool { return !e.onImage(e.pool().MachineImage.Version)(machine) })
	e.require(!outdated || pool.State.Roll != "", "a machine is outdated outside a roll")
	if !pool.State.Done {
		e.require(len(pool.Status.Blockers) > 0, "a wait has no name")
		return
	}
	var replicas int32
	for _, md := range e.Deployments {
		replicas += md.Spec.Replicas
	}
	e.require(pool.State.Roll == "", "done in mid-roll")
	e.require(len(e.names(running)) == len(e.Machines) && len(e.Machines) == int(replicas), "done without exactly the wanted machines running")
	e.require(replicas >= e.pool().Minimum && replicas <= e.pool().Maximum, "done outside the bounds")
}

// manage makes a pass as the actuator does: on a view that may be stale, confirmed if it matters, and cut short by a crash.
func (e *episode) manage() {
	e.history = append(e.history, e.snapshot())
	stale := e.history[max(len(e.history)-1-rapid.IntRange(0, 3).Draw(e.t, "lag"), 0)]
	stale.Machines = e.history[max(len(e.history)-1-rapid.IntRange(0, 3).Draw(e.t, "machine lag"), 0)].Machines
	made := plan.Make(e.input(stale))
	if made.NeedsConfirmation() || made.Pools[0].State.Done {
		made = plan.Make(e.input(e.snapshot()))
		e.checkVerdict(made)
	}
	limit := rapid.SampledFrom([]int{100, 100, 100, 0, 1, 2, 3}).Draw(e.t, "writes before a crash")
	if e.apply(made, limit); limit < 100 {
		e.view = target.View{}
	}
}

// interleave runs single steps of Furrow and MCM in any order.
func (e *episode) interleave() {
	for range rapid.IntRange(0, 12).Draw(e.t, "steps") {
		switch pick := rapid.IntRange(0, 99).Draw(e.t, "which"); rapid.IntRange(0, 2).Draw(e.t, "controller") {
		case 0:
			e.manage()
		case 1:
			e.SyncDeployment(e.Deployments[pick%len(e.Deployments)].Name)
		default:
			if len(e.Sets) > 0 {
				e.SyncSet(e.Sets[pick%len(e.Sets)].Name)
			}
		}
		e.watch()
	}
}

func (e *episode) disturb(change func()) {
	e.judging, e.disturbed = false, e.Now
	change()
	e.interleave()
	e.react()
	e.checkBudget()
	e.judging, e.shrunk = true, 0
}

func failed(machine machinev1.Machine) bool {
	return machine.Status.CurrentStatus.Phase == machinev1.MachineFailed
}

// advance moves one machine on. A repair is MCM's own doing, and so a disturbance.
func (e *episode) advance() {
	e.Now = e.Now.Add(3 * time.Second)
	if len(e.Machines) == 0 {
		return
	}
	moving := slices.DeleteFunc(slices.Clone(e.Machines), running)
	name := append(moving, e.Machines[0])[rapid.IntRange(0, 99).Draw(e.t, "machine")%max(len(moving), 1)].Name
	version := e.Version
	if e.StepMachine(name); version == e.Version {
		return
	}
	e.checkBudget()
	if len(e.names(failed)) > 0 {
		e.disturb(func() {})
	}
	e.interleave()
	e.react()
	e.checkVerdict(e.plan)
	e.judging, e.shrunk = true, 0
}

func (e *episode) someMachine(act func(name string)) func() {
	return func() {
		if names := e.names(running); len(names) > 0 {
			act(names[rapid.IntRange(0, 99).Draw(e.t, "machine")%len(names)])
		}
	}
}

// requests are what must stay within the budget from their first moment.
func (e *episode) requests() map[string]func() {
	return map[string]func(){
		"new image": func() { e.images++; e.pool().MachineImage.Version = strconv.Itoa(e.images) },
		"bad image": func() { e.pool().MachineImage.Version = badImage },
		"revert":    func() { e.pool().MachineImage.Version = strconv.Itoa(max(e.images-1, 1)) },
		"pause":     func() { e.pool().Rollout.Paused = !e.pool().Rollout.Paused },
		"retry":     e.retry,
		"replace":   e.someMachine(func(name string) { e.annotate(name, v1alpha1.AnnotationReplace, "true") }),
		"hint":      e.someMachine(func(name string) { e.annotate(name, v1alpha1.AnnotationNoticeRebalance, e.Now.Format(time.RFC3339)) }),
		"sell out": func() {
			market := "small/" + rapid.SampledFrom(append([]string{""}, allZones...)).Draw(e.t, "zone")
			e.soldOut[market] = !e.soldOut[market]
		},
		"change zones": func() {
			e.pool().Zones = rapid.SliceOfNDistinct(rapid.SampledFrom(allZones), 1, 3, rapid.ID).Draw(e.t, "zones")
		},
		"wait": func() { e.Now = e.Now.Add(3 * time.Minute) },
	}
}

// disturbances may go past the budget by themselves.
func (e *episode) disturbances() map[string]func() {
	return map[string]func(){
		"resize": func() {
			e.pool().Minimum = rapid.Int32Range(0, 7).Draw(e.t, "minimum")
			e.pool().Maximum = e.pool().Minimum + rapid.Int32Range(0, 4).Draw(e.t, "headroom")
		},
		"autoscale": func() {
			e.editMD(rapid.IntRange(0, 99).Draw(e.t, "group")%len(e.Deployments), func(md *machinev1.MachineDeployment) {
				md.Spec.Replicas = max(md.Spec.Replicas+rapid.Int32Range(-1, 2).Draw(e.t, "by"), 0)
			})
		},
		"kill a node": e.someMachine(func(name string) { e.SetPhase(name, machinev1.MachineUnknown) }),
		"interrupt": e.someMachine(func(name string) {
			e.annotate(name, v1alpha1.AnnotationNoticeInterruption, e.Now.Add(2*time.Minute).Format(time.RFC3339))
		}),
		"change the budget": func() { e.pool().MaxSurge = new(intstr.FromInt32(rapid.Int32Range(1, 3).Draw(e.t, "maxSurge"))) },
		"annotate a template": func() {
			e.editMD(rapid.IntRange(0, 99).Draw(e.t, "group")%len(e.Deployments), func(md *machinev1.MachineDeployment) {
				metav1.SetMetaDataAnnotation(&md.Spec.Template.ObjectMeta, "restarted-at", e.Now.String())
			})
		},
	}
}

func (c *cluster) retry() {
	metav1.SetMetaDataAnnotation(&c.worker.ObjectMeta, v1alpha1.AnnotationRetryPrefix+c.pool().Name, fmt.Sprint(c.Version, c.Now))
}

func (e *episode) play() {
	requests, disturbances := e.requests(), e.disturbances()
	names := []string{"new image", "replace", "pause", "bad image", "revert", "retry", "hint", "sell out", "change zones", "wait",
		"resize", "autoscale", "kill a node", "interrupt", "change the budget", "annotate a template"}
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 8).Draw(e.t, "events") {
		e.story = append(e.story, name)
		if disturbance, found := disturbances[name]; found {
			e.disturb(disturbance)
		} else {
			requests[name]()
			e.interleave()
			e.react()
			e.judging, e.shrunk = true, 0
		}
		for range rapid.IntRange(0, 12).Draw(e.t, "machine steps") {
			e.advance()
		}
	}
}

// heal ends every fault, and expects the pool to settle.
func (e *episode) heal() {
	clear(e.soldOut)
	e.pool().Rollout.Paused = false
	if e.pool().MachineImage.Version == badImage {
		e.pool().MachineImage.Version = "fixed"
	}
	e.story = append(e.story, "healing")
	for steps := 0; steps == 0 || !e.done(); steps++ {
		e.require(steps < 200, "the pool never settles")
		if e.halted() {
			e.retry()
		}
		version := e.Version
		e.react()
		if e.advanceInOrder(); version == e.Version {
			e.Now = e.Now.Add(2 * time.Minute)
		}
	}
}

func (e *episode) advanceInOrder() {
	for _, machine := range e.Machines {
		e.Now = e.Now.Add(100 * time.Millisecond)
		version := e.Version
		if e.StepMachine(machine.Name); version == e.Version {
			continue
		}
		e.checkBudget()
		if len(e.names(failed)) > 0 {
			e.judging, e.disturbed = false, e.Now
		}
		e.react()
		e.checkVerdict(e.plan)
		e.judging, e.shrunk = true, 0
	}
}
