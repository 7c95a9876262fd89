package controlplane

import (
	"path/filepath"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// Etcd is the store that all API servers of a sandbox share, each under its own prefix.
type Etcd struct {
	// URL serves its clients.
	URL     string
	service *process.Service
}

// StartEtcd starts etcd. It does not wait for it: an API server does.
func StartEtcd(host Host) (*Etcd, error) {
	clientPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	peerPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	url, peerURL := "http://"+process.Address(clientPort), "http://"+process.Address(peerPort)
	e := &Etcd{URL: url, service: host.service("etcd", host.Programs.Etcd,
		"--data-dir="+filepath.Join(host.StateDir, "etcd"),
		"--listen-client-urls="+url,
		"--advertise-client-urls="+url,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync", // The data is thrown away at the end.
	)}
	return e, e.service.Start()
}

// Stop ends etcd.
func (e *Etcd) Stop() { e.service.Stop(0) }
