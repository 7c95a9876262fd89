package actuator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// marker is in every Secret of these tests. No test ends well if it has reached a log, an Event, an error or a status.
const marker = "s3cret-marker"

// bench drives the actuator by hand, in a namespace of its own. Nothing else acts there, so the test plays MCM.
type bench struct {
	ctx      context.Context
	key      types.NamespacedName
	options  actuator.Options
	actuator *actuator.Actuator
	recorder *record.FakeRecorder
	// beforeWrite, if set, runs before each of the actuator's writes.
	beforeWrite func(client.Object)
	writes      []string

	mu     sync.Mutex
	output strings.Builder
}

func newBench() *bench {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}
	Expect(env.Client.Create(context.Background(), namespace)).To(Succeed())
	b := &bench{key: types.NamespacedName{Namespace: namespace.Name, Name: "shop"}, recorder: record.NewFakeRecorder(1000)}
	b.ctx = log.IntoContext(context.Background(), funcr.New(func(_, line string) { b.say(line) }, funcr.Options{Verbosity: 7})) // The manager allows no more.
	b.options = actuator.Options{
		Client: b.spy(), Fresh: env.Client, Backends: providers.NewRegistry(sim.Backend{}), Recorder: b.recorder, Wake: func(types.NamespacedName) {},
	}
	b.restart()
	DeferCleanup(func() {
		b.events()
		b.mu.Lock()
		defer b.mu.Unlock()
		Expect(b.output.String()).NotTo(ContainSubstring(marker))
	})
	return b
}

// restart makes the actuator forget everything, and take the present options.
func (b *bench) restart() { b.actuator = actuator.New(b.options) }

func (b *bench) say(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.output.WriteString(text + "\n")
}

// spy notes every write, also one that changes nothing.
func (b *bench) spy() client.WithWatch {
	note := func(verb string, object client.Object) {
		b.writes = append(b.writes, fmt.Sprintf("%s %T %s", verb, object, object.GetName()))
		if b.beforeWrite != nil {
			b.beforeWrite(object)
		}
	}
	return interceptor.NewClient(env.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			note("create", o)
			return c.Create(ctx, o, opts...)
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			note("update", o)
			return c.Update(ctx, o, opts...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			note("patch", o)
			return c.Patch(ctx, o, patch, opts...)
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			note("delete", o)
			return c.Delete(ctx, o, opts...)
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object, opts ...client.SubResourceUpdateOption) error {
			note(name, o)
			return c.SubResource(name).Update(ctx, o, opts...)
		},
	})
}

// events returns the Events since the last call.
func (b *bench) events() (events []string) {
	for len(b.recorder.Events) > 0 {
		events = append(events, <-b.recorder.Events)
	}
	b.say(strings.Join(events, "\n"))
	return events
}

func (b *bench) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.key.Namespace, Name: name}
}

func (b *bench) create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(env.Client.Create(b.ctx, object)).To(Succeed())
	}
}

func (b *bench) remove(object client.Object) {
	GinkgoHelper()
	Expect(env.Client.Delete(b.ctx, object)).To(Succeed())
}

func (b *bench) patch(object client.Object, patch string) {
	GinkgoHelper()
	Expect(env.Client.Patch(b.ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

func (b *bench) read(object client.Object) error {
	return env.Client.Get(b.ctx, client.ObjectKeyFromObject(object), object)
}

func listIn[L any, P interface {
	*L
	client.ObjectList
}](b *bench) P {
	GinkgoHelper()
	list := P(new(L))
	Expect(env.Client.List(b.ctx, list, client.InNamespace(b.key.Namespace))).To(Succeed())
	return list
}

func (b *bench) groups() []machinev1.MachineDeployment {
	return listIn[machinev1.MachineDeploymentList](b).Items
}
func (b *bench) classes() []machinev1.MachineClass {
	return listIn[machinev1.MachineClassList](b).Items
}
func (b *bench) machines() []machinev1.Machine { return listIn[machinev1.MachineList](b).Items }

// putSecret creates or replaces a Secret with one key.
func (b *bench) putSecret(name, key, content string) *corev1.Secret {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: b.named(name), Data: map[string][]byte{key: []byte(content)}}
	if env.Client.Update(b.ctx, secret) != nil {
		b.create(secret)
	}
	return secret
}

// content returns a key of a Secret, or nothing.
func (b *bench) content(name, key string) string {
	secret := &corev1.Secret{ObjectMeta: b.named(name)}
	Expect(client.IgnoreNotFound(b.read(secret))).To(Succeed())
	return string(secret.Data[key])
}

type change = func(*v1alpha1.Worker)

// apply creates an External Worker with the pool "general": one machine in north-a.
func (b *bench) apply(changes ...change) *v1alpha1.Worker {
	GinkgoHelper()
	w := &v1alpha1.Worker{ObjectMeta: b.named(b.key.Name), Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: "shop", Region: "north", MachineController: v1alpha1.MachineController{Mode: v1alpha1.MachineControllerExternal},
		Pools: []v1alpha1.Pool{{Name: "general", Zones: []string{"north-a"}, Minimum: 1, Maximum: 1, PoolSettings: v1alpha1.PoolSettings{
			MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "A"},
		}}},
	}}
	for _, apply := range changes {
		apply(w)
	}
	b.create(w)
	return w
}

