package plan

import (
	"cmp"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// maxRefusal has room for the cloud's own code, which follows the request's URL and status.
const maxRefusal = 4 << 10

// rememberRefusal records a lack of capacity that the driver did not know for one, until a Node joins. Only
// after ResourceExhausted does a driver remove the failed VM, which otherwise passes for one that never joins.
func (p *pool) rememberRefusal(machine world.Machine) {
	operation := machine.Status.LastOperation
	switch remembered := metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRefusal); {
	case remembered && !machine.AwaitsNode() && !machine.Terminating():
		p.edit(machine, func(m *machinev1.Machine) { delete(m.Annotations, v1alpha1.AnnotationRefusal) })
	case !remembered && machine.AwaitsNode() && operation.ErrorCode != "ResourceExhausted" &&
		p.refused([]world.Machine{machine}, v1alpha1.BlockerNoCapacity) != nil:
		p.edit(machine, func(m *machinev1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationRefusal, clip(operation.Description, maxRefusal))
		})
	}
}

// blockFrozenSets names each set that lacks machines and that MCM's safety check keeps from creating any.
func (p *pool) blockFrozenSets(g *group) {
	for _, set := range g.Sets {
		if set.Labels[world.LabelFreeze] != "True" || world.Count(set.Live) >= set.Size() {
			continue
		}
		var frozen machinev1.MachineSetCondition
		if i := slices.IndexFunc(set.Status.Conditions, func(c machinev1.MachineSetCondition) bool { return c.Type == machinev1.MachineSetFrozen }); i >= 0 {
			frozen = set.Status.Conditions[i]
		}
		p.block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerMachineSetFrozen, Since: frozen.LastTransitionTime,
			Message: fmt.Sprintf("MCM has frozen MachineSet %s, and creates no machine for it: %s", set.Name, cmp.Or(frozen.Message, "it has the label freeze=True")),
			Remedy:  "MCM thaws it once enough terminating machines are gone; for an External MCM, raise --safety-up",
		})
	}
}
