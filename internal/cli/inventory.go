package cli

import (
	"context"
	"fmt"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// worldOf reads the groups of a Worker's namespace, and no classes.
func (c *cluster) worldOf(ctx context.Context, worker *v1alpha1.Worker) (*world.World, error) {
	objects, err := c.groupObjects(ctx, worker.Namespace)
	if err != nil {
		return nil, err
	}
	return world.Link(worker, objects), nil
}

// worldWithClasses is worldOf for a command that shows revisions.
func (c *cluster) worldWithClasses(ctx context.Context, worker *v1alpha1.Worker) (*world.World, error) {
	objects, err := c.groupObjects(ctx, worker.Namespace)
	if err != nil {
		return nil, err
	}
	var classes machinev1.MachineClassList
	if err := c.List(ctx, &classes, client.InNamespace(worker.Namespace)); err != nil {
		return nil, fmt.Errorf("reading the machine classes: %w", err)
	}
	objects.Classes = classes.Items
	return world.Link(worker, objects), nil
}

func (c *cluster) groupObjects(ctx context.Context, namespace string) (world.Objects, error) {
	var (
		deployments machinev1.MachineDeploymentList
		sets        machinev1.MachineSetList
		machines    machinev1.MachineList
	)
	for _, list := range []client.ObjectList{&deployments, &sets, &machines} {
		// A person who may not list the sets still gets the groups, since a machine whose set is unknown is linked by its labels.
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil && (list != &sets || !apierrors.IsForbidden(err)) {
			return world.Objects{}, fmt.Errorf("reading the machines: %w", err)
		}
	}
	return world.Objects{Deployments: deployments.Items, Sets: sets.Items, Machines: machines.Items}, nil
}
