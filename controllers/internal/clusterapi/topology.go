package clusterapi

import (
	"context"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// topologyManager is the field manager with which Cluster API writes what a ClusterClass describes.
const topologyManager = "capi-topology"

// topologyLull is far more than the topology controller needs for the rest of an edit.
const topologyLull = 10 * time.Second

// awaitTopology holds back an edit that a ClusterClass has just made. Cluster API writes it to the FurrowMachinePool,
// then to the bootstrap config and then to the MachinePool, and nothing tells when it is done. Each part would roll.
func (r *poolReconciler) awaitTopology(ctx context.Context, pass *poolPass, live *furrowv1.Pool) error {
	if _, owned := pass.infra.Labels[clusterv1.ClusterTopologyOwnedLabel]; !owned || live == nil {
		return nil
	}
	// The cache keeps no managed fields.
	infra, err := find[infrav1.FurrowMachinePool](ctx, r.uncached, pass.infra.Namespace, pass.infra.Name)
	if infra == nil {
		return err
	}
	for _, written := range infra.ManagedFields {
		if written.Manager == topologyManager && written.Time != nil && time.Since(written.Time.Time) < topologyLull {
			wait := problemf(furrowv1.ReasonProgressing, "waiting %s for the rest of the ClusterClass's edit, so that the pool rolls once", topologyLull)
			wait.recheck = nodePoll
			return wait
		}
	}
	return nil
}
