package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

type sequenceRequest struct {
	cmd      *cobra.Command
	c        *cluster
	sequence *v1alpha1.RolloutSequence
}

func (c *cluster) steerSequence(cmd *cobra.Command, name string, act func(sequenceRequest) (string, error)) error {
	if err := refuseForSequence(cmd, "pool", "all-pools"); err != nil {
		return err
	}
	sequence, err := c.sequence(cmd.Context(), name)
	if err != nil {
		return err
	}
	outcome, err := act(sequenceRequest{cmd, c, sequence})
	if err != nil {
		return fmt.Errorf("sequence %s: %w", name, err)
	}
	return sayf(cmd, "Sequence %s %s.", name, outcome)
}

// pauseSequence writes the annotation, which outlasts any apply, and then the field, as for a pool.
func pauseSequence(r sequenceRequest) (string, error) {
	if err := r.c.annotate(r.cmd.Context(), r.sequence.DeepCopy(), v1alpha1.AnnotationPaused, "true"); err != nil || r.sequence.Paused() {
		return "is already paused", err
	}
	if err := r.setPaused("true"); err != nil {
		warnf(r.cmd, "the pause holds, but spec.paused does not show it: %v", err)
	}
	return "is paused: no Worker starts a new replacement, and those under way may finish", nil
}

func resumeSequence(r sequenceRequest) (string, error) {
	if !r.sequence.Paused() {
		return "is not paused", nil
	}
	if r.sequence.Spec.Paused {
		if err := r.setPaused("null"); err != nil {
			return "", err
		}
		if applier := applierOf(r.sequence, fieldpath.MakePathOrDie("spec", "paused")); applier != "" {
			warnf(r.cmd, "%s also sets spec.paused, and its next apply undoes this: change it at the source too", applier)
		}
	}
	return "is resumed", r.c.removeAnnotation(r.cmd.Context(), r.sequence.DeepCopy(), v1alpha1.AnnotationPaused)
}

func (r sequenceRequest) setPaused(value string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"paused": %s}}`, r.sequence.UID, value)
	return r.c.Patch(r.cmd.Context(), r.sequence.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
}

func retrySequence(r sequenceRequest) (string, error) {
	if !slices.ContainsFunc(r.sequence.Status.Software, func(software v1alpha1.SoftwareStatus) bool { return software.Halt != nil }) {
		return "remembers no halt, so this changes nothing", nil
	}
	outcome := "forgets its halts"
	if still := r.sequence.Status.Halted; still > 0 {
		outcome += fmt.Sprintf(", but stays closed until you revert or retry its %s", counted(still, "halted Worker"))
	}
	return outcome, r.c.annotate(r.cmd.Context(), r.sequence.DeepCopy(), v1alpha1.AnnotationRetry, time.Now().UTC().Format(tokenTime))
}
