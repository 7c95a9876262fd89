package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const (
	patience = 8 * time.Minute
	// shardLabel, on a Worker, names its manager.
	shardLabel = "example.com/shard"
	// modelRetry follows a play of the model that was overtaken, or that left a machine booting.
	modelRetry = 500 * time.Millisecond
)

var shards = []string{"a", "b"}

// fleet is a bare API server with two sharded managers, which have the shipped rights, and the model of MCM in every namespace.
type fleet struct {
	Gomega
	*testenv.Env
	ctx context.Context
	dir string
	// beside runs a function until the fleet ends.
	beside func(func())
	// acting ends with freeze, which stops the managers and the model.
	acting context.Context
	freeze context.CancelFunc

	mu       sync.Mutex
	managers map[string]*process.Process
	// boots says whether a VM with an image version joins in a namespace just now. If nil, all do.
	boots func(namespace, version string) bool
}

// startFleet returns a fleet, and the function that ends it. Rescue is deferred in each of its goroutines.
func startFleet(g Gomega, dir string, rescue func()) (f *fleet, stop func()) {
	env, err := testenv.Start(testenv.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	f = &fleet{Gomega: g, Env: env, ctx: ctx, dir: dir, managers: map[string]*process.Process{}, beside: func(body func()) {
		running.Go(func() {
			defer rescue()
			body()
		})
	}}
	f.acting, f.freeze = context.WithCancel(ctx)
	rights, err := manifest.Decode[unstructured.Unstructured](config.RBAC())
	g.Expect(err).NotTo(HaveOccurred())
	for _, object := range rights {
		g.Expect(f.Client.Create(ctx, object)).To(Succeed())
	}
	account, err := env.AddUser(envtest.User{Name: "system:serviceaccount:furrow-system:furrow-manager"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := account.KubeConfig()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(f.path("manager"), kubeconfig, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(f.path("admin"), env.KubeConfig, 0o600)).To(Succeed())
	f.playMCM()
	for _, shard := range shards {
		f.beside(func() { f.keepManager(shard) })
	}
	return f, func() {
		cancel()
		running.Wait()
		g.Expect(env.Stop()).To(Succeed())
	}
}

func (f *fleet) path(name string) string { return filepath.Join(f.dir, name) }

// keepManager starts a shard's manager again whenever it ends, as a kubelet would.
func (f *fleet) keepManager(shard string) {
	program, err := framework.Program("furrow")
	f.Expect(err).NotTo(HaveOccurred())
	for f.acting.Err() == nil {
		manager, err := process.Start(process.Spec{Path: program, Log: f.path(shard + ".log"), Args: []string{
			"manager", "--kubeconfig", f.path("manager"), "--leader-election-namespace", "furrow-system", "--watch-label-selector", shardLabel + "=" + shard,
		}})
		f.Expect(err).NotTo(HaveOccurred())
		f.mu.Lock()
		f.managers[shard] = manager
		f.mu.Unlock()
		select {
		case <-manager.Done():
			time.Sleep(time.Second)
		case <-f.acting.Done():
			manager.Kill()
		}
	}
}

func (f *fleet) kill(shard string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.managers[shard].Kill()
}

func (f *fleet) setBoots(boots func(namespace, version string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.boots = boots
}

// playMCM plays the model in each namespace whose MDs or sets change, and for as long as a machine there boots.
func (f *fleet) playMCM() {
	due := workqueue.NewTypedDelayingQueue[string]()
	for _, list := range []client.ObjectList{&machinev1.MachineDeploymentList{}, &machinev1.MachineSetList{}} {
		f.Expect(f.Client.List(f.ctx, list)).To(Succeed())
		f.beside(func() {
			defer due.ShutDown()
			follow(f.acting, f, f.Client, list, func(_ watch.EventType, object client.Object) { due.Add(object.GetNamespace()) })
		})
	}
	f.beside(func() {
		versions := map[string]int{}
		for namespace, ended := due.Get(); !ended; namespace, ended = due.Get() {
			booting := false
			model := mcmmodel.Model{Version: versions[namespace], Cloud: func(class *machinev1.MachineClass) mcmmodel.Fate {
				var spec sim.ProviderSpec
				f.Expect(json.Unmarshal(class.ProviderSpec.Raw, &spec)).To(Succeed())
				f.mu.Lock()
				boots := f.boots
				f.mu.Unlock()
				if boots == nil || boots(namespace, spec.Image.Version) {
					return mcmmodel.Joins
				}
				booting = true
				return mcmmodel.NeverJoins
			}}
			if _, err := model.Play(f.acting, f.Client, namespace, time.Now()); err != nil || booting {
				due.AddAfter(namespace, modelRetry)
			}
			versions[namespace] = model.Version
			due.Done(namespace)
		}
	})
}

// each does something for several Workers at once.
func (f *fleet) each(names []string, do func(index int, name string) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error { return do(i, name) })
	}
	f.Expect(group.Wait()).To(Succeed())
}

// add creates Workers that name a sequence, in namespaces with the label of one of its stages, and returns their names.
func (f *fleet) add(sequence, stage string, count int, zones ...string) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%s-%d", sequence, stage, i)
	}
	f.each(names, func(i int, name string) error {
		w := draftWorker(name, zones...)
		w.Labels, w.Spec.RolloutSequence = map[string]string{shardLabel: shards[i%len(shards)]}, v1alpha1.ObjectName(sequence)
		w.Spec.MachineController = v1alpha1.MachineController{Mode: v1alpha1.MachineControllerExternal, StuckAfter: new(v1alpha1.Duration("0s"))}
		if err := f.Client.Create(f.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{stageLabel: sequence + "." + stage}}}); err != nil {
			return err
		}
		return errors.Join(f.showMCM(name), f.Client.Create(f.ctx, w))
	})
	return names
}

