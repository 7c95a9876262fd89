// Package config holds Furrow's manifests, so that a binary built outside the
// checkout installs exactly what the checkout ships. Its functions serve Furrow's
// own programs and tests, and may change in any release. It is not under
// internal/ only because a package can embed nothing from above its directory.
package config

import (
	"embed"
	"io/fs"
	"slices"
)

//go:embed crd/bases/*.yaml rbac/*.yaml target-rbac/*.yaml samples/sim.yaml samples/real-nodes.yaml webhook/*.yaml policy/*.yaml policy/kept/*.yaml
//go:embed sandbox/guard.yaml gardener/shoot/rbac.yaml
var files embed.FS

// CRDs returns Furrow's CustomResourceDefinitions as one YAML stream.
func CRDs() []byte { return stream("crd/bases/*.yaml") }

// RBAC returns the manager's namespace, ServiceAccount and roles as one YAML stream.
func RBAC() []byte {
	return slices.Concat(stream("rbac/account.yaml"), stream("rbac/role.yaml"), stream("rbac/sequence*.yaml"))
}

// TargetRBAC returns the ServiceAccount and roles that MCM, Furrow and the autoscaler need in
// the cluster that the nodes join, as one YAML stream.
func TargetRBAC() []byte {
	return append(stream("target-rbac/rbac.yaml"), stream("target-rbac/autoscaler.yaml")...)
}

// ShootRBAC returns the role that Furrow has in a Shoot of Gardener's, and its binding, as one YAML stream.
func ShootRBAC() []byte { return stream("gardener/shoot/rbac.yaml") }

// Webhooks returns the manager's ValidatingWebhookConfiguration.
func Webhooks() []byte { return stream("webhook/webhooks.yaml") }

// WebhookCertificate returns the Secret and the roles with which the manager keeps its own certificate, as one YAML stream.
func WebhookCertificate() []byte { return stream("webhook/certificate.yaml") }

// Policy returns the admission policies of an installation, and their bindings, as one YAML stream.
func Policy() []byte { return stream("policy/*-*.yaml") }

// DeletionPolicies returns the admission policies that must outlast an uninstall, and their bindings, as one YAML stream.
func DeletionPolicies() []byte {
	return slices.Concat(stream("policy/delete-*.yaml"), stream("policy/forbid-deletion.yaml"), stream("policy/kept/crds.yaml"))
}

// ClusterAPIPolicy is DeletionPolicies for the CRDs that a Cluster's pools depend on.
func ClusterAPIPolicy() []byte { return stream("policy/kept/cluster-api-crds.yaml") }

// Guard returns what a drain guard needs that runs outside the cluster, as one YAML stream: the ServiceAccount, roles, Secret
// and webhook configuration of its chart, which `make generate` renders with the default values for the namespace furrow-guard.
func Guard() []byte { return stream("sandbox/guard.yaml") }

// Sample returns the Worker that runs in the sandbox.
func Sample() []byte { return stream("samples/sim.yaml") }

// RealNodesSample returns the user data and the Worker that run on the sandbox's real nodes, as one YAML stream.
func RealNodesSample() []byte { return stream("samples/real-nodes.yaml") }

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
