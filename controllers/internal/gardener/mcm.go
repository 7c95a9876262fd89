package gardener

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/mcmpods"
)

// scaleMCM scales gardenlet's Deployment of MCM, and returns it, or nil if there is none.
func (p *pass) scaleMCM(ctx context.Context, replicas int32) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	err := p.live.Get(ctx, client.ObjectKey{Namespace: p.worker.Namespace, Name: constants.DeploymentNameMachineControllerManager}, deployment)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Deployment of MCM: %w", err)
	}
	if runs := ptr.Deref(deployment.Spec.Replicas, 1) > 0; runs == (replicas > 0) {
		return deployment, nil
	}
	return deployment, patch(ctx, p.client, deployment, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
}

// stopMCM returns nil only once no pod of MCM is left.
func (p *pass) stopMCM(ctx context.Context) error {
	deployment, err := p.scaleMCM(ctx, 0)
	if deployment == nil || err != nil {
		return err
	}
	if stopped, err := mcmpods.Stopped(ctx, p.live, deployment); stopped || err != nil {
		return err
	}
	return waiting("Waiting until MCM has stopped, since it would delete the VMs whose Machines are not restored yet")
}

// resumeMCM is the last step of a restore. MCM stays off if a hibernated Shoot has no machine for it to remove.
func (p *pass) resumeMCM(ctx context.Context) error {
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return err
	}
	if len(p.unowned(deployments)) > 0 {
		return p.awaitAdoption()
	}
	f, err := p.readFleet(ctx)
	if err != nil || p.inner.Spec.Hibernated && len(f.machines) == 0 {
		return err
	}
	deployment, err := p.scaleMCM(ctx, 1)
	if deployment == nil && err == nil {
		return waiting("Waiting for gardenlet to deploy MCM")
	}
	return err
}
