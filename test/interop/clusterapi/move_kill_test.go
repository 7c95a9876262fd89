package clusterapi_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// killPoint is where a run of `furrow move` is killed.
type killPoint struct {
	name string
	// reached is given a request, as "source DELETE /path", and what the run has printed so far.
	reached func(request, output string) bool
}

// after is reached with the first request that follows a line of progress.
func after(line string) killPoint {
	return killPoint{"after " + line, func(_, output string) bool { return strings.Contains(output, line) }}
}

// before is reached with a request, of the command or of its clusterctl.
func before(request string) killPoint {
	pattern := regexp.MustCompile(request)
	return killPoint{"before " + request, func(request, _ string) bool { return pattern.MatchString(request) }}
}

// gate stands between `furrow move` and both API servers. From a kill point on it lets no request pass, so a run has come
// exactly that far when it is killed, however slow the story is.
type gate struct {
	*framework.Story
	from, to string
	runs     int

	mutex sync.Mutex
	point killPoint
	log   string
	// shut is closed at the kill point.
	shut chan struct{}
}

func newGate(s *framework.Story) *gate {
	g := &gate{Story: s}
	g.from, g.to = g.serve("source", s.Sandbox.Control.Config), g.serve("destination", destination.Control.Config)
	return g
}

// serve returns the path of a kubeconfig that leads through the gate.
func (g *gate) serve(side string, config *rest.Config) string {
	address, err := url.Parse(config.Host)
	g.Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(config)
	g.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.passes(fmt.Sprint(side, " ", r.Method, " ", r.URL.Path)) {
			proxy.ServeHTTP(w, r)
			return
		}
		// The server notices the client's death only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-g.Ctx.Done():
		}
	}))
	g.Go(func() {
		<-g.Ctx.Done()
		server.Close()
	})
	path := g.Sandbox.Path("home", g.Namespace+"-"+side+".kubeconfig")
	g.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{side: {Server: server.URL}}, Contexts: map[string]*clientcmdapi.Context{side: {Cluster: side}}, CurrentContext: side,
	}, path)).To(Succeed())
	return path
}

func (g *gate) passes(request string) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	select {
	case <-g.shut:
		return false
	default:
	}
	output, _ := os.ReadFile(g.log) // Without it no point is reached, and the story says so.
	if g.point.reached(request, string(output)) {
		close(g.shut)
		return false
	}
	return true
}

// killAt runs the command up to a point, calls meanwhile while it hangs there, and kills it with SIGKILL.
func (g *gate) killAt(point killPoint, meanwhile ...func()) {
	g.runs++
	shut, logFile := make(chan struct{}), g.Sandbox.Path(sandbox.LogDir, fmt.Sprintf("%s-run-%d.log", g.Namespace, g.runs))
	g.mutex.Lock()
	g.point, g.shut, g.log = point, shut, logFile
	g.mutex.Unlock()

	program, env, args := moveCommand(g.Story, g.from, g.to)
	command, err := process.Start(process.Spec{Path: program, Args: args, Env: env, Log: logFile})
	g.Expect(err).NotTo(HaveOccurred())
	defer command.Kill()
	select {
	case <-shut:
	case <-command.Done():
	case <-g.Ctx.Done():
	}
	g.Logf("run %d is to be killed %s:\n%s", g.runs, point.name, readFile(g.Story, logFile))
	g.Expect(shut).To(BeClosed(), "run %d has not come that far", g.runs)
	for _, do := range meanwhile {
		do()
	}
	command.Kill()
	g.Eventually(func() ([]framework.Process, error) { return framework.Processes(g.from) }).Should(BeEmpty(), "clusterctl has outlived the command")
}