// showMCM gives a namespace the Deployment by which Furrow tells that its MCM runs.
func (f *fleet) showMCM(namespace string) error {
	labels := map[string]string{"app": "mcm"}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "machine-controller-manager"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}}},
	}}
	if err := f.Client.Create(f.ctx, deployment); err != nil {
		return err
	}
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	return f.Client.Status().Update(f.ctx, deployment)
}

// set gives a field of the Workers' pool a value.
func (f *fleet) set(field, value string, names ...string) {
	patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "add", "path": "/spec/pools/0/%s", "value": %q}]`, field, value))
	f.each(names, func(_ int, name string) error { return f.Client.Patch(f.ctx, draftWorker(name), patch) })
}

func (f *fleet) give(version string, names ...string) {
	f.set("machineImage/version", version, names...)
}

func (f *fleet) await(matcher OmegaMatcher, names ...string) {
	for _, name := range names {
		f.Eventually(func() (*v1alpha1.Worker, error) {
			w := &v1alpha1.Worker{}
			return w, f.Client.Get(f.ctx, client.ObjectKey{Namespace: name, Name: name}, w)
		}, patience, 200*time.Millisecond).Should(matcher, name)
	}
}

func (f *fleet) awaitReady(names ...string) {
	f.await(framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""), names...)
}

// halt waits until a Worker has a machine that does not join, and then lets its deadline pass.
func (f *fleet) halt(name string) {
	f.await(framework.HaveBlocker("general", v1alpha1.BlockerNodeNotJoined), name)
	f.set("progressDeadline", "1s", name)
	f.await(framework.HaveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonHalted), name)
	// The status of a new generation is written before the halt is stored, and the history after.
	f.Eventually(func() (string, error) { return f.furrow("history", "-n", name) }, patience, time.Second).Should(ContainSubstring("Halted"))
	f.set("progressDeadline", "1h", name)
}

func (f *fleet) furrow(args ...string) (string, error) {
	return run(command(f.ctx, f.path("admin"), args...))
}

func (f *fleet) sequence(name string) *v1alpha1.RolloutSequence {
	sequence := &v1alpha1.RolloutSequence{}
	f.Expect(f.Client.Get(f.ctx, client.ObjectKey{Name: name}, sequence)).To(Succeed())
	return sequence
}
