package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/world"
)

// modelLag is how long the model takes to react. The events of that time share one play.
const modelLag = time.Second

// playedModel is the planner's model of MCM, played in every namespace, with a Node for each running Machine.
// Unlike the stand-in, it obeys all the ways in which Furrow steers a roll whose Nodes it can read.
type playedModel struct {
	control client.Client
	target  client.Client
	due     workqueue.TypedDelayingInterface[string]

	mu sync.Mutex
	// versions are the models' counters by namespace, from which they name new objects.
	versions map[string]int
}

func playModel(ctx context.Context, g *rig) error {
	p := &playedModel{target: g.target.Client, due: workqueue.NewTypedDelayingQueue[string](), versions: map[string]int{}}
	p.control = interceptor.NewClient(g.client, interceptor.Funcs{SubResourceUpdate: p.beforeStatus, Patch: p.beforeRelease})
	context.AfterFunc(ctx, p.due.ShutDown)
	for range standInWorkers {
		go func() { g.fail(p.work(ctx)) }()
	}
	var errs []error
	for _, kind := range []client.Object{&machinev1.MachineDeployment{}, &machinev1.MachineSet{}, &machinev1.Machine{}} {
		errs = append(errs, follow(ctx, g.cache, kind, func(before, after client.Object) {
			// The model's own writes of status call for no play, and a lease is an annotation.
			if after != nil && (before == nil || before.GetGeneration() != after.GetGeneration() || !labels.Equals(before.GetAnnotations(), after.GetAnnotations())) {
				p.due.AddAfter(after.GetNamespace(), modelLag)
			}
		}))
	}
	return errors.Join(errs...)
}

func (p *playedModel) work(ctx context.Context) error {
	for namespace, ended := p.due.Get(); !ended; namespace, ended = p.due.Get() {
		p.mu.Lock()
		model := mcmmodel.Model{Version: p.versions[namespace], Leased: func(machine *machinev1.Machine) bool {
			left := time.Until(world.Machine{Machine: machine}.LeaseEnd())
			if left > 0 {
				p.due.AddAfter(namespace, left+modelLag) // MCM keeps trying, and no event marks a lease that runs out.
			}
			return left > 0
		}}
		p.mu.Unlock()
		if _, err := model.Play(ctx, p.control, namespace, time.Now()); apierrors.IsConflict(err) {
			p.due.AddAfter(namespace, modelLag)
		} else if err != nil {
			return fmt.Errorf("the model of MCM, in %s: %w", namespace, err)
		}
		p.mu.Lock()
		p.versions[namespace] = model.Version
		p.mu.Unlock()
		p.due.Done(namespace)
	}
	return nil
}

// beforeStatus lets a Node join before its Machine runs, and keeps the Machine's template on it.
func (p *playedModel) beforeStatus(ctx context.Context, c client.Client, name string, object client.Object, options ...client.SubResourceUpdateOption) error {
	if machine, ok := object.(*machinev1.Machine); ok && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning {
		if err := p.tendNode(ctx, machine); err != nil {
			return err
		}
	}
	return c.SubResource(name).Update(ctx, object, options...)
}

func (p *playedModel) tendNode(ctx context.Context, machine *machinev1.Machine) error {
	template, node := machine.Spec.NodeTemplateSpec.DeepCopy(), nodeOf(machine)
	err := p.target.Get(ctx, client.ObjectKeyFromObject(node), node)
	if apierrors.IsNotFound(err) {
		node.Labels, node.Annotations = template.Labels, template.Annotations
		node.Spec = corev1.NodeSpec{ProviderID: machine.Spec.ProviderID, Taints: template.Spec.Taints}
		node.Status = corev1.NodeStatus{Conditions: runningStatus(node.Name).Conditions, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v" + kubernetesVersion}}
		return p.target.Create(ctx, node)
	}
	// A roll changes only the taints of a template.
	if err != nil || equality.Semantic.DeepEqual(node.Spec.Taints, template.Spec.Taints) {
		return err
	}
	node.Spec.Taints = template.Spec.Taints
	return p.target.Update(ctx, node)
}

// beforeRelease deletes a Node before its Machine loses its finalizer, which is the model's only patch.
func (p *playedModel) beforeRelease(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if machine, ok := object.(*machinev1.Machine); ok {
		if err := p.target.Delete(ctx, nodeOf(machine)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return c.Patch(ctx, object, patch, options...)
}

func nodeOf(machine *machinev1.Machine) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Labels[machinev1.NodeLabelKey]}}
}
