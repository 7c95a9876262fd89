package v1alpha1

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutSequenceStatus is where the stages stand, and which Workers may roll.
type RolloutSequenceStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, and Reconciling and Stalled while they are true.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// WorkerCounts add up the stages.
	WorkerCounts `json:",inline"`

	// Unplaced is the number of Workers that name the sequence, and that no stage selects.
	// +optional
	Unplaced int32 `json:"unplaced,omitempty"`

	// Stages are in the order of the spec.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Software says how far each image and Kubernetes version has come.
	// +optional
	// +listType=atomic
	Software []SoftwareStatus `json:"software,omitempty"`

	// Retried is the last value of the annotation furrow.dev/retry that was acted on.
	// +optional
	Retried string `json:"retried,omitempty"`
}

// WorkerCounts are numbers of Workers. Each Worker is in Workers, and in one of the others.
type WorkerCounts struct {
	// Workers is the number of Workers that name the sequence and are selected.
	// +optional
	Workers int32 `json:"workers"`
	// UpToDate is the number that have no roll due.
	// +optional
	UpToDate int32 `json:"upToDate"`
	// Rolling is the number that roll in their turn, or go back.
	// +optional
	Rolling int32 `json:"rolling"`
	// Waiting is the number whose roll waits, for the sequence or for a hold of their own.
	// +optional
	Waiting int32 `json:"waiting"`
	// Halted is the number with a halted pool.
	// +optional
	Halted int32 `json:"halted"`
	// Inactive is the number that are hibernated, suspended or being deleted. Nobody waits for them.
	// +optional
	Inactive int32 `json:"inactive"`
}

// StageStatus is where one stage stands.
type StageStatus struct {
	// Name is the stage's name.
	Name string `json:"name"`

	WorkerCounts `json:",inline"`

	// MaxConcurrent is how many of its Workers may roll at once.
	// +optional
	MaxConcurrent int32 `json:"maxConcurrent"`
	// LongestTurn names, as namespace/name, the Worker that asked first among those with a turn.
	// +optional
	LongestTurn string `json:"longestTurn,omitempty"`
	// Members are its Workers, sorted.
	// +optional
	// +listType=atomic
	Members []MemberID `json:"members,omitempty"`
	// Turns are those of the Workers that may roll now, sorted.
	// +optional
	// +listType=atomic
	Turns []Turn `json:"turns,omitempty"`
}

// MemberID stands for a Worker in a sequence's status, which has no room for a thousand names. Its form may change.
type MemberID string

// Turn is one Worker's permission to roll, for one of its tickets. Its form may change.
type Turn string

// Software is an image and a Kubernetes version: what a sequence hands from stage to stage.
type Software struct {
	// Image is the image's name. An id differs by region, so it stands here only for an image without a name.
	// +optional
	Image string `json:"image,omitempty"`
	// Version is the image's version, or the id of an image that has a name and no version.
	// +optional
	Version string `json:"version,omitempty"`
	// KubernetesVersion is the kubelet's version.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
}

// SoftwareOf returns the software of machines with this image and Kubernetes version.
func SoftwareOf(image MachineImage, kubernetesVersion string) Software {
	if image.Name != "" {
		image.Version = cmp.Or(image.Version, image.ID)
	}
	return Software{Image: cmp.Or(image.Name, image.ID), Version: image.Version, KubernetesVersion: strings.TrimPrefix(kubernetesVersion, "v")}
}

// String names the software in a message.
func (s Software) String() string {
	name := strings.TrimSpace("image " + s.Image + " " + s.Version)
	if s.KubernetesVersion != "" {
		name += " with Kubernetes " + s.KubernetesVersion
	}
	return name
}

// SoftwareStatus says how far some software has come.
type SoftwareStatus struct {
	Software `json:",inline"`

	// Halt closes the sequence for this software.
	// +optional
	Halt *SequenceHalt `json:"halt,omitempty"`
	// Trials list the stages in which it runs, has run or is about to. The last stage has none, since nobody waits for it.
	// +optional
	// +listType=atomic
	Trials []Trial `json:"trials,omitempty"`
}

// SequenceHalt is a pool's halt as its sequence remembers it. It ends when that pool runs the software, or with `furrow retry`.
type SequenceHalt struct {
	// Stage is the Worker's stage.
	Stage string `json:"stage"`
	// Worker names the Worker, as namespace/name.
	Worker string `json:"worker"`
	// Pool names the pool.
	Pool string `json:"pool"`
	// Since is when the sequence learned of the halt.
	Since metav1.Time `json:"since"`
}

// Trial says how some software fares in one stage.
type Trial struct {
	// Stage is the stage's name.
	Stage string `json:"stage"`
	// State is Arriving, Soaking or Passed.
	State TrialState `json:"state"`
	// Worker names, as namespace/name, a Worker that the next stage waits for.
	// +optional
	Worker string `json:"worker,omitempty"`
	// Since is when the soak began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Until is when the soak ends.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// TrialState says how far some software has come in one stage.
type TrialState string

// The states of a trial.
const (
	// TrialArriving means that a pool of the stage wants the software, and does not run it well yet.
	TrialArriving TrialState = "Arriving"
	// TrialSoaking means that every pool of the stage that wants it runs it.
	TrialSoaking TrialState = "Soaking"
	// TrialPassed means that the next stage may have it.
	TrialPassed TrialState = "Passed"
)

// PoolSequenceStatus is what a pool tells its Worker's sequence.
type PoolSequenceStatus struct {
	// State says what the pool asks of the sequence.
	State SequenceState `json:"state"`
	// Software is the wanted one.
	Software Software `json:"software"`
	// Changing is true while some machines have other software, or would be made with it.
	// +optional
	Changing bool `json:"changing,omitempty"`
	// RunningSince is since when all the pool's machines have the wanted software, and most of them serve.
	// +optional
	RunningSince *metav1.Time `json:"runningSince,omitempty"`
}

// SequenceState says what a pool asks of its sequence.
type SequenceState string

// The states of a pool in a sequence.
const (
	// SequenceSettled has no roll due.
	SequenceSettled SequenceState = "Settled"
	// SequenceHeld could not use a turn now: it has a hold of its own, or no machine to roll.
	SequenceHeld SequenceState = "Held"
	// SequenceWaiting waits only for the sequence.
	SequenceWaiting SequenceState = "Waiting"
	// SequenceRolling uses its Worker's turn.
	SequenceRolling SequenceState = "Rolling"
	// SequenceReturning goes back to what it ran before, which needs no turn.
	SequenceReturning SequenceState = "Returning"
	// SequenceHalted has halted.
	SequenceHalted SequenceState = "Halted"
)

// AsksForTurn reports whether a pool in this state wants its Worker to have a turn.
func (s SequenceState) AsksForTurn() bool { return s == SequenceWaiting || s == SequenceRolling }
