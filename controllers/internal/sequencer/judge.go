package sequencer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// candidate is a Worker that names the sequence.
type candidate struct {
	*v1alpha1.Worker
	namespaceLabels labels.Set
}

// judgement is a sequence's next status under construction.
type judgement struct {
	// next is the sequence with that status, so that the Workers' own gate can be asked about it.
	next *v1alpha1.RolloutSequence
	was  *v1alpha1.RolloutSequenceStatus
	// members are the Workers of each stage, in the order of their names.
	members [][]*v1alpha1.Worker
	// witnesses are their pools, by the software that each wants.
	witnesses map[v1alpha1.Software][]witness
	now       time.Time
	// recheck is when the status changes though nothing else does. It may be zero.
	recheck time.Time
}

// judge returns a sequence's next status, and when it is due again. It is a pure function.
func judge(stored *v1alpha1.RolloutSequence, candidates []candidate, now time.Time) (*v1alpha1.RolloutSequenceStatus, time.Time) {
	j := &judgement{next: &v1alpha1.RolloutSequence{ObjectMeta: stored.ObjectMeta, Spec: stored.Spec}, was: &stored.Status, now: now}
	status := &j.next.Status
	status.ObservedGeneration, status.Conditions = stored.Generation, slices.Clone(stored.Status.Conditions)
	if err := j.place(candidates); err != nil {
		status.Software, status.Retried = j.was.Software, j.was.Retried
		j.setConditions(verdict{v1alpha1.ReasonInvalidSpec, err.Error()})
		return status, time.Time{}
	}
	j.witnesses = j.hear()
	j.trySoftware()
	for stage := range status.Stages {
		j.grantTurns(stage)
	}
	j.setConditions(j.verdict())
	return status, j.recheck
}

// place puts each Worker into the first stage that selects it.
func (j *judgement) place(candidates []candidate) error {
	stages := j.next.Spec.Stages
	namespaces, workers := make([]labels.Selector, len(stages)), make([]labels.Selector, len(stages))
	for i, stage := range stages {
		var err error
		if namespaces[i], err = metav1.LabelSelectorAsSelector(stage.NamespaceSelector.AsLabelSelector()); err != nil {
			return fmt.Errorf("spec.stages[%d].namespaceSelector: %w", i, err)
		}
		if workers[i], err = metav1.LabelSelectorAsSelector(stage.WorkerSelector.AsLabelSelector()); err != nil {
			return fmt.Errorf("spec.stages[%d].workerSelector: %w", i, err)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	j.members = make([][]*v1alpha1.Worker, len(stages))
	for _, c := range candidates {
		for i := range stages {
			if namespaces[i].Matches(c.namespaceLabels) && workers[i].Matches(labels.Set(c.Labels)) {
				j.members[i] = append(j.members[i], c.Worker)
				break
			}
		}
	}
	for i, stage := range stages {
		j.next.Status.Stages = append(j.next.Status.Stages, j.count(stage, j.members[i]))
	}
	j.next.Status.Unplaced = int32(len(candidates)) - j.next.Status.Workers
	return nil
}

func (j *judgement) count(stage v1alpha1.Stage, members []*v1alpha1.Worker) v1alpha1.StageStatus {
	status := v1alpha1.StageStatus{Name: stage.Name}
	for _, worker := range members {
		standing := sequence.StandingOf(worker)
		standing.Count(&status.WorkerCounts)
		standing.Count(&j.next.Status.WorkerCounts)
		status.Members = append(status.Members, sequence.ID(worker))
	}
	slices.Sort(status.Members)
	limit, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(stage.MaxConcurrent, new(intstr.FromString("100%"))), len(members), true) // The schema has checked it.
	status.MaxConcurrent = int32(limit)
	return status
}

func (j *judgement) gate(worker *v1alpha1.Worker) sequence.Gate {
	return sequence.GateFor(sequence.View{Object: j.next}, worker)
}
