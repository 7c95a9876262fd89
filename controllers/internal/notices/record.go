package notices

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/providers"
)

var annotations = map[providers.NoticeKind]string{
	providers.NoticeInterruption: v1alpha1.AnnotationNoticeInterruption,
	providers.NoticeRebalance:    v1alpha1.AnnotationNoticeRebalance,
	providers.NoticeMaintenance:  v1alpha1.AnnotationNoticeMaintenance,
}

var errNotServed = errors.New("the Worker is suspended or gone")

// scope reads and writes on behalf of one Worker.
type scope struct {
	client   client.Client
	uncached client.Reader
	worker   client.ObjectKey
	uid      types.UID
}

// supersedes tells whether a notice's time should replace the one on record.
type supersedes func(kind providers.NoticeKind, notice, recorded time.Time) bool

// moreUrgent keeps the earliest deadline and the latest hint, so that the order of delivery does not count.
func moreUrgent(kind providers.NoticeKind, notice, recorded time.Time) bool {
	if kind == providers.NoticeRebalance {
		return notice.After(recorded)
	}
	return notice.Before(recorded)
}

// never keeps the recorded time. It serves notices whose time is only a guess, which each restart of the manager would
// make anew.
func never(providers.NoticeKind, time.Time, time.Time) bool { return false }

// record returns nil once the Machine holds the notice or a better one, or is gone.
func (s scope) record(ctx context.Context, cached *machinev1.Machine, notice providers.Notice, wins supersedes) error {
	key, at := annotations[notice.Kind], notice.Time.UTC().Truncate(time.Second)
	if key == "" {
		return fmt.Errorf("the backend sent a notice of the unknown kind %q", notice.Kind)
	}
	// Notices are rare, and an acknowledgement cannot be taken back, so nothing here trusts the cache.
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var machine machinev1.Machine
		if err := s.uncached.Get(ctx, client.ObjectKeyFromObject(cached), &machine); err != nil || machine.UID != cached.UID {
			return client.IgnoreNotFound(err)
		}
		if recorded, err := time.Parse(time.RFC3339, machine.Annotations[key]); err == nil && !wins(notice.Kind, at, recorded) {
			return nil
		}
		if _, err := s.served(ctx, s.uncached); err != nil {
			return err
		}
		patch := kube.LockedPatch(machine.DeepCopy())
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, at.Format(time.RFC3339))
		if err := s.client.Patch(ctx, &machine, patch); err != nil {
			return client.IgnoreNotFound(err)
		}
		noticesTotal.WithLabelValues(strings.ToLower(string(notice.Kind))).Inc()
		log.FromContext(ctx).Info("Recorded a notice", "machine", machine.Name, "kind", notice.Kind, "time", at)
		return nil
	})
}

// served returns the Worker, unless nothing may be written for it.
func (s scope) served(ctx context.Context, reader client.Reader) (*v1alpha1.Worker, error) {
	var worker v1alpha1.Worker
	if err := reader.Get(ctx, s.worker, &worker); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the Worker: %w", err)
	}
	if worker.UID != s.uid || worker.Spec.Suspend {
		return nil, errNotServed
	}
	return &worker, nil
}

// report sets NoticesHealthy. Fault is nil for a queue that works.
func (s scope) report(ctx context.Context, fault error) error {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionNoticesHealthy, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReceiving, Message: "the queue is being read",
	}
	if fault != nil {
		condition.Status, condition.Reason = metav1.ConditionFalse, v1alpha1.ReasonQueueUnavailable
		condition.Message = "the queue cannot be read; the manager's log has the cause"
	}
	if known, ok := errors.AsType[*providers.QueueError](fault); ok {
		condition.Reason, condition.Message = known.Reason, known.Message
	}
	return s.editConditions(ctx, func(worker *v1alpha1.Worker) bool {
		condition.ObservedGeneration = worker.Generation
		return meta.SetStatusCondition(&worker.Status.Conditions, condition)
	})
}

// withdrawReport removes the condition from a Worker without a queue.
func (s scope) withdrawReport(ctx context.Context) error {
	return s.editConditions(ctx, func(worker *v1alpha1.Worker) bool {
		return meta.RemoveStatusCondition(&worker.Status.Conditions, v1alpha1.ConditionNoticesHealthy)
	})
}

// editConditions writes only on a change. The patch is locked, since it replaces the actuator's conditions too.
func (s scope) editConditions(ctx context.Context, edit func(*v1alpha1.Worker) (changed bool)) error {
	var reader client.Reader = s.client
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		worker, err := s.served(ctx, reader)
		if err != nil {
			return err
		}
		reader = s.uncached
		patch := kube.LockedPatch(worker.DeepCopy())
		if !edit(worker) {
			return nil
		}
		return s.client.Status().Patch(ctx, worker, patch)
	})
	if errors.Is(err, errNotServed) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
