package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	mcmcrds "github.com/gardener/machine-controller-manager/kubernetes"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
)

// bare runs only etcd and API servers, since a garbage collector that follows every Machine would take the cores.
type bare struct {
	*rig
	host controlplane.Host
	etcd *controlplane.Etcd
}

func (g *rig) startWithStandIn(ctx context.Context) error {
	machines, err := machineCRD()
	if err == nil {
		_, err = g.startBare(ctx, machines)
	}
	if err == nil {
		g.standIn, err = startStandIn(ctx, g)
	}
	return err
}

func (g *rig) startWithModel(ctx context.Context) error {
	b, err := g.startBare(ctx, mcmcrds.MachineCRD)
	if err != nil {
		return err
	}
	// No controller runs that would take the taint not-ready off a new Node.
	if g.target, err = b.startAPIServer(ctx, "target", "--disable-admission-plugins=TaintNodesByCondition"); err != nil {
		return err
	}
	if err := sandbox.Apply(ctx, g.target, config.TargetRBAC()); err != nil {
		return err
	}
	return playModel(ctx, g)
}

func (g *rig) startBare(ctx context.Context, machineCRD []byte) (b bare, err error) {
	b = bare{rig: g, host: controlplane.Host{StateDir: filepath.Join(g.dir, "state"), LogDir: g.dir, Scheme: clientgoscheme.Scheme, OnCrash: g.fail}}
	if b.host.Programs, err = controlplane.FindPrograms(g.program("")); err != nil {
		return b, err
	}
	g.onStop(func() { _ = os.RemoveAll(b.host.StateDir) }) // What is left goes with the run's directory.
	if b.etcd, err = controlplane.StartEtcd(b.host); err != nil {
		return b, err
	}
	g.onStop(b.etcd.Stop)
	if g.cluster, err = b.startAPIServer(ctx, "control", fmt.Sprint("--profiling=", g.profiles != "")); err != nil {
		return b, err
	}
	if err := sandbox.Apply(ctx, g.cluster, mcmcrds.MachineClassCRD, mcmcrds.MachineDeploymentCRD, mcmcrds.MachineSetCRD, machineCRD, config.CRDs(), config.RBAC()); err != nil {
		return b, err
	}
	return b, g.connect(ctx)
}

func (b bare) startAPIServer(ctx context.Context, name string, args ...string) (*controlplane.Cluster, error) {
	host := b.host
	host.APIServerArgs = args
	cluster, err := controlplane.NewCluster(host, b.etcd, name)
	if err != nil {
		return nil, err
	}
	b.onStop(cluster.Stop)
	return cluster, cluster.StartAPIServer(ctx)
}

// machineCRD is MCM's without the status subresource, so that a running Machine costs one write.
func machineCRD() ([]byte, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(mcmcrds.MachineCRD, &crd); err != nil {
		return nil, err
	}
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Subresources = nil
	}
	return yaml.Marshal(crd)
}
