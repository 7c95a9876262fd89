package clusterapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
)

// maxSteps bounds a pass, so that a large pool does not go on for long with one reading of its pause.
const maxSteps = 20

// machineReconciler keeps the mirrors of one MachinePool. It goes by their labels, since they pass from one
// FurrowMachinePool to the next, and must be cleared away when there is none.
type machineReconciler struct {
	door
	nodes *nodeReader
}

// mirrorMode is what a pool wants of its mirrors.
type mirrorMode int

const (
	// modePaused changes nothing.
	modePaused mirrorMode = iota
	// modeOn gives each machine a mirror.
	modeOn
	// modeOff removes the mirrors, after it has passed on the deletions of their Machines.
	modeOff
	// modeLeaving removes the mirrors of a pool that is deleted or gone. The garbage collector may have deleted their
	// Machines, so that asks for nothing.
	modeLeaving
)

// mirrorScope is one reading of what a pool's mirrors depend on. Each object may be nil, except in modeOn and modeOff.
type mirrorScope struct {
	mode    mirrorMode
	cluster *clusterv1.Cluster
	pool    *clusterv1.MachinePool
	infra   *infrav1.FurrowMachinePool
}

// Reconcile implements reconcile.TypedReconciler.
func (r *machineReconciler) Reconcile(ctx context.Context, key mirrorKey) (reconcile.Result, error) {
	return outcome(r.sync(ctx, key))
}

func (r *machineReconciler) sync(ctx context.Context, key mirrorKey) (recheck time.Duration, _ error) {
	mirrors, machines, err := r.listMirrors(ctx, key)
	if err != nil {
		return 0, err
	}
	machinePool := r.machinePoolOf(ctx, key)
	scope, err := readScope(ctx, r.client, key, machinePool)
	if err != nil || scope.mode == modePaused || scope.mode != modeOn && len(mirrors) == 0 {
		return 0, err
	}
	if name := scope.infraName(); name != "" && scope.infra == nil {
		// The cache holds only the FurrowMachinePools that this manager serves.
		if theirs, err := find[infrav1.FurrowMachinePool](ctx, r.uncached, key.namespace, name); err != nil || theirs != nil {
			return 0, err
		}
	}
	if err := r.addSources(ctx, scope, mirrors); err != nil {
		return 0, err
	}

	var due []*machineMirror
	for _, m := range mirrors {
		if m.next(scope) != stepNone {
			due = append(due, m)
		} else if m.awaitsProviderID() {
			recheck = nodePoll
		}
	}
	if len(due) == 0 {
		wait, err := r.recount(ctx, scope, mirrors, machines)
		return cmp.Or(recheck, wait), err
	}
	slices.SortFunc(due, func(a, b *machineMirror) int { return cmp.Compare(a.next(scope), b.next(scope)) })
	return nodePoll, r.confirmAndTake(ctx, key, machinePool, scope, due[:min(len(due), maxSteps)])
}

// confirmAndTake decides again from uncached reads, since each kind's cache lags by itself. The scope is read last, so
// that it shows the pause or the deletion that came before a Machine's.
func (r *machineReconciler) confirmAndTake(ctx context.Context, key mirrorKey, machinePool string, cached mirrorScope, due []*machineMirror) error {
	for _, m := range due {
		if err := r.reread(ctx, key, cached, m); err != nil {
			return err
		}
	}
	scope, err := readScope(ctx, r.uncached, key, machinePool)
	if err != nil || scope.mode != cached.mode {
		return err
	}
	var errs []error
	for _, m := range due {
		if err := r.take(ctx, m.next(scope), key, scope, m); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("mirroring machine %s: %w", m.name, err))
		}
	}
	return errors.Join(errs...)
}

// machinePoolOf returns the name for which a key's label stands.
func (r *machineReconciler) machinePoolOf(ctx context.Context, key mirrorKey) string {
	var pools clusterv1.MachinePoolList
	r.list(ctx, key.namespace, &pools)
	for i := range pools.Items {
		if name := pools.Items[i].Name; poolLabel(name) == key.pool {
			return name
		}
	}
	return key.pool
}

func readScope(ctx context.Context, reader client.Reader, key mirrorKey, machinePool string) (scope mirrorScope, err error) {
	if scope.pool, err = find[clusterv1.MachinePool](ctx, reader, key.namespace, machinePool); err != nil {
		return scope, err
	}
	if scope.pool != nil && scope.pool.Spec.ClusterName != key.cluster {
		scope.pool = nil
	}
	if name := scope.infraName(); name != "" {
		if scope.infra, err = find[infrav1.FurrowMachinePool](ctx, reader, key.namespace, name); err != nil {
			return scope, err
		}
	}
	if scope.cluster, err = find[clusterv1.Cluster](ctx, reader, key.namespace, key.cluster); err != nil {
		return scope, err
	}

	pass := &poolPass{infra: cmp.Or(scope.infra, &infrav1.FurrowMachinePool{}), pool: scope.pool, cluster: scope.cluster}
	if scope.cluster != nil && pass.furrowClusterName() != "" {
		if pass.infraCluster, err = find[infrav1.FurrowCluster](ctx, reader, key.namespace, pass.furrowClusterName()); err != nil {
			return scope, err
		}
	}
	switch {
	case pass.pauseCause() != "":
		scope.mode = modePaused
	case scope.cluster == nil || scope.infra == nil || deleting(scope.cluster) || deleting(scope.pool) || deleting(scope.infra):
		scope.mode = modeLeaving
	case scope.infra.Spec.MachinePoolMachines:
		scope.mode = modeOn
	default:
		scope.mode = modeOff
	}
	return scope, nil
}

// infraName names the FurrowMachinePool that the MachinePool refers to, or is empty.
func (s mirrorScope) infraName() string {
	if s.pool == nil {
		return ""
	}
	return referent(s.pool.Spec.Template.Spec.InfrastructureRef, furrowMachinePoolKind)
}
