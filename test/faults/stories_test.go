package faults_test

import (
	"cmp"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// The pool has three machines in two zones, and may have one more and none fewer.
	poolSize, poolSurge = 3, 1
	// bystander names a Secret, a class and an MD of somebody else's.
	bystander = "bystander"
	// hookTimeout outlasts the time for which a fault hides events, so that no fault alone ends a hook or a protection.
	hookTimeout = staleFor + 30*time.Second
)

// story is what the user does, beginning with a Ready Worker.
type story struct {
	name        string
	fromNothing bool
	// empties is true if the user asks for the pool's machines to go.
	empties bool
	// size is poolSize unless it is set, and standIns is how many machines Failover may add to it.
	size, standIns int
	steps          []step
}

func (s *story) poolSize() int { return cmp.Or(s.size, poolSize) }

// step is one request, and what the user then waits for.
type step struct {
	do      func(*run)
	reached func(*run) bool
}

var (
	create = step{(*run).createWorker, ready}
	remove = step{
		func(r *run) { r.must(r.user.Delete(r.ctx, copyOf(r.worker()))) },
		func(r *run) bool { return r.worker() == nil },
	}
)

var stories = []*story{
	{name: "create", fromNothing: true, steps: []step{create}},
	{name: "roll", steps: []step{{edit(func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].MachineImage.Version, w.Spec.Pools[0].Labels = "2", v1alpha1.Labels{"tier": "web"}
	}), ready}}},
	{name: "halt", steps: []step{
		{edit(func(w *v1alpha1.Worker) {
			// Furrow polls a machine that does not join, so a run costs in proportion to the deadline.
			w.Spec.Pools[0].MachineImage.Version, w.Spec.Pools[0].ProgressDeadline = badImage, v1alpha1.NewDuration(90*time.Second)
		}), func(r *run) bool {
			return shows(r, v1alpha1.ConditionStalled, v1alpha1.ReasonHalted) && len(inPool(r.now())) == poolSize && len(r.now()["Machine"]) == poolSize+1
		}},
		{edit(image("1")), func(r *run) bool { return ready(r) && len(r.now()["Machine"]) == poolSize }},
	}},
	{name: "replace", steps: []step{{
		func(r *run) {
			machine := copyOf(all[*machinev1.Machine](r.now())[0])
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.AnnotationReplace, "true")
			r.must(r.user.Update(r.ctx, machine))
		},
		func(r *run) bool {
			return ready(r) && !metav1.HasAnnotation(all[*machinev1.Machine](r.now())[0].ObjectMeta, v1alpha1.AnnotationReplace)
		},
	}}},
	{name: "leave in order", steps: []step{
		{func(r *run) {
			machine := copyOf(all[*machinev1.Machine](r.now())[0])
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.AnnotationDoNotDisrupt, "true")
			r.must(r.user.Update(r.ctx, machine))
			edit(withSteps)(r)
		}, blockedBy(v1alpha1.BlockerWaitingForHook)},
		{edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Paused = true }), func(r *run) bool { return blockedBy(v1alpha1.BlockerPaused)(r) && r.cordoned() == 0 }},
		{edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Paused = false }), blockedBy(v1alpha1.BlockerWaitingForApproval)},
		{func(r *run) {
			canary := r.worker().Status.Pools[0].Blockers[0].Machine
			edit(func(w *v1alpha1.Worker) {
				metav1.SetMetaDataAnnotation(&w.ObjectMeta, v1alpha1.AnnotationPromotePrefix+"general", canary)
			})(r)
		}, ready},
	}},
	{name: "evacuate into a fallback, and return from it", steps: []step{
		{func(r *run) {
			r.soldOut = true
			edit(func(w *v1alpha1.Worker) {
				w.Spec.Pools[0].Fallbacks, w.Spec.EvacuatedZones = []v1alpha1.Fallback{{MachineType: "spare"}}, []string{"b"}
			})(r)
		}, ready},
		{func(r *run) {
			r.soldOut = false
			edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].ReturnAfter = v1alpha1.NewDuration(time.Minute) })(r)
		}, func(r *run) bool { return ready(r) && r.worker().Status.Pools[0].OnFallback == 0 }},
	}},
	{name: "fail over", size: 5, standIns: 3, steps: []step{
		{func(r *run) {
			edit(func(w *v1alpha1.Worker) {
				w.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover, RecoveryTime: v1alpha1.NewDuration(time.Minute)}
			})(r)
			r.setZone("a", machinev1.MachineUnknown)
		}, func(r *run) bool { return serving(r.now()) == 5 }},
		{func(r *run) { r.setZone("a", machinev1.MachineRunning) }, func(r *run) bool { return ready(r) && len(r.now()["Machine"]) == 5 }},
	}},
	{name: "change zones", steps: []step{{edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Zones = []string{"a", "c"} }), ready}}},
	{name: "hibernate", empties: true, steps: []step{
		{edit(func(w *v1alpha1.Worker) { w.Spec.Hibernated = true }), func(r *run) bool { return shows(r, v1alpha1.ConditionReady, v1alpha1.ReasonHibernated) }},
		{edit(func(w *v1alpha1.Worker) { w.Spec.Hibernated = false }), ready},
	}},
	{name: "adopt", steps: []step{
		{edit(func(w *v1alpha1.Worker) { w.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan }), ready},
		remove,
		{(*run).createWorker, func(r *run) bool { return shows(r, v1alpha1.ConditionStalled, v1alpha1.ReasonAdoptionPending) }},
		{edit(func(w *v1alpha1.Worker) {
			metav1.SetMetaDataAnnotation(&w.ObjectMeta, v1alpha1.AnnotationAdopt, string(w.UID))
		}), ready},
	}},
	{name: "delete", empties: true, steps: []step{remove}},
	{name: "delete and create again", empties: true, steps: []step{remove, create}},
}

