package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/internal/size"
	"github.com/furrow-dev/furrow/internal/world"
)

// placeholderPrefix and a Machine's name are the id of an instance that has no Node yet.
const placeholderPrefix = "furrow:///"

// snapshot is the Worker as the autoscaler is to see it.
type snapshot struct {
	taken  time.Time
	worker *v1alpha1.Worker
	world  *world.World
	groups []*group
	byID   map[string]*group
	// byNode has the members by the names of their Nodes, and byInstance by placeholder and by provider ID.
	byNode, byInstance map[string]*member
	stayingNodes       map[string]bool
}

func (p *Provider) take(ctx context.Context) (*snapshot, error) {
	s := &snapshot{
		taken: p.Clock.Now(), worker: &v1alpha1.Worker{},
		byID: map[string]*group{}, byNode: map[string]*member{}, byInstance: map[string]*member{}, stayingNodes: map[string]bool{},
	}
	if err := s.read(ctx, p.Control, p.Worker); err != nil {
		return nil, err
	}
	// The manager is about to stop this pod. Until it has, the autoscaler has nothing to act on.
	if spec := &s.worker.Spec; !spec.ManagesAutoscaler() || spec.Hibernated || spec.Suspend || spec.MachineController.Stopped || s.worker.DeletionTimestamp != nil {
		return s, nil
	}
	nodes, avoided := map[string]*corev1.Node{}, map[string]bool{}
	for _, node := range p.Nodes() {
		nodes[node.Name] = node
	}
	for _, md := range s.worker.Status.MachineDeployments {
		avoided[md.Name] = md.AvoidedUntil != nil && md.AvoidedUntil.After(s.taken)
	}
	for _, pool := range size.Pools(s.worker, s.world) {
		// One group that has no template makes the autoscaler fail every scale-up, in the other groups too.
		if _, known := size.Resources(pool.Spec, s.world); !known {
			continue
		}
		for _, z := range pool.Zones {
			if z.First != nil {
				g := newGroup(z, nodes, avoided)
				g.hideSurge(p.awaited(g))
				s.add(g)
			}
		}
	}
	return s, nil
}

func (s *snapshot) read(ctx context.Context, cache client.Reader, key client.ObjectKey) error {
	// Without its Worker, the server still has to tell which Nodes to uncordon as it stops.
	if err := cache.Get(ctx, key, s.worker, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return err
	}
	objects, err := world.ReadParents(ctx, cache, key.Namespace)
	if err != nil {
		return err
	}
	var (
		machines machinev1.MachineList
		classes  machinev1.MachineClassList
	)
	for _, list := range []client.ObjectList{&machines, &classes} {
		if err := cache.List(ctx, list, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("reading the %T: %w", list, err)
		}
	}
	objects.Machines, objects.Classes = machines.Items, classes.Items
	s.world = world.Link(s.worker, objects)
	for i := range machines.Items {
		if machine := (world.Machine{Machine: &machines.Items[i]}); !isLeaving(machine) {
			s.stayingNodes[machine.Node()] = true
		}
	}
	return nil
}

func (s *snapshot) add(g *group) {
	s.groups, s.byID[g.described.GetId()] = append(s.groups, g), g
	for _, m := range g.members {
		s.byInstance[placeholderPrefix+m.Name] = m
		// A cloud that names Nodes by their address may give a leaving machine's name to the next one.
		if name := m.Node(); name != "" && (s.byNode[name] == nil || m.role != leaving) {
			s.byNode[name] = m
		}
		if m.node != nil && m.node.Spec.ProviderID != "" && s.byNode[m.Node()] == m {
			s.byInstance[m.node.Spec.ProviderID] = m
		}
	}
}

// find returns the member that the autoscaler means, or nil.
func (s *snapshot) find(node *protocol.Node) *member {
	if m := s.byInstance[node.GetProviderId()]; m != nil || isPlaceholder(node) {
		return m
	}
	// A Node of that name with another provider ID is another VM.
	if m := s.byNode[node.GetName()]; m != nil && (m.node == nil || m.node.Spec.ProviderID == "" || node.GetProviderId() == "") {
		return m
	}
	return nil
}

func isPlaceholder(node *protocol.Node) bool {
	return strings.HasPrefix(node.GetProviderId(), placeholderPrefix)
}
