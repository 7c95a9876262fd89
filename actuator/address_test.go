package actuator_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/furrow-dev/furrow/actuator"
)

var _ = DescribeTable("No error of a client for the target holds its address, when the server", func(cause string, edit func(*clientcmdapi.Cluster)) {
	b := newBench()
	b.apply(b.managed())
	b.putSecret("target", "value", kubeconfig(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		edit(c)
		c.Server = strings.TrimSuffix(c.Server, "/") + "/" + marker
	}))
	config, err := actuator.TargetConfig(b.ctx, env.Client, b.pass())
	Expect(err).NotTo(HaveOccurred())
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(b.ctx, metav1.ListOptions{})
	Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring(marker)), Not(ContainSubstring("127.0.0.1")))))
},
	Entry("is down", "connection refused", func(c *clientcmdapi.Cluster) { c.Server = closedAddress() }),
	Entry("is behind a proxy that is down", "connection refused", func(c *clientcmdapi.Cluster) {
		c.ProxyURL = closedAddress()
	}),
	Entry("has a certificate for another name", "certificate", func(c *clientcmdapi.Cluster) { c.TLSServerName = marker + ".invalid" }),
)

// closedAddress returns the URL of a local server that has stopped.
func closedAddress() string {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}
