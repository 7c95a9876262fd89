package plan_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// lifeEvent is something that happens to a Worker, or to one of its pools.
type lifeEvent struct {
	name   string
	happen func(*episode, *v1alpha1.Pool)
}

const (
	// editedKey is that of a label and a taint that come and go.
	editedKey    = "example.com/edited"
	drainTimeout = time.Minute
)

var poolNames = []string{"general", "batch", "web"}

// window opens ten minutes after a life begins.
var window = v1alpha1.Window{Schedule: "10 * * * *", Duration: "5m"}

func windowOpen(now time.Time) bool { return now.Minute() >= 10 && now.Minute() < 15 }

var events = []lifeEvent{
	{"new image", (*episode).newImage},
	{"replace", onMachine(func(e *episode, name string) { e.annotate(name, v1alpha1.AnnotationReplace, "true") })},
	{"pause or resume", func(_ *episode, p *v1alpha1.Pool) { p.Rollout.Paused = !p.Rollout.Paused }},
	{"bad image", func(e *episode, p *v1alpha1.Pool) {
		p.MachineImage.Version = pick(e.t, "image", []string{badImage, badImage, taintedImage})
		e.tell("%s", p.MachineImage.Version)
	}},
	{"revert", func(e *episode, p *v1alpha1.Pool) { p.MachineImage.Version = strconv.Itoa(max(e.images-1, 1)) }},
	{"change zones", func(e *episode, p *v1alpha1.Pool) {
		p.Zones = rapid.SliceOfNDistinct(rapid.SampledFrom(allZones), 1, 3, rapid.ID).Draw(e.t, "zones")
		e.tell("%v", p.Zones)
	}},
	{"resize", func(e *episode, p *v1alpha1.Pool) {
		p.Minimum = rapid.Int32Range(0, 7).Draw(e.t, "minimum")
		p.Maximum = p.Minimum + rapid.Int32Range(0, 4).Draw(e.t, "headroom")
		e.tell("%d to %d", p.Minimum, p.Maximum)
	}},
	{"autoscale", (*episode).autoscale},
	{"ask for a size", (*episode).askForSize},
	{"remove", onMachine((*episode).remove)},
	{"scale down as Gardener's autoscaler", onMachine((*episode).scaleDownByName)},
	{"kill a node", onMachine(func(e *episode, name string) {
		e.darken(name)
		e.SetPhase(name, machinev1.MachineUnknown)
	})},
	{"protect or unprotect", onMachine((*episode).protect)},
	{"the hook's owner sleeps or wakes", func(e *episode, _ *v1alpha1.Pool) { e.ownerSleeps = !e.ownerSleeps }},
	{"cut a zone off, or reconnect it", (*episode).partition},
	{"evacuate or clear", (*episode).evacuate},
	{"interrupt", onMachine(func(e *episode, name string) {
		a := e.accounts[poolOf(e.machine(name))]
		if !taken(e.machine(name)) {
			a.owed, a.zones = a.owed+1, nil
			warning := pick(e.t, "warning", []time.Duration{2 * time.Minute, 10 * time.Minute})
			e.annotate(name, v1alpha1.AnnotationNoticeInterruption, e.Now.Add(warning).Format(time.RFC3339))
		}
	})},
	{"hint", onMachine(func(e *episode, name string) {
		e.accounts[poolOf(e.machine(name))].zones = nil
		e.hint(name)
	})},
	{"sell out or restock", func(e *episode, p *v1alpha1.Pool) {
		market := "small/" + pick(e.t, "zone", append(slices.Clone(p.Zones), "*"))
		e.soldOut[market] = !e.soldOut[market]
		e.tell("%s", market)
	}},
	{"wait", (*episode).wait},
	{"retry", func(e *episode, p *v1alpha1.Pool) { e.retryPool(p.Name) }},
	{"change the budget", func(e *episode, p *v1alpha1.Pool) {
		p.MaxSurge, e.answered = new(intstr.FromInt32(rapid.Int32Range(1, 3).Draw(e.t, "maxSurge"))), false
		e.tell("a surge of %s", p.MaxSurge)
	}},
	{"annotate a template", func(e *episode, p *v1alpha1.Pool) {
		e.editGroup(p, func(md *machinev1.MachineDeployment) {
			metav1.SetMetaDataAnnotation(&md.Spec.Template.ObjectMeta, "restarted-at", e.Now.String())
		})
	}},
	{"hibernate or wake", func(e *episode, _ *v1alpha1.Pool) { e.worker.Spec.Hibernated = !e.worker.Spec.Hibernated }},
	{"add or remove a pool", func(e *episode, p *v1alpha1.Pool) {
		if len(e.worker.Spec.Pools) == 1 {
			e.addSmallPool()
		} else {
			e.dropPool(p.Name)
		}
	}},
	{"rename", (*episode).rename},
	{"set or drop a window", func(_ *episode, p *v1alpha1.Pool) {
		if len(p.Rollout.Windows) == 0 {
			p.Rollout.Windows = []v1alpha1.Window{window}
		} else {
			p.Rollout.Windows = nil
		}
	}},
	{"expire", func(e *episode, p *v1alpha1.Pool) {
		p.ExpireAfter = v1alpha1.NewDuration(5 * time.Minute)
		e.passTime(5 * time.Minute)
	}},
	{"preserve", onMachine(func(e *episode, name string) { e.preserve(name, pick(e.t, "value", []string{"now", "when-failed"})) })},
	{"relabel", func(_ *episode, p *v1alpha1.Pool) {
		if len(p.Labels) == 0 {
			p.Labels, p.Taints = v1alpha1.Labels{editedKey: "set"}, []v1alpha1.Taint{{Key: editedKey, Effect: corev1.TaintEffectNoSchedule}}
		} else {
			p.Labels, p.Taints = nil, nil
		}
	}},
	{"the target changes its ways", (*episode).upsetTarget},
	{"shut or open the pods' budget", func(e *episode, _ *v1alpha1.Pool) { e.target.shut = !e.target.shut }},
	{"force a drain", func(e *episode, _ *v1alpha1.Pool) {
		if i := slices.IndexFunc(e.Machines, func(machine machinev1.Machine) bool { return machine.DeletionTimestamp != nil }); i >= 0 {
			e.annotate(e.Machines[i].Name, v1alpha1.AnnotationForceDrain, "true")
		}
	}},
	// These two come twice, since most of the others matter only beside them.
	{"new image", (*episode).newImage},
	{"wait", (*episode).wait},
}

