// Package guard is the drain guard: a webhook on evictions that gets a Deployment's replacement pod
// Ready first, and a controller that sees every such hold to its end.
//
// All state is on the held pod and every write is optimistically locked, so replicas need no leader.
package guard

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
	"github.com/furrow-dev/furrow/controllers/guard/internal/view"
)

const (
	// name is also that of the chart's objects. A cluster has one guard, so it is fixed.
	name        = "furrow-guard"
	webhookPath = "/evictions"
	workers     = 4
)

// options are the guard's settings.
type options struct {
	// HoldTimeout bounds the wait for a replacement to become Ready.
	HoldTimeout time.Duration
	// RoomTimeout bounds the wait for a replacement to be created and given a node.
	RoomTimeout time.Duration
	// Linger is the default of the annotation furrow.dev/linger.
	Linger time.Duration
}

// validate returns an error that names each setting that is out of range.
func (o options) validate() error {
	var errs []error
	if o.HoldTimeout <= 0 {
		errs = append(errs, fmt.Errorf("hold-timeout must be above 0s, not %s", o.HoldTimeout))
	}
	if o.RoomTimeout <= 0 {
		errs = append(errs, fmt.Errorf("room-timeout must be above 0s, not %s", o.RoomTimeout))
	}
	if o.Linger < 0 || o.Linger > decide.MaxLinger {
		errs = append(errs, fmt.Errorf("linger must be from 0s to %s, not %s", decide.MaxLinger, o.Linger))
	}
	return errors.Join(errs...)
}

type guard struct {
	settings decide.Settings
	api      kubernetes.Interface
	view     *view.View
	events   events.EventRecorder
	clock    clock.PassiveClock
	// patience bounds the work on one eviction.
	patience time.Duration
}

func newGuard(mgr manager.Manager, opts options) (*guard, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	config.QPS = -1 // A drain asks for all pods at once, and a throttled hold is no hold.
	api, err := kubernetes.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating the guard's client: %w", err)
	}
	cluster, err := view.New(api)
	if err != nil {
		return nil, fmt.Errorf("creating the guard's informers: %w", err)
	}
	return &guard{
		settings: decide.Settings(opts), api: api, view: cluster, events: mgr.GetEventRecorder(name),
		clock: clock.RealClock{}, patience: answerWithin,
	}, nil
}

// addTo adds the webhook, the controller and a readiness check to a manager.
func (g *guard) addTo(mgr manager.Manager) error {
	// A recovered panic would be a denial. A broken connection fails open.
	mgr.GetWebhookServer().Register(webhookPath, &admission.Webhook{Handler: g, RecoverPanic: ptr.To(false)})
	marked := predicate.NewPredicateFuncs(func(pod client.Object) bool { return decide.Marked(pod.(*corev1.Pod)) })
	return errors.Join(
		mgr.Add(g.view),
		mgr.Add(census{g}),
		mgr.AddReadyzCheck("guard", g.view.Ready),
		builder.ControllerManagedBy(mgr).Named("guard").
			WithOptions(controller.Options{
				NeedLeaderElection:      ptr.To(false),
				MaxConcurrentReconciles: workers,
				RateLimiter:             retryPace(),
			}).
			WatchesRawSource(&source.Informer{
				Informer:   g.view.PodInformer(),
				Handler:    &handler.EnqueueRequestForObject{},
				Predicates: []predicate.Predicate{marked},
			}).
			Complete(g),
	)
}
