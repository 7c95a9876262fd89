// Package rivals finds another Worker that has the better claim to a Worker's namespace or to its VMs' tags.
package rivals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Rivalry is why a Worker must get no objects.
type Rivalry struct {
	effect.Problem
	// Recheck stands in for the rival's events, which wake only the rival, perhaps in another manager.
	Recheck time.Duration
}

// Find returns the rivalry that a Worker loses, or nil. A Worker that has groups has won already.
func Find(ctx context.Context, seen *observe.Seen, readers observe.Readers) (*Rivalry, error) {
	if len(seen.World.Groups) > 0 {
		return nil, nil
	}
	if rivalry, err := forNamespace(ctx, seen, readers.Of(seen.Source)); err != nil || rivalry != nil {
		return rivalry, err
	}
	return forTags(ctx, seen, readers)
}

// claim is how strongly a Worker holds its namespace. The lowest wins.
type claim int

const (
	hasChildren claim = iota
	hasFinalizer
	onlyExists
)

func claimOf(worker *v1alpha1.Worker, seen *observe.Seen) claim {
	ownsGroup := slices.ContainsFunc(seen.World.Foreign, func(g *world.Group) bool { return world.Owns(worker, g.MD) })
	switch deployment := seen.Installation.Deployment; {
	case ownsGroup || deployment != nil && world.Owns(worker, deployment):
		return hasChildren
	case controllerutil.ContainsFinalizer(worker, v1alpha1.Finalizer):
		return hasFinalizer
	default:
		return onlyExists
	}
}

// forNamespace gives the namespace to the Worker with the best claim, and among equals to the oldest.
func forNamespace(ctx context.Context, seen *observe.Seen, reader client.Reader) (*Rivalry, error) {
	var workers v1alpha1.WorkerList
	if err := observe.List(ctx, reader, seen.Worker.Namespace, &workers); err != nil || len(workers.Items) == 0 {
		return nil, err
	}
	holder := slices.MinFunc(workers.Items, func(a, b v1alpha1.Worker) int {
		return cmp.Or(cmp.Compare(claimOf(&a, seen), claimOf(&b, seen)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if holder.Name == seen.Worker.Name {
		return nil, nil
	}
	return &Rivalry{Recheck: time.Minute, Problem: effect.Problem{Reason: v1alpha1.ReasonNamespaceTaken, Message: fmt.Sprintf(
		"Worker %s already runs in this namespace, and one MCM serves one cluster: add the pools to it, or use another namespace", holder.Name)}}, nil
}

// forTags finds a Worker whose MCM would take this one's VMs for orphans, or the other way round.
// It sees the Workers that this manager serves.
func forTags(ctx context.Context, seen *observe.Seen, readers observe.Readers) (*Rivalry, error) {
	locator, able := seen.Backend.(providers.Locator)
	if !able {
		return nil, nil
	}
	var workers v1alpha1.WorkerList
	if err := observe.List(ctx, readers.Cache, "", &workers); err != nil {
		return nil, err
	}
	worker := seen.Worker
	own := scopeOf(locator, worker)
	for i := range workers.Items {
		other := &workers.Items[i]
		// A default tag comes from its Worker's UID, so two default tags never meet.
		bothDefault := other.Spec.OwnerTag == "" && worker.Spec.OwnerTag == ""
		if other.Spec.Type != worker.Spec.Type || bothDefault || !comesFirst(other, worker) {
			continue
		}
		scope := scopeOf(locator, other)
		if !providers.Collects(locator, own, scope) && !providers.Collects(locator, scope, own) {
			continue
		}
		if apart, err := inOtherAccounts(ctx, readers.Uncached, locator, worker, other); err != nil {
			return nil, err
		} else if apart {
			continue
		}
		return &Rivalry{Recheck: 15 * time.Second, Problem: effect.Problem{Reason: v1alpha1.ReasonTagsTaken, Message: fmt.Sprintf(
			"Worker %s has the clusterID %q and the ownerTag %q, which the driver does not tell from this Worker's, so one MCM would delete "+
				"the other's VMs: create this Worker again with an ownerTag that starts differently", client.ObjectKeyFromObject(other), scope.ClusterID, scope.OwnerTag)}}, nil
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

// inOtherAccounts reports whether two Workers' credentials show that neither can see the other's VMs.
func inOtherAccounts(ctx context.Context, reader client.Reader, locator providers.Locator, worker, rival *v1alpha1.Worker) (bool, error) {
	var places []providers.Place
	for _, each := range []*v1alpha1.Worker{worker, rival} {
		var secret corev1.Secret
		if ref := each.Spec.SecretRef; ref != nil {
			// The rival's MCM reads its copy, which may be for another account than its source is.
			name := string(ref.Name)
			if each == rival {
				name = effect.CredentialsName(rival)
			}
			if err := reader.Get(ctx, client.ObjectKey{Namespace: each.Namespace, Name: name}, &secret); err != nil {
				return false, client.IgnoreNotFound(err)
			}
		}
		places = append(places, locator.LocateCredentials(secret.Data))
	}
	return len(places[0].Differences(places[1])) > 0, nil
}
