package draft

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Line is the front of the order in which a group's outdated machines leave.
type Line struct {
	// Next are those that nothing protects.
	Next []world.Machine
	// ByName is true if MCM may not choose among them, since one is protected or the pool has steps before a drain.
	ByName bool
	// Unread is true while the target has yet to say whether one of them is protected.
	Unread bool
	// Guarded is true if each of them is protected, or cannot be read.
	Guarded bool
}

// Departure returns a machine's record of the steps before its drain, as planned so far.
func (p *Pool) Departure(machine world.Machine) record.Departure {
	if planned, changed := p.departures[machine.Name]; changed {
		return planned
	}
	if !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationDeparture) {
		return record.Departure{}
	}
	return record.DepartureOf(machine)
}

// SetDeparture changes that record.
func (p *Pool) SetDeparture(machine world.Machine, departure record.Departure, events ...effect.Event) {
	p.departures[machine.Name] = departure
	p.Machines.Record(machine, departure, events...)
}

// NoteDue says that the plan would have a machine leave if it could. Its protection runs out only while that lasts.
func (p *Pool) NoteDue(machine world.Machine) { p.due[machine.Name] = true }

// Due reports whether NoteDue was called for a machine.
func (p *Pool) Due(machine world.Machine) bool { return p.due[machine.Name] }
