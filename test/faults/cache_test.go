package faults_test

import (
	"context"
	"reflect"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

func (c *cache) view(into runtime.Object) (objects []client.Object, _ error) {
	gvk, err := c.GroupVersionKindFor(into)
	of := kind(strings.TrimSuffix(gvk.Kind, "List"))
	for _, object := range c.history.at(c.seen[of])[of] {
		if of == "Secret" {
			partial := meta.AsPartialObjectMetadata(object)
			partial.Annotations, partial.TypeMeta = nil, metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
			object = partial
		}
		objects = append(objects, object)
	}
	return objects, err
}

func (c *cache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	objects, err := c.view(into)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetName() == key.Name {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(copyOf(object)).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (c *cache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	// All runs share the Nodes' cluster and the Worker's name, so the actuator looks for the other runs' Machines.
	if _, ofMachines := into.(*machinev1.MachineList); ofMachines && new(client.ListOptions).ApplyOptions(opts).Namespace == "" {
		return env.Client.List(ctx, into, opts...)
	}
	objects, err := c.view(into)
	if err != nil {
		return err
	}
	selector := new(client.ListOptions).ApplyOptions(opts).LabelSelector
	var items []runtime.Object
	for _, object := range objects {
		if selector == nil || selector.Matches(labels.Set(object.GetLabels())) {
			items = append(items, copyOf(object))
		}
	}
	return meta.SetList(into, items)
}
