package sandbox

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/internal/sandbox/realnodes"
)

// startNodes starts, in this process, the controllers that give both clusters their nodes, simulated or real.
func (s *Sandbox) startNodes(ctx context.Context) error {
	mgr, err := manager.New(s.Control.Config, manager.Options{
		Scheme:                  s.Control.Client.Scheme(),
		Cache:                   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                 metricsserver.Options{BindAddress: "0"},
		Controller:              ctrlconfig.Controller{SkipNameValidation: ptr.To(true)}, // A test may run several sandboxes.
		GracefulShutdownTimeout: ptr.To(10 * time.Second),
	})
	if err != nil {
		return err
	}
	addNodes := s.addSimulatedNodes
	if s.opts.RealNodes {
		addNodes = s.addRealNodes
	}
	if err := addNodes(ctx, mgr); err != nil {
		return fmt.Errorf("setting up the nodes: %w", err)
	}

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := mgr.Start(s.failure); err != nil {
			s.fail(fmt.Errorf("running the nodes: %w", err))
		}
	}()
	s.onStop(func() { <-stopped })
	return nil
}

// addSimulatedNodes adds the kubelets of both clusters and the runtime for MCM pods.
func (s *Sandbox) addSimulatedNodes(ctx context.Context, mgr manager.Manager) error {
	pods := &mcmpod.Runtime{
		Executable: s.opts.Executable, Furrow: s.furrow, Autoscaler: s.opts.Autoscaler, Control: s.Control, Target: s.Target,
		StateDir: s.Path(stateDir, "pods"), LogDir: s.Path(LogDir),
	}
	s.onStop(pods.Stop)
	if err := s.addKubelets(ctx, mgr, pods); err != nil {
		return err
	}
	return mcmpod.PinToSystemNode(ctx, mgr, s.Control)
}

// addTargetCache adds a cache of a target that is separate.
func (s *Sandbox) addTargetCache(mgr manager.Manager) (cluster.Cluster, error) {
	target, err := cluster.New(s.Target.Config, func(o *cluster.Options) {
		o.Scheme, o.Cache.DefaultTransform = mgr.GetScheme(), cache.TransformStripManagedFields()
	})
	if err != nil {
		return nil, err
	}
	return target, mgr.Add(target)
}

func (s *Sandbox) addKubelets(ctx context.Context, mgr manager.Manager, runtime kubelet.Runtime) error {
	server, err := discovery.NewDiscoveryClientForConfig(s.Target.Config)
	if err != nil {
		return err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return err
	}
	control := &kubelet.Kubelets{Cluster: mgr, Runtime: runtime, Version: version.GitVersion}
	if s.Target == s.Control {
		control.Cloud = mgr.GetCache()
		return control.SetupWithManager(ctx, mgr, "control")
	}

	second, err := s.addTargetCache(mgr)
	if err != nil {
		return err
	}
	target := &kubelet.Kubelets{Cluster: second, Cloud: mgr.GetCache(), Version: version.GitVersion}
	if err := target.SetupWithManager(ctx, mgr, "target"); err != nil {
		return err
	}
	return control.SetupWithManager(ctx, mgr, "control")
}

// waitUntilReady waits until a pod could run in each cluster. The system node loses its not-ready taint
// only when both its kubelet and the controller manager work.
func (s *Sandbox) waitUntilReady(ctx context.Context) error {
	names := []string{kubelet.SystemNode}
	if s.opts.RealNodes {
		names = realnodes.SystemNodes
	}
	for _, c := range s.clusters() {
		for _, name := range names {
			if err := waitFor(ctx, "the node "+name+", whose log is in "+s.Path(LogDir), func(ctx context.Context) bool {
				var node corev1.Node
				return exists(ctx, c, &node, "", name) && len(node.Spec.Taints) == 0 &&
					exists(ctx, c, &corev1.ServiceAccount{}, metav1.NamespaceDefault, "default")
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
