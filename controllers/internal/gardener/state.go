package gardener

import (
	"slices"
	"strconv"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
)

// state is where Gardener's Worker stands, and so what a pass does. It is never stored.
type state string

const (
	// unasked has had no operation, and gardenlet has not asked for one yet.
	unasked state = "Unasked"
	// requested has a spec that is to be handed to the inner Worker.
	requested state = "Requested"
	// superseded has a request that failed, and since then a new spec for which gardenlet has not asked.
	superseded state = "Superseded"
	// underway has an operation whose spec the inner Worker is carrying out.
	underway state = "Underway"
	// adoptable is between operations, and its pools are not Furrow's yet.
	adoptable state = "Adoptable"
	// atRest is between operations.
	atRest state = "AtRest"
	// handingBack lets go of its pools, since the provider extension's worker controller is on again.
	handingBack state = "HandingBack"
	// theProviders is reconciled by that controller.
	theProviders state = "TheProviders"
	// migrating lets go of its machines, which move to another seed.
	migrating state = "Migrating"
	// deleting takes its machines with it.
	deleting state = "Deleting"
	// abandoning is deleted by force, and leaves its VMs in the cloud.
	abandoning state = "Abandoning"
	// released is deleted, and the door has done its part.
	released state = "Released"
)

// classify is the one place that says which state a Worker is in. Inner is nil if there is no inner Worker.
func classify(worker *extensionsv1alpha1.Worker, inner *v1alpha1.Worker, cluster translate.Cluster, providerServes bool) state {
	pending, isPending := worker.Annotations[annotationPending]
	switch operation := operationOf(worker); {
	case providerServes && (inner != nil || wasManaged(worker)):
		return handingBack
	case providerServes:
		return theProviders
	case operation == core.LastOperationTypeMigrate:
		return migrating
	case operation == core.LastOperationTypeDelete:
		return classifyDeleted(worker, cluster)
	case askedAnew(worker), pending == generationOf(worker):
		return requested
	case worker.Status.LastOperation == nil:
		return unasked
	case unfinished(worker) && isPending:
		return superseded
	case unfinished(worker) && inner == nil:
		// The generic actuator left an operation unfinished, or somebody has deleted the inner Worker.
		return requested
	case unfinished(worker):
		return underway
	case inner == nil, !confirmed(inner) && stalledFor(inner, v1alpha1.ReasonAdoptionPending):
		// The second case is a door that stopped between creating the inner Worker and confirming its adoption.
		return adoptable
	default:
		return atRest
	}
}

// wasManaged reports whether the door has worked on the Worker since it last let go of it. A refused adoption leaves the condition too.
func wasManaged(worker *extensionsv1alpha1.Worker) bool {
	return slices.ContainsFunc(worker.Status.Conditions, func(c core.Condition) bool {
		return c.Type == conditionManaged && c.Reason != reasonHandedBack && c.Reason != reasonReleased
	})
}

func classifyDeleted(worker *extensionsv1alpha1.Worker, cluster translate.Cluster) state {
	switch {
	case !controllerutil.ContainsFinalizer(worker, finalizer):
		return released
	case cluster.ForceDeletion():
		return abandoning
	default:
		return deleting
	}
}

// operationOf says which operation is due. Create, Migrate and Restore last until they succeed.
func operationOf(worker *extensionsv1alpha1.Worker) core.LastOperationType {
	last := worker.Status.LastOperation
	lasts := func(operation core.LastOperationType) bool {
		return last != nil && last.Type == operation && last.State != core.LastOperationStateSucceeded
	}
	switch {
	case asked(worker) == constants.GardenerOperationMigrate, lasts(core.LastOperationTypeMigrate):
		return core.LastOperationTypeMigrate
	case worker.DeletionTimestamp != nil:
		return core.LastOperationTypeDelete
	case asked(worker) == constants.GardenerOperationRestore, lasts(core.LastOperationTypeRestore):
		return core.LastOperationTypeRestore
	case last == nil, lasts(core.LastOperationTypeCreate):
		return core.LastOperationTypeCreate
	default:
		return core.LastOperationTypeReconcile
	}
}

// onAnotherSeed reports whether the Worker has yet to get its machines from another seed, or has given them to one.
func onAnotherSeed(worker *extensionsv1alpha1.Worker) bool {
	operation, last := operationOf(worker), worker.Status.LastOperation
	if asked(worker) == constants.GardenerOperationWaitForState && operation != core.LastOperationTypeDelete {
		return true
	}
	migrated := last != nil && last.Type == core.LastOperationTypeMigrate && last.State == core.LastOperationStateSucceeded
	return migrated && operation != core.LastOperationTypeMigrate && operation != core.LastOperationTypeRestore
}

// asked returns gardenlet's request, or nothing.
func asked(worker *extensionsv1alpha1.Worker) string {
	return worker.Annotations[constants.GardenerOperation]
}

// askedAnew reports whether the Worker has a request that the door has not answered yet.
func askedAnew(worker *extensionsv1alpha1.Worker) bool {
	return asked(worker) == constants.GardenerOperationReconcile ||
		asked(worker) == constants.GardenerOperationRestore && worker.Annotations[annotationRestoring] != requestID(worker)
}

// unfinished is true from the first status of an operation until its last write.
// The last write of a restore removes its request, after the status has said that it succeeded.
func unfinished(worker *extensionsv1alpha1.Worker) bool {
	last := worker.Status.LastOperation
	return last != nil && (last.State != core.LastOperationStateSucceeded || asked(worker) == constants.GardenerOperationRestore)
}

func generationOf(worker *extensionsv1alpha1.Worker) string {
	return strconv.FormatInt(worker.Generation, 10)
}

func requestID(worker *extensionsv1alpha1.Worker) string {
	return generationOf(worker) + "/" + worker.Annotations[constants.GardenerTimestamp]
}

// current reports whether there is an inner Worker, and its status is about its present spec.
func current(inner *v1alpha1.Worker) bool {
	return inner != nil && inner.Status.ObservedGeneration == inner.Generation
}

// confirmed reports whether there is an inner Worker, and the door has allowed it to adopt.
func confirmed(inner *v1alpha1.Worker) bool {
	return inner != nil && inner.Annotations[v1alpha1.AnnotationAdopt] == string(inner.UID)
}

func stalledFor(inner *v1alpha1.Worker, reasons ...string) bool {
	stalled := meta.FindStatusCondition(inner.Status.Conditions, v1alpha1.ConditionStalled)
	return stalled != nil && slices.Contains(reasons, stalled.Reason)
}
