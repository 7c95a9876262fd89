package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"os"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// GuardComponent names `furrow guard`.
const GuardComponent = "guard"

const (
	// guardName is the guard's namespace here, and its ServiceAccount and webhook configuration in the chart.
	guardName = "furrow-guard"
	// guardHost is a name for loopback, because the guard's certificate cannot be for an address.
	guardHost = "localhost"
)

var guardComponent = component{
	name:   GuardComponent,
	wanted: func(o Options) bool { return !o.NoGuard },
	setup:  []func(context.Context, *Sandbox) ([]string, error){installGuard, routeGuard},
	ready: func(ctx context.Context, s *Sandbox) error {
		return waitFor(ctx, "the guard", func(ctx context.Context) bool { return s.GuardReady(ctx) == nil })
	},
}

// installGuard applies the chart's roles, Secret and webhook to the target, and runs the guard under them.
func installGuard(ctx context.Context, s *Sandbox) ([]string, error) {
	if err := s.Target.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guardName}}); err != nil {
		return nil, err
	}
	if err := Apply(ctx, s.Target, config.Guard()); err != nil {
		return nil, err
	}
	kubeconfig, err := s.Target.ServiceAccountKubeconfig(ctx, guardName, guardName)
	if err != nil {
		return nil, err
	}
	path := s.Path(stateDir, "guard-kubeconfig")
	return []string{"--kubeconfig", path}, os.WriteFile(path, kubeconfig, 0o600)
}

// routeGuard points the webhook at loopback, since nothing here implements Services.
func routeGuard(ctx context.Context, s *Sandbox) ([]string, error) {
	var webhook, metrics, probes int
	for _, port := range []*int{&webhook, &metrics, &probes} {
		var err error
		if *port, err = process.FreePort(); err != nil {
			return nil, err
		}
	}
	s.GuardMetrics, s.guardProbes = process.Address(metrics), process.Address(probes)

	var hooks admissionregistrationv1.ValidatingWebhookConfiguration
	if err := s.Target.Client.Get(ctx, client.ObjectKey{Name: guardName}, &hooks); err != nil {
		return nil, err
	}
	route := &hooks.Webhooks[0].ClientConfig
	route.URL, route.Service = new(fmt.Sprintf("https://%s:%d%s", guardHost, webhook, *route.Service.Path)), nil
	return []string{
		"--webhook-dns-name", guardHost, "--webhook-bind-address", process.Address(webhook),
		"--metrics-bind-address", s.GuardMetrics, "--health-probe-bind-address", s.guardProbes,
	}, s.Target.Client.Update(ctx, &hooks)
}

// GuardReady runs the guard's readiness probe.
func (s *Sandbox) GuardReady(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.guardProbes+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the guard's readiness probe answers %s", response.Status)
	}
	return nil
}
