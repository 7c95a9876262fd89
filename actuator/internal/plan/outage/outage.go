// Package outage finds the zones that are down, over all of a Worker's pools. Their nodes are most likely well and only cut off.
package outage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/furrow-dev/furrow/internal/world"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// A zone is down by the rule of Kubernetes' node lifecycle controller.
const (
	fewestDark  = 3
	darkPercent = 55
)

// zone is one zone of the Worker. Pools without zones share the one that has no name.
type zone struct {
	name   string
	groups []*draft.Group
	// joined counts the machines whose Node has served, and dark those of them that are not Ready.
	joined, dark int32
	// live counts all machines, and lacking those that do not serve.
	live, lacking int32
	stored        *record.Outage
}

func (z *zone) looksDown() bool { return z.dark >= fewestDark && z.dark*100 >= z.joined*darkPercent }

// looksWell also counts the machines that have replaced dark ones and never joined.
func (z *zone) looksWell() bool {
	return z.dark*100 < max(z.joined, 1)*darkPercent && z.lacking*100 < max(z.live, 1)*darkPercent
}

// Survey gives each group its zone's Outage, and keeps the record of it.
func Survey(w *draft.Pass) {
	zones := census(w)
	var joined, dark, settled, down int32
	for _, z := range zones {
		joined, dark = joined+z.joined, dark+z.dark
		settled, down = settled+seq.OneIf(z.joined > 0), down+seq.OneIf(z.looksDown() || z.joined > 0 && z.dark == z.joined)
	}
	// Two zones do not fail at once, so even small ones then point at the control plane.
	allDark := dark == joined && (dark >= fewestDark || settled > 1)
	w.AllDark = allDark || down == settled && slices.ContainsFunc(zones, (*zone).looksDown)
	for _, z := range zones {
		outage := follow(w, z, z.looksDown() || allDark && z.joined > 0)
		for _, g := range z.groups {
			g.Record.Outage, g.Outage = outage, stateOf(w, z, outage)
		}
	}
	for _, p := range w.Pools {
		nameOutages(p, zones)
	}
}

func census(w *draft.Pass) []*zone {
	byName := map[string]*zone{}
	for _, p := range w.Pools {
		for _, g := range p.Groups {
			z := cmp.Or(byName[g.Record.Zone], &zone{name: g.Record.Zone})
			byName[z.name], z.groups = z, append(z.groups, g)
			// A group that a crash has left behind has an older record, or none.
			if stored := g.Stored.Outage; stored != nil && (z.stored == nil || stored.Since.Before(&z.stored.Since) || stored.WellSince.After(z.stored.WellSince.Time)) {
				z.stored = stored
			}
			for _, machine := range g.Live {
				serves := machine.Ready()
				z.live, z.lacking = z.live+1, z.lacking+seq.OneIf(!serves)
				if serves || !machine.Starting() {
					z.joined, z.dark = z.joined+1, z.dark+seq.OneIf(!serves && machine.Dark())
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *zone) int { return cmp.Compare(a.name, b.name) })
}

// follow returns a zone's record of its outage, or nil. The record lasts until the zone has stayed well.
func follow(w *draft.Pass, z *zone, down bool) *record.Outage {
	action, _, recovery := w.Worker.Spec.ZoneOutage.Settings()
	first := z.groups[0]
	switch {
	case action == v1alpha1.OutageIgnore || w.Worker.Spec.Hibernated || z.stored == nil && !down:
		return nil
	case z.stored == nil:
		first.Warn("ZoneDown", fmt.Sprintf("%s is down: %d of its %d nodes are not Ready, and MCM does not replace them for now", z.title(), z.dark, z.joined))
		return &record.Outage{Since: record.Stamp(w.Now)}
	}
	outage := *z.stored
	switch {
	case down || outage.WellSince.IsZero() && !z.looksWell():
		outage.WellSince = metav1.Time{}
	case outage.WellSince.IsZero():
		outage.WellSince = record.Stamp(w.Now)
		w.Reached(outage.WellSince.Add(recovery))
	case w.Reached(outage.WellSince.Add(recovery)):
		first.Event("ZoneRecovered", fmt.Sprintf("%s has been well for %s", z.title(), recovery))
		return nil
	}
	return &outage
}

func stateOf(w *draft.Pass, z *zone, outage *record.Outage) draft.Outage {
	switch _, maxTime, _ := w.Worker.Spec.ZoneOutage.Settings(); {
	case outage == nil:
		return draft.NoOutage
	case w.Reached(outage.Since.Add(maxTime)):
		return draft.Lapsed
	case z.dark == 0:
		return draft.Returned
	case outage.WellSince.IsZero():
		return draft.Down
	default:
		return draft.Returning
	}
}

func (z *zone) title() string {
	if z.name == "" {
		return "The region"
	}
	return "Zone " + z.name
}

// nameOutages gives a pool one blocker for each zone that is down and has machines of it.
func nameOutages(p *draft.Pool, zones []*zone) {
	for _, z := range zones {
		i := slices.IndexFunc(p.Groups, func(g *draft.Group) bool {
			return g.Record.Zone == z.name && !g.Evacuated &&
				(g.Outage == draft.Down && g.Ready < seq.Len(g.Live) || g.Outage == draft.Returning && slices.ContainsFunc(g.Live, world.Machine.Dark))
		})
		// Nothing is written to a broken pool, so nothing holds its nodes.
		if i < 0 || p.Broken != nil {
			continue
		}
		p.Outages = append(p.Outages, p.OutageOf(p.Groups[i], fmt.Sprintf("%d of the Worker's %d nodes in %s do not serve; they may only be cut off, so none is replaced",
			z.lacking, z.live, cmp.Or(z.name, p.Worker.Spec.Region))))
	}
	p.Block(p.Outages...)
}
