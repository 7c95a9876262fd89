package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/size"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// outOfResources is the protocol's class of a failure for which another group should be tried.
	outOfResources    = 1
	maxFailureMessage = 600
)

// group is one node group. Its id is the name of the first choice's MD.
type group struct {
	*size.Zone
	described *protocol.Group
	// members are newest first.
	members []*member
	// soldOut is true while neither the first choice nor a fallback can be had.
	soldOut bool
}

// role is what a machine is to the autoscaler. It takes the size less a group's nodes for the nodes
// that are coming, so one node too many in a group would hide an ordered machine, and it would order again.
type role int

const (
	// counted is one of the machines that make up the size.
	counted role = iota
	// surge is above the size, for a roll or a replacement. It has no group.
	surge
	// leaving is terminating, marked to go, or kept for a look. It has no group.
	leaving
)

type member struct {
	world.Machine
	group *group
	// node is nil until the machine has joined.
	node *corev1.Node
	role role
}

func newGroup(z *size.Zone, nodes map[string]*corev1.Node, avoided map[string]bool) *group {
	g := &group{Zone: z, soldOut: true}
	least, most := z.Bounds()
	g.described = &protocol.Group{
		Id: z.First.MD.Name, Least: least, Most: most, Description: strings.TrimSuffix(fmt.Sprintf("pool %s, zone %s", z.Pool.Spec.Name, z.Name), ", zone "),
	}
	for _, each := range z.Groups {
		g.soldOut = g.soldOut && (avoided[each.MD.Name] || each.Stored.Leaving != nil)
		for machine := range each.Machines() {
			m := &member{Machine: machine, group: g, node: nodes[machine.Node()]}
			if isLeaving(machine) {
				m.role = leaving
			}
			g.members = append(g.members, m)
		}
	}
	slices.SortFunc(g.members, func(a, b *member) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return g
}

func isLeaving(machine world.Machine) bool {
	return machine.Terminating() || machine.Asks(v1alpha1.AnnotationRemove) || isKept(machine)
}

func isKept(machine world.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKept)
}

func (m *member) joined() bool { return m.node != nil || m.NodeReady() != nil || m.MayHostPods() }

func (m *member) needed() bool { return metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationNeeded) }

// beingDrained reports whether the autoscaler has begun to remove the node. It asks for the node's group again before it deletes it.
func (m *member) beingDrained() bool {
	return m.node != nil && slices.ContainsFunc(m.node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == world.TaintToBeDeleted })
}

// inRole returns the members that have a role, newest first.
func (g *group) inRole(wanted role) []*member {
	return slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.role != wanted })
}

// hideSurge picks as many machines as the zone has above its size. Awaited is how many of the
// booting ones the autoscaler has ordered. Those stay, so that it sees them coming.
func (g *group) hideSurge(awaited int) {
	members := g.inRole(counted)
	excess := len(members) - int(min(g.Size, g.Has))
	booting := slices.DeleteFunc(slices.Clone(members), (*member).joined)
	nodes := slices.DeleteFunc(members, func(m *member) bool { return !m.joined() || m.beingDrained() })
	needed := slices.DeleteFunc(slices.Clone(nodes), func(m *member) bool { return !m.needed() })
	for _, m := range slices.Concat(booting[min(awaited, len(booting)):], needed, nodes, booting) {
		if excess > 0 && m.role == counted {
			m.role, excess = surge, excess-1
		}
	}
}

func (g *group) instances() (instances []*protocol.Instance) {
	// The autoscaler deletes a failed instance even below the minimum, where Furrow has to keep trying.
	spare := g.Size - g.described.GetLeast()
	for _, m := range g.inRole(counted) {
		instance := &protocol.Instance{Id: placeholderPrefix + m.Name, Status: &protocol.InstanceStatus{State: protocol.InstanceState_CREATING}}
		switch {
		case m.node != nil && m.node.Spec.ProviderID == "":
			continue // No id would match its Node, and the autoscaler deletes an instance that never gets one.
		case m.node != nil:
			instance.Id, instance.Status.State = m.node.Spec.ProviderID, protocol.InstanceState_RUNNING
		case g.soldOut && spare > 0 && m.CloudFailed() && !m.joined():
			instance.Status.Failure = &protocol.Failure{Code: string(v1alpha1.BlockerNoCapacity), Message: kube.Clip(m.LastWord(), maxFailureMessage), Class: outOfResources}
			spare--
		}
		instances = append(instances, instance)
	}
	return instances
}
