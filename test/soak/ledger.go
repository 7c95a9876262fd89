package main

import (
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// ledger is what a pool has been asked for since it was last Ready. MCM carries out an order long after
// it was given, so an edit counts until then. Every pool here keeps its budget and its drain policy.
type ledger struct {
	surge, unavailable int
	drain              v1alpha1.Drain
	// zones has the most machines that each wanted zone is to have.
	zones map[string]int
	// minimum is the pool's own, and zero for a pool that is removed, hibernated or being deleted.
	minimum int
	// added is what the autoscaler wants in each zone above its minimum, and scaledAt when it last wrote.
	added    map[string]int
	scaledAt time.Time
	// least is the smallest size asked for, less the machines that the cloud has taken. Most is the size
	// when Ready plus every growth since. Without an edit of the size, both equal it.
	least, most int
	// surplus is how many machines the edits of size and zones leave without a place, in each zone.
	surplus map[string]int
	// emptied is true if hibernation or deletion has asked for all machines to go at once.
	emptied bool
}

func newLedger(pool *v1alpha1.Pool) *ledger {
	return &ledger{
		surge: pool.MaxSurge.IntValue(), unavailable: pool.MaxUnavailable.IntValue(), drain: pool.Drain,
		zones: map[string]int{}, added: map[string]int{}, surplus: map[string]int{},
	}
}

// size is the one wanted now.
func (l *ledger) size() int { return l.sizeAt(l.minimum) }

// sizeAt is the size under a spec with some minimum.
func (l *ledger) sizeAt(minimum int) int {
	size := minimum
	for _, added := range l.added {
		size += added
	}
	return size
}

func (l *ledger) resize(change func()) {
	before := l.size()
	change()
	l.least, l.most = min(l.least, l.size()), l.most+max(l.size()-before, 0)
}

// spread shares a size evenly among zones, and notes each zone's surplus. A remainder stays
// with the zones that hold it. If more hold one than may keep it, any of them may give it up.
func (l *ledger) spread(size int, zones []string) {
	even, remainder := size/max(len(zones), 1), size%max(len(zones), 1)
	holders := 0
	for _, zone := range zones {
		if l.zones[zone] > even {
			holders++
		}
	}
	kept := even
	if holders <= remainder {
		kept += min(remainder, 1)
	}
	next := map[string]int{}
	for _, zone := range zones {
		l.surplus[zone] += max(l.zones[zone]-kept, 0)
		next[zone] = even + min(remainder, 1)
	}
	l.zones = next
}

func (s *site) seeSpec(spec *v1alpha1.WorkerSpec) {
	for i, pool := range spec.Pools {
		if s.pools[pool.Name] == nil {
			s.pools[pool.Name] = newLedger(&spec.Pools[i])
		}
	}
	for name, l := range s.pools {
		pool := wanted(spec, name)
		if pool == nil {
			pool = &v1alpha1.Pool{}
		}
		l.emptied = l.emptied || spec.Hibernated
		sameZones := len(l.zones) == len(pool.Zones)
		for zone, size := range l.zones {
			if !slices.Contains(pool.Zones, zone) {
				// The zone's machines are doomed below. Those that were only ordered may come after the zone is back.
				l.surplus[zone] += max(size-s.countOf(name, func(m *machine) bool { return m.zone == zone && !m.leaving() }), 0)
				sameZones = false
			}
		}
		if !sameZones || l.minimum != int(pool.Minimum) {
			l.resize(func() { l.minimum = int(pool.Minimum) })
			l.spread(l.minimum, pool.Zones)
		}
	}
	for _, m := range s.machines {
		m.doomed = m.doomed || !m.fits(wanted(spec, m.pool))
	}
}

// seeScaling follows the autoscaler, which notes its own count in the write that changes replicas.
func (s *site) seeScaling(md *machinev1.MachineDeployment) {
	l, zone := s.pools[md.Labels[v1alpha1.LabelPool]], md.Labels[v1alpha1.LabelZone]
	added, err := strconv.Atoi(md.Annotations[addedAnnotation])
	if l == nil || err != nil || added == l.added[zone] {
		return
	}
	by := added - l.added[zone]
	l.resize(func() { l.added[zone] = added })
	l.zones[zone] += by
	l.surplus[zone] += max(-by, 0)
	l.scaledAt = s.changed
}

// justScaled reports whether a status may rest on reads from before the autoscaler's last write, which has no generation to tell by.
func (s *site) justScaled() bool {
	for _, l := range s.pools {
		if s.changed.Sub(l.scaledAt) < watchLag {
			return true
		}
	}
	return false
}

func (s *site) closeLedger(pool string) {
	l := s.pools[pool]
	l.least, l.most, l.emptied = l.size(), l.size(), false
	clear(l.surplus)
	for zone := range l.zones {
		l.zones[zone] = s.countOf(pool, func(m *machine) bool { return m.zone == zone })
	}
	for _, m := range s.machinesOf(pool) {
		m.doomed, m.late = false, false
		if m.interrupted() {
			l.least--
		}
	}
}
