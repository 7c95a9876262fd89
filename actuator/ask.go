package actuator

import (
	"context"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/target"
)

// askTarget hands the plan's questions to the background, which wakes the Worker with the answers.
func (p *pass) askTarget(ctx context.Context) {
	var query target.Query
	if p.plan != nil && p.sources.KubeconfigDigest != "" {
		query = p.plan.Query
		query.Version = query.Version || p.verdict.Suspicious
	}
	connection := target.Connection{Digest: p.sources.KubeconfigDigest}
	if !query.Empty() {
		worker, reader := p.worker.DeepCopy(), p.options.Fresh
		connection.Config = func(ctx context.Context) (*rest.Config, error) { return TargetConfig(ctx, reader, worker) }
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
