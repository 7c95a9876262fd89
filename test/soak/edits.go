package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	badImage    = "bad"
	editedLabel = "example.com/edit"
	maxSize     = 4
	maxPools    = 2
	// progressDeadline is short, so that a bad image halts soon. A fault can make a good one miss it too.
	progressDeadline = 45 * time.Second
	drainTimeout     = 20 * time.Second
	// autoscaledPool keeps its zones and bounds, so that its size is the autoscaler's alone.
	autoscaledPool = "autoscaled"
)

var (
	zones           = []string{"north-a", "north-b", "north-c"}
	autoscaledZones = zones[:2]
	// poolKinds are the pools that a Worker may have.
	poolKinds = []struct {
		name               string
		surge, unavailable int32
		adjust             func(*v1alpha1.Pool)
	}{
		{"careful", 1, 0, func(p *v1alpha1.Pool) {
			p.Rollout.Canary = &v1alpha1.Canary{Soak: v1alpha1.NewDuration(10 * time.Second)}
		}},
		{"spot", 2, 1, func(p *v1alpha1.Pool) {
			p.CapacityType, p.Fallbacks = v1alpha1.CapacitySpot, []v1alpha1.Fallback{{CapacityType: v1alpha1.CapacityOnDemand}}
			p.Interruption.Cooldown = v1alpha1.NewDuration(time.Minute)
		}},
		// Its own machine type keeps it from passing for another pool under a new name, and taking that one's size.
		{autoscaledPool, 2, 0, func(p *v1alpha1.Pool) { p.MachineType, p.Zones, p.Minimum, p.Maximum = "medium", autoscaledZones, 2, 4 }},
		// With one machine and no surge, the workload's last pod has nowhere to go.
		{"frugal", 0, 1, func(p *v1alpha1.Pool) { p.Drain.OnTimeout = v1alpha1.DrainForce }},
	}
	// edits is the deck that each user deals from. None leaves the Worker unable to become Ready.
	edits = []func(*user, context.Context) error{
		(*user).newImage, (*user).newImage, (*user).tryBadImage, (*user).resize, (*user).resize, (*user).rezone, (*user).relabel,
		(*user).pauseRoll, (*user).replaceMachine, (*user).hibernate, (*user).swapPool, (*user).swapPool, (*user).recreate,
		(*user).shutBudget, (*user).interrupt, (*user).interrupt, (*user).autoscale, (*user).autoscale, (*user).autoscale,
	}
)

func (u *user) next() string {
	u.serial++
	return strconv.Itoa(u.serial)
}

func (u *user) someZones() (some []string) {
	for _, i := range u.dice.Perm(len(zones))[:1+u.dice.IntN(len(zones))] {
		some = append(some, zones[i])
	}
	slices.Sort(some)
	return some
}

func (u *user) newPool(kind int) v1alpha1.Pool {
	k, size := poolKinds[kind], 2+u.dice.Int32N(2)
	pool := v1alpha1.Pool{
		Name: k.name, Zones: u.someZones(), Minimum: size, Maximum: size, UserDataSecretRef: &v1alpha1.UserDataReference{Name: userDataSecret},
		PoolSettings: v1alpha1.PoolSettings{
			MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: u.next()},
			MaxSurge: new(intstr.FromInt32(k.surge)), MaxUnavailable: new(intstr.FromInt32(k.unavailable)),
			ProgressDeadline: v1alpha1.NewDuration(progressDeadline),
			Drain:            v1alpha1.Drain{Timeout: v1alpha1.NewDuration(drainTimeout), OnTimeout: v1alpha1.DrainWait},
		},
	}
	k.adjust(&pool)
	return pool
}

func (u *user) somePool() *v1alpha1.Pool { return &u.spec.Pools[u.dice.IntN(len(u.spec.Pools))] }

func (u *user) edited(kind, detail string) {
	u.edits++
	u.judge.stir(u.namespace)
	u.record.count(editsMade, kind, 1)
	u.record.say(u.namespace, "%s: %s", kind, detail)
}

// submit applies an edit of the spec.
func (u *user) submit(ctx context.Context, kind string) error {
	u.edited(kind, describe(&u.spec))
	return u.apply(ctx)
}

func (u *user) newImage(ctx context.Context) error {
	u.somePool().MachineImage.Version = u.next()
	return u.submit(ctx, "image")
}

// tryBadImage reverts before the roll halts, or after.
func (u *user) tryBadImage(ctx context.Context) error {
	pool := u.somePool()
	good := pool.MachineImage.Version
	pool.MachineImage.Version = badImage
	if err := u.submit(ctx, "bad image"); err != nil {
		return err
	}
	if u.await(ctx, seconds(u.dice, 20, 150), func(s *site) bool { return slices.Contains(s.halted(), pool.Name) }) {
		u.record.count(alsoSeen, "halts on a bad image", 1)
	}
	sleep(ctx, seconds(u.dice, 0, 15))
	pool.MachineImage.Version = good
	return u.submit(ctx, "revert")
}

