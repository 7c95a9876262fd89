package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/Masterminds/semver/v3"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/providers/sim"
)

// pollInterval is shorter than gardenlet's five seconds. Its other two times are kept.
const pollInterval = 500 * time.Millisecond

var machineTypes = []core.MachineType{
	{Name: "small", CPU: resource.MustParse("2"), Memory: resource.MustParse("8Gi")},
	{Name: "medium", CPU: resource.MustParse("4"), Memory: resource.MustParse("16Gi")},
}

// Pool returns a pool of small machines on the image linux 1.0, with Gardener's default budget.
func Pool(name string, minimum, maximum int32, zones ...string) core.Worker {
	return core.Worker{
		Name: name, Minimum: minimum, Maximum: maximum, Zones: zones,
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)), UpdateStrategy: new(core.AutoRollingUpdate),
		Machine: core.Machine{
			Type: "small", Architecture: new(constants.ArchitectureAMD64), Image: &core.ShootMachineImage{Name: "linux", Version: new("1.0")},
		},
	}
}

// Shoot plays gardenlet for one Shoot, as far as its Worker is concerned.
type Shoot struct {
	// Shoot is what the next request is made from. Its name is the Worker's, and its technical ID the namespace.
	*core.Shoot
	// WorkerLabels are put on the Worker when it is created.
	WorkerLabels map[string]string
	// MCMArgs are flags for MCM's manager.
	MCMArgs []string
	// Seed is where the Shoot's control plane runs.
	Seed *Seed

	credentials                   map[string][]byte
	profileConfig, infrastructure *runtime.RawExtension
}

// NewShoot returns a Shoot of type sim whose control plane is in the given namespace. It writes nothing.
func (s *Seed) NewShoot(namespace string, pools ...core.Worker) *Shoot {
	return &Shoot{Seed: s, credentials: map[string][]byte{"token": []byte("first")}, Shoot: &core.Shoot{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Shoot"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "garden-test", Name: "shoot"},
		Spec: core.ShootSpec{
			Region: "north", Kubernetes: core.Kubernetes{Version: "1.34.1"}, Provider: core.Provider{Type: sim.Provider, Workers: pools},
		},
		Status: core.ShootStatus{TechnicalID: namespace},
	}}
}

// WorkerKey returns the namespace and name of the Worker.
func (s *Shoot) WorkerKey() client.ObjectKey {
	return client.ObjectKey{Namespace: s.Status.TechnicalID, Name: s.Name}
}

// SyncCluster writes the Shoot into its Cluster.
func (s *Shoot) SyncCluster(ctx context.Context) error {
	shoot, shootErr := json.Marshal(s.Shoot)
	profile, profileErr := json.Marshal(&core.CloudProfile{
		TypeMeta: metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "CloudProfile"},
		Spec:     core.CloudProfileSpec{Type: s.Spec.Provider.Type, MachineTypes: machineTypes, ProviderConfig: s.profileConfig},
	})
	if err := errors.Join(shootErr, profileErr); err != nil {
		return err
	}
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Status.TechnicalID}}
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.Seed.Client, cluster, func() error {
		cluster.Spec = extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: shoot}, CloudProfile: runtime.RawExtension{Raw: profile}}
		return nil
	})
	return err
}

// Component syncs the Cluster, the user data and the node agents' Secrets, and returns gardenlet's own client for the Worker.
func (s *Shoot) Component(ctx context.Context) (worker.Interface, error) {
	version, err := semver.NewVersion(s.Spec.Kubernetes.Version)
	if err != nil {
		return nil, err
	}
	if err := s.SyncCluster(ctx); err != nil {
		return nil, err
	}
	configs := map[string]*operatingsystemconfig.OperatingSystemConfigs{}
	for _, pool := range s.Spec.Provider.Workers {
		key := operatingsystemconfig.Key(version, nil, &pool, false, nil, nil)
		script := "# " + key + " <<BOOTSTRAP_TOKEN>>\n"
		if s.Seed.Shoots != nil {
			script += "# --join-with-secret=" + s.Status.TechnicalID + "/" + key + "\n"
		}
		userData := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Status.TechnicalID, Name: "osc-result-" + key},
			Data:       map[string][]byte{extensionsv1alpha1.OperatingSystemConfigSecretDataKey: []byte(script)},
		}
		if err := s.Seed.Client.Create(ctx, userData); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
		configs[pool.Name] = &operatingsystemconfig.OperatingSystemConfigs{
			Init: operatingsystemconfig.Data{GardenerNodeAgentSecretName: key, SecretName: &userData.Name},
		}
	}
	if s.Seed.Shoots != nil {
		if err := s.deployAgentSecrets(ctx, configs); err != nil {
			return nil, err
		}
	}
	labelling := interceptor.NewClient(s.Seed.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
			object.SetLabels(s.WorkerLabels)
			return c.Create(ctx, object, opts...)
		},
	})
	return worker.New(logr.Discard(), labelling, &worker.Values{
		Namespace: s.Status.TechnicalID, Name: s.Name, Type: s.Spec.Provider.Type, Region: s.Spec.Region,
		Workers: s.Spec.Provider.Workers, KubernetesVersion: version, MachineTypes: machineTypes, InfrastructureProviderStatus: s.infrastructure,
		WorkerPoolNameToOperatingSystemConfigsMap: configs,
	}, pollInterval, worker.DefaultSevereThreshold, worker.DefaultTimeout), nil
}

// Reconcile asks for the Shoot's pools and waits as gardenlet does. It wakes MCM for a Shoot that is waking up.
func (s *Shoot) Reconcile(ctx context.Context) error {
	component, err := s.Component(ctx)
	if err != nil {
		return err
	}
	if s.Status.IsHibernated && !s.hibernationEnabled() {
		if err := s.DeployMCM(ctx, 1); err != nil {
			return err
		}
	}
	if err := component.Deploy(ctx); err != nil {
		return err
	}
	return s.Await(ctx, component)
}

// Await does gardenlet's waits after a request to reconcile or to restore.
func (s *Shoot) Await(ctx context.Context, component worker.Interface) error {
	if !s.hibernationEnabled() {
		if err := component.WaitUntilWorkerStatusMachineDeploymentsUpdated(ctx); err != nil {
			return err
		}
	}
	if err := component.Wait(ctx); err != nil {
		return err
	}
	s.Status.IsHibernated = s.hibernationEnabled()
	return s.SyncCluster(ctx)
}

// Delete deletes the Worker and waits until it is gone.
func (s *Shoot) Delete(ctx context.Context) error {
	component, err := s.Component(ctx)
	if err != nil {
		return err
	}
	if err := component.Destroy(ctx); err != nil {
		return err
	}
	return component.WaitCleanup(ctx)
}

func (s *Shoot) hibernationEnabled() bool {
	return s.Spec.Hibernation != nil && s.Spec.Hibernation.Enabled != nil && *s.Spec.Hibernation.Enabled
}
