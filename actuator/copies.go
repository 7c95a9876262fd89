package actuator

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Credentials returns the checked copy of a Worker's cloud credentials. The reader must be uncached.
func Credentials(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (map[string][]byte, error) {
	if worker.Spec.SecretRef == nil {
		return nil, errors.New("the Worker has no secretRef")
	}
	return readCopy(ctx, reader, worker, effect.CredentialsName(worker))
}

// TargetConfig returns the way to the cluster that a Worker's nodes join, from
// the checked copy of its kubeconfig. Its Host is a stand-in, so that no error holds
// the address. The reader must be uncached.
func TargetConfig(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (*rest.Config, error) {
	if worker.Spec.KubeconfigSecretRef == nil {
		return nil, errors.New("the Worker has no kubeconfigSecretRef")
	}
	data, err := readCopy(ctx, reader, worker, effect.KubeconfigName(worker))
	if err != nil {
		return nil, err
	}
	config, err := secrets.Connect(data[secrets.KubeconfigKey])
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, nil
}

func readCopy(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	if err := reader.Get(ctx, client.ObjectKey{Namespace: worker.Namespace, Name: name}, &secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	if !world.Owns(worker, &secret) {
		return nil, fmt.Errorf("the Secret %s is not this Worker's", name)
	}
	return secret.Data, nil
}
