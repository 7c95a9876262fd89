package v1alpha1

import (
	"cmp"
	"slices"
	"time"
)

// The defaults of ZoneOutage. The API server does not fill them in.
const (
	DefaultOutageTime   = time.Hour
	DefaultRecoveryTime = 10 * time.Minute
)

// OutageAction is what Furrow does while a zone is down.
// +kubebuilder:validation:Enum=Hold;Failover;Ignore
type OutageAction string

// The actions in a zone's outage.
const (
	OutageHold     OutageAction = "Hold"
	OutageFailover OutageAction = "Failover"
	OutageIgnore   OutageAction = "Ignore"
)

// ZoneOutage says what happens while a zone is down: at least three of the
// Worker's Nodes there, and at least 55% of them, are not Ready.
type ZoneOutage struct {
	// Action is Hold, the default, which keeps MCM from replacing those nodes;
	// Failover, which also makes up for them in the pool's other zones; or Ignore.
	// +optional
	Action OutageAction `json:"action,omitempty"`

	// MaxTime is how long the nodes are held. After that, MCM replaces them. The default is 1h.
	// +optional
	MaxTime *Duration `json:"maxTime,omitempty"`

	// RecoveryTime is how long a zone must be well before capacity returns to it. The default is 10m.
	// +optional
	RecoveryTime *Duration `json:"recoveryTime,omitempty"`
}

// Settings returns the fields or their defaults. The receiver may be nil.
func (z *ZoneOutage) Settings() (action OutageAction, maxTime, recoveryTime time.Duration) {
	z = cmp.Or(z, &ZoneOutage{})
	return cmp.Or(z.Action, OutageHold), z.MaxTime.Or(DefaultOutageTime), z.RecoveryTime.Or(DefaultRecoveryTime)
}

// ZonesInUse returns a pool's zones without the evacuated ones. A pool that would have none left keeps them all, and is invalid.
func (s *WorkerSpec) ZonesInUse(pool *Pool) []string {
	left := slices.DeleteFunc(slices.Clone(pool.Zones), func(zone string) bool { return slices.Contains(s.EvacuatedZones, zone) })
	if len(left) == 0 {
		return pool.Zones
	}
	return left
}

// Zones returns the zones of all pools, sorted. Evacuated ones are among them.
func (s *WorkerSpec) Zones() (zones []string) {
	for i := range s.Pools {
		zones = append(zones, s.Pools[i].Zones...)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// StrandedBy returns the first pool that would have no zone left if these zones were evacuated, or nil.
func (s *WorkerSpec) StrandedBy(evacuated []string) *Pool {
	stays := func(zone string) bool { return !slices.Contains(evacuated, zone) }
	for i := range s.Pools {
		if pool := &s.Pools[i]; len(pool.Zones) > 0 && !slices.ContainsFunc(pool.Zones, stays) {
			return pool
		}
	}
	return nil
}
