package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const (
	// settleLimit is how long a Worker may take to come to rest, or to go.
	settleLimit = 15 * time.Minute
	// patience is how long a user waits for Ready between two edits.
	patience = 2 * time.Minute

	credentialsSecret = foreignName + "-cloud"
	kubeconfigSecret  = foreignName + "-kubeconfig"
	userDataSecret    = foreignName + "-boot"
)

// user owns one namespace, and edits the Worker there.
type user struct {
	*soak
	namespace string
	dice      *rand.Rand
	spec      v1alpha1.WorkerSpec
	// serial numbers images, labels and retries.
	serial int
	// edits counts those that were made.
	edits int
	// added is what the autoscaler has added to each zone of its pool.
	added map[string]int32

	// frozen says until when each of MCM's pods was frozen, and thawAt when that is to end.
	// Only the faults' goroutine writes them.
	frozen, thawAt map[string]time.Time
}

func newUser(s *soak, number int, dice *rand.Rand) *user {
	u := &user{
		soak: s, namespace: fmt.Sprint("soak-", number), dice: dice, added: map[string]int32{},
		frozen: map[string]time.Time{}, thawAt: map[string]time.Time{},
	}
	u.spec = v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: u.namespace, Region: "north",
		SecretRef:           &v1alpha1.SecretReference{Name: credentialsSecret},
		KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: kubeconfigSecret},
		MachineController:   v1alpha1.MachineController{StuckAfter: v1alpha1.NewDuration(40 * time.Second)},
	}
	u.spec.Pools = []v1alpha1.Pool{u.newPool(number % len(poolKinds))}
	return u
}

func (u *user) client() client.Client { return u.box.Control.Client }

func (u *user) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: u.namespace, Name: name}
}

func (u *user) worker() *v1alpha1.Worker {
	return &v1alpha1.Worker{ObjectMeta: u.named(u.namespace), Spec: *u.spec.DeepCopy()}
}

// persist repeats a request through an outage.
func persist(ctx context.Context, request func() error) (err error) {
	waitFor(ctx, settleLimit, func() bool {
		err = request()
		return err == nil || apierrors.IsInvalid(err)
	})
	return err
}

func (u *user) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := persist(ctx, func() error { return client.IgnoreAlreadyExists(u.client().Create(ctx, object)) }); err != nil {
			return err
		}
	}
	return nil
}

// moveIn creates the Worker among things that are not its own: a group written by hand, and a VM of its cluster.
func (u *user) moveIn(ctx context.Context) error {
	secret, class, md, err := framework.HandWritten(u.namespace, foreignName, 0)
	if err != nil {
		return err
	}
	vm, err := framework.ForeignVM(foreignName+"-"+u.namespace, foreignName, u.namespace, "master")
	if err != nil {
		return err
	}
	secret.StringData["userData"] += " # " + string(marker)
	if err := u.create(ctx, u.workload()...); err != nil {
		return err
	}
	return u.create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: u.namespace}},
		&corev1.ConfigMap{ObjectMeta: u.named(cloud.SettingsName), Data: map[string]string{"neverJoin": badImage}},
		marker.Secret(u.namespace, credentialsSecret, map[string]string{"token": string(marker)}),
		marker.Secret(u.namespace, kubeconfigSecret, map[string]string{sandbox.KubeconfigKey: fmt.Sprintf("# %s\n%s", marker, u.box.NodeKubeconfig)}),
		marker.Secret(u.namespace, userDataSecret, map[string]string{"userData": "kubelet --node-labels=<<NODE_LABELS>> # " + string(marker)}),
		secret, class, md, vm, u.worker())
}

// apply stores the user's spec, and waits until the judge has seen it.
func (u *user) apply(ctx context.Context) error {
	spec, err := json.Marshal(u.spec)
	if err != nil {
		return err
	}
	w, patch := u.worker(), client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec","value":%s}]`, spec))
	if err := persist(ctx, func() error { return u.client().Patch(ctx, w, patch) }); err != nil {
		return err
	}
	u.await(ctx, patience, func(s *site) bool { return s.worker != nil && s.worker.Generation >= w.Generation })
	return nil
}

func (u *user) await(ctx context.Context, limit time.Duration, holds func(*site) bool) bool {
	return waitFor(ctx, limit, func() bool { return u.judge.ask(u.namespace, holds) })
}

// editUntil lets half of the edits meet a Worker in motion. The others wait for Ready, where the judge's bounds are exact.
func (u *user) editUntil(ctx context.Context, end time.Time) error {
	u.await(ctx, patience, (*site).ready)
	for {
		for _, i := range u.dice.Perm(len(edits)) {
			if ctx.Err() != nil || !time.Now().Before(end) {
				return ctx.Err()
			}
			u.judge.stir(u.namespace)
			made := u.edits
			if err := edits[i](u, ctx); err != nil {
				return err
			}
			if u.edits == made {
				continue // The Worker has no pool that this edit is for.
			}
			pause := seconds(u.dice, 1, 20)
			if u.dice.IntN(2) == 0 && u.await(ctx, min(patience, time.Until(end)), (*site).ready) {
				pause *= 2
			}
			sleep(ctx, min(pause, time.Until(end)))
		}
	}
}

// settle tries a halted roll again, as a person would: a fault can make a good image miss its deadline.
func (u *user) settle(ctx context.Context) error {
	var last string
	for end := time.Now().Add(settleLimit); ctx.Err() == nil; {
		if err := u.retryHalted(ctx); err != nil {
			return err
		}
		settled := u.await(ctx, 20*time.Second, func(s *site) bool {
			last = describeStatus(&s.worker.Status)
			return s.settled()
		})
		if settled || time.Now().After(end) {
			u.record.check(converges, settled, u.namespace, "after %s: %s", settleLimit, last)
			serves := u.await(ctx, patience, func(s *site) bool { return len(s.serving) == replicas })
			u.record.check(podsServe, serves, u.namespace, "the workload is not whole in the end")
			return u.countVMs(ctx)
		}
	}
	return ctx.Err()
}

func (u *user) retryHalted(ctx context.Context) error {
	var halted []string
	u.judge.ask(u.namespace, func(s *site) bool { halted = s.halted(); return true })
	for _, pool := range halted {
		u.edited("retry", pool)
		if err := u.annotate(ctx, u.worker(), v1alpha1.AnnotationRetryPrefix+pool, u.next()); err != nil {
			return err
		}
	}
	return nil
}

// countVMs asks the API server, and so also shows that the judge has missed nothing.
func (u *user) countVMs(ctx context.Context) error {
	vms, err := cloud.ListVMs(ctx, u.client(), client.MatchingLabels{cloud.NamespaceLabel: u.namespace})
	if err != nil {
		return err
	}
	var machines machinev1.MachineList
	if err := u.client().List(ctx, &machines, client.InNamespace(u.namespace)); err != nil {
		return err
	}
	var size int
	for _, pool := range u.spec.Pools {
		size += int(pool.Minimum)
	}
	for _, added := range u.added {
		size += int(added)
	}
	// Each pool may also have the one machine that halted a roll.
	keeping := map[string]bool{}
	for _, m := range machines.Items {
		if metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationKept) {
			keeping[m.Labels[v1alpha1.LabelPool]] = true
		}
	}
	size += len(keeping)
	u.record.check(noVMAstray, len(vms) == size && len(machines.Items) == size, u.namespace,
		"%d machines are wanted in the end, and there are %d with %d VMs", size, len(machines.Items), len(vms))
	return nil
}
