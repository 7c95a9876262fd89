package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// frozenFor outlasts stuckAfter. MCM thaws by itself then, since Furrow rightly leaves one alone that has no work.
const frozenFor = 2 * time.Minute

// injectFaults deals from a shuffled deck, so that a short run has every kind too.
func (s *soak) injectFaults(ctx context.Context, dice *rand.Rand, end time.Time) error {
	kill := func() error { return s.killManager(ctx, seconds(dice, 0, 15)) }
	freeze := func() error {
		return s.users[dice.IntN(len(s.users))].freezeMCM(ctx, []string{"true", "manager", "driver"}[dice.IntN(3)])
	}
	restart := func() error { return s.restartAPIServer(ctx, seconds(dice, 0, 20)) }
	deck := []func() error{kill, kill, kill, freeze, freeze, freeze, restart}
	for {
		for _, i := range dice.Perm(len(deck)) {
			if sleep(ctx, min(seconds(dice, 10, 60), time.Until(end))); ctx.Err() != nil || !time.Now().Before(end) {
				return s.allUsers(ctx, func(u *user, ctx context.Context) error { return u.thaw(ctx, time.Now().Add(frozenFor)) })
			}
			if err := s.allUsers(ctx, func(u *user, ctx context.Context) error { return u.thaw(ctx, time.Now()) }); err != nil {
				return err
			}
			if err := deck[i](); err != nil {
				return err
			}
		}
	}
}

func (s *soak) fault(namespace, kind, detail string) {
	s.record.count(faultsInjected, kind, 1)
	s.record.say(namespace, "FAULT %s: %s", kind, detail)
}

func (s *soak) killManager(ctx context.Context, down time.Duration) error {
	s.fault("", "manager killed", fmt.Sprint("down for ", down))
	s.box.KillManager()
	sleep(ctx, down)
	return s.box.StartManager()
}

func (s *soak) restartAPIServer(ctx context.Context, down time.Duration) error {
	s.fault("", "API server restarted", fmt.Sprint("down for ", down))
	s.judge.seeOutage(time.Now())
	s.box.Control.Stop()
	sleep(ctx, down)
	return s.box.Control.Start(ctx)
}

// freezeMCM suspends one or both of MCM's processes. A hibernated Worker has none.
func (u *user) freezeMCM(ctx context.Context, part string) error {
	var pods corev1.PodList
	if err := persist(ctx, func() error { return u.client().List(ctx, &pods, client.InNamespace(u.namespace)) }); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		u.fault(u.namespace, "MCM frozen", pod.Name+" frozen="+part)
		u.judge.stir(u.namespace)
		u.frozen[pod.Name] = time.Now().Add(24 * time.Hour)
		u.thawAt[pod.Name] = time.Now().Add(frozenFor)
		if err := u.annotate(ctx, &pod, mcmpod.FrozenAnnotation, part); err != nil {
			return err
		}
	}
	return nil
}

// thaw ends the freezes that are due by a time.
func (u *user) thaw(ctx context.Context, now time.Time) error {
	for name, due := range u.thawAt {
		if due.After(now) {
			continue
		}
		if err := u.annotate(ctx, &corev1.Pod{ObjectMeta: u.named(name)}, mcmpod.FrozenAnnotation, "false"); err != nil {
			return err
		}
		u.frozen[name] = time.Now()
		delete(u.thawAt, name)
	}
	return nil
}

// annotate passes over an object that is gone.
func (u *user) annotate(ctx context.Context, object client.Object, key, value string) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value))
	return persist(ctx, func() error { return client.IgnoreNotFound(u.client().Patch(ctx, object, patch)) })
}
