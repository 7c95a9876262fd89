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

// machineSearch answers, for one batch of messages, whether an instance that the cache
// does not know may yet turn out to be a Machine's.
type machineSearch struct {
	scope
	// cached and stored are read when first needed. Stored comes from the API server, and has only metadata.
	cached *machinev1.MachineList
	stored *metav1.PartialObjectMetadataList
}

// clockSkew is how far the cloud's clock and the API server's may be apart.
const clockSkew = 5 * time.Minute

// mayAppear reports whether some Machine could still get that instance as its VM. A Machine is older than its VM, so one
// that is younger than the message cannot.
func (c *machineSearch) mayAppear(ctx context.Context, instance string, sent time.Time) (bool, error) {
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
	if c.stored == nil {
		stored := &metav1.PartialObjectMetadataList{}
		stored.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("MachineList"))
		if err := c.uncached.List(ctx, stored, client.InNamespace(c.worker.Namespace)); err != nil {
			return false, fmt.Errorf("listing Machines: %w", err)
		}
		c.stored = stored
	}
	for i := range c.stored.Items {
		if machine := &c.stored.Items[i]; !settled[string(machine.UID)] && oldEnough(machine) {
			return true, nil
		}
	}
	return false, nil
}
