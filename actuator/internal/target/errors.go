package target

import (
	"context"
	"errors"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// absent reports whether the API server itself says that an object does not exist.
// A proxy in front of a dead API server may answer 404 too.
func absent(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// outage returns why the cluster does not answer, or nil if it does. It reads an object, since an API
// server that has lost its storage still tells its version. A refusal by the API server is an answer.
func outage(ctx context.Context, client kubernetes.Interface) error {
	_, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if absent(err) || apierrors.IsForbidden(err) && !apierrors.IsUnexpectedServerError(err) {
		return nil
	}
	return err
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
