package clusterapi

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// clusterReconciler keeps a FurrowCluster's control namespace, the Secrets that
// all pools share, and the Worker-wide fields of the Worker.
type clusterReconciler struct {
	door
	// inheritedLabels are the keys that a Worker takes from its FurrowCluster.
	inheritedLabels []string
}

// clusterPass is what one reconcile of a FurrowCluster knows.
type clusterPass struct {
	infra *infrav1.FurrowCluster
	// cluster and worker are nil while they are unknown.
	cluster *clusterv1.Cluster
	worker  *furrowv1.Worker
	status  infrav1.FurrowClusterStatus
	// movable is set when a move was asked for and MCM is seen to have stopped.
	movable bool
}

// Reconcile implements reconcile.ObjectReconciler.
func (r *clusterReconciler) Reconcile(ctx context.Context, infra *infrav1.FurrowCluster) (reconcile.Result, error) {
	if deleting(infra) && annotated(infra, annotationDeleteForMove) {
		return outcome(0, r.dropFinalizer(ctx, infra))
	}
	if annotated(infra, clusterv1.ManagedByAnnotation) && !deleting(infra) {
		return reconcile.Result{}, nil
	}
	if err := r.keepMoving(ctx, infra); err != nil {
		return outcome(0, err)
	}
	if err := r.protect(ctx, infra, !mayMove(infra)); err != nil {
		return outcome(0, err)
	}
	cluster, err := r.owningCluster(ctx, infra)
	if err != nil {
		return outcome(0, err)
	}

	pass := &clusterPass{infra: infra, cluster: cluster, status: *infra.Status.DeepCopy()}
	cause := pauseCause(cluster, infra)
	setPaused(&pass.status.Conditions, infra.Generation, cause)
	if cause == "" {
		var gone bool
		if gone, err = r.act(ctx, pass); gone || apierrors.IsConflict(err) {
			return outcome(0, err)
		}
		pass.report(err)
	}
	return outcome(0, gravest(writeStatus(ctx, r.client, infra, &infra.Status, pass.status), err))
}

func (r *clusterReconciler) act(ctx context.Context, pass *clusterPass) (gone bool, err error) {
	if !deleting(pass.infra) {
		err := r.sync(ctx, pass)
		return false, gravest(r.protect(ctx, pass.infra, !pass.movable), err)
	}
	if err := r.finalize(ctx, pass); err != nil {
		return false, err
	}
	return true, r.dropFinalizer(ctx, pass.infra)
}

// owningCluster returns nil until Cluster API or a pool has given the
// FurrowCluster an owner, and after that owner is gone.
func (d door) owningCluster(ctx context.Context, infra *infrav1.FurrowCluster) (*clusterv1.Cluster, error) {
	owner, owned := servedCluster(infra)
	if !owned {
		return nil, nil
	}
	cluster, err := find[clusterv1.Cluster](ctx, d.readerFor(infra), infra.Namespace, owner.Name)
	if err != nil || cluster == nil || cluster.UID != owner.UID {
		return nil, err
	}
	return cluster, nil
}

// servedCluster returns the Cluster that a FurrowCluster serves. Of several owners, that is the one whose control
// namespace it has claimed, or else the first.
func servedCluster(infra *infrav1.FurrowCluster) (metav1.OwnerReference, bool) {
	refs := owners(infra, clusterv1.ClusterKind)
	for _, ref := range refs {
		if controlNamespace(infra) == controlNamespacePrefix+string(ref.UID) {
			return ref, true
		}
	}
	if len(refs) == 0 {
		return metav1.OwnerReference{}, false
	}
	return refs[0], true
}

