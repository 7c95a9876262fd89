// Package provider answers the cluster autoscaler for one Worker. Each pool in each zone is one node group. Fallbacks
// and Furrow's own surge stay hidden inside it. Answers come from caches, and a change is stored as a request for the planner.
package provider

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/internal/size"
)

const (
	// shelfLife is how long one snapshot answers. A loop makes thousands of calls, and a snapshot links every machine.
	shelfLife = 2 * time.Second
	// gpuLabel makes the autoscaler count a node as starting until its device plugin offers a GPU. NVIDIA's operator sets it.
	gpuLabel = "nvidia.com/gpu.present"
)

// Provider is safe for calls from several goroutines.
type Provider struct {
	Worker client.ObjectKey
	// Control reads the Worker's namespace from a cache, and writes to the API server.
	Control client.Client
	// Nodes returns the Worker's Nodes from a cache.
	Nodes func() []*corev1.Node
	Clock clock.PassiveClock
	// OnStart is called when a new process of the autoscaler has begun, and OnLoop at each of its loops.
	OnStart, OnLoop func()

	mu       sync.Mutex
	snapshot *snapshot
	// orders holds, by group, the increases whose machines may still be on their way.
	orders map[string]order
	// lastIncrease is set until the autoscaler has looked at the result.
	lastIncrease *protocol.Resize
}

// current returns a snapshot that is no older than maxAge. The caller holds the lock.
func (p *Provider) current(ctx context.Context, maxAge time.Duration) (*snapshot, error) {
	if p.snapshot == nil || p.Clock.Since(p.snapshot.taken) >= maxAge {
		taken, err := p.take(ctx)
		if err != nil {
			return nil, status.Errorf(codes.Unavailable, "reading Worker %s: %v", p.Worker, err)
		}
		p.snapshot = taken
	}
	return p.snapshot, nil
}

// inGroup answers a call about one group, under the lock.
func inGroup[Answer any](ctx context.Context, p *Provider, id string, maxAge time.Duration, answer func(*group) (*Answer, error)) (*Answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.current(ctx, maxAge)
	if err != nil {
		return nil, err
	}
	if s.byID[id] == nil {
		return nil, status.Errorf(codes.NotFound, "Worker %s has no node group %q", p.Worker, id)
	}
	return answer(s.byID[id])
}

// Refresh takes the snapshot for a new loop.
func (p *Provider) Refresh(ctx context.Context, _ *protocol.Nothing) (*protocol.Nothing, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.current(ctx, 0); err != nil {
		return nil, err
	}
	p.lastIncrease = nil
	p.OnLoop()
	return &protocol.Nothing{}, nil
}

// Cleanup has nothing to do, since the server ends with the autoscaler's pod.
func (p *Provider) Cleanup(context.Context, *protocol.Nothing) (*protocol.Nothing, error) {
	return &protocol.Nothing{}, nil
}

// GPULabel is asked once by each process of the autoscaler, in its first loop, so it also tells of a restart.
func (p *Provider) GPULabel(context.Context, *protocol.Nothing) (*protocol.Label, error) {
	p.OnStart()
	return &protocol.Label{Key: gpuLabel}, nil
}

// GetAvailableGPUTypes names none. The autoscaler uses them only to label its metrics.
func (p *Provider) GetAvailableGPUTypes(context.Context, *protocol.Nothing) (*protocol.Nothing, error) {
	return &protocol.Nothing{}, nil
}

// NodeGroups lists the zones of every pool.
func (p *Provider) NodeGroups(ctx context.Context, _ *protocol.Nothing) (*protocol.Groups, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.current(ctx, shelfLife)
	if err != nil {
		return nil, err
	}
	answer := &protocol.Groups{}
	for _, g := range s.groups {
		answer.Groups = append(answer.Groups, g.described)
	}
	return answer, nil
}

// NodeGroupForNode answers with an empty group for a node that is not the autoscaler's to count. An error would stop all its scale-ups.
func (p *Provider) NodeGroupForNode(ctx context.Context, question *protocol.NodeQuestion) (*protocol.NodeAnswer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.current(ctx, shelfLife)
	if err != nil {
		return nil, err
	}
	if m := s.find(question.GetNode()); m != nil && m.role == counted {
		return &protocol.NodeAnswer{Group: m.group.described}, nil
	}
	return &protocol.NodeAnswer{Group: &protocol.Group{}}, nil
}

// NodeGroupTargetSize answers with the zone's size, which counts every stored request as carried out.
func (p *Provider) NodeGroupTargetSize(ctx context.Context, question *protocol.GroupID) (*protocol.Size, error) {
	return inGroup(ctx, p, question.GetId(), shelfLife, func(g *group) (*protocol.Size, error) {
		if p.lastIncrease.GetId() == question.GetId() {
			p.lastIncrease = nil
		}
		return &protocol.Size{Size: g.Size}, nil
	})
}

// NodeGroupNodes lists the machines that count towards the size.
func (p *Provider) NodeGroupNodes(ctx context.Context, question *protocol.GroupID) (*protocol.Instances, error) {
	return inGroup(ctx, p, question.GetId(), shelfLife, func(g *group) (*protocol.Instances, error) {
		return &protocol.Instances{Instances: g.instances()}, nil
	})
}

// NodeGroupTemplateNodeInfo describes a node of the group that does not exist yet.
func (p *Provider) NodeGroupTemplateNodeInfo(ctx context.Context, question *protocol.GroupID) (*protocol.Template, error) {
	return inGroup(ctx, p, question.GetId(), shelfLife, func(g *group) (*protocol.Template, error) {
		resources, _ := size.Resources(g.Pool.Spec, p.snapshot.world) // A pool has groups only once these are known.
		node := size.NextNode(g.First.MD, p.snapshot.world)
		node.Status.Capacity, node.Status.Allocatable = resources.Capacity, resources.Allocatable
		encoded, err := node.Marshal()
		return &protocol.Template{EarlyNode: encoded, Node: encoded}, err
	})
}

// NodeGroupGetOptions answers with the autoscaler's own options, changed by the Worker's and the pool's.
func (p *Provider) NodeGroupGetOptions(ctx context.Context, question *protocol.OptionsQuestion) (*protocol.OptionsAnswer, error) {
	return inGroup(ctx, p, question.GetId(), shelfLife, func(g *group) (*protocol.OptionsAnswer, error) {
		return &protocol.OptionsAnswer{Options: optionsFor(p.snapshot.worker.Spec.Autoscaler.ScaleDown, g.Pool.Spec, question.GetDefaults())}, nil
	})
}

// Staying returns the names of the Nodes whose machines are in the Worker's namespace, and not on their way out.
func (p *Provider) Staying(ctx context.Context) (map[string]bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := p.current(ctx, 0)
	if err != nil {
		return nil, err
	}
	return s.stayingNodes, nil
}
