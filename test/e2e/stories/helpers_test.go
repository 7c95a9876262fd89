package stories_test

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// pool has a fixed size, the type "small" and the image "linux" 1.0.
func pool(name string, size int32, zones ...string) v1alpha1.Pool {
	return v1alpha1.Pool{Name: name, Zones: zones, Minimum: size, Maximum: size, PoolSettings: v1alpha1.PoolSettings{
		MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1.0"},
	}}
}

// draftWorker is a Managed Worker with the pool "general": one machine in north-a. It has its namespace's
// name, so that furrow.dev/worker selects its Nodes in the shared target cluster.
func draftWorker(s *framework.Story, mutators ...func(*v1alpha1.Worker)) *v1alpha1.Worker {
	w := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Namespace},
		Spec: v1alpha1.WorkerSpec{
			Type: "sim", ClusterID: s.Namespace, Region: "north",
			KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret},
			Pools:               []v1alpha1.Pool{pool("general", 1, "north-a")},
		},
	}
	for _, mutate := range mutators {
		mutate(w)
	}
	return w
}

// newWorker creates a draftWorker.
func newWorker(s *framework.Story, mutators ...func(*v1alpha1.Worker)) *v1alpha1.Worker {
	w := draftWorker(s, mutators...)
	s.Create(w)
	return w
}

func withPools(pools ...v1alpha1.Pool) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools = pools }
}

// withImage sets the image version of the first pool.
func withImage(version string) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = version }
}

// edit changes the stored Worker, and leaves the result in w.
func edit(s *framework.Story, w *v1alpha1.Worker, change func(*v1alpha1.Worker)) {
	s.Expect(retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: retry.DefaultRetry.Duration}, func() error {
		*w = *get(s, w)
		change(w)
		return s.Control.Update(s.Ctx, w)
	})).To(Succeed())
}

// get reads the Worker afresh.
func get(s *framework.Story, w *v1alpha1.Worker) *v1alpha1.Worker {
	stored, err := current(s, w)()
	s.Expect(err).NotTo(HaveOccurred())
	return stored
}

// current is get for Eventually: s.Eventually(current(s, w)).Should(haveBlocker(...)).
func current(s *framework.Story, w *v1alpha1.Worker) func() (*v1alpha1.Worker, error) {
	key := client.ObjectKeyFromObject(w)
	return func() (*v1alpha1.Worker, error) {
		stored := &v1alpha1.Worker{}
		return stored, s.Control.Get(s.Ctx, key, stored)
	}
}

// await returns the first state of the Worker that matches.
func await(s *framework.Story, w *v1alpha1.Worker, matcher types.GomegaMatcher) (seen *v1alpha1.Worker) {
	s.Eventually(func() (_ *v1alpha1.Worker, err error) {
		seen, err = current(s, w)()
		return seen, err
	}).Should(matcher)
	return seen
}

// awaitReady waits until the current generation is Ready.
func awaitReady(s *framework.Story, w *v1alpha1.Worker) *v1alpha1.Worker {
	ready := await(s, w, haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))
	s.Logf("generation %d of %s is Ready", ready.Generation, ready.Name)
	return ready
}

