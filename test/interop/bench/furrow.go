package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// furrow is bin/furrow, with the shipped role and the generic actuator's limits.
type furrow struct{}

func (furrow) String() string { return "furrow" }

func (furrow) kind() client.Object { return &v1alpha1.Worker{} }

func (furrow) account(ctx context.Context, g *rig) ([]byte, error) {
	return g.cluster.ServiceAccountKubeconfig(ctx, "furrow-system", "furrow-manager")
}

func (furrow) command(r *run, kubeconfig, metricsAddress string) (string, []string) {
	return r.program("furrow"), []string{
		"manager", "--kubeconfig=" + kubeconfig, "--metrics-bind-address=" + metricsAddress, "--leader-elect=false",
		fmt.Sprint("--concurrency=", upstream.ConcurrentReconciles),
		fmt.Sprint("--kube-api-qps=", upstream.ClientQPS), fmt.Sprint("--kube-api-burst=", upstream.ClientBurst),
	}
}

func (furrow) stage(ctx context.Context, g *rig, w worker) (submit, error) {
	const userData = "user-data"
	object := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name, Labels: map[string]string{shardLabel: strconv.Itoa(w.shard)}},
		Spec: v1alpha1.WorkerSpec{
			Type: sim.Provider, ClusterID: w.namespace, Region: "north", SecretRef: &v1alpha1.SecretReference{Name: constants.SecretNameCloudProvider},
			MachineController: v1alpha1.MachineController{Mode: v1alpha1.MachineControllerExternal},
		},
	}
	version := ""
	if g.sandbox != nil {
		w.kubeconfig = g.sandbox.NodeKubeconfig
	}
	if w.kubeconfig != nil {
		version, object.Spec.KubeconfigSecretRef = kubernetesVersion, &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret}
		if err := g.putSecret(ctx, w.namespace, sandbox.KubeconfigSecret, sandbox.KubeconfigKey, w.kubeconfig); err != nil {
			return nil, err
		}
	}
	for i, size := range w.pools {
		object.Spec.Pools = append(object.Spec.Pools, v1alpha1.Pool{
			Name: poolName(i), Zones: w.zoneNames(), Minimum: size, Maximum: size,
			KubernetesVersion: version, UserDataSecretRef: &v1alpha1.UserDataReference{Name: userData},
			PoolSettings: v1alpha1.PoolSettings{
				MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: w.image},
				MaxSurge: new(intstr.FromInt32(w.surge)), MaxUnavailable: new(intstr.FromInt32(0)),
			},
		})
	}
	// Like gardenlet's client, it reads the Worker and then creates or patches it.
	return func(ctx context.Context) error {
		stored := &v1alpha1.Worker{}
		if err := g.client.Get(ctx, client.ObjectKeyFromObject(object), stored); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil {
			return g.client.Create(ctx, object)
		}
		patch := client.MergeFrom(stored.DeepCopy())
		stored.Spec.Pools = object.Spec.Pools
		return g.client.Patch(ctx, stored, patch)
	}, g.putSecret(ctx, w.namespace, userData, "userData", []byte("# <<BOOTSTRAP_TOKEN>>\n"))
}
