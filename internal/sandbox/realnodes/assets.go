// Package realnodes boots the simulated cloud's VMs as real nodes: each runs its user data, and joins with
// kubeadm or not at all. It also plays what such a node expects around it: a cluster that kubeadm set up, a
// cloud controller manager, and the servers that it downloads from.
package realnodes

import (
	"fmt"
	"path/filepath"
)

// BusyboxImage has a shell and the usual commands.
const BusyboxImage = "sandbox.invalid/busybox:v1"

// Assets are the paths of what `make build-real` prepares.
type Assets struct {
	// Tree is Debian with containerd and the node programs. Guest is laid over it.
	Tree, Guest string
	// Images is an OCI layout.
	Images string
	// Charts holds the shipped charts.
	Charts string
	Helm   string
}

// FindAssets looks in the directory real-nodes beside furrow-sandbox.
func FindAssets(executable string) (Assets, error) {
	var a Assets
	dir := filepath.Join(filepath.Dir(executable), "real-nodes")
	for name, path := range map[string]*string{"tree": &a.Tree, "guest": &a.Guest, "images": &a.Images, "charts": &a.Charts, "helm": &a.Helm} {
		var err error
		if *path, err = filepath.EvalSymlinks(filepath.Join(dir, name)); err != nil {
			return a, fmt.Errorf("real nodes need their disk and images in %s: run `make build-real`", dir)
		}
	}
	return a, nil
}
