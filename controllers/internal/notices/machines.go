package notices

import (
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// instanceIndex finds Machines by what follows the last slash of their providerID, which may be nothing.
const instanceIndex = "notices.instance"

func instanceOf(object client.Object) []string {
	id := object.(*machinev1.Machine).Spec.ProviderID
	return []string{id[strings.LastIndex(id, "/")+1:]}
}

// owns tells whether a Machine belongs to one of the Worker's MachineDeployments.
func (s scope) owns(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	if machine.Namespace != s.worker.Namespace {
		return false, nil
	}
	parents, err := world.ReadParents(ctx, s.client, machine.Namespace)
	if err != nil {
		return false, err
	}
	deployment := parents.DeploymentOf(machine)
	return deployment != nil && world.Owns(&v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{UID: s.uid}}, deployment), nil
}

// census answers, for one batch of messages, whether an instance that the cache
// does not know may yet turn out to be a Machine's.
type census struct {
	scope
	// cached and live are read when first needed. Live has only metadata.
	cached *machinev1.MachineList
	live   *metav1.PartialObjectMetadataList
}

// clockSkew is how far the cloud's clock and the API server's may be apart.
const clockSkew = 5 * time.Minute

// mayAppear relies on a Machine being older than its VM, and so than any message about it.
func (c *census) mayAppear(ctx context.Context, instance string, sent time.Time) (bool, error) {
	if c.cached == nil {
		cached := &machinev1.MachineList{}
		if err := c.client.List(ctx, cached, client.InNamespace(c.worker.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return false, fmt.Errorf("listing Machines: %w", err)
		}
		c.cached = cached
	}
	oldEnough := func(machine metav1.Object) bool {
		return machine.GetCreationTimestamp().Time.Before(sent.Add(clockSkew))
	}
	settled := map[string]bool{}
	for i := range c.cached.Items {
		machine := &c.cached.Items[i]
		if known := instanceOf(machine)[0]; known == instance || known == "" && oldEnough(machine) {
			return true, nil
		}
		settled[string(machine.UID)] = true
	}
	// The cache may not have seen a Machine at all.
	if c.live == nil {
		live := &metav1.PartialObjectMetadataList{}
		live.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("MachineList"))
		if err := c.uncached.List(ctx, live, client.InNamespace(c.worker.Namespace)); err != nil {
			return false, fmt.Errorf("listing Machines: %w", err)
		}
		c.live = live
	}
	for i := range c.live.Items {
		if machine := &c.live.Items[i]; !settled[string(machine.UID)] && oldEnough(machine) {
			return true, nil
		}
	}
	return false, nil
}
