// Package supervise judges MCM's health, and counts against it only the time in which it could have worked.
package supervise

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Supervisor watches one Worker's MCM from pass to pass.
type Supervisor struct {
	watchdog mcm.Watchdog
	// wasDown is true until MCM is next seen running.
	wasDown bool
}

// Excuse keeps the time up to a moment from counting against MCM.
func (s *Supervisor) Excuse(until time.Time) { s.watchdog.Excuse(until) }

// ExcuseRenewal gives MCM time to read a token or certificate that was renewed at that moment, which may be zero.
func (s *Supervisor) ExcuseRenewal(at time.Time) { s.watchdog.ExcuseRenewal(at) }

// Judge returns MCM's health. Unapplied names the Machines whose Node lacks a part of their template.
func (s *Supervisor) Judge(seen *observe.Seen, unapplied []string) mcm.Health {
	restarts := mcm.RestartsOf(seen.Worker)
	work := append(mcm.Waiting(seen.World.Groups), mcm.Unapplied(unapplied)...)
	// Uncached reads run ahead of the cache, which would then look like progress.
	if seen.Source == observe.FromCache {
		s.watchdog.Observe(work, seen.Now)
	}
	if !seen.Installation.Running() {
		s.Excuse(seen.Now)
		s.wasDown = true
		return whyDown(seen, restarts)
	}
	if s.wasDown {
		s.Excuse(seen.Now.Add(leaseWait(seen)))
		s.wasDown = false
	}
	health := s.watchdog.Judge(work, restarts, stuckAfter(seen), seen.Now)
	if health.Culprit != nil && !s.watchdog.Confirms(work, health.Culprit.Process) {
		// MCM has made a step that the cache does not show, so it is the cache that is stuck.
		s.Excuse(seen.Now)
		return s.watchdog.Judge(work, restarts, stuckAfter(seen), seen.Now)
	}
	return health
}

func whyDown(seen *observe.Seen, restarts mcm.Restarts) mcm.Health {
	deployment := "Deployment " + seen.Worker.Spec.MachineController.DeploymentName
	switch {
	case seen.Installation.Deployment == nil:
		return mcm.Health{Reason: v1alpha1.ReasonNotRunning, Message: deployment + " does not exist", Restarts: restarts}
	case seen.Installation.Replicas() == 0:
		return mcm.Health{Reason: v1alpha1.ReasonScaledToZero, Message: deployment + " has no replicas", Restarts: restarts}
	default:
		return mcm.Health{Reason: v1alpha1.ReasonNotRunning, Message: deployment + " has no ready pod", Restarts: restarts}
	}
}

// HadItsChance reports whether MCM's pods have run for long enough to be blamed. If not, their start excuses them.
func (s *Supervisor) HadItsChance(seen *observe.Seen, pods []corev1.Pod) bool {
	// The time is cut to seconds, so a pod may be a second younger than it seems.
	started := mcm.LastStart(pods).Add(time.Second + leaseWait(seen))
	if len(pods) == 0 || seen.Now.Sub(started) < stuckAfter(seen) {
		s.Excuse(started)
		return false
	}
	return true
}

func stuckAfter(seen *observe.Seen) time.Duration {
	return seen.Worker.Spec.MachineController.StuckAfter.Or(v1alpha1.DefaultStuckAfter)
}

// leaseWait is how long a new pod may do nothing though it is well. An External MCM's flags are not known.
func leaseWait(seen *observe.Seen) time.Duration {
	if seen.Managed() {
		return mcm.LeaseWait
	}
	return 0
}
