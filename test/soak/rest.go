package main

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// stillness is how long a Ready Worker's objects stand still, under one manager, before it counts as settled.
	stillness = 15 * time.Second
	// watchLag is how much sooner than the judge a manager may learn of a change.
	watchLag = 5 * time.Second
	// leaseGap between two renewals means that the manager or the API server was away.
	leaseGap = 5 * time.Second
	// outageEchoes is how long after the API server was stopped a Worker may say that its cluster cannot be read, or take that back.
	outageEchoes = 2 * time.Minute
)

// rest is when a Worker was settled. It stays so through faults, until a person edits it or one of its
// machines or MCM's pod changes.
type rest struct {
	changed, since time.Time
	periods        [][2]time.Time
	// outage is when the cluster that the nodes join was last stopped, and told holds when status has reported on that and nothing else.
	outage time.Time
	told   []time.Time
}

// seeOutageReport notes a status that differs from the last one only in naming an outage that has really happened.
func (r *rest) seeOutageReport(before, after *v1alpha1.WorkerStatus, at time.Time) {
	without := func(status *v1alpha1.WorkerStatus) *v1alpha1.WorkerStatus {
		status = status.DeepCopy()
		for i := range status.Pools {
			status.Pools[i].Blockers = slices.DeleteFunc(status.Pools[i].Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == v1alpha1.BlockerTargetUnreachable })
		}
		return status
	}
	if at.Sub(r.outage) < outageEchoes && equality.Semantic.DeepEqual(without(before), without(after)) {
		r.told = append(r.told, at)
	}
}

// tellsOutage reports whether a write is one of those. Each excuses one write.
func (r *rest) tellsOutage(w write) bool {
	i := slices.IndexFunc(r.told, func(at time.Time) bool { return at.Sub(w.At).Abs() < watchLag })
	if i < 0 || w.ObjectRef.Subresource != "status" {
		return false
	}
	r.told = slices.Delete(r.told, i, i+1)
	return true
}

func (j *judge) seeOutage(at time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, s := range j.sites {
		s.outage = at
	}
}

func (r *rest) settled() bool { return !r.since.IsZero() }

func (r *rest) stir(at time.Time) {
	if r.settled() && at.After(r.since) {
		r.periods = append(r.periods, [2]time.Time{r.since, at})
	}
	r.since, r.changed = time.Time{}, time.Now()
}

func (r *rest) settledAt(at time.Time) bool {
	return slices.ContainsFunc(r.periods, func(p [2]time.Time) bool { return at.After(p[0]) && at.Before(p[1]) })
}

func (j *judge) stir(namespace string) {
	j.ask(namespace, func(s *site) bool { s.stir(time.Now()); return true })
}

// seeLease is also the judge's clock, since the manager renews its lease every second.
func (j *judge) seeLease(lease *coordinationv1.Lease, at time.Time) {
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != j.leader || at.Sub(j.renewed) > leaseGap {
		j.leader, j.leadsSince = holder, at
		j.note("", "the manager %s leads", holder)
	}
	j.renewed = at
	for _, s := range j.sites {
		if !s.settled() && s.ready() && s.tidy() && at.Sub(s.changed) > stillness && at.Sub(j.leadsSince) > stillness {
			s.since = at
			s.note(s.name, "the Worker is settled")
			gaps := s.gaps(s.specs[s.worker.Generation])
			s.check(doneMeansDone, len(gaps) == 0, s.name, "the Worker stays Ready, but %q", gaps)
		}
	}
}

func (s *site) ready() bool {
	return s.worker != nil && s.worker.Status.ObservedGeneration == s.worker.Generation &&
		meta.IsStatusConditionTrue(s.worker.Status.Conditions, v1alpha1.ConditionReady)
}

// tidy reports whether the old classes are gone, which they need not be for Ready. A stopped MCM keeps them, and a kept machine its own.
func (s *site) tidy() bool {
	needed := map[string]bool{}
	for _, md := range s.groups {
		needed[md.Spec.Template.Spec.Class.Name] = true
	}
	for _, m := range s.machines {
		if m.kept() {
			needed[m.Spec.Class.Name] = true
		}
	}
	return s.worker.Spec.Hibernated || len(s.classes) == len(needed)
}

// restartQuietly shows the settled Workers to a new manager, which has nothing to write either.
func (s *soak) restartQuietly(ctx context.Context) error {
	killed := time.Now()
	if err := s.killManager(ctx, 0); err != nil {
		return err
	}
	leads := waitFor(ctx, settleLimit, func() bool {
		return s.judge.ask("", func(*site) bool {
			return s.judge.leadsSince.After(killed) && s.judge.renewed.Sub(s.judge.leadsSince) > stillness
		})
	})
	s.record.check(converges, leads, "", "no manager takes the lease")
	for _, u := range s.users {
		s.judge.stir(u.namespace)
	}
	return nil
}
