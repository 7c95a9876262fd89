package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// drainsPlan is what the drains of a plan would meet in the cluster that the nodes join.
type drainsPlan struct {
	Machines []drainPlan `json:"machines"`
	// Unread says what could not be found out. While it has an entry, a machine without holds may still be held.
	Unread []string `json:"unread,omitempty"`
}

type drainPlan struct {
	Pool    string `json:"pool"`
	Machine string `json:"machine"`
	Node    string `json:"node,omitempty"`
	// Certain is false where a zone loses some of its machines, since Furrow chooses those only then.
	Certain bool        `json:"certain"`
	Holds   []drainHold `json:"holds,omitempty"`
	// Unguarded are the pods that the drain guard would let go without a Ready replacement.
	Unguarded []podRemark `json:"unguarded,omitempty"`

	machine world.Machine
}

// drainHold has the reason of the blocker that it would cause.
type drainHold struct {
	Reason    v1alpha1.BlockerReason `json:"reason"`
	podRemark `json:",inline"`
}

type podRemark struct {
	// Pod is empty for a remark on the Node or the Machine.
	Pod     string `json:"pod,omitempty"`
	Message string `json:"message"`
}

func (o *planOptions) againstBothClusters(cmd *cobra.Command, files []*workerfile.File) ([]workerPlan, error) {
	if o.targetKubeconfig == "" {
		return nil, errors.New("--target-kubeconfig is empty")
	}
	if len(files) != 1 {
		return nil, fmt.Errorf("--target-kubeconfig names the cluster of one Worker, and the files hold %d", len(files))
	}
	target, err := connectTarget(o.targetKubeconfig)
	if err != nil {
		return nil, fmt.Errorf("loading --target-kubeconfig: %w", err)
	}
	plans, err := o.againstCluster(cmd, files)
	if err != nil {
		return nil, err
	}
	c, err := o.connect(cmd)
	if err != nil {
		return nil, err
	}
	plan := &plans[0]
	seen, err := c.worldOf(cmd.Context(), plan.worker)
	if err != nil {
		return nil, err
	}
	if plan.Drains = (&drainsPlan{Machines: plan.drained(seen)}); len(plan.Drains.Machines) > 0 {
		plan.inspectDrains(cmd.Context(), readTarget(cmd.Context(), target))
	}
	return plans, nil
}

// drained returns the machines whose drains the plan causes or may cause. Hibernation forces its drains, so it has none.
func (p *workerPlan) drained(seen *world.World) []drainPlan {
	drains := []drainPlan{}
	if p.worker.Spec.Hibernated {
		return drains
	}
	groups := slices.Concat(seen.Groups, slices.DeleteFunc(slices.Clone(seen.Foreign), func(g *world.Group) bool { return !slices.Contains(p.Adopts, g.MD.Name) }))
	for _, pool := range p.Pools {
		for _, zone := range pool.Zones {
			for _, g := range groups {
				if key := record.KeyOf(g.MD); key.Pool == pool.Name && key.Zone == zone.Name {
					drains = append(drains, drainsIn(g, pool, zone)...)
				}
			}
		}
	}
	return drains
}

func drainsIn(g *world.Group, pool actuator.PoolOutlook, zone actuator.ZoneOutlook) (drains []drainPlan) {
	emptied := zone.Removed > 0 && zone.Removed >= zone.Before
	for machine := range g.Machines() {
		certain := emptied || slices.Contains(pool.Outdated, machine.Name)
		if !machine.Terminating() && (certain || zone.Removed > 0) {
			drains = append(drains, drainPlan{Pool: pool.Name, Machine: machine.Name, Node: machine.Node(), Certain: certain, machine: machine})
		}
	}
	return drains
}

func (p *workerPlan) inspectDrains(ctx context.Context, view targetView) {
	var absent []string
	for i := range p.Drains.Machines {
		drain := &p.Drains.Machines[i]
		if view.nodes != nil && view.nodes[drain.Node] == nil && drain.machine.MayHostPods() {
			absent = append(absent, drain.Node)
		}
		drain.inspect(ctx, view, p.protectionOf(drain.Pool).Keys())
	}
	if p.Drains.Unread = view.unread; len(absent) > 0 {
		p.Drains.Unread = append(p.Drains.Unread,
			fmt.Sprintf("what runs on %s, since the cluster has no such Node: check that --target-kubeconfig is this Worker's", abridged(absent)))
	}
}

// protectionOf takes the setting of a removed pool from the old Worker. It returns nil for the default.
func (p *workerPlan) protectionOf(pool string) *v1alpha1.Protection {
	for _, worker := range []*v1alpha1.Worker{p.worker, p.old} {
		if worker == nil {
			continue
		}
		if i := slices.Index(poolNames(worker), pool); i >= 0 {
			return worker.Spec.Pools[i].Protection
		}
	}
	return nil
}

// inspect adds what would hold the drain. Keys are the annotations that protect.
func (d *drainPlan) inspect(ctx context.Context, view targetView, keys []string) {
	protects := func(subject, pod string, annotations map[string]string) {
		if i := slices.IndexFunc(keys, func(key string) bool { return world.Asks(annotations, key) }); i >= 0 {
			d.Holds = append(d.Holds, drainHold{v1alpha1.BlockerProtected, podRemark{pod, subject + " has the annotation " + keys[i]}})
		}
	}
	protects("the Machine", "", d.machine.Annotations)
	// The pods without a node are filed under the empty name too.
	if d.Node == "" {
		return
	}
	if node := view.nodes[d.Node]; node != nil {
		protects("the Node", "", node.Annotations)
	}
	for _, pod := range view.pods[d.Node] {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		name := pod.Namespace + "/" + pod.Name
		protects("pod "+name, name, pod.Annotations)
		if cause, blocked := actuator.PreviewEviction(ctx, pod, view.budgets[pod.Namespace]); blocked {
			d.Holds = append(d.Holds, drainHold{v1alpha1.BlockerDrainBlocked, podRemark{name, "pod " + name + " " + cause}})
		}
		if view.guard == nil {
			continue
		}
		if cause, unprotected := view.guard.Unprotected(pod, time.Now()); unprotected {
			d.Unguarded = append(d.Unguarded, podRemark{name, "pod " + name + ": " + cause})
		}
	}
}
