package actuator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// prepare observes and decides, and writes nothing. It returns nil for a Worker that is gone, or that only others still hold.
func (a *Actuator) prepare(ctx context.Context, key types.NamespacedName, fresh bool) (*pass, error) {
	p := &pass{Actuator: a, key: key, reader: a.options.Client, fresh: fresh, worker: &v1alpha1.Worker{}, now: a.options.Clock.Now()}
	if fresh {
		p.reader = a.options.Fresh
	}
	err := p.reader.Get(ctx, key, p.worker)
	if apierrors.IsNotFound(err) || p.worker.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(p.worker, v1alpha1.Finalizer) {
		a.forget(key)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Worker: %w", err)
	}
	makeEffective(p.worker)
	p.memory, p.backend = a.remember(key, p.worker.UID), backendFor(a.options.Backends, p.worker)
	p.keeper = &secrets.Keeper{
		Client: a.options.Client, Fresh: a.options.Fresh, Worker: p.worker, Backend: p.backend,
		Memory: &p.memory.secrets, Wake: func() { a.options.Wake(key) },
	}
	objects, err := listObjects(ctx, p.reader, key.Namespace)
	if err != nil {
		return nil, err
	}
	if objects.Machines, err = p.keeper.Redact(ctx, objects.Machines); err != nil {
		return nil, err
	}
	p.world = world.Link(p.worker, objects)
	if p.installation, err = mcm.Observe(ctx, p.reader, p.worker); err != nil {
		return nil, err
	}
	if err := p.decide(ctx); err != nil {
		return nil, err
	}
	p.planned = p.status(nil)
	return p, nil
}

// listObjects reads causes before their effects. So whatever MCM does in
// between shows as work that is still to come, never as work that is done.
func listObjects(ctx context.Context, reader client.Reader, namespace string) (world.Objects, error) {
	var (
		deployments machinev1.MachineDeploymentList
		sets        machinev1.MachineSetList
		machines    machinev1.MachineList
		classes     machinev1.MachineClassList
	)
	err := list(ctx, reader, namespace, &deployments, &sets, &machines, &classes)
	return world.Objects{Deployments: deployments.Items, Sets: sets.Items, Machines: machines.Items, Classes: classes.Items}, err
}

// list fills lists in order. Their items may be a cache's own.
func list(ctx context.Context, reader client.Reader, namespace string, lists ...client.ObjectList) error {
	for _, into := range lists {
		if err := reader.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("reading the %T: %w", into, err)
		}
	}
	return nil
}

// holder returns the Worker that the namespace belongs to: the one with
// children there, else the first to have claimed it, else the oldest.
func (p *pass) holder(ctx context.Context) (*v1alpha1.Worker, error) {
	if len(p.world.Groups) > 0 {
		return p.worker, nil
	}
	var workers v1alpha1.WorkerList
	if err := list(ctx, p.reader, p.key.Namespace, &workers); err != nil || len(workers.Items) == 0 {
		return p.worker, err
	}
	rank := func(w *v1alpha1.Worker) int {
		hasChildren := slices.ContainsFunc(p.world.Foreign, func(g *world.Group) bool { return world.Owns(w, g.MD) }) ||
			p.installation.Deployment != nil && world.Owns(w, p.installation.Deployment)
		return slices.Index([]bool{hasChildren, controllerutil.ContainsFinalizer(w, v1alpha1.Finalizer), true}, true)
	}
	first := slices.MinFunc(workers.Items, func(a, b v1alpha1.Worker) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return &first, nil
}

// machines returns the Worker's machines, with those whose MD has gone before them.
func (p *pass) machines() (machines []world.Machine) {
	for _, g := range p.world.Groups {
		machines = slices.AppendSeq(machines, g.Machines())
	}
	for _, machine := range p.world.Loose {
		if class := p.world.Classes[machine.Spec.Class.Name]; class != nil && world.Owns(p.worker, class) {
			machines = append(machines, machine)
		}
	}
	return machines
}
