package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
)

// request is one that a contender has sent.
type request struct {
	at time.Time
	// verb is Kubernetes' own. Resource includes a subresource, as in workers/status.
	verb, resource string
	// paged is true if it has a limit, and continued if it asks for a list's later page.
	paged, continued bool
	succeeded        bool
}

func (r request) reads() bool { return r.verb == "get" || r.verb == "list" || r.verb == "watch" }

// proxy notes every request on its way to the API server. It has no credentials of its own.
type proxy struct {
	server *url.URL
	next   http.RoundTripper

	mu   sync.Mutex
	seen []request
}

func newProxy(cluster *controlplane.Cluster) (p *proxy, err error) {
	p = &proxy{}
	if p.server, err = url.Parse(cluster.Config.Host); err == nil {
		p.next, err = rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	}
	return p, err
}

// behindProxy puts a new proxy between a kubeconfig and the rig's API server.
func (g *rig) behindProxy(kubeconfig []byte) (*proxy, []byte, error) {
	p, err := newProxy(g.cluster)
	if err == nil {
		kubeconfig, err = p.listen(g, kubeconfig)
	}
	return p, kubeconfig, err
}

// listen gives the proxy one more address, and returns the kubeconfig changed so that it leads there.
func (p *proxy) listen(g *rig, kubeconfig []byte) ([]byte, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, err
	}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(p.server) }, Transport: p, FlushInterval: -1,
		ErrorLog: log.New(io.Discard, "", 0), // Every watch breaks when the contender is killed.
	})
	server.EnableHTTP2 = true
	server.StartTLS()
	g.onStop(func() {
		server.CloseClientConnections() // Close waits for the watches.
		server.Close()
	})
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	return clientcmd.Write(*config)
}

var requestParser = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func describeRequest(r *http.Request) (request, error) {
	info, err := requestParser.NewRequestInfo(r)
	if err != nil {
		return request{}, err
	}
	query := r.URL.Query()
	return request{
		at: time.Now(), verb: info.Verb, resource: strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/"),
		paged: query.Get("limit") != "" && query.Get("limit") != "0", continued: query.Get("continue") != "",
	}, nil
}

// RoundTrip implements http.RoundTripper.
func (p *proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	described, err := describeRequest(r)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	index := len(p.seen)
	p.seen = append(p.seen, described)
	p.mu.Unlock()
	response, err := p.next.RoundTrip(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[index].succeeded = err == nil && response.StatusCode < http.StatusBadRequest
	return response, err
}

// between returns the requests that arrived in a period, in order.
func (p *proxy) between(from, to time.Time) []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return filter(p.seen, func(r request) bool { return !r.at.Before(from) && r.at.Before(to) })
}

func filter(requests []request, keep func(request) bool) []request {
	return slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !keep(r) })
}

// summarize counts requests by verb and resource.
func summarize(requests []request) string {
	counts := map[string]int{}
	for _, r := range requests {
		counts[r.verb+" "+r.resource]++
	}
	return listCounts(counts)
}

func listCounts(counts map[string]int) string {
	var parts []string
	total := 0
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts, total = append(parts, fmt.Sprint(counts[kind], " ", kind)), total+counts[kind]
	}
	return fmt.Sprintf("%d requests (%s)", total, strings.Join(parts, ", "))
}
