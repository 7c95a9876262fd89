// Package record is what Furrow remembers of a group, and its stored form. Every layer reads it through here.
package record

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Group is one group's part in the steps under way. It lives in the annotation furrow.dev/progress of the MD, so that a
// step and its record land in the same write. Its JSON is stored on released objects: fields may be added, and none renamed.
type Group struct {
	// Version is the record's format. Format 1 leaves it out, so that an upgrade has nothing to write.
	Version int `json:"version,omitempty"`
	Key     `json:",inline"`
	// Class is the class that Furrow last gave the MD, which the MD's revision describes.
	Class string `json:"class,omitempty"`
	// Wanted is the pool's revision at the last write, which tells a restore in mid-roll from a changed spec.
	Wanted string `json:"wanted,omitempty"`
	// Selector is the one that the MD was made or adopted with.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Policy outlives the pool's entry in the spec.
	Policy Policy `json:"policy,omitzero"`
	// Labels and Annotations are the keys that came from the pool's machineDeployment.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Zones are the pool's, which tells a new zone from an MD that was deleted by hand.
	Zones     []string   `json:"zones,omitempty"`
	Inherited *Inherited `json:"inherited,omitempty"`
	// Marked names the classes whose Machines were marked with their origin before the class was edited in place.
	Marked []string `json:"marked,omitempty"`

	// Unproven is true until one of the group's machines has been ready.
	Unproven bool `json:"unproven,omitempty"`
	// Joining is true while the zone takes over its part of the pool, since it is new or another was dropped.
	Joining bool `json:"joining,omitempty"`
	// Slept is the size that the group had before its hibernation, until the pool has machines again.
	Slept int32 `json:"slept,omitempty"`
	// Displaced is true while the group's zone is below its minimum, and other zones run its machines for it.
	Displaced bool `json:"displaced,omitempty"`
	// Enlarged is when an edit last added or raised the group while another pool served.
	Enlarged metav1.Time `json:"enlarged,omitzero"`
	// Successors name the pools that take over what this one has above its maximum.
	Successors []string `json:"successors,omitempty"`
	// Leaving is set once the spec no longer has this group.
	Leaving *Leaving `json:"leaving,omitempty"`
	// GatedSince is when Furrow's startup gate began to apply. Others use the same taint.
	GatedSince *metav1.Time `json:"gatedSince,omitempty"`
	// Nodes says which of the group's Nodes Furrow has to see for itself. Format 1 looked at none.
	Nodes *NodeChecks `json:"nodes,omitempty"`
	// Blind is the last time in which the target could not be read while a machine was on trial.
	Blind *Blind `json:"blind,omitempty"`
	// Avoid keeps new machines away from this type and zone.
	Avoid *Avoid `json:"avoid,omitempty"`

	// Outage is that of the group's zone, until the zone has stayed well.
	Outage *Outage `json:"outage,omitempty"`
	// StandIns is by how much the zone's size and bounds are raised for another zone's outage. Only its first choice has that.
	StandIns int32 `json:"standIns,omitempty"`

	// From is the revision that the pool ran before its roll. Going back to it needs no trial.
	From string `json:"from,omitempty"`
	// Ran is kept only for a Worker in a RolloutSequence.
	Ran Ran `json:"ran,omitzero"`
	// Roll is set from the group's first step until the whole pool is done.
	Roll *Roll `json:"roll,omitempty"`
	// Verified is the revision of which a node of this group had the right kubelet.
	Verified string  `json:"verified,omitempty"`
	Canary   *Canary `json:"canary,omitempty"`
	// Shelved are the canaries of the roll's earlier revisions, to which the pool may come back.
	Shelved []Canary `json:"shelved,omitempty"`
	// Halt stops the whole pool, whichever group holds it.
	Halt *Halt `json:"halt,omitempty"`

	// Padding is what Furrow has added to replicas to keep MCM from finishing a
	// roll or, below zero, has taken away to empty the group.
	Padding int32 `json:"padding,omitempty"`
	// Moves are the replacements of this group's machines.
	Moves []Move `json:"moves,omitempty"`
	// Arrivals name the machines for whose replacement this group's replicas were raised.
	Arrivals []string `json:"arrivals,omitempty"`
	// Replicas is what Furrow last gave the MD, while it has moves or arrivals. Fewer than that are someone else's doing.
	Replicas int32 `json:"replicas,omitempty"`
	// Removals are the group's machines that are marked to go without a replacement.
	Removals []Removal `json:"removals,omitempty"`
	// Resources are those of one of the group's Nodes, which may be long gone.
	Resources *Resources `json:"resources,omitempty"`

	// unknown holds the fields that a later release has added, which must survive a downgrade.
	unknown map[string]json.RawMessage
}

