package drain

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// deadAfter is how long a draining node may be NotReady or read-only, as in MCM.
	deadAfter = 5 * time.Minute
	// shortGrace is the grace period that a pod on a live node keeps, however its drain is forced.
	shortGrace = 2 * time.Minute
)

// forcing says why and how a drain overrides PodDisruptionBudgets. It is zero for one that keeps them.
type forcing struct {
	cause    string
	method   target.Method
	maxGrace time.Duration
	// quiet is true where forcing is no news to whoever asked for it.
	quiet bool
}

// forcing decides whether a drain must end. An unread node counts as alive, since forcing ignores PodDisruptionBudgets.
func (d *drain) forcing() forcing {
	taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption)
	patience := max(shortGrace, d.timeout())
	switch {
	case d.owed.Pending:
		return forcing{}
	case d.node.State == target.NodeNotReady && d.seenAfter(d.deadAt()):
		return forcing{cause: "its node is dead", method: target.Abandon}
	case d.node.State == target.NodeAbsent && len(d.node.Pods) > 0:
		return forcing{cause: "its node is gone", method: target.Abandon}
	case d.askedToForce():
		return forcing{cause: "the annotation " + v1alpha1.AnnotationForceDrain + " asks for it", method: target.Delete, maxGrace: shortGrace}
	case !d.node.ReadOnlySince.IsZero() && d.seenAfter(d.node.ReadOnlySince.Add(deadAfter)):
		return forcing{cause: "its node has had a read-only filesystem for five minutes", method: target.Delete, maxGrace: shortGrace}
	case noticed && d.p.Reached(taken):
		return forcing{cause: "the cloud was due to take its VM at " + text.Time(taken), method: target.Delete, maxGrace: shortGrace}
	case d.p.Worker.Spec.Hibernated:
		return forcing{cause: "the Worker hibernates", method: target.Delete, maxGrace: patience, quiet: true}
	case d.endsAtTimeout() && d.p.Reached(d.due()):
		_, cause := d.length()
		return forcing{cause: cause, method: target.DeleteUnlessHeld, maxGrace: patience}
	case d.Forced():
		return forcing{cause: "it has the label " + world.LabelForceDeletion, method: target.Delete, maxGrace: shortGrace, quiet: true}
	default:
		return forcing{}
	}
}

// seenAfter reports whether the target's answer is from a time or later. An earlier one cannot show that a state has lasted.
func (d *drain) seenAfter(at time.Time) bool { return d.p.Reached(at) && !d.p.Target.At.Before(at) }

// deadAt returns when a node that stays NotReady counts as dead.
func (d *drain) deadAt() time.Time {
	at := d.node.Since.Add(min(deadAfter, d.timeout()))
	if taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption); noticed && taken.Before(at) {
		return taken
	}
	return at
}

// askedToForce honours the Worker's annotation only while all machines leave, so that one left behind harms no later roll.
func (d *drain) askedToForce() bool {
	allLeave := d.p.Mode() == draft.ModeDeleted || len(d.p.Worker.Spec.Pools) == 0
	return d.Asks(v1alpha1.AnnotationForceDrain) || allLeave && world.Asks(d.p.Worker.Annotations, v1alpha1.AnnotationForceDrain)
}

// endsAtTimeout is also true for a Worker that is being deleted: with every node leaving, a budget would never open.
func (d *drain) endsAtTimeout() bool {
	return d.p.Policy.Drain.OnTimeout == v1alpha1.DrainForce || d.p.Mode() == draft.ModeDeleted
}

func (d *drain) timeout() time.Duration {
	return d.p.Policy.Drain.Timeout.Or(v1alpha1.DefaultDrainTimeout)
}

