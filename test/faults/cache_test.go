package faults_test

import (
	"context"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cache stands where the manager has its informers. Like theirs, its view of
// each kind is some state of the past, and does not see a pass's own writes.
type cache struct {
	client.Client
	history *history
	// seen is how many of the history's writes each kind's view reflects.
	seen map[kind]int
	// held are the kinds that receive no events.
	held map[kind]bool
}

// show moves a kind's view, forward or backward, and reports whether that raises an event.
func (c *cache) show(of kind, count int) (event bool) {
	for _, w := range c.history.writes[min(c.seen[of], count):max(c.seen[of], count)] {
		event = event || w.kind == of
	}
	c.seen[of] = count
	return event
}

// catchUp brings every view up to date that is not held, and reports whether that raises an event.
func (c *cache) catchUp() (event bool) {
	for _, of := range watched {
		event = !c.held[of] && c.show(of, len(c.history.writes)) || event
	}
	return event
}

func (c *cache) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return c.view().Get(ctx, key, into)
}

func (c *cache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	// All runs share the Nodes' cluster and the Worker's name, so the actuator looks for the other runs' Machines.
	if _, ofMachines := into.(*machinev1.MachineList); ofMachines && new(client.ListOptions).ApplyOptions(opts).Namespace == "" {
		return env.Client.List(ctx, into, opts...)
	}
	return c.view().List(ctx, into, opts...)
}

func (c *cache) view() view {
	return func(of kind) []client.Object { return c.history.at(c.seen[of])[of] }
}
