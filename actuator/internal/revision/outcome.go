package revision

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Outcome is how a revision has fared. The values are stored in the history.
type Outcome string

// The outcomes.
const (
	// InProgress is wanted, and not yet on every machine.
	InProgress Outcome = "InProgress"
	// InPlace has been on every machine of its pool.
	InPlace Outcome = "InPlace"
	// NewMachinesOnly has reached no running machine, since the pool rolls only on a trigger.
	NewMachinesOnly Outcome = "NewMachinesOnly"
	// Halted has failed.
	Halted Outcome = "Halted"
	// Superseded was replaced by another edit, or lost its pool, before it was in place.
	Superseded Outcome = "Superseded"
	// Unreadable stands for an entry of the history that someone has damaged.
	Unreadable Outcome = "Unreadable"
)

// Evidence is what was known of the machine that halted a roll. Its JSON is stored in the history.
type Evidence struct {
	At         metav1.Time            `json:"at"`
	Reason     v1alpha1.BlockerReason `json:"reason"`
	Message    string                 `json:"message"`
	Machine    string                 `json:"machine,omitempty"`
	ProviderID string                 `json:"providerID,omitempty"`
	Node       string                 `json:"node,omitempty"`
	// LastWord is the Node's on why it is not Ready, or else MCM's on the machine, which quotes the cloud.
	LastWord string `json:"lastWord,omitempty"`
}
