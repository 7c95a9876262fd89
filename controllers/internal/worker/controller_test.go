package worker_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/worker"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestWorker(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	log.SetLogger(logr.Discard())
	RunSpecs(t, "Worker controller")
}

var (
	env *testenv.Env
	ctx = context.Background()
)

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

// start runs a manager for the Workers of one test, and returns its cache.
func start(test string, concurrency int) client.Reader {
	mgr, err := manager.New(env.Config, manager.Options{
		Scheme: env.Scheme, Cache: worker.Cache(labels.SelectorFromSet(labels.Set{"test": test})), Logger: GinkgoLogr,
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(worker.Setup(mgr, actuator.Options{Backends: providers.NewRegistry(sim.Backend{}), Recorder: &record.FakeRecorder{}}, concurrency)).To(Succeed())
	running, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() { ended <- mgr.Start(running) }()
	DeferCleanup(func() error {
		stop()
		return <-ended
	})
	return mgr.GetCache()
}

func newNamespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Expect(env.Client.Create(ctx, namespace)).To(Succeed())
	return namespace.Name
}

// newWorker has two zones, and reads its kubeconfig from the Secret "target".
func newWorker(test, namespace, name string) *v1alpha1.Worker {
	w := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"test": test}},
		Spec: v1alpha1.WorkerSpec{
			Type: "sim", ClusterID: "shop", Region: "north", KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: "target"},
			Pools: []v1alpha1.Pool{{Name: "general", Zones: []string{"a", "b"}, Minimum: 2, Maximum: 2, PoolSettings: v1alpha1.PoolSettings{
				MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1"},
			}}},
		},
	}
	Expect(env.Client.Create(ctx, w)).To(Succeed())
	return w
}

func giveKubeconfig(namespace string, content []byte) {
	Expect(env.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "target", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: string(content)}},
		Data:       map[string][]byte{"value": content},
	})).To(Succeed())
}

func groupsIn(namespace string) func() ([]machinev1.MachineDeployment, error) {
	return func() ([]machinev1.MachineDeployment, error) {
		var list machinev1.MachineDeploymentList
		err := env.Client.List(ctx, &list, client.InNamespace(namespace))
		return list.Items, err
	}
}

func reasonsOf(workers ...*v1alpha1.Worker) func() ([]string, error) {
	return func() (reasons []string, _ error) {
		for _, w := range workers {
			if err := env.Client.Get(ctx, client.ObjectKeyFromObject(w), w); err != nil {
				return nil, err
			}
			for _, condition := range w.Status.Conditions {
				if condition.Type == v1alpha1.ConditionReady {
					reasons = append(reasons, condition.Reason)
				}
			}
		}
		return reasons, nil
	}
}

var _ = Describe("The controller", func() {
	// With a single goroutine, any wait in a pass would keep the sixth Worker from being served.
	It("serves a sixth Worker beside five whose machines never join and whose clusters never answer", func() {
		start("sixth", 1)
		var hanging atomic.Int32
		silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			hanging.Add(1)
			<-request.Context().Done()
			hanging.Add(-1)
		}))
		DeferCleanup(func() {
			silent.Config.Close() //nolint:errcheck,gosec // This only ends the handlers, for which Close would wait.
			silent.Close()
		})
		var stuck []*v1alpha1.Worker
		for range 5 {
			namespace := newNamespace()
			giveKubeconfig(namespace, fmt.Appendf(nil,
				"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", silent.URL))
			stuck = append(stuck, newWorker("sixth", namespace, "stuck"))
		}
		Eventually(hanging.Load).Should(BeNumerically(">", 1), "one goroutine cannot wait for two clusters")
		Eventually(reasonsOf(stuck...)).Should(And(HaveLen(5), HaveEach(v1alpha1.ReasonProgressing)))

		namespace := newNamespace()
		giveKubeconfig(namespace, env.KubeConfig)
		newWorker("sixth", namespace, "sixth")
		Eventually(groupsIn(namespace)).Should(HaveLen(2))
	})

	It("gives a namespace to one of the Workers that were created together", func() {
		start("together", 8)
		for range 5 {
			namespace := newNamespace()
			giveKubeconfig(namespace, env.KubeConfig)
			workers := []*v1alpha1.Worker{newWorker("together", namespace, "c"), newWorker("together", namespace, "b"), newWorker("together", namespace, "a")}
			Eventually(reasonsOf(workers...)).Should(ConsistOf(v1alpha1.ReasonProgressing, v1alpha1.ReasonNamespaceTaken, v1alpha1.ReasonNamespaceTaken))
			Expect(groupsIn(namespace)()).To(HaveLen(2))
		}
	})

	It("is woken by a Secret, of which it caches nothing secret, and by a deleted group", func() {
		cache, namespace := start("woken", 1), newNamespace()
		w, elsewhere := newWorker("woken", namespace, "shop"), newWorker("of-another-manager", newNamespace(), "shop")
		Eventually(reasonsOf(w)).Should(ConsistOf(v1alpha1.ReasonSecretMissing))
		giveKubeconfig(namespace, env.KubeConfig)
		Eventually(groupsIn(namespace)).Should(HaveLen(2))
		cached := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		Eventually(func() error { return cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "target"}, cached) }).Should(Succeed())
		Expect(cached.Annotations).To(BeEmpty())

		Expect(env.Client.DeleteAllOf(ctx, &machinev1.MachineDeployment{}, client.InNamespace(namespace))).To(Succeed())
		Eventually(groupsIn(namespace)).Should(HaveLen(2))
		Expect(reasonsOf(elsewhere)()).To(BeEmpty())
	})
})
