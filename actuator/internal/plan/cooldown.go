package plan

import (
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// recordCooldown begins or extends the time for which a group's market is avoided.
func (p *pool) recordCooldown(g *group) {
	if p.spec == nil {
		return
	}
	p.shareCooldown(g)
	for machine := range g.Machines() {
		if at, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption); noticed {
			p.coolDown(g, at, "")
		}
		if at, hinted := machine.Time(v1alpha1.AnnotationNoticeRebalance); hinted && p.spec.Interruption.Rebalance != v1alpha1.RebalanceIgnore {
			p.coolDown(g, at, "")
		}
	}
	set := g.current()
	if g.classes[g.class()].MachineType != g.market().machineType {
		set = g.fresh // What an outdated type is refused says nothing of the wanted one.
	}
	if refused := p.refused(set.Members(), v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded); refused != nil && !p.cooling(g) {
		p.coolDown(g, p.Now, cloudMessage(*refused))
	}
}

func (p *pool) coolDown(g *group, from time.Time, refusal string) {
	until := stamp(from.Add(p.spec.Interruption.Cooldown.Or(v1alpha1.DefaultCooldown) + time.Second))
	if until.After(p.Now) && until.After(p.avoided[g.market()].Until.Time) {
		g.next.Avoid = &world.Avoid{Until: until, Refusal: refusal, MachineType: g.market().machineType, CapacityType: g.market().capacity}
		p.shareCooldown(g)
	}
}

func (p *pool) shareCooldown(g *group) {
	if avoid := g.next.Avoid; avoid != nil {
		if at := (market{avoid.MachineType, avoid.CapacityType, g.next.Zone}); avoid.Until.After(p.avoided[at].Until.Time) {
			p.avoided[at] = *avoid
		}
	}
}

// cooling reports whether Furrow launches nothing in the group, if it has a choice.
func (p *pool) cooling(g *group) bool {
	avoid, avoided := p.avoided[g.market()]
	return avoided && !p.reached(avoid.Until.Time)
}
