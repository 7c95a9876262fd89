package admission

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/controllers/internal/webhookcert"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestAdmission(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Admission")
}

var (
	env *testenv.Env
	// home holds kubectl's kubeconfig and cache.
	home string
)

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(logr.Discard())
	hooks, err := manifest.Decode[admissionregistrationv1.ValidatingWebhookConfiguration](config.Webhooks())
	Expect(err).NotTo(HaveOccurred())
	// The webhook for CRDs fails open, which a slow machine must not bring about.
	readTimeout = 25 * time.Second
	for i := range hooks[0].Webhooks {
		hooks[0].Webhooks[i].TimeoutSeconds = new(int32(30))
	}
	env, err = testenv.Start(testenv.Options{
		CRDPaths: []string{"../../../config/clusterapi/crd"}, Webhooks: envtest.WebhookInstallOptions{ValidatingWebhooks: hooks},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	install(ctx, env.Client, config.Policy())
	home = GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(home, "kubeconfig"), env.KubeConfig, 0o600)).To(Succeed())
})

// install creates the objects of a YAML stream that do not exist yet.
func install(ctx context.Context, c client.Client, stream []byte) {
	GinkgoHelper()
	objects, err := manifest.Decode[unstructured.Unstructured](stream)
	Expect(err).NotTo(HaveOccurred())
	for _, object := range objects {
		Expect(client.IgnoreAlreadyExists(c.Create(ctx, object))).To(Succeed())
	}
}

// serve runs the webhooks until the spec ends or stop is called. Their reads pass through wrap, which may be nil.
func serve(wrap transport.WrapperFunc) (stop func()) {
	GinkgoHelper()
	serving := env.WebhookInstallOptions
	server, err := webhookcert.NewServer(env.Config, webhookcert.ServerOptions{Address: process.Address(serving.LocalServingPort), CertDir: serving.LocalServingCertDir})
	Expect(err).NotTo(HaveOccurred())
	reads := rest.CopyConfig(env.Config)
	reads.Wrap(wrap)
	mgr, err := manager.New(reads, manager.Options{Scheme: env.Scheme, WebhookServer: server, Metrics: metricsserver.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	Setup(mgr, Options{Backends: providers.NewRegistry(sim.Backend{})})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		Eventually(done).Should(Receive(BeNil()))
	})
	DeferCleanup(stop)
	Eventually(mgr.GetWebhookServer().StartedChecker()).WithArguments((*http.Request)(nil)).Should(Succeed())
	return stop
}

// user is a client that keeps the warnings that it gets.
type user struct {
	client.Client
	warnings []string
}

func newUser() *user {
	u := &user{}
	config := rest.CopyConfig(env.Config)
	config.WarningHandlerWithContext = u
	var err error
	u.Client, err = client.New(config, client.Options{Scheme: env.Scheme})
	Expect(err).NotTo(HaveOccurred())
	return u
}

func (u *user) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	u.warnings = append(u.warnings, text)
}

func (u *user) patch(ctx context.Context, object client.Object, patch string, options ...client.PatchOption) error {
	u.warnings = nil
	return u.Patch(ctx, object, client.RawPatch(types.JSONPatchType, []byte(patch)), options...)
}

// sample returns the sample Worker in a new namespace. Only the namespace is created.
func sample(ctx context.Context) (*v1alpha1.Worker, *corev1.Namespace) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "admission-"}}
	Expect(env.Client.Create(ctx, namespace)).To(Succeed())
	worker := &v1alpha1.Worker{}
	Expect(yaml.Unmarshal(config.Sample(), worker)).To(Succeed())
	worker.Namespace = namespace.Name
	return worker, namespace
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
