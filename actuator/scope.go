package actuator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// rivalRecheck stands in for the events of a Worker in another namespace, which wake only that one.
const rivalRecheck = 15 * time.Second

// ValidateMove refuses an edit that would send the driver to another place than where the Worker's VMs run.
// It needs the options' Old and Reader. An edit that leaves the place as it is stored passes.
func ValidateMove(ctx context.Context, worker *v1alpha1.Worker, options PreviewOptions) (field.ErrorList, error) {
	in := inputFor(worker, options.Backends)
	locator, able := in.Backend.(providers.Locator)
	if !able || slices.Equal(locator.LocateWorker(options.Old).Place, locator.LocateWorker(worker).Place) {
		return nil, nil
	}
	objects, err := listObjects(ctx, options.Reader, worker.Namespace)
	if err != nil {
		return nil, err
	}
	in.World = world.Link(options.Old, objects)
	return plan.Moved(in), nil
}

// fleet returns what depends on the Worker's Secrets.
func (p *pass) fleet() (fleet secrets.Fleet) {
	seen := map[string]bool{}
	for _, machine := range p.machines() {
		fleet.HasMachines = true
		if class := p.world.Classes[machine.Spec.Class.Name]; class != nil && !seen[class.Name] && machine.MayHaveVM() {
			seen[class.Name], fleet.Classes = true, append(fleet.Classes, class)
		}
	}
	return fleet
}

// checkRivals returns why a Worker without groups must get none: its MCM and that of another
// Worker would take each other's VMs for orphans. It sees the Workers that this manager serves.
func (p *pass) checkRivals(ctx context.Context) (*effect.Problem, error) {
	locator, able := p.backend.(providers.Locator)
	if !able || len(p.world.Groups) > 0 {
		return nil, nil
	}
	var workers v1alpha1.WorkerList
	if err := p.options.Client.List(ctx, &workers, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Workers: %w", err)
	}
	own := scopeOf(locator, p.worker)
	for i := range workers.Items {
		other := &workers.Items[i]
		// Two default tags never meet.
		if other.Spec.Type != p.worker.Spec.Type || other.Spec.OwnerTag+p.worker.Spec.OwnerTag == "" || !comesFirst(other, p.worker) {
			continue
		}
		scope := scopeOf(locator, other)
		if !providers.Collects(locator, own, scope) && !providers.Collects(locator, scope, own) {
			continue
		}
		if apart, err := p.inAnotherAccount(ctx, locator, other); err != nil {
			return nil, err
		} else if apart {
			continue
		}
		p.recheckIn(rivalRecheck)
		return &effect.Problem{Reason: v1alpha1.ReasonTagsTaken, Message: fmt.Sprintf(
			"Worker %s has the clusterID %q and the ownerTag %q, which the driver does not tell from this Worker's, so one MCM would delete "+
				"the other's VMs: create this Worker again with an ownerTag that starts differently", client.ObjectKeyFromObject(other), scope.ClusterID, scope.OwnerTag)}, nil
	}
	return nil, nil
}

func scopeOf(locator providers.Locator, worker *v1alpha1.Worker) providers.Scope {
	scope := locator.LocateWorker(worker)
	scope.OwnerTag = cmp.Or(scope.OwnerTag, plan.OwnerTag(worker, &world.World{}))
	return scope
}

// comesFirst reports whether a Worker in another namespace has the better claim: it has groups, or is older.
func comesFirst(other, worker *v1alpha1.Worker) bool {
	older := cmp.Or(other.CreationTimestamp.Compare(worker.CreationTimestamp.Time), cmp.Compare(other.Namespace, worker.Namespace)) < 0
	return other.Namespace != worker.Namespace && (older || len(other.Status.MachineDeployments) > 0)
}

// inAnotherAccount reports whether the two Workers' credentials show that neither can see the other's VMs.
func (p *pass) inAnotherAccount(ctx context.Context, locator providers.Locator, other *v1alpha1.Worker) (bool, error) {
	var places []providers.Place
	for _, worker := range []*v1alpha1.Worker{p.worker, other} {
		var secret corev1.Secret
		if ref := worker.Spec.SecretRef; ref != nil {
			// The other's MCM reads its copy, which may be for another account than its source is.
			name := string(ref.Name)
			if worker == other {
				name = effect.CredentialsName(other)
			}
			if err := p.options.Fresh.Get(ctx, client.ObjectKey{Namespace: worker.Namespace, Name: name}, &secret); err != nil {
				return false, client.IgnoreNotFound(err)
			}
		}
		places = append(places, locator.LocateCredentials(secret.Data))
	}
	return len(places[0].Differences(places[1])) > 0, nil
}
