package actuator

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// ValidateMove refuses an edit that would send the driver to another place than where the Worker's VMs run.
// It needs the options' Old and Reader. An edit that leaves the place as it is stored passes.
func ValidateMove(ctx context.Context, worker *v1alpha1.Worker, options PreviewOptions) (field.ErrorList, error) {
	in := inputFor(worker, options.Backends)
	locator, able := in.Backend.(providers.Locator)
	if !able || slices.Equal(locator.LocateWorker(options.Old).Place, locator.LocateWorker(worker).Place) {
		return nil, nil
	}
	objects, err := observe.Objects(ctx, options.Reader, worker.Namespace)
	if err != nil {
		return nil, err
	}
	in.World = world.Link(options.Old, objects)
	return plan.Moved(in), nil
}
