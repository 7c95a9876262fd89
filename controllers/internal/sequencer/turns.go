package sequencer

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// grantTurns keeps the turns of a stage that may still be in use, and gives the rest to the Workers that asked first.
func (j *judgement) grantTurns(index int) {
	stage, had := &j.next.Status.Stages[index], map[v1alpha1.MemberID]int64{}
	// A Worker takes its turn along into another stage, since it goes on rolling.
	for _, earlier := range j.was.Stages {
		for _, turn := range earlier.Turns {
			id, ticket := sequence.ReadTurn(turn)
			had[id] = ticket
		}
	}
	var longest int64
	grant := func(worker *v1alpha1.Worker, ticket int64) {
		if stage.Turns = append(stage.Turns, sequence.TurnFor(sequence.ID(worker), ticket)); stage.LongestTurn == "" || ticket < longest {
			stage.LongestTurn, longest = sequence.NameOf(worker), ticket
		}
	}
	var queue []*v1alpha1.Worker
	free := int(stage.MaxConcurrent)
	for _, worker := range j.members[index] {
		ticket, rolling := had[sequence.ID(worker)], sequence.AnyPool(worker, v1alpha1.SequenceRolling)
		switch current := worker.Status.SequenceTicket; {
		case !sequence.Active(worker):
		// A ticket newer than the Worker's means that its status is lost or late, which says nothing about its roll.
		case ticket > current, ticket == current && ticket != 0 && (rolling || j.mayRoll(worker)):
			grant(worker, ticket)
			free--
		case j.mayRoll(worker):
			queue = append(queue, worker)
		// It has lost its turn, and has yet to notice.
		case rolling:
			free--
		}
	}
	// One that is rolling without a turn has lost it with the sequence's status, and gets it back first.
	idle := func(worker *v1alpha1.Worker) int {
		if sequence.AnyPool(worker, v1alpha1.SequenceRolling) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(queue, func(a, b *v1alpha1.Worker) int {
		return cmp.Or(cmp.Compare(idle(a), idle(b)), cmp.Compare(a.Status.SequenceTicket, b.Status.SequenceTicket))
	})
	for _, worker := range queue[:min(max(free, 0), len(queue))] {
		grant(worker, worker.Status.SequenceTicket)
	}
	slices.Sort(stage.Turns)
}

// mayRoll reports whether a Worker asks for a turn for a pool that the sequence is open to.
func (j *judgement) mayRoll(worker *v1alpha1.Worker) bool {
	return sequence.OpenTicket(worker) != 0 && slices.ContainsFunc(worker.Status.Pools, func(pool v1alpha1.PoolStatus) bool {
		return pool.Sequence != nil && pool.Sequence.State.AsksForTurn() && j.gate(worker).Closed(pool.Name, pool.Sequence.Software, pool.Sequence.Changing) == nil
	})
}
