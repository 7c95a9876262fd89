package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// group is a MachineDeployment with its machines.
type group struct {
	*machinev1.MachineDeployment
	machines []*machinev1.Machine
}

func (g group) pool() string { return g.Labels[v1alpha1.LabelPool] }

func owns(worker *v1alpha1.Worker, object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha1.AnnotationOwnerUID] == string(worker.UID)
}

// groups returns every MachineDeployment of the namespace, whoever owns it.
func (c *cluster) groups(ctx context.Context) ([]group, error) {
	var deployments machinev1.MachineDeploymentList
	var machines machinev1.MachineList
	for _, objects := range []client.ObjectList{&deployments, &machines} {
		if err := c.List(ctx, objects, client.InNamespace(c.namespace)); err != nil {
			return nil, fmt.Errorf("reading the machines: %w", err)
		}
	}
	groups, selectors := make([]group, len(deployments.Items)), make([]labels.Selector, len(deployments.Items))
	for i := range groups {
		groups[i].MachineDeployment = &deployments.Items[i]
		selectors[i], _ = metav1.LabelSelectorAsSelector(groups[i].Spec.Selector) // An invalid one is nil.
	}
	bySet := map[types.UID]int{}
	for i := range machines.Items {
		machine := &machines.Items[i]
		set := machine.UID
		if owner := metav1.GetControllerOfNoCopy(machine); owner != nil {
			set = owner.UID
		}
		at, known := bySet[set]
		if !known {
			at = slices.IndexFunc(selectors, func(s labels.Selector) bool { return s != nil && !s.Empty() && s.Matches(labels.Set(machine.Labels)) })
			bySet[set] = at
		}
		if at >= 0 {
			groups[at].machines = append(groups[at].machines, machine)
		}
	}
	return groups, nil
}

func (c *cluster) groupsOf(ctx context.Context, worker *v1alpha1.Worker) ([]group, error) {
	groups, err := c.in(worker.Namespace).groups(ctx)
	return slices.DeleteFunc(groups, func(g group) bool { return !owns(worker, g) }), err
}

// asks reports whether an annotation that is a request is set.
func asks(object metav1.Object, annotation string) bool {
	value, set := object.GetAnnotations()[annotation]
	return set && !strings.EqualFold(value, "false")
}

func terminating(machine *machinev1.Machine) bool {
	return machine.DeletionTimestamp != nil || machine.Status.CurrentStatus.Phase == machinev1.MachineTerminating
}

// revisions reads what Furrow has recorded on the classes.
type revisions map[string]metav1.Object

func (c *cluster) revisions(ctx context.Context) (revisions, error) {
	var classes machinev1.MachineClassList
	if err := c.List(ctx, &classes, client.InNamespace(c.namespace)); err != nil {
		return nil, fmt.Errorf("reading the machine classes: %w", err)
	}
	byName := revisions{}
	for i := range classes.Items {
		byName[classes.Items[i].Name] = &classes.Items[i]
	}
	return byName, nil
}

func (r revisions) annotation(class, key string) string {
	if object := r[class]; object != nil {
		return object.GetAnnotations()[key]
	}
	return ""
}

// outdated reports whether a class is behind its pool. A fallback has revisions
// of its own: its class is wanted if it differs from the wanted one only in the kind of machine.
func (r revisions) outdated(class string, fallback bool, pool *v1alpha1.PoolStatus) bool {
	if pool.Outdated == 0 || r.annotation(class, v1alpha1.AnnotationRevision) == pool.Revision {
		return false
	}
	for other := range r {
		if fallback && r.annotation(other, v1alpha1.AnnotationRevision) == pool.Revision {
			return !maps.EqualFunc(r.besideKind(class), r.besideKind(other), slices.Equal)
		}
	}
	return true
}

func (r revisions) besideKind(class string) (inputs map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(r.annotation(class, v1alpha1.AnnotationInputs)), &inputs) // Unreadable inputs equal no wanted ones.
	delete(inputs, "machineType")
	delete(inputs, "capacityType")
	return inputs
}
