package gardener

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cluster is the Cluster of a Worker's namespace.
type cluster struct {
	shoot *gardencorev1beta1.Shoot
	// rawProfile is large, and decoded only for a translation.
	rawProfile runtime.RawExtension
}

func readCluster(ctx context.Context, reader client.Reader, namespace string) (cluster, error) {
	var stored extensionsv1alpha1.Cluster
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, &stored); err != nil {
		return cluster{}, fmt.Errorf("reading Cluster %s: %w", namespace, err)
	}
	c := cluster{shoot: &gardencorev1beta1.Shoot{}, rawProfile: stored.Spec.CloudProfile}
	if err := json.Unmarshal(stored.Spec.Shoot.Raw, c.shoot); err != nil {
		return cluster{}, fmt.Errorf("reading spec.shoot of Cluster %s: %w", namespace, err)
	}
	return c, nil
}

func (c cluster) cloudProfile() (*gardencorev1beta1.CloudProfile, error) {
	profile := &gardencorev1beta1.CloudProfile{}
	if err := json.Unmarshal(c.rawProfile.Raw, profile); err != nil {
		return nil, fmt.Errorf("reading spec.cloudProfile of the Cluster: %w", err)
	}
	return profile, nil
}

func (c cluster) failed() bool {
	last := c.shoot.Status.LastOperation
	return last != nil && last.State == gardencorev1beta1.LastOperationStateFailed
}

func (c cluster) wantsHibernation() bool {
	hibernation := c.shoot.Spec.Hibernation
	return hibernation != nil && ptr.Deref(hibernation.Enabled, false)
}

func (c cluster) hibernatingOrWaking() bool {
	return c.wantsHibernation() != c.shoot.Status.IsHibernated
}

func (c cluster) forceDeletion() bool {
	force, err := strconv.ParseBool(c.shoot.Annotations[constants.AnnotationConfirmationForceDeletion])
	return err == nil && force
}
