package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// endlessDrain keeps MCM from ending a drain, where Furrow can do so itself.
	endlessDrain = 10 * 365 * 24 * time.Hour
	// creationMargin lets Furrow judge a slow machine before MCM replaces it.
	creationMargin = 10 * time.Minute
)

// writes turns the pool's decisions into Secrets, classes, machine marks, MDs and sets, in that order.
func (p *pool) writes() (userData []UserData, writes []Write) {
	var classes, deployments, sets []Write
	for _, g := range p.groups {
		if p.broken != nil || g.withheld {
			continue
		}
		p.renderDeployment(g)
		p.announceEdits(g)
		sets = append(sets, p.repelWrites(g)...)
		for _, name := range g.classesInUse() {
			if class := p.planClass(g, name); class != nil {
				classes = append(classes, classWrites(p.World.Classes[name], class)...)
				userData = append(userData, p.userData(g, class)...)
			}
		}
	}
	if p.broken != nil {
		userData, classes, sets = nil, nil, nil
		deployments = p.actWhileBroken()
	}
	// A new zone's MD comes before the others record that the zone exists.
	for _, isNew := range []bool{true, false} {
		for _, g := range p.groups {
			if g.isNew == isNew && !g.withheld && (p.broken == nil || g.remove) {
				deployments = append(deployments, g.deploymentWrites()...)
			}
		}
	}
	return userData, slices.Concat(classes, p.machineWrites(), deployments, sets)
}

func (g *group) deploymentWrites() (writes []Write) {
	switch {
	case g.deleting():
	case g.isNew:
		writes = append(writes, Write{After: g.md, Events: g.events})
	case g.remove:
		writes = append(writes, Write{Before: g.MD, Events: g.events})
	case g.specChanges || !sameMeta(&g.MD.ObjectMeta, &g.md.ObjectMeta):
		writes = append(writes, Write{Before: g.MD, After: g.md, Note: len(g.events) == 0 && g.onlyProven(), Events: g.events})
	}
	if g.seed > 0 {
		writes = append(writes, g.seedWrite())
	}
	if g.setEdit != nil {
		writes = append(writes, *g.setEdit)
	}
	return writes
}

// onlyProven reports whether the MD changes in nothing but the record that a machine of it has been ready.
func (g *group) onlyProven() bool {
	if g.specChanges || !g.Progress.Unproven {
		return false
	}
	meta, unproven := g.md.ObjectMeta.DeepCopy(), g.next
	unproven.Unproven = true
	unproven.Store(meta)
	return sameMeta(&g.MD.ObjectMeta, meta)
}

// renderDeployment fills in everything of an MD that is no decision.
func (p *pool) renderDeployment(g *group) {
	md := g.md
	world.Claim(p.Worker, &md.ObjectMeta)
	g.next.Label(&md.ObjectMeta)
	md.Annotations[v1alpha1.AnnotationOwnerTag] = p.ownerTag
	if inputs, known := g.classes[g.class()]; known {
		p.codec.Write(md.Annotations, inputs)
		g.next.Class = g.class()
	}
	md.Spec.Template.Spec.Class.Kind = "MachineClass"
	md.Spec.RevisionHistoryLimit, md.Spec.RollbackTo = new(int32(0)), nil
	g.restoreSelector()

	g.next.Policy = p.policy
	g.next.Unproven = g.next.Unproven && g.ready == 0
	g.next.Moves, g.next.Arrivals = p.recordsOf(g)
	if g.choice == nil {
		g.next.Leaving = cmp.Or(g.next.Leaving, &world.Leaving{})
	} else {
		g.next.Leaving = nil
	}
	if p.spec != nil {
		settings := p.spec.MachineDeployment
		g.next.Wanted, g.next.Zones = p.revision, nil
		for _, z := range p.zones {
			if !z.groups[0].withheld {
				g.next.Zones = append(g.next.Zones, z.name)
			}
		}
		g.next.Labels = replaceKeys(md.Labels, g.next.Labels, settings.Labels.Strings())
		g.next.Annotations = replaceKeys(md.Annotations, g.next.Annotations, settings.Annotations)
		md.Spec.Template.Spec.MachineConfiguration = p.machineConfiguration(md.Spec.Template.Spec.MachineConfiguration)
		// An outdated node may depend on its labels, so they change only with the class.
		if g.class() == g.wantedClass {
			md.Spec.Template.Spec.NodeTemplateSpec = p.nodeTemplate(g)
		}
	}
	md.Spec.Template.Spec.NodeTemplateSpec = withRepelling(md.Spec.Template.Spec.NodeTemplateSpec, p.repels(g, g.class()))
	g.next.Marked = those(g.next.Marked, func(class string) bool { return slices.Contains(g.classesInUse(), class) })
	if kept := g.next.Inherited; kept != nil && !slices.Contains(g.classesInUse(), kept.Class) {
		g.next.Inherited = nil
	}
	g.specChanges = !same(&g.MD.Spec, &md.Spec)
	p.beginChecks(g)
	p.noteEdit(g)
	p.checkNodes(g)
	g.next.Store(&md.ObjectMeta)
}

// restoreSelector undoes a hand edit that MCM would answer with silence, or by disowning the sets.
func (g *group) restoreSelector() {
	if g.next.Selector == nil && g.md.Spec.Selector != nil {
		g.next.Selector = g.md.Spec.Selector.DeepCopy()
	}
	if g.next.Selector == nil {
		return
	}
	g.md.Spec.Selector = g.next.Selector.DeepCopy()
	for key, value := range g.next.Selector.MatchLabels {
		metav1.SetMetaDataLabel(&g.md.Spec.Template.ObjectMeta, key, value)
	}
}

