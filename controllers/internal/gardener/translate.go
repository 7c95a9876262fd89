package gardener

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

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

type translation struct {
	inner          *v1alpha1.Worker
	providerStatus *runtime.RawExtension
}

func (p *pass) translate(existing placements) (translation, error) {
	return translate(p.worker, p.cluster, p.cloud, existing)
}

// translate returns the inner Worker for Gardener's, without defaults. It is pure.
func translate(worker *extensionsv1alpha1.Worker, c cluster, cloud cloud, existing placements) (translation, error) {
	profile, err := c.cloudProfile()
	if err != nil {
		return translation{}, err
	}
	inner, errs := translateWorker(worker, c)
	source := providers.GardenerSource{Worker: worker, Shoot: c.shoot, CloudProfile: profile}
	for i, from := range worker.Spec.Pools {
		pool, poolErrs := translatePool(from, field.NewPath("spec", "pools").Index(i))
		source.Pools, errs = append(source.Pools, pool), append(errs, poolErrs...)
	}
	completed, cloudErrs := cloud.TranslateGardener(source)
	if errs = append(errs, cloudErrs...); len(errs) > 0 {
		return translation{}, refusal(errs)
	}

	inner.Spec.ProviderConfig = completed.ProviderConfig
	for i, from := range worker.Spec.Pools {
		pool := completed.Pools[i].Pool
		pool.Rollout = v1alpha1.Rollout{Mode: v1alpha1.RolloutOnTrigger, Trigger: trigger(*from.NodeAgentSecretName, completed.Pools[i].RollsOn)}
		pool.NodeTemplate = nodeTemplate(from.NodeTemplate, completed.Pools[i].NodeTemplate)
		place(&pool, inner.Spec, existing[pool.Name])
		inner.Spec.Pools = append(inner.Spec.Pools, pool)
	}
	if errs := cloud.Validate(withDefaults(inner)); len(errs) > 0 {
		return translation{}, refusal(errs)
	}
	return translation{inner: inner, providerStatus: completed.ProviderStatus}, nil
}

func translateWorker(worker *extensionsv1alpha1.Worker, c cluster) (*v1alpha1.Worker, field.ErrorList) {
	var errs field.ErrorList
	spec := field.NewPath("spec")
	if c.shoot.Status.TechnicalID == "" {
		errs = append(errs, field.InternalError(field.NewPath("shoot", "status", "technicalID"), errors.New("the Cluster does not have it")))
	}
	if cmp.Or(worker.Spec.SecretRef.Namespace, worker.Namespace) != worker.Namespace {
		errs = append(errs, field.Forbidden(spec.Child("secretRef", "namespace"), "the credentials must be in the Worker's own namespace"))
	}
	if worker.Spec.ProviderConfig != nil {
		errs = append(errs, field.Forbidden(spec.Child("providerConfig"), "only a pool may have one"))
	}
	return &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: worker.Namespace,
			Name:      worker.Name,
			// The same labels put both Workers in the share of the same manager.
			Labels:      maps.Clone(worker.Labels),
			Annotations: map[string]string{annotationLink: string(worker.UID)},
		},
		Spec: v1alpha1.WorkerSpec{
			Type:      worker.Spec.Type,
			ClusterID: c.shoot.Status.TechnicalID,
			OwnerTag:  roleTag,
			Region:    worker.Spec.Region,
			SecretRef: &v1alpha1.SecretReference{Name: v1alpha1.ObjectName(worker.Spec.SecretRef.Name)},
			MachineController: v1alpha1.MachineController{
				Mode: v1alpha1.MachineControllerExternal, DeploymentName: constants.DeploymentNameMachineControllerManager,
			},
			Hibernated: c.wantsHibernation(),
			// Only the deletion of Gardener's Worker may take the machines.
			DeletionPolicy: v1alpha1.DeletionPolicyOrphan,
		},
	}, errs
}

// trigger changes exactly when Gardener's hash of the pool does. gardenlet
// derives the Secret's name from all that rolls on every cloud. The formula is
// fixed: another one would roll every pool.
func trigger(nodeAgentSecretName string, rollsOn []string) string {
	if len(rollsOn) == 0 {
		return nodeAgentSecretName
	}
	encoded, _ := json.Marshal(rollsOn) // A list of strings always encodes.
	return fmt.Sprintf("%s/%.8x", nodeAgentSecretName, sha256.Sum256(encoded))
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

func withDefaults(worker *v1alpha1.Worker) *v1alpha1.Worker {
	worker = worker.DeepCopy()
	worker.Default()
	return worker
}
