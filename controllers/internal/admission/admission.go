// Package admission holds the manager's validating webhooks, and keeps its admission policies.
// config/webhook/webhooks.yaml says which requests reach the webhooks.
package admission

import (
	"context"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/providers"
)

// readTimeout is below the API server's timeout for any of the webhooks, so that a slow read still gets an answer out.
var readTimeout = 4 * time.Second

// Options configure the webhooks.
type Options struct {
	Backends providers.Registry
	// Namespace is the only one that the manager may read, or empty.
	Namespace string
}

// Setup adds the webhooks to a manager's server. They read past the cache: only
// the leader has one, and it stops before the last requests are answered.
func Setup(mgr manager.Manager, options Options) {
	reader := paged.Reader(mgr.GetAPIReader())
	deletions := deletions{reader: reader, namespace: options.Namespace}
	for path, hook := range map[string]*admission.Webhook{
		"/workers": admission.WithValidator[*v1alpha1.Worker](mgr.GetScheme(), workers{reader: reader, backends: options.Backends}),
		"/crds":    {Handler: admission.HandlerFunc(deletions.ofCRD)},
	} {
		mgr.GetWebhookServer().Register(path, surviveShutdown(hook))
	}
}

// surviveShutdown keeps a stopping manager from failing a request.
func surviveShutdown(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A kept connection would stay with this pod after it has left the Service. The API
		// server does not repeat a request that it sent just as that connection closed.
		w.Header().Set("Connection", "close")
		// The server waits for requests in flight, but cancels their contexts at once.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), readTimeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