// replaceKeys swaps the entries that were ours for the wanted ones, and returns their keys.
func replaceKeys(into map[string]string, ours []string, wanted map[string]string) []string {
	for _, key := range ours {
		delete(into, key)
	}
	maps.Copy(into, wanted)
	return slices.Sorted(maps.Keys(wanted))
}

func (p *pool) machineConfiguration(have *machinev1.MachineConfiguration) *machinev1.MachineConfiguration {
	config := cmp.Or(have.DeepCopy(), &machinev1.MachineConfiguration{})
	config.MachineCreationTimeout = &metav1.Duration{Duration: p.progressDeadline() + creationMargin}
	config.MachineHealthTimeout = &metav1.Duration{Duration: p.spec.HealthTimeout.Or(v1alpha1.DefaultHealthTimeout)}
	config.MachineDrainTimeout = &metav1.Duration{Duration: endlessDrain}
	if !p.hasTarget() && p.spec.Drain.OnTimeout == v1alpha1.DrainForce {
		// MCM gives up after timeout ÷ 20 s tries, the first of them at once: the margin keeps that from being early.
		config.MachineDrainTimeout.Duration = p.drainTimeout() + 40*time.Second
	}
	config.MaxEvictRetries = new(int32(math.MaxInt32))
	if drain := p.spec.Drain; drain.MaxEvictRetries != nil && drain.OnTimeout != v1alpha1.DrainWait {
		config.MaxEvictRetries = new(*drain.MaxEvictRetries)
	}
	config.NodeConditions = nil
	if conditions := p.spec.NodeConditions; len(conditions) > 0 {
		config.NodeConditions = new(strings.Join(slices.Sorted(slices.Values(conditions)), ","))
	}
	return config
}

// nodeTemplate returns what MCM keeps on the group's Nodes.
func (p *pool) nodeTemplate(g *group) machinev1.NodeTemplateSpec {
	inputs := g.classes[g.wantedClass]
	described, _ := p.describe(g, g.wantedClass, inputs) // planClass reports the error.
	var node machinev1.NodeTemplateSpec
	node.Labels = map[string]string{}
	maps.Copy(node.Labels, described.NodeLabels)
	maps.Copy(node.Labels, p.spec.Labels.Strings())
	node.Labels[v1alpha1.LabelWorker] = p.Worker.Name
	node.Labels[v1alpha1.LabelPool] = p.name
	node.Labels[v1alpha1.LabelCapacityType] = string(inputs.Capacity())
	node.Annotations = maps.Clone(p.spec.Annotations)
	for _, taint := range p.spec.Taints {
		node.Spec.Taints = append(node.Spec.Taints, asNodeTaint(taint))
	}
	p.withholdTaints(g, &node)
	if kept := g.next.Inherited; kept != nil && kept.Class == g.class() {
		kept.Node = inherit(&node, &kept.Node)
	}
	slices.SortFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return node
}

// inherit adds to node what the pool does not set, and returns that part. Once
// the pool has set a key, it is the pool's to remove.
func inherit(node, from *machinev1.NodeTemplateSpec) (rest machinev1.NodeTemplateSpec) {
	for key, value := range from.Labels {
		if !metav1.HasLabel(node.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
			metav1.SetMetaDataLabel(&rest.ObjectMeta, key, value)
		}
	}
	for key, value := range from.Annotations {
		if !metav1.HasAnnotation(node.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
			metav1.SetMetaDataAnnotation(&rest.ObjectMeta, key, value)
		}
	}
	for _, taint := range from.Spec.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			rest.Spec.Taints = append(rest.Spec.Taints, taint)
		}
	}
	node.Spec.Taints = append(node.Spec.Taints, rest.Spec.Taints...)
	return rest
}

// userData describes the copy that a class reads, with the labels and taints of the machines that use it.
func (p *pool) userData(g *group, class *machinev1.MachineClass) []UserData {
	if p.spec == nil || class.SecretRef == nil || class.SecretRef.Name != userDataName(class) {
		return nil
	}
	inputs, known := g.classes[class.Name]
	if !known {
		inputs = p.inputs
	}
	node := g.md.Spec.Template.Spec.NodeTemplateSpec
	if class.Name != g.class() {
		if i := slices.IndexFunc(g.Sets, func(set *world.Set) bool { return set.Class() == class.Name }); i >= 0 {
			node = g.Sets[i].Spec.Template.Spec.NodeTemplateSpec
		} else if roll := g.next.Roll; roll != nil && roll.Class == class.Name {
			node = roll.Node
		}
	}
	data := UserData{
		Name: class.SecretRef.Name, Source: inputs.UserData(), Labels: p.spec.MachineDeployment.SecretLabels.Strings(),
		KubernetesVersion: inputs.KubernetesVersion, NodeLabels: node.Labels, NodeTaints: slices.Clone(withRepelling(node, false).Spec.Taints),
		Outdated: class.Name != g.wantedClass,
	}
	if p.spec.StartupGate != nil {
		data.NodeTaints = append(data.NodeTaints, corev1.Taint{Key: v1alpha1.TaintStartupGate, Effect: corev1.TaintEffectNoSchedule})
	}
	return []UserData{data}
}

func (p *pool) progressDeadline() time.Duration {
	if p.spec == nil {
		return v1alpha1.DefaultProgressDeadline
	}
	return p.spec.ProgressDeadline.Or(v1alpha1.DefaultProgressDeadline)
}

func (p *pool) drainTimeout() time.Duration {
	return p.policy.Drain.Timeout.Or(v1alpha1.DefaultDrainTimeout)
}
