package manager

import (
	"github.com/spf13/pflag"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/controllers/internal/notices"
)

// options are the flags of the manager.
type options struct {
	kubeconfig, configFile       string
	namespace, labelSelector     string
	leaderElect                  bool
	leaseName, leaseNamespace    string
	metricsAddress, probeAddress string
	pprofAddress                 string
	concurrency, verbosity       int
	qps                          float32
	burst                        int
	sequences                    sequenceMode

	// ownNamespace is where the manager runs. workerNamespace is where its Workers are, or empty.
	ownNamespace, workerNamespace string

	config     config
	webhook    webhookServer
	clusterAPI clusterAPIDoor
	gardener   gardenerDoor
}

// config is the file that --config names.
type config struct {
	// MachineController shapes the pods of Managed MCMs.
	MachineController actuator.MachineControllerOptions `json:"machineController,omitzero"`
	// Autoscaler shapes the pods of Managed autoscalers.
	Autoscaler actuator.AutoscalerOptions `json:"autoscaler,omitzero"`
	// Notices says which taints are notices, and where the clouds' queues are.
	Notices notices.Options `json:"notices,omitzero"`
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "Path to a kubeconfig (default: KUBECONFIG, ~/.kube/config, the pod's ServiceAccount)")
	flags.StringVar(&o.configFile, "config", "", "Path to the configuration file, with images and pod template patches for MCM and the autoscaler")
	flags.StringVar(&o.namespace, "namespace", "", "Serve only the Workers of this namespace (default: all)")
	flags.StringVar(&o.labelSelector, "watch-label-selector", "", "Serve only the Workers with these labels; each selector has a lease of its own")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Act only while holding the lease")
	flags.StringVar(&o.leaseName, "leader-election-id", "", "Name of the lease (default: furrow-manager, with a suffix for a namespace or selector)")
	flags.StringVar(&o.leaseNamespace, "leader-election-namespace", "", "Namespace of the lease (default: that of the kubeconfig or pod)")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", "Address of /metrics, or 0 for none")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", "0", "Address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Address of /debug/pprof, or 0 for none; it has no authentication, so keep it on loopback")
	flags.Var(&o.sequences, "rollout-sequences", "Grant the turns of RolloutSequences, only Follow them, or use None (default: Grant, and None with --namespace)")
	flags.IntVar(&o.concurrency, "concurrency", 32, "How many Workers are reconciled at once")
	flags.Float32Var(&o.qps, "kube-api-qps", -1, "Requests a second to the API server; below 0 leaves it to the server's priority and fairness")
	flags.IntVar(&o.burst, "kube-api-burst", 130, "Requests that may exceed --kube-api-qps in a burst")
	flags.IntVarP(&o.verbosity, "v", "v", 0, "Log verbosity, at most 7; 1 shows every write")
	o.webhook.addFlags(flags)
	o.clusterAPI.addFlags(flags)
	o.gardener.addFlags(flags)
}