func (e *episode) wait(*v1alpha1.Pool) { e.passTime(3 * time.Minute) }

func (e *episode) upsetTarget(*v1alpha1.Pool) {
	e.target.fault = pick(e.t, "fault", []targetFault{noFault, noFault, refusesConnections, behindProxy, failsSomeNodes, refusesChanges})
	e.late = chance(e.t, "late answers", 2)
	e.tell("%s, late=%t", e.target.fault, e.late)
}

// tell adds a detail to the last event of the story.
func (e *episode) tell(format string, args ...any) {
	if last := len(e.story) - 1; last >= 0 {
		e.story[last] += " (" + fmt.Sprintf(format, args...) + ")"
	}
}

func (e *episode) newImage(pool *v1alpha1.Pool) {
	e.images++
	pool.MachineImage.Version = strconv.Itoa(e.images)
}

// onMachine makes an event for a running machine of the pool, or of a pool that was removed.
func onMachine(act func(e *episode, name string)) func(*episode, *v1alpha1.Pool) {
	return func(e *episode, pool *v1alpha1.Pool) {
		names := e.names(running, func(machine machinev1.Machine) bool {
			return poolOf(&machine) == pool.Name || e.accounts[poolOf(&machine)].removed
		})
		if len(names) > 0 {
			name := pick(e.t, "machine", names)
			e.tell("%s", tail(name))
			e.accounts[poolOf(e.machine(name))].held = false
			act(e, name)
		}
	}
}

