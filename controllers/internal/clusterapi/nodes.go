package clusterapi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
	"github.com/furrow-dev/furrow/internal/world"
)

// taintGrace is how long a running Node may keep Cluster API's taint before its
// pool's rolls are held. MCM needs longer than this to start the next replacement.
const taintGrace = 15 * time.Second

// poolNodes is a complete reading of a pool's Nodes.
type poolNodes struct {
	// providerIDs is sorted, since Cluster API takes a change of order for a change of the list.
	providerIDs []string
	// uninitialized names the Nodes that have kept Cluster API's taint for too long.
	uninitialized []furrowv1.Blocker
	// unlisted counts the running Machines whose Node has no provider ID.
	unlisted int
	// recheck is set while something is awaited that no watch would tell of.
	recheck time.Duration
}

// lastSeen is what was last seen of a Machine's Node.
type lastSeen struct {
	node, providerID string
	// final is set once the Node was seen without Cluster API's taint while its Machine ran. Until then, the Node may be an
	// earlier VM's that had the same name.
	final bool
}

// nodeReader finds the provider IDs of Machines' Nodes. The IDs on the Machines
// themselves have another form on every real cloud.
//
// It remembers what it saw, so that a settled pool costs its cluster no
// request. Losing that memory costs one list of Nodes.
type nodeReader struct {
	door
	targetConfig func(context.Context, client.Reader, *furrowv1.Worker) (*rest.Config, error)

	mutex sync.Mutex
	// seen maps a FurrowMachinePool, and then a Machine, to its lastSeen.
	seen map[types.UID]map[types.UID]lastSeen
}

func (n *nodeReader) recall(pool types.UID) map[types.UID]lastSeen {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.seen[pool]
}

func (n *nodeReader) remember(pool types.UID, seen map[types.UID]lastSeen) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.seen[pool] = seen
}

func (n *nodeReader) forget(pool types.UID) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	delete(n.seen, pool)
}

// read works out a pool's next providerIDList from its Machines and from the IDs that are listed now.
func (n *nodeReader) read(ctx context.Context, infra metav1.Object, worker *furrowv1.Worker, machines []world.Machine, listed []string) (*poolNodes, error) {
	earlier := n.recall(infra.GetUID())
	nodes, err := n.fetch(ctx, worker, nodesToRead(machines, earlier, listed))
	if err != nil {
		return nil, problemf(infrav1.ReasonNodesUnreadable, "providerIDList stays as it is, because the cluster's Nodes cannot be read: %s", targetclient.Message(err)).polled()
	}
	result, seen := matchNodes(machines, earlier, nodes, time.Now())

	byID := map[string]nodeFacts{}
	for _, node := range nodes {
		byID[node.providerID] = node
	}
	for _, id := range without(listed, result.providerIDs) {
		node, exists := byID[id]
		if !exists {
			continue
		}
		// Cluster API deletes, undrained, a Node that leaves the list. So a Node
		// leaves only when it is dead and an uncached read finds no Machine for it.
		// That holds for a kept machine too, since MCM deletes the Machine of a Node that is deleted.
		keep := node.ready
		if !keep {
			if keep, err = n.anyLeft(ctx, worker.Namespace, client.MatchingLabels{machinev1.NodeLabelKey: node.name}, "Machine"); err != nil {
				return nil, err
			}
		}
		if keep {
			result.providerIDs = append(result.providerIDs, id)
			// The Node has no Machine, so it is remembered under its ID. The next reading can then ask for it by name.
			seen[types.UID(id)] = lastSeen{node: node.name, providerID: id}
			result.awaitWithin(slowPoll)
		}
	}
	slices.Sort(result.providerIDs)
	result.providerIDs = slices.Compact(result.providerIDs)
	n.remember(infra.GetUID(), seen)
	return result, nil
}

// nodesToRead asks for the Nodes that are not yet final, and for those that would leave the list.
func nodesToRead(machines []world.Machine, earlier map[types.UID]lastSeen, listed []string) nodeQuery {
	var query nodeQuery
	var staying []string
	for _, machine := range machines {
		if seen := earlier[machine.UID]; seen.final {
			staying = append(staying, seen.providerID)
		} else if name := machine.Node(); name != "" {
			query.names = append(query.names, name)
		}
	}
	names := map[string]string{}
	for seen := range maps.Values(earlier) {
		names[seen.providerID] = seen.node
	}
	for _, id := range without(listed, staying) {
		if name, known := names[id]; known {
			query.names = append(query.names, name)
		} else {
			query.all = true
		}
	}
	slices.Sort(query.names)
	query.names = slices.Compact(query.names)
	return query
}

// matchNodes lists every Machine's Node, from before it is Ready until the Machine is gone.
func matchNodes(machines []world.Machine, earlier map[types.UID]lastSeen, nodes map[string]nodeFacts, now time.Time) (*poolNodes, map[types.UID]lastSeen) {
	result, seenNow := &poolNodes{}, map[types.UID]lastSeen{}
	for _, machine := range machines {
		running := machine.Running()
		name := machine.Node()
		seen := earlier[machine.UID]
		if node, exists := nodes[name]; exists && !seen.final {
			if node.providerID != "" {
				seen = lastSeen{node: name, providerID: node.providerID, final: running && !node.uninitialized}
			}
			if since := machine.PhaseSince(); running && node.uninitialized && now.Sub(since.Time) > taintGrace {
				result.uninitialized = append(result.uninitialized, uninitializedBlocker(machine.Name, node, since))
			}
		}
		if seen.providerID != "" {
			seenNow[machine.UID] = seen
			result.providerIDs = append(result.providerIDs, seen.providerID)
		} else if running {
			result.unlisted++
		}
		if !seen.final && name != "" && !deleting(machine) {
			result.awaitWithin(nodePoll)
		}
	}
	slices.SortFunc(result.uninitialized, func(a, b furrowv1.Blocker) int { return strings.Compare(a.Machine, b.Machine) })
	return result, seenNow
}

func uninitializedBlocker(machine string, node nodeFacts, since metav1.Time) furrowv1.Blocker {
	blocker := furrowv1.Blocker{
		Reason: infrav1.BlockerNodeUninitialized, Machine: machine, Since: since,
		Message: fmt.Sprintf("node %s still has Cluster API's uninitialized taint, so the pool starts no further replacement", node.name),
		Remedy:  "check that Cluster API's core manager runs and can reach the cluster",
	}
	if node.providerID == "" {
		blocker.Remedy = "check the cloud controller manager: the Node has no spec.providerID"
	}
	return blocker
}

func (p *poolNodes) awaitWithin(interval time.Duration) {
	if p.recheck == 0 || interval < p.recheck {
		p.recheck = interval
	}
}

func without(all, some []string) []string {
	return sets.List(sets.New(all...).Delete(some...))
}
