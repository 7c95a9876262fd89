package world

import (
	"slices"
	"strconv"
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// annotationTriggerDeletion is where Gardener's autoscaler lists, as name~time, the machines that it lowers an MD for.
const annotationTriggerDeletion = "node.machine.sapcloud.io/trigger-deletion-by-mcm"

// AnnotationProvisionTime on an MD is how long Gardener's autoscaler waits for a machine to join before it removes it.
const AnnotationProvisionTime = "autoscaler.gardener.cloud/max-node-provision-time"

// RequestedSize returns the size that has been asked for the group's zone. One that cannot be read counts as none.
func (g *Group) RequestedSize() (int32, bool) {
	text, present := g.MD.Annotations[v1alpha1.AnnotationSize]
	if !present {
		return 0, false
	}
	size, err := strconv.ParseInt(text, 10, 32)
	return int32(size), err == nil && size >= 0
}

// Removals returns the recorded removals that still matter, and one for each new mark. A removal that
// is made matters until its Machine is gone, since the mark would otherwise pass for a new one.
func (g *Group) Removals() (removals []record.Removal) {
	for _, stored := range g.Stored.Removals {
		machine := g.Find(stored.Machine)
		withdrawn := machine != nil && !machine.Asks(v1alpha1.AnnotationRemove)
		if stored.IsMade && machine != nil || !stored.IsMade && !withdrawn {
			removals = append(removals, stored)
		}
	}
	for machine := range g.Machines() {
		if machine.Asks(v1alpha1.AnnotationRemove) && !slices.ContainsFunc(removals, func(r record.Removal) bool { return r.Machine == machine.Name }) {
			removals = append(removals, record.Removal{Machine: machine.Name})
		}
	}
	return removals
}

// LoweredFor reports whether Gardener's autoscaler has lowered the group to remove that very machine.
func (g *Group) LoweredFor(machine Machine) bool {
	for entry := range strings.SplitSeq(g.MD.Annotations[annotationTriggerDeletion], ",") {
		if name, _, _ := strings.Cut(entry, "~"); name == machine.Name {
			return true
		}
	}
	return machine.MarkedByAutoscaler() && machine.Priority() == 1
}
