// Package testenv starts a real API server for tests of wiring, with the CRDs of Furrow and MCM installed.
//
//	env, err := testenv.Start(testenv.Options{})
//	Expect(err).NotTo(HaveOccurred())
//	DeferCleanup(env.Stop)
//
// Nothing acts on MCM's objects here. Tests that need machines use test/e2e/framework.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	mcmcrds "github.com/gardener/machine-controller-manager/kubernetes"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// patience is generous because tests share small machines.
const patience = 3 * time.Minute

// Options adds to the default environment. The zero value is a bare API server with the CRDs.
type Options struct {
	// AddToScheme registers further types, beyond those of Kubernetes, MCM and Furrow.
	AddToScheme []func(*runtime.Scheme) error
	// CRDs are installed too.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// CRDPaths are files or directories with further CRDs.
	CRDPaths []string
	// Webhooks are installed too. Env.WebhookInstallOptions then has the address and certificate to serve with.
	Webhooks envtest.WebhookInstallOptions
	// AdmissionPlugins are enabled beside the API server's default ones.
	AdmissionPlugins []string
	// ControllerManager runs kube-controller-manager, without the node lifecycle controller: no kubelet
	// runs, so Nodes keep the status that the test gives them.
	ControllerManager bool
	// NoWatchCache spares the API server some work on each write, for tests that watch nothing.
	NoWatchCache bool
}

// Env is a running API server. Config, KubeConfig, Scheme and AddUser come from the embedded Environment.
type Env struct {
	*envtest.Environment
	// Client is an uncached administrator's client.
	Client client.WithWatch

	dir               string
	controllerManager *process.Process
}

// Start starts etcd and kube-apiserver from the directory that KUBEBUILDER_ASSETS names.
func Start(opts Options) (*Env, error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if assets == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set: run the tests through make, or set it to " +
			"a directory that holds etcd and kube-apiserver, such as bin/ after `make control-plane`")
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, machinev1.AddToScheme, v1alpha1.AddToScheme)
	builder.Register(opts.AddToScheme...)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("building the scheme: %w", err)
	}
	ours, err := manifest.Decode[apiextensionsv1.CustomResourceDefinition](config.CRDs())
	if err != nil {
		return nil, err
	}

	env := &Env{Environment: &envtest.Environment{
		Scheme:                   scheme,
		CRDDirectoryPaths:        opts.CRDPaths,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		WebhookInstallOptions:    opts.Webhooks,
		UseExistingCluster:       ptr.To(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}}
	for _, crd := range slices.Concat(mcmcrds.CRDs, ours, opts.CRDs) {
		env.CRDs = append(env.CRDs, crd.DeepCopy()) // Installing writes to the object.
	}
	env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("watch-cache", strconv.FormatBool(!opts.NoWatchCache))
	for _, plugin := range opts.AdmissionPlugins {
		env.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", plugin)
	}

	if _, err := env.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the API server from %s: %w", assets, err), env.Stop())
	}
	if env.Client, err = client.NewWithWatch(env.Config, client.Options{Scheme: scheme}); err == nil && opts.ControllerManager {
		err = env.startControllerManager(assets)
	}
	if err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return env, nil
}

func (e *Env) startControllerManager(assets string) (err error) {
	if e.dir, err = os.MkdirTemp("", "furrow-testenv-"); err != nil {
		return err
	}
	kubeconfig := filepath.Join(e.dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, e.KubeConfig, 0o600); err != nil {
		return err
	}
	e.controllerManager, err = process.Start(process.Spec{
		Path: filepath.Join(assets, "kube-controller-manager"),
		Args: []string{
			"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0",
			"--controllers=*,-node-lifecycle-controller", "--kube-api-qps=200", "--kube-api-burst=400",
			"--flex-volume-plugin-dir=" + filepath.Join(e.dir, "volume-plugins"), // It creates this, by default under /usr.
		},
		Log: filepath.Join(e.dir, "kube-controller-manager.log"),
	})
	return err
}

// Stop ends every process of the environment and removes its files.
func (e *Env) Stop() error {
	if e.controllerManager != nil {
		e.controllerManager.Kill()
	}
	return errors.Join(e.Environment.Stop(), os.RemoveAll(e.dir))
}
