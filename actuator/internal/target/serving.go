package target

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// ServingNode is a Node that is Ready, and neither cordoned nor kept for a look.
type ServingNode struct {
	Name       string
	ProviderID string
}

// Count is the result of one look at the Nodes.
type Count struct {
	Nodes []ServingNode
	// Err says why the Nodes could not be read.
	Err error
}

// Census lists the serving Nodes of one Worker, in the background. The zero value is ready for use.
type Census struct {
	mu       sync.Mutex
	occasion string
	count    *Count
	ended    time.Time
	busy     bool
}

// Take returns the latest count that was made for this occasion, or nil if there is none yet. It starts
// another when that is due, and calls wake when it has ended. Workers are the values of the Nodes' label.
func (c *Census) Take(ctx context.Context, occasion string, workers []string, config func(context.Context) (*rest.Config, error), wake func()) *Count {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.occasion != occasion || time.Since(c.ended) > shelfLife {
		c.occasion, c.count = occasion, nil
	}
	if !c.busy && (c.count == nil || time.Since(c.ended) >= interval) {
		c.busy = true
		go func() {
			nodes, err := servingNodes(context.WithoutCancel(ctx), config, workers)
			if err != nil {
				err = errors.New(targetclient.Message(err))
			}
			c.mu.Lock()
			if c.busy = false; c.occasion == occasion {
				c.count, c.ended = &Count{Nodes: nodes, Err: err}, time.Now()
			}
			c.mu.Unlock()
			wake()
		}()
	}
	return c.count
}

func servingNodes(ctx context.Context, connect func(context.Context) (*rest.Config, error), workers []string) (nodes []ServingNode, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	config, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	client, err := targetclient.New(config, targetclient.Requests)
	if err != nil {
		return nil, err
	}
	selector := v1alpha1.LabelWorker + " in (" + strings.Join(workers, ",") + ")"
	err = targetclient.EachNode(ctx, client, selector, func(node *corev1.Node) {
		if targetclient.NodeReady(node) && !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, isKept) {
			nodes = append(nodes, ServingNode{Name: node.Name, ProviderID: node.Spec.ProviderID})
		}
	})
	return nodes, err
}

func isKept(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintKept }
