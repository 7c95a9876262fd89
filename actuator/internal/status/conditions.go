package status

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
)

const maxConditionMessage = 16 << 10

// conditionSet edits the conditions of a Worker or of a pool.
type conditionSet struct {
	list *[]metav1.Condition
	seen *observe.Seen
}

func (c conditionSet) set(kind string, isTrue bool, why effect.Problem) {
	condition := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, Reason: why.Reason, Message: kube.Clip(why.Message, maxConditionMessage),
		ObservedGeneration: c.seen.Worker.Generation, LastTransitionTime: metav1.NewTime(c.seen.Now).Rfc3339Copy(),
	}
	if isTrue {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.list, condition)
}

func (c conditionSet) setWhileTrue(kind string, isTrue bool, why effect.Problem) {
	if isTrue {
		c.set(kind, true, why)
	} else {
		meta.RemoveStatusCondition(c.list, kind)
	}
}

// setRollingUpdate takes a halt over a roll that moves, and that over one that waits.
func (c conditionSet) setRollingUpdate(pools []plan.Pool) {
	var reason string
	var parts []string
	for _, state := range []struct{ reason, verb string }{
		{v1alpha1.ReasonHalted, "has halted"}, {v1alpha1.ReasonRolling, "rolls"},
		{v1alpha1.ReasonPaused, "is paused"}, {v1alpha1.ReasonWaitingForWindow, "waits for a window"}, {v1alpha1.ReasonWaitingForSequence, "waits for its sequence"},
	} {
		for _, pool := range pools {
			if pool.Standing.Roll == state.reason {
				reason = cmp.Or(reason, state.reason)
				parts = append(parts, fmt.Sprintf("pool %s %s on its way to revision %s", pool.Status.Name, state.verb, pool.Status.Revision))
			}
		}
	}
	if reason == "" {
		c.set(v1alpha1.ConditionRollingUpdate, false, effect.Problem{Reason: v1alpha1.ReasonNoRollingUpdate, Message: "no machine is outdated"})
		return
	}
	c.set(v1alpha1.ConditionRollingUpdate, true, effect.Problem{Reason: reason, Message: strings.Join(parts, "; ")})
}
