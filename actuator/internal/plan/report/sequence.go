package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Sequence returns what a pool tells its Worker's RolloutSequence, or nil if there is none.
func Sequence(p *draft.Pool, counts v1alpha1.Counts) *v1alpha1.PoolSequenceStatus {
	if p.Worker.Spec.RolloutSequence == "" || p.Spec == nil {
		return nil
	}
	return &v1alpha1.PoolSequenceStatus{
		State: holds.SequenceState(p), Software: p.Inputs.Software(), Changing: p.Course.Changing, RunningSince: runningSince(p, counts),
	}
}

// runningSince returns since when a pool vouches for its software, or nil. The time lives in status alone: if it is lost, the soak begins again.
func runningSince(p *draft.Pool, counts v1alpha1.Counts) *metav1.Time {
	var unhealthy int32
	for _, g := range p.Groups {
		unhealthy += seq.Count(g.Live, func(machine world.Machine) bool { return machine.Phase() == world.Unhealthy })
	}
	// One bad node among many is no verdict on the software, and must not restart a day's soak.
	if p.Mode() != draft.ModeActive || p.Halt != nil || p.Stall != nil || counts.Ready <= unhealthy || classes.MachinesDiffer(p) == classes.OtherSoftware {
		return nil
	}
	for _, reported := range p.Worker.Status.Pools {
		if was := reported.Sequence; reported.Name == p.Name && was != nil && was.Software == p.Inputs.Software() && was.RunningSince != nil {
			return was.RunningSince.DeepCopy()
		}
	}
	if p.InRoll || counts.Ready < counts.Desired {
		return nil
	}
	return new(record.Stamp(p.Now))
}
