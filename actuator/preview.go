package actuator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// unknownOwnerTag stands for the default role tag of a Worker that has no UID yet.
const unknownOwnerTag = "derived-from-the-worker-uid"

// PreviewOptions say what a Worker is compared with.
type PreviewOptions struct {
	Backends providers.Registry
	// Old is the Worker before the edit, and nil for a new one.
	Old *v1alpha1.Worker
	// Reader lists MCM's objects in the Worker's namespace, and may be a cache.
	// Without one, Old counts as settled, with each pool at the size in its status, else at its minimum.
	Reader client.Reader
}

// Preview says what applying a Worker would do, and writes nothing. The Worker
// must satisfy the schema. It returns an error for one that the manager would refuse or stall on.
func Preview(ctx context.Context, worker *v1alpha1.Worker, options PreviewOptions) (*Outlook, error) {
	if faults := validateEdit(options.Old, worker, options.Backends); len(faults) > 0 {
		return nil, faults.ToAggregate()
	}
	outlook, err := foresee(ctx, worker, options)
	if err != nil || options.Reader != nil || options.Old == nil {
		return outlook, err
	}
	return outlook, doubtOffline(ctx, outlook, inputFor(options.Old, options.Backends).Worker, inputFor(worker, options.Backends).Worker, options)
}

func foresee(ctx context.Context, worker *v1alpha1.Worker, options PreviewOptions) (*Outlook, error) {
	in := inputFor(worker, options.Backends)
	var before plan.Input
	if options.Old != nil {
		before = inputFor(options.Old, options.Backends)
		in.Worker.UID = before.Worker.UID
	}
	objects, err := startingPoint(ctx, options.Reader, in.Worker, before)
	if err != nil {
		return nil, err
	}
	adopts, err := assumeAdoption(in, &objects)
	if err != nil {
		return nil, err
	}
	in.World = world.Link(in.Worker, objects)
	forecasts := plan.Foresee(in)
	if i := slices.IndexFunc(forecasts, func(f plan.Forecast) bool { return f.Broken != nil }); i >= 0 {
		return nil, errors.New(forecasts[i].Broken.Message)
	}
	var anyway []plan.Forecast
	if options.Old != nil {
		before.World = in.World
		anyway = plan.Foresee(before)
	}
	outlook := newOutlook(before.Worker, in.Worker, forecasts, anyway)
	outlook.Adopts = adopts
	if options.Reader == nil {
		for i := range outlook.Pools {
			outlook.Pools[i].Outdated = nil // The names are made up.
		}
	}
	return outlook, nil
}

// Render returns the MachineClasses and MachineDeployments that a Worker gets
// in an empty namespace. They name Secrets and hold no content of one.
func Render(worker *v1alpha1.Worker, backends providers.Registry) ([]client.Object, error) {
	if faults := Validate(worker, backends); len(faults) > 0 {
		return nil, faults.ToAggregate()
	}
	in := inputFor(worker, backends)
	if in.Worker.UID == "" {
		in.Worker.Spec.OwnerTag = cmp.Or(in.Worker.Spec.OwnerTag, unknownOwnerTag)
	}
	objects, err := plan.FirstObjects(in)
	if err != nil {
		return nil, err
	}
	var rendered []client.Object
	add := func(object client.Object, kind string) {
		object.GetObjectKind().SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind(kind))
		rendered = append(rendered, object)
	}
	for i := range objects.Classes {
		add(&objects.Classes[i], "MachineClass")
	}
	for i := range objects.Deployments {
		add(&objects.Deployments[i], "MachineDeployment")
	}
	return rendered, nil
}

func inputFor(worker *v1alpha1.Worker, backends providers.Registry) plan.Input {
	worker = worker.DeepCopy()
	makeEffective(worker)
	worker.DeletionTimestamp = nil
	return plan.Input{Worker: worker, Backend: backendFor(backends, worker), Standstill: decide.Standstill(worker), Now: time.Now()}
}

func startingPoint(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, before plan.Input) (world.Objects, error) {
	switch {
	case reader != nil:
		return observe.Objects(ctx, reader, worker.Namespace)
	case before.Worker == nil:
		return world.Objects{}, nil
	}
	before.Worker = before.Worker.DeepCopy()
	for _, status := range before.Worker.Status.Pools {
		if pool := poolNamed(before.Worker, status.Name); pool != nil {
			pool.Minimum = min(max(pool.Minimum, status.Desired), pool.Maximum)
		}
	}
	objects, err := plan.SettledObjects(before)
	if err != nil {
		return objects, fmt.Errorf("the old Worker could not have settled: %w", err)
	}
	return objects, nil
}

// assumeAdoption carries out, in memory, an adoption that waits. It names the MDs that it took.
func assumeAdoption(in plan.Input, objects *world.Objects) (names []string, _ error) {
	in.Worker = in.Worker.DeepCopy()
	metav1.SetMetaDataAnnotation(&in.Worker.ObjectMeta, v1alpha1.AnnotationAdopt, string(in.Worker.UID))
	in.World = world.Link(in.Worker, *objects)
	adoption := plan.Adopt(in)
	if adoption == nil {
		return nil, nil
	}
	if adoption.Stall != nil {
		return nil, fmt.Errorf("the adoption would be refused: %s", adoption.Stall.Message)
	}
	objects.Classes, objects.Deployments = slices.Clone(objects.Classes), slices.Clone(objects.Deployments)
	for _, write := range adoption.Writes {
		switch after := write.After.(type) {
		case *machinev1.MachineClass:
			objects.Classes[slices.IndexFunc(objects.Classes, func(c machinev1.MachineClass) bool { return c.Name == after.Name })] = *after
		case *machinev1.MachineDeployment:
			objects.Deployments[slices.IndexFunc(objects.Deployments, func(md machinev1.MachineDeployment) bool { return md.Name == after.Name })] = *after
			names = append(names, after.Name)
		}
	}
	return names, nil
}

// RenderBounds returns the bounds that Render's MachineDeployments get in the Worker's status.
func RenderBounds(worker *v1alpha1.Worker, backends providers.Registry) (groups []v1alpha1.MachineDeploymentStatus) {
	in := inputFor(worker, backends)
	in.World = world.Link(in.Worker, world.Objects{})
	for _, pool := range plan.Make(in).Pools {
		groups = append(groups, pool.Groups...)
	}
	return groups
}
