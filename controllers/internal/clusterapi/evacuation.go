package clusterapi

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// evacuation is what becomes of a FurrowCluster's evacuatedZones. The Worker's schema refuses some zones, and with them
// every other Worker-wide field, such as the emergency stop. So the door leaves those zones out.
type evacuation struct {
	// accepted is sorted.
	accepted []string
	// lastZones and unknownZones have a sentence for each zone that is left out.
	lastZones, unknownZones []string
}

// evacuationOf sorts the wanted zones by what the Worker would say to them. The Worker is nil until it exists.
func evacuationOf(wanted []string, worker *furrowv1.Worker) (e evacuation) {
	var spec furrowv1.WorkerSpec
	if worker != nil {
		spec = worker.Spec
	}
	// The zones that are evacuated already go first, so that adding a zone never sends machines back into another.
	var begun, added []string
	for _, zone := range wanted {
		if slices.Contains(spec.EvacuatedZones, zone) {
			begun = append(begun, zone)
		} else {
			added = append(added, zone)
		}
	}
	for _, zone := range slices.Concat(begun, added) {
		with := slices.Concat(e.accepted, []string{zone})
		switch stranded := spec.StrandedBy(with); {
		case !slices.Contains(spec.Zones(), zone):
			e.unknownZones = append(e.unknownZones, fmt.Sprintf("no pool has the zone %s", zone))
		case stranded != nil:
			e.lastZones = append(e.lastZones, fmt.Sprintf("zone %s is not evacuated, since it is the last of MachinePool %s: give that another failure domain first", zone, stranded.Name))
		default:
			e.accepted = with
		}
	}
	slices.Sort(e.accepted)
	return e
}

// reportEvacuation sets or removes the condition EvacuationAccepted.
func (p *clusterPass) reportEvacuation() {
	if len(p.infra.Spec.EvacuatedZones) == 0 {
		meta.RemoveStatusCondition(&p.status.Conditions, infrav1.ConditionEvacuationAccepted)
		return
	}
	if p.worker == nil {
		return
	}
	e := evacuationOf(p.infra.Spec.EvacuatedZones, p.worker)
	condition := metav1.Condition{
		Type: infrav1.ConditionEvacuationAccepted, Status: metav1.ConditionFalse, Message: strings.Join(slices.Concat(e.lastZones, e.unknownZones), "; "),
	}
	switch {
	case len(e.lastZones) > 0:
		condition.Reason = infrav1.ReasonLastZone
	case len(e.unknownZones) > 0:
		condition.Reason = infrav1.ReasonUnknownZone
	case slices.ContainsFunc(e.accepted, func(zone string) bool { return !slices.Contains(p.worker.Spec.EvacuatedZones, zone) }):
		condition.Reason, condition.Message = furrowv1.ReasonWriteFailed, "the zones have not reached the Worker: see the condition Ready"
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, infrav1.ReasonAccepted
	}
	meta.SetStatusCondition(&p.status.Conditions, condition)
}
