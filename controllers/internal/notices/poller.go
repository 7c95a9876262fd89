package notices

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

const (
	// claimWithin is how long a notice about somebody else's Machine stays in the
	// queue: an adoption may be under way, or two Workers may share the queue.
	claimWithin = 10 * time.Minute
	// faultLingers is how long NoticesHealthy keeps showing a failure to handle a message. Without it, the condition would
	// flap with the empty polls between that message's deliveries.
	faultLingers = time.Minute
	// These timeouts keep an API server that hangs from blocking the queue.
	batchTimeout  = time.Minute
	reportTimeout = 10 * time.Second
)

// pauses are the waits after failed polls. The longest is short beside a warning of two minutes.
var pauses = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 15 * time.Second}

// outcome is what became of a message.
type outcome string

const (
	recorded   outcome = "recorded"
	waiting    outcome = "waiting"
	foreign    outcome = "foreign"
	unreadable outcome = "unreadable"
)

// poller moves one Worker's notices from its queue to its Machines.
type poller struct {
	scope
	queue providers.NoticeQueue
	// seesOnlySome is true if an unknown instance may be the Machine of another manager's Worker.
	seesOnlySome bool

	// fault is the last failure to record or acknowledge.
	fault   error
	faultAt time.Time
}

func (p *poller) run(ctx context.Context) {
	backoff := pauses
	for ctx.Err() == nil {
		messages, err := p.queue.Receive(ctx)
		if err != nil {
			logFailure(ctx, err, "Cannot read the queue")
			p.show(ctx, err)
			pause(ctx, backoff.Step())
			continue
		}
		// A message that fails causes no pause, since the messages behind it may be fine.
		backoff, err = pauses, p.handle(ctx, messages)
		logFailure(ctx, err, "Cannot finish with a message")
		p.show(ctx, p.lingering(err))
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func (p *poller) show(ctx context.Context, fault error) {
	if ctx.Err() != nil {
		return // Being stopped is no fault of the queue.
	}
	limited, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	logFailure(ctx, p.report(limited, fault), "Cannot write the NoticesHealthy condition")
}

// lingering returns the fault to show after a batch.
func (p *poller) lingering(err error) error {
	if err != nil || time.Since(p.faultAt) > faultLingers {
		p.fault, p.faultAt = err, time.Now()
	}
	return p.fault
}

// handle records a batch, and only then acknowledges the messages that it has finished with. The queue delivers the
// others again.
func (p *poller) handle(ctx context.Context, messages []providers.NoticeMessage) error {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	var done []providers.NoticeMessage
	var errs []error
	outcomes, machines := map[outcome]int{}, &machineSearch{scope: p.scope}
	for _, message := range messages {
		result, err := p.deliver(ctx, message, machines)
		if err == nil && result != waiting {
			done = append(done, message)
			outcomes[result]++
		}
		errs = append(errs, err)
	}
	if len(done) > 0 {
		if err := p.queue.Acknowledge(ctx, done); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	for _, reason := range []outcome{foreign, unreadable} {
		droppedTotal.WithLabelValues(string(reason)).Add(float64(outcomes[reason]))
	}
	if count := outcomes[unreadable]; count > 0 {
		log.FromContext(ctx).Info("Dropped messages that are not in the cloud's format", "count", count)
	}
	if err := errors.Join(errs...); err != nil {
		const message = "a notice cannot be recorded on its Machine, and stays in the queue; the manager's log has the cause"
		return &providers.QueueError{Reason: v1alpha1.ReasonWriteFailed, Message: message, Cause: err}
	}
	return nil
}

// deliver tries every notice of a message, also after one of them has failed or has to wait.
func (p *poller) deliver(ctx context.Context, message providers.NoticeMessage, machines *machineSearch) (outcome, error) {
	if message.Unreadable {
		return unreadable, nil
	}
	var errs []error
	seen := map[outcome]bool{}
	for _, notice := range message.Notices {
		result, err := p.deliverOne(ctx, notice, message.Sent, machines)
		seen[result], errs = true, append(errs, err)
	}
	for _, result := range []outcome{waiting, recorded} {
		if seen[result] {
			return result, errors.Join(errs...)
		}
	}
	return foreign, errors.Join(errs...)
}

func (p *poller) deliverOne(ctx context.Context, notice providers.Notice, sent time.Time, machines *machineSearch) (outcome, error) {
	if notice.Instance == "" {
		return foreign, nil // An empty instance would match every Machine that has no VM.
	}
	var matches machinev1.MachineList
	if err := p.client.List(ctx, &matches, client.MatchingFields{instanceIndex: notice.Instance}); err != nil {
		return waiting, fmt.Errorf("looking for the Machine of %s: %w", notice.Instance, err)
	}
	for i := range matches.Items {
		machine := &matches.Items[i]
		switch ours, err := p.owns(ctx, machine); {
		case err != nil:
			return waiting, err
		case ours:
			return recorded, p.record(ctx, machine, notice, moreUrgent)
		}
	}
	if (len(matches.Items) > 0 || p.seesOnlySome) && time.Since(sent) < claimWithin {
		return waiting, nil
	}
	if len(matches.Items) > 0 {
		return foreign, nil
	}
	if possible, err := machines.mayAppear(ctx, notice.Instance, sent); possible || err != nil {
		return waiting, err
	}
	return foreign, nil
}
