package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// maxChanges bounds the changes of one entry. Its Fields are whole all the same.
const maxChanges = 32

// Present is where a Worker's pools stand in one pass.
type Present struct {
	Worker *v1alpha1.Worker
	Pools  []plan.Pool
	Now    time.Time
}

func (p Present) limit() int {
	return int(ptr.Deref(p.Worker.Spec.RevisionHistoryLimit, v1alpha1.DefaultRevisionHistoryLimit))
}

// Update returns the writes that bring a Worker's entries up to the present, and what is known of the history after them.
func Update(entries []Entry, present Present) (writes []effect.Write, _ Memory) {
	byPool, memory := map[string][]Entry{}, Memory{limit: present.limit(), newest: map[string]newest{}}
	for _, entry := range entries {
		byPool[entry.Pool] = append(byPool[entry.Pool], entry)
	}
	for i := range present.Pools {
		if pool := &present.Pools[i]; pool.Progress != nil {
			own := extend(byPool[pool.Status.Name], pool, present)
			writes = append(writes, store(own, surplus(own, present.limit()), present.Worker)...)
			memory.remember(pool, own[len(own)-1].Course)
			delete(byPool, pool.Status.Name)
		}
	}
	// Removed pools share one limit, or renaming a pool for each roll would fill the namespace.
	removed := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return byPool[entry.Pool] == nil })
	slices.SortStableFunc(removed, func(a, b Entry) int { return a.object.CreationTimestamp.Compare(b.object.CreationTimestamp.Time) })
	dropped := make([]bool, len(removed))
	for i := range removed {
		removed[i].Course, dropped[i] = removed[i].closed(present.Now), i < len(removed)-present.limit()
	}
	return append(writes, store(removed, dropped, present.Worker)...), memory
}

// extend returns a pool's entries with the wanted revision as the last.
func extend(entries []Entry, pool *plan.Pool, present Present) []Entry {
	name, progress, now := pool.Status.Name, pool.Progress, record.Stamp(present.Now)
	// A history that begins in mid-roll has to know what the roll has left, or nothing could be undone.
	if left, known := progress.Left(); len(entries) == 0 && known && !left.Equal(progress.Fields) {
		entries = []Entry{{Pool: name, Number: 1, Edit: Edit{Revision: progress.From, Fields: left}, Course: Course{Outcome: revision.InPlace}}}
	}
	if len(entries) == 0 || !entries[len(entries)-1].isFor(progress) {
		next := Entry{Pool: name, Number: 1, Edit: Edit{Revision: pool.Status.Revision, Fields: progress.Fields, Began: now}, Course: Course{Outcome: revision.InProgress}}
		var changes []v1alpha1.Change
		switch {
		case len(entries) > 0:
			last := &entries[len(entries)-1]
			if last.Course, next.Number = last.closed(present.Now), last.Number+1; last.Outcome != revision.Unreadable {
				changes = revision.Changes(last.Fields, progress.Fields)
			}
		case progress.Outcome == revision.InPlace, progress.Outcome == revision.NewMachinesOnly:
			next.Began, next.Outcome = metav1.Time{}, progress.Outcome // It was there before the history.
		}
		next.Manager = managerOf(present.Worker, name, changes)
		for _, change := range changes[:min(len(changes), maxChanges)] {
			next.Changes = append(next.Changes, v1alpha1.Change{Field: text.ShortenValue(change.Field), From: text.ShortenValue(change.From), To: text.ShortenValue(change.To)})
		}
		entries = append(entries, next)
	}
	last := &entries[len(entries)-1]
	last.Course = last.following(progress, present.Now)
	return entries
}

func (e Entry) isFor(progress *report.Progress) bool {
	return e.Outcome != revision.Unreadable && e.Outcome != revision.Superseded && e.Fields.Equal(progress.Fields)
}

// following returns the course of the wanted revision after one more look at it.
func (c Course) following(progress *report.Progress, now time.Time) Course {
	if halt := progress.Halt; halt != nil && (c.Halt == nil || !c.Halt.At.Equal(&halt.At)) {
		c.Halt = halt
	}
	// A scale-up or a repair takes nothing away from a roll that has ended.
	ended := c.Outcome == revision.InPlace || c.Outcome == revision.NewMachinesOnly && progress.Outcome == revision.InProgress
	if ended || c.Outcome == progress.Outcome {
		return c
	}
	switch c.Outcome = progress.Outcome; c.Outcome {
	case revision.InProgress:
		c.Ended = metav1.Time{}
	case revision.Halted:
		c.Ended = c.Halt.At
	default:
		c.Ended = record.Stamp(now)
	}
	return c
}

// closed returns the course of a revision that is no longer wanted.
func (c Course) closed(now time.Time) Course {
	if c.Outcome == revision.InProgress {
		c.Outcome, c.Ended = revision.Superseded, record.Stamp(now)
	}
	return c
}

// surplus marks a pool's oldest entries beyond the limit. It spares the one that an undo would go back to, however many attempts have failed since.
func surplus(entries []Entry, limit int) []bool {
	dropped, spared, newest := make([]bool, len(entries)), -1, entries[len(entries)-1].Fields
	for i, entry := range entries {
		// An undo passes over restarts.
		entry.Fields.Trigger = newest.Trigger
		if entry.Outcome == revision.InPlace && !entry.Fields.Equal(newest) && limit > 1 {
			spared = i
		}
	}
	for i, excess := 0, len(entries)-limit; excess > 0; i++ {
		if dropped[i] = i != spared; dropped[i] {
			excess--
		}
	}
	return dropped
}

// store returns the writes for some entries. Deletions come last, so that an interrupted pass loses nothing.
func store(entries []Entry, dropped []bool, worker *v1alpha1.Worker) []effect.Write {
	var writes, deletions []effect.Write
	for i, entry := range entries {
		switch {
		case dropped[i] && entry.object != nil:
			deletions = append(deletions, effect.Write{Before: entry.object, Routine: true})
		case dropped[i] || entry.Outcome == revision.Unreadable:
		case entry.object == nil:
			writes = append(writes, effect.Write{After: entry.encode(worker)})
		default:
			if next := entry.encode(worker); !equality.Semantic.DeepEqual(entry.object.ObjectMeta, next.ObjectMeta) {
				writes = append(writes, effect.Write{Before: entry.object, After: next})
			}
		}
	}
	return append(writes, deletions...)
}
