package upstream

import (
	"context"
	"encoding/json"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	extensionshelper "github.com/gardener/gardener/pkg/api/extensions/v1alpha1/helper"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/utils"
	"github.com/gardener/gardener/pkg/utils/flow"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/sim"
)

const concurrentWrites = 50

type delegateFactory struct{ client client.Client }

// WorkerDelegate implements genericactuator.DelegateFactory.
func (f delegateFactory) WorkerDelegate(_ context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error) {
	if w.Spec.Type == OpenStack {
		return OpenStackDelegate(f.client, w, cluster)
	}
	return delegate{client: f.client, worker: w, cluster: cluster}, nil
}

// delegate does for the simulated cloud what provider-aws does for its own: the
// same names, tags and requests, and the budget split over the zones. It shares
// no code with Furrow's translation, so that a test can compare the two.
type delegate struct {
	client  client.Client
	worker  *extensionsv1alpha1.Worker
	cluster *extensionscontroller.Cluster
}

// GenerateMachineDeployments implements genericactuator.WorkerDelegate.
func (d delegate) GenerateMachineDeployments(context.Context) (all worker.MachineDeployments, err error) {
	for _, pool := range d.worker.Spec.Pools {
		deployments, err := d.deploymentsOf(pool)
		if err != nil {
			return nil, err
		}
		all = append(all, deployments...)
	}
	return all, nil
}

// deploymentsOf returns one for each of the pool's zones, in their order.
func (d delegate) deploymentsOf(pool extensionsv1alpha1.WorkerPool) (deployments worker.MachineDeployments, err error) {
	hash, err := worker.WorkerPoolHash(pool, d.cluster, nil, nil)
	zones := int32(len(pool.Zones))
	for zone := range zones {
		name := fmt.Sprintf("%s-%s-z%d", d.cluster.Shoot.Status.TechnicalID, pool.Name, zone+1)
		deployments = append(deployments, worker.MachineDeployment{
			Name: name, PoolName: pool.Name, ClassName: name + "-" + hash, SecretName: name + "-" + hash,
			Minimum:  worker.DistributeOverZones(zone, pool.Minimum, zones),
			Maximum:  worker.DistributeOverZones(zone, pool.Maximum, zones),
			Priority: pool.Priority,
			Strategy: machinev1.MachineDeploymentStrategy{
				Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
				RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
					MaxSurge:       new(worker.DistributePositiveIntOrPercent(zone, pool.MaxSurge, zones, pool.Maximum)),
					MaxUnavailable: new(worker.DistributePositiveIntOrPercent(zone, pool.MaxUnavailable, zones, pool.Minimum)),
				}},
			},
			Labels: pool.Labels, Annotations: pool.Annotations, Taints: pool.Taints,
			MachineConfiguration:         genericactuator.ReadMachineConfiguration(pool),
			ClusterAutoscalerAnnotations: extensionshelper.GetMachineDeploymentClusterAutoscalerAnnotations(pool.ClusterAutoscaler),
		})
	}
	return deployments, err
}

// DeployMachineClasses implements genericactuator.WorkerDelegate.
func (d delegate) DeployMachineClasses(ctx context.Context) error {
	var secrets, classes []flow.TaskFn
	for _, pool := range d.worker.Spec.Pools {
		userData, err := worker.FetchUserData(ctx, d.client, d.worker.Namespace, pool)
		if err != nil {
			return err
		}
		deployments, err := d.deploymentsOf(pool)
		if err != nil {
			return err
		}
		for i, deployment := range deployments {
			meta := metav1.ObjectMeta{Namespace: d.worker.Namespace, Name: deployment.ClassName}
			secrets = append(secrets, func(ctx context.Context) error { return d.writeSecret(ctx, meta, userData) })
			classes = append(classes, func(ctx context.Context) error { return d.writeClass(ctx, meta, pool, pool.Zones[i]) })
		}
	}
	return flow.Sequential(flow.ParallelN(concurrentWrites, secrets...), flow.ParallelN(concurrentWrites, classes...))(ctx)
}

func (d delegate) writeSecret(ctx context.Context, meta metav1.ObjectMeta, userData []byte) error {
	secret := &corev1.Secret{ObjectMeta: meta}
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, d.client, secret, func() error {
		secret.Labels = map[string]string{constants.GardenerPurpose: constants.GardenPurposeMachineClass}
		secret.Data = map[string][]byte{"userData": userData}
		return nil
	})
	return err
}

func (d delegate) writeClass(ctx context.Context, meta metav1.ObjectMeta, pool extensionsv1alpha1.WorkerPool, zone string) error {
	spec, err := json.Marshal(sim.ProviderSpec{
		Region: d.worker.Spec.Region, Zone: zone, MachineType: pool.MachineType, KubernetesVersion: *pool.KubernetesVersion,
		Image: v1alpha1.MachineImage{Name: pool.MachineImage.Name, Version: pool.MachineImage.Version},
		Tags: utils.MergeStringMaps(pool.Labels, map[string]string{
			sim.ClusterTagPrefix + d.cluster.Shoot.Status.TechnicalID: "1", sim.RoleTagPrefix + "node": "1",
		}),
	})
	if err != nil {
		return err
	}
	class := &machinev1.MachineClass{ObjectMeta: meta}
	_, err = controllerutils.GetAndCreateOrMergePatch(ctx, d.client, class, func() error {
		class.Labels = map[string]string{corev1.LabelTopologyZone: zone}
		class.Provider, class.ProviderSpec = sim.Provider, runtime.RawExtension{Raw: spec}
		class.SecretRef = &corev1.SecretReference{Namespace: meta.Namespace, Name: meta.Name}
		class.CredentialsSecretRef = &d.worker.Spec.SecretRef
		class.NodeTemplate = &machinev1.NodeTemplate{
			Capacity: pool.NodeTemplate.Capacity, InstanceType: pool.MachineType, Region: d.worker.Spec.Region, Zone: zone, Architecture: pool.Architecture,
		}
		return nil
	})
	return err
}

// The simulated cloud has no images to record and nothing to do around an operation.

func (delegate) UpdateMachineImagesStatus(context.Context) error { return nil }
func (delegate) PreReconcileHook(context.Context) error          { return nil }
func (delegate) PostReconcileHook(context.Context) error         { return nil }
func (delegate) PreDeleteHook(context.Context) error             { return nil }
func (delegate) PostDeleteHook(context.Context) error            { return nil }
