package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

const (
	// answerWithin is below the webhook's timeoutSeconds, so that a slow answer still gets its Event.
	answerWithin = 4 * time.Second
	attempts     = 4
)

// request is an eviction as far as the guard cares.
type request struct {
	pod types.NamespacedName
	// uid is the precondition, if there is one.
	uid    types.UID
	dryRun bool
	own    bool
}

// Handle answers one eviction. It refuses only with 429, since drainers give up on anything else.
func (g *guard) Handle(ctx context.Context, raw admission.Request) admission.Response {
	// The server cancels requests in flight when it shuts down, which would turn holds into evictions.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.patience)
	defer cancel()

	req, err := read(raw)
	var d decide.Decision
	if err == nil {
		d, err = g.answer(ctx, req)
	}
	if err != nil {
		d = g.failOpen(ctx, req, err)
	}
	if !req.dryRun {
		countEviction(d)
	}
	if !d.Refuse {
		return admission.Allowed("")
	}
	// No retryAfterSeconds: client-go would retry unseen, and hide the message from kubectl's user.
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: d.Message,
	}}}
}

// read takes policy/v1 and v1beta1, whose fields are the same. On an error it returns what it knows.
func read(raw admission.Request) (request, error) {
	req := request{pod: types.NamespacedName{Namespace: raw.Namespace, Name: raw.Name}, dryRun: ptr.Deref(raw.DryRun, false)}
	if raw.Resource.Resource != "pods" || raw.SubResource != "eviction" || req.pod.Namespace == "" || req.pod.Name == "" {
		return request{}, fmt.Errorf("the request is for %.40q/%.40q and not a pod's eviction", raw.Resource.Resource, raw.SubResource)
	}
	var eviction policyv1.Eviction
	if err := json.Unmarshal(raw.Object.Raw, &eviction); err != nil {
		return req, fmt.Errorf("reading the eviction: %w", err)
	}
	_, req.own = eviction.Annotations[decide.AnnotationHold]
	if options := eviction.DeleteOptions; options != nil {
		req.dryRun = req.dryRun || len(options.DryRun) > 0
		if options.Preconditions != nil {
			req.uid = ptr.Deref(options.Preconditions.UID, "")
		}
	}
	return req, nil
}

func (g *guard) answer(ctx context.Context, req request) (decide.Decision, error) {
	if req.own {
		// Counting this as a drainer's retry would keep an aborted drain alive.
		return decide.Decision{Reason: decide.EvictedByGuard}, nil
	}
	if err := g.view.WaitUntilReady(ctx); err != nil {
		return decide.Decision{}, err
	}
	pod := g.view.Pod(req.pod)
	for attempt := 1; ; attempt++ {
		// What the view misses, or shows as not Ready, may have begun to serve a moment ago.
		if attempt > 1 || pod == nil || !decide.Ready(pod) || req.misses(pod) {
			var err error
			if pod, err = g.view.FreshPod(ctx, req.pod); err != nil {
				return decide.Decision{}, err
			}
		}
		if pod == nil || req.misses(pod) {
			return decide.Decision{Reason: decide.NotServing}, nil
		}
		d, err := g.answerFor(ctx, req, pod)
		switch {
		case !apierrors.IsConflict(err):
			return d, err
		case attempt == attempts:
			// Somebody else writes the pod, probably another replica. The drainer's retry will tell.
			return d, nil
		}
	}
}

func (r request) misses(pod *corev1.Pod) bool { return r.uid != "" && r.uid != pod.UID }

func (g *guard) answerFor(ctx context.Context, req request, pod *corev1.Pod) (decide.Decision, error) {
	s, err := g.view.Observe(ctx, pod)
	if err != nil {
		return decide.Decision{}, err
	}
	s.Now, s.Asked = g.clock.Now(), true
	d := g.settings.Decide(s)
	if req.dryRun {
		return d, nil
	}
	if faults := decide.Faults(s); len(faults) > 0 && decide.Cordoned(s.Node) && decide.Replicated(pod) {
		g.announce(s, decide.InvalidAnnotation, strings.Join(faults, ". "))
	}
	err = g.carryOut(ctx, s, d)
	if err != nil && !apierrors.IsConflict(err) && d.Action == decide.Record && !d.Announce {
		// Only the note of this retry was lost. The hold stands, and its timeouts need no write.
		log.FromContext(ctx).Error(err, "Cannot note a retry")
		return d, nil
	}
	return d, err
}

func (g *guard) failOpen(ctx context.Context, req request, err error) decide.Decision {
	if apierrors.IsNotFound(err) {
		return decide.Decision{Reason: decide.NotServing}
	}
	log.FromContext(ctx).Error(err, "Letting an eviction pass unprotected")
	if req.pod.Name != "" && !req.dryRun {
		pod := g.view.Pod(req.pod)
		if pod == nil {
			pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: req.pod.Namespace, Name: req.pod.Name}}
		}
		g.announce(decide.Situation{Pod: pod}, decide.GuardError, decide.Unprotected+err.Error())
	}
	return decide.Decision{Reason: decide.GuardError}
}
