package gardener

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/mcmpods"
)

// scaleMCM starts or stops gardenlet's Deployment of MCM, and returns it, or nil if there is none.
// An MCM that runs already keeps the replicas that gardenlet gave it.
func (n namespace) scaleMCM(ctx context.Context, replicas int32) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	err := n.uncached.Get(ctx, client.ObjectKey{Namespace: n.name, Name: constants.DeploymentNameMachineControllerManager}, deployment)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Deployment of MCM: %w", err)
	}
	if runs := ptr.Deref(deployment.Spec.Replicas, 1) > 0; runs == (replicas > 0) {
		return deployment, nil
	}
	return deployment, kube.Edit(ctx, n.client, deployment, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas }, fieldOwner)
}

// stopMCM returns nil only once no pod of MCM is left.
func (n namespace) stopMCM(ctx context.Context) error {
	deployment, err := n.scaleMCM(ctx, 0)
	if deployment == nil || err != nil {
		return err
	}
	if stopped, err := mcmpods.Stopped(ctx, n.uncached, deployment); stopped || err != nil {
		return err
	}
	return waiting("Waiting until MCM has stopped, since it would delete the VMs whose Machines are not restored yet")
}
