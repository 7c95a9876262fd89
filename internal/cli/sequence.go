package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// sequenceReport is a RolloutSequence with the names of its Workers, for which its status has no room.
type sequenceReport struct {
	Name                  string             `json:"name"`
	Generation            int64              `json:"generation"`
	ObservedGeneration    int64              `json:"observedGeneration"`
	Paused                bool               `json:"paused"`
	Conditions            []metav1.Condition `json:"conditions,omitempty"`
	v1alpha1.WorkerCounts `json:",inline"`
	Stages                []stageReport             `json:"stages"`
	Software              []v1alpha1.SoftwareStatus `json:"software,omitempty"`
	// Unplaced are the Workers that name the sequence and are in no stage.
	Unplaced []memberReport `json:"unplaced,omitempty"`

	// retryPending is true until the controller has acted on `furrow retry`.
	retryPending bool
	// rejected is how many Workers the controller has found in no stage. Any more of Unplaced may be about to get one.
	rejected int
}

type stageReport struct {
	Name                  string `json:"name"`
	v1alpha1.WorkerCounts `json:",inline"`
	MaxConcurrent         int32          `json:"maxConcurrent"`
	Members               []memberReport `json:"members"`
}

type memberReport struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Standing  sequence.Standing `json:"standing"`

	worker *v1alpha1.Worker
}

func (m memberReport) String() string { return m.Namespace + "/" + m.Name }

func (r sequenceReport) current() bool {
	return r.ObservedGeneration == r.Generation && !r.retryPending
}

// done goes by the Workers as well as by the condition, which may be from before their last edit.
func (r sequenceReport) done() bool {
	return r.current() && isTrue(condition(r.Conditions, v1alpha1.ConditionReady)) && r.UpToDate+r.Inactive == r.Workers && len(r.Unplaced) <= r.rejected
}

// refuseForSequence refuses the flags that mean something only for a Worker.
func refuseForSequence(cmd *cobra.Command, flags ...string) error {
	if i := slices.IndexFunc(flags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s does not go with a sequence", flags[i])
	}
	return nil
}

func (c *cluster) sequence(ctx context.Context, name string) (*v1alpha1.RolloutSequence, error) {
	object := &v1alpha1.RolloutSequence{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, object); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("no RolloutSequence %q found: `kubectl get rolloutsequences` shows all", name)
	} else if err != nil {
		return nil, unread{fmt.Errorf("reading RolloutSequence %s: %w", name, err)}
	}
	return object, nil
}

// followSequence is follow for a sequence. It counts from the Workers themselves, since the sequence's status trails an apply.
func (c *cluster) followSequence(ctx context.Context, cmd *cobra.Command, name string, visit func(sequenceReport) (done bool, _ error)) error {
	return c.in("").follow(ctx, cmd, func(workers []v1alpha1.Worker) (bool, error) {
		object, err := c.sequence(ctx, name)
		if err != nil {
			return false, err
		}
		return visit(newSequenceReport(object, workers))
	})
}

func newSequenceReport(object *v1alpha1.RolloutSequence, workers []v1alpha1.Worker) sequenceReport {
	status := &object.Status
	report := sequenceReport{
		Name: object.Name, Generation: object.Generation, ObservedGeneration: status.ObservedGeneration, Paused: object.Paused(),
		Conditions: status.Conditions, Stages: []stageReport{}, Software: status.Software,
		retryPending: status.Retried != cmp.Or(object.Annotations[v1alpha1.AnnotationRetry], status.Retried), rejected: int(status.Unplaced),
	}
	for _, stage := range status.Stages {
		report.Stages = append(report.Stages, stageReport{Name: stage.Name, MaxConcurrent: stage.MaxConcurrent, Members: []memberReport{}})
	}
	for i := range workers {
		worker := &workers[i]
		if string(worker.Spec.RolloutSequence) != object.Name {
			continue
		}
		member := memberReport{worker.Namespace, worker.Name, sequence.StandingOf(worker), worker}
		if stage, placed := sequence.GateFor(sequence.View{Object: object}, worker).Stage(); placed {
			member.Standing.Count(&report.WorkerCounts)
			member.Standing.Count(&report.Stages[stage].WorkerCounts)
			report.Stages[stage].Members = append(report.Stages[stage].Members, member)
		} else {
			report.Unplaced = append(report.Unplaced, member)
		}
	}
	return report
}

// pending returns a stage's Workers that have a roll due, those that need a look first.
func (s stageReport) pending() []memberReport {
	order := []sequence.Standing{sequence.Halted, sequence.Rolling, sequence.Waiting}
	members := slices.DeleteFunc(slices.Clone(s.Members), func(m memberReport) bool { return !slices.Contains(order, m.Standing) })
	slices.SortStableFunc(members, func(a, b memberReport) int {
		return cmp.Compare(slices.Index(order, a.Standing), slices.Index(order, b.Standing))
	})
	return members
}
