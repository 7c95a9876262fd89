package plan

import (
	"fmt"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// checkRecord freezes a pool that has a group whose record cannot be read. The
// record may hold a halt or Furrow's own surge, so any guess could remove machines.
func (p *pool) checkRecord(g *group) {
	if g.Unreadable != nil {
		p.fail(v1alpha1.ReasonRecordUnreadable, fmt.Sprintf("the annotation %s of MachineDeployment %s cannot be read: %v",
			v1alpha1.AnnotationProgress, g.name(), g.Unreadable))
	}
}

// brokenBlocker names the wait of a pool whose MDs are left as they are.
func (p *pool) brokenBlocker() v1alpha1.Blocker {
	if p.broken.Reason == v1alpha1.ReasonRecordUnreadable {
		return v1alpha1.Blocker{
			Reason: v1alpha1.BlockerRecordUnreadable, Message: p.broken.Message,
			Remedy: "run the release that wrote it, or restore it from a backup; removing it goes on, and forgets that group's halt and replacements",
		}
	}
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerInvalidSpec, Message: p.broken.Message, Remedy: "correct the Worker"}
}
