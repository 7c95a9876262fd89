package gardener

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestGardener(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gardener's front door")
}

type poolSpec = extensionsv1alpha1.WorkerPool

var env *testenv.Env

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{
		AddToScheme: []func(*runtime.Scheme) error{extensionsv1alpha1.AddToScheme},
		CRDs: []*apiextensionsv1.CustomResourceDefinition{
			looseCRD("Worker", "workers", apiextensionsv1.NamespaceScoped), looseCRD("Cluster", "clusters", apiextensionsv1.ClusterScoped),
		},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

// looseCRD stands in for one of Gardener's, which only the interop module can import.
func looseCRD(kind, plural string, scope apiextensionsv1.ResourceScope) *apiextensionsv1.CustomResourceDefinition {
	version := extensionsv1alpha1.SchemeGroupVersion
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + version.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: version.Group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}

// seed is one namespace, in which a test plays gardenlet and the actuator, and runs the door pass by pass.
type seed struct {
	ctx   context.Context
	key   client.ObjectKey
	clock *clocktesting.FakePassiveClock

	mu sync.Mutex
	// writes names the door's writes. The one with the number failAt fails, and all after it in that pass.
	writes []string
	failAt int
}

var namespaces int

func newSeed() *seed {
	namespaces++
	s := &seed{
		ctx: context.Background(), key: client.ObjectKey{Namespace: fmt.Sprintf("shoot-%d", namespaces), Name: "s"},
		clock: clocktesting.NewFakePassiveClock(time.Now()),
	}
	labels := map[string]string{"role": "machine-controller-manager"}
	s.create(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.key.Namespace}},
		&extensionsv1alpha1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Name: s.key.Namespace},
			Spec:       extensionsv1alpha1.ClusterSpec{Shoot: *sample.Raw(sample.Shoot()), CloudProfile: *sample.Text(`{}`)},
		},
		&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: constants.DeploymentNameMachineControllerManager},
			Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}},
			}},
		},
		sample.Worker(s.key.Namespace),
	)
	return s
}

func (s *seed) create(all ...client.Object) {
	GinkgoHelper()
	for _, object := range all {
		object.SetNamespace(s.key.Namespace)
		Expect(env.Client.Create(s.ctx, object)).To(Succeed())
	}
}

func (s *seed) record(verb, what string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writes = append(s.writes, verb+" "+what); s.failAt > 0 && len(s.writes) >= s.failAt {
		return context.Canceled
	}
	return nil
}

