package plan

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
)

func (d *drain) nodeDeletionFailed() bool {
	return d.step == world.StepDeleteNode && d.Status.LastOperation.State == machinev1.MachineStateFailed
}

// forgetLostNode lets a machine go whose cluster is gone for good. MCM tries for ever to detach a Node's disks
// and to delete the Node. It skips both for a Machine that names none, and still deletes the VM.
func (p *pool) forgetLostNode(d *drain) {
	if p.Target.GivenUp && d.step == world.StepDetachDisks && d.Node() == "" {
		// Without a cluster, the driver crashes at this step.
		after := d.DeepCopy()
		after.Status.LastOperation.Description = "The cluster is gone. " + world.DeleteVM
		p.edits[d.Name] = &Write{Before: d.Machine.Machine, After: after, Status: true}
		return
	}
	stuck := d.nodeDeletionFailed() || d.step == world.StepDetachDisks && p.Target.Error != ""
	if d.Node() == "" || !p.Target.GivenUp && (!stuck || !p.mayLeaveNode(d)) {
		return
	}
	write := p.edit(d.Machine, func(m *machinev1.Machine) { delete(m.Labels, machinev1.NodeLabelKey) })
	write.Routine = false
	write.Events = append(write.Events, Event{
		Warning: true, Reason: "NodeLeftBehind", Message: "Deleting machine " + d.Name + " without its Node " + d.Node() + ", which MCM cannot reach",
	})
}

// mayLeaveNode is false for an ordinary drain, whose cluster is most likely out only for a while.
func (p *pool) mayLeaveNode(d *drain) bool {
	return p.askedToForce(d) || p.Worker.DeletionTimestamp != nil && p.reached(p.drainDue(d))
}
