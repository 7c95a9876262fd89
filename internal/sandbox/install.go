package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"time"

	mcmcrds "github.com/gardener/machine-controller-manager/kubernetes"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

const (
	// KubeconfigSecret is in the namespace default, and holds NodeKubeconfig under KubeconfigKey for the samples.
	KubeconfigSecret = "sandbox-kubeconfig"
	// KubeconfigKey is the key that a Worker reads by default.
	KubeconfigKey = "value"
)

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, machinev1.AddToScheme, v1alpha1.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
}

// install applies the shipped manifests that belong in the cluster.
func (s *Sandbox) install(ctx context.Context, cluster *controlplane.Cluster) error {
	// The API server creates its own namespaces in the background.
	if err := waitFor(ctx, "the system namespaces", func(ctx context.Context) bool {
		return exists(ctx, cluster, &corev1.Namespace{}, "", metav1.NamespaceSystem) &&
			exists(ctx, cluster, &corev1.Namespace{}, "", metav1.NamespacePublic) &&
			exists(ctx, cluster, &corev1.Namespace{}, "", metav1.NamespaceDefault)
	}); err != nil {
		return err
	}
	if cluster == s.Target {
		if err := Apply(ctx, cluster, config.TargetRBAC()); err != nil {
			return err
		}
	}
	if cluster != s.Control {
		return nil
	}
	if err := cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cloud.Namespace}}); err != nil {
		return err
	}
	if s.managerInPods() { // Its chart brings the rest.
		return nil
	}
	if err := Apply(ctx, cluster, mcmcrds.MachineClassCRD, mcmcrds.MachineDeploymentCRD, mcmcrds.MachineSetCRD, mcmcrds.MachineCRD,
		config.CRDs(), config.RBAC()); err != nil {
		return err
	}
	return waitFor(ctx, "the CRDs to be served", func(ctx context.Context) bool { return crdsEstablished(ctx, cluster) })
}

// Apply creates the objects of YAML streams, in order. One that exists already, such as a namespace that
// two manifests share, is left as it is.
func Apply(ctx context.Context, cluster *controlplane.Cluster, streams ...[]byte) error {
	objects, err := manifest.Decode[unstructured.Unstructured](bytes.Join(streams, []byte("\n---\n")))
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := cluster.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func crdsEstablished(ctx context.Context, cluster *controlplane.Cluster) bool {
	var crds apiextensionsv1.CustomResourceDefinitionList
	established := cluster.Client.List(ctx, &crds) == nil
	for i := range crds.Items {
		established = established && apihelpers.IsCRDConditionTrue(&crds.Items[i], apiextensionsv1.Established)
	}
	return established
}

func (s *Sandbox) writeAccountKubeconfigs(ctx context.Context) error {
	manager, err := s.Control.ServiceAccountKubeconfig(ctx, "furrow-system", "furrow-manager")
	if err != nil {
		return err
	}
	if err := s.publish(ManagerKubeconfig, manager); err != nil {
		return err
	}
	if s.NodeKubeconfig, err = s.Target.ServiceAccountKubeconfig(ctx, metav1.NamespaceSystem, "furrow-target"); err != nil {
		return err
	}
	if err := s.publish(NodeKubeconfig, s.NodeKubeconfig); err != nil {
		return err
	}
	return s.Control.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: KubeconfigSecret},
		Data:       map[string][]byte{KubeconfigKey: s.NodeKubeconfig},
	})
}

func exists(ctx context.Context, cluster *controlplane.Cluster, into client.Object, namespace, name string) bool {
	return cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into) == nil
}

func waitFor(ctx context.Context, what string, done func(context.Context) bool) error {
	if err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		return done(ctx), nil
	}); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
