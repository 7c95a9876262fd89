package actuator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const pageSize = 500

// prepare observes and decides, and writes nothing. It returns nil for a Worker that is gone.
func (a *Actuator) prepare(ctx context.Context, key types.NamespacedName, fresh bool) (*pass, error) {
	p := &pass{Actuator: a, key: key, reader: a.options.Client, fresh: fresh, worker: &v1alpha1.Worker{}, now: time.Now()}
	if fresh {
		p.reader = a.options.Fresh
	}
	if err := p.reader.Get(ctx, key, p.worker); apierrors.IsNotFound(err) {
		a.forget(key)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Worker: %w", err)
	}
	p.worker.Default()
	p.memory, p.backend = a.remember(key, p.worker.UID), backendFor(a.options.Backends, p.worker)
	p.keeper = &secrets.Keeper{
		Client: a.options.Client, Fresh: a.options.Fresh, Worker: p.worker, Backend: p.backend,
		Memory: &p.memory.secrets, Wake: func() { a.options.Wake(key) },
	}
	objects, err := listObjects(ctx, p.reader, key.Namespace, fresh)
	if err != nil {
		return nil, err
	}
	p.world = world.Link(p.worker, objects)
	if p.installation, err = mcm.Observe(ctx, p.reader, p.worker); err != nil {
		return nil, err
	}
	return p, p.decide(ctx)
}

// listObjects reads causes before their effects. So whatever MCM does in
// between shows as work that is still to come, never as work that is done.
func listObjects(ctx context.Context, reader client.Reader, namespace string, paged bool) (objects world.Objects, err error) {
	from := source{reader, namespace, paged}
	if objects.Deployments, err = list(ctx, from, func(l *machinev1.MachineDeploymentList) []machinev1.MachineDeployment { return l.Items }); err != nil {
		return objects, err
	}
	if objects.Sets, err = list(ctx, from, func(l *machinev1.MachineSetList) []machinev1.MachineSet { return l.Items }); err != nil {
		return objects, err
	}
	if objects.Machines, err = list(ctx, from, func(l *machinev1.MachineList) []machinev1.Machine { return l.Items }); err != nil {
		return objects, err
	}
	objects.Classes, err = list(ctx, from, func(l *machinev1.MachineClassList) []machinev1.MachineClass { return l.Items })
	return objects, err
}

type source struct {
	reader    client.Reader
	namespace string
	// paged is false for a cache, which would cut the list short.
	paged bool
}

func list[L, T any, P interface {
	*L
	client.ObjectList
}](ctx context.Context, from source, items func(P) []T) (all []T, _ error) {
	options := &client.ListOptions{Namespace: from.namespace, UnsafeDisableDeepCopy: new(true)}
	if from.paged {
		options.Limit = pageSize
	}
	for {
		page := P(new(L))
		if err := from.reader.List(ctx, page, options); err != nil {
			return nil, fmt.Errorf("reading the %T: %w", page, err)
		}
		if !from.paged {
			return items(page), nil
		}
		if all, options.Continue = append(all, items(page)...), page.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}

// holder returns the Worker that the namespace belongs to: the one with
// children there, else the first to have claimed it, else the oldest.
func (p *pass) holder(ctx context.Context) (*v1alpha1.Worker, error) {
	if len(p.world.Groups) > 0 {
		return p.worker, nil
	}
	workers, err := list(ctx, source{p.reader, p.key.Namespace, p.fresh}, func(l *v1alpha1.WorkerList) []v1alpha1.Worker { return l.Items })
	if err != nil || len(workers) == 0 {
		return p.worker, err
	}
	rank := func(w *v1alpha1.Worker) int {
		hasChildren := slices.ContainsFunc(p.world.Foreign, func(g *world.Group) bool { return world.Owns(w, g.MD) }) ||
			p.installation.Deployment != nil && world.Owns(w, p.installation.Deployment)
		return slices.Index([]bool{hasChildren, controllerutil.ContainsFinalizer(w, v1alpha1.Finalizer), true}, true)
	}
	first := slices.MinFunc(workers, func(a, b v1alpha1.Worker) int {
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
