// Package holds finds the reasons for which a pool's machines may not be replaced now. A hold is a blocker, so each has its name and its remedy.
package holds

import (
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/actuator/internal/window"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

type personsHold struct {
	reason v1alpha1.BlockerReason
	find   func(*draft.Pool) (_ v1alpha1.Blocker, applies bool)
}

// byPerson are the holds that stop every replacement of a serving machine where it stands: a roll, a change of zones, an expiry.
// A new reason to hold a roll is an entry here.
var byPerson = []personsHold{
	{v1alpha1.BlockerPaused, func(p *draft.Pool) (blocker v1alpha1.Blocker, paused bool) {
		if paused = Paused(p); paused {
			blocker = ByPause(p)
		}
		return blocker, paused
	}},
	{v1alpha1.BlockerWaitingForWindow, byWindow},
}

// ofRoll returns what holds a roll that is due. A hold that is not by a person only keeps a group from starting its next replacement.
func ofRoll(p *draft.Pool) []v1alpha1.Blocker {
	return slices.Concat(ByPerson(p), byOrder(p), byOutage(p))
}

// byOutage holds a roll, which would replace the nodes that are only cut off. A revert goes on, since the new revision may be why they are dark.
func byOutage(p *draft.Pool) []v1alpha1.Blocker {
	if p.From == p.Revision {
		return nil
	}
	return p.Outages
}

// Find sets the pool's Holds, and whether its wanted revision is Unfit.
func Find(p *draft.Pool) {
	p.Unfit = p.Halt != nil
	if problem, unusable := p.UnusableUserData[p.Inputs.UserData()]; unusable {
		bar(p, v1alpha1.Blocker{Reason: v1alpha1.BlockerSecretUnusable, Message: problem, Remedy: "create or correct the Secret"})
	}
	if awaitSequence(p); p.Mode() == draft.ModeHibernated {
		return
	}
	if byControlPlane(p); p.InRoll {
		p.Holds = append(ofRoll(p), p.Holds...)
	}
}

// bar is a hold that also keeps the wanted revision from the groups without machines.
func bar(p *draft.Pool, hold v1alpha1.Blocker) {
	p.Unfit, p.Holds = true, append(p.Holds, hold)
	p.Block(hold)
}

// OnReplacement returns what keeps a move or a hand-over from replacing a serving machine. What holds a roll is in the pool's Holds.
func OnReplacement(p *draft.Pool) []v1alpha1.Blocker {
	if p.Halt != nil {
		return append(ByPerson(p), ByHalt(p))
	}
	return ByPerson(p)
}

// ByHalt names the pool's halt.
func ByHalt(p *draft.Pool) v1alpha1.Blocker {
	hold := p.Halt.Blocker
	hold.Remedy = "revert or correct the pool, or try it again: " + p.PoolCommand("retry")
	return hold
}

// ByPerson returns what a person has said about when machines may be replaced.
func ByPerson(p *draft.Pool) (holds []v1alpha1.Blocker) {
	for _, hold := range byPerson {
		if blocker, applies := hold.find(p); applies {
			blocker.Reason = hold.reason
			holds = append(holds, blocker)
		}
	}
	return holds
}

// IsByPerson reports whether a blocker is one of ByPerson.
func IsByPerson(blocker v1alpha1.Blocker) bool {
	return slices.ContainsFunc(byPerson, func(hold personsHold) bool { return hold.reason == blocker.Reason })
}

func byWindow(p *draft.Pool) (_ v1alpha1.Blocker, closed bool) {
	schedule, _ := window.Parse(p.Policy.Windows, nil) // A window that does not parse has broken the pool.
	open, change := schedule.At(p.Now)
	if p.Reached(change); open {
		return v1alpha1.Blocker{}, false
	}
	return v1alpha1.Blocker{
		Until: new(record.Stamp(change)), Message: "the next maintenance window starts at " + change.Format(time.RFC3339), Remedy: "wait, or edit rollout.windows",
	}, true
}

// Paused is also true for a pool that the spec has dropped after a person paused it.
func Paused(p *draft.Pool) bool {
	resumed := p.ResumeToken() != "" && p.ResumeToken() != p.Policy.Resume
	return p.Policy.Paused && !resumed || p.Worker.PausedByCommand(p.Name)
}

// ByPause names the pause of a paused pool.
func ByPause(p *draft.Pool) v1alpha1.Blocker {
	if p.Worker.PausedByCommand(p.Name) {
		return v1alpha1.Blocker{Reason: v1alpha1.BlockerPaused, Message: "a person has paused the pool, and no apply lifts that", Remedy: "run: " + p.PoolCommand("resume")}
	}
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerPaused, Message: "rollout.paused is true", Remedy: "set it to false, or run: " + p.PoolCommand("resume")}
}

// byOrder names the earlier pools that are not up to date. Once this pool has begun, a machine that one of them is merely short of no longer counts.
func byOrder(p *draft.Pool) (holds []v1alpha1.Blocker) {
	for _, other := range p.InSpec(validate.Predecessors(p.Spec, p.SpecOf)) {
		if !other.InRoll && (begun(p) || other.Whole()) {
			continue
		}
		state := "is not up to date"
		if other.Halt != nil {
			state = "has halted"
		}
		holds = append(holds, v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForPool, Message: fmt.Sprintf("this pool rolls after pool %s, which %s", other.Name, state),
			Remedy: "see that pool's blockers, or edit rollout.after",
		})
	}
	return holds
}

// begun reports whether a pool's roll has asked for its first new machine.
func begun(p *draft.Pool) bool {
	return p.Any(func(g *draft.Group) bool { return g.Record.Roll != nil && g.WantedSet.Size() > 0 })
}

// Foreseen returns the holds that a preview can know of, for a pool that is or is not replacing machines.
func Foreseen(p *draft.Pool, replacing bool) (holds []v1alpha1.Blocker) {
	if replacing && p.Halt != nil {
		holds = append(holds, ByHalt(p))
	}
	if replacing {
		holds = append(holds, ByPerson(p)...)
	}
	if p.InRoll {
		holds = append(holds, slices.DeleteFunc(ofRoll(p), IsByPerson)...)
	}
	holds = append(holds, foreseenSequence(p)...)
	if wanted := newKubelet(p); replacing && wanted != nil {
		holds = append(holds, v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForControlPlane, Remedy: "upgrade the control plane first",
			Message: fmt.Sprintf("the roll starts only if the API server runs %s or newer", wanted),
		})
	}
	return holds
}
