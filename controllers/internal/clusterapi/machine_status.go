package clusterapi

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// wantedProviderID withholds the ID from a Machine that was deleted, since Cluster API may have seen that before the
// shields. It also does while the machine starts, when a Node of its name may be an earlier VM's.
func (m *machineMirror) wantedProviderID() string {
	if m.providerID == "" || m.core == nil || deleting(m.core) || m.machine().Starting() {
		return m.infra.Spec.ProviderID
	}
	return m.providerID
}

// awaitsProviderID says whether the pool's own pass has yet to read the Node, which no watch would tell of.
func (m *machineMirror) awaitsProviderID() bool {
	return m.inPool && m.infra != nil && m.infra.Spec.ProviderID == "" && m.providerID == "" && !m.machine().Starting()
}

func (m *machineMirror) wantedStatus() infrav1.FurrowMachineStatus {
	status := *m.infra.Status.DeepCopy()
	status.FailureDomain = m.zone
	ready := machineReady(m.machine())
	if m.infra.Spec.ProviderID != "" {
		status.Initialization.Provisioned = new(true)
	} else if ready.Status == metav1.ConditionTrue {
		ready = notReady(infrav1.ReasonWaitingForNodes, "the machine runs, and Furrow has yet to pass on its Node's provider ID")
	}
	ready.ObservedGeneration = m.infra.Generation
	meta.SetStatusCondition(&status.Conditions, ready)
	return status
}

func machineReady(machine world.Machine) metav1.Condition {
	switch {
	case machine.Terminating():
		return notReady(clusterv1.DeletingReason, "the machine is being drained and deleted")
	case machine.Starting() && machine.CloudFailed():
		return notReady(infrav1.ReasonStarting, machine.LastWord())
	case machine.Starting():
		return notReady(infrav1.ReasonStarting, "the machine's Node has yet to be Ready")
	case !machine.Ready():
		return notReady(infrav1.ReasonUnhealthy, "MCM finds the machine's Node unhealthy")
	default:
		return metav1.Condition{Type: furrowv1.ConditionReady, Status: metav1.ConditionTrue, Reason: furrowv1.ReasonAvailable}
	}
}

func (m *machineMirror) upToDate() bool {
	return (deleting(m.infra) || controllerutil.ContainsFinalizer(m.infra, infrav1.Finalizer)) &&
		m.infra.Spec.ProviderID == m.wantedProviderID() && equality.Semantic.DeepEqual(m.infra.Status, m.wantedStatus())
}

func (r *machineReconciler) updateInfra(ctx context.Context, m *machineMirror) error {
	err := r.edit(ctx, m.infra, func() {
		m.infra.Spec.ProviderID = m.wantedProviderID()
		if !deleting(m.infra) {
			controllerutil.AddFinalizer(m.infra, infrav1.Finalizer)
		}
	})
	if err != nil {
		return err
	}
	return writeStatus(ctx, r.client, m.infra, &m.infra.Status, m.wantedStatus())
}
