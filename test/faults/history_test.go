package faults_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

type kind string

// watched are the kinds that the worker controller watches and caches.
var watched = []kind{
	"Worker", "Secret", "MachineClass", "MachineDeployment", "MachineSet", "Machine", "Deployment", "ServiceAccount", "Role", "RoleBinding",
}

func kindOf(object client.Object) kind { return kind(reflect.TypeOf(object).Elem().Name()) }

// state is a namespace at one moment, with each kind's objects oldest first. Nothing in it is ever changed.
type state map[kind][]client.Object

func all[T client.Object](s state) (objects []T) {
	var none T
	for _, object := range s[kindOf(none)] {
		objects = append(objects, object.(T))
	}
	return objects
}

// find returns an object, or nil.
func find[T client.Object](s state, name string) (found T) {
	found, _ = s.get(kindOf(found), name).(T)
	return found
}

func (s state) get(of kind, name string) client.Object {
	if i := s.index(of, name); i >= 0 {
		return s[of][i]
	}
	return nil
}

func (s state) index(of kind, name string) int {
	return slices.IndexFunc(s[of], func(object client.Object) bool { return object.GetName() == name })
}

// with returns the state in which an object is as given, or gone for nil.
func (s state) with(of kind, name string, object client.Object) state {
	next, objects := state{}, slices.Clone(s[of])
	switch i := s.index(of, name); {
	case i >= 0 && object == nil:
		objects = slices.Delete(objects, i, i+1)
	case i >= 0:
		objects[i] = object
	case object != nil:
		objects = append(objects, object)
	}
	maps.Copy(next, s)
	next[of] = objects
	return next
}

type actor string

const (
	furrow actor = "Furrow"
	mcm    actor = "MCM"
	user   actor = "user"
)

// write is one request that the API server accepted, and the states around it.
type write struct {
	by            actor
	verb          string
	kind          kind
	name          string
	before, after state
}

func (w write) String() string { return fmt.Sprintf("%s: %s %s %s", w.by, w.verb, w.kind, w.name) }

// history holds every write to a namespace. All of them pass through its clients, one at a time.
type history struct {
	writes []write
	// changes counts those that changed something. A pass on a stale view repeats a routine write, to no effect.
	changes int
	// written is called after each.
	written func(write)
}

// at returns the state after a number of writes.
func (h *history) at(count int) state {
	if count == 0 {
		return nil
	}
	return h.writes[count-1].after
}

func (h *history) now() state { return h.at(len(h.writes)) }

// request sends one write with the given object, which then holds the server's answer.
type request func(client.Object) error

// client returns a client that records its writes. Each goes through around, which may break it.
func (h *history) client(by actor, around func(client.Object, request) error) client.WithWatch {
	send := func(ctx context.Context, verb string, object client.Object, do request) error {
		return around(object, func(object client.Object) error {
			if err := do(object); err != nil {
				return err
			}
			return h.record(ctx, by, verb, object)
		})
	}
	return interceptor.NewClient(env.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return send(ctx, "create", o, func(o client.Object) error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			return send(ctx, "update", o, func(o client.Object) error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return send(ctx, "patch", o, func(o client.Object) error { return c.Patch(ctx, o, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return send(ctx, "delete", o, func(o client.Object) error { return c.Delete(ctx, o, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object, opts ...client.SubResourceUpdateOption) error {
			return send(ctx, name, o, func(o client.Object) error { return c.SubResource(name).Update(ctx, o, opts...) })
		},
	})
}

func unbroken(object client.Object, send request) error { return send(object) }

func (h *history) record(ctx context.Context, by actor, verb string, answer client.Object) error {
	object := copyOf(answer)
	// The answer does not say whether the object is still there.
	if verb == "delete" || object.GetDeletionTimestamp() != nil {
		if err := env.Client.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
			object = nil
		} else if err != nil {
			return err
		}
	}
	if object != nil {
		object.SetManagedFields(nil)
	}
	w := write{by: by, verb: verb, kind: kindOf(answer), name: answer.GetName(), before: h.now()}
	w.after = w.before.with(w.kind, w.name, object)
	if before := w.before.get(w.kind, w.name); before == nil || object == nil || before.GetResourceVersion() != object.GetResourceVersion() {
		h.changes++
	}
	h.writes = append(h.writes, w)
	h.written(w)
	return nil
}

func copyOf[T client.Object](object T) T { return object.DeepCopyObject().(T) }
