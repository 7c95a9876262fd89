package clusterapi

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/testenv"
)

// The door runs here under its shipped roles, with neither Cluster API's core nor the actuator: the
// specs play both. test/interop/clusterapi has the real ones.
var (
	ctx = context.Background()
	api client.Client
	// unreachable holds the control namespaces whose target cluster cannot be read.
	unreachable sync.Map
)

func TestClusterAPI(t *testing.T) {
	nodePoll = 200 * time.Millisecond
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(3 * nodePoll)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Cluster API")
}

var _ = BeforeSuite(func() {
	log.SetLogger(logr.Discard())
	machines := schemaless("Machine")
	machines.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	env, err := testenv.Start(testenv.Options{
		AddToScheme: []func(*runtime.Scheme) error{AddToScheme},
		CRDPaths:    []string{"../../../config/clusterapi/crd"},
		CRDs:        []*apiextensionsv1.CustomResourceDefinition{schemaless("Cluster"), schemaless("MachinePool"), machines},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	api = env.Client

	grant("../../../config/rbac/role.yaml")
	grant("../../../config/clusterapi/rbac/role.yaml")
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "door"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return doorTransport{next} })
	mgr, err := manager.New(config, manager.Options{Scheme: env.Scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(Setup(mgr, Options{targetConfig: func(_ context.Context, _ client.Reader, worker *furrowv1.Worker) (*rest.Config, error) {
		if _, down := unreachable.Load(worker.Namespace); down {
			return nil, errors.New("connection refused")
		}
		return env.Config, nil
	}})).To(Succeed())

	running, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(running) }()
	DeferCleanup(func() error {
		stop()
		return <-stopped
	})
})

// schemaless stands in for a CRD of Cluster API, which only its heavy module holds.
func schemaless(kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + clusterv1.GroupVersion.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: clusterv1.GroupVersion.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Scope: apiextensionsv1.NamespaceScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: clusterv1.GroupVersion.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

func grant(path string) {
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	var role rbacv1.ClusterRole
	Expect(yaml.Unmarshal(text, &role)).To(Succeed())
	Expect(api.Create(ctx, &role)).To(Succeed())
	Expect(api.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "door"}},
	})).To(Succeed())
}
