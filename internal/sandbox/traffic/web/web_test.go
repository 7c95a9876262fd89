package web

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestWeb(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Web")
}

var _ = Describe("The load", func() {
	It("counts every request that is dropped, and sends none twice", func(ctx SpecContext) {
		var received, dropped, connections atomic.Int64
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if received.Add(1)%5 == 0 {
				dropped.Add(1)
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, answer)
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		defer server.Close()

		load := &Load{Target: server.Listener.Addr().String(), PerSecond: 1000}
		running, stop := context.WithCancel(ctx)
		go func() {
			defer GinkgoRecover()
			defer stop()
			Eventually(load.Counts).Should(And(HaveField("New.Failed", BeNumerically(">", 10)), HaveField("KeptAlive.Failed", BeNumerically(">", 10))))
		}()
		load.Run(running)

		counts := load.Counts()
		Expect(counts.Failed()).To(BeEquivalentTo(dropped.Load()))
		Expect(counts.Served() + counts.Failed()).To(BeEquivalentTo(received.Load()))
		Expect(connections.Load()).To(BeNumerically("<=", counts.New.Served+counts.Failed()+sendersOfEachKind), "kept-alive connections are used again")
	})
})

var _ = DescribeTable("A server that stops refuses new connections at once",
	func(ctx SpecContext, closeIdle bool, nextRequest OmegaMatcher) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		running, stop := context.WithCancel(ctx)
		defer stop()
		ended := make(chan error, 1)
		go func() { ended <- Serve(running, listener, closeIdle) }()
		kept := connection{target: listener.Addr().String(), keepAlive: true}
		Expect(kept.request()).To(Succeed())

		stop()
		Eventually(func() error { return (&connection{target: kept.target}).request() }).Should(MatchError(ContainSubstring("refused")))
		if closeIdle {
			Eventually(ended).Should(HaveLen(1))
		}
		Expect(kept.request()).To(nextRequest)
		Eventually(ended).Should(Receive(Succeed()))
	},
	Entry("and answers once more on an open one", false, Succeed()),
	Entry("and, if it closes idle ones, loses the next request there", true, Not(Succeed())),
)
