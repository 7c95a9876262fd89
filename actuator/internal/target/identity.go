package target

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

// Identify returns what tells one cluster from another through every change of
// address and certificates: the UID of its kube-system namespace. It is empty if
// the cluster answers and does not allow the question.
func Identify(ctx context.Context, config *rest.Config) (types.UID, error) {
	client, err := targetclient.New(config, targetclient.Requests)
	if err != nil {
		return "", err
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case targetclient.Forbidden(err):
		return "", nil
	case err != nil:
		return "", errors.New(targetclient.Message(err))
	default:
		return namespace.UID, nil
	}
}
