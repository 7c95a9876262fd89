// Package controlplane runs real Kubernetes control planes as child processes on loopback.
package controlplane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// Host is what the control planes of one sandbox have in common.
type Host struct {
	Programs Programs
	// APIServerArgs are added to the command line of each API server.
	APIServerArgs []string
	// StateDir receives keys and data, LogDir one log per process.
	StateDir, LogDir string
	// Scheme is the scheme of each Cluster's Client.
	Scheme *runtime.Scheme
	// OnCrash is told when a process ends unasked.
	OnCrash func(error)
	// NodeNetwork is set if real nodes join. Every process then runs inside it.
	NodeNetwork *NodeNetwork
}

func (h Host) service(name, path string, args ...string) *process.Service {
	service := &process.Service{OnCrash: h.OnCrash, Spec: process.Spec{
		Path: path, Args: args, Log: filepath.Join(h.LogDir, name+".log"),
		Env: []string{"GOGC=200"}, // Processor time is scarcer than memory.
	}}
	if h.NodeNetwork != nil {
		service.Spec.Enter = h.NodeNetwork.Enter
	}
	return service
}

// Cluster is an API server with its controller manager and scheduler.
type Cluster struct {
	// Config and Client are an administrator's. The client is uncached and not rate limited.
	Config *rest.Config
	Client client.WithWatch
	// Kubeconfig is an administrator's, with everything inline. KubeconfigPath is a file that holds it.
	Kubeconfig     []byte
	KubeconfigPath string
	// CA signs the API server's certificate and those of its clients.
	CA *Authority
	// Name is "control" or "target".
	Name string
	// Port is the API server's.
	Port int

	url, dir    string
	nodeNetwork *NodeNetwork
	apiServer   *process.Service
	controllers []*process.Service
}

// NewCluster prepares a cluster's keys and picks its port. It starts nothing.
func NewCluster(host Host, etcd *Etcd, name string) (*Cluster, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: name, Port: port, nodeNetwork: host.NodeNetwork, url: "https://" + process.Address(port), dir: filepath.Join(host.StateDir, name)}
	c.KubeconfigPath = c.path("kubeconfig")
	if err := c.writeCredentials(); err != nil {
		return nil, fmt.Errorf("creating the %s cluster's keys: %w", name, err)
	}
	if c.Config, err = clientcmd.RESTConfigFromKubeConfig(c.Kubeconfig); err != nil {
		return nil, err
	}
	c.Config.QPS = -1
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: host.Scheme}); err != nil {
		return nil, err
	}
	c.apiServer = host.service(name+"-kube-apiserver", host.Programs.APIServer, append(c.apiServerArgs(etcd), host.APIServerArgs...)...)
	c.controllers = []*process.Service{
		host.service(name+"-kube-controller-manager", host.Programs.ControllerManager, c.controllerManagerArgs()...),
		host.service(name+"-kube-scheduler", host.Programs.Scheduler, c.clientArgs()...),
	}
	return c, nil
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeCredentials() (err error) {
	if c.CA, err = newAuthority(namePrefix + c.Name); err != nil {
		return err
	}
	serving, err := c.CA.Serving(c.namesForNodes()...)
	if err != nil {
		return err
	}
	admin, err := c.CA.client("sandbox-admin", "system:masters")
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.Kubeconfig, err = c.kubeconfig(&clientcmdapi.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}, "")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt": c.CA.Cert, "ca.key": c.CA.Key, "serving.crt": serving.Cert, "serving.key": serving.Key,
		"admin.crt": admin.Cert, "admin.key": admin.Key, "token.key": tokenKey, "kubeconfig": c.Kubeconfig,
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) apiServerArgs(etcd *Etcd) []string {
	return append(c.apiServerArgsForNodes(),
		"--secure-port="+strconv.Itoa(c.Port),
		"--etcd-servers="+etcd.URL,
		"--etcd-prefix=/"+c.Name,
		"--cert-dir="+c.dir,
		"--tls-cert-file="+c.path("serving.crt"),
		"--tls-private-key-file="+c.path("serving.key"),
		"--client-ca-file="+c.path("ca.crt"),
		"--service-account-issuer="+c.url,
		"--service-account-key-file="+c.path("token.key"),
		"--service-account-signing-key-file="+c.path("token.key"),
		"--service-cluster-ip-range="+ServiceRange,
		"--enable-bootstrap-token-auth",
		"--allow-privileged",
		"--profiling=false",
	)
}

func (c *Cluster) clientArgs() []string {
	return []string{"--kubeconfig=" + c.KubeconfigPath, "--leader-elect=false", "--secure-port=0"}
}

func (c *Cluster) controllerManagerArgs() []string {
	return append(c.clientArgs(),
		"--controllers=*,token-cleaner-controller,"+c.controllersForNodes(),
		"--service-account-private-key-file="+c.path("token.key"),
		"--root-ca-file="+c.path("ca.crt"),
		"--cluster-signing-cert-file="+c.path("ca.crt"),
		"--cluster-signing-key-file="+c.path("ca.key"),
		"--flex-volume-plugin-dir="+c.path("volume-plugins"), // It creates this directory, by default under /usr.
		"--node-monitor-grace-period=60s",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
	)
}

// StartAPIServer starts the API server and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	probe, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	if err := c.apiServer.Start(); err != nil {
		return err
	}
	var last error
	if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		last = probe.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("waiting for the %s API server: %w (last answer: %v)", c.Name, context.Cause(ctx), last) //nolint:errorlint // The answer may be nil.
	}
	return nil
}

// StartControllers starts the controller manager and the scheduler. Install CRDs first: the garbage
// collector looks for new kinds only every 30 seconds.
func (c *Cluster) StartControllers() error {
	for _, service := range c.controllers {
		if err := service.Start(); err != nil {
			return err
		}
	}
	return nil
}

// Start starts all of a stopped cluster again, with its data and on its port.
func (c *Cluster) Start(ctx context.Context) error {
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.StartControllers()
}

// Stop kills the API server. The controller manager and the scheduler go with it, as they do in a real
// cluster when they lose their leases.
func (c *Cluster) Stop() {
	for _, service := range c.controllers {
		service.Stop(0)
	}
	c.apiServer.Stop(0)
}
