package mcmspec

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/size"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// endlessDrain keeps MCM from ending a drain, where Furrow does that itself or nobody should.
	endlessDrain = 10 * 365 * 24 * time.Hour
	// CreationMargin lets Furrow judge a slow machine before MCM replaces it.
	CreationMargin = 10 * time.Minute
	// EvictionRetry is MCM's pause between two tries to evict a pod.
	EvictionRetry = 20 * time.Second
)

// Describe fills in what says whose MD this is and what it runs, and undoes hand edits of the fields that Furrow never varies.
func (g *Group) Describe(worker *v1alpha1.Worker, ownerTag string, codec revision.Codec) {
	md := g.md
	world.Claim(worker, &md.ObjectMeta)
	g.Record.Label(&md.ObjectMeta)
	md.Annotations[v1alpha1.AnnotationOwnerTag] = ownerTag
	if inputs, known := g.Classes[g.Class()]; known {
		codec.Write(md.Annotations, inputs)
		g.Record.Class = g.Class()
	}
	md.Spec.Template.Spec.Class.Kind = "MachineClass"
	md.Spec.RevisionHistoryLimit, md.Spec.RollbackTo = new(int32(0)), nil
	// MCM answers an edited selector with silence, or by disowning the sets.
	if g.Record.Selector = cmp.Or(g.Record.Selector, md.Spec.Selector.DeepCopy()); g.Record.Selector != nil {
		md.Spec.Selector = g.Record.Selector.DeepCopy()
		for key, value := range md.Spec.Selector.MatchLabels {
			metav1.SetMetaDataLabel(&md.Spec.Template.ObjectMeta, key, value)
		}
	}
}

// Configure gives the MD a pool's settings. With furrowDrains, Furrow ends a drain itself and MCM never does.
// With autoscaledRoll, Gardener's autoscaler is told to leave a slow machine to Furrow: it would give up first, and cost a replica in place of a halt.
func (g *Group) Configure(pool *v1alpha1.Pool, furrowDrains, autoscaledRoll bool) {
	annotations := map[string]string{}
	if autoscaledRoll {
		annotations[world.AnnotationProvisionTime] = size.ProvisionTime(pool).String()
	}
	maps.Copy(annotations, pool.MachineDeployment.Annotations)
	g.Record.Labels = replaceKeys(g.md.Labels, g.Record.Labels, pool.MachineDeployment.Labels.Strings())
	g.Record.Annotations = replaceKeys(g.md.Annotations, g.Record.Annotations, annotations)

	config := cmp.Or(g.md.Spec.Template.Spec.MachineConfiguration, &machinev1.MachineConfiguration{})
	g.md.Spec.Template.Spec.MachineConfiguration = config
	config.MachineCreationTimeout = &metav1.Duration{Duration: pool.ProgressDeadline.Or(v1alpha1.DefaultProgressDeadline) + CreationMargin}
	config.MachineHealthTimeout = &metav1.Duration{Duration: pool.HealthTimeout.Or(v1alpha1.DefaultHealthTimeout)}
	neverGiveUp(config)
	if !furrowDrains && pool.Drain.OnTimeout == v1alpha1.DrainForce {
		// MCM gives up after timeout ÷ 20 s tries, the first of them at once. The margin keeps that from being early.
		config.MachineDrainTimeout.Duration = pool.Drain.Timeout.Or(v1alpha1.DefaultDrainTimeout) + 2*EvictionRetry
	}
	if pool.Drain.MaxEvictRetries != nil && pool.Drain.OnTimeout != v1alpha1.DrainWait {
		config.MaxEvictRetries = new(*pool.Drain.MaxEvictRetries)
	}
	// MCM's own choice of machines to preserve would go past keepFailed.count.
	g.md.Spec.AutoPreserveFailedMachineMax, config.MachinePreserveTimeout = 0, nil
	if keep := pool.KeepFailed; keep != nil && keep.Time.Or(0) > 0 {
		config.MachinePreserveTimeout = &metav1.Duration{Duration: keep.Time.Or(0)}
	}
	config.NodeConditions = nil
	if len(pool.NodeConditions) > 0 {
		config.NodeConditions = new(strings.Join(slices.Sorted(slices.Values(pool.NodeConditions)), ","))
	}
}

func neverGiveUp(config *machinev1.MachineConfiguration) {
	config.MachineDrainTimeout, config.MaxEvictRetries = &metav1.Duration{Duration: endlessDrain}, new(int32(math.MaxInt32))
}

// replaceKeys swaps the entries that were ours for the wanted ones, and returns their keys.
func replaceKeys(into map[string]string, ours []string, wanted map[string]string) []string {
	for _, key := range ours {
		delete(into, key)
	}
	maps.Copy(into, wanted)
	return slices.Sorted(maps.Keys(wanted))
}

