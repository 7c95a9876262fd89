// Package effect names what a pass does to the cluster and says about it. The planner and the keepers of MCM and Secrets all produce these.
package effect

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Write is one change to one object: a creation has no Before, and a deletion no After.
type Write struct {
	Before, After client.Object
	// Routine is true for a write that does no harm if it rests on a stale view.
	Routine bool
	// Locked makes a routine write fail if its object has changed since it was read.
	Locked bool
	// Note is true for a write that only records what has happened, so that status does not depend on it,
	// and no stale cache can make it wrong.
	Note bool
	// Status is true for a write to the object's status.
	Status bool
	// Events are recorded on the Worker once the write has succeeded.
	Events []Event
}

// Event marks a transition.
type Event struct {
	Warning         bool
	Reason, Message string
}

// Problem is the reason and message of a condition.
type Problem struct{ Reason, Message string }

// UserData describes the copy of the user data that one class reads.
type UserData struct {
	Name string
	// Source is zero for the backend's default.
	Source            v1alpha1.UserDataReference
	Labels            map[string]string
	KubernetesVersion string
	NodeLabels        map[string]string
	NodeTaints        []corev1.Taint
	// Outdated is true for a class whose machines are to be replaced. After a restore, its source may be lost.
	Outdated bool
}

// CredentialsName names the copy of a Worker's credentials.
func CredentialsName(worker *v1alpha1.Worker) string { return worker.Name + "-furrow-credentials" }

// KubeconfigName names the copy of a Worker's kubeconfig.
func KubeconfigName(worker *v1alpha1.Worker) string { return worker.Name + "-furrow-kubeconfig" }
