// Package manager assembles Furrow's controllers into a command. A backend that
// lives out of tree builds its own manager with it.
package manager

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/admission"
	"github.com/furrow-dev/furrow/controllers/internal/metrics"
	"github.com/furrow-dev/furrow/controllers/internal/notices"
	"github.com/furrow-dev/furrow/controllers/internal/shard"
	"github.com/furrow-dev/furrow/controllers/internal/worker"
	"github.com/furrow-dev/furrow/providers"
)

// leaseRetry bounds a handover: a standby tries for the lease every 1 to 2.2 times this.
const leaseRetry = time.Second

// maxVerbosity is the last level at which client-go logs no bodies, and so no Secret's content.
const maxVerbosity = 7

// gcPercent is half of Go's default. The heap is mostly the cache, and garbage need not grow as large.
const gcPercent = 50

// NewCommand returns the command that runs the manager with the given backends.
func NewCommand(backends ...providers.Backend) *cobra.Command {
	o := &options{}
	cmd := &cobra.Command{
		Use:     "manager",
		Short:   "Run the manager, which reconciles Workers",
		Example: "  furrow manager --kubeconfig /tmp/furrow/manager-kubeconfig",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.Level(-min(o.verbosity, maxVerbosity))}))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(gcPercent)
			}
			return o.run(cmd.Context(), providers.NewRegistry(backends...))
		},
	}
	o.addFlags(cmd.Flags())
	return cmd
}

func (o *options) run(ctx context.Context, backends providers.Registry) error {
	if o.concurrency < 1 {
		return fmt.Errorf("--concurrency must be at least 1, not %d", o.concurrency)
	}
	if err := o.loadConfig(backends); err != nil {
		return err
	}
	config, err := o.connect()
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	seen := &outages{}
	config.Wrap(seen.wrap)
	mgr, err := o.newManager(config)
	if err != nil {
		return err
	}
	if o.leaderElect {
		seen.inherit(ctx, mgr.GetAPIReader(), client.ObjectKey{Namespace: o.leaseNamespace, Name: o.leaseName})
	}
	recorder, err := newRecorder(ctx, mgr)
	if err != nil {
		return err
	}
	err = errors.Join(
		worker.Setup(mgr, actuator.Options{
			Backends: backends, Recorder: recorder, RecoveredAt: seen.recoveredAt, MachineController: o.config.MachineController, Autoscaler: o.config.autoscaler(),
			NoSequences: o.sequenceMode() == noSequences,
		}, o.concurrency),
		o.setupSequences(mgr),
		o.clusterAPI.setup(mgr, backends),
		notices.Setup(ctx, mgr, backends, o.config.Notices),
		o.gardener.setup(mgr, backends, o.leaseNamespace),
		o.webhook.setup(mgr, admission.Options{Backends: backends, Namespace: o.workerNamespace}),
		metrics.Setup(mgr),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// connect also settles the manager's own namespace, and the lease's.
func (o *options) connect() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst, config.UserAgent = o.qps, o.burst, "furrow"
	o.ownNamespace, _, err = loader.Namespace()
	o.leaseNamespace = cmp.Or(o.leaseNamespace, o.ownNamespace)
	return config, err
}

func (o *options) newManager(config *rest.Config) (manager.Manager, error) {
	selector, err := labels.Parse(o.labelSelector)
	if err != nil {
		return nil, fmt.Errorf("reading --watch-label-selector: %w", err)
	}
	namespace, selector, err := o.clusterAPI.scope(o.namespace, selector)
	if err != nil {
		return nil, err
	}
	o.workerNamespace, o.config.Notices.SeesOnlySome = namespace, namespace != "" || !selector.Empty()
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), machinev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	caching := worker.Cache(selector)
	newCache := cache.New
	if namespace != "" {
		caching.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	} else if !selector.Empty() {
		newCache = shard.Cache(selector)
	}
	if err := o.clusterAPI.register(scheme, &caching); err != nil {
		return nil, err
	}
	if err := o.gardener.prepare(scheme, &caching, selector); err != nil {
		return nil, err
	}
	lease := "furrow-manager"
	if scope := o.namespace + " " + selector.String(); scope != " " {
		lease += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(scope)))
	}
	server, err := o.webhook.build(config, o.ownNamespace)
	if err != nil {
		return nil, err
	}
	o.leaseName = cmp.Or(o.leaseName, lease)
	return manager.New(config, manager.Options{
		Scheme:                        scheme,
		Cache:                         caching,
		NewCache:                      newCache,
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:        o.probeAddress,
		PprofBindAddress:              o.pprofAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              o.leaseName,
		LeaderElectionNamespace:       o.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		RetryPeriod:                   new(leaseRetry),
		WebhookServer:                 server,
	})
}

// newRecorder has room for a roll's Events. The stock one drops all but 25 an object, and then one in five minutes.
func newRecorder(ctx context.Context, mgr manager.Manager) (record.EventRecorder, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 500, QPS: 1}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	return broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: "furrow"}), nil
}
