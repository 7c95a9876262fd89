package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// applyEntry copies the bootstrap data, and then applies the pool's entry if it has changed.
func (r *poolReconciler) applyEntry(ctx context.Context, pass *poolPass) error {
	// The copy comes before the translation, so that a mistake in the spec does not let the bootstrap token in the copy
	// expire.
	bootstrap, copyErr := r.copyBootstrapData(ctx, pass)
	entry, err := poolEntry(pass.pool, pass.infra, pass.infraCluster.Spec.Zones, bootstrap.copyName)
	if err != nil || !bootstrap.copied {
		return gravest(err, copyErr)
	}
	live := findEntry(pass.worker, entry.Name)
	if live == nil && (deleting(pass.infraCluster) || deleting(pass.worker)) {
		return problemf(infrav1.ReasonWaitingForFurrowCluster, "FurrowCluster %s or its Worker is being deleted", pass.infraCluster.Name)
	}
	if bootstrap.awaited {
		entry = pass.deferRoll(entry, live)
	}
	pass.unknownAfter = dropUnknownAfter(&entry, pass.worker)

	p := partOf[poolsOnly[furrowv1.Pool]](pass.worker)
	p.Spec.Pools = []furrowv1.Pool{entry}
	annotate(&p.Metadata, annotationEntryOwnerPrefix+entry.Name, string(pass.infra.UID))
	if retry := pass.infra.Annotations[infrav1.AnnotationRetry]; retry != "" {
		annotate(&p.Metadata, furrowv1.AnnotationRetryPrefix+entry.Name, retry)
	}
	if canary := pass.infra.Annotations[infrav1.AnnotationPromote]; canary != "" {
		annotate(&p.Metadata, furrowv1.AnnotationPromotePrefix+entry.Name, canary)
	}
	hash, err := p.digest()
	if err != nil {
		return err
	}
	// The hash notices a field that was removed, and the comparison one that somebody else changed.
	if hash == pass.status.Applied.Hash && covers(live, entry) &&
		pass.worker.Annotations[annotationEntryOwnerPrefix+entry.Name] == string(pass.infra.UID) {
		return copyErr
	}
	if hash != pass.status.Applied.Hash {
		if err := r.awaitTopology(ctx, pass, live); err != nil {
			return gravest(err, copyErr)
		}
		if err := r.beginChange(ctx, pass); err != nil {
			return err
		}
	}
	worker, err := p.apply(ctx, r.client, poolManagerPrefix+entry.Name)
	if err != nil {
		return err
	}
	pass.worker, pass.status.Applied = worker, infrav1.AppliedEntry{Hash: hash, WorkerGeneration: worker.Generation}
	return copyErr
}

// beginChange makes sure that a changed entry may be applied, since it may roll or remove machines.
func (r *poolReconciler) beginChange(ctx context.Context, pass *poolPass) error {
	// The cache may show an edit, and not yet the pause or the other edit that came before it.
	uncached, err := resolve(ctx, r.uncached, pass.infra)
	if err != nil {
		return err
	}
	if !pass.agreesWith(uncached) {
		return apierrors.NewConflict(infrav1.GroupVersion.WithResource("furrowmachinepools").GroupResource(), pass.infra.Name, errors.New("the cache is behind"))
	}
	// The stored hash is cleared first. If the status write after the apply were lost, the old hash would make a later
	// revert look applied.
	pass.status.Applied.Hash = ""
	stored := pass.infra.Status.DeepCopy()
	stored.Applied.Hash = ""
	return writeStatus(ctx, r.client, pass.infra, &pass.infra.Status, *stored)
}

// agreesWith says whether another reading of the same FurrowMachinePool's references gives the same entry, and no pause.
func (p *poolPass) agreesWith(other *poolPass) bool {
	return other.pool != nil && other.infraCluster != nil && other.pauseCause() == "" && other.cluster.UID == p.cluster.UID &&
		other.pool.Generation == p.pool.Generation && autoscaled(other.pool) == autoscaled(p.pool) &&
		other.pool.Annotations[annotationBootstrap] == p.pool.Annotations[annotationBootstrap] &&
		slices.Equal(other.infraCluster.Spec.Zones, p.infraCluster.Spec.Zones)
}

