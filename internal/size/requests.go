package size

import (
	"context"
	"fmt"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Request stores a size for the zone. A request is a size and not a difference, so storing it twice does no harm.
func (z *Zone) Request(ctx context.Context, c client.Writer, size int32) error {
	if z.First == nil {
		return fmt.Errorf("pool %s has no MachineDeployment in zone %q yet", z.Pool.Spec.Name, z.Name)
	}
	if err := annotate(ctx, c, &machinev1.MachineDeployment{}, z.First.MD, v1alpha1.AnnotationSize, strconv.Itoa(int(size))); err != nil {
		return fmt.Errorf("storing the size of MachineDeployment %s: %w", z.First.MD.Name, err)
	}
	z.Size = size
	return nil
}

// Remove marks one of the zone's machines to go without a replacement. The mark is "true" or v1alpha1.RemoveDrained.
// The machine must not have a mark yet.
func (z *Zone) Remove(ctx context.Context, c client.Writer, machine world.Machine, mark string) error {
	if err := annotate(ctx, c, &machinev1.Machine{}, machine.Machine, v1alpha1.AnnotationRemove, mark); err != nil {
		return fmt.Errorf("marking machine %s: %w", machine.Name, err)
	}
	// A size that is still waiting would have the machine replaced.
	if _, waiting := z.request(); waiting {
		return z.Request(ctx, c, max(z.Size-1, 0))
	}
	z.Size = max(z.Size-1, 0)
	return nil
}

// annotate leaves the object as it was read, since it may be a cache's own. MCM changes its objects
// too often for a lock on their version, so the UID alone sees that this is still the same one.
func annotate(ctx context.Context, c client.Writer, result client.Object, object metav1.Object, key, value string) error {
	result.SetNamespace(object.GetNamespace())
	result.SetName(object.GetName())
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: %q}}}`, object.GetUID(), key, value)
	return c.Patch(ctx, result, client.RawPatch(types.MergePatchType, patch))
}
