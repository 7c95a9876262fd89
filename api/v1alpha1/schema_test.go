package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
)

// sample returns the shipped sample after a JSON patch.
func sample(operations ...string) []byte {
	GinkgoHelper()
	document, err := yaml.YAMLToJSON(config.Sample())
	Expect(err).NotTo(HaveOccurred())
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(operations, ",") + "]"))
	Expect(err).NotTo(HaveOccurred())
	document, err = patch.Apply(document)
	Expect(err).NotTo(HaveOccurred())
	return document
}

func object(document []byte) *unstructured.Unstructured {
	GinkgoHelper()
	out := &unstructured.Unstructured{}
	Expect(out.UnmarshalJSON(document)).To(Succeed())
	return out
}

func set(path, value string) string {
	return fmt.Sprintf(`{"op":"add","path":%q,"value":%s}`, path, value)
}

func inPool(field, value string) string { return set("/spec/pools/0/"+field, value) }

func pools(count int, zones string, maximum int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"p%d","zones":%s,"minimum":0,"maximum":%d,"machineType":"s","machineImage":{"name":"l"}}`, i, zones, maximum)
	}
	return set("/spec/pools", "["+strings.Join(entries, ",")+"]")
}

var _ = Describe("the schema", func() {
	const elevenZones = `["a","b","c","d","e","f","g","h","i","j","k"]`
	withoutTarget := `{"op":"remove","path":"/spec/kubeconfigSecretRef"},` + set("/spec/machineController", `{"mode":"External"}`)

	DescribeTable("refuses a wrong spec and names the field",
		func(ctx SpecContext, field string, operations ...string) {
			for _, server := range bothServers() {
				Expect(server.Client.Create(ctx, object(sample(operations...)), client.DryRunAll)).To(MatchError(ContainSubstring(field)))
			}
		},
		Entry("minimum above maximum", "spec.pools[0].minimum", inPool("minimum", "10")),
		Entry("a negative minimum", "spec.pools[0].minimum", inPool("minimum", "-1")),
		Entry("both budgets zero", "spec.pools[0].maxSurge", inPool("maxSurge", "0")),
		Entry("both budgets zero percent", "spec.pools[0].maxSurge", inPool("maxSurge", `"0%"`), inPool("maxUnavailable", `"0%"`)),
		Entry("a negative surge", "spec.pools[0].maxSurge", inPool("maxSurge", "-1")),
		Entry("a surge that is no number", "spec.pools[0].maxSurge", inPool("maxSurge", `"many"`)),
		Entry("a duplicate zone", "spec.pools[0].zones[1]", inPool("zones", `["a","a"]`)),
		Entry("a duplicate pool", "spec.pools[1]", `{"op":"copy","from":"/spec/pools/0","path":"/spec/pools/1"}`),
		Entry("an invalid label key", "spec.pools[0].labels", inPool("labels", `{"a b":"c"}`)),
		Entry("an invalid label value", "spec.pools[0].labels.a", inPool("labels", `{"a":"$(reboot)"}`)),
		Entry("a reserved label", "spec.pools[0].labels", inPool("labels", `{"furrow.dev/pool":"x"}`)),
		Entry("an invalid annotation key", "spec.pools[0].annotations", inPool("annotations", `{"a/b/c":"x"}`)),
		Entry("an invalid taint key", "spec.pools[0].taints[0].key", inPool("taints", `[{"key":"a b","effect":"NoSchedule"}]`)),
		Entry("an invalid taint effect", "spec.pools[0].taints[0].effect", inPool("taints", `[{"key":"a","effect":"Never"}]`)),
		Entry("the gate's taint", "spec.pools[0].taints[0].key", inPool("taints", `[{"key":"`+v1alpha1.TaintStartupGate+`","effect":"NoSchedule"}]`)),
		Entry("a negative volume", "spec.pools[0].volume.size", inPool("volume", `{"size":"-5Gi"}`)),
		Entry("a deadline of zero", "spec.pools[0].progressDeadline", inPool("progressDeadline", `"0s"`)),
		Entry("an image without name or id", "spec.pools[0].machineImage", inPool("machineImage", `{"version":"1"}`)),
		Entry("a pool after itself", "spec.pools[0].rollout.after", inPool("rollout", `{"after":["general"]}`)),
		Entry("a pool after an unknown one", "rollout.after", inPool("rollout", `{"after":["nope"]}`)),
		Entry("a schedule of four fields", "windows[0].schedule", inPool("rollout", `{"windows":[{"schedule":"0 2 * *","duration":"1h"}]}`)),
		Entry("Managed without a kubeconfig", "spec.kubeconfigSecretRef", `{"op":"remove","path":"/spec/kubeconfigSecretRef"}`),
		Entry("a canary without a kubeconfig", "spec.kubeconfigSecretRef", `{"op":"remove","path":"/spec/kubeconfigSecretRef"}`,
			set("/spec/machineController", `{"mode":"External"}`), inPool("rollout", `{"canary":{}}`)),
		Entry("stopping someone else's MCM", "spec.machineController.stopped", set("/spec/machineController", `{"mode":"External","stopped":true}`)),
		Entry("a long name", "metadata.name", set("/metadata/name", `"`+strings.Repeat("n", 64)+`"`)),
		Entry("an unknown evacuated zone", "no pool has the zone south-a", set("/spec/evacuatedZones", `["north-a","south-a"]`)),
		Entry("an evacuated zone without pools", "no pool has the zone a", `{"op":"remove","path":"/spec/pools"}`, set("/spec/evacuatedZones", `["a"]`)),
		Entry("evacuating a pool's last zone", "pool general would have no zone left", set("/spec/evacuatedZones", `["north-a","north-b","north-c"]`)),
		Entry("a hook without a kubeconfig", "required for drain.hooks", withoutTarget, inPool("drain", `{"hooks":[{"name":"ceph"}]}`)),
		Entry("a delay without a kubeconfig", "drain.deregistrationDelay", withoutTarget, inPool("drain", `{"deregistrationDelay":"3m"}`)),
		Entry("a return without a surge", "spec.pools[0].returnAfter", inPool("returnAfter", `"1h"`), inPool("maxSurge", "0"), inPool("maxUnavailable", "1")),
		Entry("a return with a surge of 0%", "spec.pools[0].returnAfter", inPool("returnAfter", `"1h"`), inPool("maxSurge", `"0%"`), inPool("maxUnavailable", "1")),
		Entry("a hook's name that ends no annotation", "drain.hooks[0].name", inPool("drain", `{"hooks":[{"name":"a/b"}]}`)),
		Entry("a duplicate hook", "drain.hooks[1]", inPool("drain", `{"hooks":[{"name":"a"},{"name":"a"}]}`)),
		Entry("a protection in weeks", "protection.maxTime", inPool("protection", `{"maxTime":"1w"}`)),
		Entry("101 pools", "spec.pools", pools(101, "[]", 1)),
		Entry("1,001 groups", "1000 MachineDeployments", pools(91, elevenZones, 1)),
		Entry("10,002 machines", "10000 machines", pools(2, "[]", 5001)),
	)

	DescribeTable("takes", func(ctx SpecContext, operations ...string) {
		for _, server := range bothServers() {
			Expect(server.Client.Create(ctx, object(sample(operations...)), client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed())
		}
	},
		Entry("days in the durations of a machine's leaving and of an outage",
			set("/spec/zoneOutage", `{"maxTime":"1d","recoveryTime":"1d12h"}`), inPool("returnAfter", `"2d"`),
			inPool("keepFailed", `{"time":"3d"}`), inPool("protection", `{"maxTime":"7d"}`),
			inPool("drain", `{"deregistrationDelay":"0.5d","hooks":[{"name":"ceph","timeout":"1d"}]}`)),
		Entry("a delay of zero without a kubeconfig", withoutTarget, inPool("drain", `{"deregistrationDelay":"0s"}`)),
		Entry("all zones but one as evacuated", set("/spec/evacuatedZones", `["north-a","north-b"]`)),
	)

	It("lets the last pool of an evacuated zone drop it, and still refuses a new unknown one", func(ctx SpecContext) {
		for _, server := range bothServers() {
			worker := object(sample(set("/metadata/name", `"evacuated"`), set("/spec/evacuatedZones", `["north-c"]`)))
			Expect(server.Client.Create(ctx, worker)).To(Succeed())
			patch := func(operation string) error {
				return server.Client.Patch(ctx, worker, client.RawPatch(types.JSONPatchType, []byte("["+operation+"]")))
			}
			Expect(patch(inPool("zones", `["north-a","north-b"]`))).To(Succeed())
			Expect(patch(set("/spec/evacuatedZones/0", `"south-a"`))).To(MatchError(ContainSubstring("no pool has the zone south-a")))
			Expect(server.Client.Delete(ctx, worker)).To(Succeed())
		}
	})

	It("takes a Worker at its limits", func(ctx SpecContext) {
		labels := make([]string, 64)
		for i := range labels {
			labels[i] = fmt.Sprintf(`"node.example.com/label-%d":"x"`, i)
		}
		operations := []string{pools(100, `["a","b","c","d","e","f","g","h","i","j"]`, 100), set("/spec/evacuatedZones", `["a","b","c","d","e","f","g","h","i"]`)}
		for i := range 100 {
			for _, field := range []string{"labels", "annotations"} {
				operations = append(operations, set(fmt.Sprintf("/spec/pools/%d/%s", i, field), "{"+strings.Join(labels, ",")+"}"))
			}
		}
		for _, server := range bothServers() {
			Expect(server.Client.Create(ctx, object(sample(operations...)), client.DryRunAll)).To(Succeed())
		}
	})

	DescribeTable("refuses a change to an immutable field",
		func(ctx SpecContext, field, patch string) {
			worker := object(sample())
			Expect(env.Client.Create(ctx, worker)).To(Succeed())
			DeferCleanup(func(ctx SpecContext) error { return env.Client.Delete(ctx, worker) })
			Expect(env.Client.Patch(ctx, worker, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+patch+`}`)))).
				To(MatchError(ContainSubstring(field + " is immutable")))
		},
		Entry(nil, "type", `{"type":"aws"}`),
		Entry(nil, "clusterID", `{"clusterID":"other"}`),
		Entry(nil, "ownerTag", `{"ownerTag":"other"}`),
		Entry(nil, "region", `{"region":"south"}`),
		Entry(nil, "mode", `{"machineController":{"mode":"External"}}`),
		Entry(nil, "deploymentName", `{"machineController":{"deploymentName":"other"}}`),
	)

	It("gives the same defaults as Worker.Default", func(ctx SpecContext) {
		document := sample(inPool("userDataSecretRef", `{"name":"u"}`),
			inPool("rollout", `{"canary":{},"windows":[{"schedule":"0 2 * * *","duration":"1h"}]}`))
		var offline, served v1alpha1.Worker
		Expect(json.Unmarshal(document, &offline)).To(Succeed())
		offline.DeepCopyInto(&served)
		offline.Default()
		Expect(env.Client.Create(ctx, &served, client.DryRunAll)).To(Succeed())
		Expect(offline.Spec).To(BeComparableTo(served.Spec))

		pool := served.Spec.Pools[0]
		Expect(served.Spec.MachineController.StuckAfter.Or(0)).To(Equal(v1alpha1.DefaultStuckAfter))
		Expect(pool.ProgressDeadline.Or(0)).To(Equal(v1alpha1.DefaultProgressDeadline))
		Expect(pool.HealthTimeout.Or(0)).To(Equal(v1alpha1.DefaultHealthTimeout))
		Expect(pool.Drain.Timeout.Or(0)).To(Equal(v1alpha1.DefaultDrainTimeout))
		Expect(pool.Rollout.Canary.Soak.Or(0)).To(Equal(v1alpha1.DefaultSoak))
		Expect(pool.Interruption.Cooldown.Or(0)).To(Equal(v1alpha1.DefaultCooldown))
	})
})
