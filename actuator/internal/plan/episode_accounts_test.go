package plan_test

import (
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// account is what the test expects of one pool. It follows from the test's own edits and
// from the machines that it has seen, and never from Furrow's records or status.
type account struct {
	// spec is the pool's last, with its defaults.
	spec    v1alpha1.Pool
	removed bool
	// forces is true if the pool itself, and no default, says that a drain is forced at its timeout.
	forces bool
	// successor names the pool that this one was renamed to.
	successor string

	// least and most enclose the pool's size. They are equal unless the manual leaves the size open, or
	// it has fallen since the pool was last done: Furrow shrinks in steps, so the larger size holds until then.
	least, most int
	// zones has each zone's size, and is nil while machines may be changing zones.
	zones map[string]int

	// created counts the pool's machines over its whole life, and lost those that were deleted while in service.
	created, lost int
	// ordered and condemned add what MCM will create and delete as soon as it looks.
	ordered, condemned int
	// total is how many machines it had at the last look, and overshot whether MCM or an autoscaler has added machines unasked since it was last done.
	total    int
	overshot bool
	// owed is how many machines may come at once, whatever the surge: for interrupted ones, and to reach a minimum.
	owed int
	// undecided counts the removals that met the minimum and that Furrow has yet to see. If the pool has room by then, each is a step down.
	undecided int
	// standIns is the most machines that Failover may have added, until the zones have recovered.
	standIns int
	// standInsDue are those that may yet come to a pool that is past its surge. Each raises the size that it fills, and so is no surge.
	standInsDue int
	// cameBack is true for a pool that was removed, and added again with settings of its own.
	cameBack bool
	// held is true while the pool is paused or outside its window, and nothing has asked for a machine to go since it was done.
	held bool
}

func (a *account) surge() int       { return a.spec.MaxSurge.IntValue() }
func (a *account) unavailable() int { return a.spec.MaxUnavailable.IntValue() }

// rebound works out what the pool's bounds make of its size. Each zone is held to its even part of
// them, so a pool whose zones are uneven may grow or shrink though its sum is within them.
func (a *account) rebound() {
	low, high, zones := int(a.spec.Minimum), int(a.spec.Maximum), max(len(a.spec.Zones), 1)
	gain, loss := low, max(a.least-high/zones, 0)
	if zones == 1 {
		gain = 0
	} else if a.zones != nil {
		gain, loss = a.outOfBounds(low, high)
	}
	a.owed += max(gain, low-a.least)
	if gain+loss > 0 {
		a.zones = nil
	}
	a.least, a.most = min(max(a.least-loss, low), high), max(a.most, low, min(a.most+gain, high))
	if steps := min(a.undecided, a.least-low); steps > 0 {
		a.least, a.undecided, a.zones = a.least-steps, a.undecided-steps, nil
	}
}

// outOfBounds returns how many machines the zones lack and have too many, if the remainders go where they change least.
func (a *account) outOfBounds(low, high int) (lacking, extra int) {
	zones := len(a.spec.Zones)
	aboveLow, aboveHigh := 0, 0
	for _, zone := range a.spec.Zones {
		size := a.zones[zone]
		lacking, extra = lacking+max(low/zones-size, 0), extra+max(size-high/zones, 0)
		if size > low/zones {
			aboveLow++
		}
		if size > high/zones {
			aboveHigh++
		}
	}
	return lacking + max(low%zones-aboveLow, 0), extra - min(aboveHigh, high%zones)
}

// scaled follows an autoscaler's write to one zone.
func (a *account) scaled(zone string, by int) {
	if !slices.Contains(a.spec.Zones, zone) || a.zones[zone]+by < 0 {
		a.zones = nil
	} else if a.zones != nil {
		a.zones[zone] += by
	}
	a.least, a.most, a.held = a.least+by, a.most+max(by, 0), false
	a.rebound()
}

// noteSpec brings the accounts in line with an edit of the Worker.
func (e *episode) noteSpec() {
	e.worker.Default()
	e.keepEvacuationValid()
	e.edits++
	for name, a := range e.accounts {
		i := slices.IndexFunc(e.worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name })
		if i < 0 {
			if !a.removed {
				a.most += a.standIns
			}
			a.removed, a.least, a.zones, a.held = true, 0, nil, false
			continue
		}
		before, spec := a.spec, e.worker.Spec.Pools[i]
		spec.Zones, _ = e.zonesLeft(&spec)
		a.spec, a.held = *spec.DeepCopy(), a.held && e.holds(&spec) && !e.evacuates(name)
		// The manual lets the stand-ins of a zone that is dropped count as the pool's own.
		if !slices.Equal(before.Zones, spec.Zones) {
			a.zones, a.most = nil, a.most+a.standIns
		}
		if e.worker.Spec.Hibernated {
			a.least, a.zones, a.held = 0, nil, false
		} else if a.removed || a.least < int(spec.Minimum) || before.Minimum != spec.Minimum || before.Maximum != spec.Maximum {
			a.rebound()
			a.held, e.disturbed = false, e.Now
		}
		a.removed, a.successor = false, ""
	}
	// The manual lets a pool that was added or enlarged start at the size of the removed ones.
	inheritance := 0
	for _, a := range e.accounts {
		if a.removed {
			inheritance += a.most
		}
	}
	for _, a := range e.accounts {
		if most := min(inheritance, int(a.spec.Maximum)); !a.removed && most > a.least {
			a.most, a.zones, a.owed = max(a.most, most), nil, a.owed+most-a.least
		}
	}
}

// holds reports whether a person has said that the pool's machines may not be replaced now.
func (e *episode) holds(pool *v1alpha1.Pool) bool {
	return pool.Rollout.Paused || len(pool.Rollout.Windows) > 0 && !windowOpen(e.Now)
}
