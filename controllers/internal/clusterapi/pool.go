package clusterapi

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// poolReconciler keeps one FurrowMachinePool's entry in the Worker, and reports its Nodes.
type poolReconciler struct {
	door
	nodes    *nodeReader
	backends providers.Registry
	configs  configWatches
}

// poolPass is what one reconcile of a FurrowMachinePool knows.
type poolPass struct {
	infra *infrav1.FurrowMachinePool
	// Each of these is nil while it is unknown.
	pool         *clusterv1.MachinePool
	cluster      *clusterv1.Cluster
	infraCluster *infrav1.FurrowCluster
	worker       *furrowv1.Worker
	nodes        *poolNodes

	// entry names the pool's entry in the Worker.
	entry  string
	status infrav1.FurrowMachinePoolStatus
	// unknownAfter are the names in rollout.after that the Worker lacks.
	unknownAfter []string
}

// Reconcile implements reconcile.ObjectReconciler.
func (r *poolReconciler) Reconcile(ctx context.Context, infra *infrav1.FurrowMachinePool) (reconcile.Result, error) {
	if deleting(infra) && annotated(infra, annotationDeleteForMove) {
		return outcome(0, r.dropFinalizer(ctx, infra))
	}
	pass, err := resolve(ctx, r.readerFor(infra), infra)
	if err == nil {
		err = r.protect(ctx, infra, pass.infraCluster == nil || !mayMove(pass.infraCluster))
	}
	if err != nil {
		return outcome(0, err)
	}

	cause := pass.pauseCause()
	setPaused(&pass.status.Conditions, infra.Generation, cause)
	switch {
	case cause != "":
		err = r.rest(ctx, pass)
	case deleting(infra):
		if err = r.finalize(ctx, pass); err == nil {
			return outcome(0, r.dropFinalizer(ctx, infra))
		}
	default:
		err = r.sync(ctx, pass)
	}
	if apierrors.IsConflict(err) {
		return outcome(0, err)
	}
	if cause == "" {
		pass.report(err)
	}
	var recheck time.Duration
	if pass.nodes != nil {
		recheck = pass.nodes.recheck
	}
	return outcome(recheck, gravest(writeStatus(ctx, r.client, infra, &infra.Status, pass.status), err))
}

// resolve follows the references from a FurrowMachinePool as far as they lead, all within its namespace.
func resolve(ctx context.Context, reader client.Reader, infra *infrav1.FurrowMachinePool) (pass *poolPass, err error) {
	pass = &poolPass{infra: infra, status: *infra.Status.DeepCopy()}
	clusterName := infra.Labels[clusterv1.ClusterNameLabel]
	for _, owner := range owners(infra, "MachinePool") {
		pool, err := find[clusterv1.MachinePool](ctx, reader, infra.Namespace, owner.Name)
		if err != nil {
			return nil, err
		}
		if pool != nil && pool.UID == owner.UID {
			pass.pool, pass.entry, clusterName = pool, poolName(pool), pool.Spec.ClusterName
		}
	}
	if clusterName == "" {
		return pass, nil
	}
	if pass.cluster, err = find[clusterv1.Cluster](ctx, reader, infra.Namespace, clusterName); pass.cluster == nil {
		return pass, err
	}
	if name := pass.furrowClusterName(); name != "" {
		pass.infraCluster, err = find[infrav1.FurrowCluster](ctx, reader, infra.Namespace, name)
	}
	return pass, err
}

func (p *poolPass) furrowClusterName() string {
	if name := p.infra.Spec.FurrowClusterName; name != "" {
		return string(name)
	}
	return referent(p.cluster.Spec.InfrastructureRef, furrowClusterKind)
}

// superseded says whether the MachinePool now points at something else.
func (p *poolPass) superseded() bool {
	return p.pool != nil && referent(p.pool.Spec.Template.Spec.InfrastructureRef, furrowMachinePoolKind) != p.infra.Name
}

func (p *poolPass) pauseCause() string {
	switch cause := pauseCause(p.cluster, p.infra); {
	case cause != "":
		return cause
	case p.pool != nil && annotated(p.pool, clusterv1.PausedAnnotation):
		return fmt.Sprintf("MachinePool %s has the annotation %s", p.pool.Name, clusterv1.PausedAnnotation)
	case moving(p.infraCluster):
		return fmt.Sprintf("FurrowCluster %s has the annotation %s", p.infraCluster.Name, infrav1.AnnotationMove)
	default:
		return ""
	}
}

// rest makes the only write for a paused pool. It holds the pool's rolls, which MCM would otherwise carry on with.
func (r *poolReconciler) rest(ctx context.Context, pass *poolPass) error {
	if pass.cluster == nil || pass.pool == nil || pass.superseded() {
		return nil
	}
	key := workerKey(pass.cluster)
	worker, err := find[furrowv1.Worker](ctx, r.client, key.Namespace, key.Name)
	if err != nil || worker == nil || worker.Annotations[annotationEntryOwnerPrefix+pass.entry] != string(pass.infra.UID) {
		return err
	}
	return r.hold(ctx, worker, pass.entry, true)
}

// sync applies the pool's entry and reports its Nodes. It reports them even if the entry cannot be applied, since MCM
// carries on with the previous entry.
func (r *poolReconciler) sync(ctx context.Context, pass *poolPass) error {
	if err := r.findWorker(ctx, pass); err != nil {
		return err
	}
	applyErr := r.applyEntry(ctx, pass)
	if findEntry(pass.worker, pass.entry) == nil {
		return applyErr
	}
	return gravest(applyErr, r.publishNodes(ctx, pass), r.publishSize(ctx, pass), r.tendOldCopies(ctx, pass))
}

func (r *poolReconciler) findWorker(ctx context.Context, pass *poolPass) error {
	switch {
	case pass.pool == nil:
		return problemf(infrav1.ReasonWaitingForMachinePool, "no MachinePool has this object as its infrastructureRef")
	case pass.superseded():
		return problemf(infrav1.ReasonSuperseded, "MachinePool %s has another infrastructureRef now: delete this object", pass.pool.Name)
	case pass.cluster == nil:
		return problemf(infrav1.ReasonWaitingForCluster, "Cluster %s does not exist", pass.pool.Spec.ClusterName)
	}
	if err := r.bind(ctx, pass); err != nil {
		return err
	}
	key := workerKey(pass.cluster)
	namespace, err := find[corev1.Namespace](ctx, r.uncached, "", key.Namespace)
	if err != nil {
		return err
	}
	if namespace == nil || usable(namespace, pass.infraCluster) != nil {
		return waitingFor(pass.infraCluster)
	}
	pass.status.ControlNamespace = key.Namespace
	if pass.worker, err = find[furrowv1.Worker](ctx, r.client, key.Namespace, key.Name); err == nil && pass.worker == nil {
		return waitingFor(pass.infraCluster)
	}
	return err
}

// publishSize tells the MachinePool what an autoscaler has made of the pool.
func (r *poolReconciler) publishSize(ctx context.Context, pass *poolPass) error {
	seen := pass.poolStatus()
	if !autoscaled(pass.pool) || seen == nil || !pass.observed() || !slices.ContainsFunc(pass.worker.Status.MachineDeployments, pass.ownsGroup) {
		return nil
	}
	return r.edit(ctx, pass.pool, func() { pass.pool.Spec.Replicas = new(seen.Desired) })
}
