package v1alpha1

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// The defaults of the duration fields.
const (
	DefaultStuckAfter       = time.Minute
	DefaultProgressDeadline = 20 * time.Minute
	DefaultHealthTimeout    = 10 * time.Minute
	DefaultDrainTimeout     = 2 * time.Hour
	DefaultSoak             = 10 * time.Minute
	DefaultCooldown         = 30 * time.Minute
)

// DefaultRevisionHistoryLimit is how many revisions of each pool the history keeps.
const DefaultRevisionHistoryLimit = 10

// Default fills in what the API server would, for a Worker that never went
// through one. A test holds the two to the same values.
func (w *Worker) Default() {
	spec := &w.Spec
	spec.DeletionPolicy = cmp.Or(spec.DeletionPolicy, DeletionPolicyDelete)
	if ref := spec.KubeconfigSecretRef; ref != nil {
		ref.Key = cmp.Or(ref.Key, "value")
	}
	mcm := &spec.MachineController
	mcm.Mode = cmp.Or(mcm.Mode, MachineControllerManaged)
	mcm.DeploymentName = cmp.Or(mcm.DeploymentName, "machine-controller-manager")
	mcm.StuckAfter = cmp.Or(mcm.StuckAfter, new(Duration("1m")))
	if mcm.BootstrapTokenGroups == nil {
		mcm.BootstrapTokenGroups = []string{"system:bootstrappers:kubeadm:default-node-token"}
	}
	if autoscaler := spec.Autoscaler; autoscaler != nil {
		autoscaler.Mode = cmp.Or(autoscaler.Mode, AutoscalerExternal)
	}
	for i := range spec.Pools {
		spec.Pools[i].setDefaults()
	}
}

func (p *Pool) setDefaults() {
	if ref := p.UserDataSecretRef; ref != nil {
		ref.Key = cmp.Or(ref.Key, "userData")
	}
	p.CapacityType = cmp.Or(p.CapacityType, CapacityOnDemand)
	p.Architecture = cmp.Or(p.Architecture, "amd64")
	p.MaxSurge = cmp.Or(p.MaxSurge, new(intstr.FromInt32(1)))
	p.MaxUnavailable = cmp.Or(p.MaxUnavailable, new(intstr.FromInt32(0)))
	p.ProgressDeadline = cmp.Or(p.ProgressDeadline, new(Duration("20m")))
	p.HealthTimeout = cmp.Or(p.HealthTimeout, new(Duration("10m")))
	p.Rollout.Mode = cmp.Or(p.Rollout.Mode, RolloutAutomatic)
	if canary := p.Rollout.Canary; canary != nil {
		canary.Soak = cmp.Or(canary.Soak, new(Duration("10m")))
	}
	for i := range p.Rollout.Windows {
		window := &p.Rollout.Windows[i]
		window.TimeZone = cmp.Or(window.TimeZone, "UTC")
	}
	p.Drain.Timeout = cmp.Or(p.Drain.Timeout, new(Duration("2h")))
	p.Drain.OnTimeout = cmp.Or(p.Drain.OnTimeout, DrainWait)
	p.Interruption.Rebalance = cmp.Or(p.Interruption.Rebalance, RebalanceIgnore)
	p.Interruption.Cooldown = cmp.Or(p.Interruption.Cooldown, new(Duration("30m")))
}
