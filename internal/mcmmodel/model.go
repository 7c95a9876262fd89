// Package mcmmodel is a small model of machine-controller-manager, for tests
// that need thousands of rolls. Its controllers run one step at a time, when
// the caller says so. A test holds it to a trace of the real MCM.
//
// It counts machines directly, where MCM reads counters that lag. So it shows
// MCM's rare overshoot only when asked to, and any other overshoot is Furrow's.
package mcmmodel

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const finalizer = "machine.sapcloud.io/machine-controller-manager"

// Two steps of a deletion, as MCM writes them into a Machine's last operation.
const (
	stepBeforeDrain = "Set machine status to termination. Now, getting VM Status"
	stepDrain       = "Initiate node drain"
)

// ErrConflict is returned for a write to an object that has changed, has gone or exists already.
var ErrConflict = errors.New("the object is not as it was read")

// Model is one namespace. It replaces an object and never changes one, so a
// clone of its slices is a snapshot.
type Model struct {
	Now         time.Time
	Classes     []machinev1.MachineClass
	Deployments []machinev1.MachineDeployment
	Sets        []machinev1.MachineSet
	Machines    []machinev1.Machine
	// Cloud says what becomes of a VM of a class. If nil, every VM joins.
	Cloud func(*machinev1.MachineClass) Fate
	// NodePrefix keeps apart the Nodes of several models that share a cluster.
	NodePrefix string
	// Leased says whether an admission policy keeps MCM from a deleted machine's drain. If nil, there is no such policy.
	Leased func(*machinev1.Machine) bool
	// Drain tries to empty a deleted machine's node, and says whether it did. If nil, every drain ends at once.
	Drain func(*machinev1.Machine) bool
	// CutOff names the Unknown machines that last their health timeout. Any other fails at its next step, which keeps most stories short.
	CutOff map[string]bool
	// Overshoot raises a set by one too many, as MCM does when it syncs again before its counters have moved.
	Overshoot bool

	// Version counts the changes.
	Version int
	// Overshot counts the times that Overshoot has taken effect.
	Overshot int
	// lagging names the MD whose set was just raised, and whose next sync misses one machine.
	lagging string
}

// Fate is what becomes of a new VM.
type Fate int

// The fates.
const (
	Joins Fate = iota
	NeverJoins
	SoldOut
)

// Write makes a client's change: a creation has no before, and a deletion no
// after. It fails unless the object is still as before has it.
func (m *Model) Write(before, after client.Object) error {
	object := after
	if object == nil {
		object = before
	}
	switch object.(type) {
	case *machinev1.MachineClass:
		return write(m, &m.Classes, before, after)
	case *machinev1.MachineDeployment:
		if old, next := as[machinev1.MachineDeployment](before), as[machinev1.MachineDeployment](after); old != nil && next != nil && !sameSpec(old, next) {
			next.Generation = old.Generation + 1
		}
		return write(m, &m.Deployments, before, after)
	case *machinev1.MachineSet:
		return write(m, &m.Sets, before, after)
	case *machinev1.Machine:
		return write(m, &m.Machines, before, after)
	default:
		return fmt.Errorf("the model has no %T", object)
	}
}

func sameSpec(a, b *machinev1.MachineDeployment) bool {
	return reflect.DeepEqual(&a.Spec, &b.Spec) || equality.Semantic.DeepEqual(&a.Spec, &b.Spec)
}

type kind[T any] interface {
	*T
	client.Object
	DeepCopy() *T
}

func as[T any, P kind[T]](object client.Object) P {
	typed, _ := object.(P)
	return typed
}

func index[T any, P kind[T]](list []T, name string) int {
	for i := range list {
		if P(&list[i]).GetName() == name {
			return i
		}
	}
	return -1
}

func write[T any, P kind[T]](m *Model, list *[]T, before, after client.Object) error {
	if before == nil {
		if index[T, P](*list, after.GetName()) >= 0 {
			return ErrConflict
		}
		create(m, list, P(as[T, P](after).DeepCopy()))
		return nil
	}
	if i := index[T, P](*list, before.GetName()); i < 0 || P(&(*list)[i]).GetResourceVersion() != before.GetResourceVersion() {
		return ErrConflict
	}
	if after == nil {
		remove[T, P](m, list, before.GetName())
	} else {
		update(m, list, before.GetName(), func(object P) { *object = *as[T, P](after).DeepCopy() })
	}
	return nil
}

func create[T any, P kind[T]](m *Model, list *[]T, object P) {
	m.Version++
	object.SetUID(types.UID("uid-" + strconv.Itoa(m.Version)))
	object.SetResourceVersion(strconv.Itoa(m.Version))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.NewTime(m.Now))
	*list = append(slices.Clip(*list), *object)
}

// update changes a copy of an object, and drops one that is deleted and has no finalizer left.
func update[T any, P kind[T]](m *Model, list *[]T, name string, change func(P)) {
	i := index[T, P](*list, name)
	if i < 0 {
		return
	}
	object := P(P(&(*list)[i]).DeepCopy())
	if change(object); reflect.DeepEqual(&(*list)[i], (*T)(object)) {
		return
	}
	m.Version++
	object.SetResourceVersion(strconv.Itoa(m.Version))
	*list = slices.Clone(*list)
	if (*list)[i] = *object; object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 {
		*list = slices.Delete(*list, i, i+1)
	}
}

func remove[T any, P kind[T]](m *Model, list *[]T, name string) {
	update(m, list, name, func(object P) {
		if object.GetDeletionTimestamp() == nil {
			object.SetDeletionTimestamp(new(metav1.NewTime(m.Now)))
		}
	})
}

// Sync runs the manager's controllers until they have nothing to do. No machine moves on.
func (m *Model) Sync() {
	for version := -1; version != m.Version; {
		version = m.Version
		for _, md := range m.Deployments {
			m.SyncDeployment(md.Name)
		}
		for _, set := range m.Sets {
			m.SyncSet(set.Name)
		}
	}
}

// Step syncs, and then moves every machine on by one phase. It reports whether anything changed.
func (m *Model) Step() bool {
	version := m.Version
	m.Sync()
	for _, machine := range m.Machines {
		m.StepMachine(machine.Name)
	}
	return version != m.Version
}
