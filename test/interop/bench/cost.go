package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/rest"
)

const apiServerProgram = "kube-apiserver"

// cost is what a rig has spent since it started.
type cost struct {
	// cpu is by program. It covers the benchmark, which holds the stand-in for MCM, and the processes that it has started.
	cpu map[string]time.Duration
	// requests are the API server's own counts, by verb and resource.
	requests map[string]int
}

func (g *rig) cost(ctx context.Context) (cost, error) {
	c := cost{cpu: map[string]time.Duration{}, requests: map[string]int{}}
	families, err := readMetrics(ctx, g.fromAPIServer)
	if err != nil {
		return c, err
	}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		resource := strings.TrimSuffix(labelOf(metric, "resource")+"/"+labelOf(metric, "subresource"), "/")
		c.requests[strings.ToLower(labelOf(metric, "verb"))+" "+resource] += int(metric.GetCounter().GetValue())
	}
	all, err := procfs.AllProcs()
	for _, proc := range all {
		// Somebody else's process may end meanwhile.
		if stat, err := proc.Stat(); err == nil && (stat.PID == os.Getpid() || stat.PPID == os.Getpid()) {
			c.cpu[stat.Comm] += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return c, err
}

func (c cost) since(before cost) string {
	var times []string
	for _, program := range slices.Sorted(maps.Keys(c.cpu)) {
		times = append(times, program+" "+short(c.cpu[program]-before.cpu[program]))
	}
	requests := map[string]int{}
	for kind, count := range c.requests {
		if count > before.requests[kind] {
			requests[kind] = count - before.requests[kind]
		}
	}
	return fmt.Sprintf("CPU time: %s; %s", strings.Join(times, ", "), listCounts(requests))
}

func (g *rig) fromAPIServer(ctx context.Context, path string) ([]byte, error) {
	client, err := rest.HTTPClientFor(g.cluster.Config)
	if err != nil {
		return nil, err
	}
	return download(ctx, client, g.cluster.Config.Host+path)
}
