package leave

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Owed is what a deleted machine's drain has to wait for.
type Owed struct {
	// Pending is true while a step is known to be unmade. Its wait has been named.
	Pending bool
	// Watched is true while a protection that is found on the node would still count.
	Watched bool
	// Cleared is when the last step ended, or zero.
	Cleared time.Time
}

// CatchUp makes the steps of a machine that was deleted without them: by a person, or by MCM where it chose another than
// the one that was meant. The drain's lease keeps MCM waiting meanwhile. G is nil for a machine of no group.
func CatchUp(p *draft.Pool, g *draft.Group, machine world.Machine, node target.Node) Owed {
	d := p.Departure(machine)
	unwell := node.State == target.NodeNotReady || node.State == target.NodeAbsent || !node.ReadOnlySince.IsZero() || machine.NodeReady() == nil
	if unwell || d.Ailing || machine.Forced() || exempt(p, machine) || neverServed(g, machine, node) {
		return Owed{Cleared: d.Cleared.Time}
	}
	protection := ProtectionOf(p, machine)
	d = p.Departure(machine)
	owed := Owed{
		Watched: !d.WasProtected() || p.Now.Before(protectionEnd(p, machine, d)),
		Pending: protection == Protected || protection == Unreadable && d.WasProtected() && d.Cleared.IsZero(),
	}
	switch {
	case owed.Pending:
	case d.UnderWay():
		owed.Pending = !prepare(p, machine)
	case hasSteps(p, machine):
		if d.Step == record.Recalling {
			d.Recalls++
			p.SetDeparture(machine, d)
		}
		begin(p, machine, record.CauseDeleted)
		owed.Pending = true
	}
	if d = p.Departure(machine); owed.Pending != d.Cleared.IsZero() && (owed.Pending || d.WasProtected() || d.UnderWay()) {
		if d.Cleared = record.Stamp(p.Now); owed.Pending {
			d.Cleared = metav1.Time{}
		}
		p.SetDeparture(machine, d)
	}
	owed.Cleared = d.Cleared.Time
	return owed
}

// neverServed reports whether a node was never seen in service, and has no pod. A hook's owner has most likely never run there.
func neverServed(g *draft.Group, machine world.Machine, node target.Node) bool {
	return g != nil && g.Stored.Nodes != nil && machine.CreationTimestamp.After(g.Stored.Nodes.After.Time) &&
		!metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNodeChecked) && node.PodsRead && len(node.Pods) == 0
}
