package cli_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// fullPool has every field that reaches an MD's annotations at its limit, in characters that grow most as JSON.
func fullPool(version string, angles int) poolText {
	key := func(i int) string { return fmt.Sprintf("%s/%063d", strings.Repeat("p", 253), i) }
	entries := func(count int, entry func(key string) string) string {
		all := make([]string, count)
		for i := range all {
			all[i] = entry(key(i))
		}
		return strings.Join(all, ", ")
	}
	angled := func(count int) string { return `"` + strings.Repeat("<", count) + `"` }
	labels := "{" + entries(64, func(key string) string { return key + ": " + strings.Repeat("v", 63) }) + "}"
	pool := newPoolText()
	pool["machineImage"] = fmt.Sprintf("{name: %s, id: %s, version: %q}", angled(253), angled(1024), version)
	pool["rollout"] = "{trigger: " + angled(1024) + "}"
	pool["providerConfig"] = "{tags: {a: " + strings.Repeat("x", 64<<10-len(`{"tags":{"a":""}}`)) + "}}"
	pool["labels"], pool["annotations"] = labels, "{a: "+angled(angles)+"}"
	pool["taints"] = "[" + entries(32, func(key string) string {
		return "{key: " + key + ", value: " + strings.Repeat("v", 63) + ", effect: PreferNoSchedule}"
	}) + "]"
	pool["machineDeployment"] = "{labels: " + labels + ", annotations: {" + entries(64, func(key string) string { return key + ": " + angled(512-317) }) + "}}"
	return pool
}

var _ = It("rolls the largest pool that it accepts", func(ctx SpecContext) {
	const mostAngles = (40<<10 - len(`{"a":""}`)) / len(`\u003c`)
	u := newUser(ctx, Default)
	file := func(version string, angles int) string {
		return fileText{"web": fullPool(version, angles)}.yaml(wholeSpec)
	}
	Expect(u.plan(file("1", mostAngles+1))).Error().To(MatchError(ContainSubstring("spec.pools[0].annotations")))
	Expect(u.apply(file("1", mostAngles), onServer...)).To(Succeed())
	u.rest()
	before := u.machinesByPool()["web"]
	u.planAndApply(file("2", mostAngles), nil, onServer)
	Expect(u.machinesByPool()["web"].Intersection(before)).To(BeEmpty())
	Expect(before).To(HaveLen(2))
})
