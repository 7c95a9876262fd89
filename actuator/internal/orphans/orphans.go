// Package orphans keeps MCM from meeting a serving VM that has no Machine. As soon as it starts, MCM
// deletes, undrained, every VM that has a class's tags and no Machine in the class's namespace.
package orphans

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// recountAfter paces the looks at what holds MCM back, none of which is watched.
	recountAfter = 5 * time.Second
	// maxListedNodes keeps a message readable.
	maxListedNodes = 10
	// nodesPerList keeps a selector within what a URL may hold.
	nodesPerList = 100
)

// Hold is why MCM must not meet the Worker's VMs yet.
type Hold struct {
	Blocker v1alpha1.Blocker
	// Stall is set if the hold needs a person.
	Stall *effect.Problem
	// Recheck is zero if an answer will wake the Worker.
	Recheck time.Duration
}

// Checker looks for the orphans of one Worker.
type Checker struct {
	// Cache serves the lists of other namespaces, since a manager may have no right to ask the API server for those.
	Cache  client.Reader
	Census *target.Census
	// Connect finds the target in the background, and Wake is called with its answer.
	Connect func(context.Context) (*rest.Config, error)
	Wake    func()
}

// Check returns the hold on MCM, or nil.
func (c Checker) Check(ctx context.Context, seen *observe.Seen, sources *secrets.Inspection) (*Hold, error) {
	if !meetsVMs(seen) {
		return nil, nil
	}
	sharing, err := c.namespacesWithSameTags(ctx, seen)
	if err != nil {
		return nil, err
	}
	rival, err := c.runningMCM(ctx, sharing)
	switch {
	case err != nil:
		return nil, err
	case rival != nil:
		return stall(
			fmt.Sprintf("the MCM in namespace %s runs VMs with the same clusterID and ownerTag, and each MCM would delete the other's", rival.Namespace),
			"stop that MCM for good, or create this Worker with another ownerTag"), nil
	case sources.KubeconfigDigest == "":
		return nil, nil // Without a kubeconfig, Furrow cannot see Nodes.
	}
	switch count := c.countNodes(ctx, seen, sources); {
	case count == nil:
		return &Hold{Blocker: v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "checking that every serving Node has its Machine"}}, nil
	case count.Err != nil:
		return unreadable(count.Err), nil //nolint:nilerr // A cluster that cannot be read holds MCM, and the pass goes on.
	default:
		return c.judgeNodes(ctx, seen, count.Nodes, sharing)
	}
}

// meetsVMs reports whether the pass would let an MCM look for VMs with tags that it has not been looking for, and that
// VMs may already have. The default tag of a Worker that has adopted nothing is new, so no VM has it.
func meetsVMs(seen *observe.Seen) bool {
	hasClasses, spec := len(seen.OwnClasses()) > 0, &seen.Worker.Spec
	startsOnOldClasses := seen.Managed() && seen.Installation.Replicas() == 0 && hasClasses
	makesFirstClasses := !hasClasses && len(spec.Pools) > 0
	return !seen.Deleting() && (startsOnOldClasses || makesFirstClasses && spec.OwnerTag != "")
}

func unreadable(cause error) *Hold {
	return &Hold{Recheck: recountAfter, Blocker: v1alpha1.Blocker{
		Reason:  v1alpha1.BlockerTargetUnreachable,
		Message: "MCM starts once every serving Node is known to have its Machine, and the Nodes cannot be read: " + cause.Error(),
		Remedy:  "check the cluster's API server, and the Worker's kubeconfig",
	}}
}

func stall(message, remedy string) *Hold {
	return &Hold{
		Blocker: v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: message, Remedy: remedy},
		Stall:   &effect.Problem{Reason: v1alpha1.ReasonVMsWithoutMachines, Message: message + ": " + remedy},
		Recheck: recountAfter,
	}
}

func (c Checker) namespacesWithSameTags(ctx context.Context, seen *observe.Seen) (sets.Set[string], error) {
	var classes machinev1.MachineClassList
	err := observe.List(ctx, c.Cache, "", &classes)
	cluster, tag, namespaces := world.ClusterOf(seen.Worker), plan.OwnerTag(seen.Worker, seen.World), sets.New[string]()
	for _, class := range classes.Items {
		if class.Annotations[v1alpha1.AnnotationCluster] == cluster && class.Annotations[v1alpha1.AnnotationOwnerTag] == tag {
			namespaces.Insert(class.Namespace)
		}
	}
	return namespaces.Delete(seen.Worker.Namespace), err
}

