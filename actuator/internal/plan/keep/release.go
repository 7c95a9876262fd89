package keep

import (
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Tend names each of a pool's kept machines, and deletes those that are to be kept no longer.
func Tend(p *draft.Pool) {
	var setting *v1alpha1.KeepFailed
	if p.Spec != nil {
		setting = p.Spec.KeepFailed
	}
	count, length := setting.Limits()
	kept := seq.Where(p.Kept, func(machine world.Machine) bool { return !machine.Terminating() })
	// One that a person has had MCM preserve is outside the pool's settings, for as long as that lasts.
	newer := seq.Count(kept, func(machine world.Machine) bool { return preservedUntil(p, machine) == nil })
	for _, machine := range kept {
		since, _ := machine.Time(v1alpha1.AnnotationKept) // A time that cannot be read is long past.
		end, preserved := since.Add(length), preservedUntil(p, machine)
		if preserved != nil {
			end = preserved.Time
		} else {
			newer--
		}
		var why string
		switch {
		case p.Spec == nil || p.Mode() == draft.ModeDeleted || p.Worker.Spec.Hibernated:
			why = "its pool has no machines any more"
		case askedAway(machine):
			why = "a person has asked for that"
		case machine.Interrupted():
			why = "the cloud is taking it"
		case preserved == nil && int(newer) >= count:
			why = "keepFailed.count leaves no room for it"
		case preserved == nil && quotaIsShort(p):
			why = "the cloud has refused another machine for its quota"
		case p.Reached(end):
			why = "its time is up"
		default:
			p.Block(v1alpha1.Blocker{
				Reason: v1alpha1.BlockerMachineKept, Machine: machine.Name, Since: record.Stamp(since), Until: new(record.Stamp(end)),
				Message: fmt.Sprintf("this failed machine is kept for a look until %s, out of service; its VM is %s", text.Time(end), machine.Spec.ProviderID),
				Remedy:  "read its boot log; to delete it now, run: " + p.Command("remove", machine.Name),
			})
			continue
		}
		p.Machines.Release(machine, released(machine, why))
	}
}

// Orphans returns the writes that delete the kept machines of pools of which nothing else is left.
func Orphans(w *draft.Pass) (writes []effect.Write) {
	for _, machine := range w.World.Kept {
		if w.Named(record.KeyOf(machine).Pool) == nil && !machine.Terminating() {
			writes = append(writes, effect.Write{Before: machine.Machine, Events: []effect.Event{released(machine, "its pool is gone")}})
		}
	}
	return writes
}

func released(machine world.Machine, why string) effect.Event {
	return effect.Event{Reason: "KeptMachineDeleted", Message: fmt.Sprintf("Deleting machine %s, which was kept for a look: %s", machine.Name, why)}
}

// quotaIsShort reports whether a VM that is kept by default may be what keeps a serving one from coming.
func quotaIsShort(p *draft.Pool) bool {
	return p.Spec.KeepFailed == nil && slices.ContainsFunc(p.World.Groups, func(g *world.Group) bool {
		return g.AnyMachine(func(machine world.Machine) bool { return p.Refusal(machine) == v1alpha1.BlockerQuotaExceeded })
	})
}
