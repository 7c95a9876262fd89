package gardener

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// adopt gives running MachineDeployments to the inner Worker.
//
// The actuator takes a class that it did not write to be on the pool's current
// trigger. So the spec must be the one that the class was written for, until
// the actuator has seen it: otherwise a roll that is due would never happen.
func (p *pass) adopt(ctx context.Context, wanted *v1alpha1.Worker, deployments []machinev1.MachineDeployment) error {
	if p.confirmed() {
		if !maps.Equal(triggersOf(wanted), triggersOf(p.inner)) {
			return p.awaitAdoption()
		}
		return p.applyInner(ctx, wanted)
	}
	if p.operation != core.LastOperationTypeRestore {
		if err := p.claim(ctx, wanted, deployments); err != nil {
			return err
		}
	}
	if err := p.applyInner(ctx, wanted); err != nil {
		return err
	}
	return p.confirm(ctx)
}

func (p *pass) confirmed() bool {
	return p.inner != nil && p.inner.Annotations[v1alpha1.AnnotationAdopt] == string(p.inner.UID)
}

// confirm takes no lock: the actuator writes the new Worker at the same time, and the value cannot be stale.
func (p *pass) confirm(ctx context.Context) error {
	if p.confirmed() {
		return nil
	}
	before := p.inner.DeepCopy()
	metav1.SetMetaDataAnnotation(&p.inner.ObjectMeta, v1alpha1.AnnotationAdopt, string(p.inner.UID))
	if err := p.client.Patch(ctx, p.inner, client.MergeFrom(before), fieldOwner); err != nil {
		return fmt.Errorf("confirming the adoption: %w", err)
	}
	return nil
}

func (p *pass) awaitAdoption() error {
	if f := failureOf(p.inner); f != nil {
		return f
	}
	return waiting("Waiting until Furrow has adopted the MachineDeployments")
}

func triggersOf(inner *v1alpha1.Worker) map[string]string {
	triggers := map[string]string{}
	for _, pool := range inner.Spec.Pools {
		triggers[pool.Name] = pool.Rollout.Trigger
	}
	return triggers
}

// claim labels the generic actuator's MachineDeployments for their pools, if every one of them can be adopted.
func (p *pass) claim(ctx context.Context, wanted *v1alpha1.Worker, deployments []machinev1.MachineDeployment) error {
	classes, err := p.readClasses(ctx)
	if err != nil {
		return err
	}
	a := adoption{wanted: withDefaults(wanted), cloud: p.cloud, classes: classes}
	foreign := slices.DeleteFunc(slices.Clone(deployments), a.leftByFurrow)
	if len(foreign) == 0 {
		return nil
	}
	if !p.settled() {
		return notAdopted("the last operation did not succeed on the current generation of the Worker")
	}
	if a.fleet, err = p.readFleet(ctx); err != nil {
		return err
	}
	if problems := a.problems(foreign, deployments); len(problems) > 0 {
		return notAdopted(strings.Join(problems, "; "))
	}
	if err := p.checkInner(ctx, wanted); err != nil {
		return err
	}
	groups := groupsOf(wanted)
	for i := range foreign {
		if err := patch(ctx, p.client, &foreign[i], func(deployment *machinev1.MachineDeployment) {
			// What Furrow noted before it once handed the pool back is about other machines.
			maps.DeleteFunc(deployment.Annotations, func(key, _ string) bool { return isFurrowKey(key) })
			metav1.SetMetaDataLabel(&deployment.ObjectMeta, v1alpha1.LabelPool, groups[deployment.Name].pool.Name)
			metav1.SetMetaDataLabel(&deployment.ObjectMeta, v1alpha1.LabelZone, groups[deployment.Name].zone)
		}); err != nil {
			return err
		}
	}
	return nil
}

func notAdopted(why string) *failure {
	return failuref("Furrow has not adopted the pools and has changed nothing: %s. "+
		"The seed's operator has to let the provider extension's worker controller reconcile this Worker successfully", why)
}

