// Package mcmmain holds the entry points of MCM's two processes, as hidden subcommands of furrow-sandbox.
// Each hands its flags to MCM's own code, which never returns and can run only once in a process.
package mcmmain

import (
	managerapp "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager/app"
	manageroptions "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager/app/options"
	driverapp "github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	driveroptions "github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// Commands returns the subcommands.
func Commands() []*cobra.Command {
	return []*cobra.Command{managerCommand(), driverCommand()}
}

func command(part mcmpod.Part, run func() error) *cobra.Command {
	cmd := &cobra.Command{Use: part.Command(), Hidden: true, Args: cobra.NoArgs}
	pod := cmd.Flags().String("pod", "", "The pod that this process stands for")
	cmd.RunE = func(*cobra.Command, []string) error {
		log.SetLogger(klog.Background())
		klog.InfoS("Starting MCM", "part", part, "pod", *pod)
		return run()
	}
	return cmd
}

func managerCommand() *cobra.Command {
	options := manageroptions.NewMCMServer()
	cmd := command(mcmpod.Manager, func() error { return managerapp.Run(options) })
	options.AddFlags(cmd.Flags())
	return cmd
}

func driverCommand() *cobra.Command {
	options := driveroptions.NewMCServer()
	var kubeconfig string
	cmd := command(mcmpod.Driver, func() error {
		c, err := cloudClient(kubeconfig)
		if err != nil {
			return err
		}
		return driverapp.Run(options, &cloud.Driver{Client: c})
	})
	options.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&kubeconfig, "cloud-kubeconfig", "", "The kubeconfig of the cluster that stores the simulated cloud")
	return cmd
}

// RunDriverInPod runs the simulated cloud's driver as its image does on a real node. It reaches the cloud as the pod's account.
func RunDriverInPod() error {
	options := driveroptions.NewMCServer()
	cmd := command(mcmpod.Driver, func() error {
		c, err := cloudClient("")
		if err != nil {
			return err
		}
		return driverapp.Run(options, &cloud.Driver{Client: c, KeepUserData: true})
	})
	options.AddFlags(cmd.Flags())
	cmd.SilenceUsage = true
	return cmd.Execute()
}

func cloudClient(kubeconfig string) (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	// The cloud is made of two kinds only, so every start of a driver can do without discovery.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	return client.New(config, client.Options{Mapper: mapper})
}
