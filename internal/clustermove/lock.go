package clustermove

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A run holds a Lease in the source. One that cannot renew it gives up well before another takes it over.
const (
	leaseDuration = time.Minute
	renewDeadline = 40 * time.Second
	renewInterval = 5 * time.Second
)

// These annotations on the Lease let a run on the same machine see at once whether the holder lives.
const (
	annotationProcess      = "clusterapi.furrow.dev/process"
	annotationProcessTable = "clusterapi.furrow.dev/process-table"
)

// lock returns a context that ends if the Lease is lost. The Lease is in kube-system, since the Clusters' namespace may
// be deleted before the move is over.
func (m *Move) lock(ctx context.Context) (_ context.Context, unlock func(), _ error) {
	host, _ := os.Hostname() // It only helps a person to find the process.
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: "furrow-move-" + m.Namespace,
			Annotations: map[string]string{annotationProcess: strconv.Itoa(os.Getpid()), annotationProcessTable: processTable()},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(fmt.Sprintf("process %d on %s", os.Getpid(), host)), LeaseDurationSeconds: new(int32(leaseDuration.Seconds())),
		},
	}
	for {
		err := m.Source.client.Create(ctx, lease)
		if err == nil {
			break
		}
		if !apierrors.IsAlreadyExists(err) {
			return ctx, nil, m.Source.failed("creating", lease, err)
		}
		if err := m.clearAbandoned(ctx, lease.Name); err != nil {
			return ctx, nil, err
		}
	}
	held, lose := context.WithCancelCause(ctx)
	go m.renew(held, lease.DeepCopy(), lose)
	return held, func() {
		lose(nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewInterval)
		defer cancel()
		_ = m.Source.delete(ctx, lease) // The next run takes over a Lease that is left.
	}, nil
}

// clearAbandoned deletes the Lease of a run that has died, and refuses if that run lives. It times the Lease by its own
// clock, since the holder's may differ.
func (m *Move) clearAbandoned(ctx context.Context, name string) error {
	seen, err := find[coordinationv1.Lease](ctx, m.Source, metav1.NamespaceSystem, name)
	if seen == nil {
		return err
	}
	holder := ptr.Deref(seen.Spec.HolderIdentity, "an unknown process")
	taken := fmt.Errorf("another `furrow move` is at work on namespace %s, as %s, and holds the source's Lease %s/%s", m.Namespace, holder, seen.Namespace, name)
	if process, err := strconv.Atoi(seen.Annotations[annotationProcess]); err == nil && processTable() != "" && seen.Annotations[annotationProcessTable] == processTable() {
		if !errors.Is(syscall.Kill(process, 0), syscall.ESRCH) {
			return taken
		}
	} else {
		duration := time.Duration(ptr.Deref(seen.Spec.LeaseDurationSeconds, int32(leaseDuration.Seconds()))) * time.Second
		expiry := time.Now().Add(duration)
		if err := m.await(ctx, func() (string, error) {
			switch now, err := find[coordinationv1.Lease](ctx, m.Source, seen.Namespace, name); {
			case now != nil && now.ResourceVersion != seen.ResourceVersion:
				return "", taken
			case now == nil || time.Now().After(expiry):
				return "", err
			default:
				return fmt.Sprintf("the Lease of an earlier run, %s, to expire within %s", holder, duration), nil
			}
		}); err != nil {
			return err
		}
	}
	err = m.Source.client.Delete(ctx, seen, client.Preconditions{UID: &seen.UID, ResourceVersion: &seen.ResourceVersion})
	if apierrors.IsConflict(err) {
		return taken
	}
	return m.Source.failed("deleting", seen, client.IgnoreNotFound(err))
}

func (m *Move) renew(ctx context.Context, lease *coordinationv1.Lease, lose context.CancelCauseFunc) {
	lost := fmt.Errorf("lost the source's Lease %s/%s", lease.Namespace, lease.Name)
	deadline := time.AfterFunc(renewDeadline, func() { lose(lost) })
	defer deadline.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewInterval):
		}
		sent := time.Now()
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"renewTime":%q}}`, lease.UID, sent.UTC().Format(metav1.RFC3339Micro))
		switch err := m.Source.client.Patch(ctx, lease, client.RawPatch(types.MergePatchType, patch)); {
		case err == nil:
			deadline.Reset(renewDeadline - time.Since(sent))
		case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsInvalid(err):
			lose(lost)
		}
	}
}
