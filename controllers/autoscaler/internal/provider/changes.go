package provider

import (
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/internal/size"
)

// order is what the autoscaler has asked of one group since a time. Losing it costs at most one needless order.
type order struct {
	since time.Time
	count int
}

// awaited returns how many of a group's ordered machines have yet to join.
func (p *Provider) awaited(g *group) int {
	ordered := p.orders[g.described.GetId()]
	count := ordered.count
	for _, m := range g.members {
		if m.joined() && !m.CreationTimestamp.Time.Before(ordered.since) {
			count--
		}
	}
	if count <= 0 || p.Clock.Since(ordered.since) > size.ProvisionTime(g.Pool.Spec) {
		delete(p.orders, g.described.GetId())
		return 0
	}
	return count
}

// change stores a request for a group, on the caches' latest state. The next answer shows it, since the client waits for its cache.
func (p *Provider) change(ctx context.Context, id string, store func(*group) error) (*protocol.Nothing, error) {
	return inGroup(ctx, p, id, 0, func(g *group) (*protocol.Nothing, error) {
		defer func() { p.snapshot = nil }()
		return &protocol.Nothing{}, store(g)
	})
}

// NodeGroupIncreaseSize asks for more machines.
func (p *Provider) NodeGroupIncreaseSize(ctx context.Context, resize *protocol.Resize) (*protocol.Nothing, error) {
	return p.change(ctx, resize.GetId(), func(g *group) error {
		// The autoscaler reads a group's size before each decision, so an increase that follows the same one directly is a repeat.
		if proto.Equal(resize, p.lastIncrease) {
			return nil
		}
		if resize.GetDelta() <= 0 {
			return status.Errorf(codes.InvalidArgument, "an increase must be above 0, and is %d", resize.GetDelta())
		}
		if err := p.resize(ctx, g, int32(min(int64(g.Size)+int64(resize.GetDelta()), math.MaxInt32))); err != nil {
			return err
		}
		ordered, found := p.orders[resize.GetId()]
		if !found {
			ordered.since = p.Clock.Now().Truncate(time.Second)
		}
		if p.orders == nil {
			p.orders = map[string]order{}
		}
		p.orders[resize.GetId()], p.lastIncrease = order{ordered.since, ordered.count + int(resize.GetDelta())}, resize
		return nil
	})
}

// NodeGroupDecreaseTargetSize takes back an increase for which there is no machine yet.
func (p *Provider) NodeGroupDecreaseTargetSize(ctx context.Context, resize *protocol.Resize) (*protocol.Nothing, error) {
	return p.change(ctx, resize.GetId(), func(g *group) error {
		wanted, machines := g.Size+resize.GetDelta(), len(g.inRole(counted))
		switch {
		case resize.GetDelta() >= 0:
			return status.Errorf(codes.InvalidArgument, "a decrease must be below 0, and is %d", resize.GetDelta())
		case int(wanted) < machines:
			return status.Errorf(codes.FailedPrecondition, "a size of %d would remove one of the %d machines of %s", wanted, machines, g.described.GetDescription())
		default:
			return p.resize(ctx, g, wanted)
		}
	})
}

func (p *Provider) resize(ctx context.Context, g *group, wanted int32) error {
	if err := g.Check(wanted); err != nil {
		return status.Error(codes.OutOfRange, err.Error())
	}
	log.FromContext(ctx).Info("Asking for a size", "group", g.described.GetId(), "from", g.Size, "to", wanted)
	return unavailable(g.Request(ctx, p.Control, wanted))
}

// NodeGroupDeleteNodes marks the nodes' machines to go. It checks them all before it marks any.
func (p *Provider) NodeGroupDeleteNodes(ctx context.Context, deletion *protocol.Deletion) (*protocol.Nothing, error) {
	return p.change(ctx, deletion.GetId(), func(g *group) error {
		var victims []*member
		for _, node := range deletion.GetNodes() {
			switch m := p.snapshot.find(node); {
			case m == nil || m.group != g:
				return status.Errorf(codes.NotFound, "node %q is not in %s", node.GetName(), g.described.GetDescription())
			case m.Asks(v1alpha1.AnnotationRemove) || m.Terminating() || slices.Contains(victims, m):
			case isKept(m.Machine):
				return status.Errorf(codes.FailedPrecondition, "machine %s has failed and is kept for a look", m.Name)
			case isPlaceholder(node) && m.joined():
				return status.Errorf(codes.FailedPrecondition, "machine %s has joined since it was listed, and may run pods", m.Name)
			case m.role == surge || m.needed():
				return status.Errorf(codes.FailedPrecondition, "Furrow needs machine %s for a roll or a replacement", m.Name)
			default:
				victims = append(victims, m)
			}
		}
		if err := g.Check(g.Size - int32(len(victims))); err != nil {
			return status.Error(codes.OutOfRange, err.Error())
		}
		for _, m := range victims {
			log.FromContext(ctx).Info("Marking a machine to go", "group", g.described.GetId(), "machine", m.Name)
			if err := g.Remove(ctx, p.Control, m.Machine, v1alpha1.RemoveDrained); err != nil {
				return unavailable(err)
			}
		}
		return nil
	})
}

func unavailable(err error) error {
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return nil
}
