package sequencer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// softwareRoom bounds the status's list of software, in bytes. With the members and turns of 1,000 Workers, the status stays under 64 KiB.
const softwareRoom = 20 << 10

// witness is one pool, and what it says about the software that it wants.
type witness struct {
	worker *v1alpha1.Worker
	stage  int
	pool   string
	says   testimony
	// since is set for a pool that runs the software.
	since time.Time
}

// testimony is ordered by how long the next stage is likely to wait for it.
type testimony int

const (
	// silent has no machine with the software, and no roll to it.
	silent testimony = iota
	runs
	// unsure is coming up, is unwell, or has not reported.
	unsure
	// arrives has a roll to the software due or under way.
	arrives
	halted
)

// hear sorts the members' pools by the software that they want. A Worker that cannot roll holds nobody up.
func (j *judgement) hear() map[v1alpha1.Software][]witness {
	found := map[v1alpha1.Software][]witness{}
	for stage, members := range j.members {
		for _, worker := range members {
			for _, pool := range worker.Spec.Pools {
				wanted, status := v1alpha1.SoftwareOf(pool.MachineImage, pool.KubernetesVersion), statusOf(worker, pool.Name)
				w := witness{worker: worker, stage: stage, pool: pool.Name, says: testimonyOf(status, wanted)}
				if w.says == runs {
					w.since = status.Sequence.RunningSince.Time
				}
				// A suspended Worker's machines go on running what they have.
				if !sequence.Active(worker) && (w.says != runs || worker.Spec.Hibernated || worker.DeletionTimestamp != nil) {
					w.says = silent
				}
				found[wanted] = append(found[wanted], w)
				// The halt counts even if the spec has moved on before the controller saw it.
				if said := status.Sequence; said != nil && said.State == v1alpha1.SequenceHalted && said.Software != wanted && sequence.Active(worker) {
					found[said.Software] = append(found[said.Software], witness{worker: worker, stage: stage, pool: pool.Name, says: halted})
				}
			}
		}
	}
	return found
}

func statusOf(worker *v1alpha1.Worker, pool string) *v1alpha1.PoolStatus {
	if i := slices.IndexFunc(worker.Status.Pools, func(status v1alpha1.PoolStatus) bool { return status.Name == pool }); i >= 0 {
		return &worker.Status.Pools[i]
	}
	return &v1alpha1.PoolStatus{}
}

func testimonyOf(status *v1alpha1.PoolStatus, wanted v1alpha1.Software) testimony {
	switch said := status.Sequence; {
	case said == nil:
		return unsure
	case said.Software != wanted:
		return arrives
	case said.State == v1alpha1.SequenceHalted:
		return halted
	case said.RunningSince != nil:
		return runs
	case said.Changing && said.State != v1alpha1.SequenceSettled:
		return arrives
	// An empty pool tries nothing, and neither does one that waits for a trigger.
	case said.Changing || status.Desired == 0:
		return silent
	default:
		return unsure
	}
}

// trySoftware says how far each software has come. What no pool wants any more is remembered for as long as there is room.
func (j *judgement) trySoftware() {
	witnesses, status := j.witnesses, &j.next.Status
	// An annotation that a tool has dropped is nobody's word.
	status.Retried = cmp.Or(j.next.Annotations[v1alpha1.AnnotationRetry], j.was.Retried)
	// Halts come first, so that they are never short of room.
	weight := map[v1alpha1.Software]testimony{}
	for software, own := range witnesses {
		if weight[software] = lastOf(own).says; sequence.Find(j.was.Software, software).Halt != nil {
			weight[software] = halted
		}
	}
	order := slices.SortedFunc(maps.Keys(witnesses), func(a, b v1alpha1.Software) int {
		return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a.String(), b.String()))
	})
	for _, known := range j.was.Software {
		if witnesses[known.Software] == nil {
			order = append(order, known.Software)
		}
	}
	room := softwareRoom
	for _, software := range order {
		next := j.try(sequence.Find(j.was.Software, software), witnesses[software])
		encoded, _ := json.Marshal(&next) // It holds only plain values.
		if (next.Halt != nil || len(next.Trials) > 0) && len(encoded) <= room {
			status.Software, room = append(status.Software, next), room-len(encoded)
		}
	}
}

