package clusterapi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

type secretData = map[string][]byte

// secretCopy describes a copy in a Cluster's control namespace. Its source can
// only be in the Cluster's own namespace.
type secretCopy struct {
	cluster      *clusterv1.Cluster
	source, name string
	// pool is set for bootstrap data.
	pool string
	// pick selects what is copied.
	pick func(source *corev1.Secret) (secretData, error)
	// merge, if set, says what becomes of a copy that exists. Otherwise the source's data replaces it.
	merge func(old, present secretData) secretData
}

func allKeys(source *corev1.Secret) (secretData, error) { return source.Data, nil }

func valueOnly(source *corev1.Secret) (secretData, error) {
	if len(source.Data[valueKey]) == 0 {
		return nil, problemf(furrowv1.ReasonSecretInvalid, "Secret %s has nothing under the key %s", source.Name, valueKey)
	}
	return secretData{valueKey: source.Data[valueKey]}, nil
}

// bootstrapData picks the user data, and lets the backend adapt it to its driver. The backend is nil for an unknown type.
func bootstrapData(backend providers.Backend) func(*corev1.Secret) (secretData, error) {
	return func(source *corev1.Secret) (secretData, error) {
		data, err := valueOnly(source)
		adapter, adapts := backend.(providers.BootstrapAdapter)
		if err != nil || !adapts {
			return data, err
		}
		if data[valueKey], err = adapter.AdaptBootstrapData(data[valueKey]); err != nil {
			return nil, problemf(furrowv1.ReasonSecretInvalid, "%v", err)
		}
		return data, nil
	}
}

// copySecret brings a copy up to date, and reports whether the copy exists. If the source is missing or unusable, it
// returns a problem and leaves the copy as it is.
func (d door) copySecret(ctx context.Context, c secretCopy) (exists bool, _ error) {
	data, err := d.readSource(ctx, c)
	if err == nil {
		return d.writeCopy(ctx, c, data)
	}
	exists, findErr := d.hasCopy(ctx, c)
	return exists, gravest(err, findErr)
}

func (d door) hasCopy(ctx context.Context, c secretCopy) (bool, error) {
	current, err := find[corev1.Secret](ctx, d.uncached, workerKey(c.cluster).Namespace, c.name)
	return current != nil, err
}

func (d door) writeCopy(ctx context.Context, c secretCopy, data secretData) (exists bool, _ error) {
	namespace := workerKey(c.cluster).Namespace
	current, err := find[corev1.Secret](ctx, d.uncached, namespace, c.name)
	if current != nil && c.merge != nil {
		data = c.merge(current.Data, data)
	}
	switch {
	case err != nil:
		return false, err
	case current == nil:
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: c.name, Labels: originLabels(c.cluster)},
			Data:       data,
		}
		if c.pool != "" {
			secret.Labels[labelPool] = c.pool
			annotate(secret, annotationSource, c.source)
		}
		err = d.client.Create(ctx, secret)
	case !equality.Semantic.DeepEqual(current.Data, data):
		current.Data = data
		err = d.client.Update(ctx, current)
	}
	if err != nil {
		return current != nil, fmt.Errorf("copying Secret %s: %w", c.source, err)
	}
	return true, nil
}

func (d door) readSource(ctx context.Context, c secretCopy) (secretData, error) {
	// A MachinePool's schema admits any text as a Secret's name.
	if len(validation.IsDNS1123Subdomain(c.source)) > 0 {
		return nil, problemf(furrowv1.ReasonInvalidSpec, "%q is not the name of a Secret in namespace %s", c.source, c.cluster.Namespace)
	}
	source, err := find[corev1.Secret](ctx, d.uncached, c.cluster.Namespace, c.source)
	if err != nil {
		return nil, err
	}
	if source == nil {
		reason := furrowv1.ReasonSecretMissing
		if c.name == kubeconfigCopy {
			reason = infrav1.ReasonWaitingForControlPlane
		}
		return nil, problemf(reason, "Secret %s does not exist in namespace %s", c.source, c.cluster.Namespace)
	}
	return c.pick(source)
}

// bootstrapCopies lists the copies of a pool's bootstrap data, without their content.
func (d door) bootstrapCopies(ctx context.Context, namespace, pool string) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := d.uncached.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{labelPool: pool}); err != nil {
		return nil, fmt.Errorf("listing the copies of bootstrap data: %w", err)
	}
	return list.Items, nil
}

func (d door) deleteCopy(ctx context.Context, namespace, name string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := client.IgnoreNotFound(d.client.Delete(ctx, secret)); err != nil {
		return fmt.Errorf("deleting Secret %s: %w", name, err)
	}
	return nil
}
