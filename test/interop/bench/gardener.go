package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// actuatorCommand makes this program the generic actuator, so that both contenders are processes of their own.
const actuatorCommand = "generic-actuator"

// gardener is Gardener's worker controller and generic actuator, driven by gardenlet's client.
type gardener struct{}

func (gardener) String() string { return "gardener" }

func (gardener) kind() client.Object { return &extensionsv1alpha1.Worker{} }

// account is a ServiceAccount like Furrow's, so that the API server gives both the same priority.
func (gardener) account(ctx context.Context, g *rig) ([]byte, error) {
	const name = "extension-provider-sim"
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: name}},
		},
	} {
		if err := g.client.Create(ctx, object); err != nil {
			return nil, err
		}
	}
	return g.cluster.ServiceAccountKubeconfig(ctx, name, name)
}

func (gardener) command(r *run, kubeconfig, metricsAddress string) (string, []string) {
	return r.executable, []string{actuatorCommand, kubeconfig, metricsAddress}
}

func (gardener) stage(ctx context.Context, g *rig, w worker) (submit, error) {
	shoot := g.seed.NewShoot(w.namespace)
	shoot.Name, shoot.Spec.Kubernetes.Version = w.name, kubernetesVersion
	for i, size := range w.pools {
		pool := upstream.Pool(poolName(i), size, size, w.zoneNames()...)
		pool.Machine.Image.Version, pool.MaxSurge = &w.image, new(intstr.FromInt32(w.surge))
		shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, pool)
	}
	component, err := shoot.Component(ctx)
	if err != nil {
		return nil, err
	}
	return component.Deploy, nil
}

func serveGenericActuator(ctx context.Context) error {
	if len(os.Args) != 4 {
		return errors.New(actuatorCommand + " takes a kubeconfig and an address for metrics")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[2])
	if err != nil {
		return err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: kubernetes.SeedScheme})
	if err != nil {
		return err
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	stop, err := (&upstream.Seed{Config: config, Client: c, MetricsAddress: os.Args[3]}).StartActuator(ctx, logger, "sim")
	if err != nil {
		return err
	}
	<-ctx.Done()
	return stop()
}
