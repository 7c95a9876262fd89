package sequence

import (
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// View is what a pass has read of a Worker's sequence. The zero value says that nothing was read.
type View struct {
	// Object is nil for a sequence that does not exist, or was not read.
	Object *v1alpha1.RolloutSequence
	// Absent is true if the API server itself says that there is no such sequence.
	Absent bool
	// Unread says why the sequence could not be read.
	Unread string
}

// Gate answers for one Worker.
type Gate struct {
	view   View
	worker *v1alpha1.Worker
	// stage is the index of the Worker's stage in the sequence's status, or -1.
	stage int
}

// GateFor returns the gate of a Worker that names a sequence.
func GateFor(view View, worker *v1alpha1.Worker) Gate {
	g := Gate{view: view, worker: worker, stage: -1}
	if view.Object != nil {
		g.stage = slices.IndexFunc(view.Object.Status.Stages, func(stage v1alpha1.StageStatus) bool {
			_, member := slices.BinarySearch(stage.Members, ID(worker))
			return member
		})
	}
	return g
}

// NameOf names a Worker in a sequence's status.
func NameOf(worker *v1alpha1.Worker) string { return worker.Namespace + "/" + worker.Name }

// Stage returns the index of the Worker's stage, if one has taken it.
func (g Gate) Stage() (index int, placed bool) { return g.stage, g.stage >= 0 }

// Closed returns why a pool may not roll to some software, even in its Worker's turn, or nil.
// Changing is true if that is not the software that the pool has.
func (g Gate) Closed(pool string, software v1alpha1.Software, changing bool) *v1alpha1.Blocker {
	name, object := g.worker.Spec.RolloutSequence, g.view.Object
	switch {
	case g.view.Absent || object != nil && object.DeletionTimestamp != nil:
		return hold(fmt.Sprintf("there is no RolloutSequence %s", name), "create it, or remove spec.rolloutSequence")
	case object == nil:
		return hold(fmt.Sprintf("RolloutSequence %s cannot be read: %s", name, g.view.Unread), "remove the cause, or remove spec.rolloutSequence")
	case object.Paused():
		return hold(fmt.Sprintf("sequence %s is paused", name), fmt.Sprintf("run: furrow resume sequence/%s", name))
	case g.stage < 0:
		return hold(fmt.Sprintf("no stage of sequence %s has taken this Worker", name),
			"give its namespace, and the Worker, the labels that a stage selects; if they have them, check that a manager runs with --rollout-sequences=Grant")
	}
	if halt := g.Halt(pool, software); halt != nil {
		return hold(fmt.Sprintf("sequence %s is closed for %s: it halted pool %s of Worker %s in stage %s", name, software, halt.Pool, halt.Worker, halt.Stage),
			fmt.Sprintf("revert or correct the pools, or retry the one that halted; to go on without it, revert it and run: furrow retry sequence/%s", name))
	}
	if g.stage == 0 || !changing {
		return nil
	}
	return g.awaitTrial(Find(object.Status.Software, software))
}

// Halt returns another pool's halt on some software, or nil. The pool that halted may try again, since only its success opens the sequence for the others.
func (g Gate) Halt(pool string, software v1alpha1.Software) *v1alpha1.SequenceHalt {
	if g.stage < 0 {
		return nil
	}
	if halt := Find(g.view.Object.Status.Software, software).Halt; halt != nil && (halt.Worker != NameOf(g.worker) || halt.Pool != pool) {
		return halt
	}
	return nil
}

// awaitTrial returns what the stage before has yet to do with some software, or nil.
func (g Gate) awaitTrial(known v1alpha1.SoftwareStatus) *v1alpha1.Blocker {
	stages := g.view.Object.Status.Stages
	before := stages[g.stage-1].Name
	waits := fmt.Sprintf("stage %s of sequence %s waits for stage %s", stages[g.stage].Name, g.view.Object.Name, before)
	switch trial := TrialIn(known, before); trial.State {
	case v1alpha1.TrialPassed:
		return nil
	case v1alpha1.TrialArriving:
		return hold(fmt.Sprintf("%s, where Worker %s does not run %s yet", waits, trial.Worker, known.Software), "wait, or see what that Worker waits for: furrow why sequence/"+g.view.Object.Name)
	case v1alpha1.TrialSoaking:
		soaks := hold(fmt.Sprintf("%s, where %s soaks on Worker %s until %s", waits, known.Software, trial.Worker, trial.Until.UTC().Format(time.RFC3339)), "wait, or shorten that stage's soak")
		soaks.Until = trial.Until.DeepCopy()
		return soaks
	}
	remedy := fmt.Sprintf("give it to a Worker of stage %s, or move this Worker to an earlier stage", before)
	if !slices.ContainsFunc(stages[:g.stage], func(stage v1alpha1.StageStatus) bool { return TrialIn(known, stage.Name).State != "" }) {
		return hold(fmt.Sprintf("%s: no earlier stage has ever run %s", waits, known.Software), remedy)
	}
	return hold(fmt.Sprintf("%s, where no Worker runs %s", waits, known.Software), remedy)
}

// HasTurn reports whether the sequence has answered the Worker's open ticket.
func (g Gate) HasTurn() bool {
	ticket := OpenTicket(g.worker)
	if g.stage < 0 || ticket == 0 {
		return false
	}
	_, granted := slices.BinarySearch(g.view.Object.Status.Stages[g.stage].Turns, TurnFor(ID(g.worker), ticket))
	return granted
}

// AwaitTurn names the wait of a member for which the sequence is open, and that has no turn.
func (g Gate) AwaitTurn() *v1alpha1.Blocker {
	name, stage := g.view.Object.Name, &g.view.Object.Status.Stages[g.stage]
	if len(stage.Turns) < int(stage.MaxConcurrent) || stage.LongestTurn == NameOf(g.worker) {
		return hold(fmt.Sprintf("the roll starts when stage %s of sequence %s gives this Worker a turn", stage.Name, name),
			"a Worker asks for one once nothing else holds its roll; if this is the only wait and it lasts, check that a manager runs with --rollout-sequences=Grant")
	}
	return hold(fmt.Sprintf("stage %s of sequence %s has no turn free: it allows %d at once, and Worker %s has one", stage.Name, name, stage.MaxConcurrent, stage.LongestTurn),
		"wait, or raise that stage's maxConcurrent")
}

func hold(message, remedy string) *v1alpha1.Blocker {
	return &v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForSequence, Message: message, Remedy: remedy}
}

// Find returns what a sequence knows of some software, which may be nothing.
func Find(known []v1alpha1.SoftwareStatus, software v1alpha1.Software) v1alpha1.SoftwareStatus {
	if i := slices.IndexFunc(known, func(status v1alpha1.SoftwareStatus) bool { return status.Software == software }); i >= 0 {
		return known[i]
	}
	return v1alpha1.SoftwareStatus{Software: software}
}

// TrialIn returns the trial of some software in a stage. It has no state if there is none.
func TrialIn(known v1alpha1.SoftwareStatus, stage string) v1alpha1.Trial {
	if i := slices.IndexFunc(known.Trials, func(trial v1alpha1.Trial) bool { return trial.Stage == stage }); i >= 0 {
		return known.Trials[i]
	}
	return v1alpha1.Trial{Stage: stage}
}
