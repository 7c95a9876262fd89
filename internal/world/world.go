// Package world links MCM's objects in one namespace into groups, as MCM itself does.
package world

import (
	"cmp"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Objects are all of MCM's objects in a namespace, whoever owns them. They may
// be shared with a cache, so nothing changes them.
type Objects struct {
	Classes     []machinev1.MachineClass
	Deployments []machinev1.MachineDeployment
	Sets        []machinev1.MachineSet
	Machines    []machinev1.Machine
}

// World is what one Worker finds in its namespace.
type World struct {
	// Groups are the Worker's own, oldest first.
	Groups []*Group
	// Foreign are the groups of others.
	Foreign []*Group
	// Classes holds every class by name.
	Classes map[string]*machinev1.MachineClass
	// Loose are machines of no group, and Kept those of them that the Worker keeps for a look, oldest first.
	Loose, Kept []Machine
}

// Size counts the machines of the Worker's groups.
func (w *World) Size() (machines int) {
	for _, group := range w.Groups {
		machines += len(group.Strays)
		for _, set := range group.Sets {
			machines += len(set.Live) + len(set.Terminating)
		}
	}
	return machines
}

// Owns reports whether an object is a child of the Worker.
func Owns(worker *v1alpha1.Worker, object metav1.Object) bool {
	uid, marked := object.GetAnnotations()[v1alpha1.AnnotationOwnerUID]
	return marked && uid == string(worker.UID)
}

// Claim marks an object as a child of the Worker.
func Claim(worker *v1alpha1.Worker, meta *metav1.ObjectMeta) {
	metav1.SetMetaDataLabel(meta, v1alpha1.LabelWorker, worker.Name)
	metav1.SetMetaDataAnnotation(meta, v1alpha1.AnnotationOwnerUID, string(worker.UID))
}

// ClusterOf returns what a class records of the cluster that its VMs belong to.
func ClusterOf(worker *v1alpha1.Worker) string {
	return strings.Join([]string{worker.Spec.Type, worker.Spec.Region, worker.Spec.ClusterID}, "/")
}

// Link sorts the objects into groups.
func Link(worker *v1alpha1.Worker, objects Objects) *World {
	w := &World{Classes: make(map[string]*machinev1.MachineClass, len(objects.Classes))}
	for i := range objects.Classes {
		w.Classes[objects.Classes[i].Name] = &objects.Classes[i]
	}
	groups := make([]*Group, len(objects.Deployments))
	for i := range objects.Deployments {
		groups[i] = NewGroup(&objects.Deployments[i])
	}
	slices.SortFunc(groups, func(a, b *Group) int { return byAge(&a.MD.ObjectMeta, &b.MD.ObjectMeta) })
	w.Loose = linkMachines(groups, linkSets(groups, objects.Sets), objects.Machines)
	for _, machine := range w.Loose {
		// Not by the UID, so that a Worker that was restored, or has adopted the class, deletes them too.
		class := w.Classes[machine.Class()]
		if machine.Kept() && (machine.Labels[v1alpha1.LabelWorker] == worker.Name || class != nil && Owns(worker, class)) {
			w.Kept = append(w.Kept, machine)
		}
	}
	for _, group := range groups {
		if Owns(worker, group.MD) {
			w.Groups = append(w.Groups, group)
		} else {
			w.Foreign = append(w.Foreign, group)
		}
	}
	return w
}

func linkSets(groups []*Group, objects []machinev1.MachineSet) []*Set {
	byUID := make(map[types.UID]*Group, len(groups))
	for _, group := range groups {
		byUID[group.MD.UID] = group
	}
	sets := make([]*Set, len(objects))
	for i := range objects {
		sets[i] = &Set{MachineSet: &objects[i]}
	}
	slices.SortFunc(sets, func(a, b *Set) int { return byAge(&a.ObjectMeta, &b.ObjectMeta) })
	groupSelecting := selecting(groups, (*Group).selector)
	for _, set := range sets {
		var group *Group
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil {
			group = byUID[owner.UID]
		} else {
			group = groupSelecting(set.Labels)
		}
		if group != nil {
			set.linked = true
			group.Sets = append(group.Sets, set)
		}
	}
	return sets
}

func linkMachines(groups []*Group, sets []*Set, objects []machinev1.Machine) (loose []Machine) {
	byUID := make(map[types.UID]*Set, len(sets))
	for _, set := range sets {
		byUID[set.UID] = set
	}
	machines := make([]Machine, len(objects))
	for i := range objects {
		machines[i] = Machine{Machine: &objects[i]}
	}
	slices.SortFunc(machines, func(a, b Machine) int { return byAge(&a.ObjectMeta, &b.ObjectMeta) })
	groupSelecting := selecting(groups, (*Group).selector)
	setSelecting := selecting(sets, func(s *Set) *metav1.LabelSelector { return s.Spec.Selector })
	for _, machine := range machines {
		var set *Set
		var group *Group
		if owner := metav1.GetControllerOfNoCopy(machine); owner == nil {
			// A restored machine has no owner until MCM claims it by its labels.
			set = setSelecting(machine.Labels)
		} else if set = byUID[owner.UID]; set == nil {
			group = groupSelecting(machine.Labels)
		}
		switch {
		case set != nil && set.linked:
			set.add(machine)
		case group != nil:
			group.Strays = append(group.Strays, machine)
		default:
			loose = append(loose, machine)
		}
	}
	return loose
}

// selecting returns a search for the first parent that selects some labels.
// After a restore every child needs one, so each selector is parsed only once.
func selecting[T any](parents []*T, selectorOf func(*T) *metav1.LabelSelector) func(labels.Set) *T {
	var selectors []labels.Selector
	return func(child labels.Set) *T {
		for i, parent := range parents {
			if i == len(selectors) {
				selector, err := metav1.LabelSelectorAsSelector(selectorOf(parent))
				if err != nil || selector.Empty() {
					selector = labels.Nothing()
				}
				selectors = append(selectors, selector)
			}
			if selectors[i].Matches(child) {
				return parent
			}
		}
		return nil
	}
}

func byAge(a, b *metav1.ObjectMeta) int {
	if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
		return order
	}
	return cmp.Compare(a.Name, b.Name)
}
