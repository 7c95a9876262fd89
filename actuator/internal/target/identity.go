package target

import (
	"context"
	"errors"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Identify returns what tells one cluster from another through every change of
// address and certificates: the UID of its kube-system namespace. It is empty if
// the cluster answers and does not allow the question.
func Identify(ctx context.Context, config *rest.Config) (types.UID, error) {
	client, err := newClient(config)
	if err != nil {
		return "", err
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return "", nil
	case err != nil:
		return "", errors.New(describeError(err))
	default:
		return namespace.UID, nil
	}
}

// describeError leaves out the address, which comes from a Secret, and the
// parts that differ with each try, which would make status change for ever.
func describeError(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "looking up its address: " + dns.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err.Error()
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	return err.Error()
}
