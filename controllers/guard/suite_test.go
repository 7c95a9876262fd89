package guard

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
)

const guardNamespace = "furrow-guard"

func TestGuard(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Drain guard")
}

var (
	env *testenv.Env
	api kubernetes.Interface
	// account has exactly the chart's roles.
	account *rest.Config
	// The first replica serves the API server. The second races it for every write of the controller.
	replicas [2]*replica
	testTime skippingClock
)

// skippingClock moves only when a spec skips, so that no timeout depends on the machine's speed.
type skippingClock struct{ nanos atomic.Int64 }

func (c *skippingClock) Now() time.Time                  { return time.Unix(0, c.nanos.Load()) }
func (c *skippingClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *skippingClock) skip(d time.Duration)            { c.nanos.Add(int64(d)) }

// reset starts ahead of the API server, whose timestamps then all lie in the past.
func (c *skippingClock) reset() { c.nanos.Store(time.Now().Add(time.Hour).UnixNano()) }

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(GinkgoLogr)
	objects, hook, err := shipped()
	Expect(err).NotTo(HaveOccurred())
	hook.Webhooks[0].TimeoutSeconds = ptr.To[int32](30)
	env, err = testenv.Start(testenv.Options{
		ControllerManager: true,
		AdmissionPlugins:  []string{"OwnerReferencesPermissionEnforcement"},
		Webhooks:          envtest.WebhookInstallOptions{ValidatingWebhooks: []*admissionregistrationv1.ValidatingWebhookConfiguration{hook}},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	api = kubernetes.NewForConfigOrDie(env.Config)
	user, err := install(ctx, env, objects)
	Expect(err).NotTo(HaveOccurred())
	account = user.Config()

	spare, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())
	replicas = [2]*replica{{port: env.WebhookInstallOptions.LocalServingPort}, {port: spare}}
	for _, r := range replicas {
		r.start()
		DeferCleanup(func() { r.stop() })
	}
})

// shipped returns the chart's objects, and apart from them its webhook, ready for envtest.
func shipped() (objects []client.Object, hook *admissionregistrationv1.ValidatingWebhookConfiguration, err error) {
	all, err := manifest.Decode[unstructured.Unstructured](config.Guard())
	if err != nil {
		return nil, nil, err
	}
	objects = []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guardNamespace}}}
	hook = &admissionregistrationv1.ValidatingWebhookConfiguration{}
	for _, object := range all {
		if object.GetKind() != "ValidatingWebhookConfiguration" {
			objects = append(objects, object)
		} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, hook); err != nil {
			return nil, nil, err
		}
	}
	service := hook.Webhooks[0].ClientConfig.Service
	service.Path = ptr.To((*service.Path)[1:]) // envtest puts a slash before it.
	return objects, hook, nil
}

func install(ctx context.Context, env *testenv.Env, objects []client.Object) (*envtest.AuthenticatedUser, error) {
	for _, object := range objects {
		if err := env.Client.Create(ctx, object); err != nil {
			return nil, err
		}
	}
	return env.AddUser(envtest.User{Name: "system:serviceaccount:" + guardNamespace + ":furrow-guard"}, nil)
}

type replica struct {
	*guard
	port int
	stop func()
}

func (r *replica) start() {
	GinkgoHelper()
	serving := env.WebhookInstallOptions
	mgr, err := manager.New(account, manager.Options{
		WebhookServer: webhook.NewServer(webhook.Options{Host: serving.LocalServingHost, Port: r.port, CertDir: serving.LocalServingCertDir}),
		Metrics:       metricsserver.Options{BindAddress: "0"},
		Controller:    ctrlconfig.Controller{SkipNameValidation: ptr.To(true)},
	})
	Expect(err).NotTo(HaveOccurred())
	r.guard, err = newGuard(mgr, options{HoldTimeout: 10 * time.Minute, RoomTimeout: 3 * time.Minute})
	Expect(err).NotTo(HaveOccurred())
	r.clock, r.patience = &testTime, 25*time.Second
	Expect(r.addTo(mgr)).To(Succeed())

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	r.stop = func() {
		cancel()
		Eventually(ended).Should(Receive(Succeed()))
	}
	Eventually(func() error { return mgr.GetWebhookServer().StartedChecker()(nil) }).Should(Succeed())
	Eventually(func() error { return r.view.Ready(nil) }).Should(Succeed())
}