func (j *judgement) try(was v1alpha1.SoftwareStatus, witnesses []witness) v1alpha1.SoftwareStatus {
	next := v1alpha1.SoftwareStatus{Software: was.Software, Halt: j.haltOf(was.Halt, witnesses)}
	stages := j.next.Spec.Stages
	for i, stage := range stages[:len(stages)-1] {
		trial := sequence.TrialIn(was, stage.Name)
		// A halt of a pool that had the software already, such as for another machine type, does not undo what has passed.
		failed := slices.ContainsFunc(witnesses, func(w witness) bool {
			return w.stage == i && w.says == halted && statusOf(w.worker, w.pool).Sequence.Changing
		})
		if next.Halt != nil && next.Halt.Stage == stage.Name && (failed || trial.State != v1alpha1.TrialPassed) {
			trial = v1alpha1.Trial{Stage: stage.Name, State: v1alpha1.TrialArriving, Worker: next.Halt.Worker}
		} else if trial.State != v1alpha1.TrialPassed {
			trial = j.advance(trial, stage.Soak.Or(0), slices.DeleteFunc(slices.Clone(witnesses), func(w witness) bool { return w.stage != i }))
		}
		if trial.State != "" {
			next.Trials = append(next.Trials, trial)
		}
	}
	return next
}

// haltOf keeps a halt when its Worker is reverted or deleted, or the next Worker would walk into the same fault.
func (j *judgement) haltOf(was *v1alpha1.SequenceHalt, witnesses []witness) *v1alpha1.SequenceHalt {
	if was != nil && j.next.Status.Retried == j.was.Retried && !slices.ContainsFunc(witnesses, func(w witness) bool {
		return w.says == runs && w.pool == was.Pool && sequence.NameOf(w.worker) == was.Worker
	}) {
		return was
	}
	if i := slices.IndexFunc(witnesses, func(w witness) bool { return w.says == halted }); i >= 0 {
		w := witnesses[i]
		return &v1alpha1.SequenceHalt{Stage: j.next.Spec.Stages[w.stage].Name, Worker: sequence.NameOf(w.worker), Pool: w.pool, Since: record.Stamp(j.now)}
	}
	return nil
}

// advance moves a trial on by the witnesses of its stage.
func (j *judgement) advance(was v1alpha1.Trial, soak time.Duration, witnesses []witness) v1alpha1.Trial {
	trial, last := v1alpha1.Trial{Stage: was.Stage}, lastOf(witnesses)
	if last.says == silent {
		return trial
	}
	trial.State, trial.Worker = v1alpha1.TrialArriving, sequence.NameOf(last.worker)
	if last.says == unsure {
		trial.Since = was.Since // A Worker that is new or wakes delays the verdict, and does not restart the soak.
	}
	if last.says != runs {
		return trial
	}
	first := slices.MinFunc(slices.DeleteFunc(witnesses, func(w witness) bool { return w.says != runs }), func(a, b witness) int { return a.since.Compare(b.since) })
	// Some pool that runs the software now must have run it for the whole soak.
	since := last.since
	if was.Since != nil {
		since = record.Latest(was.Since.Time, first.since)
	}
	// A stored time has lost its fraction of a second, which must not shorten a soak.
	until := since.Add(soak + min(soak, time.Second))
	if !j.now.Before(until) || soak == 0 {
		return v1alpha1.Trial{Stage: was.Stage, State: v1alpha1.TrialPassed}
	}
	if j.recheck.IsZero() || until.Before(j.recheck) {
		j.recheck = until
	}
	trial.State, trial.Since, trial.Until = v1alpha1.TrialSoaking, new(record.Stamp(since)), new(record.Stamp(until))
	return trial
}

// lastOf returns the witness that the next stage is likely to wait longest for. That changes
// seldom, and each change has to reach the status of every Worker that waits.
func lastOf(witnesses []witness) witness {
	if len(witnesses) == 0 {
		return witness{}
	}
	return slices.MaxFunc(witnesses, func(a, b witness) int {
		return cmp.Or(cmp.Compare(a.says, b.says), a.since.Compare(b.since), cmp.Compare(a.worker.Status.SequenceTicket, b.worker.Status.SequenceTicket))
	})
}
