package actuator

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/status"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/paged"
)

// carryOut applies the pass and reports on it, also if applying fails.
func (p *pass) carryOut(ctx context.Context) error {
	if p.decision.Finalizer == decide.AddFinalizer {
		if err := p.editWorker(ctx, func(w *v1alpha1.Worker) { controllerutil.AddFinalizer(w, v1alpha1.Finalizer) }); err != nil {
			return err
		}
	}
	if p.reportsFirst() {
		if err := p.report(ctx, p.planned); err != nil {
			return err
		}
	}
	err := p.apply(ctx)
	if err == nil && p.decision.Finalizer == decide.DropFinalizer {
		return p.editWorker(ctx, func(w *v1alpha1.Worker) { controllerutil.RemoveFinalizer(w, v1alpha1.Finalizer) })
	}
	err = firstReal(err, p.restartMCM(ctx))
	// The history follows the writes, or a manager that keeps dying would record a halt again and again, and never store it.
	if p.askTarget(ctx); !overtaken(err) {
		p.recordHistory(ctx)
	}
	switch {
	case err == nil:
		return p.report(ctx, p.planned)
	case overtaken(err):
		return err // The plan's status assumed its writes. The next pass reports.
	default:
		return firstReal(err, p.report(ctx, status.Of(p.seen, p.decision, err)))
	}
}

// reportsFirst reports whether status goes ahead of the other writes. A pipeline must never see a roll that
// has begun and a status that denies it, nor a Ready that outlasts a long pass, or passes that keep being
// overtaken.
func (p *pass) reportsFirst() bool {
	was, will := &p.seen.Worker.Status, p.planned
	losesReady := status.IsReady(was) && !status.IsReady(will) && p.decision.Finalizer != decide.DropFinalizer
	return status.AnnouncesRoll(was, will) || losesReady
}

// firstReal prefers an error that needs attention to one that only calls for another pass.
func firstReal(errs ...error) (first error) {
	for _, err := range errs {
		if err != nil && (first == nil || overtaken(first) && !overtaken(err)) {
			first = err
		}
	}
	return first
}

func (p *pass) apply(ctx context.Context) error {
	if p.decision.WriteCopies {
		if err := p.keeper.Apply(ctx, p.decision.Sources); err != nil {
			return err
		}
	}
	err := p.write(ctx, p.decision.Before)
	if p.decision.Plan != nil {
		for i := range p.decision.Plan.Pools {
			pool := &p.decision.Plan.Pools[i]
			if poolErr := p.applyPool(ctx, pool); poolErr != nil {
				pool.Fail(poolErr, p.seen.Worker.Status.Pools, p.seen.Now)
				err = firstReal(err, poolErr)
			}
		}
	}
	// Nothing is removed unless all that replaces it is in place.
	if err == nil && p.decision.Plan != nil {
		err = p.write(ctx, p.decision.Plan.Cleanup)
	}
	if err == nil {
		err = p.write(ctx, p.decision.After)
	}
	if err == nil {
		err = p.keeper.Remove(ctx, p.decision.Surplus, !p.seen.Deleting())
	}
	if err == nil {
		err = p.keeper.Unpin(ctx, p.decision.Pinned)
	}
	return err
}

func (p *pass) applyPool(ctx context.Context, pool *plan.Pool) error {
	for _, data := range pool.UserData {
		if err := p.keeper.SyncUserData(ctx, data); err != nil {
			return err
		}
	}
	return p.write(ctx, pool.Writes)
}

// write makes writes in order, and stops at the first that fails.
func (p *pass) write(ctx context.Context, writes []effect.Write) error {
	for _, write := range writes {
		object, verb, err := p.send(ctx, write)
		kind := reflect.TypeOf(object).Elem().Name()
		if err != nil {
			return fmt.Errorf("%s %s %s: %w", verb, kind, object.GetName(), err)
		}
		// The plan keeps the answer until the pass ends, and its long annotations are those of many other objects.
		paged.Share(object)
		log.FromContext(ctx).V(1).Info("Wrote", "verb", verb, "kind", kind, "object", object.GetName())
		for _, event := range write.Events {
			p.event(ctx, event)
		}
	}
	return nil
}

// send makes a write, on the condition that the object is as it was read. So it
// never undoes what an autoscaler or MCM has done since.
func (p *pass) send(ctx context.Context, write effect.Write) (object client.Object, verb string, _ error) {
	c := p.options.Client
	switch {
	case write.Before == nil:
		return write.After, "creating", c.Create(ctx, write.After)
	case write.After == nil:
		preconditions := client.Preconditions{UID: new(write.Before.GetUID())}
		if !write.Routine {
			preconditions.ResourceVersion = new(write.Before.GetResourceVersion())
		}
		victim, _ := write.Before.DeepCopyObject().(client.Object) // Before may be the cache's own.
		return victim, "deleting", client.IgnoreNotFound(c.Delete(ctx, victim, preconditions))
	case write.Status:
		return write.After, "updating", c.Status().Patch(ctx, write.After, kube.LockedPatch(write.Before))
	case write.Routine && !write.Locked:
		return write.After, "updating", client.IgnoreNotFound(c.Patch(ctx, write.After, client.MergeFrom(write.Before)))
	default:
		return write.After, "updating", c.Patch(ctx, write.After, kube.LockedPatch(write.Before))
	}
}

// editWorker changes the Worker's metadata.
func (p *pass) editWorker(ctx context.Context, change func(*v1alpha1.Worker)) error {
	changed := p.seen.Worker.DeepCopy()
	change(changed)
	if err := p.options.Client.Patch(ctx, changed, kube.LockedPatch(p.seen.Worker)); err != nil {
		return fmt.Errorf("updating the Worker's metadata: %w", err)
	}
	p.seen.Worker.ObjectMeta = changed.ObjectMeta
	return nil
}

func (p *pass) event(ctx context.Context, event effect.Event) {
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	p.options.Recorder.Event(p.seen.Worker, kind, event.Reason, event.Message)
	log.FromContext(ctx).Info("Event", "type", kind, "reason", event.Reason, "message", event.Message)
}
