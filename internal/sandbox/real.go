package sandbox

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/sandbox/realnodes"
)

// realWorld is what only a sandbox with real nodes has.
type realWorld struct {
	assets     realnodes.Assets
	hypervisor *hypervisor.Hypervisor
	// version is that of the control plane and of the nodes.
	version string
	nodes   map[*controlplane.Cluster]*realnodes.Nodes
}

// RealNodes returns the nodes of the cluster that a Worker's VMs join. The sandbox must have real nodes.
func (s *Sandbox) RealNodes() *realnodes.Nodes { return s.real.nodes[s.Target] }

// BesideAPIServers places a program where the API servers reach it on loopback, as they must a webhook.
func (s *Sandbox) BesideAPIServers(spec process.Spec) process.Spec {
	if s.real != nil {
		spec.Enter = s.real.hypervisor.Network.Enter
	}
	return spec
}

// DialBesideAPIServers connects to a port of such a program.
func (s *Sandbox) DialBesideAPIServers(port int) (net.Conn, error) {
	if s.real != nil {
		return s.real.hypervisor.Network.Dial(port)
	}
	return net.Dial("tcp", process.Address(port))
}

// startHypervisor comes before every process, so that a machine that cannot run real nodes says so at once.
func (s *Sandbox) startHypervisor(ctx context.Context, programs controlplane.Programs) error {
	assets, err := realnodes.FindAssets(s.opts.Executable)
	if err != nil {
		return err
	}
	host, err := hypervisor.Start(ctx, hypervisor.Config{Layers: []string{assets.Guest, assets.Tree}, StateDir: s.Path(stateDir), Executable: s.opts.Executable})
	if err != nil {
		return err
	}
	s.onStop(func() {
		if err := host.Stop(); err != nil {
			log.Log.Error(err, "Stopping the VMs")
		}
	})
	version, err := exec.CommandContext(ctx, programs.APIServer, "--version").Output()
	if err != nil {
		return fmt.Errorf("asking %s for its version: %w", programs.APIServer, err)
	}
	s.real = &realWorld{
		assets: assets, hypervisor: host, nodes: map[*controlplane.Cluster]*realnodes.Nodes{},
		version: strings.TrimSpace(strings.TrimPrefix(string(version), "Kubernetes ")),
	}
	return nil
}

// nodeNetwork is nil with simulated nodes.
func (s *Sandbox) nodeNetwork() *controlplane.NodeNetwork {
	if s.real == nil {
		return nil
	}
	return &controlplane.NodeNetwork{Address: hypervisor.Gateway, Enter: s.real.hypervisor.Network.Enter}
}

// exposeAPIServers makes the kubeconfigs work from the host.
func (s *Sandbox) exposeAPIServers() error {
	if s.real == nil {
		return nil
	}
	for _, c := range s.clusters() {
		if err := s.real.hypervisor.Network.Expose(c.Port); err != nil {
			return err
		}
	}
	return nil
}

// addRealNodes prepares each cluster for kubeadm, and adds the controllers that boot its nodes.
func (s *Sandbox) addRealNodes(ctx context.Context, mgr manager.Manager) error {
	internet, err := s.startInternet()
	if err != nil {
		return err
	}
	if err := Apply(ctx, s.Control, realnodes.CloudAccess); err != nil {
		return err
	}
	for _, plane := range s.clusters() {
		nodes := &realnodes.Nodes{
			Plane: plane, Cluster: mgr, Hypervisor: s.real.hypervisor, Internet: internet,
			APIServerPorts: []int{s.Control.Port, s.Target.Port}, LogDir: s.Path(LogDir), OnCrash: s.fail,
		}
		if plane == s.Target {
			nodes.Cloud = mgr
		}
		if plane != s.Control {
			if nodes.Cluster, err = s.addTargetCache(mgr); err != nil {
				return err
			}
		}
		if nodes.Kubeadm, err = realnodes.NewKubeadm(plane, s.real.version); err != nil {
			return err
		}
		if err := Apply(ctx, plane, nodes.Kubeadm.Manifests); err != nil {
			return err
		}
		if err := nodes.SetupWithManager(mgr); err != nil {
			return err
		}
		s.real.nodes[plane] = nodes
	}
	return nil
}

func (s *Sandbox) startInternet() (*realnodes.Internet, error) {
	internet, err := realnodes.NewInternet(s.real.assets, s.Control.CA, s.real.version)
	if err != nil {
		return nil, err
	}
	listener, err := s.real.hypervisor.Network.Listen(443)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := internet.Serve(listener); err != nil {
			s.fail(fmt.Errorf("serving the nodes' images: %w", err))
		}
	}()
	return internet, nil
}