func (r *clusterReconciler) sync(ctx context.Context, pass *clusterPass) error {
	if pass.cluster == nil {
		return problemf(infrav1.ReasonWaitingForCluster,
			"no Cluster has this object as its infrastructureRef, and no FurrowMachinePool names it in spec.furrowClusterName")
	}
	claim, err := r.ensureNamespace(ctx, pass.cluster, pass.infra)
	if err != nil {
		return err
	}
	key := workerKey(pass.cluster)
	pass.status.ControlNamespace, pass.status.Claim = key.Namespace, claim
	pass.status.FailureDomains = failureDomains(pass.infra.Spec.Zones)
	// Cluster API creates the control plane only once this is true, so it must not wait for the control plane's kubeconfig.
	pass.status.Initialization.Provisioned = new(true)

	// During a move the Worker is read uncached. If the cache lacked a new Worker, the move would go ahead while its MCM
	// runs.
	reader := client.Reader(r.client)
	if moving(pass.infra) {
		reader = r.uncached
	}
	if pass.worker, err = find[furrowv1.Worker](ctx, reader, key.Namespace, key.Name); err != nil {
		return err
	}
	err = r.syncWorker(ctx, pass)
	// A move may go on although the source of a Secret is missing, but only once the Worker says that MCM is to stop.
	stopApplied := pass.worker == nil || pass.worker.Spec.MachineController.Stopped
	if moving(pass.infra) && stopApplied && (err == nil || isProblem(err)) {
		return r.prepareMove(ctx, pass)
	}
	return err
}

// syncWorker copies the shared Secrets and applies the Worker. It updates an existing Worker even if the source of a
// Secret is missing, so that a person can always stop MCM.
func (r *clusterReconciler) syncWorker(ctx context.Context, pass *clusterPass) error {
	copied, copyErr := r.copyClusterSecrets(ctx, pass)
	switch {
	case pass.worker == nil && (!copied || moving(pass.infra)):
		return copyErr
	case pass.worker != nil && deleting(pass.worker):
		return gravest(r.applyWorker(ctx, pass), problemf(furrowv1.ReasonDeleting,
			"somebody deleted Worker %s/%s: Furrow creates it again when it is gone", pass.worker.Namespace, pass.worker.Name))
	default:
		return gravest(r.applyWorker(ctx, pass), copyErr)
	}
}

func (r *clusterReconciler) copyClusterSecrets(ctx context.Context, pass *clusterPass) (bool, error) {
	haveKubeconfig, kubeconfigErr := r.copySecret(ctx,
		secretCopy{cluster: pass.cluster, source: kubeconfigSource(pass.cluster.Name), name: kubeconfigCopy, pick: valueOnly})
	ref := pass.infra.Spec.SecretRef
	if ref == nil {
		return haveKubeconfig, kubeconfigErr
	}
	haveCredentials, credentialsErr := r.copySecret(ctx,
		secretCopy{cluster: pass.cluster, source: string(ref.Name), name: credentialsCopy, pick: allKeys})
	return haveKubeconfig && haveCredentials, gravest(credentialsErr, kubeconfigErr)
}

func (r *clusterReconciler) applyWorker(ctx context.Context, pass *clusterPass) error {
	key := workerKey(pass.cluster)
	p := part[furrowv1.WorkerSpec]{
		Metadata: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: originLabels(pass.cluster)},
		Spec:     workerSpec(pass.cluster, pass.infra),
	}
	p.Spec.EvacuatedZones = evacuationOf(pass.infra.Spec.EvacuatedZones, pass.worker).accepted
	// The Worker inherits no other label. If it had a GitOps tool's tracking label, that tool would prune it.
	for _, label := range r.inheritedLabels {
		if value, set := pass.infra.Labels[label]; set {
			p.Metadata.Labels[label] = value
		}
	}
	if moving(pass.infra) {
		// The annotation stays on the Worker that a move leaves behind, and an admission policy then keeps that Worker's MCM
		// stopped.
		annotate(&p.Metadata, infrav1.AnnotationMove, "true")
	}
	applied, err := p.digest()
	if err != nil {
		return err
	}
	annotate(&p.Metadata, annotationApplied, applied)
	if live := pass.worker; live != nil {
		if equality.Semantic.DeepDerivative(p.Metadata.Annotations, live.Annotations) &&
			equality.Semantic.DeepDerivative(p.Metadata.Labels, live.Labels) && equality.Semantic.DeepDerivative(p.Spec, live.Spec) {
			return nil
		}
		p.Metadata.UID = live.UID
	}
	worker, err := p.apply(ctx, r.client, clusterManager)
	if err == nil {
		pass.worker = worker
	}
	return err
}
