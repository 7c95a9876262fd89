package decide

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/rivals"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// State is where a Worker stands as a whole. It is worked out in each pass, and never stored.
type State string

// The states of a Worker that lives.
const (
	// Displaced means that another Worker has its namespace or its tags. It gets no object, not even a finalizer.
	Displaced State = "Displaced"
	// Refused means that something which it needs is missing, someone else's, or cannot be adopted.
	Refused State = "Refused"
	// Adopting means that it takes over objects that were there before it.
	Adopting State = "Adopting"
	// Serving means that it runs its pools.
	Serving State = "Serving"
)

// The states of a Worker that is being deleted.
const (
	// Stranded means that its namespace was deleted first, and has taken MCM with it.
	Stranded State = "Stranded"
	// Orphaning means that its deletion policy leaves every object as it is.
	Orphaning State = "Orphaning"
	// Emptying means that it removes its machines, groups and classes.
	Emptying State = "Emptying"
	// Uninstalling means that only MCM and the copies of Secrets are left to remove.
	Uninstalling State = "Uninstalling"
)

// finding is a state, with what was learned on the way to it.
type finding struct {
	state State
	// rivalry is set for Displaced, refusal for Refused, and adoption for Adopting.
	rivalry  *rivals.Rivalry
	refusal  *effect.Problem
	adoption []effect.Write
}

// classify is the only place that names a Worker's state.
func (in Input) classify(ctx context.Context) (finding, error) {
	if in.Deleting() {
		state, err := in.classifyDeleted(ctx)
		return finding{state: state}, err
	}
	if rivalry, err := rivals.Find(ctx, in.Seen, in.Readers); err != nil || rivalry != nil {
		return finding{state: Displaced, rivalry: rivalry}, err
	}
	if in.UnknownType != nil {
		return finding{state: Refused, refusal: &effect.Problem{Reason: v1alpha1.ReasonUnknownType, Message: in.UnknownType.Error()}}, nil //nolint:nilerr // An unknown type is a finding about the Worker, and the pass goes on.
	}
	left, foreign := in.Installation.Strangers(in.Worker)
	if len(foreign) > 0 {
		return finding{state: Refused, refusal: &effect.Problem{Reason: v1alpha1.ReasonNameTaken, Message: fmt.Sprintf(
			"%s exists and is not Furrow's. Remove it, or create the Worker with machineController.mode External", strings.Join(foreign, ", "))}}, nil
	}
	switch adoption := plan.Adopt(in.forPlanner(nil, nil), left...); {
	case adoption == nil:
		return finding{state: Serving}, nil
	case adoption.Stall != nil:
		return finding{state: Refused, refusal: adoption.Stall}, nil
	default:
		return finding{state: Adopting, adoption: adoption.Writes}, nil
	}
}

func (in Input) classifyDeleted(ctx context.Context) (State, error) {
	var namespace corev1.Namespace
	if err := in.Readers.Uncached.Get(ctx, client.ObjectKey{Name: in.Worker.Namespace}, &namespace); err != nil {
		return "", fmt.Errorf("reading the namespace: %w", err)
	}
	switch {
	case namespace.DeletionTimestamp != nil:
		return Stranded, nil
	case in.Worker.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete:
		return Orphaning, nil
	case len(in.World.Groups)+len(in.OwnClasses()) == 0 && !in.Worker.Spec.Suspend:
		return Uninstalling, nil
	default:
		return Emptying, nil
	}
}
