package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// byPressure orders blockers: what needs a person comes before what passes by itself. A reason that is not listed ranks with the holds.
var byPressure = []v1alpha1.BlockerReason{
	v1alpha1.BlockerSuspended, v1alpha1.BlockerRecordUnreadable, v1alpha1.BlockerInvalidSpec, v1alpha1.BlockerSecretUnusable,
	v1alpha1.BlockerProgressDeadlineExceeded, v1alpha1.BlockerKubeletVersionMismatch, v1alpha1.BlockerCanaryFailed,
	v1alpha1.BlockerCredentialsRefused, v1alpha1.BlockerInvalidConfiguration, v1alpha1.BlockerQuotaExceeded,
	v1alpha1.BlockerNoCapacity, v1alpha1.BlockerCloudError, v1alpha1.BlockerTargetUnreachable, v1alpha1.BlockerZoneOutage,
	v1alpha1.BlockerStartupGateInvalid, v1alpha1.BlockerMachineSetFrozen, v1alpha1.BlockerDrainBlocked, v1alpha1.BlockerMachinePreserved,
	v1alpha1.BlockerPaused, v1alpha1.BlockerWaitingForTrigger, v1alpha1.BlockerWaitingForWindow, v1alpha1.BlockerWaitingForControlPlane, v1alpha1.BlockerWaitingForPool,
	v1alpha1.BlockerWaitingForSequence, v1alpha1.BlockerWaitingForApproval, v1alpha1.BlockerWaitingForHook, v1alpha1.BlockerProtected, v1alpha1.BlockerDeregistering,
	v1alpha1.BlockerNodeNotReady, v1alpha1.BlockerNodeNotInService, v1alpha1.BlockerCanarySoaking, v1alpha1.BlockerStartupGate, v1alpha1.BlockerWaitingForReplacement,
	v1alpha1.BlockerDrainForced, v1alpha1.BlockerNodeNotJoined, v1alpha1.BlockerMachineStarting, v1alpha1.BlockerMachineTerminating,
	v1alpha1.BlockerNodeNotUpdated, v1alpha1.BlockerWaitingForMachineController, v1alpha1.BlockerNextStep, v1alpha1.BlockerWaitingForBudget,
	v1alpha1.BlockerEvacuating, v1alpha1.BlockerWaitingForReturn, v1alpha1.BlockerMachineKept,
}

func pressureOf(reason v1alpha1.BlockerReason) int {
	if i := slices.Index(byPressure, reason); i >= 0 {
		return i
	}
	return slices.Index(byPressure, v1alpha1.BlockerWaitingForPool)
}

// rank returns the pool's blockers, the most pressing first and each once.
func rank(p *draft.Pool) []v1alpha1.Blocker {
	slices.SortFunc(p.Blockers, func(a, b v1alpha1.Blocker) int {
		if a.Reason != b.Reason {
			return cmp.Or(cmp.Compare(pressureOf(a.Reason), pressureOf(b.Reason)), cmp.Compare(a.Reason, b.Reason))
		}
		return cmp.Or(a.Since.Compare(b.Since.Time), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Remedy, b.Remedy))
	})
	return slices.CompactFunc(p.Blockers, func(a, b v1alpha1.Blocker) bool {
		sameEnd := a.Until.Equal(b.Until)
		a.Until, b.Until = nil, nil
		return sameEnd && a == b
	})
}

// dated returns a copy of some blockers as status shows them.
func dated(p *draft.Pool, blockers []v1alpha1.Blocker) []v1alpha1.Blocker {
	shown := slices.Clone(blockers)
	for i := range shown {
		if shown[i].Message = text.Shorten(shown[i].Message); shown[i].Since.IsZero() {
			shown[i].Since = draft.FirstShown(shown[i], p.Name, p.Worker.Status.Pools, p.Now)
		}
	}
	return shown
}

// AnnounceEdits adds the Events that say why a rendered MD changes its size, or loses an edit that someone else made.
func AnnounceEdits(p *draft.Pool, g *draft.Group) {
	if g.IsNew || !g.SpecChanges {
		return
	}
	editorOf := g.EditorOf
	// While the Worker's own edit is new, that is the likelier cause.
	if p.Worker.Status.ObservedGeneration != p.Worker.Generation {
		editorOf = func(string) string { return "" }
	}
	if g.Scaled != 0 {
		what := fmt.Sprintf("Scaling MachineDeployment %s from %d to %d", g.Name(), g.MD.Spec.Replicas, g.MD.Spec.Replicas+g.Scaled)
		// An autoscaler's last write may have been within the bounds of its time, so it is blamed only in the first pass.
		if editor := editorOf("spec.replicas"); editor != "" && p.ZoneOf(g).Request == nil && (g.ScaledAtOnce || strings.HasPrefix(editor, "kubectl")) {
			g.Warn("EditUndone", fmt.Sprintf("%s, which undoes an edit by %s: %s", what, editor, whyScaled(p, g)))
		} else if g.State != draft.Hibernated {
			g.Event("ScalingGroup", fmt.Sprintf("%s: %s", what, whyScaled(p, g)))
		}
	}
	for _, path := range g.ChangedFields() {
		if editor := editorOf(path); editor != "" {
			g.Warn("EditUndone", fmt.Sprintf("Setting %s of MachineDeployment %s, which undoes an edit by %s: edit pool %s of the Worker instead", path, g.Name(), editor, p.Name))
		}
	}
}

func whyScaled(p *draft.Pool, g *draft.Group) string {
	switch z := p.ZoneOf(g); {
	case g.State == draft.Hibernated:
		return "the Worker is hibernated"
	case p.Spec == nil:
		return fmt.Sprintf("the Worker no longer has pool %s", p.Name)
	case g.Retiring:
		return fmt.Sprintf("pool %s no longer has this zone or fallback", p.Name)
	case z.Request != nil && *z.Request == z.Size:
		return fmt.Sprintf("a size of %d was asked for this zone of pool %s", z.Size, p.Name)
	case g.Scaled > 0 && p.Inherited > p.Spec.Minimum:
		return fmt.Sprintf("pool %s takes over the size of a removed pool", p.Name)
	default:
		return fmt.Sprintf("the minimum and maximum of pool %s give this zone %d to %d machines", p.Name, z.Minimum, z.Maximum)
	}
}
