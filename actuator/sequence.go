package actuator

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// sequenceRetry follows a failed read of a sequence.
const sequenceRetry = 5 * time.Second

// readSequence fails no pass: a sequence that cannot be read holds the rolls, and must not hold a repair.
func (a *Actuator) readSequence(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) sequence.View {
	if worker.Spec.RolloutSequence == "" {
		return sequence.View{}
	}
	if a.options.NoSequences {
		return sequence.View{Unread: "this Worker's manager runs with --rollout-sequences=None"}
	}
	object := &v1alpha1.RolloutSequence{}
	switch err := reader.Get(ctx, client.ObjectKey{Name: string(worker.Spec.RolloutSequence)}, object, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err):
		return sequence.View{Absent: true}
	case err != nil:
		return sequence.View{Unread: err.Error()}
	default:
		return sequence.View{Object: object}
	}
}