// Policy is how a pool's machines leave.
type Policy struct {
	Drain          v1alpha1.Drain       `json:"drain,omitzero"`
	MaxUnavailable *intstr.IntOrString  `json:"maxUnavailable,omitempty"`
	Paused         bool                 `json:"paused,omitempty"`
	Windows        []v1alpha1.Window    `json:"windows,omitempty"`
	Protection     *v1alpha1.Protection `json:"protection,omitempty"`
	// Resume is the value that the pool's resume annotation had while the pool was in the spec.
	Resume string `json:"resume,omitempty"`
}

// Inherited is what an adopted MD put on its Nodes beyond the pool's. It lasts as long as the adopted class.
type Inherited struct {
	Class string                     `json:"class"`
	Node  machinev1.NodeTemplateSpec `json:"node"`
}

// Leaving describes a group that the spec no longer has.
type Leaving struct {
	// After names the pools that must be ready first.
	After []string `json:"after,omitempty"`
	// Since is when the whole pool was removed, and zero for a dropped zone or fallback.
	Since metav1.Time `json:"since,omitzero"`
	// Size is what the whole pool had then, without Furrow's own surge.
	Size int32 `json:"size,omitempty"`
	// Heir names the successor whose pause and windows the removed pool follows.
	Heir string `json:"heir,omitempty"`
}

// NodeChecks is what Furrow checks on a group's Nodes, and then marks on their Machines.
type NodeChecks struct {
	// After is when the youngest machine was made that served before the checks began. Later ones must be seen in service.
	After metav1.Time `json:"after,omitzero"`
	// Edits counts the edits in place. A Machine's mark says which one its Node was seen with.
	Edits int `json:"edits,omitempty"`
	// Dropped is what those edits have taken out of the template, until no Node can have it any more.
	Dropped Leftovers `json:"dropped,omitzero"`
}

// Blind is a time in which Furrow could not see.
type Blind struct {
	// Until is zero while it lasts.
	Until metav1.Time `json:"until,omitzero"`
}

// Outage is a time in which most Nodes of a zone were not Ready.
type Outage struct {
	Since metav1.Time `json:"since"`
	// WellSince is zero while it lasts.
	WellSince metav1.Time `json:"wellSince,omitzero"`
}

// Avoid is a cooldown.
type Avoid struct {
	MachineType  string                `json:"machineType"`
	CapacityType v1alpha1.CapacityType `json:"capacityType"`
	Until        metav1.Time           `json:"until"`
	// Refusal is the cloud's error, if it was one and not a notice that began the cooldown.
	Refusal string `json:"refusal,omitempty"`
}

// Ran names the machines that a pool last had throughout, and those before them, by a hash of what their VMs were made from.
type Ran struct {
	Last   string `json:"last"`
	Before string `json:"before,omitempty"`
}

// Roll is where a group can go back to.
type Roll struct {
	// Since is the earliest time from which a group deadline counts.
	Since metav1.Time `json:"since"`
	// Class is the last good class, and Node the node template that went with it.
	Class string                     `json:"class,omitempty"`
	Node  machinev1.NodeTemplateSpec `json:"node,omitzero"`
}

