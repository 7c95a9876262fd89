package clusterapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// workerSpec translates the Worker-wide fields. The pools apply themselves.
//
// It never sets ownerTag: the default is unique to a Worker, so an MCM that
// starts for a moved or restored Cluster cannot take its VMs for orphans.
func workerSpec(cluster *clusterv1.Cluster, infra *infrav1.FurrowCluster) furrowv1.WorkerSpec {
	spec := furrowv1.WorkerSpec{
		Type:                infra.Spec.Type,
		ClusterID:           cmp.Or(infra.Spec.ClusterID, shorten(cluster.Name)),
		Region:              infra.Spec.Region,
		ProviderConfig:      infra.Spec.ProviderConfig,
		KubeconfigSecretRef: &furrowv1.KubeconfigReference{Name: kubeconfigCopy, Key: valueKey},
		Autoscaler:          infra.Spec.Autoscaler,
		MachineController: furrowv1.MachineController{
			Mode:                 furrowv1.MachineControllerManaged,
			StuckAfter:           infra.Spec.MachineController.StuckAfter,
			Stopped:              infra.Spec.MachineController.Stopped,
			BootstrapTokenGroups: infra.Spec.MachineController.BootstrapTokenGroups,
		},
		ZoneOutage:           infra.Spec.ZoneOutage,
		RolloutSequence:      infra.Spec.RolloutSequence,
		RevisionHistoryLimit: infra.Spec.RevisionHistoryLimit,
		Hibernated:           infra.Spec.Hibernated,
		Suspend:              infra.Spec.Suspend,
	}
	if infra.Spec.SecretRef != nil {
		spec.SecretRef = &furrowv1.SecretReference{Name: credentialsCopy}
	}
	if moving(infra) {
		// The Worker that a move leaves behind must be safe to delete.
		spec.MachineController.Stopped = true
		spec.DeletionPolicy = furrowv1.DeletionPolicyOrphan
	}
	return spec
}

func failureDomains(zones []string) []clusterv1.FailureDomain {
	var domains []clusterv1.FailureDomain
	for _, zone := range slices.Sorted(slices.Values(zones)) {
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
	}
	return domains
}

// poolName names a MachinePool's entry. It is not the FurrowMachinePool's name,
// so that pointing the MachinePool at another one keeps the machines.
func poolName(pool *clusterv1.MachinePool) string { return shorten(pool.Name) }

// poolEntry translates a MachinePool and its FurrowMachinePool. userData names the copy of its bootstrap data.
func poolEntry(pool *clusterv1.MachinePool, infra *infrav1.FurrowMachinePool, offered []string, userData string) (furrowv1.Pool, error) {
	entry := furrowv1.Pool{
		Name:              poolName(pool),
		KubernetesVersion: strings.TrimPrefix(pool.Spec.Template.Spec.Version, "v"),
		PoolSettings:      *infra.Spec.PoolSettings.DeepCopy(),
	}
	var err error
	if entry.Zones, err = zones(pool, offered); err != nil {
		return entry, err
	}
	if entry.Minimum, entry.Maximum, err = bounds(pool, infra); err != nil {
		return entry, err
	}
	if bootstrapSource(pool) == "" {
		return entry, problemf(infrav1.ReasonWaitingForBootstrapData,
			"the bootstrap provider has not yet set spec.template.spec.bootstrap.dataSecretName on MachinePool %s", pool.Name)
	}
	entry.UserDataSecretRef = &furrowv1.UserDataReference{Name: furrowv1.ObjectName(userData), Key: valueKey}
	return entry, nil
}

func bootstrapSource(pool *clusterv1.MachinePool) string {
	if name := pool.Spec.Template.Spec.Bootstrap.DataSecretName; name != nil {
		return *name
	}
	return ""
}

func zones(pool *clusterv1.MachinePool, offered []string) ([]string, error) {
	chosen, field := pool.Spec.FailureDomains, "spec.failureDomains"
	if one := pool.Spec.Template.Spec.FailureDomain; len(chosen) == 0 && one != "" {
		chosen, field = []string{one}, "spec.template.spec.failureDomain"
	}
	if len(chosen) == 0 {
		chosen = offered
	}
	for _, zone := range chosen {
		if len(offered) > 0 && !slices.Contains(offered, zone) {
			return nil, problemf(furrowv1.ReasonInvalidSpec,
				"%s of MachinePool %s names %q, which is not in the FurrowCluster's spec.zones %q", field, pool.Name, zone, offered)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(chosen))), nil
}

func bounds(pool *clusterv1.MachinePool, infra *infrav1.FurrowMachinePool) (minimum, maximum int32, err error) {
	switch autoscaled := autoscaled(pool); {
	case autoscaled && (infra.Spec.Minimum == nil || infra.Spec.Maximum == nil):
		return 0, 0, problemf(furrowv1.ReasonInvalidSpec, "set spec.minimum and spec.maximum: MachinePool %s has the annotation %s",
			pool.Name, clusterv1.ReplicasManagedByAnnotation)
	case autoscaled:
		return *infra.Spec.Minimum, *infra.Spec.Maximum, nil
	case pool.Spec.Replicas == nil:
		// Cluster API's webhook defaults the field. A guess here could drain a pool.
		return 0, 0, problemf(furrowv1.ReasonInvalidSpec, "set spec.replicas on MachinePool %s", pool.Name)
	default:
		return *pool.Spec.Replicas, *pool.Spec.Replicas, nil
	}
}

func autoscaled(pool *clusterv1.MachinePool) bool {
	value, set := pool.Annotations[clusterv1.ReplicasManagedByAnnotation]
	return set && value != "false"
}

// dropUnknownAfter takes the pools that the Worker lacks out of rollout.after,
// and returns them. MachinePools come and go one by one, and the Worker's
// schema would refuse the entry.
func dropUnknownAfter(entry *furrowv1.Pool, worker *furrowv1.Worker) (unknown []string) {
	var known []string
	for _, name := range entry.Rollout.After {
		if findEntry(worker, name) != nil {
			known = append(known, name)
		} else {
			unknown = append(unknown, name)
		}
	}
	entry.Rollout.After = known
	return unknown
}

// removeEntry takes a pool out of a Worker, with all that refers to it except the annotation that names its owner.
func removeEntry(worker *furrowv1.Worker, name string) {
	worker.Spec.Pools = slices.DeleteFunc(worker.Spec.Pools, func(p furrowv1.Pool) bool { return p.Name == name })
	for i := range worker.Spec.Pools {
		rollout := &worker.Spec.Pools[i].Rollout
		rollout.After = slices.DeleteFunc(rollout.After, func(after string) bool { return after == name })
	}
	if annotated(worker, annotationHoldPrefix+name) {
		// A removed pool keeps its last pause, and would never drain. This pause was the door's own hold, so the door lifts it.
		worker.Annotations[furrowv1.AnnotationResumePrefix+name] = fmt.Sprint("removed after generation ", worker.Generation)
	}
	delete(worker.Annotations, annotationHoldPrefix+name)
	delete(worker.Annotations, furrowv1.AnnotationRetryPrefix+name)
	delete(worker.Annotations, furrowv1.AnnotationPromotePrefix+name)
}

func findEntry(worker *furrowv1.Worker, name string) *furrowv1.Pool {
	if i := slices.IndexFunc(worker.Spec.Pools, func(p furrowv1.Pool) bool { return p.Name == name }); i >= 0 {
		return &worker.Spec.Pools[i]
	}
	return nil
}
