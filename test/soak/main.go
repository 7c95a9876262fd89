// Soak edits a few Workers at random on the sandbox, while it kills the manager, freezes MCM and restarts
// the API server. It judges every change in the cluster by Furrow's promises, and exits with 1 if one is broken.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const marker = framework.Marker("soak-secret-7f3a9c1e5b")

// soak is one run.
type soak struct {
	box    *framework.Sandbox
	judge  *judge
	record *record
	users  []*user
}

func main() {
	duration := flag.Duration("duration", 20*time.Minute, "How long edits and faults go on")
	seed := flag.Uint64("seed", rand.Uint64N(1e6), "Decides the edits and the faults, but not how they interleave") //nolint:gosec // No secret.
	workers := flag.Int("workers", 4, "How many Workers there are")
	flag.Parse()
	fmt.Printf("Soaking %d Workers for %s with SEED=%d\n", *workers, *duration, *seed)
	if err := run(*duration, *seed, *workers); err != nil {
		fmt.Fprintf(os.Stderr, "The soak with SEED=%d has failed: %v\n", *seed, err)
		os.Exit(1)
	}
}

func run(duration time.Duration, seed uint64, workers int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "furrow-soak-")
	if err != nil {
		return err
	}
	history, err := os.Create(filepath.Join(dir, "history.log")) //nolint:gosec // A directory of its own.
	if err != nil {
		return err
	}
	defer history.Close()
	auditArgs, err := auditManager(dir)
	if err != nil {
		return err
	}
	s := &soak{record: newRecord(os.Stdout, history)}
	s.judge = newJudge(s.record)
	if s.box, err = framework.Start(ctx, sandbox.Options{NoGuard: true, ManagerArgs: []string{"-v=10"}, APIServerArgs: auditArgs}); err != nil {
		return err
	}
	defer s.box.Stop()
	fmt.Printf("The history is in %s, and the logs are in %s\n", dir, s.box.Path(sandbox.LogDir))
	for i := range workers {
		s.users = append(s.users, newUser(s, i, dice(seed, i+1)))
	}

	if err := s.watched(ctx, func(ctx context.Context) error { return s.play(ctx, duration, dice(seed, 0)) }); err != nil {
		s.record.summarize()
		return err
	}
	s.box.Stop()
	if err := s.readLogs(dir); err != nil {
		return err
	}
	s.judge.judgeOvershoots()
	if broken := s.record.summarize(); broken > 0 {
		return fmt.Errorf("promises were broken %d times", broken)
	}
	if err := s.box.Close(); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func dice(seed uint64, stream int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(stream))) //nolint:gosec // It has to repeat.
}

// watched runs body while the judge sees every change. It fails if the watch or the sandbox does.
func (s *soak) watched(ctx context.Context, body func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	changes, err := watchStore(ctx, s.box)
	if err != nil {
		return err
	}
	go func() { cancel(changes.each(s.judge.see)) }()
	go func() {
		<-s.box.Done()
		cancel(s.box.Err())
	}()
	err = body(ctx)
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (s *soak) play(ctx context.Context, duration time.Duration, faults *rand.Rand) error {
	if err := s.allUsers(ctx, (*user).moveIn); err != nil {
		return err
	}
	end := time.Now().Add(duration)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.injectFaults(running, faults, end) })
	group.Go(func() error {
		return s.allUsers(running, func(u *user, ctx context.Context) error { return u.editUntil(ctx, end) })
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.record.say("", "the faults end")
	if err := s.allUsers(ctx, (*user).settle); err != nil {
		return err
	}
	if err := s.readOutputs(ctx); err != nil {
		return err
	}
	return s.restartQuietly(ctx)
}

func (s *soak) allUsers(ctx context.Context, do func(*user, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, u := range s.users {
		group.Go(func() error { return do(u, ctx) })
	}
	return group.Wait()
}

// waitFor returns whether something came to hold in time.
func waitFor(ctx context.Context, limit time.Duration, holds func() bool) bool {
	for end := time.Now().Add(limit); !holds(); sleep(ctx, time.Second) {
		if ctx.Err() != nil || time.Now().After(end) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func seconds(dice *rand.Rand, least, most int) time.Duration {
	return time.Duration(least+dice.IntN(most-least+1)) * time.Second
}
