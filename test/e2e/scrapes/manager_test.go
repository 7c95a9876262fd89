package scrapes_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// manager is one replica of a shard, as a process.
type manager struct {
	*process.Process
	pod, address, log string
}

func startManager(kubeconfig, shard, pod string) *manager {
	program, err := framework.Program("furrow")
	Expect(err).NotTo(HaveOccurred())
	port, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())
	m := &manager{pod: pod, address: process.Address(port), log: filepath.Join(GinkgoT().TempDir(), "log")}
	m.Process, err = process.Start(process.Spec{Path: program, Log: m.log, Args: []string{
		"manager", "--kubeconfig", kubeconfig, "--leader-election-namespace", "default",
		"--watch-label-selector", shardLabel + "=" + shard, "--metrics-bind-address", m.address,
	}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { m.Kill() })
	return m
}

func (m *manager) scrape(ctx context.Context) (string, error) {
	if m.Exited() {
		return "", StopTrying(m.pod + " ended:\n" + process.Tail(m.log, 10))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", m.pod, response.Status, body)
	}
	return string(body), err
}