// runningMCM returns a Deployment of MCM in one of the namespaces that has or wants a pod, or nil.
func (c Checker) runningMCM(ctx context.Context, namespaces sets.Set[string]) (*appsv1.Deployment, error) {
	const mcm = "machine-controller-manager"
	for _, namespace := range sets.List(namespaces) {
		var deployments appsv1.DeploymentList
		if err := observe.List(ctx, c.Cache, namespace, &deployments); err != nil {
			return nil, err
		}
		for i, d := range deployments.Items {
			if (d.Name == mcm || d.Labels["role"] == mcm) && ptr.Deref(d.Spec.Replicas, 1)+d.Status.Replicas > 0 {
				return &deployments.Items[i], nil
			}
		}
	}
	return nil, nil
}

// countNodes returns nil until there is an answer. The Worker is woken then.
func (c Checker) countNodes(ctx context.Context, seen *observe.Seen, sources *secrets.Inspection) *target.Count {
	if sources.Pending() {
		return nil // The kubeconfig's copy has yet to be written.
	}
	// Adopted Nodes have the name of their earlier Worker until MCM has run.
	workers := sets.New(seen.Worker.Name)
	for _, machine := range seen.Machines() {
		workers.Insert(cmp.Or(machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelWorker], seen.Worker.Name))
	}
	occasion := fmt.Sprint(seen.Worker.Generation, sources.KubeconfigDigest)
	return c.Census.Take(ctx, occasion, sets.List(workers), c.Connect, c.Wake)
}

// judgeNodes stalls on serving Nodes that no Machine stands for.
func (c Checker) judgeNodes(ctx context.Context, seen *observe.Seen, nodes []target.ServingNode, sharing sets.Set[string]) (*Hold, error) {
	machines, worker := seen.Machines(), seen.Worker
	// Another Worker of the same name may have Nodes in this cluster. Its VMs have other tags.
	others, err := c.machinesOf(ctx, withoutMachine(nodes, machines))
	if err != nil {
		return nil, err
	}
	others = slices.DeleteFunc(others, func(machine world.Machine) bool { return sharing.Has(machine.Namespace) })
	strays := withoutMachine(nodes, append(machines, others...))
	// Consent is a digest of these very Nodes, so that it does not carry over to a later loss.
	consent := fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, worker.UID, strays)))
	if len(strays) == 0 || worker.Annotations[v1alpha1.AnnotationIgnoreNodes] == consent {
		return nil, nil
	}
	return stall(
		fmt.Sprintf("MCM would delete, undrained, the VMs of the serving Nodes that have no Machine here (%d): %s",
			len(strays), strings.Join(strays[:min(len(strays), maxListedNodes)], ", ")),
		fmt.Sprintf("if another MCM runs them, leave this Worker stopped. Otherwise restore their Machines, or drain them with kubectl drain. "+
			"To go ahead regardless, run: kubectl annotate --overwrite -n %s workers.furrow.dev %s %s=%s",
			worker.Namespace, worker.Name, v1alpha1.AnnotationIgnoreNodes, consent)), nil
}

// machinesOf finds the Machines of some Nodes in any namespace. It asks by label, since a shard's cache passes the question on to the API server.
func (c Checker) machinesOf(ctx context.Context, nodes []string) (machines []world.Machine, _ error) {
	// No Machine's label can hold a name that is too long for one.
	nodes = slices.DeleteFunc(nodes, func(name string) bool { return len(validation.IsValidLabelValue(name)) > 0 })
	for names := range slices.Chunk(nodes, nodesPerList) {
		named, err := labels.NewRequirement(machinev1.NodeLabelKey, selection.In, names)
		if err != nil {
			return nil, err
		}
		var found machinev1.MachineList
		if err := c.Cache.List(ctx, &found, client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*named)}); err != nil {
			return nil, fmt.Errorf("looking for the Machines of serving Nodes: %w", err)
		}
		for i := range found.Items {
			machines = append(machines, world.Machine{Machine: &found.Items[i]})
		}
	}
	return machines, nil
}

// withoutMachine returns the sorted names of the Nodes that none of the machines has.
func withoutMachine(nodes []target.ServingNode, machines []world.Machine) (names []string) {
	knownNames, knownIDs := sets.New[string](), sets.New[string]()
	for _, machine := range machines {
		knownNames.Insert(machine.Node())
		knownIDs.Insert(machine.Spec.ProviderID)
	}
	knownIDs.Delete("")
	for _, node := range nodes {
		if !knownNames.Has(node.Name) && !knownIDs.Has(node.ProviderID) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}