// Seal ends the changes to the MD's spec, and sets SpecChanges.
func (g *Group) Seal() {
	g.awaitCount()
	if g.brake(); g.Stepping() {
		metav1.SetMetaDataAnnotation(&g.md.Spec.Template.ObjectMeta, v1alpha1.AnnotationStepping, g.stepping)
	}
	g.SpecChanges = !Same(&g.MD.Spec, &g.md.Spec)
}

// Writes returns what takes the MD to what was planned, and then the set that a probe needs.
func (g *Group) Writes() (writes []effect.Write) {
	g.Record.Store(&g.md.ObjectMeta)
	switch {
	case g.Deleting():
	case g.IsNew:
		writes = append(writes, effect.Write{After: g.md, Events: g.events})
	case g.Remove:
		writes = append(writes, effect.Write{Before: g.MD, Events: g.events})
	case g.SpecChanges || !SameMeta(&g.MD.ObjectMeta, &g.md.ObjectMeta):
		writes = append(writes, effect.Write{Before: g.MD, After: g.md, Note: len(g.events) == 0 && g.onlyProven(), Events: g.events})
	}
	if g.seed > 0 {
		writes = append(writes, g.seedWrite())
	}
	if g.setEdit != nil {
		writes = append(writes, *g.setEdit)
	}
	return writes
}

// Adopt returns the write that makes a foreign MD the Worker's, and changes nothing else.
func (g *Group) Adopt(worker *v1alpha1.Worker, ownerTag string) effect.Write {
	world.Claim(worker, &g.md.ObjectMeta)
	g.md.Annotations[v1alpha1.AnnotationOwnerTag] = ownerTag
	g.Record.Store(&g.md.ObjectMeta)
	return effect.Write{Before: g.MD, After: g.md, Events: g.events}
}

// onlyProven reports whether the MD changes in nothing but the record that a machine of it has been ready.
func (g *Group) onlyProven() bool {
	if g.SpecChanges || !g.Stored.Unproven {
		return false
	}
	meta, unproven := g.md.ObjectMeta.DeepCopy(), g.Record
	unproven.Unproven = true
	unproven.Store(meta)
	return SameMeta(&g.MD.ObjectMeta, meta)
}

// seedWrite creates the set of the MD's template as MCM would, or grows an empty one.
func (g *Group) seedWrite() effect.Write {
	template := g.md.Spec.Template.DeepCopy()
	delete(template.Annotations, v1alpha1.AnnotationStepping)
	if g.WantedSet != nil {
		grown := g.WantedSet.DeepCopy()
		grown.Spec.Replicas, grown.Spec.Template.Spec = g.seed, template.Spec
		return effect.Write{Before: g.WantedSet.MachineSet, After: grown}
	}
	hash := text.Digest(5, g.Class(), fmt.Sprint(template.Labels, template.Annotations))
	metav1.SetMetaDataLabel(&template.ObjectMeta, machinev1.DefaultMachineDeploymentUniqueLabelKey, hash)
	owner := metav1.NewControllerRef(g.MD, machinev1.SchemeGroupVersion.WithKind("MachineDeployment"))
	return effect.Write{After: &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: g.md.Namespace, Name: g.Name() + "-" + hash, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: machinev1.MachineSetSpec{
			Replicas: g.seed, Template: *template,
			Selector: metav1.AddLabelToSelector(g.md.Spec.Selector.DeepCopy(), machinev1.DefaultMachineDeploymentUniqueLabelKey, hash),
		},
	}}
}

// Repel makes the Nodes of the MD's own class repel new pods, softly, or not. SetWrites does that for the other sets.
// MCM does it only in a group that it is rolling, so an evicted pod would land on an old Node of a zone that waits.
func (g *Group) Repel(repel bool) { g.SetNodeTemplate(WithRepelling(g.NodeTemplate(), repel)) }

// PutOffRepairs keeps MCM from replacing the group's unhealthy machines for some time, if that is longer than the pool's own.
func (g *Group) PutOffRepairs(length time.Duration) {
	if timeout := healthTimeoutOf(&g.md.Spec.Template); timeout != nil {
		timeout.Duration = max(timeout.Duration, length)
	}
}

func isRepelling(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintOutdated }

// WithRepelling returns a node template with or without the soft taint. The given one may be shared with a cache.
func WithRepelling(node NodeTemplate, repel bool) NodeTemplate {
	if slices.ContainsFunc(node.Spec.Taints, isRepelling) == repel {
		return node
	}
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), isRepelling)
	if repel {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1alpha1.TaintOutdated, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return node
}

// Same compares as the API server would. The exact comparison is several times quicker, and nearly always enough.
func Same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// SameMeta compares the metadata that a plan sets.
func SameMeta(a, b *metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// SameOnNodes reports whether two templates give a Node the same.
func SameOnNodes(a, b NodeTemplate) bool {
	return SameMeta(&a.ObjectMeta, &b.ObjectMeta) && slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, sameTaint)
}

// HasTaint reports whether a taint is among some, with its value.
func HasTaint(taints []corev1.Taint, wanted corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return sameTaint(taint, wanted) })
}

func sameTaint(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
