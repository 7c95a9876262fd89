// Package trial judges the wanted revision by its first machines: their deadline, their kubelet, and the canary. One that fails halts the roll.
package trial

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// kubeletSample is how many of the newest machines of a roll have their kubelet checked at a time.
const kubeletSample = 10

// Recall reads what earlier passes have found of the wanted revision, and drops the records of other revisions.
func Recall(p *draft.Pool) {
	recordFrom(p)
	retried := false
	for _, g := range p.Groups {
		shelveCanary(g, p.Revision)
		if g.Record.Verified != p.Revision {
			g.Record.Verified = ""
		}
		switch halt, token := g.Record.Halt, p.RetryToken(); {
		case halt == nil:
		// The second spelling is the same machines without a new taint, which cures nothing.
		case halt.Revision != p.Revision && halt.Revision != revision.Of(p.Spec).Revision():
			g.Record.Halt = nil
		case token != "" && token != halt.Retry:
			g.Record.Halt, retried = nil, true
			g.Event("Retrying", fmt.Sprintf("Trying revision %s of pool %s again", p.Revision, p.Name))
		default:
			p.Halt = halt
		}
	}
	for _, g := range p.Groups {
		if retried {
			g.Record.Roll = cmp.Or(g.Record.Roll, &record.Roll{})
			g.Record.Roll.Since = record.Stamp(p.Now)
			restartCanary(g)
		}
	}
}

// recordFrom keeps, on every group, the revision that the pool's roll has left. The ages of
// machines cannot tell it, since scaling and repair renew old machines while a roll waits.
func recordFrom(p *draft.Pool) {
	if i := slices.IndexFunc(p.Groups, func(g *draft.Group) bool { return g.Record.From != "" }); p.InRoll && i >= 0 {
		p.From = p.Groups[i].Record.From
	} else if p.InRoll {
		p.From = revisionLeft(p)
	}
	for _, g := range p.Groups {
		g.Record.From = p.From
	}
}

// revisionLeft works out where a roll began: at its start, or for one that format 1 stored.
func revisionLeft(p *draft.Pool) string {
	firstChoices := seq.Where(p.Groups, func(g *draft.Group) bool { return g.Record.Fallback == "" })
	slices.SortStableFunc(firstChoices, func(a, b *draft.Group) int { return cmp.Compare(b.Ready, a.Ready) })
	for _, g := range firstChoices {
		if inputs, known := g.Classes[cmp.Or(g.Record.Roll, &record.Roll{}).Class]; known {
			return inputs.Revision()
		}
	}
	for _, g := range firstChoices {
		for _, set := range g.Sets {
			if inputs, known := g.Classes[set.Class()]; known && set.Class() != g.WantedClass && set.Ready() > 0 {
				return inputs.Revision()
			}
		}
	}
	return ""
}

// reverting reports whether the pool is going back to the revision that it ran before this roll, which needs no trial.
func reverting(p *draft.Pool) bool { return p.From == p.Revision }

// Verified reports whether a new machine has been seen in service, with the right kubelet. Without a target none can be.
func Verified(p *draft.Pool) bool {
	return !p.HasTarget() || p.Any(func(g *draft.Group) bool { return g.Record.Verified != "" })
}

// NeedsProbe reports whether the roll has to be verified before it goes on.
func NeedsProbe(p *draft.Pool) bool { return !Verified(p) && !reverting(p) }

