package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// maxMessage bounds a text in status, which may quote a cloud or a spec.
const maxMessage = 600

// byPressure orders blockers: what needs a person comes before what passes by itself.
var byPressure = []v1alpha1.BlockerReason{
	v1alpha1.BlockerSuspended, v1alpha1.BlockerRecordUnreadable, v1alpha1.BlockerInvalidSpec, v1alpha1.BlockerSecretUnusable,
	v1alpha1.BlockerProgressDeadlineExceeded, v1alpha1.BlockerKubeletVersionMismatch, v1alpha1.BlockerCanaryFailed,
	v1alpha1.BlockerCredentialsRefused, v1alpha1.BlockerInvalidConfiguration, v1alpha1.BlockerQuotaExceeded,
	v1alpha1.BlockerNoCapacity, v1alpha1.BlockerCloudError, v1alpha1.BlockerTargetUnreachable,
	v1alpha1.BlockerStartupGateInvalid, v1alpha1.BlockerMachineSetFrozen, v1alpha1.BlockerDrainBlocked, v1alpha1.BlockerMachinePreserved,
	v1alpha1.BlockerPaused, v1alpha1.BlockerWaitingForTrigger, v1alpha1.BlockerWaitingForWindow, v1alpha1.BlockerWaitingForControlPlane, v1alpha1.BlockerWaitingForPool,
	v1alpha1.BlockerNodeNotReady, v1alpha1.BlockerNodeNotInService, v1alpha1.BlockerCanarySoaking, v1alpha1.BlockerStartupGate, v1alpha1.BlockerWaitingForReplacement,
	v1alpha1.BlockerDrainForced, v1alpha1.BlockerNodeNotJoined, v1alpha1.BlockerMachineStarting, v1alpha1.BlockerMachineTerminating,
	v1alpha1.BlockerNodeNotUpdated, v1alpha1.BlockerWaitingForMachineController, v1alpha1.BlockerNextStep, v1alpha1.BlockerWaitingForBudget,
}

var cloudRemedies = map[v1alpha1.BlockerReason]string{
	v1alpha1.BlockerNoCapacity:           "wait, or add a fallback or another zone",
	v1alpha1.BlockerQuotaExceeded:        "raise the quota, or allow maxUnavailable so that a roll needs no extra machine",
	v1alpha1.BlockerCredentialsRefused:   "put working credentials in the Secret that secretRef names",
	v1alpha1.BlockerInvalidConfiguration: "correct the pool or its providerConfig",
	v1alpha1.BlockerCloudError:           "MCM tries again; if this lasts, read the driver's log",
}

func (p *pool) block(blocker v1alpha1.Blocker) { p.blockers = append(p.blockers, blocker) }

// command spells a furrow command. Its arguments are names that the schema has checked.
func (p *pool) command(words ...string) string {
	return fmt.Sprintf("furrow %s -n %s", strings.Join(words, " "), p.Worker.Namespace)
}

func shorten(text string) string { return clip(text, maxMessage) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}

// refused returns the first machine that the cloud has refused for one of the reasons, or nil.
func (p *pool) refused(machines []world.Machine, reasons ...v1alpha1.BlockerReason) *world.Machine {
	for i, machine := range machines {
		if machine.CloudFailed() && slices.Contains(reasons, p.classify(machine)) {
			return &machines[i]
		}
	}
	return nil
}

func (p *pool) classify(machine world.Machine) v1alpha1.BlockerReason {
	operation := machine.Operation()
	return p.Backend.Classify(providers.DriverError{Code: operation.ErrorCode, Description: operation.Description})
}

func cloudMessage(machine world.Machine) string {
	return shorten(machine.Operation().Description)
}

func (p *pool) cloudBlocker(machine world.Machine) v1alpha1.Blocker {
	reason := p.classify(machine)
	since := cmp.Or(machine.DeletionTimestamp, &machine.CreationTimestamp)
	return v1alpha1.Blocker{Reason: reason, Machine: machine.Name, Since: *since, Message: cloudMessage(machine), Remedy: cloudRemedies[reason]}
}

// whyStarting says what a new machine waits for.
func (p *pool) whyStarting(g *group, machine world.Machine) v1alpha1.Blocker {
	blocker, gated := p.gateBlocker(g, machine)
	switch ready := machine.NodeReady(); {
	case machine.CloudFailed():
		return p.cloudBlocker(machine)
	case machine.Barred != "":
		blocker = barredBlocker(machine)
	case gated:
	case g.next.GatedSince != nil && machine.Spec.ProviderID != "" && p.Target.Error != "":
		blocker = p.unreachable()
	case !machine.Claimed():
		blocker = p.awaitMCM(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerMachineStarting, Since: machine.CreationTimestamp, Message: "the machine has been ordered",
		}, "MCM's driver has not picked the machine up")
	case machine.Spec.ProviderID == "":
		blocker.Reason, blocker.Message = v1alpha1.BlockerMachineStarting, "the cloud is creating the VM"
	case ready == nil:
		blocker.Reason, blocker.Message = v1alpha1.BlockerNodeNotJoined, fmt.Sprintf("the VM exists, and node %s has not joined", machine.Node())
		blocker.Remedy = "if this lasts, read the VM's boot log, and check the image, the user data and the network"
	case ready.Status != corev1.ConditionTrue:
		blocker = unhealthy(machine)
	default:
		blocker.Reason = v1alpha1.BlockerMachineStarting
		blocker.Message = fmt.Sprintf("node %s is Ready, and MCM waits for its other conditions or for the taint %s to go", machine.Node(), v1alpha1.TaintStartupGate)
	}
	blocker.Machine, blocker.Since = machine.Name, machine.CreationTimestamp
	return p.withDeadline(g, machine, blocker)
}

