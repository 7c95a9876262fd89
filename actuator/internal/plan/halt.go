package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// kubeletSample is how many of the newest machines of a roll have their kubelet checked at a time.
const kubeletSample = 10

func (p *pool) retryToken() string {
	return p.Worker.Annotations[v1alpha1.AnnotationRetryPrefix+p.name]
}

// findHalt reads the pool's halt, and drops the records of other revisions.
func (p *pool) findHalt() {
	retried := false
	for _, g := range p.groups {
		g.shelveCanary(p.revision)
		if g.next.Verified != p.revision {
			g.next.Verified = ""
		}
		switch halt, token := g.next.Halt, p.retryToken(); {
		case halt == nil:
		case halt.Revision != p.revision && halt.Revision != revision.Of(p.spec).Revision():
			// The second spelling is the same machines without a new taint, which cures nothing.
			g.next.Halt = nil
		case token != "" && token != halt.Retry:
			g.next.Halt, retried = nil, true
			g.note("Retrying", fmt.Sprintf("Trying revision %s of pool %s again", p.revision, p.name))
		default:
			p.halt = halt
		}
	}
	for _, g := range p.groups {
		if retried {
			g.next.Roll = cmp.Or(g.next.Roll, &world.Roll{})
			g.next.Roll.Since = stamp(p.Now)
			g.restartCanary()
		}
	}
}

// stop halts the pool's roll for a fault of one machine.
func (p *pool) stop(g *group, reason v1alpha1.BlockerReason, machine, message string) {
	if p.halt != nil {
		return
	}
	p.halt = &world.Halt{Revision: p.revision, Retry: p.retryToken(), Blocker: v1alpha1.Blocker{
		Reason: reason, Machine: machine, Since: stamp(p.Now), Message: shorten(message),
	}}
	g.next.Halt = p.halt
	g.next.Roll = cmp.Or(g.next.Roll, &world.Roll{Since: stamp(p.Now)})
	g.warn("RollHalted", fmt.Sprintf("Halted revision %s of pool %s: %s", p.revision, p.name, p.halt.Blocker.Message))
}

// watchNewMachines judges the wanted revision by its machines.
func (p *pool) watchNewMachines() {
	if p.Standstill != nil {
		return
	}
	for _, g := range p.groups {
		if !g.wanted() {
			continue
		}
		p.trackSight(g)
		for _, machine := range g.fresh.Members() {
			if !p.overdue(g, machine) {
				continue
			}
			message := fmt.Sprintf("machine %s was not ready within %s: %s", machine.Name, p.progressDeadline(), p.whyStarting(g, machine).Message)
			if p.rolling && p.lastGoodClass(g) != "" || g.old() > 0 {
				p.stop(g, v1alpha1.BlockerProgressDeadlineExceeded, machine.Name, message)
			} else {
				p.stall = cmp.Or(p.stall, &Problem{v1alpha1.ReasonProgressDeadlineExceeded, shorten(message)})
			}
		}
	}
	if p.rolling && p.halt == nil {
		p.checkKubelets()
		p.watchCanary()
	}
}

func (g *group) rollSince() time.Time {
	if g.next.Roll == nil {
		return time.Time{}
	}
	return g.next.Roll.Since.Time
}

// verified reports whether a new machine has been seen in service, with the right kubelet. Without a target none can be.
func (p *pool) verified() bool {
	return !p.hasTarget() || slices.ContainsFunc(p.groups, func(g *group) bool { return g.next.Verified != "" })
}

// checkKubelets verifies the revision by its first node in service, and compares the newest nodes with the pool's version.
func (p *pool) checkKubelets() {
	if !p.hasTarget() {
		return
	}
	type candidate struct {
		g *group
		world.Machine
	}
	var candidates []candidate
	firstOfRevision := !p.verified() && !p.reverting()
	for _, g := range p.groups {
		for _, machine := range g.fresh.Members() {
			if machine.Ready() && !g.isUnread(machine) && (firstOfRevision || g.next.Roll != nil && !machine.CreationTimestamp.Time.Before(g.rollSince())) {
				candidates = append(candidates, candidate{g, machine})
			}
		}
	}
	if p.inputs.KubernetesVersion == "" {
		if len(candidates) > 0 && !p.verified() {
			candidates[0].g.next.Verified = p.revision
		}
		return
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.Node() == "" })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, c := range candidates[:min(len(candidates), kubeletSample)] {
		node, seen := p.node(c.Machine, func(*target.NodeQuery) {})
		switch {
		case !seen && p.Target.Error == "":
			p.checking, p.out.Query.Eager = true, true
		case !seen || node.KubeletVersion == "":
		case !p.isWantedKubelet(node.KubeletVersion):
			p.stop(c.g, v1alpha1.BlockerKubeletVersionMismatch, c.Name, fmt.Sprintf("node %s joined with kubelet %s, and the pool's kubernetesVersion is %s",
				c.Node(), node.KubeletVersion, p.spec.KubernetesVersion))
		case !p.verified():
			c.g.next.Verified = p.revision
		}
	}
}

// isWantedKubelet compares the numbers that the pool states. With OnTrigger the
// patch version may change under a roll, so it does not count.
func (p *pool) isWantedKubelet(kubelet string) bool {
	have, haveErr := version.ParseGeneric(kubelet)
	want, wantErr := version.ParseGeneric(p.inputs.KubernetesVersion)
	if haveErr != nil || wantErr != nil || have.Major() != want.Major() || have.Minor() != want.Minor() {
		return false
	}
	return len(want.Components()) < 3 || p.spec.Rollout.Mode == v1alpha1.RolloutOnTrigger || have.Patch() == want.Patch()
}