// Judge halts the roll if a new machine speaks against the wanted revision. Outside a roll, such a machine stalls the pool.
func Judge(p *draft.Pool) {
	if p.Standstill != nil {
		return
	}
	for _, g := range seq.Where(p.Groups, (*draft.Group).Open) {
		nodes.TrackSight(p, g)
		for _, machine := range g.WantedSet.Members() {
			if !nodes.Overdue(p, g, machine) {
				continue
			}
			message := fmt.Sprintf("machine %s was not ready within %s: %s", machine.Name, nodes.ProgressDeadline(p), nodes.WhyStarting(p, g, machine).Message)
			if p.InRoll && classes.LastGood(p, g) != "" || g.Old() > 0 {
				halt(p, g, v1alpha1.BlockerProgressDeadlineExceeded, machine.Name, message)
			} else {
				p.Stall = cmp.Or(p.Stall, &effect.Problem{Reason: v1alpha1.ReasonProgressDeadlineExceeded, Message: text.Shorten(message)})
			}
		}
	}
	if p.InRoll && p.Halt == nil {
		verify(p)
		judgeCanary(p)
	}
}

// halt stops the pool's roll for a fault of one machine.
func halt(p *draft.Pool, g *draft.Group, reason v1alpha1.BlockerReason, machine, message string) {
	if p.Halt != nil {
		return
	}
	now := record.Stamp(p.Now)
	p.Halt = &record.Halt{Revision: p.Revision, Retry: p.RetryToken(), Blocker: v1alpha1.Blocker{Reason: reason, Machine: machine, Since: now, Message: text.Shorten(message)}}
	g.Record.Halt, g.Record.Roll = p.Halt, cmp.Or(g.Record.Roll, &record.Roll{Since: now})
	g.Warn("RollHalted", fmt.Sprintf("Halted revision %s of pool %s: %s", p.Revision, p.Name, p.Halt.Blocker.Message))
}

// witness is a new machine in service, with its group.
type witness struct {
	g *draft.Group
	world.Machine
}

// verify passes the revision by its first node in service, and compares the kubelets of the newest nodes with the pool's version.
func verify(p *draft.Pool) {
	var witnesses []witness
	// A canary that has begun waits for its witness even if the pool has gone back since.
	first := NeedsProbe(p) || Soaking(p) && !Verified(p)
	for _, g := range p.Groups {
		for _, machine := range g.WantedSet.Members() {
			ofThisRoll := g.Record.Roll != nil && !machine.CreationTimestamp.Time.Before(g.Record.Roll.Began())
			if p.HasTarget() && machine.Phase() == world.InService && (first || ofThisRoll) {
				witnesses = append(witnesses, witness{g, machine})
			}
		}
	}
	if p.Inputs.KubernetesVersion == "" {
		if len(witnesses) > 0 && !Verified(p) {
			witnesses[0].g.Record.Verified = p.Revision
		}
		return
	}
	witnesses = slices.DeleteFunc(witnesses, func(w witness) bool { return w.Node() == "" })
	slices.SortStableFunc(witnesses, func(a, b witness) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, w := range witnesses[:min(len(witnesses), kubeletSample)] {
		kubelet := p.AskNode(w.Machine, target.NodeQuery{}).KubeletVersion
		switch _, answered := p.Target.Nodes[w.Node()]; {
		case !answered && p.Target.Error == "":
			p.Checking, p.Query.Eager = true, true
		case kubelet == "":
		case !isWantedKubelet(p, kubelet):
			halt(p, w.g, v1alpha1.BlockerKubeletVersionMismatch, w.Name,
				fmt.Sprintf("node %s joined with kubelet %s, and the pool's kubernetesVersion is %s", w.Node(), kubelet, p.Spec.KubernetesVersion))
		case !Verified(p):
			w.g.Record.Verified = p.Revision
		}
	}
}

// isWantedKubelet compares the numbers that the pool states. With OnTrigger the patch version may change under a roll, so it does not count.
func isWantedKubelet(p *draft.Pool, kubelet string) bool {
	have, haveErr := version.ParseGeneric(kubelet)
	want, wantErr := version.ParseGeneric(p.Inputs.KubernetesVersion)
	if haveErr != nil || wantErr != nil || have.Major() != want.Major() || have.Minor() != want.Minor() {
		return false
	}
	return len(want.Components()) < 3 || p.Spec.Rollout.Mode == v1alpha1.RolloutOnTrigger || have.Patch() == want.Patch()
}
