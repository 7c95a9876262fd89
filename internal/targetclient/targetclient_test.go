package targetclient

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestTargetClient(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The target's client")
}

var _ = DescribeTable("A network's error loses its address", func(err error, want string) {
	Expect(withoutAddress(err)).To(MatchError(want))
},
	Entry("for an unknown name", &net.OpError{Op: "dial", Err: &net.DNSError{Name: "s3cret", Err: "no such host", IsNotFound: true}}, "looking up its address failed: no such host"),
	Entry("for a bad port", &net.OpError{Op: "dial", Err: &net.AddrError{Addr: "s3cret", Err: "invalid port"}}, "invalid port"),
	Entry("behind a proxy", &net.OpError{Op: "proxyconnect", Err: &net.OpError{Op: "dial", Addr: &net.TCPAddr{Port: 1}, Err: syscall.ECONNREFUSED}}, "connection refused"),
	Entry("for a certificate", fmt.Errorf("tls: %w", x509.HostnameError{Certificate: &x509.Certificate{}, Host: "s3cret"}), "the server's certificate is for another name"),
	Entry("and is otherwise kept", errors.New("unexpected EOF"), "unexpected EOF"),
)

var _ = DescribeTable("Only the API server's own answer is a fact", func(ctx SpecContext, code int, body string, absent, forbidden bool) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if json.Valid([]byte(body)) {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	DeferCleanup(server.Close)
	target, err := New(&rest.Config{Host: server.URL}, Requests)
	Expect(err).NotTo(HaveOccurred())
	_, err = target.CoreV1().Nodes().Get(ctx, "a", metav1.GetOptions{})
	Expect(Absent(err)).To(Equal(absent))
	Expect(Forbidden(err)).To(Equal(forbidden))
},
	Entry("its 404", 404, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}`, true, false),
	Entry("its 403", 403, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403}`, false, true),
	Entry("a proxy's 404", 404, "no route", false, false),
	Entry("a proxy's 403", 403, "no entry", false, false),
)
