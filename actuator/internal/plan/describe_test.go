package plan_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// describe says where the groups and the pools stand, for a failure's message.
func (c *cluster) describe() string {
	lines := c.describeGroups(c.snapshot())
	for _, pool := range c.plan.Pools {
		lines = append(lines, fmt.Sprintf("pool %s: revision %s, %+v, %+v, %v", pool.Status.Name, pool.Status.Revision, pool.Status.Counts, pool.Standing, pool.States))
		for _, blocker := range pool.Status.Blockers {
			lines = append(lines, fmt.Sprintf("    %s %s: %s", blocker.Reason, tail(blocker.Machine), blocker.Message))
		}
	}
	return strings.Join(lines, "\n")
}

// describeGroups gives each group one line.
func (c *cluster) describeGroups(objects world.Objects) (lines []string) {
	for _, g := range world.Link(c.worker, objects).Groups {
		spec := g.MD.Spec
		line := fmt.Sprintf("%s: %d of %s, share %s/%s%s", g.MD.Name, spec.Replicas, tail(spec.Template.Spec.Class.Name),
			spec.Strategy.RollingUpdate.MaxSurge, spec.Strategy.RollingUpdate.MaxUnavailable, describeProgress(g))
		for _, set := range g.Sets {
			line += fmt.Sprintf(" | %d of %s:", set.Spec.Replicas, tail(set.Class()))
			for _, machine := range slices.Concat(set.Live, set.Terminating) {
				line += fmt.Sprintf(" %s=%.4s%s", tail(machine.Name), machine.Phase(), machine.Annotations[v1alpha1.AnnotationLeaving])
				if d := record.DepartureOf(machine); d != (record.Departure{}) {
					line += fmt.Sprintf("(%s%s protected=%t)", d.Step, d.Cause, d.WasProtected())
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func describeProgress(g *world.Group) (text string) {
	note := func(holds bool, format string, args ...any) {
		if holds {
			text += ", " + fmt.Sprintf(format, args...)
		}
	}
	progress := g.Stored
	note(g.MD.Spec.Paused, "paused")
	note(progress.Padding != 0, "padding %d", progress.Padding)
	note(g.MD.Spec.Template.Annotations[v1alpha1.AnnotationStepping] != "", "stepping")
	note(progress.Outage != nil, "outage")
	note(progress.StandIns > 0, "%d stand-ins", progress.StandIns)
	note(progress.Joining, "joining")
	note(progress.Leaving != nil, "leaving")
	note(progress.Avoid != nil, "avoided")
	note(progress.Halt != nil, "halted")
	if canary := progress.Canary; canary != nil {
		note(true, "canary %q for %q passed=%t", tail(canary.Machine), tail(canary.Replaces), canary.Passed)
	}
	for _, move := range progress.Moves {
		note(true, "%s moves to %s for %s", tail(move.Machine), move.Destination, move.Cause)
		note(move.DeleteFirst, "delete first")
		note(move.IsLowered, "released")
	}
	for _, name := range progress.Arrivals {
		note(true, "raised for %s", tail(name))
	}
	return text
}

// tail is what tells the names of machines, or of classes, apart.
func tail(name string) string { return name[max(len(name)-7, 0):] }

// moment is one state of an episode, with the number of events before it and who brought it about.
type moment struct {
	world.Objects
	events int
	by     author
}

// replay tells the last moments: the first in full, and of the others what changed.
func (e *episode) replay() string {
	const last = 14
	var out strings.Builder
	var before []string
	moments := e.moments[max(len(e.moments)-last, 0):]
	for i, now := range moments {
		if i > 0 && now.events > moments[i-1].events {
			fmt.Fprintf(&out, "then %q\n", e.story[moments[i-1].events:now.events])
		}
		lines := e.describeGroups(now.Objects)
		for _, line := range lines {
			if !slices.Contains(before, line) {
				fmt.Fprintf(&out, "%2d %-6s %s\n", i, now.by, line)
			}
		}
		before = lines
	}
	return out.String()
}
