package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
)

const rollZones, rollPerZone = 3, 2

// rolledMachine is a Machine as far as a roll's figures go. Zone is the name of its MD.
type rolledMachine struct {
	zone         string
	fresh, ready bool
}

// rollTrace follows every event of a pool's Machines through one roll.
type rollTrace struct {
	mu       sync.Mutex
	machines map[string]rolledMachine
	rolling  bool
	// started holds when a zone's first new Machine appeared, and ended when it had only new ones, all ready.
	started, ended map[string]time.Time
	figures        rollFigures
}

type rollFigures struct {
	fewestReady, most int
	// mostSurging is how many zones were above their size at once, and mostSurge the largest maxSurge of an MD.
	mostSurging, mostSurge int
	// gap is the longest time from one zone's end to the next one's start. It is negative if they all overlapped.
	gap, took time.Duration
	// ends are the zones', in order.
	ends []time.Time
}

func newRollTrace() *rollTrace {
	return &rollTrace{
		machines: map[string]rolledMachine{}, started: map[string]time.Time{}, ended: map[string]time.Time{},
		figures: rollFigures{fewestReady: rollZones * rollPerZone},
	}
}

// note takes a Machine's new state, or nil for one that is gone. Those that appear after begin are the new ones.
func (t *rollTrace) note(at time.Time, name string, m *rolledMachine) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m == nil {
		delete(t.machines, name)
	} else {
		known, seen := t.machines[name]
		m.fresh = known.fresh || !seen && t.rolling
		t.machines[name] = *m
	}
	if t.rolling {
		t.tally(at)
	}
}

func (t *rollTrace) tally(at time.Time) {
	sizes, done, ready := map[string]int{}, map[string]int{}, 0
	for _, m := range t.machines {
		sizes[m.zone]++
		if m.fresh && t.started[m.zone].IsZero() {
			t.started[m.zone] = at
		}
		if m.ready {
			ready++
		}
		if m.ready && m.fresh {
			done[m.zone]++
		}
	}
	surging := 0
	for zone, size := range sizes {
		if size > rollPerZone {
			surging++
		}
		if size == rollPerZone && done[zone] == size && t.ended[zone].IsZero() {
			t.ended[zone] = at
		}
	}
	f := &t.figures
	f.fewestReady, f.most, f.mostSurging = min(f.fewestReady, ready), max(f.most, len(t.machines)), max(f.mostSurging, surging)
}

func (t *rollTrace) noteSurge(surge int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.figures.mostSurge = max(t.figures.mostSurge, surge)
}

// begin reports whether the pool is whole. If so, the roll counts from now.
func (t *rollTrace) begin() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rolling = len(t.machines) == rollZones*rollPerZone &&
		!slices.ContainsFunc(slices.Collect(maps.Values(t.machines)), func(m rolledMachine) bool { return !m.ready })
	return t.rolling
}

// result reports false until every zone has ended.
func (t *rollTrace) result(began time.Time) (rollFigures, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.ended) < rollZones {
		return rollFigures{}, false
	}
	zones := slices.SortedFunc(maps.Keys(t.started), func(a, b string) int { return t.started[a].Compare(t.started[b]) })
	var gaps []time.Duration
	end := t.ended[zones[0]]
	for _, zone := range zones[1:] {
		gaps = append(gaps, t.started[zone].Sub(end))
		if t.ended[zone].After(end) {
			end = t.ended[zone]
		}
	}
	f := t.figures
	f.gap, f.took, f.ends = slices.Max(gaps), end.Sub(began), slices.SortedFunc(maps.Values(t.ended), time.Time.Compare)
	return f, true
}

func measureRoll(ctx context.Context, r *run) (result, error) {
	figures, err := rollBoth(ctx, r, 1)
	return judgeRoll(figures), err
}

func measureSurge(ctx context.Context, r *run) (result, error) {
	figures, err := rollBoth(ctx, r, rollZones)
	return judgeSurge(figures), err
}