func isFurrowKey(key string) bool { return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") }

// adoption compares what runs with what the Worker asks for. It is pure.
type adoption struct {
	wanted  *v1alpha1.Worker
	cloud   providers.Backend
	classes []machinev1.MachineClass
	fleet   fleet
}

func (a adoption) classOf(deployment *machinev1.MachineDeployment) *machinev1.MachineClass {
	i := slices.IndexFunc(a.classes, func(class machinev1.MachineClass) bool { return class.Name == deployment.Spec.Template.Spec.Class.Name })
	if i < 0 {
		return nil
	}
	return &a.classes[i]
}

// leftByFurrow is true for a MachineDeployment of an inner Worker that was deleted. Its class says which revision it is on.
func (a adoption) leftByFurrow(deployment machinev1.MachineDeployment) bool {
	class := a.classOf(&deployment)
	return deployment.Labels[v1alpha1.LabelPool] != "" && class != nil && class.Annotations[v1alpha1.AnnotationInputs] != ""
}

// problems names each way in which the foreign ones among all MachineDeployments differ from the pools.
func (a adoption) problems(foreign, all []machinev1.MachineDeployment) (problems []string) {
	groups := groupsOf(a.wanted)
	for i := range foreign {
		if problem := a.problem(&foreign[i], groups[foreign[i].Name]); problem != "" {
			problems = append(problems, fmt.Sprintf("MachineDeployment %s %s", foreign[i].Name, problem))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if !slices.ContainsFunc(all, func(deployment machinev1.MachineDeployment) bool { return deployment.Name == name }) {
			problems = append(problems, fmt.Sprintf("MachineDeployment %s is missing", name))
		}
	}
	return problems
}

func (a adoption) problem(deployment *machinev1.MachineDeployment, g group) string {
	class := a.classOf(deployment)
	switch {
	case g.pool == nil:
		return "belongs to no pool"
	case deployment.DeletionTimestamp != nil:
		return "is being deleted"
	case a.fleet.rolling(deployment):
		return "is in the middle of a roll"
	case class == nil:
		return "has no MachineClass"
	}
	described, err := describeClass(a.cloud, a.wanted, g)
	if err != nil {
		return "cannot be compared: " + err.Error()
	}
	return cmp.Or(a.classProblem(class, described), otherLabel(deployment, g.pool))
}

func (a adoption) classProblem(class *machinev1.MachineClass, described providers.Class) string {
	reader, ok := a.cloud.(providers.ClassReader)
	if !ok {
		return "has a MachineClass that the backend cannot read"
	}
	has, err := reader.ReadClass(class.ProviderSpec.Raw)
	wants, wantsErr := reader.ReadClass(described.ProviderSpec)
	if err := cmp.Or(err, wantsErr); err != nil {
		return "cannot be compared: " + err.Error()
	}
	for _, f := range []struct{ name, has, wants string }{
		{"machine type", has.MachineType, wants.MachineType},
		{"image", has.Image, wants.Image},
		{"volume", has.Volume, wants.Volume},
		{"zone", has.Zone, wants.Zone},
	} {
		if f.has != f.wants {
			return fmt.Sprintf("has the %s %q, and its pool %q", f.name, f.has, f.wants)
		}
	}
	return ""
}

// otherLabel finds a Node label that the pool has with another value. One of
// them names the node agent's Secret, and so shows a roll that is still due.
func otherLabel(deployment *machinev1.MachineDeployment, pool *v1alpha1.Pool) string {
	has := deployment.Spec.Template.Spec.NodeTemplateSpec.Labels
	for _, key := range slices.Sorted(maps.Keys(has)) {
		if value, ok := pool.Labels[key]; ok && string(value) != has[key] {
			return fmt.Sprintf("gives its Nodes the label %s=%s, and its pool the value %s", key, has[key], value)
		}
	}
	return ""
}

// describeClass returns the class that the actuator would write for a group of a Worker that has its defaults.
func describeClass(backend providers.Backend, inner *v1alpha1.Worker, g group) (providers.Class, error) {
	pool := *g.pool.DeepCopy()
	slices.SortFunc(pool.DataVolumes, func(a, b v1alpha1.DataVolume) int { return cmp.Compare(a.Name, b.Name) })
	return backend.Describe(providers.Request{
		ClusterID: inner.Spec.ClusterID, OwnerTag: inner.Spec.OwnerTag, Region: inner.Spec.Region,
		Zone: g.zone, ProviderConfig: inner.Spec.ProviderConfig, Pool: pool,
	})
}
