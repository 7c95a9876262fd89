package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// The zones of a life: partitions, and evacuations.

const recoveryTime = time.Minute

func drawZoneOutage(t *rapid.T) *v1alpha1.ZoneOutage {
	return &v1alpha1.ZoneOutage{
		Action:  pick(t, "zoneOutage", []v1alpha1.OutageAction{"", v1alpha1.OutageFailover, v1alpha1.OutageFailover, v1alpha1.OutageIgnore}),
		MaxTime: v1alpha1.NewDuration(15 * time.Minute), RecoveryTime: v1alpha1.NewDuration(recoveryTime),
	}
}

// cutOff makes the nodes of some machines NotReady, though their VMs run on.
func (c *cluster) cutOff(names ...string) {
	if c.CutOff == nil {
		c.CutOff = map[string]bool{}
	}
	for _, name := range names {
		c.CutOff[name] = true
		c.SetPhase(name, machinev1.MachineUnknown)
	}
}

// reconnect ends that for the machines that MCM has not given up, and names them.
func (c *cluster) reconnect() (names []string) {
	names = c.names(func(machine machinev1.Machine) bool {
		return c.CutOff[machine.Name] && machine.Status.CurrentStatus.Phase == machinev1.MachineUnknown
	})
	for _, name := range names {
		c.SetPhase(name, machinev1.MachineRunning)
	}
	clear(c.CutOff)
	return names
}

// partition cuts one of a pool's zones off, or ends the last partition.
func (e *episode) partition(pool *v1alpha1.Pool) {
	if len(e.CutOff) > 0 {
		e.endPartition()
		return
	}
	names := e.names(running)
	if len(pool.Zones) > 0 {
		zone := pick(e.t, "zone", pool.Zones)
		e.tell("%s", zone)
		names = e.names(running, e.inZone(zone))
	}
	for _, name := range names {
		e.darken(name)
	}
	e.cutOff(names...)
}

func (e *episode) endPartition() {
	for _, name := range e.reconnect() {
		if node := e.target.nodes[name]; !taken(e.machine(name)) {
			node.revive(e.Now)
		} else {
			e.SetPhase(name, machinev1.MachineUnknown)
		}
	}
}

// darken notes that Failover may bring one more machine for a node that is about to be NotReady.
func (e *episode) darken(name string) {
	a := e.accounts[poolOf(e.machine(name))]
	if a.held = false; e.worker.Spec.ZoneOutage.Action == v1alpha1.OutageFailover {
		a.standIns, a.standInsDue, a.zones = a.standIns+1, a.standInsDue+1, nil
	}
}

func (e *episode) evacuate(pool *v1alpha1.Pool) {
	if spec := &e.worker.Spec; len(spec.EvacuatedZones) > 0 {
		spec.EvacuatedZones = nil
	} else if len(pool.Zones) > 0 {
		spec.EvacuatedZones = []string{pick(e.t, "zone", pool.Zones)}
		e.tell("%s", spec.EvacuatedZones[0])
	}
}

// zonesLeft returns a pool's zones without the evacuated one, and whether it had that.
func (e *episode) zonesLeft(pool *v1alpha1.Pool) (_ []string, evacuated bool) {
	left := slices.DeleteFunc(slices.Clone(pool.Zones), func(zone string) bool { return slices.Contains(e.worker.Spec.EvacuatedZones, zone) })
	return left, len(left) < len(pool.Zones)
}

// evacuates reports whether a pool has a machine in the evacuated zone, which it may have dropped before.
func (e *episode) evacuates(pool string) bool {
	return slices.ContainsFunc(e.worker.Spec.EvacuatedZones, func(zone string) bool { return len(e.names(inPool(pool), e.inZone(zone))) > 0 })
}

// keepEvacuationValid clears an evacuation that the schema would refuse beside the last edit, as a person would have to.
func (e *episode) keepEvacuationValid() {
	known := false
	for i := range e.worker.Spec.Pools {
		left, evacuated := e.zonesLeft(&e.worker.Spec.Pools[i])
		if known = known || evacuated; evacuated && len(left) == 0 {
			e.worker.Spec.EvacuatedZones = nil
		}
	}
	if !known {
		e.worker.Spec.EvacuatedZones = nil
	}
}

// outlastRecovery lets every zone stay well, after which no stand-in may be left.
func (e *episode) outlastRecovery() {
	if !e.anyPool(func(a *account) bool { return a.standIns > 0 }) {
		return
	}
	e.story = append(e.story, "the zones have recovered")
	e.passTime(recoveryTime + time.Second)
	e.settle()
	for _, a := range e.accounts {
		a.standIns = 0
	}
	e.checkVerdicts()
}
