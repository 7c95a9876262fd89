package plan

import (
	"errors"
	"fmt"
	"maps"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/internal/world"
)

// FirstObjects returns the classes and MDs that a Worker gets in an empty namespace. It ignores in.World.
func FirstObjects(in Input) (objects world.Objects, err error) {
	in.World, in.Target, in.Standstill = world.Link(in.Worker, world.Objects{}), anyVersion, nil
	for _, pool := range Make(in).Pools {
		if stall := pool.Standing.Stall; stall != nil {
			return objects, errors.New(stall.Message)
		}
		for _, write := range pool.Writes {
			switch object := write.After.(type) {
			case *machinev1.MachineClass:
				objects.Classes = append(objects.Classes, *object)
			case *machinev1.MachineDeployment:
				objects.Deployments = append(objects.Deployments, *object)
			}
		}
	}
	return objects, nil
}

// SettledObjects adds to FirstObjects what MCM makes of them: one set each, and new, running machines.
func SettledObjects(in Input) (world.Objects, error) {
	objects, err := FirstObjects(in)
	childOf := func(parent *metav1.ObjectMeta, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: parent.Namespace, Name: name, UID: parent.UID + "/" + types.UID(name), CreationTimestamp: metav1.NewTime(in.Now),
			OwnerReferences: []metav1.OwnerReference{{Name: parent.Name, UID: parent.UID, Controller: new(true)}},
		}
	}
	for i := range objects.Deployments {
		md := &objects.Deployments[i]
		md.UID = types.UID(md.Name)
		set := machinev1.MachineSet{
			ObjectMeta: childOf(&md.ObjectMeta, md.Name),
			Spec:       machinev1.MachineSetSpec{Replicas: md.Spec.Replicas, Selector: md.Spec.Selector, Template: md.Spec.Template},
		}
		set.Annotations = maps.Clone(md.Annotations)
		objects.Sets = append(objects.Sets, set)
		for n := range md.Spec.Replicas {
			machine := machinev1.Machine{ObjectMeta: childOf(&set.ObjectMeta, fmt.Sprintf("%s-%d", set.Name, n)), Spec: md.Spec.Template.Spec}
			machine.Status.CurrentStatus.Phase = machinev1.MachineRunning
			objects.Machines = append(objects.Machines, machine)
		}
	}
	return objects, err
}
