package actuator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Control is a setting that decides how machines leave, where an edit changes it or brings it into play.
type Control struct {
	// Field is its path in the pool, or in the Worker's spec.
	Field   string `json:"field"`
	Message string `json:"message"`
}

// poolEdit is what an edit does to one pool.
type poolEdit struct {
	// old is nil for a new Worker.
	old, worker *v1alpha1.Worker
	// pool is the old entry if the edit removes the pool.
	pool    *v1alpha1.Pool
	outlook *PoolOutlook
}

// poolControls lists the controls of a pool, in the order in which a machine meets them.
func poolControls(old, worker *v1alpha1.Worker, outlook *PoolOutlook) []Control {
	e := poolEdit{old, worker, cmp.Or(poolNamed(worker, outlook.Name), poolNamed(old, outlook.Name)), outlook}
	// Hibernation waits for nothing, and no spec has the settings of a pool that an earlier edit removed.
	if e.pool == nil || worker.Spec.Hibernated {
		return nil
	}
	return slices.Concat(e.evacuation(), e.approval(), e.protection(), e.hooks(), e.deregistration(), e.keeping(), e.returning())
}

func (e poolEdit) drains() bool { return e.outlook.Replaced+e.outlook.Removed > 0 }

// control returns the field's line if the edit brings the field into play or changes it.
func (e poolEdit) control(field string, inPlay bool, format string, args ...any) []Control {
	if !inPlay && !slices.ContainsFunc(e.outlook.Changes, func(f FieldOutlook) bool { return strings.HasPrefix(f.Field, field) }) {
		return nil
	}
	return []Control{{field, fmt.Sprintf(format, args...)}}
}

func (e poolEdit) evacuation() (controls []Control) {
	const field = "evacuatedZones"
	for _, zone := range e.pool.Zones {
		was := e.old != nil && slices.Contains(e.old.Spec.EvacuatedZones, zone)
		is := slices.Contains(e.worker.Spec.EvacuatedZones, zone)
		loses := slices.ContainsFunc(e.outlook.Zones, func(z ZoneOutlook) bool { return z.Name == zone && z.Removed > 0 })
		switch {
		case is && (!was || loses):
			controls = append(controls, Control{field, fmt.Sprintf("the pool leaves zone %s within its budget, whatever a pause or a window says", zone)})
		case was && !is:
			controls = append(controls, Control{field, fmt.Sprintf("the pool uses zone %s again", zone)})
		}
	}
	return controls
}

func (e poolEdit) approval() []Control {
	if canary := e.pool.Rollout.Canary; canary == nil || canary.Approval != v1alpha1.ApprovalManual {
		return nil
	}
	return e.control("rollout.canary.approval", e.outlook.Canary != nil, "after the canary, the other machines wait for `furrow promote`")
}

func (e poolEdit) protection() []Control {
	protection := e.pool.Protection
	// Without a kubeconfig Furrow sees no pod and no Node, so the default is not worth a line in every plan.
	inPlay := e.drains() && (protection != nil || e.worker.Spec.KubeconfigSecretRef != nil)
	if protection.Limit() == 0 {
		return e.control("protection", inPlay, "%s is ignored", v1alpha1.AnnotationDoNotDisrupt)
	}
	return e.control("protection", inPlay, "%s holds a machine for at most %s", strings.Join(protection.Keys(), " or "), brief(protection.Limit()))
}

func (e poolEdit) hooks() (controls []Control) {
	for _, hook := range e.pool.Drain.Hooks {
		then := "and goes on waiting after that"
		if hook.OnTimeout == v1alpha1.HookContinue {
			then = "and begins without it after that"
		}
		controls = append(controls, e.control("drain.hooks", e.drains(), "each drain gives hook %s %s to answer, %s",
			hook.Name, brief(hook.Timeout.Or(v1alpha1.DefaultHookTimeout)), then)...)
	}
	return controls
}

func (e poolEdit) deregistration() []Control {
	delay := e.pool.Drain.DeregistrationDelay.Or(0)
	if delay == 0 {
		return nil
	}
	return e.control("drain.deregistrationDelay", e.drains(), "each node leaves the load balancers %s before its drain", brief(delay))
}

func (e poolEdit) keeping() []Control {
	if e.pool.KeepFailed == nil {
		return nil
	}
	creates := e.outlook.Replaced+e.outlook.Added > 0
	count, length := e.pool.KeepFailed.Limits()
	if count == 0 || length == 0 {
		return e.control("keepFailed", creates, "no failed machine is kept")
	}
	return e.control("keepFailed", creates, "a failed machine is kept for %s outside the budget, %d at a time", brief(length), count)
}

func (e poolEdit) returning() []Control {
	if e.pool.ReturnAfter == nil {
		return nil
	}
	if len(e.pool.Fallbacks) == 0 {
		return e.control("returnAfter", false, "it has no effect, since the pool has no fallbacks")
	}
	return e.control("returnAfter", e.outlook.Replaced+e.outlook.Added > 0,
		"a machine that has run on a fallback for %s is replaced by a better choice, the new one first", *e.pool.ReturnAfter)
}

// workerControls lists the Worker-wide controls that an edit sets or changes.
func workerControls(old, worker *v1alpha1.Worker, changes []v1alpha1.Change) []Control {
	const field = "zoneOutage"
	changed := slices.ContainsFunc(changes, func(c v1alpha1.Change) bool { return strings.HasPrefix(c.Field, field) })
	if !changed && (old != nil || worker.Spec.ZoneOutage == nil) {
		return nil
	}
	action, maxTime, recoveryTime := worker.Spec.ZoneOutage.Settings()
	held := "the nodes of a zone that is down are not replaced for " + brief(maxTime)
	switch action {
	case v1alpha1.OutageIgnore:
		return []Control{{field, "MCM replaces the nodes of a zone that is down like any others"}}
	case v1alpha1.OutageFailover:
		return []Control{{field, fmt.Sprintf("%s, and other zones make up for them until it has been well for %s", held, brief(recoveryTime))}}
	default:
		return []Control{{field, held}}
	}
}

// brief writes 1h for 1h0m0s.
func brief(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}
