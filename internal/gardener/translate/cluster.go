package translate

import (
	"encoding/json"
	"fmt"
	"strconv"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// Cluster is the content of the Cluster resource that gardenlet keeps for a Worker's namespace.
type Cluster struct {
	Shoot *core.Shoot
	// RawProfile is the CloudProfile. It is large, so only a translation decodes it.
	RawProfile runtime.RawExtension
	// Reachable is true if the seed has a way to the Shoot's API server. The Cluster resource does not tell.
	Reachable bool
}

// DecodeCluster reads a Cluster resource.
func DecodeCluster(stored *extensionsv1alpha1.Cluster) (Cluster, error) {
	c := Cluster{Shoot: &core.Shoot{}, RawProfile: stored.Spec.CloudProfile}
	if err := json.Unmarshal(stored.Spec.Shoot.Raw, c.Shoot); err != nil {
		return Cluster{}, fmt.Errorf("reading spec.shoot of Cluster %s: %w", stored.Name, err)
	}
	return c, nil
}

func (c Cluster) cloudProfile() (*core.CloudProfile, error) {
	profile := &core.CloudProfile{}
	if err := json.Unmarshal(c.RawProfile.Raw, profile); err != nil {
		return nil, fmt.Errorf("reading spec.cloudProfile of the Cluster: %w", err)
	}
	return profile, nil
}

// Failed reports whether Gardener has given up on the Shoot. Extensions then leave its resources alone.
func (c Cluster) Failed() bool {
	last := c.Shoot.Status.LastOperation
	return last != nil && last.State == core.LastOperationStateFailed
}

// WantsHibernation reports whether the Shoot's spec asks for hibernation.
func (c Cluster) WantsHibernation() bool {
	hibernation := c.Shoot.Spec.Hibernation
	return hibernation != nil && ptr.Deref(hibernation.Enabled, false)
}

// HibernatingOrWaking reports whether the Shoot's status has yet to follow its spec into or out of hibernation.
func (c Cluster) HibernatingOrWaking() bool {
	return c.WantsHibernation() != c.Shoot.Status.IsHibernated
}

// ForceDeletion reports whether the Shoot's owner has agreed to leave its VMs behind.
func (c Cluster) ForceDeletion() bool {
	force, err := strconv.ParseBool(c.Shoot.Annotations[constants.AnnotationConfirmationForceDeletion])
	return err == nil && force
}
