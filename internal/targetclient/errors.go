package targetclient

import (
	"errors"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Absent reports whether the API server itself says that an object does not exist.
// A proxy in front of a dead API server may answer 404 too, and that says nothing about the object.
func Absent(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// Forbidden reports whether the API server itself, and not a proxy in front of it, refuses a request.
func Forbidden(err error) bool {
	return apierrors.IsForbidden(err) && !apierrors.IsUnexpectedServerError(err)
}

// Message returns an error's text for status. It leaves out the address, which comes from a Secret,
// and the parts that differ with each try, which would make status change for ever.
func Message(err error) string {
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
