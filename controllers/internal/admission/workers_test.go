package admission

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	addPoolKey    = `[{"op": "add", "path": "/spec/pools/0/providerConfig", "value": {"typo": 1}}]`
	addUnknownKey = `[{"op": "add", "path": "/spec/providerConfig", "value": {"typo": 1}}]`
	suspend       = `[{"op": "add", "path": "/spec/suspend", "value": true}]`
	addFinalizer  = `[{"op": "add", "path": "/metadata/finalizers", "value": ["furrow.dev/worker"]}]`
)

func beInvalidAt(field string) OmegaMatcher {
	return And(MatchError(apierrors.IsInvalid, "IsInvalid"), MatchError(And(ContainSubstring("workers.furrow.dev"), ContainSubstring(field))))
}

func unreachable(http.RoundTripper) http.RoundTripper {
	return roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") })
}

var _ = Describe("The Worker's webhook", func() {
	var (
		u      *user
		worker *v1alpha1.Worker
	)
	BeforeEach(func(ctx context.Context) {
		u = newUser()
		worker, _ = sample(ctx)
	})

	It("refuses by field what the schema lets through", func(ctx context.Context) {
		serve(nil)
		bad := worker.DeepCopy()
		bad.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"typo": 1}`)}
		Expect(u.Create(ctx, bad)).To(beInvalidAt("spec.providerConfig"))
		Expect(u.Create(ctx, worker)).To(Succeed())
		Expect(u.warnings).To(BeEmpty())
		Expect(u.patch(ctx, worker, addUnknownKey)).To(beInvalidAt("spec.providerConfig"))
	})

	It("only warns of a type that it does not know", func(ctx context.Context) {
		serve(nil)
		worker.Spec.Type = "metal"
		Expect(u.Create(ctx, worker)).To(Succeed())
		Expect(u.warnings).To(ConsistOf(ContainSubstring(`no backend "metal"`)))
		Expect(u.patch(ctx, worker, addUnknownKey)).To(Succeed())
	})

	It("lets an invalid Worker be suspended, and not be made worse", func(ctx context.Context) {
		By("storing a fault while the webhook fails open")
		hooks := &admissionregistrationv1.ValidatingWebhookConfiguration{}
		hooks.Name = "furrow-webhook"
		Expect(u.patch(ctx, hooks, `[{"op": "add", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}]`)).To(Succeed())
		worker.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"typo": 1}`)}
		Eventually(func() error { return u.Create(ctx, worker) }).Should(Succeed())
		Expect(u.patch(ctx, hooks, `[{"op": "add", "path": "/webhooks/0/failurePolicy", "value": "Fail"}]`)).To(Succeed())
		Eventually(func() error { return u.patch(ctx, worker.DeepCopy(), suspend, client.DryRunAll) }).ShouldNot(Succeed())

		serve(nil)
		Expect(u.patch(ctx, worker, suspend)).To(Succeed())
		Expect(u.warnings).To(ConsistOf(ContainSubstring("still invalid: spec.providerConfig")))
		Expect(u.patch(ctx, worker, addPoolKey)).To(beInvalidAt("spec.pools[0].providerConfig"))
	})

	It("knows a pool's stored fault again when the pools shift", func(ctx context.Context) {
		worker.Default()
		broken := *worker.Spec.Pools[0].DeepCopy()
		broken.Name, broken.ProviderConfig = "broken", &runtime.RawExtension{Raw: []byte(`{"typo": 1}`)}
		edited := worker.DeepCopy()
		worker.Spec.Pools, edited.Spec.Pools = append(worker.Spec.Pools, broken), []v1alpha1.Pool{broken}
		validator := workers{backends: providers.NewRegistry(sim.Backend{})}
		Expect(validator.ValidateUpdate(ctx, worker, edited)).To(ConsistOf(ContainSubstring("still invalid")))
		edited.Spec.Pools[0].Name = "another"
		Expect(validator.ValidateUpdate(ctx, worker, edited)).Error().To(MatchError(ContainSubstring("spec.pools[0].providerConfig")))
	})

	It("is not needed for status, metadata, or a Worker that is being deleted", func(ctx context.Context) {
		stop := serve(nil)
		Expect(u.Create(ctx, worker)).To(Succeed())
		stop()
		Expect(u.patch(ctx, worker, suspend)).To(MatchError(ContainSubstring("failed calling webhook")))

		Expect(u.patch(ctx, worker, addFinalizer)).To(Succeed())
		worker.Labels = map[string]string{"a": "b"}
		Expect(u.Update(ctx, worker)).To(Succeed())
		worker.Status.ObservedGeneration = 1
		Expect(u.Status().Update(ctx, worker)).To(Succeed())
		Expect(u.Delete(ctx, worker)).To(Succeed())
		Expect(u.patch(ctx, worker, addUnknownKey)).To(Succeed())
		Expect(u.patch(ctx, worker, `[{"op": "remove", "path": "/metadata/finalizers"}]`)).To(Succeed())
	})

	It("admits an edit whose cost it cannot read, and says so", func(ctx context.Context) {
		serve(unreachable)
		Expect(u.Create(ctx, worker)).To(Succeed())
		Expect(u.patch(ctx, worker, suspend)).To(Succeed())
		Expect(u.warnings).To(ConsistOf(HavePrefix("cannot tell whether")))
	})

	It("finishes a request in flight when the manager stops", func(ctx context.Context) {
		reading, resume := make(chan struct{}, 1), make(chan struct{})
		var first sync.Once
		stop := serve(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				first.Do(func() {
					reading <- struct{}{}
					<-resume
				})
				return next.RoundTrip(r)
			})
		})
		Expect(u.Create(ctx, worker)).To(Succeed())
		answer := make(chan error, 1)
		go func() { answer <- u.patch(ctx, worker, suspend) }()
		Eventually(reading).Should(Receive())
		go stop()
		Eventually(func() error {
			return env.Client.Create(ctx, worker.DeepCopy(), client.DryRunAll)
		}).Should(MatchError(ContainSubstring("failed calling webhook")))
		close(resume)
		Eventually(answer).Should(Receive(BeNil()))
		Expect(u.warnings).NotTo(ContainElement(ContainSubstring("canceled")))
	})

	It("keeps no connection open, which could outlive the pod's place in the Service", func() {
		recorder := httptest.NewRecorder()
		surviveShutdown(http.NotFoundHandler()).ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/workers", nil))
		Expect(recorder.Header().Get("Connection")).To(Equal("close"))
	})
})

