package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

const (
	machinesShown = 10
	barWidth      = 18
)

func (o *statusOptions) drawWorker(out *screen.Screen, w workerTree) {
	current := w.ObservedGeneration == w.Generation
	out.Linef("Worker %s  %s  %s", screen.Bold.Paint(w.Namespace+"/"+w.Name), headline(w.Conditions, current), describeReady(w.Counts))
	note := stem("", len(w.Pools) == 0)
	ready := condition(w.Conditions, v1alpha1.ConditionReady)
	// A pool's own trouble is shown at the pool.
	if !current {
		out.Linef("%s%s", note, unobservedMessage(w.Generation))
	} else if !isTrue(ready) && w.BlockingPool == "" {
		out.Linef("%s%s", note, ready.Message)
	}
	for _, c := range ailments(w.Conditions) {
		out.Linef("%s%s %s", note, screen.Red.Paint(c.Type+" is false, "+c.Reason+":"), c.Message)
	}
	if len(w.EvacuatedZones) > 0 {
		out.Linef("%s%s %s", note, screen.Yellow.Paint("Evacuated zones:"), strings.Join(w.EvacuatedZones, ", "))
	}
	if w.Incomplete != "" {
		out.Linef("%s%s", note, screen.Faint.Paint(w.Incomplete))
	}
	for i, pool := range w.Pools {
		last := i == len(w.Pools)-1
		removed := ""
		if pool.Revision == "" {
			removed = "removed from the spec"
		}
		out.Linef("%spool %s  %s  %s  %s", branch("", last), screen.Bold.Paint(pool.Name), headline(pool.Conditions, current), describeReady(pool.Counts), removed)
		o.drawPool(out, stem("", last), pool)
	}
}

// ailments returns the conditions on Furrow's helpers that are false, unless the Worker wants MCM off.
func ailments(conditions []metav1.Condition) (found []metav1.Condition) {
	wantedOff := slices.Contains([]string{v1alpha1.ReasonHibernated, v1alpha1.ReasonMachineControllerStopped, v1alpha1.ReasonNamespaceTaken},
		condition(conditions, v1alpha1.ConditionReady).Reason)
	for _, kind := range []string{v1alpha1.ConditionMachineControllerHealthy, v1alpha1.ConditionNoticesHealthy} {
		if c := condition(conditions, kind); c.Status == metav1.ConditionFalse && !wantedOff {
			found = append(found, c)
		}
	}
	if c := condition(conditions, v1alpha1.ConditionAutoscalerHealthy); c.Status == metav1.ConditionFalse && c.Reason != v1alpha1.ReasonScaledToZero {
		found = append(found, c)
	}
	return found
}

func (o *statusOptions) drawPool(out *screen.Screen, indent string, pool poolTree) {
	note := stem(indent, len(pool.Zones) == 0)
	if rolling := condition(pool.Conditions, v1alpha1.ConditionRollingUpdate); isTrue(rolling) {
		out.Linef("%s%s %s, for %s", note, bar(pool.Counts), describeRoll(pool.Counts), age(rolling.LastTransitionTime))
	}
	for _, kind := range v1alpha1.Remarks() {
		if remark := condition(pool.Conditions, kind); isTrue(remark) {
			out.Linef("%s%s %s", note, screen.Yellow.Paint(kind+":"), remark.Message)
		}
	}
	for _, change := range pool.Changes {
		out.Linef("%s%s", note, describeChange(change))
	}
	if pool.StandIns > 0 {
		out.Linef("%s%s", note, describeStandIns(pool.StandIns))
	}
	if pool.Kept > 0 {
		out.Linef("%s%s kept for a look, in no other count", note, counted(pool.Kept, "failed machine"))
	}
	if len(pool.Blockers) > 0 {
		first, color, more := pool.Blockers[0], screen.Faint, ""
		if delaying := delays(&pool.PoolStatus); len(delaying) > 0 {
			first, color = delaying[0], screen.Yellow
		}
		if others := len(pool.Blockers) - 1 + int(pool.OmittedBlockers); others > 0 {
			more = fmt.Sprintf("(+%d: furrow why)", others)
		}
		out.Linef("%s%s %s %s", note, color.Paint(string(first.Reason)+":"), describeBlocker(first), screen.Faint.Paint(more))
	}
	for i, zone := range pool.Zones {
		last := i == len(pool.Zones)-1
		out.Linef("%s%s", branch(indent, last), cmp.Or(zone.Name, "(no zone)"))
		o.drawMachines(out, stem(indent, last), zone.Machines)
	}
}

func (o *statusOptions) drawMachines(out *screen.Screen, indent string, machines []machineLeaf) {
	shown := machines
	if !o.allMachines && len(machines) > machinesShown {
		running := func(m machineLeaf) bool { return m.Phase == machinev1.MachineRunning && !m.Kept }
		shown = slices.Concat(
			slices.DeleteFunc(slices.Clone(machines), running),
			slices.DeleteFunc(slices.Clone(machines), func(m machineLeaf) bool { return !running(m) }),
		)[:machinesShown]
	}
	nameWidth := 0
	for _, machine := range shown {
		nameWidth = max(nameWidth, len(machine.Name))
	}
	for i, machine := range shown {
		out.Linef("%s%-*s  %s  %-6s %s", branch(indent, i == len(machines)-1), nameWidth, machine.Name,
			phaseColor(machine.Phase).Paint(fmt.Sprintf("%-11s", machine.Phase)), age(machine.Created), screen.Faint.Paint(machine.remarks()))
	}
	if hidden := len(machines) - len(shown); hidden > 0 {
		out.Linef("%s%d more: --all-machines lists them", branch(indent, true), hidden)
	}
}

func (m machineLeaf) remarks() string {
	var remarks []string
	if m.Kept {
		remarks = append(remarks, "kept")
	}
	if m.Outdated {
		remarks = append(remarks, "outdated")
	}
	if m.Fallback != "" {
		remarks = append(remarks, "fallback "+m.Fallback)
	}
	if m.Node != "" && m.Node != m.Name {
		remarks = append(remarks, "node "+m.Node)
	}
	return strings.Join(remarks, ", ")
}

func phaseColor(phase machinev1.MachinePhase) screen.Color {
	switch phase {
	case machinev1.MachineRunning:
		return screen.Green
	case machinev1.MachineFailed, machinev1.MachineCrashLoopBackOff, machinev1.MachineUnknown:
		return screen.Red
	default:
		return screen.Yellow
	}
}

func branch(indent string, last bool) string {
	if last {
		return indent + "└─ "
	}
	return indent + "├─ "
}

func stem(indent string, last bool) string {
	if last {
		return indent + "   "
	}
	return indent + "│  "
}

// bar counts a new machine's arrival and an old one's departure alike, so it is full only when no old one is left.
func bar(counts v1alpha1.Counts) string {
	steps := max(2*counts.Desired, 1)
	done := min(max(counts.UpToDate+counts.Desired-counts.Outdated, 0), steps)
	filled := int(done * barWidth / steps)
	if counts.Outdated > 0 {
		filled = min(filled, barWidth-1)
	}
	return "[" + strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + "]"
}

func describeChange(change v1alpha1.Change) string {
	return fmt.Sprintf("%s: %s -> %s", change.Field, describeValue(change.From), describeValue(change.To))
}

// describeValue quotes a value with a space at either end, which would otherwise look like the same value without.
func describeValue(value string) string {
	if strings.TrimSpace(value) != value {
		return strconv.Quote(value)
	}
	return cmp.Or(value, "(unset)")
}
