package providers

import (
	"context"
	"fmt"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// NoticeSource is a backend whose cloud announces, through a queue, that it will take or disturb a VM.
type NoticeSource interface {
	// QueueName returns the queue that a Worker names, or nothing.
	QueueName(worker *v1alpha1.Worker) string
	// OpenQueue returns a reader of that queue, without calling the cloud yet.
	OpenQueue(request QueueRequest) (NoticeQueue, error)
}

// QueueRequest is all that a backend may use to reach a queue. In particular,
// it never falls back on the manager's own cloud identity.
type QueueRequest struct {
	// Name and Region come from the Worker, and must not decide which server is called beyond the cloud's own.
	Name, Region string
	// Credentials are the data of the Worker's Secret.
	Credentials map[string][]byte
	// Endpoint replaces the cloud's own. It comes from the manager's configuration, and is usually empty.
	Endpoint string
}

// NoticeQueue delivers each message at least once, in any order, until it is
// acknowledged. One goroutine uses it. Its errors should be QueueErrors.
type NoticeQueue interface {
	// Receive waits a while for messages, and may return none.
	Receive(ctx context.Context) ([]NoticeMessage, error)
	// Acknowledge removes some of the messages that the last Receive returned.
	Acknowledge(ctx context.Context, messages []NoticeMessage) error
}

// NoticeMessage is one delivery from a queue.
type NoticeMessage struct {
	// Receipt is what the queue needs to acknowledge it.
	Receipt string
	// Sent is when it entered the queue.
	Sent time.Time
	// Notices is empty for a message about something else, and for an unreadable one.
	Notices []Notice
	// Unreadable is true for a message that is not in the cloud's format.
	Unreadable bool
}

// NoticeKind is what a cloud announces.
type NoticeKind string

// The kinds of notice.
const (
	// NoticeInterruption says that the cloud takes the VM at the notice's time.
	NoticeInterruption NoticeKind = "Interruption"
	// NoticeRebalance says that the VM has been at risk since the notice's time.
	NoticeRebalance NoticeKind = "Rebalance"
	// NoticeMaintenance says that work on the VM's host starts at the notice's time.
	NoticeMaintenance NoticeKind = "Maintenance"
)

// Notice is one announcement about one VM.
type Notice struct {
	Kind NoticeKind
	// Instance is what follows the last slash in the providerID of the VM's Machine.
	Instance string
	Time     time.Time
}

// QueueError is a failure of a queue, as the Worker's NoticesHealthy condition shows it.
type QueueError struct {
	// Reason is v1alpha1.ReasonQueueMissing, ReasonQueueRefused or ReasonQueueUnavailable.
	Reason string
	// Message is the same each time for the same fault, and holds nothing of the credentials.
	Message string
	// Cause is only logged. It may be nil.
	Cause error
}

// Error implements error.
func (e *QueueError) Error() string {
	if e.Cause == nil {
		return e.Message
	}
	return fmt.Sprintf("%s: %v", e.Message, e.Cause)
}

// Unwrap returns the cause.
func (e *QueueError) Unwrap() error { return e.Cause }