func pool(name string, impact actuator.Impact, rolls ...string) actuator.PoolOutlook {
	outlook := actuator.PoolOutlook{Name: name, Impact: impact}
	for _, field := range rolls {
		outlook.Changes = append(outlook.Changes, actuator.FieldOutlook{Change: v1alpha1.Change{Field: field}, Action: actuator.ActionRoll})
	}
	return outlook
}

var _ = DescribeTable("The cost of an edit",
	func(pools []actuator.PoolOutlook, want ...string) {
		Expect(costOf(&actuator.Outlook{Pools: pools})).To(HaveExactElements(want))
	},
	Entry("is nothing for growth", []actuator.PoolOutlook{pool("a", actuator.Impact{Added: 3})}),
	Entry("is nothing for a roll that was under way", []actuator.PoolOutlook{pool("a", actuator.Impact{Replaced: 3, AlreadyDue: 3})}),
	Entry("tells replacing from removing",
		[]actuator.PoolOutlook{pool("a", actuator.Impact{Replaced: 3}, "machineType"), pool("b", actuator.Impact{Removed: 1})},
		"this edit replaces 3 machines: 3 in pool a (machineType)", "this edit removes 1 machine: 1 in pool b"),
	Entry("stays short for many pools",
		[]actuator.PoolOutlook{
			pool("a", actuator.Impact{Removed: 1}), pool("b", actuator.Impact{Removed: 2}), pool("c", actuator.Impact{Removed: 3}), pool("d", actuator.Impact{Removed: 4}),
		},
		"this edit removes 10 machines: 1 in pool a, 2 in pool b, 3 in pool c and 1 more"),
)