// covers says whether a live entry has every value that the door would apply.
func covers(live *furrowv1.Pool, entry furrowv1.Pool) bool {
	if live == nil {
		return false
	}
	// A pause that the entry does not ask for belongs to a hold or to a person.
	entry.Rollout.Paused = entry.Rollout.Paused || live.Rollout.Paused
	return equality.Semantic.DeepDerivative(entry, *live)
}

// entriesOf names the entries of a Worker that a FurrowMachinePool owns.
func entriesOf(worker *furrowv1.Worker, infra *infrav1.FurrowMachinePool) (entries []string) {
	for key, owner := range worker.Annotations {
		if name, isOwner := strings.CutPrefix(key, annotationEntryOwnerPrefix); isOwner && owner == string(infra.UID) {
			entries = append(entries, name)
		}
	}
	slices.Sort(entries)
	return entries
}

// finalize removes the entries of a FurrowMachinePool that is being deleted, and returns nil once their machines are
// gone. It needs none of Cluster API's objects, which may have been deleted first, and it reads uncached.
func (r *poolReconciler) finalize(ctx context.Context, pass *poolPass) error {
	var workers furrowv1.WorkerList
	if err := r.uncached.List(ctx, &workers, client.MatchingLabels{infrav1.LabelNamespace: pass.infra.Namespace}); err != nil {
		return fmt.Errorf("listing Workers: %w", err)
	}
	for i := range workers.Items {
		worker := &workers.Items[i]
		for _, entry := range entriesOf(worker, pass.infra) {
			// Anybody can put these labels on a Worker of their own, but not on its namespace.
			namespace, err := find[corev1.Namespace](ctx, r.uncached, "", worker.Namespace)
			if err != nil {
				return err
			}
			if namespace == nil || namespace.Labels[infrav1.LabelNamespace] != pass.infra.Namespace {
				continue
			}
			pass.worker, pass.entry = worker, entry
			if err := r.drainEntry(ctx, pass); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *poolReconciler) drainEntry(ctx context.Context, pass *poolPass) error {
	worker, entry := pass.worker, pass.entry
	if findEntry(worker, entry) != nil && pass.superseded() && !deleting(pass.pool) &&
		referent(pass.pool.Spec.Template.Spec.InfrastructureRef, furrowMachinePoolKind) != "" {
		return problemf(clusterv1.DeletingReason, "waiting for FurrowMachinePool %s to take over the machines",
			pass.pool.Spec.Template.Spec.InfrastructureRef.Name)
	}
	if err := r.edit(ctx, worker, func() { removeEntry(worker, entry) }); err != nil {
		return err
	}
	if err := r.emptyDoomedCluster(ctx, pass); err != nil {
		return err
	}
	if err := r.awaitEmpty(ctx, pass); err != nil {
		return err
	}
	copies, err := r.bootstrapCopies(ctx, worker.Namespace, entry)
	if err != nil {
		return err
	}
	for _, old := range copies {
		if err := r.deleteCopy(ctx, old.Namespace, old.Name); err != nil {
			return err
		}
	}
	return r.edit(ctx, worker, func() {
		delete(worker.Annotations, annotationEntryOwnerPrefix+entry)
		delete(worker.Annotations, furrowv1.AnnotationResumePrefix+entry)
	})
}

// awaitEmpty returns a problem until a removed entry has left nothing that needs the control plane.
func (r *poolReconciler) awaitEmpty(ctx context.Context, pass *poolPass) error {
	worker, draining := pass.worker, problemf(clusterv1.DeletingReason, "draining and deleting the pool's machines")
	if worker.Status.ObservedGeneration < worker.Generation {
		return draining
	}
	// A hibernated Worker keeps a removed pool's empty groups until it wakes or is deleted, and needs no MCM for the latter.
	if ready := meta.FindStatusCondition(worker.Status.Conditions, furrowv1.ConditionReady); ready != nil && ready.Reason == furrowv1.ReasonHibernated {
		return nil
	}
	if pass.poolStatus() != nil {
		return draining
	}
	// The wait includes the classes. MCM removes their finalizers only while it can reach the control plane, which Cluster
	// API deletes next.
	left, err := r.anyLeft(ctx, worker.Namespace, client.MatchingLabels{furrowv1.LabelPool: pass.entry}, "MachineDeployment", "MachineClass")
	if err != nil || !left {
		return err
	}
	draining.recheck = nodePoll
	return draining
}
