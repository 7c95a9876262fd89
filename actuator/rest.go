package actuator

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// restPerMachine is about twenty times what a machine adds to a pass.
	restPerMachine = 200 * time.Microsecond
	// maxRest is short beside a notice's warning and a drain's first lease.
	maxRest = time.Second
)

// beginRest keeps the next pass over a large Worker away for a moment. A pass looks at every
// machine, and in a fast roll the Machines' events would otherwise start one after another.
func (p *pass) beginRest() {
	if machines := p.seen.World.Size(); machines >= largeWorker {
		p.memory.restsUntil = p.seen.Now.Add(min(time.Duration(machines)*restPerMachine, maxRest))
	}
}

func (a *Actuator) restLeft(key types.NamespacedName) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m := a.memories[key]; m != nil && !m.restsUntil.IsZero() {
		return m.restsUntil.Sub(a.options.Clock.Now())
	}
	return 0
}