// length returns how long the drain may take, and what to say once that has passed. Without a kubeconfig, MCM counts the retries itself.
func (d *drain) length() (time.Duration, string) {
	policy := d.p.Policy.Drain
	if retries := policy.MaxEvictRetries; retries != nil && policy.OnTimeout == v1alpha1.DrainForce && d.p.HasTarget() && int64(*retries) < int64(d.timeout()/mcmspec.EvictionRetry) {
		return time.Duration(*retries) * mcmspec.EvictionRetry, fmt.Sprintf("drain.maxEvictRetries of %d is used up", *retries)
	}
	return d.timeout(), fmt.Sprintf("drain.timeout of %s has passed", d.timeout())
}

// due returns when the drain's time is up. The deletion's time is cut to seconds, and no drain gives up early.
func (d *drain) due() time.Time {
	length, _ := d.length()
	return record.Latest(d.DeletionTimestamp.Time, d.owed.Cleared).Add(length + time.Second)
}

// lastChance returns when a pod of an interrupted machine has to be deleted if it is to stop before the cloud takes the node.
// It is zero for a pod that needs no force.
func (d *drain) lastChance(pod target.Pod) time.Time {
	if taken, noticed := d.Time(v1alpha1.AnnotationNoticeInterruption); noticed && pod.StopsBy.IsZero() && pod.Obstacle.Kind != target.NoObstacle {
		return taken.Add(-min(pod.Grace, shortGrace) - target.StopMargin)
	}
	return time.Time{}
}

// outOfTime returns the pods of an interrupted machine that cannot be evicted, and can wait no longer.
func (d *drain) outOfTime() []target.Pod {
	return seq.Where(d.left, func(pod target.Pod) bool { return !d.lastChance(pod).IsZero() && d.p.Reached(d.lastChance(pod)) })
}

// announceForce records one Event for a drain that overrides anything, or may do so unseen.
func (d *drain) announceForce() {
	cause := d.force.cause
	if urgent := d.outOfTime(); cause == "" && len(urgent) > 0 {
		cause = "the cloud is about to take its VM, and pod " + urgent[0].Name + " " + urgent[0].Obstacle.Text
	}
	spared := d.node.PodsRead && !slices.ContainsFunc(d.node.Pods, d.overrides)
	awaited := d.visible && !d.node.PodsRead && d.node.Error == "" && d.p.Target.Error == ""
	if cause == "" || spared || awaited || d.Forced() || metav1.HasAnnotation(d.ObjectMeta, v1alpha1.AnnotationDrainForced) {
		return
	}
	var events []effect.Event
	if !d.force.quiet {
		events = append(events, effect.Event{Warning: true, Reason: "DrainForced", Message: text.Shorten(fmt.Sprintf("Forcing the drain of machine %s: %s", d.Name, cause))})
	}
	d.p.Machines.AnnotateConfirmed(d.Machine, v1alpha1.AnnotationDrainForced, text.Shorten(cause), events...)
}

// overrides reports whether forcing takes anything from a pod. A timeout spares one that the guard holds,
// and one that is stopping already and keeps its whole grace period, as a held one does once it is evicted.
func (d *drain) overrides(pod target.Pod) bool {
	stopping := !pod.StopsBy.IsZero() && pod.Grace <= d.force.maxGrace && pod.Obstacle.Kind == target.NoObstacle
	return !pod.Incidental && (d.force.method != target.DeleteUnlessHeld || !pod.Held && !stopping)
}

// forcedAt returns when a drain that keeps to budgets now will override them, or nil if it never will.
func (d *drain) forcedAt() *metav1.Time {
	taken, _ := d.Time(v1alpha1.AnnotationNoticeInterruption)
	times := []time.Time{taken}
	if d.endsAtTimeout() {
		times = append(times, d.due())
	}
	if d.node.State == target.NodeNotReady {
		times = append(times, d.deadAt())
	}
	if !d.node.ReadOnlySince.IsZero() {
		times = append(times, d.node.ReadOnlySince.Add(deadAfter))
	}
	for _, pod := range d.left {
		times = append(times, d.lastChance(pod))
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return nil
	}
	return new(record.Stamp(slices.MinFunc(times, time.Time.Compare)))
}
