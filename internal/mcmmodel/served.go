package mcmmodel

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Play lets the model do all that it can with a namespace of a real API server, and reports whether that was
// anything. If somebody else writes meanwhile, it fails with a conflict, and the next call goes on from there.
func (m *Model) Play(ctx context.Context, c client.Client, namespace string, now time.Time) (acted bool, _ error) {
	var (
		classes     machinev1.MachineClassList
		deployments machinev1.MachineDeploymentList
		sets        machinev1.MachineSetList
		machines    machinev1.MachineList
	)
	// A class is written before the MD that names it, so it is read after.
	for _, list := range []client.ObjectList{&deployments, &sets, &machines, &classes} {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return false, err
		}
	}
	version := m.Version
	m.Now, m.Classes, m.Deployments, m.Sets, m.Machines = now.Truncate(time.Second), classes.Items, deployments.Items, sets.Items, machines.Items
	for changed := true; changed; {
		changed = m.Step()
	}
	s := server{ctx, c, map[types.UID]types.UID{}}
	// The sets come first, so that no MD says that it is observed before they are as it asks.
	err := store(s, sets.Items, m.Sets)
	if err == nil {
		err = store(s, machines.Items, m.Machines)
	}
	if err == nil {
		err = store(s, deployments.Items, m.Deployments)
	}
	return m.Version != version, err
}

type server struct {
	ctx context.Context
	client.Client
	// uids maps the model's UID of a new object to the API server's.
	uids map[types.UID]types.UID
}

// store makes the API server's objects of one kind equal to the model's. It removes last, as a roll with a surge does.
func store[T any, P kind[T]](s server, stored, model []T) error {
	named := func(list []T, name string) P {
		if i := slices.IndexFunc(list, func(item T) bool { return P(&item).GetName() == name }); i >= 0 {
			return P(&list[i]).DeepCopy()
		}
		return nil
	}
	for i := range model {
		if err := put(s, named(stored, P(&model[i]).GetName()), P(&model[i])); err != nil {
			return err
		}
	}
	for i := range stored {
		if gone := P(P(&stored[i]).DeepCopy()); named(model, gone.GetName()) == nil {
			freed := s.Patch(s.ctx, gone, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			if err := errors.Join(freed, client.IgnoreNotFound(s.Delete(s.ctx, gone))); err != nil {
				return err
			}
		}
	}
	return nil
}

func put[T any, P kind[T]](s server, have, want P) error {
	next := P(want.DeepCopy())
	statusOf := func(object P) reflect.Value { return reflect.ValueOf(object).Elem().FieldByName("Status") }
	switch {
	case have == nil:
		owners := next.GetOwnerReferences()
		for o := range owners {
			if uid, isNew := s.uids[owners[o].UID]; isNew {
				owners[o].UID = uid
			}
		}
		next.SetUID("")
		next.SetResourceVersion("")
		if err := s.Create(s.ctx, next); err != nil {
			return err
		}
		s.uids[want.GetUID()] = next.GetUID()
	case equality.Semantic.DeepEqual(have, want):
		return nil
	default:
		if have.GetDeletionTimestamp() == nil && want.GetDeletionTimestamp() != nil {
			// The model's finalizer keeps it, and only the API server can set its time of deletion.
			if err := errors.Join(s.Delete(s.ctx, have), s.Get(s.ctx, client.ObjectKeyFromObject(have), have)); err != nil {
				return err
			}
			next.SetDeletionTimestamp(have.GetDeletionTimestamp())
			next.SetDeletionGracePeriodSeconds(have.GetDeletionGracePeriodSeconds())
			next.SetAnnotations(have.GetAnnotations())
		}
		next.SetResourceVersion(have.GetResourceVersion())
		// The API server works as hard for a write that changes nothing.
		if statusOf(next).Set(statusOf(have)); !equality.Semantic.DeepEqual(have, next) {
			if err := s.Update(s.ctx, next); err != nil {
				return err
			}
		}
	}
	statusOf(next).Set(statusOf(want))
	return s.Status().Update(s.ctx, next)
}
