package upstream

import (
	"context"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const mcmName = constants.DeploymentNameMachineControllerManager

var mcmLabels = map[string]string{"app": "kubernetes", "role": mcmName}

// Prepare creates what gardenlet has in place before it asks for a Worker: the
// namespace, the credentials, and MCM, which runs unless the Shoot is hibernated.
func (s *Shoot) Prepare(ctx context.Context) error {
	if s.hibernationEnabled() {
		return s.prepare(ctx, 0)
	}
	return s.prepare(ctx, 1)
}

func (s *Shoot) prepare(ctx context.Context, mcmReplicas int32) error {
	namespace := s.Status.TechnicalID
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: constants.SecretNameCloudProvider,
				Labels: map[string]string{constants.GardenerPurpose: constants.SecretNameCloudProvider},
			},
			Data: s.credentials,
		},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: mcmName}},
		&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: mcmName},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: mcmName}},
		},
	} {
		if err := s.Seed.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if s.Seed.Shoots != nil {
		if err := s.deployAccess(ctx); err != nil {
			return err
		}
	}
	return s.DeployMCM(ctx, mcmReplicas)
}

// DeployMCM writes MCM's Deployment, whose pods the sandbox runs.
func (s *Shoot) DeployMCM(ctx context.Context, replicas int32) error {
	deployment := s.mcm()
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.Seed.Client, deployment, func() error {
		deployment.Spec.Replicas = &replicas
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: mcmLabels}
		deployment.Spec.Template = corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: mcmLabels},
			Spec: corev1.PodSpec{ServiceAccountName: mcmName, Containers: []corev1.Container{
				{Name: mcmName, Image: "sandbox.invalid/mcm", Args: s.MCMArgs},
				// By default MCM waits ten minutes after a quota or a zone has run out.
				{Name: mcmName + "-sim", Image: "sandbox.invalid/sim", Args: []string{"--resource-exhausted-retry=10s"}},
			}},
		}
		return nil
	})
	return err
}

// DeleteMCM returns once its pods are gone.
func (s *Shoot) DeleteMCM(ctx context.Context) error {
	if err := s.Seed.Client.Delete(ctx, s.mcm()); client.IgnoreNotFound(err) != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := s.Seed.Client.List(ctx, &pods, client.InNamespace(s.Status.TechnicalID), client.MatchingLabels(mcmLabels))
		return len(pods.Items) == 0, err
	})
}

func (s *Shoot) mcm() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.Status.TechnicalID, Name: mcmName}}
}
