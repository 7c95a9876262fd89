package draft

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// promptStep is how long a healthy MCM may take over one step. It retries most after five seconds.
const promptStep = 15 * time.Second

var cloudRemedies = map[v1alpha1.BlockerReason]string{
	v1alpha1.BlockerNoCapacity:           "wait, or add a fallback or another zone",
	v1alpha1.BlockerQuotaExceeded:        "raise the quota, or allow maxUnavailable so that a roll needs no extra machine",
	v1alpha1.BlockerCredentialsRefused:   "put working credentials in the Secret that secretRef names",
	v1alpha1.BlockerInvalidConfiguration: "correct the pool or its providerConfig",
	v1alpha1.BlockerCloudError:           "MCM tries again; if this lasts, read the driver's log",
}

// Block names waits of the pool. Repeats do no harm.
func (p *Pool) Block(blockers ...v1alpha1.Blocker) { p.Blockers = append(p.Blockers, blockers...) }

// Command spells a furrow command for a remedy. Its arguments are names that the schema has checked.
func (p *Pool) Command(words ...string) string {
	return fmt.Sprintf("furrow %s -n %s", strings.Join(words, " "), p.Worker.Namespace)
}

// PoolCommand spells a furrow command that acts on this pool.
func (p *Pool) PoolCommand(verb string) string {
	return p.Command(verb, p.Worker.Name, "--pool", p.Name)
}

// CloudBlocker names the cloud's refusal of a machine.
func (p *Pool) CloudBlocker(machine world.Machine) v1alpha1.Blocker {
	reason, since := p.Refusal(machine), cmp.Or(machine.DeletionTimestamp, &machine.CreationTimestamp)
	return v1alpha1.Blocker{
		Reason: reason, Machine: machine.Name, Since: *since, Message: text.Shorten(machine.LastWord()), Remedy: cloudRemedies[reason],
		PermissionDenied: providers.LacksPermission(p.Backend, driverError(machine)),
	}
}

// BlockCooling names a group's cooldown, if it has one.
func (p *Pool) BlockCooling(g *Group) {
	if avoid := p.Cooldown(g); p.Cooling(g) {
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerNoCapacity, Remedy: cloudRemedies[v1alpha1.BlockerNoCapacity], Until: new(record.Stamp(avoid.Until.Time)),
			Message: fmt.Sprintf("%s lets others go first until %s: %s", g.Name(), text.Time(avoid.Until.Time),
				cmp.Or(avoid.Refusal, "the cloud has sent a notice for its type and zone")),
		})
	}
}

// Unreachable names an outage of the target.
func (p *Pool) Unreachable() v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerTargetUnreachable, Message: "the cluster that the nodes join cannot be read: " + p.Target.Error,
		Remedy: "check that cluster, and the kubeconfig that kubeconfigSecretRef names",
	}
}

// NodeFailure names an error that concerns one node, in a cluster that otherwise answers.
func NodeFailure(machine world.Machine, failure string) v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerTargetUnreachable, Machine: machine.Name, Message: "the cluster that the nodes join gave an error when " + failure,
		Remedy: "remove the cause; the kubeconfig that kubeconfigSecretRef names needs the rights of config/target-rbac",
	}
}

// AwaitTarget names a wait for the target's answer, or what keeps the answer from coming.
func (p *Pool) AwaitTarget(blocker v1alpha1.Blocker) {
	if p.Awaiting = true; p.Target.Error != "" {
		p.Block(p.Unreachable())
		return
	}
	p.Query.Eager = true
	p.Block(blocker)
	for _, g := range p.Groups {
		for _, machine := range g.Live {
			if failure := p.Target.Nodes[machine.Node()].Error; failure != "" && !machine.Starting() {
				p.Block(NodeFailure(machine, failure))
			}
		}
	}
}

// AwaitReading waits for an answer that comes within moments. Package report names that wait only if there is no other, so that a restart of the manager does not show in status.
func (p *Pool) AwaitReading() { p.Awaiting, p.Query.Eager = true, true }

// Lingers reports whether something that began then has taken longer than one of MCM's steps.
func (p *Pool) Lingers(since time.Time) bool { return p.Reached(since.Add(promptStep)) }

// AwaitMCM names a step that a healthy MCM makes within moments. Only once it lingers does the blocker point at MCM.
func (p *Pool) AwaitMCM(step v1alpha1.Blocker, overdue string) v1alpha1.Blocker {
	late := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForMachineController, Machine: step.Machine, Message: overdue,
		Remedy: "see the condition " + v1alpha1.ConditionMachineControllerHealthy,
	}
	if shown := p.Worker.Status.Pools; step.Since.IsZero() {
		step.Since = FirstShown(step, p.Name, shown, FirstShown(late, p.Name, shown, p.Now).Time)
	}
	if late.Since = step.Since; p.Lingers(step.Since.Time) {
		return late
	}
	return step
}

// FirstShown dates a blocker that has no time of its own by when the pool's status first showed it.
func FirstShown(blocker v1alpha1.Blocker, pool string, reported []v1alpha1.PoolStatus, now time.Time) metav1.Time {
	for i := range reported {
		for _, shown := range reported[i].Blockers {
			if reported[i].Name == pool && shown.Reason == blocker.Reason && shown.Machine == blocker.Machine {
				return shown.Since
			}
		}
	}
	return record.Stamp(now)
}

// BlockPreserved names a wait for the end of MCM's preservation of a machine, and says what happens then.
func (p *Pool) BlockPreserved(machine world.Machine, then string) {
	until, end := "", machine.PreservedUntil()
	if end != nil {
		until = " until " + text.Time(end.Time)
	}
	object := fmt.Sprintf("-n %s machines.machine.sapcloud.io %s", p.Worker.Namespace, machine.Name)
	if machine.Annotations[world.AnnotationPreservedByNode] != "" {
		object = "node " + machine.Node() // An annotation on the Node overrides the Machine's.
	}
	p.Block(v1alpha1.Blocker{
		Reason: v1alpha1.BlockerMachinePreserved, Machine: machine.Name, Until: end.DeepCopy(),
		Message: fmt.Sprintf("MCM preserves this machine%s, and %s", until, then),
		Remedy:  fmt.Sprintf("wait, or run: kubectl annotate --overwrite %s %s=false", object, world.AnnotationPreserve),
	})
}

// OutageOf names the wait for a group's zone, which is down.
func (p *Pool) OutageOf(g *Group, message string) v1alpha1.Blocker {
	_, maxTime, recovery := p.Worker.Spec.ZoneOutage.Settings()
	since := g.Record.Outage.Since
	end := since.Add(maxTime)
	if well := g.Record.Outage.WellSince; !well.IsZero() && well.Add(recovery).Before(end) {
		end = well.Add(recovery)
	}
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerZoneOutage, Since: since, Until: new(record.Stamp(end)), Message: message + " before " + text.Time(end),
		Remedy: "wait for the zone, or set zoneOutage.action to Ignore, which has MCM replace the nodes",
	}
	if p.AllDark {
		blocker.Remedy = "every zone looks down, so check the control plane and the network; or set zoneOutage.action to Ignore, which has MCM replace the nodes"
	} else if len(p.Zones) > 1 {
		blocker.Remedy += ", or run: " + p.Command("evacuate", g.Record.Zone)
	}
	return blocker
}
