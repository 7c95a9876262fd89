package plan

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	firstToGo = 1
	// markedByAutoscaler is on a machine whose priority is the autoscaler's doing.
	markedByAutoscaler = "machine.sapcloud.io/marked-for-deletion-time"
	// credentialsRetry replaces MCM's wait of 3 or 10 minutes after the cloud refused the credentials.
	credentialsRetry = 20 * time.Second
)

// tendMachines looks after each machine by itself, and names what it waits for.
func (p *pool) tendMachines() {
	for _, g := range p.groups {
		p.trackGate(g)
		p.blockFrozenSets(g)
		for machine := range g.Machines() {
			p.retryRefusedCredentials(machine)
			p.rememberRefusal(machine)
			p.announceDeadline(machine)
			switch {
			case machine.Terminating():
				p.tendDrain(machine)
				continue
			case p.Worker.Spec.Hibernated && p.broken == nil:
				p.markForHibernation(machine)
			case !p.chosen[machine.Name] && p.broken == nil:
				p.unmark(machine)
			}
			p.tendGate(g, machine)
			p.reportCordon(machine)
			if machine.Starting() {
				p.block(p.whyStarting(g, machine))
			} else if !machine.Ready() {
				p.block(unhealthy(machine))
			}
		}
	}
}

// edit adds a change to the one write that a machine gets.
func (p *pool) edit(machine world.Machine, change func(*machinev1.Machine)) *Write {
	write := p.edits[machine.Name]
	if write == nil {
		write = &Write{Before: machine.Machine, After: machine.DeepCopy(), Routine: true}
		p.edits[machine.Name] = write
	}
	if after, kept := write.After.(*machinev1.Machine); kept {
		change(after)
	}
	return write
}

func (p *pool) machineWrites() (writes []Write) {
	for _, name := range slices.Sorted(maps.Keys(p.edits)) {
		if write := p.edits[name]; write.After == nil || !equality.Semantic.DeepEqual(write.Before, write.After) {
			writes = append(writes, *write)
		}
	}
	return writes
}

// choose makes a machine the first that MCM removes from its set, and reports whether it already was.
func (p *pool) choose(machine world.Machine, cause world.Cause) bool {
	p.chosen[machine.Name] = true
	// A person may have given another machine a low priority too.
	priority := firstToGo
	for _, g := range p.groups {
		for _, other := range g.eager {
			if other.Name != machine.Name && other.Spec.Class.Name == machine.Spec.Class.Name {
				priority = min(priority, other.Priority()-1)
			}
		}
	}
	if machine.Marked() && machine.Priority() <= priority {
		return true
	}
	p.edit(machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, world.AnnotationPriority, strconv.Itoa(priority))
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationLeaving, string(cause))
	}).Routine = false
	return false
}

// markForHibernation makes the coming drain a forced one: with every node leaving, no budget can be kept.
// MCM then leaves no grace period, so Furrow deletes the pods itself where it can.
func (p *pool) markForHibernation(machine world.Machine) {
	if !p.hasTarget() && !machine.Forced() {
		p.edit(machine, func(m *machinev1.Machine) {
			metav1.SetMetaDataLabel(&m.ObjectMeta, world.LabelForceDeletion, "True")
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationLeaving, string(world.CauseHibernation))
		}).Routine = false
	}
}

// unmark takes Furrow's marks off a machine that stays after all.
func (p *pool) unmark(machine world.Machine) {
	cause, marked := machine.Annotations[v1alpha1.AnnotationLeaving]
	if !marked || p.Worker.DeletionTimestamp != nil {
		return
	}
	p.edit(machine, func(m *machinev1.Machine) {
		delete(m.Annotations, v1alpha1.AnnotationLeaving)
		if cause == string(world.CauseHibernation) {
			delete(m.Labels, world.LabelForceDeletion)
		}
		if machine.Priority() <= firstToGo && m.Annotations[markedByAutoscaler] == "" {
			m.Annotations[world.AnnotationPriority] = strconv.Itoa(world.DefaultPriority)
		}
	}).Routine = false
}

// retryRefusedCredentials makes MCM try again soon, so that new credentials
// take effect. Only a change of the spec wakes it, and this one means nothing.
func (p *pool) retryRefusedCredentials(machine world.Machine) {
	if p.refused([]world.Machine{machine}, v1alpha1.BlockerCredentialsRefused) == nil {
		return
	}
	last, _ := machine.Time(v1alpha1.AnnotationRetriedAt)
	if !p.reached(latest(last, machine.Status.LastOperation.LastUpdateTime.Time).Add(credentialsRetry)) {
		return
	}
	p.edit(machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationRetriedAt, p.Now.UTC().Format(time.RFC3339))
		if m.Spec.MachineConfiguration == nil {
			m.Spec.MachineConfiguration = &machinev1.MachineConfiguration{}
		}
		retries := int32(math.MaxInt32)
		if m.Spec.MaxEvictRetries != nil {
			retries = *m.Spec.MaxEvictRetries ^ 1
		}
		m.Spec.MaxEvictRetries = &retries
	})
}

// announceDeadline tells the drain guard when the cloud takes a node.
func (p *pool) announceDeadline(machine world.Machine) {
	if deadline, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption); noticed {
		p.change(machine, func(c *target.Change) { c.Deadline = deadline })
	}
}

// change asks for a change to a machine's Node or its pods.
func (p *pool) change(machine world.Machine, add func(*target.Change)) {
	if p.hasTarget() && machine.Node() != "" {
		p.out.Query.Change(machine.Node(), add)
	}
}

// node asks about a machine's Node, and returns what was last seen of it.
func (p *pool) node(machine world.Machine, ask func(*target.NodeQuery)) (target.Node, bool) {
	if !p.hasTarget() || machine.Node() == "" {
		return target.Node{}, false
	}
	p.out.Query.Node(machine.Node(), ask)
	node, seen := p.Target.Nodes[machine.Node()]
	return node, seen
}