func rollBoth(ctx context.Context, r *run, surge int32) (pair[rollFigures], error) {
	return together(ctx, r, realMCM, func(ctx context.Context, g *rig, c contender) (rollFigures, error) { return roll(ctx, g, c, surge) })
}

func judgeSurge(figures pair[rollFigures]) result {
	cells := costs(pair[time.Duration]{figures.furrow.took, figures.gardener.took}, 1.1)
	cells.furrow, cells.gardener = figures.furrow.String(), figures.gardener.String()
	cells.require(figures.furrow.fewestReady >= rollZones*rollPerZone, "ready machines")
	return cells
}

func (f rollFigures) String() string {
	gap := "zones overlap"
	if f.gap >= 0 {
		gap = short(f.gap) + " between zones"
	}
	return fmt.Sprintf("fewest %d ready; at most %d machines; %s; %s in all", f.fewestReady, f.most, gap, short(f.took))
}

func judgeRoll(figures pair[rollFigures]) result {
	const size = rollZones * rollPerZone
	f, cells := figures.furrow, result{furrow: figures.furrow.String(), gardener: figures.gardener.String()}
	// One machine too many is MCM's own doing only if a single MD surged, and was allowed no more than one.
	overshoot := f.most == size+2 && f.mostSurging == 1 && f.mostSurge == 1
	if overshoot {
		cells.furrow += "; MCM overshot by one"
	}
	cells.require(f.fewestReady >= size, "ready machines")
	cells.require(f.most <= size+1 || overshoot, "surge")
	cells.require(f.gap < time.Second, "time between zones")
	return cells
}

// roll ends with the Machines, not with the Worker's status, for which the generic actuator may wait out its timeout.
func roll(ctx context.Context, g *rig, c contender, surge int32) (f rollFigures, err error) {
	w := newWorker(c, "roll")
	w.pools, w.zones, w.surge = []int32{rollZones * rollPerZone}, rollZones, surge
	trace, err := g.traceRoll(ctx, w.namespace)
	if err != nil {
		return f, err
	}
	if _, err := g.launch(ctx, c, launchOptions{}); err != nil {
		return f, err
	}
	if err := g.settle(ctx, c, w); err != nil {
		return f, err
	}
	if err := await(ctx, "the machines in "+w.namespace, trace.begin); err != nil {
		return f, err
	}
	w.image = newImage
	began, err := g.edit(ctx, c, w)
	if err != nil {
		return f, err
	}
	if err := await(ctx, "the roll in "+w.namespace, func() (ended bool) {
		f, ended = trace.result(began)
		return ended
	}); err != nil {
		return f, err
	}
	g.logf("%s: %s", c, f)
	for _, end := range f.ends[:rollZones-1] { // This tells the contender's part of a gap from MCM's.
		if at, written := g.seen.writeAfter(w.namespace, end); written {
			g.logf("%s wrote an MD %s after a zone's end", c, short(at.Sub(end)))
		}
	}
	return f, nil
}

func (g *rig) traceRoll(ctx context.Context, namespace string) (*rollTrace, error) {
	trace := newRollTrace()
	if err := follow(ctx, g.cache, &machinev1.MachineDeployment{}, func(_, md *machinev1.MachineDeployment) {
		if md != nil && md.Namespace == namespace {
			surge, _ := budgetOf(md)
			trace.noteSurge(surge)
		}
	}); err != nil {
		return nil, err
	}
	return trace, follow(ctx, g.cache, &machinev1.Machine{}, func(before, m *machinev1.Machine) {
		switch {
		case cmp.Or(m, before).Namespace != namespace:
		case m == nil:
			trace.note(time.Now(), before.Name, nil)
		default:
			ready := m.DeletionTimestamp == nil && m.Status.CurrentStatus.Phase == machinev1.MachineRunning
			trace.note(time.Now(), m.Name, &rolledMachine{zone: m.Labels["name"], ready: ready})
		}
	})
}
