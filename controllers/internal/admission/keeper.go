package admission

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies;validatingadmissionpolicybindings,resourceNames=furrow-kept-crds;furrow-kept-cluster-api-crds;furrow-kept-forbid-deletion;furrow-kept-machines;furrow-kept-namespaces;furrow-kept-orphans,verbs=get;create;patch;delete

const (
	// keptPrefix sets the manager's policies apart from those that an installation owns.
	keptPrefix = "furrow-kept-"
	// labelKept lets a person select the manager's policies.
	labelKept = "furrow.dev/kept"
	// annotationDigest tells whether a policy is this release's, whatever defaults the API server has filled in.
	annotationDigest = "furrow.dev/digest"
	// gatherFor lets Workers that come or go together share one pass.
	gatherFor = 500 * time.Millisecond
	// repairEvery is how soon a policy that somebody has deleted comes back.
	repairEvery = time.Minute
)

// keeper keeps the policies against deletion in the cluster for as long as there are machines to lose.
//
// An uninstall removes the policies that it has installed, and no policy can protect
// another. The keeper's belong to no installation, so they outlast every uninstall.
type keeper struct {
	writer client.Writer
	reader client.Reader
}

// KeepPolicies adds the keeper to a manager that may read every namespace.
func KeepPolicies(mgr manager.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	soon := func(q queue) { q.AddAfter(reconcile.Request{}, gatherFor) }
	comesOrGoes := handler.Funcs{
		CreateFunc: func(_ context.Context, _ event.CreateEvent, q queue) { soon(q) },
		DeleteFunc: func(_ context.Context, _ event.DeleteEvent, q queue) { soon(q) },
	}
	return builder.ControllerManagedBy(mgr).
		Named("policies").
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, repairEvery)}).
		Watches(&v1alpha1.Worker{}, comesOrGoes).
		Watches(&machinev1.MachineDeployment{}, comesOrGoes).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			soon(q)
			return nil
		})).
		Complete(keeper{writer: mgr.GetClient(), reader: mgr.GetAPIReader()})
}

// Reconcile implements reconcile.Reconciler. It reads past the cache, which holds only this manager's share of the Workers.
func (k keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	workerLists := v1alpha1.GroupVersion.WithKind("WorkerList")
	workers, workersErr := k.exists(ctx, workerLists)
	clusters, clustersErr := k.exists(ctx, workerLists, client.HasLabels{infrav1.LabelCluster})
	groups, groupsErr := k.exists(ctx, machinev1.SchemeGroupVersion.WithKind("MachineDeploymentList"), client.HasLabels{v1alpha1.LabelWorker})
	if err := errors.Join(workersErr, clustersErr, groupsErr); err != nil {
		return reconcile.Result{}, err
	}
	if err := errors.Join(k.keep(ctx, config.DeletionPolicies(), workers || groups), k.keep(ctx, config.ClusterAPIPolicy(), clusters)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: repairEvery}, nil
}

func (k keeper) exists(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) (bool, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := k.reader.List(ctx, &list, append(options, client.Limit(1))...); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the %s: %w", kind.Kind, err)
	}
	return len(list.Items) > 0 || list.Continue != "", nil
}

// keep applies or removes the objects of a YAML stream. One that fails does not hold up the others.
func (k keeper) keep(ctx context.Context, stream []byte, wanted bool) (failures error) {
	for document := range bytes.SplitSeq(bytes.TrimPrefix(stream, []byte("\n---\n")), []byte("\n---\n")) {
		object, err := keptCopy(document)
		if err != nil {
			return err
		}
		if err := k.keepObject(ctx, object, wanted); err != nil {
			failures = errors.Join(failures, fmt.Errorf("keeping %s %s: %w", object.GetKind(), object.GetName(), err))
		}
	}
	return failures
}

func (k keeper) keepObject(ctx context.Context, object *unstructured.Unstructured, wanted bool) error {
	var stored metav1.PartialObjectMetadata
	stored.SetGroupVersionKind(object.GroupVersionKind())
	err := k.reader.Get(ctx, client.ObjectKeyFromObject(object), &stored)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case wanted && stored.Annotations[annotationDigest] != object.GetAnnotations()[annotationDigest]:
		return k.writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("furrow"), client.ForceOwnership)
	case !wanted && err == nil:
		return client.IgnoreNotFound(k.writer.Delete(ctx, object))
	default:
		return nil
	}
}

// keptCopy returns a shipped policy or binding under the keeper's name for it.
func keptCopy(document []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(document, object); err != nil {
		return nil, fmt.Errorf("reading a shipped policy: %w", err)
	}
	object.SetName(keptPrefix + strings.TrimPrefix(object.GetName(), "furrow-"))
	object.SetLabels(map[string]string{labelKept: "true"})
	object.SetAnnotations(map[string]string{annotationDigest: fmt.Sprintf("%.8x", sha256.Sum256(document))})
	if object.GetKind() == "ValidatingAdmissionPolicyBinding" {
		return object, unstructured.SetNestedField(object.Object, object.GetName(), "spec", "policyName")
	}
	return object, nil
}
