package actuator_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = Describe("Preview, offline", func() {
	type pool = v1alpha1.Pool
	backends := providers.NewRegistry(sim.Backend{})
	sample := func() *v1alpha1.Worker {
		worker := &v1alpha1.Worker{}
		Expect(yaml.UnmarshalStrict(config.Sample(), worker)).To(Succeed())
		worker.Spec.Pools[0].Minimum, worker.Spec.Pools[0].KubernetesVersion = 6, "1.33.0"
		return worker
	}
	preview := func(edit func(*v1alpha1.Worker)) *actuator.Outlook {
		worker := sample()
		edit(worker)
		outlook, err := actuator.Preview(context.Background(), worker, actuator.PreviewOptions{Backends: backends, Old: sample()})
		Expect(err).NotTo(HaveOccurred())
		return outlook
	}
	newImage := func(p *pool) { p.MachineImage.Version = "2.0" }
	rolled := actuator.Impact{Before: 6, After: 6, Replaced: 6}
	kept := actuator.Impact{Before: 6, After: 6}

	DescribeTable("an edit of one pool", func(edit func(*pool), action actuator.Action, impact actuator.Impact, holds ...v1alpha1.BlockerReason) {
		got := preview(func(w *v1alpha1.Worker) { edit(&w.Spec.Pools[0]) }).Pools[0]
		Expect(got.Action).To(Equal(action))
		Expect(got.Impact).To(Equal(impact))
		Expect(got.Holds).To(HaveLen(len(holds)))
		for i, reason := range holds {
			Expect(got.Holds[i].Reason).To(Equal(reason))
		}
	},
		Entry("none", func(*pool) {}, actuator.ActionNone, kept),
		Entry("zones in another order", func(p *pool) { p.Zones[0], p.Zones[2] = p.Zones[2], p.Zones[0] }, actuator.ActionNone, kept),
		Entry("a default spelt out", func(p *pool) { p.Architecture = "amd64" }, actuator.ActionNone, kept),
		Entry("a label without a value", func(p *pool) { p.Labels["gpu"] = "" }, actuator.ActionInPlace, kept),
		Entry("a lower minimum", func(p *pool) { p.Minimum = 3 }, actuator.ActionInPlace, kept),
		Entry("an image", newImage, actuator.ActionRoll, rolled),
		Entry("an image, on trigger only", func(p *pool) { newImage(p); p.Rollout.Mode = v1alpha1.RolloutOnTrigger }, actuator.ActionInPlace, kept),
		Entry("an image, paused", func(p *pool) { newImage(p); p.Rollout.Paused = true }, actuator.ActionRoll, rolled, v1alpha1.BlockerPaused),
		Entry("an image, outside the window", func(p *pool) {
			newImage(p)
			p.Rollout.Windows = []v1alpha1.Window{{Schedule: "0 0 29 2 *", Duration: "1s"}}
		}, actuator.ActionRoll, rolled, v1alpha1.BlockerWaitingForWindow),
		Entry("a minor version", func(p *pool) { p.KubernetesVersion = "1.34.0" }, actuator.ActionRoll, rolled, v1alpha1.BlockerWaitingForControlPlane),
		Entry("a higher minimum", func(p *pool) { p.Minimum = 8 }, actuator.ActionScale, actuator.Impact{Before: 6, After: 8, Added: 2}),
		Entry("a lower maximum", func(p *pool) { p.Minimum, p.Maximum = 1, 2 }, actuator.ActionScale, actuator.Impact{Before: 6, After: 2, Removed: 4}),
		Entry("a dropped zone", func(p *pool) { p.Zones = p.Zones[:2] }, actuator.ActionScale, actuator.Impact{Before: 6, After: 6, Removed: 2, Added: 2}),
		Entry("an image and a lower maximum", func(p *pool) { newImage(p); p.Minimum, p.Maximum = 4, 4 },
			actuator.ActionRoll, actuator.Impact{Before: 6, After: 4, Replaced: 4, Removed: 2}),
	)

	It("puts a renamed pool's new machines first", func() {
		pools := preview(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Name, w.Spec.Pools[0].Minimum = "web", 3 }).Pools
		Expect(pools).To(HaveExactElements(
			And(HaveField("Name", "web"), HaveField("Action", actuator.ActionCreate), HaveField("Impact", actuator.Impact{After: 6, Added: 6})),
			And(HaveField("Action", actuator.ActionRemove), HaveField("Step", 2), HaveField("Impact", actuator.Impact{Before: 6, Removed: 6})),
		))
	})

	It("counts hibernation as removal", func() {
		Expect(preview(func(w *v1alpha1.Worker) { w.Spec.Hibernated = true }).Impact).To(Equal(actuator.Impact{Before: 6, Removed: 6}))
	})

	It("counts a roll of a suspended Worker, and says that it waits", func() {
		outlook := preview(func(w *v1alpha1.Worker) { w.Spec.Suspend = true; newImage(&w.Spec.Pools[0]) })
		Expect(outlook.Impact).To(Equal(rolled))
		Expect(outlook.Pools[0].Holds).To(ConsistOf(HaveField("Reason", v1alpha1.BlockerSuspended)))
	})
})
