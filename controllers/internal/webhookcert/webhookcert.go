// Package webhookcert gives a validating webhook a serving certificate that renews itself.
//
// The certificates come from cert-controller. Its own controller is not used, because that caches
// every Secret of the namespace and waits for a kubelet to mount the result. This one needs get and
// update on one Secret and one ValidatingWebhookConfiguration, and serves from memory.
package webhookcert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	checkEvery = 30 * time.Second
	// Helm creates the webhook configuration after the pods, so a first failure is usual.
	retryEvery = 2 * time.Second
)

var errNoCertificate = errors.New("the webhook has no certificate yet")

// Options names the objects that a Rotator maintains. Both must exist.
type Options struct {
	// Secret holds the certificates that all replicas share. It may start out empty.
	Secret types.NamespacedName
	// WebhookConfiguration is the ValidatingWebhookConfiguration that receives the CA bundle.
	WebhookConfiguration string
	// DNSName is the name under which the API server calls, such as service.namespace.svc.
	DNSName string
}

// Rotator is a manager.Runnable. Every replica runs one; optimistic locks settle their races.
type Rotator struct {
	client  client.Client
	opts    Options
	serving atomic.Pointer[tls.Certificate]
}

// New returns a Rotator. The client must not read from a cache.
func New(uncached client.Client, opts Options) *Rotator {
	return &Rotator{client: uncached, opts: opts}
}

// Configure makes a TLS server use the current certificate.
func (r *Rotator) Configure(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return r.serving.Load(), r.Ready(nil)
	}
}

// Ready is a readiness check. It passes once there is a certificate that the API server trusts.
func (r *Rotator) Ready(*http.Request) error {
	if r.serving.Load() == nil {
		return errNoCertificate
	}
	return nil
}

// NeedLeaderElection is false, since every replica serves.
func (r *Rotator) NeedLeaderElection() bool { return false }

// Start keeps the certificate valid and trusted until ctx ends.
func (r *Rotator) Start(ctx context.Context) error {
	for {
		pause := checkEvery
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return r.sync(ctx, time.Now()) })
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot maintain the webhook's certificate")
			pause = retryEvery
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// sync publishes the CA before it serves a certificate signed by it.
func (r *Rotator) sync(ctx context.Context, now time.Time) error {
	// Read first: a replica that then reads an outdated Secret loses the race to write its bundle.
	config := &admissionregistrationv1.ValidatingWebhookConfiguration{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: r.opts.WebhookConfiguration}, config); err != nil {
		return fmt.Errorf("reading ValidatingWebhookConfiguration %s: %w", r.opts.WebhookConfiguration, err)
	}
	secret := &corev1.Secret{}
	if err := r.client.Get(ctx, r.opts.Secret, secret); err != nil {
		return fmt.Errorf("reading Secret %s: %w", r.opts.Secret, err)
	}
	renewed, err := renew(secret, r.opts.DNSName, now)
	if err != nil {
		return fmt.Errorf("issuing a certificate: %w", err)
	}
	if renewed {
		if err := r.client.Update(ctx, secret); err != nil {
			return fmt.Errorf("writing Secret %s: %w", r.opts.Secret, err)
		}
		log.FromContext(ctx).Info("Issued a webhook certificate", "secret", r.opts.Secret)
	}
	if err := r.publish(ctx, config, bundle(secret)); err != nil {
		return fmt.Errorf("writing the CA bundle to %s: %w", r.opts.WebhookConfiguration, err)
	}
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("loading the certificate from Secret %s: %w", r.opts.Secret, err)
	}
	r.serving.Store(&certificate)
	return nil
}

func (r *Rotator) publish(ctx context.Context, config *admissionregistrationv1.ValidatingWebhookConfiguration, bundle []byte) error {
	changed := false
	for i := range config.Webhooks {
		if clientConfig := &config.Webhooks[i].ClientConfig; !bytes.Equal(clientConfig.CABundle, bundle) {
			clientConfig.CABundle, changed = bundle, true
		}
	}
	if !changed {
		return nil
	}
	return r.client.Update(ctx, config)
}
