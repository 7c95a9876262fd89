package gardener

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/applyconfigurations/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	heartbeatLease   = "gardener-extension-heartbeat"
	heartbeatSeconds = 30
)

// heartbeat renews the Lease without which gardenlet distrusts an extension's
// conditions. Like the door, it runs on the leader only.
type heartbeat struct {
	client    client.Writer
	namespace string
}

// Start implements manager.Runnable.
func (h heartbeat) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, h.renew, heartbeatSeconds*time.Second)
	return nil
}

func (h heartbeat) renew(ctx context.Context) {
	lease := coordinationv1.Lease(heartbeatLease, h.namespace).WithSpec(coordinationv1.LeaseSpec().
		WithHolderIdentity("furrow").
		WithLeaseDurationSeconds(heartbeatSeconds).
		WithRenewTime(metav1.NowMicro()))
	if err := h.client.Apply(ctx, lease, fieldOwner, client.ForceOwnership); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Renewing the heartbeat for Gardener failed", "namespace", h.namespace)
	}
}