func unhealthy(machine world.Machine) v1alpha1.Blocker {
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerNodeNotReady, Machine: machine.Name, Since: machine.Status.CurrentStatus.LastUpdateTime,
		Message: fmt.Sprintf("node %s is not healthy", machine.Node()),
		Remedy:  "repair the node, or wait for MCM to replace it after healthTimeout",
	}
	if ready := machine.NodeReady(); ready != nil && ready.Status != corev1.ConditionTrue && ready.Message != "" {
		blocker.Message += ": " + ready.Message
	}
	return blocker
}

func (p *pool) unreachable() v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerTargetUnreachable, Message: "the cluster that the nodes join cannot be read: " + p.Target.Error,
		Remedy: "check that cluster, and the kubeconfig that kubeconfigSecretRef names",
	}
}

// awaitTarget names a wait for the target's answer.
func (p *pool) awaitTarget(blocker v1alpha1.Blocker) {
	if p.Target.Error != "" {
		p.block(p.unreachable())
		return
	}
	p.out.Query.Eager = true
	p.block(blocker)
	for _, g := range p.groups {
		for _, machine := range g.live {
			if failure := p.Target.Nodes[machine.Node()].Error; failure != "" && !machine.Starting() {
				p.block(nodeFailure(machine, failure))
			}
		}
	}
}

func (p *pool) haltBlocker() v1alpha1.Blocker {
	blocker := p.halt.Blocker
	blocker.Remedy = "revert or correct the pool, or try it again: " + p.command("retry", p.Worker.Name, "--pool", p.name)
	return blocker
}

// blockBudget names a group's wait for its turn, where that is not plain from another group's machines.
func (p *pool) blockBudget(g *group) {
	if slices.ContainsFunc(p.groups, func(other *group) bool {
		return other != g && (other.running() || other.fresh.Size() > 0 && other.old() > 0)
	}) {
		return
	}
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForBudget, Message: "the roll waits for the pool's surge to be free",
		Remedy: "see the other blockers, or raise maxSurge",
	}
	if p.readyToSpare(g) < 0 || p.budget().surge == 0 {
		blocker.Message = "the roll waits, since removing a machine would leave the pool with too few ready"
		blocker.Remedy = "see the other blockers, or raise maxUnavailable"
	}
	p.block(blocker)
}

func (p *pool) blockCooling(g *group) {
	if !p.cooling(g) {
		return
	}
	avoid := p.avoided[g.market()]
	p.block(v1alpha1.Blocker{
		Reason: v1alpha1.BlockerNoCapacity, Remedy: cloudRemedies[v1alpha1.BlockerNoCapacity], Until: new(stamp(avoid.Until.UTC())),
		Message: fmt.Sprintf("%s lets others go first until %s: %s", g.name(), avoid.Until.UTC().Format(time.RFC3339),
			cmp.Or(avoid.Refusal, "the cloud has sent a notice for its type and zone")),
	})
}

// rankBlockers returns the most pressing blockers and the number of the rest.
func (p *pool) rankBlockers() ([]v1alpha1.Blocker, int32) {
	blockers := p.blockers
	slices.SortFunc(blockers, func(a, b v1alpha1.Blocker) int {
		if a.Reason != b.Reason {
			return cmp.Compare(slices.Index(byPressure, a.Reason), slices.Index(byPressure, b.Reason))
		}
		return cmp.Or(a.Since.Compare(b.Since.Time), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Remedy, b.Remedy))
	})
	blockers = slices.CompactFunc(blockers, func(a, b v1alpha1.Blocker) bool {
		sameEnd := a.Until.Equal(b.Until)
		a.Until, b.Until = nil, nil
		return sameEnd && a == b
	})
	shown := slices.Clone(blockers[:min(len(blockers), v1alpha1.MaxBlockers)])
	for i := range shown {
		blocker := &shown[i]
		blocker.Message = shorten(blocker.Message)
		if blocker.Since.IsZero() {
			blocker.Since = firstShown(*blocker, p.name, p.Worker.Status.Pools, p.Now)
		}
	}
	return shown, int32(len(blockers) - len(shown)) //nolint:gosec // A few for each machine at most.
}

// firstShown dates a blocker that has no time of its own by when the pool's status first showed it.
func firstShown(blocker v1alpha1.Blocker, pool string, reported []v1alpha1.PoolStatus, now time.Time) metav1.Time {
	for i := range reported {
		for _, shown := range reported[i].Blockers {
			if reported[i].Name == pool && shown.Reason == blocker.Reason && shown.Machine == blocker.Machine {
				return shown.Since
			}
		}
	}
	return stamp(now)
}
