package clusterapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"hash/fnv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// mirrorKey holds the labels by which Cluster API finds a MachinePool's Machines and FurrowMachines.
type mirrorKey struct{ namespace, cluster, pool string }

func mirrorKeyOf(object metav1.Object) mirrorKey {
	return mirrorKey{object.GetNamespace(), clusterName(object), object.GetLabels()[clusterv1.MachinePoolNameLabel]}
}

func (k mirrorKey) labels() client.MatchingLabels {
	return client.MatchingLabels{clusterv1.ClusterNameLabel: k.cluster, clusterv1.MachinePoolNameLabel: k.pool}
}

// poolLabel is the label that Cluster API makes of a MachinePool's name. Its api module does not export the rule.
func poolLabel(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name)) // A hash never fails.
	return "hash_" + base64.RawURLEncoding.EncodeToString(hash.Sum(nil)) + "_z"
}

// machineMirror is a FurrowMachine and Cluster API's Machine, with the Machine of MCM that they show. The three share a
// name, and each is nil if it does not exist.
type machineMirror struct {
	name   string
	infra  *infrav1.FurrowMachine
	core   *clusterv1.Machine
	source *machinev1.Machine

	// inPool is set if the source is in one of the pool's groups. Only then may the mirror speak for it.
	inPool bool
	// providerID is empty until the source's Node has been read.
	zone, providerID string
	// nameTaken is set if an object of this name is not this pool's.
	nameTaken bool
}

func (m *machineMirror) machine() world.Machine { return world.Machine{Machine: m.source} }

// mirrorSet holds a pool's mirrors by name.
type mirrorSet map[string]*machineMirror

func (s mirrorSet) at(name string) *machineMirror {
	if s[name] == nil {
		s[name] = &machineMirror{name: name}
	}
	return s[name]
}

func isMirror(machine *clusterv1.Machine) bool {
	return referent(machine.Spec.InfrastructureRef, furrowMachineKind) == machine.Name
}

// listMirrors also returns all of the MachinePool's Machines, which may include another provider's. The objects are the
// cache's own, and must not be changed.
func (r *machineReconciler) listMirrors(ctx context.Context, key mirrorKey) (mirrorSet, []clusterv1.Machine, error) {
	var infras infrav1.FurrowMachineList
	var machines clusterv1.MachineList
	for _, list := range []client.ObjectList{&infras, &machines} {
		if err := r.client.List(ctx, list, client.InNamespace(key.namespace), key.labels(), client.UnsafeDisableDeepCopy); err != nil {
			return nil, nil, fmt.Errorf("reading the %T of MachinePool %s: %w", list, key.pool, err)
		}
	}
	mirrors := mirrorSet{}
	for i := range infras.Items {
		mirrors.at(infras.Items[i].Name).infra = &infras.Items[i]
	}
	for i := range machines.Items {
		if machine := &machines.Items[i]; isMirror(machine) {
			mirrors.at(machine.Name).core = machine
		}
	}
	return mirrors, machines.Items, nil
}

// addSources adds what the cache knows of MCM's Machines.
func (r *machineReconciler) addSources(ctx context.Context, scope mirrorScope, mirrors mirrorSet) (err error) {
	if scope.mode == modeLeaving {
		return nil
	}
	key := workerKey(scope.cluster)
	worker, err := find[furrowv1.Worker](ctx, r.client, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	// The status names the namespace once the pool has found it to be its own Cluster's.
	if worker != nil && scope.infra.Status.ControlNamespace == key.Namespace {
		groups, err := r.groups(ctx, worker, poolName(scope.pool))
		if err != nil {
			return err
		}
		seen := r.nodes.recall(scope.infra.UID)
		for _, group := range groups {
			for machine := range group.Machines() {
				m := mirrors.at(machine.Name)
				m.source, m.inPool = machine.Machine, true
				m.zone, m.providerID = group.MD.Labels[furrowv1.LabelZone], seen[machine.UID].providerID
			}
		}
	}
	for _, m := range mirrors {
		if m.inPool {
			continue
		}
		if m.source, err = find[machinev1.Machine](ctx, r.client, key.Namespace, m.name); err != nil {
			return err
		}
	}
	return nil
}

// reread replaces a mirror's objects with uncached ones, which may be changed.
func (r *machineReconciler) reread(ctx context.Context, key mirrorKey, scope mirrorScope, m *machineMirror) (err error) {
	if m.core, err = find[clusterv1.Machine](ctx, r.uncached, key.namespace, m.name); err != nil {
		return err
	}
	if m.infra, err = find[infrav1.FurrowMachine](ctx, r.uncached, key.namespace, m.name); err != nil {
		return err
	}
	m.nameTaken = m.core != nil && (mirrorKeyOf(m.core) != key || !isMirror(m.core)) || m.infra != nil && mirrorKeyOf(m.infra) != key
	if scope.mode == modeLeaving {
		return nil
	}
	source, err := find[machinev1.Machine](ctx, r.uncached, workerKey(scope.cluster).Namespace, m.name)
	m.source, m.inPool = source, m.inPool && source != nil && source.UID == m.source.UID
	return err
}
