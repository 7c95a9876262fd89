// Package sequence reads what a RolloutSequence's status means for one Worker. The controller that writes that
// status and the planner that obeys it both ask here, so they cannot disagree.
package sequence

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// idLength gives 48 random bits, so two of a thousand Workers share an ID once in 500 million fleets.
	idLength   = 12
	ticketBase = 36
)

// ID returns the end of a Worker's UID. Nobody can choose a UID, so nobody can pose as another member.
func ID(worker *v1alpha1.Worker) v1alpha1.MemberID {
	return v1alpha1.MemberID(worker.UID[max(len(worker.UID)-idLength, 0):])
}

// TurnFor returns the turn that answers one ticket of a member.
func TurnFor(id v1alpha1.MemberID, ticket int64) v1alpha1.Turn {
	return v1alpha1.Turn(string(id) + "." + strconv.FormatInt(ticket, ticketBase))
}

// ReadTurn returns the member and the ticket of a turn.
func ReadTurn(turn v1alpha1.Turn) (v1alpha1.MemberID, int64) {
	id, number, _ := strings.Cut(string(turn), ".")
	ticket, _ := strconv.ParseInt(number, ticketBase, 64) // A turn that Furrow did not write answers no ticket.
	return v1alpha1.MemberID(id), ticket
}

// OpenTicket returns the ticket with which the Worker's stored status asks for a turn, or zero. A request that has
// ended never comes back, so a turn that the controller is about to hand on cannot be used for the next roll.
func OpenTicket(worker *v1alpha1.Worker) int64 {
	for _, status := range worker.Status.Pools {
		asked := status.Sequence
		if asked == nil {
			continue
		}
		stillWanted := slices.ContainsFunc(worker.Spec.Pools, func(pool v1alpha1.Pool) bool {
			return pool.Name == status.Name && v1alpha1.SoftwareOf(pool.MachineImage, pool.KubernetesVersion) == asked.Software
		})
		if asked.State == v1alpha1.SequenceRolling || asked.State == v1alpha1.SequenceWaiting && stillWanted {
			return worker.Status.SequenceTicket
		}
	}
	return 0
}

// NextTicket returns the ticket of a status with these pools. Tickets are times, so that the Worker that asked first goes first.
func NextTicket(worker *v1alpha1.Worker, pools []v1alpha1.PoolStatus, now time.Time) int64 {
	asks := slices.ContainsFunc(pools, func(pool v1alpha1.PoolStatus) bool { return pool.Sequence != nil && pool.Sequence.State.AsksForTurn() })
	// After a loss of status, only a new ticket tells the controller that the last turn is over.
	lost := worker.Status.SequenceTicket == 0 && worker.Spec.RolloutSequence != ""
	if !lost && (!asks || OpenTicket(worker) != 0) {
		return worker.Status.SequenceTicket
	}
	return max(now.UnixMilli(), worker.Status.SequenceTicket+1)
}
