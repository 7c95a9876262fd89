package classes

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Difference says how far some machines are from those that their pool describes.
type Difference int

// The differences, each of which includes the ones before it.
const (
	// Alike machines differ at most in their trigger and their taints.
	Alike Difference = iota
	OtherVM
	OtherSoftware
)

// Differs compares what a machine was really made from with its pool's spec. The group is nil for a machine that has none.
func Differs(p *draft.Pool, g *draft.Group, made revision.Inputs) Difference {
	wanted := p.Inputs
	if g != nil && g.Choice != nil {
		wanted = g.Choice.Inputs
	} else if g == nil || g.Record.Fallback != "" {
		wanted = wanted.As(made.MachineType, made.CapacityType)
	}
	switch made.Trigger = wanted.Trigger; {
	case made.Software() != wanted.Software():
		return OtherSoftware
	case !made.SameVM(wanted):
		return OtherVM
	default:
		return Alike
	}
}

// MachinesDiffer returns the greatest difference of any of a pool's machines, terminating ones included. One of unknown origin may have any software.
func MachinesDiffer(p *draft.Pool) (most Difference) {
	for _, g := range p.Groups {
		doubtful := seq.Where(g.ClassesInUse(), func(class string) bool { return editedWithoutMarks(p, g, class) })
		for _, machine := range g.All() {
			unknown := machine.Annotations[v1alpha1.AnnotationRevision] == unknownOrigin || !hasOrigin(machine) && slices.Contains(doubtful, machine.Class())
			if most = max(most, Differs(p, g, OriginOf(p, g, machine))); most == OtherSoftware || unknown {
				return OtherSoftware
			}
		}
	}
	return most
}

// ClassesDiffer returns the greatest difference of the machines that a pool's MDs would make now.
func ClassesDiffer(p *draft.Pool) (most Difference) {
	for _, g := range p.Groups {
		if g.Open() && !g.IsNew {
			most = max(most, Differs(p, g, g.Classes[g.StoredClass()]))
		}
	}
	return most
}

// Left returns the inputs of the revision that a pool's roll has left, if a class still has them. They list all its NoExecute taints.
func Left(p *draft.Pool) (_ revision.Inputs, known bool) {
	for _, g := range p.Groups {
		for _, class := range g.ClassesInUse() {
			if inputs, has := g.Classes[class]; has && p.From != "" && g.Record.Fallback == "" && inputs.Revision() == p.From {
				inputs.NoExecute = noExecuteOfClass(p, g, class)
				return inputs, true
			}
		}
	}
	return revision.Inputs{}, false
}

// MadeFrom returns what any Machine of the Worker was made from. The group is nil for one that has none.
func MadeFrom(p *draft.Pool, g *draft.Group, machine world.Machine) (_ revision.Inputs, known bool) {
	if origin, marked := p.Codec.Read(machine.Annotations); marked {
		return origin, true
	}
	if hasOrigin(machine) || g != nil && editedWithoutMarks(p, g, machine.Class()) {
		return revision.Inputs{}, false
	}
	// The pass may have edited the class in its draft, so the stored one comes first.
	if stored, intact := storedInputs(p, machine.Class()); intact || g == nil {
		return stored, intact
	}
	inputs, known := g.Classes[machine.Class()]
	return inputs, known
}
