package oracle_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/openstack"
)

// shootWith is a cloud's plainest Shoot, with some patches.
func shootWith(backend translate.Backend, patches ...string) shoot {
	s := readSpace(backend.Type())
	s.Fields = map[string][]json.RawMessage{}
	for _, text := range patches {
		patch, err := yaml.YAMLToJSON([]byte(text))
		Expect(err).NotTo(HaveOccurred())
		s.Base = patched(s.Base, patch)
	}
	return s.build(backend.Type(), nil)
}

// These are the cases in which a provider extension would call its cloud, so no delegate can answer here.
var _ = Describe("VMOs and server groups", func() {
	const (
		noZones = `{pool: {zones: null}, infrastructure: {zoned: false}}`
		vmo     = `status: {vmoDependencies: [{poolName: cpu, name: vmo, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmo}]}`
		apart   = `config: {serverGroup: {policy: anti-affinity}}`
		group   = `status: {serverGroupDependencies: [{poolName: cpu, id: 33333333-0000-4000-8000-000000000001, name: 7c0c9e1a-52d4-4d0e-3faa4c7e}]}`
		oldName = `status: {serverGroupDependencies: [{poolName: cpu, id: 33333333-0000-4000-8000-000000000001, name: shoot--dev--shop-cpu-abc}]}`
	)

	DescribeTable("a new one is refused by its field", func(backend translate.Backend, patches []string, field, cause string) {
		s := shootWith(backend, patches...)
		_, err := translate.Worker(s.worker, translate.Cluster{Shoot: s.shoot, RawProfile: encode(s.profile)}, backend, translate.Running{})
		Expect(err).To(MatchError(And(HavePrefix(field+": Forbidden"), ContainSubstring(cause))))
	},
		Entry("for a pool without zones", azure.Backend{}, []string{noZones}, "spec.pools[0].name", "needs a new VMO"),
		Entry("for a first policy", openstack.Backend{}, []string{apart}, "spec.pools[0].providerConfig.serverGroup", "has none yet"),
		Entry("for another policy", openstack.Backend{}, []string{group, `config: {serverGroup: {policy: affinity}}`}, "spec.pools[0].providerConfig.serverGroup", "another policy"),
		Entry("for another name", openstack.Backend{}, []string{apart, oldName, `pool: {kubernetesVersion: 1.35.1}`}, "spec.pools[0].providerConfig.serverGroup", "Kubernetes 1.35"),
	)

	DescribeTable("one that exists outlasts a move to another seed, which loses the status", func(backend translate.Backend, spec, status string) {
		before := translated(backend, shootWith(backend, spec, status), nil)
		Expect(translated(backend, shootWith(backend, spec), before).Spec.Pools).To(Equal(before.Spec.Pools))
	},
		Entry("a VMO", azure.Backend{}, noZones, vmo), Entry("a server group", openstack.Backend{}, apart, group),
	)
})

var _ = It("rolls once for an edit of amdSevSnp, and not for a pool that has had it since format 1", func() {
	const recent, encrypted = `pool: {kubernetesVersion: 1.34.1}`, `config: {cpuOptions: {amdSevSnp: enabled}}`
	backend := aws.Backend{}
	trigger := func(worker *v1alpha1.Worker) string { return worker.Spec.Pools[0].Rollout.Trigger }
	plain, edit := translated(backend, shootWith(backend, recent), nil), shootWith(backend, recent, encrypted)

	fromTheStart := translated(backend, edit, nil)
	Expect(trigger(fromTheStart)).To(Equal(trigger(plain)), "format 1 did not count the field")
	Expect(trigger(translated(backend, edit, fromTheStart))).To(Equal(trigger(plain)))

	edited := translated(backend, edit, plain)
	Expect(trigger(edited)).NotTo(Equal(trigger(plain)))
	Expect(trigger(translated(backend, edit, edited))).To(Equal(trigger(edited)))
})
