// Package clustermove takes the Clusters of one namespace, with their machines, to another management cluster.
// docs/cluster-api-move.md is its manual.
//
// It keeps no state of its own. Each run works out from the two clusters how far the move has come, so a run may end
// between any two requests.
package clustermove

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A move leaves these annotations for its next run.
const (
	// annotationRoute names both management clusters. On a Cluster or a ClusterClass it says that a pause is clusterctl's,
	// and clusterctl takes it along. On a control namespace it says where the machines go.
	annotationRoute = "clusterapi.furrow.dev/move-route"
	// annotationFurrowCluster names a control namespace's FurrowCluster, which clusterctl deletes.
	annotationFurrowCluster = "clusterapi.furrow.dev/move-furrow-cluster"
)

// These are clusterctl's keys, which Cluster API's api module does not export.
const (
	labelClusterctl         = "clusterctl.cluster.x-k8s.io"
	labelMove               = "clusterctl.cluster.x-k8s.io/move"
	labelMoveHierarchy      = "clusterctl.cluster.x-k8s.io/move-hierarchy"
	annotationBlockMove     = "clusterctl.cluster.x-k8s.io/block-move"
	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

const pollInterval = time.Second

// Move is one run of a move.
type Move struct {
	Source, Destination *Side
	// Namespace holds the Clusters.
	Namespace string
	// Clusterctl is the path of the program.
	Clusterctl string
	// DryRun checks and describes the move, and writes nothing.
	DryRun bool
	// Say takes a line of progress, which may hold anybody's text.
	Say func(line string)

	// route is the value of annotationRoute.
	route string
	// activity completes "timed out while".
	activity string
	// begun is true once an MCM may have been stopped, by this run or an earlier one.
	begun bool
}

// stage is how far the move of a namespace has come.
type stage int

const (
	// idle means that there is nothing to move.
	idle stage = iota
	// departing means that the source has every object, so clusterctl can start, or start over.
	departing
	// handingOver means that clusterctl has created every object, and has at least begun to delete them in the source.
	handingOver
	// arriving means that the destination runs the Clusters, and their machines have yet to follow.
	arriving
)

// Run carries the move to its end, from wherever it stands.
func (m *Move) Run(ctx context.Context) error {
	m.activity = "connecting to the two clusters"
	err := m.identify(ctx)
	if err == nil && !m.DryRun {
		var unlock func()
		if ctx, unlock, err = m.lock(ctx); err == nil {
			defer unlock()
		}
	}
	if err == nil {
		err = m.carryOn(ctx)
	}
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		err = fmt.Errorf("interrupted while %s", m.activity)
	} else if cause != nil {
		err = fmt.Errorf("%w while %s", cause, m.activity)
	}
	if m.begun && !m.DryRun {
		return errors.Join(err, errUnfinished)
	}
	return err
}

var errUnfinished = errors.New("the move is unfinished, and machines may go without repair or scaling until it is: run the same command again")

// identify tells the two clusters apart by more than their addresses, of which one cluster may have several.
func (m *Move) identify(ctx context.Context) error {
	for _, side := range []*Side{m.Source, m.Destination} {
		if err := side.identify(ctx); err != nil {
			return err
		}
	}
	if m.Source.id == m.Destination.id {
		return errors.New("the source and the destination are the same cluster: check --kubeconfig, --to-kubeconfig and their contexts")
	}
	m.route = routeOf(m.Source, m.Destination)
	return errors.Join(m.Source.checkInstalled(), m.Destination.checkInstalled())
}

func routeOf(from, to *Side) string { return fmt.Sprintf("%s/%s", from.id, to.id) }

func (m *Move) carryOn(ctx context.Context) error {
	for {
		m.activity = "reading the two clusters"
		found, err := m.survey(ctx)
		if err != nil {
			return err
		}
		switch found.stage {
		case idle:
			return m.explainIdle(ctx, found)
		case departing:
			err = m.depart(ctx, found)
		case handingOver:
			err = m.handOver(ctx, found)
		case arriving:
			return m.arrive(ctx, found)
		}
		if err != nil || m.DryRun {
			return err
		}
	}
}

func (m *Move) sayf(format string, args ...any) { m.Say(fmt.Sprintf(format, args...)) }

// await asks until the answer is empty. Any other answer completes "waiting for".
func (m *Move) await(ctx context.Context, ask func() (awaited string, _ error)) error {
	for shown := ""; ; {
		awaited, err := ask()
		if err != nil || awaited == "" {
			return err
		}
		if m.activity = "waiting for " + awaited; awaited != shown {
			m.sayf("Waiting for %s.", awaited)
			shown = awaited
		}
		if err := sleep(ctx); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
