package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

var actionWords = map[actuator.Action]string{
	actuator.ActionNone: "nothing", actuator.ActionInPlace: "in place", actuator.ActionScale: "scale",
	actuator.ActionRoll: "roll", actuator.ActionCreate: "create", actuator.ActionRemove: "remove",
}

func drawPlan(out *screen.Screen, report planReport) {
	drawEach(out, report.Workers, drawWorkerPlan)
	if report.Replaced+report.Removed+report.AtRisk == 0 {
		out.Linef("\n%s", screen.Green.Paint(fmt.Sprintf("No machine would be replaced or removed; %d added.", report.Added)))
		return
	}
	out.Linef("\n%s", screen.Red.Paint(fmt.Sprintf("%s would be replaced, %d removed and %d added.", counted(report.Replaced, "machine"), report.Removed, report.Added)))
	if report.AtRisk > 0 {
		out.Linef("%s", screen.Yellow.Paint(fmt.Sprintf("Up to %d more might be replaced or removed. Plan against the cluster to know.", report.AtRisk)))
	}
}

func drawWorkerPlan(out *screen.Screen, plan workerPlan) {
	out.Linef("Worker %s", screen.Bold.Paint(plan.Namespace+"/"+plan.Name))
	for _, note := range plan.Notes {
		out.Linef("  %s", screen.Faint.Paint(note))
	}
	if len(plan.Adopts) > 0 {
		out.Linef("  After `furrow adopt`, it takes over %s.", abridged(plan.Adopts))
	}
	for _, change := range plan.Changes {
		out.Linef("  %s", describeChange(change))
	}
	for _, control := range plan.Controls {
		out.Linef("  %s: %s", control.Field, control.Message)
	}
	for _, pool := range plan.Pools {
		drawPoolPlan(out, pool)
	}
	drawOrder(out, plan.Pools)
	if plan.Drains != nil {
		drawDrains(out, plan.Drains)
	}
}

func drawDrains(out *screen.Screen, drains *drainsPlan) {
	out.Linef("\n  Drains, as the pods are now:")
	for _, drain := range drains.Machines {
		if len(drain.Holds)+len(drain.Unguarded) > 0 {
			drawDrain(out, drain)
		}
	}
	for _, unread := range drains.Unread {
		out.Linef("    %s %s", screen.Yellow.Paint("unknown:"), unread)
	}
	held := slices.ContainsFunc(drains.Machines, func(d drainPlan) bool { return len(d.Holds) > 0 })
	switch {
	case len(drains.Machines) == 0:
		out.Linef("    No drain waits for a pod.")
	case !held && len(drains.Unread) == 0:
		out.Linef("    Nothing would hold the drain of %s.", counted(len(drains.Machines), "machine"))
	}
}

func drawDrain(out *screen.Screen, drain drainPlan) {
	heading := fmt.Sprintf("machine %s of pool %s", drain.Machine, drain.Pool)
	if drain.Node != "" && drain.Node != drain.Machine {
		heading += ", node " + drain.Node
	}
	if !drain.Certain {
		heading += ", if it is among those that go"
	}
	out.Linef("    %s", heading)
	for _, hold := range drain.Holds {
		out.Linef("      %s %s", screen.Red.Paint("held:"), hold.Message)
	}
	for _, pod := range drain.Unguarded {
		out.Linef("      %s %s", screen.Yellow.Paint("unguarded:"), pod.Message)
	}
}

func drawPoolPlan(out *screen.Screen, pool actuator.PoolOutlook) {
	color := screen.Green
	if pool.Replaced+pool.Removed > 0 {
		color = screen.Red
	}
	out.Linef("\n  pool %s: %s, %s", screen.Bold.Paint(pool.Name), color.Paint(actionWords[pool.Action]), describeImpact(pool.Impact))
	for _, field := range pool.Changes {
		effect := ""
		if field.Action != pool.Action {
			effect = "(" + actionWords[field.Action] + ")"
		}
		out.Linef("    %s %s", describeChange(field.Change), screen.Faint.Paint(effect))
	}
	for _, zone := range pool.Zones {
		if len(pool.Zones) > 1 && zone.Replaced+zone.Removed+zone.Added > 0 {
			out.Linef("    in %s: %s", cmp.Or(zone.Name, "no zone"), describeImpact(zone.Impact))
		}
	}
	if len(pool.Outdated) > 0 {
		out.Linef("    machines: %s", abridged(pool.Outdated))
	}
	if pool.Replaced > 0 {
		out.Linef("    pace: at most %d extra and %d unavailable", pool.MaxSurge, pool.MaxUnavailable)
	}
	if pool.Canary != nil {
		out.Linef("    canary: one machine first, watched for %s", pool.Canary.Soak.Or(v1alpha1.DefaultSoak))
	}
	for _, control := range pool.Controls {
		out.Linef("    %s: %s", control.Field, control.Message)
	}
	for _, unknown := range pool.Unknowns {
		label := "unknown:"
		if unknown.Machines > 0 {
			label = fmt.Sprintf("unknown, up to %s:", counted(unknown.Machines, "machine"))
		}
		out.Linef("    %s %s", screen.Yellow.Paint(label), unknown.Message)
	}
	for _, hold := range pool.Holds {
		out.Linef("    %s %s", screen.Yellow.Paint("held, "+string(hold.Reason)+":"), hold.Message)
	}
}

func describeImpact(impact actuator.Impact) string {
	parts := []string{counted(impact.After, "machine")}
	if impact.Before != impact.After {
		parts[0] = fmt.Sprintf("%d -> %s", impact.Before, parts[0])
	}
	for _, part := range []struct {
		count int32
		verb  string
	}{{impact.Replaced, "replaced"}, {impact.Removed, "removed"}, {impact.Added, "added"}, {impact.AlreadyDue, "due even without this file"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, part.verb))
		}
	}
	return strings.Join(parts, ", ")
}

func drawOrder(out *screen.Screen, pools []actuator.PoolOutlook) {
	pools = slices.DeleteFunc(slices.Clone(pools), func(pool actuator.PoolOutlook) bool { return pool.Action == actuator.ActionNone })
	if len(pools) < 2 {
		return
	}
	var order strings.Builder
	for i, pool := range pools {
		if i > 0 && pool.Step > pools[i-1].Step {
			order.WriteString("; then ")
		} else if i > 0 {
			order.WriteString(", ")
		}
		order.WriteString(pool.Name)
	}
	if pools[0].Step == pools[len(pools)-1].Step {
		order.WriteString(" at once")
	}
	out.Linef("\n  Order: %s.", order.String())
}

func abridged(names []string) string {
	if len(names) > machinesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:machinesShown], ", "), len(names)-machinesShown)
	}
	return strings.Join(names, ", ")
}
