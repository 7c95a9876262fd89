package clusterapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
)

func setPaused(conditions *[]metav1.Condition, generation int64, cause string) {
	paused := metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason}
	if cause != "" {
		paused.Status, paused.Reason, paused.Message = metav1.ConditionTrue, clusterv1.PausedReason, cause
	}
	paused.ObservedGeneration = generation
	meta.SetStatusCondition(conditions, paused)
}

// maxMessage is far below the length at which the API server would refuse the whole status.
const maxMessage = 4096

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Type: furrowv1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: kube.Clip(message, maxMessage)}
}

func notReadyFor(err error) metav1.Condition {
	if p, ok := errors.AsType[*problem](err); ok {
		return notReady(p.reason, p.message)
	}
	return notReady(furrowv1.ReasonWriteFailed, err.Error())
}

func unobserved() metav1.Condition {
	return notReady(furrowv1.ReasonProgressing, "the Worker has not yet acted on the latest change")
}

// mirror copies the conditions of these types. One that the source lacks keeps its last value.
func mirror(to *[]metav1.Condition, from []metav1.Condition, types ...string) {
	for _, kind := range types {
		if condition := meta.FindStatusCondition(from, kind); condition != nil {
			meta.SetStatusCondition(to, *condition)
		} else if kind == furrowv1.ConditionAutoscalerHealthy {
			meta.RemoveStatusCondition(to, kind) // A Worker drops it with its autoscaler. The others are missing only before its first pass.
		}
	}
}

// stamp sets the observed generation of all conditions, and adds RollingUpdate if it is missing.
func stamp(conditions *[]metav1.Condition, generation int64) {
	if meta.FindStatusCondition(*conditions, furrowv1.ConditionRollingUpdate) == nil {
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: furrowv1.ConditionRollingUpdate, Status: metav1.ConditionFalse, Reason: furrowv1.ReasonNoRollingUpdate,
		})
	}
	for i := range *conditions {
		(*conditions)[i].ObservedGeneration = generation
	}
}

// report sets a FurrowCluster's conditions from the outcome of a pass.
func (p *clusterPass) report(err error) {
	if p.worker != nil {
		mirror(&p.status.Conditions, p.worker.Status.Conditions, furrowv1.ConditionRollingUpdate, furrowv1.ConditionMachineControllerHealthy, furrowv1.ConditionAutoscalerHealthy)
	}
	p.reportEvacuation()
	meta.SetStatusCondition(&p.status.Conditions, p.ready(err))
	p.status.ObservedGeneration = p.infra.Generation
	stamp(&p.status.Conditions, p.infra.Generation)
}

// ready returns a FurrowCluster's Ready condition. That ignores the pools' rolls and scaling, since Cluster API makes it
// part of the whole Cluster's Available.
func (p *clusterPass) ready(err error) metav1.Condition {
	if err != nil {
		return notReadyFor(err)
	}
	if p.worker.Status.ObservedGeneration < 1 {
		return unobserved()
	}
	if stalled := p.worker.Status.CommonStall(); stalled != nil {
		return notReady(stalled.Reason, stalled.Message)
	}
	return metav1.Condition{Type: furrowv1.ConditionReady, Status: metav1.ConditionTrue, Reason: furrowv1.ReasonAvailable}
}

// poolStatus returns what the Worker says about this pool, or nil.
func (p *poolPass) poolStatus() *furrowv1.PoolStatus {
	if p.worker == nil {
		return nil
	}
	pools := p.worker.Status.Pools
	if i := slices.IndexFunc(pools, func(s furrowv1.PoolStatus) bool { return s.Name == p.entry }); i >= 0 {
		return &pools[i]
	}
	return nil
}

func (p *poolPass) ownsGroup(group furrowv1.MachineDeploymentStatus) bool {
	return group.Pool == p.entry
}

// observed reports whether the Worker's status is about this pool's entry as it was last applied. The Worker may have a
// later generation through the edits of other pools.
func (p *poolPass) observed() bool {
	return p.status.Applied.WorkerGeneration > 0 && p.worker.Status.ObservedGeneration >= p.status.Applied.WorkerGeneration
}

// settled says whether every machine runs the entry as it was last applied.
func (p *poolPass) settled() bool {
	seen := p.poolStatus()
	return seen != nil && p.status.Applied.Hash != "" && p.observed() &&
		seen.Outdated == 0 && meta.IsStatusConditionTrue(seen.Conditions, furrowv1.ConditionReady)
}

// report sets a FurrowMachinePool's status from the outcome of a pass.
func (p *poolPass) report(err error) {
	status := &p.status
	status.InfrastructureMachineKind = ""
	if p.infra.Spec.MachinePoolMachines {
		status.InfrastructureMachineKind = furrowMachineKind
	}
	if p.worker != nil {
		status.MachineDeployments = nil
		for _, group := range p.worker.Status.MachineDeployments {
			if p.ownsGroup(group) {
				status.MachineDeployments = append(status.MachineDeployments, group)
			}
		}
	}
	if seen := p.poolStatus(); seen != nil {
		mirror(&status.Conditions, seen.Conditions, furrowv1.ConditionRollingUpdate)
		blockers := seen.Blockers
		if p.nodes != nil {
			blockers = slices.Concat(p.nodes.uninitialized, blockers)
		}
		shown := min(len(blockers), furrowv1.MaxBlockers)
		status.Blockers, status.OmittedBlockers = blockers[:shown], seen.OmittedBlockers+int32(len(blockers)-shown)
		status.Machines, status.Changes = seen.Counts, seen.Changes
	}

	ready := p.ready(err)
	if ready.Status == metav1.ConditionTrue && p.settled() {
		status.KubernetesVersion = p.pool.Spec.Template.Spec.Version
	}
	if len(p.unknownAfter) > 0 {
		ready.Message = strings.TrimSpace(fmt.Sprintf("%s (rollout.after has no effect for %q: the Cluster has no such Furrow pool)", ready.Message, p.unknownAfter))
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	status.ObservedGeneration = p.infra.Generation
	stamp(&status.Conditions, p.infra.Generation)
}

func (p *poolPass) ready(err error) metav1.Condition {
	// A stalled Worker may have no checked kubeconfig, and is then the cause of unreadable Nodes.
	if p.worker != nil && p.observed() && (err == nil || notReadyFor(err).Reason == infrav1.ReasonNodesUnreadable) {
		if stalled := p.worker.Status.CommonStall(); stalled != nil {
			return notReady(stalled.Reason, stalled.Message)
		}
	}
	if err != nil {
		return notReadyFor(err)
	}
	if !p.observed() {
		return unobserved()
	}
	var ready *metav1.Condition
	if seen := p.poolStatus(); seen != nil {
		ready = meta.FindStatusCondition(seen.Conditions, furrowv1.ConditionReady)
	}
	switch {
	case ready == nil:
		return unobserved()
	case ready.Status != metav1.ConditionTrue:
		return notReady(ready.Reason, ready.Message)
	case len(p.nodes.uninitialized) > 0:
		return notReady(infrav1.ReasonWaitingForNodes, p.nodes.uninitialized[0].Message)
	case p.nodes.unlisted > 0 || len(p.nodes.providerIDs) < int(p.poolStatus().Ready):
		return notReady(infrav1.ReasonWaitingForNodes, "not every running machine has a Node with spec.providerID: check the cloud controller manager")
	default:
		return metav1.Condition{Type: furrowv1.ConditionReady, Status: metav1.ConditionTrue, Reason: ready.Reason, Message: ready.Message}
	}
}
