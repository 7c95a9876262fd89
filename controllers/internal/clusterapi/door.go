package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
)

// slowPoll is how often the door looks at what it does not watch.
const slowPoll = 10 * time.Second

// nodePoll is how often the door looks while it awaits a Node. It is well under the 6 s that MCM needs to cordon an old
// node once its replacement runs. Tests shorten it.
var nodePoll = 2 * time.Second

// door is what the two reconcilers share.
type door struct {
	// client reads from the cache.
	client   client.Client
	uncached client.Reader
}

// A problem is a state that a retry does not change. It becomes the Ready condition.
type problem struct {
	reason, message string
	// recheck is set if no watch would tell the door that the problem has been solved.
	recheck time.Duration
}

func (p *problem) Error() string { return p.message }

func problemf(reason, format string, args ...any) *problem {
	return &problem{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (p *problem) polled() *problem {
	p.recheck = slowPoll
	return p
}

func isProblem(err error) bool {
	_, ok := errors.AsType[*problem](err)
	return ok
}

// gravest returns the first error that is not a problem, or else the first problem.
func gravest(errs ...error) (first error) {
	for _, err := range errs {
		if err != nil && !isProblem(err) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// outcome chooses when the next pass runs. Recheck is zero unless the pass itself wants another.
func outcome(recheck time.Duration, err error) (reconcile.Result, error) {
	p, isProblem := errors.AsType[*problem](err)
	switch {
	case isProblem && recheck == 0:
		return reconcile.Result{RequeueAfter: p.recheck}, nil
	case isProblem || err == nil:
		return reconcile.Result{RequeueAfter: recheck}, nil
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Second / 4}, nil
	default:
		return reconcile.Result{}, err
	}
}

// find returns nil for an object that does not exist.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (P, error) {
	object := P(new(T))
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %T %s: %w", object, name, err)
	}
	return object, nil
}

// edit writes what change does to an object, on the condition that nobody has written the object since it was read.
func (d door) edit(ctx context.Context, object client.Object, change func()) error {
	return kube.Edit(ctx, d.client, object, func(client.Object) { change() })
}

// writeStatus writes the wanted status if it differs from the stored one, which must point into the object. The write
// fails with a conflict if the object has changed since it was read.
func writeStatus[Status any](ctx context.Context, c client.Client, object client.Object, stored *Status, wanted Status) error {
	if equality.Semantic.DeepEqual(*stored, wanted) {
		return nil
	}
	*stored = wanted
	if err := client.IgnoreNotFound(c.Status().Update(ctx, object)); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	return nil
}

// readerFor returns the uncached reader for an object that is being deleted. Each kind has a watch of its own, so the
// cache may show the deletion and not yet the pause, or the successor, that came before it.
func (d door) readerFor(object metav1.Object) client.Reader {
	if deleting(object) {
		return d.uncached
	}
	return d.client
}

// protect gives an object its finalizer, and blocks or allows a move.
func (d door) protect(ctx context.Context, object client.Object, blockMove bool) error {
	if deleting(object) {
		return nil
	}
	return d.edit(ctx, object, func() {
		controllerutil.AddFinalizer(object, infrav1.Finalizer)
		if blockMove {
			annotate(object, annotationBlockMove, "true")
		} else {
			delete(object.GetAnnotations(), annotationBlockMove)
		}
	})
}

func (d door) dropFinalizer(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(d.edit(ctx, object, func() { controllerutil.RemoveFinalizer(object, infrav1.Finalizer) }))
}

func annotate(object metav1.Object, key, value string) {
	if object.GetAnnotations() == nil {
		object.SetAnnotations(map[string]string{})
	}
	object.GetAnnotations()[key] = value
}

func annotated(object metav1.Object, key string) bool {
	_, set := object.GetAnnotations()[key]
	return set
}

func deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

func moving(infra *infrav1.FurrowCluster) bool {
	return infra != nil && annotated(infra, infrav1.AnnotationMove)
}

// pauseCause says why an object of a Cluster is paused, or is empty. The Cluster may be nil.
func pauseCause(cluster *clusterv1.Cluster, object metav1.Object) string {
	switch {
	case cluster != nil && cluster.Spec.Paused != nil && *cluster.Spec.Paused:
		return fmt.Sprintf("Cluster %s has spec.paused", cluster.Name)
	case annotated(object, clusterv1.PausedAnnotation):
		return "this object has the annotation " + clusterv1.PausedAnnotation
	default:
		return ""
	}
}

// owners returns an object's owners of one of Cluster API's kinds.
func owners(object metav1.Object, kind string) (refs []metav1.OwnerReference) {
	for _, ref := range object.GetOwnerReferences() {
		if ref.Kind == kind && schema.FromAPIVersionAndKind(ref.APIVersion, kind).Group == clusterv1.GroupVersion.Group {
			refs = append(refs, ref)
		}
	}
	return refs
}

// referent returns the name in a reference to one of Furrow's kinds, or is empty.
func referent(ref clusterv1.ContractVersionedObjectReference, kind string) string {
	if ref.APIGroup != infrav1.GroupVersion.Group || ref.Kind != kind {
		return ""
	}
	return ref.Name
}
