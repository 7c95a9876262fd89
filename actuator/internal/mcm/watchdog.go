package mcm

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// MaxRestarts is how many fruitless restarts are made.
	MaxRestarts = 3
	// Recovery is what MCM may need after an API server is back: its informers
	// back off for up to a minute, and its driver rests until its next check.
	Recovery = 90 * time.Second
	// renewalLag is how long MCM may go on with a token that was renewed, and perhaps revoked: the kubelet rewrites
	// the file within 90 seconds, and client-go reads it within a minute.
	renewalLag = 150*time.Second + Recovery
	// renewalPatience bounds what renewals excuse, since a token may be renewed more often than renewalLag.
	renewalPatience = 15 * time.Minute
)

// Restarts is the record of restarts that have not yet borne fruit. Its JSON is stored on released Workers.
type Restarts struct {
	Count   int         `json:"count"`
	Last    metav1.Time `json:"last"`
	Process Process     `json:"process"`
	// Exhausted is true once the last restart too has proved fruitless.
	Exhausted bool `json:"exhausted,omitempty"`
}

// RestartsOf reads a Worker's record. An unreadable one counts as none.
func RestartsOf(worker *v1alpha1.Worker) Restarts {
	var restarts Restarts
	if json.Unmarshal([]byte(worker.Annotations[v1alpha1.AnnotationRestarts]), &restarts) != nil || restarts.Count <= 0 {
		return Restarts{}
	}
	return restarts
}

// Store writes the record, or removes an empty one.
func (r Restarts) Store(meta *metav1.ObjectMeta) {
	delete(meta.Annotations, v1alpha1.AnnotationRestarts)
	if r.Count > 0 {
		encoded, _ := json.Marshal(r) // It holds only plain values.
		metav1.SetMetaDataAnnotation(meta, v1alpha1.AnnotationRestarts, string(encoded))
	}
}

// Watchdog times one MCM's work. It lives in memory: after a restart of Furrow
// the clocks begin again, which can only delay a restart of MCM.
type Watchdog struct {
	waiting  map[string]waiting
	advanced map[Process]time.Time
	// excusedUntil is the end of the last time during which MCM could not have worked.
	excusedUntil time.Time
	// renewed is when MCM's token or certificate last changed.
	renewed time.Time
}

type waiting struct {
	process Process
	since   time.Time
}

// Excuse keeps time up to a moment from counting against MCM.
func (w *Watchdog) Excuse(until time.Time) {
	if until.After(w.excusedUntil) {
		w.excusedUntil = until
	}
}

// ExcuseRenewal keeps the time in which MCM may not have read its new credentials from counting against it.
func (w *Watchdog) ExcuseRenewal(at time.Time) { w.renewed = at }

// Observe notes the work that waits now. Whatever has left the list has advanced.
func (w *Watchdog) Observe(work []Work, now time.Time) {
	next := make(map[string]waiting, len(work))
	for _, item := range work {
		known, seen := w.waiting[item.key]
		if !seen {
			known = waiting{item.Process, now}
		}
		next[item.key] = known
	}
	for key, item := range w.waiting {
		if _, still := next[key]; !still {
			if w.advanced == nil {
				w.advanced = map[Process]time.Time{}
			}
			w.advanced[item.process] = now
		}
	}
	w.waiting = next
}

// Confirms reports whether the work of an uncached read shows no step of a process beyond what Observe has seen.
func (w *Watchdog) Confirms(work []Work, process Process) bool {
	still := map[string]bool{}
	for _, item := range work {
		still[item.key] = true
	}
	for key, item := range w.waiting {
		if item.process == process && !still[key] {
			return false
		}
	}
	return true
}

// Health is what to make of MCM now.
type Health struct {
	// Reason and Message are those of the condition MachineControllerHealthy.
	Reason, Message string
	// Restarts is the record as it should be stored if no restart is made.
	Restarts Restarts
	// Culprit is set when a restart is due.
	Culprit *Work
	// Suspicious is true once work has waited long enough to check that the target answers.
	Suspicious bool
	// Recheck is when the health changes by itself. It may be zero.
	Recheck time.Time
}

// Judge decides about a running MCM. Work that Observe has not seen is new. With stuckAfter at zero it only reports.
func (w *Watchdog) Judge(work []Work, restarts Restarts, stuckAfter time.Duration, now time.Time) Health {
	patience := stuckAfter
	if patience == 0 {
		patience = v1alpha1.DefaultStuckAfter
	}
	owed := slices.IndexFunc(work, func(item Work) bool { return item.Process == restarts.Process })
	if owed < 0 || w.advanced[restarts.Process].After(restarts.Last.Add(time.Second)) {
		restarts = Restarts{}
	}
	health := Health{Reason: v1alpha1.ReasonResponsive, Message: "MCM acts on what Furrow writes", Restarts: restarts}
	if len(work) == 0 {
		return health
	}
	oldest := slices.MinFunc(work, func(a, b Work) int { return w.idleSince(a, now).Compare(w.idleSince(b, now)) })
	if restarts.Count > 0 {
		oldest = work[owed]
	}
	idle := w.idleSince(oldest, now)
	suspicious, due := idle.Add(min(patience/2, 10*time.Second)), idle.Add(patience)
	health.Suspicious = !now.Before(suspicious) && !restarts.Exhausted && stuckAfter > 0
	// Each restart waits twice as long as the one before. The last one is judged without that wait.
	if cooldown := restarts.Last.Add(patience << min(restarts.Count, MaxRestarts)); restarts.Count < MaxRestarts && cooldown.After(due) {
		due = cooldown
	}
	for _, at := range []time.Time{due, suspicious} {
		if at.After(now) {
			health.Recheck = at
		}
	}
	switch stuck := !now.Before(due); {
	case restarts.Exhausted || stuck && restarts.Count >= MaxRestarts:
		health.Restarts.Exhausted = true
		health.Reason = v1alpha1.ReasonRestartLimitReached
		health.Message = fmt.Sprintf("%s, and %d restarts have not helped: read the log of MCM's %s", oldest.Evidence, restarts.Count, oldest.Process)
	case stuck || restarts.Count > 0:
		health.Reason = v1alpha1.ReasonStuck
		health.Message = fmt.Sprintf("%s, and MCM's %s has done nothing for %s", oldest.Evidence, oldest.Process, patience)
		if stuck && stuckAfter > 0 {
			health.Culprit = &oldest
		}
	}
	return health
}

func (w *Watchdog) idleSince(item Work, now time.Time) time.Time {
	known, seen := w.waiting[item.key]
	if !seen {
		return now
	}
	idle := slices.MaxFunc([]time.Time{known.since, w.advanced[item.Process], w.excusedUntil}, time.Time.Compare)
	return idle.Add(min(max(w.renewed.Add(renewalLag).Sub(idle), 0), renewalPatience))
}

// LastStart returns when the youngest of the pods, or a container in it, started.
func LastStart(pods []corev1.Pod) time.Time {
	starts := []time.Time{{}}
	for _, pod := range pods {
		starts = append(starts, pod.CreationTimestamp.Time)
		for _, status := range pod.Status.ContainerStatuses {
			if running := status.State.Running; running != nil {
				starts = append(starts, running.StartedAt.Time)
			}
		}
	}
	return slices.MaxFunc(starts, time.Time.Compare)
}
