package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/crddeployer"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/gardener/resourcemanager"
	"github.com/gardener/gardener/pkg/controller/tokenrequestor"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

// ShootAPI is the API server that a seed's nodes join, as its administrator.
type ShootAPI struct {
	Config *rest.Config
	Client client.Client
}

// StartResourceManager runs Gardener's token requestor for all Shoots, and applies their ManagedResources, until the context ends.
func (s *Seed) StartResourceManager(ctx context.Context) error {
	definitions, err := crddeployer.New(s.Client, []string{resourcemanager.CRD}, false)
	if err != nil {
		return err
	}
	if err := component.OpWait(definitions).Deploy(ctx); err != nil {
		return fmt.Errorf("installing the CRD of ManagedResources: %w", err)
	}
	mgr, err := manager.New(s.Config, manager.Options{
		Scheme: s.Client.Scheme(), Logger: logr.Discard(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	requestor := &tokenrequestor.Reconciler{TargetClient: s.Shoots.Client, CAData: s.Shoots.Config.CAData, Classes: []string{resourcesv1alpha1.ResourceManagerClassShoot}}
	if err := requestor.AddToManager(mgr, mgr, mgr); err != nil {
		return err
	}
	if err := builder.ControllerManagedBy(mgr).For(&resourcesv1alpha1.ManagedResource{}).Complete(reconcile.AsReconciler(s.Client, applier{s})); err != nil {
		return err
	}
	go func() { _ = mgr.Start(ctx) }() // A story notices if this ends.
	return nil
}

// applier stands in for the controller of ManagedResources. The real one would delete one Shoot's objects, which all Shoots share here.
type applier struct{ *Seed }

// slowness lets the token come before the role, as it may in a seed.
const slowness = 2 * time.Second

func (a applier) Reconcile(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) (reconcile.Result, error) {
	if wait := time.Until(resource.CreationTimestamp.Add(slowness)); wait > 0 || len(resource.Status.Conditions) > 0 {
		return reconcile.Result{RequeueAfter: max(wait, 0)}, nil
	}
	secret := &corev1.Secret{}
	if err := a.Client.Get(ctx, client.ObjectKey{Namespace: resource.Namespace, Name: resource.Spec.SecretRefs[0].Name}, secret); err != nil {
		return reconcile.Result{}, err
	}
	objects, err := manifest.Decode[unstructured.Unstructured](slices.Concat(slices.Collect(maps.Values(secret.Data))...))
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, object := range objects {
		if err := a.Shoots.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return reconcile.Result{}, err
		}
	}
	now := metav1.Now()
	resource.Status.Conditions = []core.Condition{{Type: resourcesv1alpha1.ResourcesApplied, Status: core.ConditionTrue, LastTransitionTime: now, LastUpdateTime: now}}
	return reconcile.Result{}, a.Client.Status().Update(ctx, resource)
}

// deployAccess writes gardenlet's own kubeconfig for the Shoot. Its account gets no role here.
func (s *Shoot) deployAccess(ctx context.Context) error {
	const name = constants.SecretNameGardenerInternal
	cluster := clientcmdv1.Cluster{Server: s.Seed.Shoots.Config.Host, CertificateAuthorityData: s.Seed.Shoots.Config.CAData}
	return gardenerutils.NewShootAccessSecret(name, s.Status.TechnicalID).WithNameOverride(name).
		WithKubeconfig(kubernetesutils.NewKubeconfig(s.Status.TechnicalID, cluster, clientcmdv1.AuthInfo{})).Reconcile(ctx, s.Seed.Client)
}

// deployAgentSecrets leaves the Shoot with just the node agents' Secrets of its present pools. gardenlet
// does that before it asks for the Worker. They are in the Shoot's own namespace, since all Shoots share kube-system here.
func (s *Shoot) deployAgentSecrets(ctx context.Context, configs map[string]*operatingsystemconfig.OperatingSystemConfigs) error {
	c, namespace, ofAgents := s.Seed.Shoots.Client, s.Status.TechnicalID, client.MatchingLabels{constants.GardenRole: constants.GardenRoleOperatingSystemConfig}
	if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	var wanted []string
	for _, config := range configs {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: config.Init.GardenerNodeAgentSecretName, Labels: ofAgents}}
		if err := c.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		wanted = append(wanted, secret.Name)
	}
	var secrets corev1.SecretList
	err := c.List(ctx, &secrets, client.InNamespace(namespace), ofAgents)
	for i := range secrets.Items {
		if err == nil && !slices.Contains(wanted, secrets.Items[i].Name) {
			err = c.Delete(ctx, &secrets.Items[i])
		}
	}
	return err
}
