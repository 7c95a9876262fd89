package plan_test

import (
	"flag"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// drawPreviewEdit changes some fields of a pool, of every kind: those that roll, scale, or change in place.
func drawPreviewEdit(t *rapid.T, pool *v1alpha1.Pool) {
	edits := map[string]func(){
		"image":   func() { pool.MachineImage.Version += "1" },
		"version": func() { pool.KubernetesVersion = "1.34.3" },
		"label":   func() { pool.Labels = v1alpha1.Labels{"tier": "gold"} },
		"trigger": func() { pool.Rollout.Trigger += "1" },
		"mode":    func() { pool.Rollout.Mode = v1alpha1.RolloutOnTrigger },
		"pause":   func() { pool.Rollout.Paused = true },
		"budget":  func() { *pool = withBudget(*pool, rapid.Int32Range(0, 3).Draw(t, "surge"), 1) },
		"zones":   func() { pool.Zones = drawPreviewZones(t) },
		"bounds": func() {
			pool.Minimum = rapid.Int32Range(0, 5).Draw(t, "minimum")
			pool.Maximum = rapid.Int32Range(pool.Minimum, 6).Draw(t, "maximum")
		},
		"name": func() { pool.Name += "x" },
	}
	kinds := []string{"image", "zones", "bounds", "label", "name", "version", "trigger", "mode", "pause", "budget"}
	for _, kind := range rapid.SliceOfNDistinct(rapid.SampledFrom(kinds), 0, 3, rapid.ID).Draw(t, "edits") {
		edits[kind]()
	}
}

func drawPreviewZones(t *rapid.T) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3, rapid.ID).Draw(t, "zones")
}

var _ = It("foresees, zone by zone, what an edit then does", func() {
	DeferCleanup(flag.Set, "rapid.checks", flag.Lookup("rapid.checks").Value.String())
	Expect(flag.Set("rapid.checks", "100")).To(Succeed())
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		var pools []v1alpha1.Pool
		for _, name := range []string{"web", "db"}[:rapid.IntRange(1, 2).Draw(t, "pools")] {
			pools = append(pools, newPool(name, rapid.Int32Range(0, 5).Draw(t, "size"), drawPreviewZones(t)...))
		}
		c := newCluster(NewWithT(t), pools...)
		c.finish()
		for i := range c.worker.Spec.Pools {
			drawPreviewEdit(t, &c.worker.Spec.Pools[i])
		}
		before, version := c.names(), c.Version
		zoneOf := map[string][2]string{}
		note := func() {
			for _, machine := range c.Machines {
				if _, known := zoneOf[machine.Name]; !known {
					zoneOf[machine.Name] = [2]string{machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool], c.vm(machine).Zone}
				}
			}
		}
		note()
		forecasts := plan.Foresee(c.input(c.snapshot()))
		c.Expect(c.Version).To(Equal(version))

		c.watch = note
		c.react()
		for i := range c.worker.Spec.Pools {
			c.worker.Spec.Pools[i].Rollout.Paused = false
		}
		c.finish()
		for _, pool := range forecasts {
			for _, zone := range pool.Zones {
				elsewhere := func(name string) bool { return zoneOf[name] != [2]string{pool.Name, zone.Name} }
				now := c.names(func(machine machinev1.Machine) bool { return !elsewhere(machine.Name) })
				old := slices.DeleteFunc(slices.Clone(before), elsewhere)
				gone := slices.DeleteFunc(slices.Clone(old), func(name string) bool { return slices.Contains(now, name) })
				c.Expect([]int{len(old), len(now), len(gone)}).To(Equal([]int{int(zone.Before), int(zone.After), int(zone.Replaced + zone.Removed)}),
					"machines before, after and gone in pool %s, foreseen as %+v", pool.Name, zone)
				c.Expect(gone).To(ContainElements(zone.Outdated))
				c.Expect(zone.After).To(Equal(zone.Before + zone.Added - zone.Removed))
			}
		}
	})
})
