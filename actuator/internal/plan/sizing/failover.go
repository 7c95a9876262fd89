package sizing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// failoverDelay lets the other zones go dark too, if the fault is the control plane's. Nodes are found unready within seconds of each other.
const failoverDelay = 30 * time.Second

// Failover makes up for the dark machines of zones that are down, in the pool's other zones, and gives the stand-ins back once all zones have recovered.
// A zone's count of stand-ins and the request for its size land in one write, so the pool's size cannot creep. The next pass serves the request.
func Failover(p *draft.Pool) {
	action, _, _ := p.Worker.Spec.ZoneOutage.Settings()
	well := seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Groups[0].Outage == draft.NoOutage })
	if action != v1alpha1.OutageFailover || len(well) == len(p.Zones) {
		// While a zone is being left the pool keeps its size, which would undo the request.
		if p.Any(func(g *draft.Group) bool { return g.Retiring && g.Desired() > 0 }) {
			return
		}
		returnStandIns(p)
		return
	}
	well = seq.Where(well, func(z *draft.Zone) bool { return z.Groups[0].Open() && !z.Groups[0].IsNew })
	lacking, added := lostToOutages(p), map[*draft.Zone]int32{}
	for _, z := range well {
		lacking -= z.StandIns()
	}
	for ; lacking > 0 && len(well) > 0 && !p.AllDark; lacking-- {
		added[slices.MinFunc(well, func(a, b *draft.Zone) int {
			return cmp.Or(seq.FalseFirst(allCooling(p, a), allCooling(p, b)), cmp.Compare(a.Size+added[a], b.Size+added[b]))
		})]++
	}
	for _, z := range seq.Where(well, func(z *draft.Zone) bool { return added[z] > 0 }) {
		z.Groups[0].Event("FailingOver", fmt.Sprintf("Making zone %s of pool %s larger by %d, to stand in for a zone that is down", z.Name, p.Name, added[z]))
		setStandIns(p, z, z.StandIns()+added[z], added[z])
	}
}

// returnStandIns gives back every stand-in. A new zone that is still short of its minimum keeps
// its machine, so a zone that has yet to hand one over gives one back instead.
func returnStandIns(p *draft.Pool) {
	standing, instead := seq.Where(p.Zones, func(z *draft.Zone) bool { return z.StandIns() > 0 }), map[*draft.Zone]int32{}
	spare := func(z *draft.Zone) int32 { return min(aimOf(p, z), z.Maximum) - z.Minimum - instead[z] }
	keeps := map[*draft.Zone]int32{}
	for _, z := range standing {
		for range min(z.StandIns(), -spare(z)) {
			giver := slices.MaxFunc(p.Zones, func(a, b *draft.Zone) int { return cmp.Compare(spare(a), spare(b)) })
			if spare(giver) > 0 {
				instead[giver]++
				keeps[z]++
			}
		}
	}
	for _, z := range standing {
		z.Groups[0].Event("StandInsReturned", fmt.Sprintf("Making zone %s of pool %s smaller by %d, which stood in for a zone that was down", z.Name, p.Name, z.StandIns()))
		// The request names what the zone keeps. Its minimum would not hold a zone that is avoided after an interruption.
		setStandIns(p, z, 0, keeps[z]-z.StandIns())
	}
	for _, z := range seq.Where(p.Zones, func(z *draft.Zone) bool { return instead[z] > 0 }) {
		z.Groups[0].RequestSize(z.Minimum - z.StandIns() + spare(z))
	}
}

// lostToOutages counts the pool's own machines that are dark in zones that are down. A stand-in that is dark has none of its own.
func lostToOutages(p *draft.Pool) (lost int32) {
	for _, z := range p.Zones {
		if first := z.Groups[0]; first.Outage != draft.Down || !p.Reached(first.Record.Outage.Since.Add(failoverDelay)) {
			continue
		}
		var dark int32
		for _, g := range z.Groups {
			dark += seq.Count(g.Live, world.Machine.Dark)
		}
		lost += max(min(dark, z.Staying()-z.StandIns()), 0)
	}
	return lost
}

func setStandIns(p *draft.Pool, z *draft.Zone, count, growth int32) {
	p.Resizing, z.Groups[0].Record.StandIns = true, count
	z.Groups[0].RequestSize(max(min(aimOf(p, z), z.Maximum)+growth, 0))
}

// nameEvacuation says which zones a pool is leaving by a person's word.
func nameEvacuation(p *draft.Pool) {
	for _, g := range seq.Where(p.Groups, func(g *draft.Group) bool { return g.Evacuated && !g.Empty() }) {
		if g.Stored.Leaving == nil {
			g.Event("EvacuatingZone", fmt.Sprintf("Moving the machines of %s out of zone %s, which is in evacuatedZones", g.Name(), g.Record.Zone))
		}
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerEvacuating, Message: fmt.Sprintf("the machines of zone %s move to the pool's other zones, within the budget", g.Record.Zone),
			Remedy: "wait, or run: " + p.Command("evacuate", g.Record.Zone, "--undo"),
		})
	}
}