// try runs one pass of the door.
func (s *seed) try() error {
	s.writes = nil
	or := func(err error, write func() error) error {
		if err != nil {
			return err
		}
		return write()
	}
	recorded := interceptor.NewClient(env.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return or(s.record("create", kube.Describe(o)), func() error { return c.Create(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return or(s.record("patch", kube.Describe(o)), func() error { return c.Patch(ctx, o, p, opts...) })
		},
		Apply: func(ctx context.Context, c client.WithWatch, o runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			return or(s.record("apply", "Worker"), func() error { return c.Apply(ctx, o, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return or(s.record("delete", kube.Describe(o)), func() error { return c.Delete(ctx, o, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return or(s.record("patch", name), func() error { return c.SubResource(name).Patch(ctx, o, p, opts...) })
		},
	})
	r := &reconciler{client: recorded, uncached: env.Client, extensions: env.Client, clock: s.clock, backends: map[string]translate.Backend{sim.Provider: sim.Backend{}}}
	_, err := r.Reconcile(s.ctx, reconcile.Request{NamespacedName: s.key})
	return err
}

// pass runs one pass of the door, and returns its writes.
func (s *seed) pass() []string {
	GinkgoHelper()
	Expect(s.try()).To(Succeed())
	return s.writes
}

func get[T client.Object](s *seed, name string, object T) T {
	GinkgoHelper()
	Expect(env.Client.Get(s.ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: name}, object)).To(Succeed())
	return object
}

func update[T client.Object](s *seed, object T, change func(T)) {
	GinkgoHelper()
	change(object)
	Expect(env.Client.Update(s.ctx, object)).To(Succeed())
}

func updateStatus[T client.Object](s *seed, object T, change func(T)) {
	GinkgoHelper()
	change(object)
	Expect(env.Client.Status().Update(s.ctx, object)).To(Succeed())
}

func (s *seed) worker() *extensionsv1alpha1.Worker {
	return get(s, s.key.Name, &extensionsv1alpha1.Worker{})
}
func (s *seed) inner() *v1alpha1.Worker       { return get(s, s.key.Name, &v1alpha1.Worker{}) }
func (s *seed) operation() core.LastOperation { return *s.worker().Status.LastOperation }

func (s *seed) mcm() *appsv1.Deployment {
	return get(s, constants.DeploymentNameMachineControllerManager, &appsv1.Deployment{})
}

func (s *seed) exists(name string, object client.Object) bool {
	err := env.Client.Get(s.ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: name}, object)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func (s *seed) condition(conditionType core.ConditionType) core.Condition {
	for _, condition := range s.worker().Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return core.Condition{}
}

func (s *seed) ask(operation string, changes ...func(*poolSpec)) {
	update(s, s.worker(), func(w *extensionsv1alpha1.Worker) {
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, constants.GardenerOperation, operation)
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, constants.GardenerTimestamp, time.Now().UTC().Format(time.RFC3339Nano))
		for _, change := range changes {
			change(&w.Spec.Pools[0])
		}
	})
}

func (s *seed) setShoot(change func(*core.Shoot)) {
	shoot := sample.Shoot()
	change(shoot)
	update(s, get(s, s.key.Namespace, &extensionsv1alpha1.Cluster{}), func(c *extensionsv1alpha1.Cluster) { c.Spec.Shoot = *sample.Raw(shoot) })
}

// actuate writes the status of an inner Worker that has these conditions true, given as type and reason in turn.
func (s *seed) actuate(blockers []v1alpha1.Blocker, conditions ...string) {
	updateStatus(s, s.inner(), func(inner *v1alpha1.Worker) {
		status := v1alpha1.WorkerStatus{ObservedGeneration: inner.Generation}
		for i := 0; i < len(conditions); i += 2 {
			status.Conditions = append(status.Conditions, metav1.Condition{
				Type: conditions[i], Status: metav1.ConditionTrue, Reason: conditions[i+1], LastTransitionTime: metav1.Now(),
			})
		}
		status.Pools = []v1alpha1.PoolStatus{{Name: "cpu", Conditions: status.Conditions, Blockers: blockers}}
		for name, g := range translate.GroupsOf(inner) {
			status.MachineDeployments = append(status.MachineDeployments, v1alpha1.MachineDeploymentStatus{
				Name: name, Pool: g.Pool.Name, Zone: g.Zone, Minimum: 1, Maximum: 2,
			})
		}
		inner.Status = status
	})
}

func (s *seed) becomeReady() { s.actuate(nil, v1alpha1.ConditionReady, v1alpha1.ReasonAvailable) }

// created returns a seed whose Worker has been created, with the actuator's finalizer on the inner one.
func created() *seed {
	s := newSeed()
	s.ask(constants.GardenerOperationReconcile)
	s.pass()
	update(s, s.inner(), func(inner *v1alpha1.Worker) { inner.Finalizers = []string{v1alpha1.Finalizer} })
	s.becomeReady()
	s.pass()
	Expect(s.operation().State).To(Equal(core.LastOperationStateSucceeded))
	return s
}

func (s *seed) releaseInner() {
	update(s, s.inner(), func(inner *v1alpha1.Worker) { inner.Finalizers = nil })
}

func newImage(pool *poolSpec) {
	pool.MachineImage.Version, pool.NodeAgentSecretName, pool.Labels[sample.AgentLabel] = "2.0", new("agent-2"), "agent-2"
}

func be(operation core.LastOperationType, state core.LastOperationState) OmegaMatcher {
	return And(HaveField("Type", operation), HaveField("State", state))
}
