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
	if p.decision.Plan != nil && p.decision.Sources.KubeconfigDigest != "" {
		query = p.decision.Plan.Query
		query.Version = query.Version || p.decision.Health.Suspicious || p.lookout.Sight(p.key).Lost
	}
	connection := target.Connection{Digest: p.decision.Sources.KubeconfigDigest, Config: p.connector(p.seen.Worker)}
	// A cluster whose machines are gone, as in hibernation, may rightly be switched off. The autoscaler's image follows the version.
	autoscaled := p.seen.Worker.Spec.ManagesAutoscaler() && !p.seen.Worker.Spec.Hibernated
	if autoscaled || slices.ContainsFunc(p.seen.World.Groups, func(g *world.Group) bool { return !g.Empty() }) {
		p.lookout.Keep(p.key, connection)
	} else {
		p.lookout.Keep(p.key, target.Connection{})
	}
	if len(query.Changes) > 0 {
		connection.MayChange = p.confirmNodes(query)
	}
	p.decision.Recheck.In(p.targets.Ask(ctx, p.key, connection, query))
}

// connector returns the way to a Worker's target, for use in the background.
func (a *Actuator) connector(worker *v1alpha1.Worker) func(context.Context) (*rest.Config, error) {
	// The lookout keeps this for long, so it holds only what finding the kubeconfig takes.
	small := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: worker.Namespace, Name: worker.Name, UID: worker.UID}}
	small.Spec.KubeconfigSecretRef = worker.Spec.KubeconfigSecretRef.DeepCopy()
	return func(ctx context.Context) (*rest.Config, error) { return TargetConfig(ctx, a.options.Fresh, small) }
}

// confirmNodes returns a check, by an uncached read, that a Node's machine still exists. A cache may show one
// that is long gone, and clouds that name Nodes by address give the name to the next machine.
func (p *pass) confirmNodes(query target.Query) target.MayChange {
	machines := map[string]client.ObjectKey{}
	for _, machine := range p.seen.Machines() {
		if _, changed := query.Changes[machine.Node()]; changed {
			machines[machine.Node()] = client.ObjectKeyFromObject(machine)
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
