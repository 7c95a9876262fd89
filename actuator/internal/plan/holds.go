package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/furrow-dev/furrow/actuator/internal/window"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// findHolds collects the reasons for which the pool's roll may not go on.
func (p *pool) findHolds() {
	p.unfit = p.halt != nil
	if problem, unusable := p.UnusableUserData[p.inputs.UserData()]; unusable {
		p.bar(v1alpha1.Blocker{Reason: v1alpha1.BlockerSecretUnusable, Message: problem, Remedy: "create or correct the Secret"})
	}
	if p.Worker.Spec.Hibernated {
		return
	}
	p.checkControlPlane()
	if p.rolling {
		p.holds = slices.Concat(p.timeHolds(), p.orderHolds(), p.holds)
	}
}

// bar keeps the wanted revision from every group that is not yet on it.
func (p *pool) bar(blocker v1alpha1.Blocker) {
	p.unfit = true
	p.holds = append(p.holds, blocker)
	p.block(blocker)
}

// timeHolds are what a person has said about when machines may be replaced.
func (p *pool) timeHolds() (holds []v1alpha1.Blocker) {
	if p.paused() {
		holds = append(holds, p.pausedBlocker())
	}
	schedule, _ := window.Parse(p.policy.Windows, nil) // Validate has seen them.
	open, change := schedule.At(p.Now)
	if !change.IsZero() {
		p.reached(change)
	}
	if !open {
		holds = append(holds, v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForWindow, Until: new(stamp(change)),
			Message: "the next maintenance window starts at " + change.Format(time.RFC3339),
			Remedy:  "wait, or edit rollout.windows",
		})
	}
	return holds
}

// paused also holds for a pool that the spec has dropped after a person paused it.
func (p *pool) paused() bool {
	resumed := p.resumeToken() != "" && p.resumeToken() != p.policy.Resume
	return p.policy.Paused && !resumed || p.Worker.PausedByCommand(p.name)
}

func (p *pool) resumeToken() string {
	return p.Worker.Annotations[v1alpha1.AnnotationResumePrefix+p.name]
}

// replacementHolds are what keeps an edit from replacing a serving machine, in a roll or outside one.
func (p *pool) replacementHolds() []v1alpha1.Blocker {
	if p.halt != nil {
		return append(p.timeHolds(), p.haltBlocker())
	}
	return p.timeHolds()
}

// isTimeHold reports whether a blocker is a pause or a closed window.
func isTimeHold(blocker v1alpha1.Blocker) bool {
	return blocker.Reason == v1alpha1.BlockerPaused || blocker.Reason == v1alpha1.BlockerWaitingForWindow
}

// heldByPerson returns the pause and the window that this plan has waited for, each once.
func (p *pool) heldByPerson() (holds []v1alpha1.Blocker) {
	for _, blocker := range those(p.blockers, isTimeHold) {
		if !slices.ContainsFunc(holds, func(hold v1alpha1.Blocker) bool { return hold.Reason == blocker.Reason }) {
			holds = append(holds, blocker)
		}
	}
	return holds
}

func (p *pool) pausedBlocker() v1alpha1.Blocker {
	if p.Worker.PausedByCommand(p.name) {
		return v1alpha1.Blocker{
			Reason: v1alpha1.BlockerPaused, Message: "a person has paused the pool, and no apply lifts that",
			Remedy: "run: " + p.command("resume", p.Worker.Name, "--pool", p.name),
		}
	}
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerPaused, Message: "rollout.paused is true",
		Remedy: "set it to false, or run: " + p.command("resume", p.Worker.Name, "--pool", p.name),
	}
}

// orderHolds names the earlier pools that are not up to date. Once this pool
// has begun, a machine that one of them is merely short of no longer counts.
func (p *pool) orderHolds() (holds []v1alpha1.Blocker) {
	begun := slices.ContainsFunc(p.groups, func(g *group) bool { return g.next.Roll != nil && g.fresh.Size() > 0 })
	for _, name := range predecessors(p.spec, p.specOf) {
		other := p.byName[name]
		if p.specOf(name) == nil || !other.rolling && (begun || other.whole()) {
			continue
		}
		state := "is not up to date"
		if other.halt != nil {
			state = "has halted"
		}
		holds = append(holds, v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForPool,
			Message: fmt.Sprintf("this pool rolls after pool %s, which %s", name, state),
			Remedy:  "see that pool's blockers, or edit rollout.after",
		})
	}
	return holds
}

// checkControlPlane keeps a kubelet from being newer than its API server. A
// target that does not answer holds a roll, but not a first machine.
func (p *pool) checkControlPlane() {
	wanted := minorOf(p.inputs.KubernetesVersion)
	pending := slices.ContainsFunc(p.groups, func(g *group) bool { return g.wanted() && (g.class() != g.wantedClass || g.old() > 0) })
	if wanted == nil || !p.hasTarget() || !pending || p.halt != nil || p.alreadyRuns(wanted) {
		return
	}
	p.out.Query.Version, p.out.Query.OldestVersion = true, true
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForControlPlane, Message: "asking the API server for its version"}
	switch server := minorOf(p.Target.Version); {
	case p.Target.Error != "":
		p.holds = append(p.holds, p.unreachable())
	case server == nil:
		p.checking, p.out.Query.Eager = true, true
		p.bar(blocker)
	case server.LessThan(wanted):
		blocker.Message = fmt.Sprintf("kubernetesVersion %s is newer than the API server's %s", p.spec.KubernetesVersion, p.Target.Version)
		blocker.Remedy = "upgrade the control plane first"
		p.bar(blocker)
	}
}

// alreadyRuns reports whether the pool has a ready machine of at least that version.
func (p *pool) alreadyRuns(wanted *version.Version) bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool {
		return slices.ContainsFunc(g.Sets, func(set *world.Set) bool {
			have := minorOf(g.classes[set.Class()].KubernetesVersion)
			return set.Ready() > 0 && have != nil && have.AtLeast(wanted)
		})
	})
}

func minorOf(text string) *version.Version {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return nil
	}
	return version.MajorMinor(parsed.Major(), parsed.Minor())
}
