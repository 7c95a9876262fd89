package clusterapi

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// Cluster API drains and deletes the Node of a deleted Machine, and knows no budget. Two rules keep that from a pool:
//
//   - A Machine has preDrainHook from before it learns of its Node until it is gone. Cluster API never gets past that
//     hook, so the door removes Cluster API's finalizer itself, as clusterctl does in a move.
//   - A deleted Machine asks for a replacement only while it has its FurrowMachine. To remove the mirror of a machine that
//     stays, the door removes the FurrowMachine first, and creates none again until the Machine is gone too.
const preDrainHook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/furrow"

// shields are the annotations of every Machine. If somebody removes the hook, the others still keep Cluster API from
// draining, and the FurrowMachine's finalizer keeps it from deleting the Node.
var shields = []string{preDrainHook, clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation}

// mirrorStep is the next change to a mirror. The most pressing comes first.
type mirrorStep int

const (
	stepNone mirrorStep = iota
	// stepShield gives the Machine its shields.
	stepShield
	// stepReplace passes a Machine's deletion on to the Worker.
	stepReplace
	// stepDelete deletes the Machine of a machine that leaves, or is to.
	stepDelete
	// stepAcquit takes back the call for remediation of a Machine that has recovered.
	stepAcquit
	// stepDropInfra removes the FurrowMachine.
	stepDropInfra
	// stepDropCore removes a Machine that has no FurrowMachine, and leaves its Node alone.
	stepDropCore
	// stepUpdate brings the FurrowMachine up to date.
	stepUpdate
	// stepCreate creates the FurrowMachine, for which Cluster API then creates the Machine.
	stepCreate
)

func (m *machineMirror) next(scope mirrorScope) mirrorStep {
	switch {
	case m.nameTaken, m.core != nil && annotated(m.core, clusterv1.PausedAnnotation), m.infra != nil && annotated(m.infra, clusterv1.PausedAnnotation):
		return stepNone
	case m.core != nil && !shielded(m.core):
		return stepShield
	case m.infra != nil:
		return m.nextWithInfra(scope)
	case m.core != nil && (!deleting(m.core) || controllerutil.ContainsFinalizer(m.core, clusterv1.MachineFinalizer)):
		return stepDropCore
	case m.core == nil && scope.mode == modeOn && m.inPool && !m.machine().Terminating() && !m.machine().Kept():
		return stepCreate
	default:
		return stepNone
	}
}

func (m *machineMirror) nextWithInfra(scope mirrorScope) mirrorStep {
	deleted := m.core != nil && deleting(m.core)
	switch {
	// These deletions are the garbage collector's or clusterctl's.
	case scope.mode == modeLeaving, !ownedBy(m.infra, scope.pool), deleted && annotated(m.core, annotationDeleteForMove):
		return stepDropInfra
	case m.source != nil && m.machine().Kept():
		return stepDropInfra
	case deleted && m.inPool && !m.leaving():
		if hasOtherHook(m.core) {
			return stepNone
		}
		return stepReplace
	case scope.mode == modeOff, deleting(m.infra) && !deleted:
		return stepDropInfra
	// After a move or a restore, MCM's Machine may be yet to come. Its Node is then still listed.
	case m.source == nil && !slices.Contains(scope.infra.Spec.ProviderIDList, m.infra.Spec.ProviderID):
		return stepDropInfra
	case !m.inPool:
		return stepNone
	case m.core != nil && !deleted && (m.machine().Terminating() || condemned(m.core)):
		return stepDelete
	case m.core != nil && !deleted && recovered(m.core):
		return stepAcquit
	case !m.upToDate():
		return stepUpdate
	default:
		return stepNone
	}
}

// leaving says whether the machine goes with no further request.
func (m *machineMirror) leaving() bool {
	machine := m.machine()
	return machine.Terminating() || machine.Asks(furrowv1.AnnotationReplace) || machine.Asks(furrowv1.AnnotationRemove)
}

func shielded(machine *clusterv1.Machine) bool {
	return !slices.ContainsFunc(shields, func(key string) bool { return !annotated(machine, key) })
}

func hasOtherHook(machine *clusterv1.Machine) bool {
	for key := range machine.Annotations {
		if key != preDrainHook && strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) {
			return true
		}
	}
	return false
}

func (r *machineReconciler) take(ctx context.Context, step mirrorStep, key mirrorKey, scope mirrorScope, m *machineMirror) error {
	switch step {
	case stepShield:
		return r.edit(ctx, m.core, func() {
			for _, shield := range shields {
				annotate(m.core, shield, "furrow")
			}
		})
	case stepReplace:
		log.FromContext(ctx).Info("Asking for a replacement, since the Machine was deleted", "machine", m.name)
		// MCM changes its Machines too often for a lock on their version.
		patch := `{"metadata": {"uid": "` + string(m.source.UID) + `", "annotations": {"` + furrowv1.AnnotationReplace + `": "true"}}}`
		return r.client.Patch(ctx, m.source, client.RawPatch(types.MergePatchType, []byte(patch)))
	case stepDelete:
		return r.deleteAsRead(ctx, m.core)
	case stepAcquit:
		return r.acquit(ctx, m.core)
	case stepDropInfra:
		return r.drop(ctx, m.infra, infrav1.Finalizer)
	case stepDropCore:
		return r.drop(ctx, m.core, clusterv1.MachineFinalizer)
	case stepUpdate:
		return r.updateInfra(ctx, m)
	case stepCreate:
		return r.client.Create(ctx, &infrav1.FurrowMachine{ObjectMeta: metav1.ObjectMeta{
			Namespace: key.namespace, Name: m.name, Labels: key.labels(), Finalizers: []string{infrav1.Finalizer},
			// Cluster API makes the Machine its controller.
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: clusterv1.GroupVersion.String(), Kind: "MachinePool", Name: scope.pool.Name, UID: scope.pool.UID,
			}},
		}})
	default:
		if m.nameTaken {
			return errors.New("a Machine or FurrowMachine of that name belongs to something else")
		}
		return nil
	}
}

// drop deletes an object, and in the next pass removes the finalizer that holds it.
func (r *machineReconciler) drop(ctx context.Context, object client.Object, finalizer string) error {
	if !deleting(object) {
		return r.deleteAsRead(ctx, object)
	}
	return r.edit(ctx, object, func() { controllerutil.RemoveFinalizer(object, finalizer) })
}

func (r *machineReconciler) deleteAsRead(ctx context.Context, object client.Object) error {
	return r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
}
