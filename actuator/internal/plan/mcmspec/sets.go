package mcmspec

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/world"
)

// SetWrites returns what the MD cannot say to its sets, since MCM hands its template on to the current one alone.
// That is the soft taint of the classes that repel pods, the health timeout, and whether a set may grow. The MD must be sealed.
// Waiting says how many of a set's vacant places the budget does not bear yet.
func (g *Group) SetWrites(repels func(class string) bool, halted bool, waiting func(*world.Set) int32) (writes []effect.Write) {
	if g.Deleting() || g.Remove {
		return nil
	}
	current, timeout := g.CurrentSet(), healthTimeoutOf(&g.md.Spec.Template)
	for _, set := range g.Sets {
		// A second write to a set would fail on the version that the first has left.
		if g.setEdit != nil && g.setEdit.Before == set.MachineSet || g.seed > 0 && set == g.WantedSet {
			continue
		}
		left, repel, stop := set != current && set.Size() > 0, repels(set.Class()), g.staysStopped(set, halted, waiting)
		retaint := left && slices.ContainsFunc(set.NodeTemplate().Spec.Taints, isRepelling) != repel
		had := healthTimeoutOf(&set.Spec.Template)
		retime := left && timeout != nil && had != nil && *had != *timeout
		relabel := metav1.HasLabel(set.ObjectMeta, world.LabelScaleUpDisabled) != stop
		if !retaint && !retime && !relabel {
			continue
		}
		after := set.DeepCopy()
		if retaint {
			after.Spec.Template.Spec.NodeTemplateSpec = WithRepelling(after.Spec.Template.Spec.NodeTemplateSpec, repel)
		}
		if retime {
			after.Spec.Template.Spec.MachineHealthTimeout = timeout.DeepCopy()
		}
		if delete(after.Labels, world.LabelScaleUpDisabled); stop {
			metav1.SetMetaDataLabel(&after.ObjectMeta, world.LabelScaleUpDisabled, "true")
		}
		writes = append(writes, effect.Write{Before: set.MachineSet, After: after, Routine: !relabel && !retime})
	}
	return writes
}

// Trim returns the write that takes back what MCM has ordered above a rolling group's size and has yet to create, or nil.
// At a new size MCM gives the whole surge to the current set, and corrects that in its next step only if the MD has stayed as it was.
func (g *Group) Trim() *effect.Write {
	current := g.Current()
	most := max(g.MD.Spec.Replicas, seq.Len(current.Members()))
	if !g.WasRolling() || current.Size() <= most {
		return nil
	}
	trimmed := current.DeepCopy()
	trimmed.Spec.Replicas = most
	return &effect.Write{Before: current.MachineSet, After: trimmed}
}

func healthTimeoutOf(template *machinev1.MachineTemplateSpec) *metav1.Duration {
	if config := template.Spec.MachineConfiguration; config != nil {
		return config.MachineHealthTimeout
	}
	return nil
}
