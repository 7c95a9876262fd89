package clusterapi

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
)

// mayMove reports whether the door has allowed clusterctl to move a FurrowCluster. A missing block-move annotation is
// not enough, since the door may not have set it yet, or somebody may have removed it.
func mayMove(infra *infrav1.FurrowCluster) bool {
	ready := meta.FindStatusCondition(infra.Status.Conditions, furrowv1.ConditionReady)
	return moving(infra) && !annotated(infra, annotationBlockMove) && ready != nil &&
		(ready.Reason == infrav1.ReasonReadyToMove || ready.Reason == infrav1.ReasonWaitingForMachines)
}

// keepMoving puts back the annotation for a move. clusterctl wipes all annotations just before it deletes an object. If it
// is stopped there and somebody resumes the Cluster, MCM would start again beside the one in the destination.
func (d door) keepMoving(ctx context.Context, infra *infrav1.FurrowCluster) error {
	if moving(infra) || !annotated(infra, annotationDeleteForMove) {
		return nil
	}
	return d.edit(ctx, infra, func() { annotate(infra, infrav1.AnnotationMove, "because of "+annotationDeleteForMove) })
}

// prepareMove finds out whether MCM has stopped. It returns the step that the move has reached, as a problem.
func (r *clusterReconciler) prepareMove(ctx context.Context, pass *clusterPass) error {
	namespace := pass.status.ControlNamespace
	if pass.worker == nil {
		pass.movable = true
		return problemf(infrav1.ReasonWaitingForMachines,
			"Furrow creates no machine while the annotation %s is set. If the Cluster was moved or restored, "+
				"first copy MCM's objects into namespace %s. Then remove the annotation", infrav1.AnnotationMove, namespace)
	}
	stopped, err := r.machineControllerStopped(ctx, pass.worker)
	if err != nil {
		return err
	}
	if !stopped {
		wait := problemf(infrav1.ReasonMoving, "waiting for MCM in namespace %s to stop", namespace)
		if pass.worker.Spec.Suspend {
			wait.message += ", which it does not while spec.suspend is set"
		}
		wait.recheck = nodePoll
		return wait
	}
	pass.movable = true
	return problemf(infrav1.ReasonReadyToMove,
		"MCM in namespace %s is stopped, and clusterctl may move the Cluster. To stay, remove the annotation %s", namespace, infrav1.AnnotationMove)
}

// machineControllerStopped looks at the pods too, since a terminating MCM still deletes VMs.
func (d door) machineControllerStopped(ctx context.Context, worker *furrowv1.Worker) (bool, error) {
	if !worker.Spec.MachineController.Stopped || worker.Status.ObservedGeneration < worker.Generation {
		return false, nil
	}
	deployment, err := find[appsv1.Deployment](ctx, d.uncached, worker.Namespace, worker.Spec.MachineController.DeploymentName)
	if err != nil {
		return false, err
	}
	return mcmpods.Stopped(ctx, d.uncached, deployment)
}
