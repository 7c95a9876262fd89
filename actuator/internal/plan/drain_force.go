package plan

import (
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// deadAfter is how long a draining node may be NotReady or read-only, as in MCM.
	deadAfter = 5 * time.Minute
	// shortGrace is the grace period that a pod on a live node keeps, however its drain is forced.
	shortGrace = 2 * time.Minute
	// evictionRetry is MCM's pause between two tries, by which drain.maxEvictRetries counts.
	evictionRetry = 20 * time.Second
)

// forcing says why and how a drain overrides PodDisruptionBudgets. It is zero for one that keeps them.
type forcing struct {
	cause    string
	method   target.Method
	maxGrace time.Duration
	// quiet is true where forcing is no news to whoever asked for it.
	quiet bool
}

// forcing decides whether a drain must end. An unread node counts as alive.
func (p *pool) forcing(d *drain) forcing {
	taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption)
	patience := max(shortGrace, p.drainTimeout())
	switch {
	case d.node.State == target.NodeNotReady && p.seenAfter(p.deadAt(d)):
		return forcing{cause: "its node is dead", method: target.Abandon}
	case d.node.State == target.NodeAbsent && len(d.node.Pods) > 0:
		return forcing{cause: "its node is gone", method: target.Abandon}
	case p.askedToForce(d):
		return forcing{cause: "the annotation " + v1alpha1.AnnotationForceDrain + " asks for it", method: target.Delete, maxGrace: shortGrace}
	case !d.node.ReadOnlySince.IsZero() && p.seenAfter(d.node.ReadOnlySince.Add(deadAfter)):
		return forcing{cause: "its node has had a read-only filesystem for five minutes", method: target.Delete, maxGrace: shortGrace}
	case noticed && p.reached(taken):
		return forcing{cause: "the cloud was due to take its VM at " + taken.UTC().Format(time.RFC3339), method: target.Delete, maxGrace: shortGrace}
	case p.Worker.Spec.Hibernated:
		return forcing{cause: "the Worker hibernates", method: target.Delete, maxGrace: patience, quiet: true}
	case p.endsAtTimeout() && p.reached(p.drainDue(d)):
		return forcing{cause: p.timeoutCause(), method: target.DeleteUnlessHeld, maxGrace: patience}
	case d.Forced():
		return forcing{cause: "it has the label " + world.LabelForceDeletion, method: target.Delete, maxGrace: shortGrace, quiet: true}
	default:
		return forcing{}
	}
}

// seenAfter reports whether the target's answer is from a time or later. An earlier one cannot show that a state has lasted.
func (p *pool) seenAfter(at time.Time) bool { return p.reached(at) && !p.Target.At.Before(at) }

// deadAt returns when a node that stays NotReady counts as dead.
func (p *pool) deadAt(d *drain) time.Time {
	at := d.node.Since.Add(min(deadAfter, p.drainTimeout()))
	if taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption); noticed && taken.Before(at) {
		return taken
	}
	return at
}

// askedToForce honours the Worker's annotation only while all machines leave, so that one left behind harms no later roll.
func (p *pool) askedToForce(d *drain) bool {
	allLeave := p.Worker.DeletionTimestamp != nil || len(p.Worker.Spec.Pools) == 0
	return d.Asks(v1alpha1.AnnotationForceDrain) || allLeave && world.Asks(p.Worker.Annotations, v1alpha1.AnnotationForceDrain)
}

// endsAtTimeout is also true for a Worker that is being deleted: with every node leaving, a budget would never open.
func (p *pool) endsAtTimeout() bool {
	return p.policy.Drain.OnTimeout == v1alpha1.DrainForce || p.Worker.DeletionTimestamp != nil
}

// retriesFor returns how long drain.maxEvictRetries lasts, if that ends a drain before its timeout.
// Without a kubeconfig MCM does the counting.
func (p *pool) retriesFor() (time.Duration, bool) {
	drain := p.policy.Drain
	if drain.MaxEvictRetries == nil || drain.OnTimeout != v1alpha1.DrainForce || !p.hasTarget() || int64(*drain.MaxEvictRetries) >= int64(p.drainTimeout()/evictionRetry) {
		return 0, false
	}
	return time.Duration(*drain.MaxEvictRetries) * evictionRetry, true
}

// drainDue returns when a drain's time is up. The deletion's time is cut to seconds, and no drain gives up early.
func (p *pool) drainDue(d *drain) time.Time {
	length, sooner := p.retriesFor()
	if !sooner {
		length = p.drainTimeout()
	}
	return d.DeletionTimestamp.Add(length + time.Second)
}

func (p *pool) timeoutCause() string {
	if _, sooner := p.retriesFor(); sooner {
		return fmt.Sprintf("drain.maxEvictRetries of %d is used up", *p.policy.Drain.MaxEvictRetries)
	}
	return fmt.Sprintf("drain.timeout of %s has passed", p.drainTimeout())
}

// lastChance returns when a pod has to be deleted if it is to stop before the cloud takes its node.
func lastChance(pod target.Pod, taken time.Time) time.Time {
	return taken.Add(-min(pod.Grace, shortGrace) - target.StopMargin)
}

// outOfTime returns the pods of an interrupted machine that cannot be evicted, and can wait no longer.
func (p *pool) outOfTime(d *drain) []target.Pod {
	taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption)
	return slices.DeleteFunc(slices.Clone(d.left), func(pod target.Pod) bool {
		return !noticed || !pod.StopsBy.IsZero() || pod.Obstacle.Kind == target.NoObstacle || !p.reached(lastChance(pod, taken))
	})
}

// announceForce records one Event for a drain that overrides anything, or may do so unseen.
func (p *pool) announceForce(d *drain) {
	cause := d.force.cause
	if urgent := p.outOfTime(d); cause == "" && len(urgent) > 0 {
		cause = "the cloud is about to take its VM, and pod " + urgent[0].Name + " " + urgent[0].Obstacle.Text
	}
	spared := d.node.PodsRead && !slices.ContainsFunc(d.node.Pods, func(pod target.Pod) bool {
		return !pod.Incidental && (!pod.Held || d.force.method != target.DeleteUnlessHeld)
	})
	awaited := d.visible && !d.node.PodsRead && d.node.Error == "" && p.Target.Error == ""
	if cause == "" || spared || awaited || d.Forced() || metav1.HasAnnotation(d.ObjectMeta, v1alpha1.AnnotationDrainForced) {
		return
	}
	write := p.edit(d.Machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationDrainForced, shorten(cause))
	})
	write.Routine = false
	if !d.force.quiet {
		write.Events = append(write.Events, Event{
			Warning: true, Reason: "DrainForced", Message: shorten(fmt.Sprintf("Forcing the drain of machine %s: %s", d.Name, cause)),
		})
	}
}

// forcedAt returns when a drain that keeps to budgets now will override them, or nil if it never will.
func (p *pool) forcedAt(d *drain) *metav1.Time {
	var times []time.Time
	if p.endsAtTimeout() {
		times = append(times, p.drainDue(d))
	}
	if d.node.State == target.NodeNotReady {
		times = append(times, p.deadAt(d))
	}
	if !d.node.ReadOnlySince.IsZero() {
		times = append(times, d.node.ReadOnlySince.Add(deadAfter))
	}
	if taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption); noticed {
		times = append(times, taken)
		for _, pod := range d.left {
			if pod.StopsBy.IsZero() && pod.Obstacle.Kind != target.NoObstacle {
				times = append(times, lastChance(pod, taken))
			}
		}
	}
	if len(times) == 0 {
		return nil
	}
	return new(stamp(slices.MinFunc(times, time.Time.Compare)))
}
