package plan

import (
	"github.com/furrow-dev/furrow/actuator/internal/window"
)

// actWhileBroken does the two things that cannot wait until a pool is corrected. It drains the
// machines that the cloud is taking, and returns the writes that stop a roll for a pause or a window.
func (p *pool) actWhileBroken() (writes []Write) {
	if p.Worker.DeletionTimestamp != nil {
		return nil
	}
	p.deleteInterrupted()
	for _, planned := range p.groups {
		g := newGroup(planned.Group) // What was decided before the fault showed is not written.
		if planned.isNew || g.deleting() || g.Unreadable != nil || g.md.Spec.Paused || g.steady() {
			continue
		}
		holds := p.timeHolds()
		if _, faults := window.Parse(p.policy.Windows, nil); len(holds) == 0 && len(faults) == 0 {
			break
		}
		g.give(share{surge: max(g.total+g.aboutToStart()-g.size(), 0)}, true)
		writes = append(writes, Write{Before: g.MD, After: g.md})
	}
	if p.rolling {
		p.blockers = append(p.blockers, p.timeHolds()...)
	}
	return writes
}
