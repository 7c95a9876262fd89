package gardener

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
)

// The milestones of an operation, in percent. The door also reads them back: an
// operation below progressDeclared has yet to declare status.machineDeployments.
const (
	progressAccepted   = 1
	progressDeclared   = 10
	progressNearlyDone = 99
	progressDone       = 100
)

// report is where an operation stands.
type report struct {
	state       core.LastOperationState
	progress    int32
	description string
	// failure is set in the state Error.
	failure *failure
}

func failed(f *failure) report {
	return report{state: core.LastOperationStateError, description: f.message, failure: f}
}

// setback returns the report for an error. A mere wait leaves the operation Processing.
func setback(cause error) report {
	if wait, ok := errors.AsType[waiting](cause); ok {
		return report{state: core.LastOperationStateProcessing, description: string(wait)}
	}
	if f, ok := errors.AsType[*failure](cause); ok {
		return failed(f)
	}
	return failed(&failure{message: cause.Error()})
}

func succeeded(description string) report {
	return report{state: core.LastOperationStateSucceeded, progress: progressDone, description: description}
}

// progressOf reads a current inner Worker. Time plays no part: a healthy roll is Processing however long it takes.
func progressOf(inner *v1alpha1.Worker) report {
	status := inner.Status
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		if inner.Spec.Hibernated {
			return succeeded("All machines are hibernated")
		}
		return succeeded(fmt.Sprintf("All %d machines are ready and up to date", status.Desired))
	}
	outcome := report{state: core.LastOperationStateProcessing, description: describeWait(inner)}
	if f := failureOf(inner); f != nil {
		outcome = failed(f)
	}
	// Progress counts one step for each wanted machine, and one for each machine that has yet to go.
	done, left := min(status.UpToDate, status.Desired), max(status.Outdated, status.Terminating)
	outcome.progress = progressDeclared + (progressNearlyDone-progressDeclared)*done/max(status.Desired+left, 1)
	return outcome
}

func describeWait(inner *v1alpha1.Worker) string {
	status := inner.Status
	text := fmt.Sprintf("%d of %d machines are ready and up to date, %d outdated, %d terminating", status.UpToDate, status.Desired, status.Outdated, status.Terminating)
	if inner.Spec.Hibernated {
		text = fmt.Sprintf("%d machines are running, %d terminating", status.Ready, status.Terminating)
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		text = ready.Reason + ": " + text
	}
	for _, pool := range status.Pools {
		for _, blocker := range pool.Blockers {
			if blocker.Reason.Delays() {
				return text + "; " + describeBlocker(pool.Name, blocker)
			}
		}
	}
	return text
}

// autoscalerGroups returns status.machineDeployments for Gardener, or nil while
// the inner Worker does not list them all. It leaves out the groups that the spec has dropped.
func autoscalerGroups(inner *v1alpha1.Worker) []extensionsv1alpha1.MachineDeployment {
	if stalledFor(inner, v1alpha1.ReasonAdoptionPending, v1alpha1.ReasonAdoptionRefused) {
		return nil
	}
	missing := translate.GroupsOf(inner)
	groups := []extensionsv1alpha1.MachineDeployment{}
	for _, listed := range inner.Status.MachineDeployments {
		pool := slices.IndexFunc(inner.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == listed.Pool })
		if pool < 0 || !slices.Contains(translate.ZonesOf(&inner.Spec.Pools[pool]), listed.Zone) {
			continue
		}
		delete(missing, listed.Name)
		group := extensionsv1alpha1.MachineDeployment{Name: listed.Name, Minimum: listed.Minimum, Maximum: listed.Maximum}
		if listed.Priority != 0 {
			group.Priority = new(listed.Priority)
		}
		groups = append(groups, group)
	}
	if len(missing) > 0 {
		return nil
	}
	slices.SortFunc(groups, func(a, b extensionsv1alpha1.MachineDeployment) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}
