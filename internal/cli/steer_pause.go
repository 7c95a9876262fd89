package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func isPaused(worker *v1alpha1.Worker, pool *v1alpha1.Pool) bool {
	return pool.Rollout.Paused || worker.PausedByCommand(pool.Name)
}

// newPauseCommand writes the annotation, which outlasts any apply, and then the
// field, which raises the generation so that a wait sees the pause.
func newPauseCommand() *cobra.Command {
	return poolVerb{removed: true, onSequence: pauseSequence, act: func(r poolRequest) (string, error) {
		if err := r.c.annotate(r.cmd.Context(), r.worker.DeepCopy(), v1alpha1.AnnotationPausePrefix+r.pool.Name, "true"); err != nil {
			return "", err
		}
		if isPaused(r.worker, r.pool) {
			return "is already paused", nil
		}
		if !r.inSpec {
			return "is paused: no further machine of it is removed", nil
		}
		if err := r.patchRollout("paused", true); err != nil {
			warnf(r.cmd, "the pause of pool %s holds, but its rollout.paused does not show it: %v", r.pool.Name, err)
		}
		return "is paused: no new replacement starts, and one under way may finish", nil
	}}.command("pause", "Let no new replacement start in a pool")
}

func newResumeCommand() *cobra.Command {
	return poolVerb{removed: true, onSequence: resumeSequence, obvious: isPaused, act: func(r poolRequest) (string, error) {
		if status := poolStatus(r.worker, r.pool.Name); !r.inSpec && !isPaused(r.worker, r.pool) && status != nil &&
			slices.ContainsFunc(status.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == v1alpha1.BlockerPaused }) {
			// A removed pool keeps its last rollout.paused, which no edit can reach any more.
			token := time.Now().UTC().Format(tokenTime)
			return "is resumed", r.c.annotate(r.cmd.Context(), r.worker.DeepCopy(), v1alpha1.AnnotationResumePrefix+r.pool.Name, token)
		}
		if !isPaused(r.worker, r.pool) {
			return "is not paused", nil
		}
		if r.pool.Rollout.Paused {
			if err := r.setRollout("paused", nil); err != nil {
				return "", err
			}
		}
		return "is resumed", r.c.removeAnnotation(r.cmd.Context(), r.worker.DeepCopy(), v1alpha1.AnnotationPausePrefix+r.pool.Name)
	}}.command("resume", "Let a paused pool go on")
}

// addRemovedPools appends an empty pool for each one that only the status or a pause still names.
func addRemovedPools(worker *v1alpha1.Worker) {
	names := sets.New[string]()
	for _, pool := range worker.Status.Pools {
		names.Insert(pool.Name)
	}
	for key := range worker.Annotations {
		if name, isPause := strings.CutPrefix(key, v1alpha1.AnnotationPausePrefix); isPause {
			names.Insert(name)
		}
	}
	for _, name := range sets.List(names.Delete(poolNames(worker)...)) {
		worker.Spec.Pools = append(worker.Spec.Pools, v1alpha1.Pool{Name: name})
	}
}