// Canary is the trial of a revision on one machine.
type Canary struct {
	Revision string `json:"revision"`
	// Replaces names the old machine, and Moved what ran on it at Since.
	Replaces string      `json:"replaces,omitempty"`
	Moved    []Workload  `json:"moved,omitempty"`
	Since    metav1.Time `json:"since,omitzero"`
	// Machine names the new machine, which has soaked since SoakStart.
	Machine   string      `json:"machine,omitempty"`
	SoakStart metav1.Time `json:"soakStart,omitzero"`
	// Soaked is true once it has soaked well, and only waits for a person's approval.
	Soaked bool `json:"soaked,omitempty"`
	Passed bool `json:"passed,omitempty"`
}

// Workload is the controller of some pods. Its JSON is stored on released objects.
type Workload struct {
	Namespace string    `json:"namespace"`
	UID       types.UID `json:"uid"`
	// Since is when its pods began to move.
	Since time.Time `json:"-"`
	// Until, if set, leaves out the pods that were made from then on.
	Until time.Time `json:"-"`
}

// Halt is why a revision was stopped.
type Halt struct {
	Revision string `json:"revision"`
	// Retry is the value that the pool's retry annotation had at the time.
	Retry   string           `json:"retry,omitempty"`
	Blocker v1alpha1.Blocker `json:"blocker"`
}

// Move replaces one machine. It takes two steps, in either order: the
// destination's replicas are raised, which its Arrivals record, and this
// group's are lowered, which IsLowered records.
type Move struct {
	Machine string `json:"machine"`
	// Destination names an MD, which may be this one.
	Destination string `json:"to"`
	Cause       Cause  `json:"cause"`
	// DeleteFirst says which part of the budget the move holds until its first step.
	DeleteFirst bool `json:"deleteFirst,omitempty"`
	IsLowered   bool `json:"released,omitempty"`
}

// Removal is one machine that goes without a replacement.
type Removal struct {
	Machine string `json:"machine"`
	// IsMade is true once the size has been lowered for it.
	IsMade bool `json:"made,omitempty"`
}

// Resources are what a Node of one machine type has.
type Resources struct {
	MachineType string              `json:"machineType"`
	Capacity    corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
}

// Cause is why a machine leaves.
type Cause string

// The causes that several deciders know. Package moves has the others.
const (
	CauseZones       Cause = "Zones"
	CauseShrink      Cause = "Shrink"
	CauseRemoval     Cause = "Removal"
	CauseCanary      Cause = "Canary"
	CauseHibernation Cause = "Hibernation"
	// CauseRolling is a roll in which Furrow names each machine, and CauseDeleted a deletion that Furrow did not prepare.
	CauseRolling Cause = "Rolling"
	CauseDeleted Cause = "Deleted"
)

// Lasts reports whether Furrow is still blind. The record may be nil.
func (b *Blind) Lasts() bool { return b != nil && b.Until.IsZero() }

// Began returns Since, or zero outside a roll.
func (r *Roll) Began() time.Time { return cmp.Or(r, &Roll{}).Since.Time }

// EndTrial forgets what has been found of the wanted revision, but for a halt.
func (p *Group) EndTrial() { p.Canary, p.Shelved, p.Verified = nil, nil, "" }

// Stamp returns a time as the API server stores it, so that it compares equal once read back.
func Stamp(at time.Time) metav1.Time { return metav1.NewTime(at.UTC().Truncate(time.Second)) }

// Latest returns the last of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Draft returns a copy whose fields, and those of the records it points to, may be set. Maps and lists stay shared.
func (p Group) Draft() Group {
	p.Inherited, p.Leaving, p.Avoid = copyOf(p.Inherited), copyOf(p.Leaving), copyOf(p.Avoid)
	p.Nodes, p.Blind = copyOf(p.Nodes), copyOf(p.Blind)
	p.Roll, p.Canary, p.Halt = copyOf(p.Roll), copyOf(p.Canary), copyOf(p.Halt)
	return p
}

func copyOf[T any](record *T) *T {
	if record == nil {
		return nil
	}
	return new(*record)
}
