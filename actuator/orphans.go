package actuator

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
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// recountAfter paces the looks at what holds MCM back, none of which is watched.
	recountAfter = 5 * time.Second
	// maxListedNodes keeps a message readable.
	maxListedNodes = 10
)

// holdForOrphans keeps MCM from starting, and the pools as they are, until it is known that MCM would delete no serving VM.
func (p *pass) holdForOrphans(ctx context.Context) (mcmOn bool, standstill *v1alpha1.Blocker, err error) {
	if standstill, err = p.checkForOrphans(ctx); standstill == nil {
		return true, nil, err
	}
	mcmOn = p.installation.Replicas() > 0
	// The cluster of a hibernated Worker may be asleep for long, and its empty pools need no MCM to follow an edit.
	if p.worker.Spec.Hibernated && len(p.machines()) == 0 && len(p.ownClasses()) > 0 {
		return mcmOn, nil, nil
	}
	p.plan = plan.Make(p.input(standstill))
	return mcmOn, standstill, nil
}

// meetsVMs reports whether the pass would let an MCM look for VMs with tags that it has not been looking for, and that
// VMs may already have. The default tag of a Worker that has adopted nothing is new, so no VM has it.
func (p *pass) meetsVMs() bool {
	hasClasses, fixedTag := len(p.ownClasses()) > 0, p.worker.Spec.OwnerTag != ""
	starts := p.managed() && p.installation.Replicas() == 0
	return p.worker.DeletionTimestamp == nil && (starts && hasClasses || fixedTag && !hasClasses && len(p.worker.Spec.Pools) > 0)
}

// checkForOrphans returns why MCM must not meet the Worker's VMs yet, or nil. MCM deletes, undrained and
// as soon as it starts, every VM that has a class's tags and no Machine in the class's namespace.
func (p *pass) checkForOrphans(ctx context.Context) (*v1alpha1.Blocker, error) {
	if !p.meetsVMs() {
		return nil, nil
	}
	sharing, err := p.namespacesWithSameTags(ctx)
	if err != nil {
		return nil, err
	}
	rival, err := p.runningMCM(ctx, sharing)
	switch {
	case err != nil:
		return nil, err
	case rival != nil:
		return p.stallOnOrphans(
			fmt.Sprintf("the MCM in namespace %s runs VMs with the same clusterID and ownerTag, and each MCM would delete the other's", rival.Namespace),
			"stop that MCM for good, or create this Worker with another ownerTag"), nil
	case p.sources.KubeconfigDigest == "":
		return nil, nil // Without a kubeconfig, Furrow cannot see Nodes.
	}
	switch count := p.countNodes(ctx); {
	case count == nil:
		return p.waitForCount(v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "checking that every serving Node has its Machine"}), nil
	case count.Err != nil:
		p.recheckIn(recountAfter)
		return p.waitForCount(v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerTargetUnreachable,
			Message: "MCM starts once every serving Node is known to have its Machine, and the Nodes cannot be read: " + count.Err.Error(),
			Remedy:  "check the cluster's API server, and the Worker's kubeconfig",
		}), nil
	default:
		return p.judgeNodes(ctx, count.Nodes, sharing)
	}
}

func (p *pass) waitForCount(why v1alpha1.Blocker) *v1alpha1.Blocker {
	p.wait = cmp.Or(p.wait, &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: why.Message})
	return &why
}

func (p *pass) stallOnOrphans(message, remedy string) *v1alpha1.Blocker {
	p.stall = &effect.Problem{Reason: v1alpha1.ReasonVMsWithoutMachines, Message: message + ": " + remedy}
	p.recheckIn(recountAfter)
	return &v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: message, Remedy: remedy}
}

// namespacesWithSameTags reads the cache, since a manager may have no right to list beyond its own namespace.
func (p *pass) namespacesWithSameTags(ctx context.Context) (sets.Set[string], error) {
	var classes machinev1.MachineClassList
	err := list(ctx, p.options.Client, "", &classes)
	cluster, tag, namespaces := world.ClusterOf(p.worker), plan.OwnerTag(p.worker, p.world), sets.New[string]()
	for _, class := range classes.Items {
		if class.Annotations[v1alpha1.AnnotationCluster] == cluster && class.Annotations[v1alpha1.AnnotationOwnerTag] == tag {
			namespaces.Insert(class.Namespace)
		}
	}
	return namespaces.Delete(p.key.Namespace), err
}

// runningMCM returns a Deployment of MCM in one of the namespaces that has or wants a pod, or nil.
func (p *pass) runningMCM(ctx context.Context, namespaces sets.Set[string]) (*appsv1.Deployment, error) {
	const mcm = "machine-controller-manager"
	for _, namespace := range sets.List(namespaces) {
		var deployments appsv1.DeploymentList
		if err := list(ctx, p.options.Client, namespace, &deployments); err != nil {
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
func (p *pass) countNodes(ctx context.Context) *target.Count {
	if p.sources.Pending() {
		return nil // The kubeconfig's copy has yet to be written.
	}
	// Adopted Nodes have the name of their earlier Worker until MCM has run.
	workers := sets.New(p.worker.Name)
	for _, machine := range p.machines() {
		workers.Insert(cmp.Or(machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelWorker], p.worker.Name))
	}
	occasion := fmt.Sprint(p.worker.Generation, p.sources.KubeconfigDigest)
	worker, reader, key, wake := p.worker.DeepCopy(), p.options.Fresh, p.key, p.options.Wake
	connect := func(ctx context.Context) (*rest.Config, error) { return TargetConfig(ctx, reader, worker) }
	return p.memory.census.Take(ctx, occasion, sets.List(workers), connect, func() { wake(key) })
}

// judgeNodes stalls on serving Nodes that no Machine stands for.
func (p *pass) judgeNodes(ctx context.Context, nodes []target.ServingNode, sharing sets.Set[string]) (*v1alpha1.Blocker, error) {
	machines := p.machines()
	if len(withoutMachine(nodes, machines)) == 0 {
		return nil, nil
	}
	// Another Worker of the same name may have Nodes in this cluster. Its VMs have other tags.
	var everywhere machinev1.MachineList
	if err := list(ctx, p.options.Client, "", &everywhere); err != nil {
		return nil, err
	}
	for i := range everywhere.Items {
		if machine := &everywhere.Items[i]; !sharing.Has(machine.Namespace) {
			machines = append(machines, world.Machine{Machine: machine})
		}
	}
	strays := withoutMachine(nodes, machines)
	consent := fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, p.worker.UID, strays)))
	if len(strays) == 0 || p.worker.Annotations[v1alpha1.AnnotationIgnoreNodes] == consent {
		return nil, nil
	}
	return p.stallOnOrphans(
		fmt.Sprintf("MCM would delete, undrained, the VMs of the serving Nodes that have no Machine here (%d): %s",
			len(strays), strings.Join(strays[:min(len(strays), maxListedNodes)], ", ")),
		fmt.Sprintf("if another MCM runs them, leave this Worker stopped. Otherwise restore their Machines, or drain them with kubectl drain. "+
			"To go ahead regardless, run: kubectl annotate --overwrite -n %s workers.furrow.dev %s %s=%s",
			p.key.Namespace, p.key.Name, v1alpha1.AnnotationIgnoreNodes, consent)), nil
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
