package v1alpha1

// AnnotationPausePrefix and a pool's name, on a Worker, pauses that pool whatever
// its rollout.paused says. No apply of the spec removes it. Any value counts.
const AnnotationPausePrefix = "pause.furrow.dev/"

// AnnotationResumePrefix and a pool's name, on a Worker, ends the rollout.paused
// that the pool had when it was removed. Each new value counts once.
const AnnotationResumePrefix = "resume.furrow.dev/"

// PausedByCommand reports whether a person has paused a pool with `furrow pause`, or with its annotation.
func (w *Worker) PausedByCommand(pool string) bool {
	_, paused := w.Annotations[AnnotationPausePrefix+pool]
	return paused
}