// furnish creates the Secrets that the Worker names, and the bystanders.
func (r *run) furnish() {
	secret := func(name, key string, content []byte) client.Object {
		return &corev1.Secret{ObjectMeta: r.named(name), Data: map[string][]byte{key: content}}
	}
	group := &machinev1.MachineDeployment{ObjectMeta: r.named(bystander)}
	group.Spec.Template.Spec.Class.Name = bystander
	class := &machinev1.MachineClass{ObjectMeta: r.named(bystander)}
	class.ProviderSpec.Raw = []byte("{}")
	for _, object := range []client.Object{
		secret("cloud", "token", []byte("token")), secret("boot", "userData", []byte("--node-labels=<<NODE_LABELS>>")), secret("target", "value", env.KubeConfig),
		secret(bystander, "userData", []byte("theirs")), class, group,
	} {
		r.must(r.user.Create(r.ctx, object))
	}
}

func (r *run) createWorker() {
	size := int32(r.story.poolSize()) //nolint:gosec // It is a few machines.
	r.must(r.user.Create(r.ctx, &v1alpha1.Worker{ObjectMeta: r.named(r.key.Name), Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: "shop", Region: "north",
		SecretRef: &v1alpha1.SecretReference{Name: "cloud"}, KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: "target"},
		Pools: []v1alpha1.Pool{{Name: "general", Zones: []string{"a", "b"}, Minimum: size, Maximum: size, PoolSettings: v1alpha1.PoolSettings{
			MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1"},
			MaxSurge: new(intstr.FromInt32(poolSurge)), MaxUnavailable: new(intstr.FromInt32(0)),
		}, UserDataSecretRef: &v1alpha1.UserDataReference{Name: "boot"}}},
	}}))
}

// worker returns the Worker as it is now, or nil.
func (r *run) worker() *v1alpha1.Worker { return find[*v1alpha1.Worker](r.now(), r.key.Name) }

func edit(change func(*v1alpha1.Worker)) func(*run) {
	return func(r *run) {
		worker := copyOf(r.worker())
		change(worker)
		r.must(r.user.Update(r.ctx, worker))
	}
}

func image(version string) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = version }
}

// withSteps begins a roll in which each machine has every step to make, and the first needs an approval.
func withSteps(w *v1alpha1.Worker) {
	pool, moment := &w.Spec.Pools[0], v1alpha1.NewDuration(10*time.Second)
	pool.MachineImage.Version, pool.Protection = "2", &v1alpha1.Protection{MaxTime: v1alpha1.NewDuration(2 * hookTimeout)}
	pool.Rollout.Canary = &v1alpha1.Canary{Soak: moment, Approval: v1alpha1.ApprovalManual}
	pool.Drain.DeregistrationDelay = moment
	pool.Drain.Hooks = []v1alpha1.Hook{{Name: "ceph", Timeout: v1alpha1.NewDuration(hookTimeout), OnTimeout: v1alpha1.HookContinue}}
}

func blockedBy(reason v1alpha1.BlockerReason) func(*run) bool {
	return func(r *run) bool {
		worker := r.worker()
		return worker.Status.ObservedGeneration == worker.Generation &&
			slices.ContainsFunc(worker.Status.Pools[0].Blockers, func(blocker v1alpha1.Blocker) bool { return blocker.Reason == reason })
	}
}

// shows reports whether a condition is true for the Worker's generation.
func shows(r *run, conditionType, reason string) bool {
	worker := r.worker()
	if worker == nil || worker.Status.ObservedGeneration != worker.Generation {
		return false
	}
	condition := meta.FindStatusCondition(worker.Status.Conditions, conditionType)
	return condition != nil && condition.Status == metav1.ConditionTrue && condition.Reason == reason
}

// ready also waits for the target's identity, which the actuator learns in the background.
func ready(r *run) bool {
	return shows(r, v1alpha1.ConditionReady, v1alpha1.ReasonAvailable) &&
		find[*corev1.Secret](r.now(), r.key.Name+"-furrow-kubeconfig").Annotations["furrow.dev/cluster-uid"] != ""
}