func matchWorker(what string, match func(*v1alpha1.Worker) bool) types.GomegaMatcher {
	var status []byte
	return gcustom.MakeMatcher(func(w *v1alpha1.Worker) (_ bool, err error) {
		status, err = yaml.Marshal(w.Status)
		return match(w), err
	}).WithTemplate("Expected generation {{.Actual.Generation}} {{.To}} have {{call .Data}}", func() string {
		return fmt.Sprintf("%s. Its status:\n%s", what, status)
	})
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// haveCondition matches a Worker whose status is of its current generation, and has the condition with all
// those parts in its message. An empty reason matches any.
func haveCondition(kind string, status metav1.ConditionStatus, reason string, parts ...string) types.GomegaMatcher {
	return matchWorker(fmt.Sprintf("%s=%s %s %q", kind, status, reason, parts), func(w *v1alpha1.Worker) bool {
		c := meta.FindStatusCondition(w.Status.Conditions, kind)
		return w.Status.ObservedGeneration == w.Generation && c != nil && c.Status == status &&
			(reason == "" || c.Reason == reason) && containsAll(c.Message, parts)
	})
}

// haveBlocker matches a Worker whose pool has a blocker with all those parts in its machine, message or remedy.
func haveBlocker(pool string, reason v1alpha1.BlockerReason, parts ...string) types.GomegaMatcher {
	return matchWorker(fmt.Sprintf("the blocker %s %q in pool %s", reason, parts, pool), func(w *v1alpha1.Worker) bool {
		return slices.ContainsFunc(poolStatus(w, pool).Blockers, func(b v1alpha1.Blocker) bool {
			return b.Reason == reason && containsAll(b.Machine+" "+b.Message+" "+b.Remedy, parts)
		})
	})
}

// poolStatus is empty for a pool that status does not list.
func poolStatus(w *v1alpha1.Worker, name string) v1alpha1.PoolStatus {
	if i := slices.IndexFunc(w.Status.Pools, func(p v1alpha1.PoolStatus) bool { return p.Name == name }); i >= 0 {
		return w.Status.Pools[i]
	}
	return v1alpha1.PoolStatus{}
}

// machines lists the namespace's Machines, terminating ones included.
func machines(s *framework.Story) []machinev1.Machine { return listOf(s, s.Machines) }

// machineUIDs returns the sorted UIDs of the namespace's Machines, terminating ones included.
func machineUIDs(s *framework.Story) (uids []k8stypes.UID) {
	for _, m := range machines(s) {
		uids = append(uids, m.UID)
	}
	slices.Sort(uids)
	return uids
}

// deploy runs an application on the Worker's Nodes and waits until it is Ready. With minAvailable above
// zero it also returns a PodDisruptionBudget of the same name.
func deploy(s *framework.Story, w *v1alpha1.Worker, name string, replicas, minAvailable int32) (*appsv1.Deployment, *policyv1.PodDisruptionBudget) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	app := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelWorker: w.Name},
			Containers:   []corev1.Container{{Name: "app", Image: "sandbox.invalid/app:v1"}},
		}},
	}}
	s.CreateInTarget(app)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), app)
		return app.Status.ReadyReplicas, err
	}).Should(Equal(replicas), "ready replicas of %s", name)
	if minAvailable == 0 {
		return app, nil
	}
	pdb := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
	s.CreateInTarget(pdb)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), pdb)
		return pdb.Status.CurrentHealthy, err
	}).Should(Equal(replicas), "healthy pods of the budget %s", name)
	return app, pdb
}

// watchBudget fails the story if, after any event of a Machine, the pool has more than maxMachines, terminating
// ones included, or fewer than minReady that run and are not terminating. The pool "" stands for all pools.
// It watches until the story ends or stop is called, and then logs the peak and the trough.
func watchBudget(s *framework.Story, pool string, maxMachines, minReady int) (stop func()) {
	var list machinev1.MachineList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(Succeed())
	tally := &budgetTally{pool: pool, running: map[string]bool{}, trough: maxMachines}
	for i := range list.Items {
		tally.note(&list.Items[i], false)
	}
	check := func(cause string) {
		total, ready := tally.count()
		s.Expect(total).To(BeNumerically("<=", maxMachines), "machines of pool %q after %s: %v", pool, cause, tally.running)
		s.Expect(ready).To(BeNumerically(">=", minReady), "ready machines of pool %q after %s: %v", pool, cause, tally.running)
	}
	check("the start")
	return follow(s, &list, func(event watch.EventType, m *machinev1.Machine) {
		tally.note(m, event == watch.Deleted)
		check(fmt.Sprintf("%s was %s", m.Name, event))
	}, func() {
		s.Logf("pool %q had at most %d machines (limit %d) and at least %d ready (limit %d)", pool, tally.peak, maxMachines, tally.trough, minReady)
	})
}

type budgetTally struct {
	pool         string
	running      map[string]bool
	peak, trough int
}

func (t *budgetTally) note(m *machinev1.Machine, gone bool) {
	switch {
	case gone:
		delete(t.running, m.Name)
	case t.pool == "" || m.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool] == t.pool:
		t.running[m.Name] = m.Status.CurrentStatus.Phase == machinev1.MachineRunning && m.DeletionTimestamp == nil
	}
}

func (t *budgetTally) count() (total, ready int) {
	for _, running := range t.running {
		if running {
			ready++
		}
	}
	t.peak, t.trough = max(t.peak, len(t.running)), min(t.trough, ready)
	return len(t.running), ready
}
