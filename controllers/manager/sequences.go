package manager

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/furrow-dev/furrow/controllers/internal/sequencer"
)

// sequenceMode is the value of --rollout-sequences.
type sequenceMode string

const (
	// grantTurns also competes for the lease of the controller that writes the sequences' status.
	grantTurns sequenceMode = "Grant"
	// followTurns only reads the sequences.
	followTurns sequenceMode = "Follow"
	// noSequences needs no right outside the Workers' namespaces.
	noSequences sequenceMode = "None"
)

func (m *sequenceMode) String() string { return string(*m) }
func (m *sequenceMode) Type() string   { return "mode" }

func (m *sequenceMode) Set(value string) error {
	if *m = sequenceMode(value); *m != grantTurns && *m != followTurns && *m != noSequences {
		return errors.New("must be Grant, Follow or None")
	}
	return nil
}

// sequenceMode follows newManager. A manager for one namespace usually has rights only there.
func (o *options) sequenceMode() sequenceMode {
	switch {
	case o.sequences != "":
		return o.sequences
	case o.workerNamespace != "":
		return noSequences
	default:
		return grantTurns
	}
}

func (o *options) setupSequences(mgr manager.Manager) error {
	if o.sequenceMode() != grantTurns {
		return nil
	}
	return sequencer.Setup(mgr, sequencer.Election{Enabled: o.leaderElect, Namespace: o.leaseNamespace, Retry: leaseRetry})
}
