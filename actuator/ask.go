package actuator

import (
	"context"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// askTarget hands the plan's questions to the background, which wakes the Worker with the answers.
func (p *pass) askTarget(ctx context.Context) {
	var query target.Query
	if p.plan != nil && p.sources.KubeconfigDigest != "" {
		query = p.plan.Query
		query.Version = query.Version || p.verdict.Suspicious || p.lookout.Sight(p.key).Lost
	}
	// These are all that finding the kubeconfig takes, and the lookout keeps them for long.
	worker := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: p.worker.Namespace, Name: p.worker.Name, UID: p.worker.UID}}
	worker.Spec.KubeconfigSecretRef = p.worker.Spec.KubeconfigSecretRef.DeepCopy()
	reader := p.options.Fresh
	connection := target.Connection{
		Digest: p.sources.KubeconfigDigest,
		Config: func(ctx context.Context) (*rest.Config, error) { return TargetConfig(ctx, reader, worker) },
	}
	// A cluster whose machines are gone, as in hibernation, may rightly be switched off.
	if slices.ContainsFunc(p.world.Groups, func(g *world.Group) bool { return !g.Empty() }) {
		p.lookout.Keep(p.key, connection)
	} else {
		p.lookout.Keep(p.key, target.Connection{})
	}
	if len(query.Changes) > 0 {
		connection.MayChange = p.confirmNodes(query)
	}
	p.recheckIn(p.targets.Ask(ctx, p.key, connection, query))
}

// confirmNodes returns a check, by an uncached read, that a Node's machine still exists. A cache may show one
// that is long gone, and clouds that name Nodes by address give the name to the next machine.
func (p *pass) confirmNodes(query target.Query) target.MayChange {
	machines := map[string]client.ObjectKey{}
	for _, g := range p.world.Groups {
		for machine := range g.Machines() {
			if _, changed := query.Changes[machine.Node()]; changed {
				machines[machine.Node()] = client.ObjectKeyFromObject(machine)
			}
		}
	}
	reader := p.options.Fresh
	return func(ctx context.Context, node string) (bool, error) {
		machine := &metav1.PartialObjectMetadata{}
		machine.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("Machine"))
		err := reader.Get(ctx, machines[node], machine)
		return err == nil, client.IgnoreNotFound(err)
	}
}
