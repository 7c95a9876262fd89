// Package observe reads what one pass needs of a Worker's namespace.
package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/autoscaler"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Source says where a pass has read its objects.
type Source int

const (
	// FromCache is cheap, and may trail the cluster.
	FromCache Source = iota
	// FromAPIServer is what a write or a verdict must rest on.
	FromAPIServer
)

// Readers are the two ways to read the control cluster.
type Readers struct{ Cache, Uncached client.Reader }

// Of returns the reader of a source.
func (r Readers) Of(source Source) client.Reader {
	if source == FromAPIServer {
		return r.Uncached
	}
	return r.Cache
}

// Seen is one look at a Worker and its objects.
type Seen struct {
	Source Source
	Now    time.Time
	// Worker has its defaults, so its spec must never be written back.
	Worker       *v1alpha1.Worker
	Backend      providers.Backend
	World        *world.World
	Installation mcm.Installation
	Autoscaler   autoscaler.Installation
}

// Deleting reports whether the Worker is being deleted.
func (s *Seen) Deleting() bool { return s.Worker.DeletionTimestamp != nil }

// Managed reports whether Furrow deploys the Worker's MCM.
func (s *Seen) Managed() bool {
	return s.Worker.Spec.MachineController.Mode == v1alpha1.MachineControllerManaged
}

// Machines returns the Worker's machines, with those whose MD has gone before them.
func (s *Seen) Machines() (machines []world.Machine) {
	for _, g := range s.World.Groups {
		machines = slices.AppendSeq(machines, g.Machines())
	}
	for _, machine := range s.World.Loose {
		if s.OwnsClass(machine.Spec.Class.Name) {
			machines = append(machines, machine)
		}
	}
	return machines
}

// OwnsClass reports whether a class of that name exists and is the Worker's.
func (s *Seen) OwnsClass(name string) bool {
	class := s.World.Classes[name]
	return class != nil && world.Owns(s.Worker, class)
}

// OwnClasses returns the Worker's classes.
func (s *Seen) OwnClasses() (classes []client.Object) {
	for name, class := range s.World.Classes {
		if s.OwnsClass(name) {
			classes = append(classes, class)
		}
	}
	return classes
}

// Objects reads MCM's objects, causes before their effects. So whatever MCM does
// between two lists shows as work that is still to come, never as work that is done.
func Objects(ctx context.Context, reader client.Reader, namespace string) (world.Objects, error) {
	var (
		deployments machinev1.MachineDeploymentList
		sets        machinev1.MachineSetList
		machines    machinev1.MachineList
		classes     machinev1.MachineClassList
	)
	err := List(ctx, reader, namespace, &deployments, &sets, &machines, &classes)
	return world.Objects{Deployments: deployments.Items, Sets: sets.Items, Machines: machines.Items, Classes: classes.Items}, err
}

// List fills lists in order. Their items may be a cache's own, so they must not be changed.
func List(ctx context.Context, reader client.Reader, namespace string, lists ...client.ObjectList) error {
	for _, into := range lists {
		if err := reader.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("reading the %T: %w", into, err)
		}
	}
	return nil
}
