package gardener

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
	"github.com/furrow-dev/furrow/providers"
)

// restoredOwner stands in for the UID of the inner Worker on the old seed. It
// tells the actuator that a roll under way is one that it may carry on.
const restoredOwner = "restored"

// blueprint is the objects that a restore creates, kind by kind.
type blueprint struct {
	secret      *corev1.Secret
	classes     []*machinev1.MachineClass
	sets        []*machinev1.MachineSet
	machines    []*machinev1.Machine
	deployments []*machinev1.MachineDeployment

	// inner has its defaults.
	inner   *v1alpha1.Worker
	backend providers.Backend
}

// newBlueprint is pure. It covers every saved MachineDeployment, also one that
// the spec has dropped: its nodes are to be drained, not collected as orphans.
func newBlueprint(state map[string]savedDeployment, inner *v1alpha1.Worker, backend providers.Backend) (*blueprint, error) {
	b := &blueprint{inner: withDefaults(inner), backend: backend, secret: standInSecret(inner)}
	groups := groupsOf(b.inner)
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if err := b.add(name, state[name], groups[name]); err != nil {
			return nil, fmt.Errorf("MachineDeployment %s: %w", name, err)
		}
	}
	return b, nil
}

// standInSecret lets MCM delete the machines of a class whose user data is
// lost. The actuator gives every class that may still grow the real one.
func standInSecret(inner *v1alpha1.Worker) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: inner.Namespace, Name: inner.Name + "-restored-user-data", Labels: maps.Clone(classSecrets)},
		Data:       map[string][]byte{"userData": []byte("# The user data of this class was not saved in the migration.\n")},
	}
}

func (b *blueprint) add(name string, saved savedDeployment, g group) error {
	saved = saved.withoutLostReplicas()
	current := saved.current()
	key, ours := recordOf(current)
	deployment := b.deployment(name, saved.Replicas, current)
	switch {
	case ours:
		maps.Copy(deployment.Annotations, furrowAnnotations(current))
	case g.pool == nil:
		// The zone is not saved. Any text will do that keeps this group apart from the others.
		key = record{Pool: cmp.Or(nodeLabel(current, constants.LabelWorkerPool), name), Zone: name}
	default:
		key = record{Pool: g.pool.Name, Zone: g.zone}
		if overtaken(current, g.pool) {
			deployment.Spec.Template.Spec.Class.Name = name + "-restored"
		}
	}
	if g.pool == nil {
		deployment.Annotations[v1alpha1.AnnotationProgress] = leaving(deployment.Annotations[v1alpha1.AnnotationProgress])
	}
	deployment.Labels = map[string]string{constants.LabelWorkerPool: key.Pool, v1alpha1.LabelPool: key.Pool, v1alpha1.LabelZone: key.Zone}
	deployment.Annotations[v1alpha1.AnnotationOwnerUID] = restoredOwner
	b.deployments = append(b.deployments, deployment)

	template, err := b.class(g)
	if err != nil {
		return err
	}
	for i := range saved.MachineSets {
		set := saved.MachineSets[i].DeepCopy()
		b.addClass(template, set.Spec.Template.Spec.Class.Name, key, inputsOf(*set))
		set.Namespace, b.sets = b.inner.Namespace, append(b.sets, set)
	}
	for i := range saved.Machines {
		machine := saved.Machines[i].DeepCopy()
		b.addClass(template, machine.Spec.Class.Name, key, nil)
		machine.Namespace, b.machines = b.inner.Namespace, append(b.machines, machine)
	}
	b.addClass(template, deployment.Spec.Template.Spec.Class.Name, key, nil)
	return nil
}

// deployment has the current set's template. The actuator sets its share of the budget before MCM sees it.
func (b *blueprint) deployment(name string, replicas int32, current machinev1.MachineSet) *machinev1.MachineDeployment {
	template := *current.Spec.Template.DeepCopy()
	template.Labels = ownLabels(template)
	return &machinev1.MachineDeployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.inner.Namespace, Name: name, Annotations: map[string]string{}},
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
// dropped, any other will do: deleting a VM takes only its region and its tags.
func (b *blueprint) class(g group) (*machinev1.MachineClass, error) {
	if g.pool == nil {
		if len(b.inner.Spec.Pools) == 0 {
			return nil, errors.New("the Worker has no pool from which to describe its class")
		}
		g = group{pool: &b.inner.Spec.Pools[0], zone: zonesOf(&b.inner.Spec.Pools[0])[0]}
	}
	described, err := describeClass(b.backend, b.inner, g)
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}, "gpu": resource.Quantity{}}
	if g.pool.NodeTemplate != nil {
		maps.Copy(capacity, g.pool.NodeTemplate.Capacity)
	}
	return &machinev1.MachineClass{
		ObjectMeta:           metav1.ObjectMeta{Namespace: b.inner.Namespace},
		Provider:             described.Provider,
		ProviderSpec:         runtime.RawExtension{Raw: described.ProviderSpec},
		SecretRef:            &corev1.SecretReference{Namespace: b.inner.Namespace, Name: b.secret.Name},
		CredentialsSecretRef: &corev1.SecretReference{Namespace: b.inner.Namespace, Name: string(b.inner.Spec.SecretRef.Name)},
		NodeTemplate: &machinev1.NodeTemplate{
			Capacity: capacity, InstanceType: g.pool.MachineType, Architecture: &g.pool.Architecture,
			Region: b.inner.Spec.Region, Zone: nameKey(g.zone, b.inner.Spec),
		},
	}, err
}

// addClass adds a class once. With its inputs, the actuator describes it again as it was before the migration.
func (b *blueprint) addClass(template *machinev1.MachineClass, name string, key record, inputs map[string]string) {
	i := slices.IndexFunc(b.classes, func(class *machinev1.MachineClass) bool { return class.Name == name })
	if i < 0 {
		class := template.DeepCopy()
		class.Name = name
		class.Labels = map[string]string{v1alpha1.LabelWorker: b.inner.Name, v1alpha1.LabelPool: key.Pool, v1alpha1.LabelZone: key.Zone}
		class.Annotations = map[string]string{v1alpha1.AnnotationOwnerUID: restoredOwner, v1alpha1.AnnotationOwnerTag: roleTag}
		i, b.classes = len(b.classes), append(b.classes, class)
	}
	maps.Copy(b.classes[i].Annotations, inputs)
}

// inputsOf returns the annotations that say what Furrow made a set's class from, or nil if it did not.
func inputsOf(set machinev1.MachineSet) map[string]string {
	if _, ours := recordOf(set); !ours {
		return nil
	}
	return map[string]string{
		v1alpha1.AnnotationInputs:   set.Annotations[v1alpha1.AnnotationInputs],
		v1alpha1.AnnotationRevision: set.Annotations[v1alpha1.AnnotationRevision],
	}
}

func furrowAnnotations(set machinev1.MachineSet) map[string]string {
	annotations := maps.Clone(set.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !isFurrowKey(key) })
	return annotations
}