func (s *site) halted() (pools []string) {
	for _, pool := range s.worker.Status.Pools {
		if c := meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionRollingUpdate); c != nil && c.Reason == v1alpha1.ReasonHalted {
			pools = append(pools, pool.Name)
		}
	}
	return pools
}

func (u *user) resize(ctx context.Context) error {
	pool := u.somePool()
	if pool.Name == autoscaledPool {
		return u.autoscale(ctx)
	}
	pool.Minimum = 1 + (pool.Minimum+u.dice.Int32N(maxSize-1))%maxSize
	pool.Maximum = pool.Minimum
	return u.submit(ctx, "size")
}

func (u *user) rezone(ctx context.Context) error {
	pool := u.somePool()
	if pool.Name == autoscaledPool {
		return u.autoscale(ctx)
	}
	for before := pool.Zones; slices.Equal(before, pool.Zones); {
		pool.Zones = u.someZones()
	}
	return u.submit(ctx, "zones")
}

func (u *user) relabel(ctx context.Context) error {
	u.somePool().Labels = v1alpha1.Labels{editedLabel: v1alpha1.LabelValue(u.next())}
	return u.submit(ctx, "labels")
}

// pauseRoll starts a roll, so that there is one to pause.
func (u *user) pauseRoll(ctx context.Context) error {
	pool := u.somePool()
	pool.MachineImage.Version = u.next()
	for _, kind := range []string{"image", "pause"} {
		pool.Rollout.Paused = kind == "pause"
		if err := u.submit(ctx, kind); err != nil {
			return err
		}
		sleep(ctx, seconds(u.dice, 0, 40))
	}
	pool.Rollout.Paused = false
	return u.submit(ctx, "resume")
}

func (u *user) replaceMachine(ctx context.Context) error {
	var names []string
	pick := u.dice.Int()
	if !u.await(ctx, patience, func(s *site) bool {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(s.machines)), func(name string) bool { return !s.machines[name].ready() })
		return len(names) > 0
	}) {
		return nil
	}
	name := names[pick%len(names)]
	u.edited("replace", name)
	return u.annotate(ctx, &machinev1.Machine{ObjectMeta: u.named(name)}, v1alpha1.AnnotationReplace, "true")
}

// hibernate wakes the Worker before it is asleep, or after.
func (u *user) hibernate(ctx context.Context) error {
	if err := u.scaleBack(ctx); err != nil {
		return err
	}
	u.spec.Hibernated = true
	if err := u.submit(ctx, "hibernate"); err != nil {
		return err
	}
	u.await(ctx, seconds(u.dice, 5, 150), (*site).ready)
	sleep(ctx, seconds(u.dice, 0, 25))
	u.spec.Hibernated = false
	return u.submit(ctx, "wake")
}

// swapPool adds a pool to a Worker that has room, and else removes one.
func (u *user) swapPool(ctx context.Context) error {
	if len(u.spec.Pools) == maxPools {
		if err := u.scaleBack(ctx); err != nil {
			return err
		}
		i := u.dice.IntN(maxPools)
		u.spec.Pools = slices.Delete(u.spec.Pools, i, i+1)
		return u.submit(ctx, "pool removed")
	}
	kind := u.dice.IntN(len(poolKinds))
	if poolKinds[kind].name == u.spec.Pools[0].Name {
		kind = (kind + 1) % len(poolKinds)
	}
	u.spec.Pools = append(u.spec.Pools, u.newPool(kind))
	return u.submit(ctx, "pool added")
}

func (u *user) recreate(ctx context.Context) error {
	if err := u.scaleBack(ctx); err != nil {
		return err
	}
	u.edited("delete and create again", describe(&u.spec))
	if err := persist(ctx, func() error { return client.IgnoreNotFound(u.client().Delete(ctx, u.worker())) }); err != nil {
		return err
	}
	if !u.await(ctx, settleLimit, func(s *site) bool { return s.worker == nil }) {
		u.record.check(converges, ctx.Err() != nil, u.namespace, "the Worker is still there %s after its deletion", settleLimit)
		return fmt.Errorf("the Worker in %s does not go", u.namespace)
	}
	if err := u.create(ctx, u.worker()); err != nil {
		return err
	}
	if !u.await(ctx, settleLimit, func(s *site) bool { return s.worker != nil }) {
		return fmt.Errorf("the watch does not show the new Worker in %s", u.namespace)
	}
	return nil
}
