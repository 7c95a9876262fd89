// Package translate turns Gardener's Worker into a Furrow Worker, called the inner Worker. All of it is pure.
package translate

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// roleTag is the role tag that Gardener gives every VM.
const roleTag = "node"

const (
	// AnnotationLink marks an inner Worker, and holds the UID of Gardener's Worker.
	AnnotationLink = "gardener.furrow.dev/worker-uid"
	// AccessSecret holds Furrow's kubeconfig for the Shoot.
	AccessSecret = "shoot-access-furrow"
)

// Backend is a backend that can translate what only its cloud's provider extension understands.
type Backend interface {
	providers.Backend
	providers.GardenerTranslator
}

// Result is the translation of Gardener's Worker.
type Result struct {
	// Inner is the Furrow Worker, without defaults.
	Inner *v1alpha1.Worker
	// ProviderStatus becomes status.providerStatus of Gardener's Worker.
	ProviderStatus *runtime.RawExtension
}

// Refusal is an error that lists the fields of Gardener's Worker that Furrow cannot honour.
type Refusal struct{ Fields field.ErrorList }

func (r *Refusal) Error() string { return r.Fields.ToAggregate().Error() }

// OwnersFault reports whether the Shoot's owner wrote one of the fields, and so can correct it.
func (r *Refusal) OwnersFault() bool {
	return slices.ContainsFunc(r.Fields, func(err *field.Error) bool { return err.Type != field.ErrorTypeInternal })
}

// Worker translates Gardener's Worker. MachineDeployments that exist keep their names.
func Worker(worker *extensionsv1alpha1.Worker, c Cluster, backend Backend, running Running) (Result, error) {
	profile, err := c.cloudProfile()
	if err != nil {
		return Result{}, err
	}
	inner, errs := translateWorker(worker, c)
	source := providers.GardenerSource{Worker: worker, Shoot: c.Shoot, CloudProfile: profile, Stored: running.pools}
	for i, from := range worker.Spec.Pools {
		path := field.NewPath("spec", "pools").Index(i)
		pool, poolErrs := translatePool(from, path)
		errs = slices.Concat(errs, poolErrs, applySettings(inner, &pool, path))
		source.Pools = append(source.Pools, pool)
	}
	completed, cloudErrs := backend.TranslateGardener(source)
	if errs = append(errs, cloudErrs...); len(errs) > 0 {
		return Result{}, &Refusal{errs}
	}

	inner.Spec.ProviderConfig = completed.ProviderConfig
	for i, from := range worker.Spec.Pools {
		pool := completed.Pools[i].Pool
		pool.Rollout.Mode, pool.Rollout.Trigger = v1alpha1.RolloutOnTrigger, running.trigger(*from.NodeAgentSecretName, completed.Pools[i])
		pool.Rollout.ForwardOnly = running.outlivesAgent(&pool)
		pool.NodeTemplate = nodeTemplate(from.NodeTemplate, completed.Pools[i].NodeTemplate)
		place(&pool, inner.Spec, running.Placements[pool.Name], completed.Pools[i].Suffixes)
		inner.Spec.Pools = append(inner.Spec.Pools, pool)
	}
	if errs := backend.Validate(WithDefaults(inner)); len(errs) > 0 {
		return Result{}, &Refusal{errs}
	}
	return Result{Inner: inner, ProviderStatus: completed.ProviderStatus}, nil
}

func translateWorker(worker *extensionsv1alpha1.Worker, c Cluster) (*v1alpha1.Worker, field.ErrorList) {
	var errs field.ErrorList
	spec := field.NewPath("spec")
	if c.Shoot.Status.TechnicalID == "" {
		errs = append(errs, field.InternalError(field.NewPath("shoot", "status", "technicalID"), errors.New("the Cluster does not have it")))
	}
	if cmp.Or(worker.Spec.SecretRef.Namespace, worker.Namespace) != worker.Namespace {
		errs = append(errs, field.Forbidden(spec.Child("secretRef", "namespace"), "the credentials must be in the Worker's own namespace"))
	}
	if worker.Spec.ProviderConfig != nil {
		errs = append(errs, field.Forbidden(spec.Child("providerConfig"), "only a pool may have one"))
	}
	var access *v1alpha1.KubeconfigReference
	if c.Reachable {
		access = &v1alpha1.KubeconfigReference{Name: AccessSecret, Key: "kubeconfig"}
	}
	return &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: worker.Namespace,
			Name:      worker.Name,
			// A manager may select Workers by label, and the same manager must serve both.
			Labels:      maps.Clone(worker.Labels),
			Annotations: map[string]string{AnnotationLink: string(worker.UID)},
		},
		Spec: v1alpha1.WorkerSpec{
			Type:      worker.Spec.Type,
			ClusterID: c.Shoot.Status.TechnicalID,
			OwnerTag:  roleTag,
			Region:    worker.Spec.Region,
			SecretRef: &v1alpha1.SecretReference{Name: v1alpha1.ObjectName(worker.Spec.SecretRef.Name)},
			MachineController: v1alpha1.MachineController{
				Mode: v1alpha1.MachineControllerExternal, DeploymentName: constants.DeploymentNameMachineControllerManager,
			},
			KubeconfigSecretRef: access,
			Hibernated:          c.WantsHibernation(),
			// Deleting the inner Worker by hand must keep the machines. The door changes this when Gardener's Worker is deleted.
			DeletionPolicy: v1alpha1.DeletionPolicyOrphan,
		},
	}, errs
}

// nodeTemplate lays each template over the one before, resource by resource.
func nodeTemplate(layers ...*extensionsv1alpha1.NodeTemplate) *v1alpha1.NodeTemplate {
	capacity, virtual := corev1.ResourceList{}, corev1.ResourceList{}
	for _, layer := range layers {
		if layer != nil {
			maps.Copy(capacity, layer.Capacity)
			maps.Copy(virtual, layer.VirtualCapacity)
		}
	}
	if len(capacity)+len(virtual) == 0 {
		return nil
	}
	return &v1alpha1.NodeTemplate{Capacity: capacity, VirtualCapacity: virtual}
}

// WithDefaults returns a copy of an inner Worker that has its defaults.
func WithDefaults(worker *v1alpha1.Worker) *v1alpha1.Worker {
	worker = worker.DeepCopy()
	worker.Default()
	return worker
}
