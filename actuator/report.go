package actuator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// statusInterval spaces the writes that are not urgent.
const statusInterval = time.Second

// report writes the status if it has changed, and marks its transitions with Events.
func (p *pass) report(ctx context.Context, status *v1alpha1.WorkerStatus) error {
	before := p.worker.Status
	if equality.Semantic.DeepEqual(&before, status) {
		return nil
	}
	if wait := p.statusWait(); wait > 0 && !urgent(&before, status) {
		p.recheckIn(wait)
		return nil
	}
	updated := p.worker.DeepCopy()
	updated.Status = *status
	if err := p.options.Client.Status().Update(ctx, updated); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	p.worker.ResourceVersion, p.worker.Status, p.memory.statusWritten = updated.ResourceVersion, *status, p.options.Clock.Now()
	observeRolls(before.Pools, status.Pools, p.now)
	for _, event := range transitions(before.Conditions, status.Conditions) {
		p.event(ctx, event)
	}
	return nil
}

// statusWait counts from the start of the pass, so that deciding to confirm a status and to write it cannot disagree.
func (p *pass) statusWait() time.Duration { return statusInterval - p.now.Sub(p.memory.statusWritten) }

// urgent is true for any change of a verdict, except that one pool among others has become Ready.
// Pools that come up together would each take an uncached pass, which the Worker's Ready has to wait for.
func urgent(before, next *v1alpha1.WorkerStatus) bool {
	rest := *next
	rest.Pools = slices.Clone(next.Pools)
	for i := range min(len(before.Pools), len(next.Pools)) {
		if before.Pools[i].Name == next.Pools[i].Name && meta.IsStatusConditionTrue(next.Pools[i].Conditions, v1alpha1.ConditionReady) {
			rest.Pools[i] = before.Pools[i]
		}
	}
	return verdictsDiffer(before, &rest)
}

// verdictsDiffer reports whether a program that waits on one status would act differently on the other.
func verdictsDiffer(a, b *v1alpha1.WorkerStatus) bool {
	differ := func(a, b []metav1.Condition) bool {
		return slices.ContainsFunc([]string{v1alpha1.ConditionReady, v1alpha1.ConditionRollingUpdate, v1alpha1.ConditionStalled}, func(kind string) bool {
			return meta.IsStatusConditionTrue(a, kind) != meta.IsStatusConditionTrue(b, kind)
		})
	}
	return a.ObservedGeneration != b.ObservedGeneration || differ(a.Conditions, b.Conditions) ||
		!slices.EqualFunc(a.Pools, b.Pools, func(a, b v1alpha1.PoolStatus) bool { return a.Name == b.Name && !differ(a.Conditions, b.Conditions) })
}

// announcesRoll reports whether the next status is the first to show some pool's roll, or its new generation.
func announcesRoll(before, next *v1alpha1.WorkerStatus) bool {
	rolling := func(status *v1alpha1.WorkerStatus, name string) bool {
		return slices.ContainsFunc(status.Pools, func(pool v1alpha1.PoolStatus) bool {
			return pool.Name == name && meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionRollingUpdate)
		})
	}
	return slices.ContainsFunc(next.Pools, func(pool v1alpha1.PoolStatus) bool {
		return rolling(next, pool.Name) && (!rolling(before, pool.Name) || before.ObservedGeneration != next.ObservedGeneration)
	})
}

func isReady(status *v1alpha1.WorkerStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

func transitions(before, after []metav1.Condition) (events []effect.Event) {
	for _, now := range after {
		old := meta.FindStatusCondition(before, now.Type)
		if old != nil && old.Status == now.Status && old.Reason == now.Reason {
			continue
		}
		holds := now.Status == metav1.ConditionTrue
		event := effect.Event{Reason: now.Reason, Message: now.Message}
		switch now.Type {
		case v1alpha1.ConditionStalled:
			event.Warning = true
		case v1alpha1.ConditionReady:
			event.Warning = now.Reason == v1alpha1.ReasonCloudError || now.Reason == v1alpha1.ReasonWriteFailed
			if !holds && !event.Warning {
				continue
			}
		case v1alpha1.ConditionRollingUpdate:
			if old == nil && !holds || now.Reason == v1alpha1.ReasonHalted {
				continue
			}
			if !holds {
				event.Reason = "RollFinished"
			}
		case v1alpha1.ConditionMachineControllerHealthy:
			if event.Warning = now.Reason == v1alpha1.ReasonStuck; !event.Warning {
				continue
			}
		default:
			continue
		}
		events = append(events, event)
	}
	return events
}
