// Package config holds Furrow's manifests, so that a binary built outside the
// checkout installs exactly what the checkout ships.
package config

import (
	"embed"
	"io/fs"
)

//go:embed crd/bases/*.yaml rbac/*.yaml target-rbac/*.yaml samples/sim.yaml
var files embed.FS

// CRDs returns Furrow's CustomResourceDefinitions as one YAML stream.
func CRDs() []byte { return stream("crd/bases/*.yaml") }

// RBAC returns the manager's namespace, ServiceAccount and roles as one YAML stream.
func RBAC() []byte {
	return append(stream("rbac/account.yaml"), stream("rbac/role.yaml")...)
}

// TargetRBAC returns the ServiceAccount and roles that MCM and Furrow need in
// the cluster that the nodes join, as one YAML stream.
func TargetRBAC() []byte { return stream("target-rbac/rbac.yaml") }

// Sample returns the Worker that runs in the sandbox.
func Sample() []byte { return stream("samples/sim.yaml") }

// stream panics on an error, which only a wrong pattern in this file can cause.
func stream(pattern string) []byte {
	names, err := fs.Glob(files, pattern)
	if err != nil {
		panic(err)
	}
	var all []byte
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			panic(err)
		}
		all = append(append(all, "\n---\n"...), content...)
	}
	return all
}
