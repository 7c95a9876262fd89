package restore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/providers"
)

// Blueprint holds the objects that a restore creates, kind by kind.
type Blueprint struct {
	Secret      *corev1.Secret
	Classes     []*machinev1.MachineClass
	Sets        []*machinev1.MachineSet
	Machines    []*machinev1.Machine
	Deployments []*machinev1.MachineDeployment

	// inner is the Worker that will adopt the objects, with its defaults.
	inner   *v1alpha1.Worker
	backend providers.Backend
}

// NewBlueprint is pure. It covers every saved MachineDeployment, even one that the spec
// has dropped, so that its nodes are drained and its VMs are not deleted as orphans.
func NewBlueprint(state State, inner *v1alpha1.Worker, backend providers.Backend) (*Blueprint, error) {
	b := &Blueprint{inner: translate.WithDefaults(inner), backend: backend, Secret: standInSecret(inner)}
	groups := translate.GroupsOf(b.inner)
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if err := b.add(name, state[name], groups[name]); err != nil {
			return nil, fmt.Errorf("MachineDeployment %s: %w", name, err)
		}
	}
	return b, nil
}

// standInSecret lets MCM delete the machines of a class whose user data is
// lost. The actuator gives the real user data to every class that may still get machines.
func standInSecret(inner *v1alpha1.Worker) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: inner.Namespace, Name: inner.Name + "-restored-user-data",
			Labels: map[string]string{constants.GardenerPurpose: constants.GardenPurposeMachineClass},
		},
		Data: map[string][]byte{"userData": []byte("# The user data of this class was not saved in the migration.\n")},
	}
}

func (b *Blueprint) add(name string, saved Deployment, g translate.Group) error {
	saved = saved.withoutLostReplicas()
	deployment := b.deployment(name, saved.Replicas, saved.current())
	key := identify(deployment, saved.current(), g)
	b.Deployments = append(b.Deployments, deployment)

	template, err := b.class(g)
	if err != nil {
		return err
	}
	record.RestoreClass(&template.ObjectMeta, b.inner, key)
	for i := range saved.MachineSets {
		set := saved.MachineSets[i].DeepCopy()
		record.RestoreRevision(&b.addClass(template, set.Spec.Template.Spec.Class.Name).ObjectMeta, set)
		set.Namespace, b.Sets = b.inner.Namespace, append(b.Sets, set)
	}
	for i := range saved.Machines {
		machine := saved.Machines[i].DeepCopy()
		b.addClass(template, machine.Spec.Class.Name)
		machine.Namespace, b.Machines = b.inner.Namespace, append(b.Machines, machine)
	}
	b.addClass(template, deployment.Spec.Template.Spec.Class.Name)
	return nil
}

// identify tells the actuator which group a MachineDeployment is and how far its roll had come, and returns the group's key.
func identify(deployment *machinev1.MachineDeployment, current *machinev1.MachineSet, g translate.Group) record.Key {
	key, ours := record.KeyOfSet(current)
	switch {
	case ours:
	case g.Pool == nil:
		// gardenlet does not save the zone. Any text will do that keeps this group apart from the others.
		key = record.Key{Pool: cmp.Or(nodeLabel(current, constants.LabelWorkerPool), deployment.Name), Zone: deployment.Name}
	default:
		key = g.Key()
		if overtaken(current, g.Pool) {
			// The actuator takes the class of an adopted MachineDeployment for up to date. With a class of another name, the due roll still happens.
			deployment.Spec.Template.Spec.Class.Name = deployment.Name + "-restored"
		}
	}
	record.RestoreDeployment(&deployment.ObjectMeta, key, current)
	if g.Pool == nil {
		record.MarkLeaving(&deployment.ObjectMeta)
	}
	deployment.Labels[constants.LabelWorkerPool] = key.Pool
	return key
}

// deployment returns a MachineDeployment with the current set's template.
// Its strategy is a placeholder, which the actuator replaces before MCM starts.
func (b *Blueprint) deployment(name string, replicas int32, current *machinev1.MachineSet) *machinev1.MachineDeployment {
	template := *current.Spec.Template.DeepCopy()
	delete(template.Labels, machinev1.DefaultMachineDeploymentUniqueLabelKey) // MCM adds this label to each set.
	return &machinev1.MachineDeployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.inner.Namespace, Name: name},
		Spec: machinev1.MachineDeploymentSpec{
			Replicas:        replicas,
			Selector:        &metav1.LabelSelector{MatchLabels: map[string]string{"name": name}},
			Template:        template,
			MinReadySeconds: current.Spec.MinReadySeconds,
			Strategy: machinev1.MachineDeploymentStrategy{
				Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
				RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
					MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
				}},
			},
		},
	}
}

// class describes a group as the spec has it now. For a group that the spec has
// dropped, the class of any other group will do, since deleting a VM takes only its region and its tags.
func (b *Blueprint) class(g translate.Group) (*machinev1.MachineClass, error) {
	if g.Pool == nil {
		if len(b.inner.Spec.Pools) == 0 {
			return nil, errors.New("the Worker has no pool from which to describe its class")
		}
		g = translate.Group{Pool: &b.inner.Spec.Pools[0], Zone: translate.ZonesOf(&b.inner.Spec.Pools[0])[0]}
	}
	described, err := g.Describe(b.backend, b.inner)
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}, "gpu": resource.Quantity{}}
	if g.Pool.NodeTemplate != nil {
		maps.Copy(capacity, g.Pool.NodeTemplate.Capacity)
	}
	return &machinev1.MachineClass{
		ObjectMeta:           metav1.ObjectMeta{Namespace: b.inner.Namespace},
		Provider:             described.Provider,
		ProviderSpec:         runtime.RawExtension{Raw: described.ProviderSpec},
		SecretRef:            &corev1.SecretReference{Namespace: b.inner.Namespace, Name: b.Secret.Name},
		CredentialsSecretRef: &corev1.SecretReference{Namespace: b.inner.Namespace, Name: string(b.inner.Spec.SecretRef.Name)},
		NodeTemplate: &machinev1.NodeTemplate{
			Capacity: capacity, InstanceType: g.Pool.MachineType, Architecture: &g.Pool.Architecture,
			Region: b.inner.Spec.Region, Zone: cmp.Or(g.Zone, b.inner.Spec.Region),
		},
	}, err
}

// addClass returns the class of that name, and adds it as a copy of the template if there is none yet.
func (b *Blueprint) addClass(template *machinev1.MachineClass, name string) *machinev1.MachineClass {
	if i := slices.IndexFunc(b.Classes, func(class *machinev1.MachineClass) bool { return class.Name == name }); i >= 0 {
		return b.Classes[i]
	}
	class := template.DeepCopy()
	class.Name, b.Classes = name, append(b.Classes, class)
	return class
}