// managed gives the Worker a kubeconfig for the tests' own API server.
func (b *bench) managed() change {
	b.putSecret("target", "value", "# "+marker+"\n"+string(env.KubeConfig))
	return func(w *v1alpha1.Worker) {
		w.Spec.MachineController.Mode, w.Spec.KubeconfigSecretRef = v1alpha1.MachineControllerManaged, &v1alpha1.KubeconfigReference{Name: "target"}
	}
}

func image(version string) change {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = version }
}

func bounds(minimum, maximum int32) change {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].Minimum, w.Spec.Pools[0].Maximum = minimum, maximum }
}

func policy(policy v1alpha1.DeletionPolicy) change {
	return func(w *v1alpha1.Worker) { w.Spec.DeletionPolicy = policy }
}

// namingSecrets names the credentials "cloud" and the user data "boot".
func namingSecrets(w *v1alpha1.Worker) {
	w.Spec.SecretRef, w.Spec.Pools[0].UserDataSecretRef = &v1alpha1.SecretReference{Name: "cloud"}, &v1alpha1.UserDataReference{Name: "boot"}
}

func (b *bench) withSecrets() change {
	b.putSecret("cloud", "token", marker)
	b.putSecret("boot", "userData", marker)
	return namingSecrets
}

// worker returns nil for one that is gone.
func (b *bench) worker() *v1alpha1.Worker {
	GinkgoHelper()
	w := &v1alpha1.Worker{ObjectMeta: b.named(b.key.Name)}
	if err := b.read(w); err != nil {
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		return nil
	}
	return w
}

func (b *bench) edit(changes ...change) {
	GinkgoHelper()
	w := b.worker()
	for _, apply := range changes {
		apply(w)
	}
	Expect(env.Client.Update(b.ctx, w)).To(Succeed())
}

// pass reconciles once and returns the Worker. It holds every state against kstatus.
func (b *bench) pass() *v1alpha1.Worker {
	GinkgoHelper()
	if _, err := b.actuator.Reconcile(b.ctx, b.key); err != nil {
		b.say(err.Error())
		GinkgoWriter.Println(err)
	}
	w := b.worker()
	if w == nil {
		return nil
	}
	stored, err := json.Marshal(w)
	Expect(err).NotTo(HaveOccurred())
	b.say(string(stored))
	want := status.InProgressStatus
	switch {
	case w.DeletionTimestamp != nil:
		want = status.TerminatingStatus
	case w.Status.ObservedGeneration != w.Generation:
	case meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionReady):
		want = status.CurrentStatus
	case meta.FindStatusCondition(w.Status.Conditions, v1alpha1.ConditionStalled) != nil:
		want = status.FailedStatus
	}
	Expect(kstatusOf(w)).To(Equal(want), "%+v", w.Status)
	return w
}

func kstatusOf(w *v1alpha1.Worker) status.Status {
	GinkgoHelper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(w)
	Expect(err).NotTo(HaveOccurred())
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Worker"))
	result, err := status.Compute(object)
	Expect(err).NotTo(HaveOccurred())
	return result.Status
}

// has matches a Worker with that condition for its current generation, and those parts in the message.
func has(kind string, holds metav1.ConditionStatus, reason string, parts ...string) OmegaMatcher {
	checks := []OmegaMatcher{HaveField("Type", kind), HaveField("Status", holds), HaveField("Reason", reason)}
	for _, part := range parts {
		checks = append(checks, HaveField("Message", ContainSubstring(part)))
	}
	return WithTransform(func(w *v1alpha1.Worker) []metav1.Condition {
		if w == nil || w.Status.ObservedGeneration != w.Generation {
			return nil
		}
		return w.Status.Conditions
	}, ContainElement(And(checks...)))
}

func beReady() OmegaMatcher {
	return has(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonAvailable)
}

func beRolling() OmegaMatcher {
	return has(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonRolling)
}

func waitBecause(reason string, parts ...string) OmegaMatcher {
	return has(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, parts...)
}

func stallOn(reason string, parts ...string) OmegaMatcher {
	return has(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, parts...)
}