// preserve changes the annotation, and lets MCM see it.
func (e *episode) preserve(name, value string) {
	e.annotate(name, mcmmodel.AnnotationPreserve, value)
	if machine := *e.machine(name); running(machine) || failed(machine) {
		e.StepMachine(name)
	}
}

func (e *episode) editGroup(pool *v1alpha1.Pool, change func(*machinev1.MachineDeployment)) {
	var groups []int
	for i := range e.Deployments {
		if e.Deployments[i].Labels[v1alpha1.LabelPool] == pool.Name {
			groups = append(groups, i)
		}
	}
	if len(groups) > 0 {
		i := pick(e.t, "group", groups)
		e.tell("%s", e.Deployments[i].Name)
		e.editMD(i, change)
	}
}

func (e *episode) autoscale(pool *v1alpha1.Pool) {
	e.editGroup(pool, func(md *machinev1.MachineDeployment) {
		by := max(pick(e.t, "by", []int32{1, -1, 2}), -md.Spec.Replicas)
		md.Spec.Replicas += by
		e.tell("by %d", by)
		e.accounts[pool.Name].scaled(md.Labels[v1alpha1.LabelZone], int(by))
	})
}

func (c *cluster) retry() { c.retryPool(c.pool().Name) }

func (c *cluster) retryPool(name string) {
	metav1.SetMetaDataAnnotation(&c.worker.ObjectMeta, v1alpha1.AnnotationRetryPrefix+name, fmt.Sprint(c.Version, c.Now))
}

// freeName returns a name that the spec lacks. It may be that of a removed pool, which then comes back.
func (e *episode) freeName() string {
	return pick(e.t, "name", slices.DeleteFunc(slices.Clone(poolNames), func(name string) bool { return e.accounts[name] != nil && !e.accounts[name].removed }))
}

// addPool returns the new pool's account, and whether an earlier pool of its name may still have machines.
func (e *episode) addPool(pool v1alpha1.Pool) (a *account, returns bool) {
	e.worker.Spec.Pools = append(e.worker.Spec.Pools, pool)
	if a, returns = e.accounts[pool.Name]; !returns {
		a = &account{removed: true, zones: map[string]int{}}
		a.spec.Zones = pool.Zones
		e.accounts[pool.Name] = a
	}
	a.forces = pool.Drain.OnTimeout == v1alpha1.DrainForce
	// What a removed pool had above its size, it keeps when it comes back.
	if returns {
		a.most, a.zones, a.cameBack = max(a.most, a.total), nil, true
	}
	e.noteSpec()
	return a, returns
}

func (e *episode) addSmallPool() {
	pool := drawPool(e.t)
	pool.Name, pool.Zones = e.freeName(), pool.Zones[:min(len(pool.Zones), 2)]
	pool.Minimum, pool.Maximum = min(pool.Minimum, 3), min(pool.Maximum, 4)
	if chance(e.t, "rolls after the other", 3) {
		pool.Rollout.After = []string{e.pool().Name}
	}
	e.tell("adds %s", pool.Name)
	e.addPool(pool)
}

func (e *episode) dropPool(name string) {
	e.worker.Spec.Pools = slices.DeleteFunc(e.worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name })
	for i := range e.worker.Spec.Pools {
		e.worker.Spec.Pools[i].Rollout.After = nil
	}
	e.noteSpec()
}

func (e *episode) rename(pool *v1alpha1.Pool) {
	old, renamed := e.accounts[pool.Name], *pool.DeepCopy()
	size, alone := old.least, len(e.plan.Pools) == 1
	renamed.Name = e.freeName()
	e.tell("to %s", renamed.Name)
	e.dropPool(pool.Name)
	heir, returns := e.addPool(renamed)
	if old.successor = renamed.Name; alone && !returns {
		heir.least = max(heir.least, size)
	}
}
