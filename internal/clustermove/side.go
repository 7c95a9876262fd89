package clustermove

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/paged"
)

// Role says which end of a move a management cluster is.
type Role string

// The roles.
const (
	Source      Role = "source"
	Destination Role = "destination"
)

// Kubeconfig tells clusterctl how to reach a management cluster. An empty field stands for clusterctl's default.
type Kubeconfig struct{ Path, Context string }

// Side is one of the two management clusters.
type Side struct {
	role       Role
	kubeconfig Kubeconfig
	client     client.Client
	// id is the UID of the namespace kube-system.
	id types.UID
}

// NewSide sends no request. The config and the kubeconfig must lead to the same cluster, and the config's user agent is
// the field manager.
func NewSide(role Role, kubeconfig Kubeconfig, config *rest.Config) (*Side, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, coordinationv1.AddToScheme, apiextensionsv1.AddToScheme,
		clusterv1.AddToScheme, machinev1.AddToScheme, furrowv1.AddToScheme, infrav1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connecting to the %s: %w", role, err)
	}
	return &Side{role: role, kubeconfig: kubeconfig, client: client.WithFieldOwner(c, config.UserAgent)}, nil
}

func (s *Side) identify(ctx context.Context) error {
	var system corev1.Namespace
	if err := s.client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return fmt.Errorf("reading namespace %s in the %s: %w", metav1.NamespaceSystem, s.role, err)
	}
	s.id = system.UID
	return nil
}

func (s *Side) checkInstalled() error {
	for _, kind := range []schema.GroupVersionKind{
		clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind), infrav1.GroupVersion.WithKind("FurrowCluster"),
		furrowv1.GroupVersion.WithKind("Worker"), machinev1.SchemeGroupVersion.WithKind("Machine"),
	} {
		if _, err := s.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
			return fmt.Errorf("the %s has no %s of %s: install Cluster API and Furrow there, with `clusterctl init --infrastructure furrow`",
				s.role, kind.Kind, kind.GroupVersion())
		} else if err != nil {
			return fmt.Errorf("reading the API of the %s: %w", s.role, err)
		}
	}
	return nil
}

// find returns nil for an object that does not exist.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, s *Side, namespace, name string) (P, error) {
	object := P(new(T))
	object.SetName(name)
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, s.failed("reading", object, err)
	}
	return object, nil
}

// list reads one namespace or, with the empty one, all.
func (s *Side) list(ctx context.Context, namespace string, list client.ObjectList, options ...client.ListOption) error {
	kind, kindErr := s.client.GroupVersionKindFor(list)
	if err := errors.Join(kindErr, paged.Reader(s.client).List(ctx, list, append(options, client.InNamespace(namespace))...)); err != nil {
		return fmt.Errorf("listing the kind %s in the %s: %w", strings.TrimSuffix(kind.Kind, "List"), s.role, err)
	}
	return nil
}

// worker returns a control namespace's Worker, or nil.
func (s *Side) worker(ctx context.Context, namespace string) (*furrowv1.Worker, error) {
	var workers furrowv1.WorkerList
	if err := s.list(ctx, namespace, &workers, client.HasLabels{infrav1.LabelCluster}); err != nil || len(workers.Items) == 0 {
		return nil, err
	}
	return &workers.Items[0], nil
}

// failed returns nil for a nil error.
func (s *Side) failed(doing string, object client.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s in the %s: %w", doing, kube.Describe(object), s.role, err)
}

// keys are labels or annotations to set. A nil value removes its key.
type keys map[string]*string

// change is a merge patch.
type change struct {
	Metadata metadataChange `json:"metadata"`
	Spec     *pauseChange   `json:"spec,omitempty"`
}

type metadataChange struct {
	// UID keeps the patch from reaching another object of the same name.
	UID         types.UID `json:"uid"`
	Labels      keys      `json:"labels,omitempty"`
	Annotations keys      `json:"annotations,omitempty"`
	Finalizers  *[]string `json:"finalizers,omitempty"`
}

// pauseChange removes a Cluster's spec.paused, as clusterctl does.
type pauseChange struct {
	Paused *bool `json:"paused"`
}

func (s *Side) patch(ctx context.Context, object client.Object, c change) error {
	c.Metadata.UID = object.GetUID()
	patch, err := json.Marshal(c)
	if err == nil {
		err = s.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
	}
	return s.failed("changing", object, err)
}

func (s *Side) annotate(ctx context.Context, object client.Object, annotations keys) error {
	return s.patch(ctx, object, change{Metadata: metadataChange{Annotations: annotations}})
}

func (s *Side) delete(ctx context.Context, object client.Object) error {
	return s.failed("deleting", object, client.IgnoreNotFound(s.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})))
}

func annotated(object metav1.Object, key string) bool {
	_, set := object.GetAnnotations()[key]
	return set
}

func deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }
