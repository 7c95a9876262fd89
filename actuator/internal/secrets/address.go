package secrets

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

// Connect returns the way to a kubeconfig's cluster. The address comes from a Secret, and clients write
// it into their errors and logs. So they are given a stand-in, and only the transport knows the real one.
func Connect(kubeconfig []byte) (*rest.Config, error) {
	config, err := ParseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	server, _, _ := rest.DefaultServerUrlFor(config) // ParseKubeconfig has tried it.
	standIn := "target-" + digest(kubeconfig) + ".invalid"
	config.Host = server.Scheme + "://" + standIn
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readdresser{next, standIn, server} })
	return config, nil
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

// addresslessBody covers a connection that breaks in the middle of an answer.
type addresslessBody struct{ io.ReadCloser }

func (b addresslessBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	return n, withoutAddress(err)
}

// withoutAddress keeps the cause of a network's error, by which client-go decides to try again.
func withoutAddress(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("looking up its address failed" + lookupCause(dns))
	}
	if address, ok := errors.AsType[*net.AddrError](err); ok {
		return errors.New(address.Err)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return withoutAddress(operation.Err) // A proxy's error holds another.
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
