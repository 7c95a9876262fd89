package gardener

import (
	"context"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// list reads all objects of a kind in the Worker's namespace, past the cache.
func (p *pass) list(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if err := p.live.List(ctx, into, append(opts, client.InNamespace(p.worker.Namespace))...); err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	return nil
}

func (p *pass) readDeployments(ctx context.Context) ([]machinev1.MachineDeployment, error) {
	var list machinev1.MachineDeploymentList
	err := p.list(ctx, &list)
	return list.Items, err
}

func (p *pass) readClasses(ctx context.Context) ([]machinev1.MachineClass, error) {
	var list machinev1.MachineClassList
	err := p.list(ctx, &list)
	return list.Items, err
}

// unowned returns the MachineDeployments that the inner Worker has yet to adopt.
// Like the generic actuator, a new Worker claims the whole namespace.
func (p *pass) unowned(deployments []machinev1.MachineDeployment) []machinev1.MachineDeployment {
	if p.inner == nil {
		return deployments
	}
	return slices.DeleteFunc(slices.Clone(deployments), func(deployment machinev1.MachineDeployment) bool {
		return deployment.Labels[v1alpha1.LabelPool] == "" || deployment.Annotations[v1alpha1.AnnotationOwnerUID] == string(p.inner.UID)
	})
}

// fleet is the MachineSets and Machines of a namespace.
type fleet struct {
	sets     []machinev1.MachineSet
	machines []metav1.PartialObjectMetadata
}

func (p *pass) readFleet(ctx context.Context) (fleet, error) {
	var sets machinev1.MachineSetList
	if err := p.list(ctx, &sets); err != nil {
		return fleet{}, err
	}
	var machines metav1.PartialObjectMetadataList
	machines.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("MachineList"))
	err := p.list(ctx, &machines)
	for i := range machines.Items {
		machines.Items[i].SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("Machine"))
	}
	return fleet{sets: sets.Items, machines: machines.Items}, err
}

// rolling is true if a MachineDeployment has a Machine from another template, or a set that would make one.
func (f fleet) rolling(deployment *machinev1.MachineDeployment) bool {
	return slices.ContainsFunc(f.sets, func(set machinev1.MachineSet) bool {
		if !metav1.IsControlledBy(&set, deployment) || sameMachines(set.Spec.Template, deployment.Spec.Template) {
			return false
		}
		return set.Spec.Replicas > 0 || slices.ContainsFunc(f.machines, func(machine metav1.PartialObjectMetadata) bool {
			return metav1.IsControlledBy(&machine, &set)
		})
	})
}

// sameMachines compares the parts of two templates for which MCM rolls.
func sameMachines(a, b machinev1.MachineTemplateSpec) bool {
	return a.Spec.Class.Name == b.Spec.Class.Name && maps.Equal(a.Annotations, b.Annotations) && maps.Equal(ownLabels(a), ownLabels(b))
}

// ownLabels returns a template's labels without the one that MCM adds for each set.
func ownLabels(template machinev1.MachineTemplateSpec) map[string]string {
	labels := maps.Clone(template.Labels)
	delete(labels, machinev1.DefaultMachineDeploymentUniqueLabelKey)
	return labels
}
