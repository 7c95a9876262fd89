package upstream

import (
	"context"

	openstackinstall "github.com/gardener/gardener-extension-provider-openstack/pkg/apis/openstack/install"
	openstackworker "github.com/gardener/gardener-extension-provider-openstack/pkg/controller/worker"
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OpenStack is the type of the Shoots that the real provider-openstack serves. The sandbox's driver reads its classes.
const OpenStack = "openstack"

// Renderer renders charts as gardenlet and the extensions do.
var Renderer = chartrenderer.NewWithServerVersion(&version.Info{GitVersion: "v1.34.3", Major: "1", Minor: "34"})

var openStackScheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	openstackinstall.Install(scheme)
	return scheme
}()

// OnOpenStack makes a new Shoot one of that type.
func (s *Shoot) OnOpenStack() {
	s.Spec.Provider.Type, s.Spec.Networking = OpenStack, &core.Networking{Pods: new("100.96.0.0/11")}
	s.credentials = map[string][]byte{
		"authURL": []byte("https://keystone.invalid/v3"), "domainName": []byte("d"), "tenantName": []byte("t"), "username": []byte("u"), "password": []byte("p"),
	}
	s.profileConfig = &runtime.RawExtension{Raw: []byte(`{"apiVersion": "openstack.provider.extensions.gardener.cloud/v1alpha1", "kind": "CloudProfileConfig",
		"machineImages": [{"name": "linux", "versions": [{"version": "1.0", "image": "linux-1.0"}, {"version": "2.0", "image": "linux-2.0"}]}]}`)}
	s.infrastructure = &runtime.RawExtension{Raw: []byte(`{"apiVersion": "openstack.provider.extensions.gardener.cloud/v1alpha1", "kind": "InfrastructureStatus",
		"networks": {"id": "5b0a6f4e-1111-4a55-8c3e-000000000001", "subnets": [{"purpose": "nodes", "id": "5b0a6f4e-1111-4a55-8c3e-000000000002"}]},
		"node": {"keyName": "shoot"}, "securityGroups": [{"purpose": "nodes", "name": "shoot"}]}`)}
}

// ChartApplier applies a provider extension's charts through a client.
func ChartApplier(c client.Client) kubernetes.ChartApplier {
	return kubernetes.NewChartApplier(Renderer, kubernetes.NewApplier(c, meta.NewDefaultRESTMapper(nil)))
}

// OpenStackDelegate returns provider-openstack's own delegate, without its hooks, which call the cloud for server groups.
func OpenStackDelegate(c client.Client, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error) {
	provider, err := openstackworker.NewWorkerDelegate(c, openStackScheme, ChartApplier(c), w, cluster, nil)
	return withoutHooks{provider}, err
}

type withoutHooks struct{ genericactuator.WorkerDelegate }

func (withoutHooks) PreReconcileHook(context.Context) error  { return nil }
func (withoutHooks) PostReconcileHook(context.Context) error { return nil }
func (withoutHooks) PostDeleteHook(context.Context) error    { return nil }
