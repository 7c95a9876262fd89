package mcm

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/workload"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// One replica does not mean one process. When a node loses the API server, Kubernetes starts a second pod while
// the first lives on. The first never hears of the second's Machines, and would delete their VMs as orphans.
// So each process holds a lease, and exits within leaseRetry and leaseRenewal of the last time that it renewed it.
const (
	leaseDuration = 20 * time.Second
	leaseRenewal  = 15 * time.Second
	leaseRetry    = 3 * time.Second

	// LeaseWait is the longest that a new pod waits for its predecessor's lease. Its tries are up to 2.2 times leaseRetry apart.
	LeaseWait = leaseDuration + leaseRetry*22/10
)

// leaseNames are fixed in MCM's manager and in its driver.
var leaseNames = []string{"machine-controller-manager", "machine-controller"}

func leaseFlags() []string {
	return []string{
		"--leader-elect=true",
		fmt.Sprint("--leader-elect-lease-duration=", leaseDuration),
		fmt.Sprint("--leader-elect-renew-deadline=", leaseRenewal),
		fmt.Sprint("--leader-elect-retry-period=", leaseRetry),
	}
}

func leaseRules() []rbacv1.PolicyRule {
	group, leases := []string{coordinationv1.GroupName}, []string{"leases"}
	return []rbacv1.PolicyRule{
		{APIGroups: group, Resources: leases, Verbs: []string{"create"}},
		{APIGroups: group, Resources: leases, ResourceNames: leaseNames, Verbs: []string{"get", "update"}},
	}
}

// RemoveLeases returns the writes that delete MCM's leases. They must follow Uninstall's, after which
// MCM cannot make them again. The reader must be uncached, since leases are not watched.
func RemoveLeases(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (writes []effect.Write, _ error) {
	for _, name := range leaseNames {
		lease, err := workload.Get[coordinationv1.Lease](ctx, reader, worker, name)
		if err != nil {
			return nil, err
		}
		if lease != nil {
			writes = append(writes, effect.Write{Before: lease, Routine: true})
		}
	}
	return writes, nil
}
