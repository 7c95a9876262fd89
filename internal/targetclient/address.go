package targetclient

import (
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

// HideAddress gives a config a stand-in for its Host, so that only the transport knows the real one.
// The address comes from a Secret, and client-go writes a Host into its errors and logs.
// The stand-in holds the fingerprint, so that two configs with different fingerprints differ in their Host.
func HideAddress(config *rest.Config, fingerprint string) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return errors.New("its server is not a URL") // The parser's own error quotes the address.
	}
	standIn := "target-" + fingerprint + ".invalid"
	config.Host = server.Scheme + "://" + standIn
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readdresser{next, standIn, server} })
	return nil
}

// readdresser sends the requests for the stand-in to the server.
type readdresser struct {
	next    http.RoundTripper
	standIn string
	server  *url.URL
}

func (r readdresser) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := request
	if request.URL.Host == r.standIn {
		sent = request.Clone(request.Context())
		sent.Host, sent.URL.Host = "", r.server.Host
		sent.URL.Path, sent.URL.RawPath = strings.TrimSuffix(r.server.Path, "/")+request.URL.Path, ""
	}
	response, err := r.next.RoundTrip(sent)
	if err != nil {
		return nil, withoutAddress(err)
	}
	response.Request, response.Body = request, addresslessBody{response.Body}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (r readdresser) WrappedRoundTripper() http.RoundTripper { return r.next }

// addresslessBody takes the address out of the error of a connection that breaks in the middle of an answer.
type addresslessBody struct{ io.ReadCloser }

func (b addresslessBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	return n, withoutAddress(err)
}

// withoutAddress takes the address out of a network error. It keeps the cause, by which client-go decides whether to try again.
func withoutAddress(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("looking up its address failed" + lookupCause(dns))
	}
	if address, ok := errors.AsType[*net.AddrError](err); ok {
		return errors.New(address.Err)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return withoutAddress(operation.Err) // The error of a proxy wraps a second one, which has an address too.
	}
	if _, misnamed := errors.AsType[x509.HostnameError](err); misnamed {
		return errors.New("the server's certificate is for another name")
	}
	return err
}

// lookupCause leaves out the resolver's own words, which may hold the name.
func lookupCause(err *net.DNSError) string {
	switch {
	case err.IsNotFound:
		return ": no such host"
	case err.IsTimeout:
		return ": timeout"
	default:
		return ""
	}
}
