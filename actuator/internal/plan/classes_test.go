package plan_test

import (
	"math"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/plan/adopt"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

var _ = Describe("a class", func() {
	slots := func(count string) corev1.ResourceList {
		return corev1.ResourceList{"example.com/slot": resource.MustParse(count)}
	}

	It("follows virtualCapacity in place, and keeps that of a machine type that is being replaced", func() {
		pool := newPool("general", 2)
		pool.NodeTemplate = &v1alpha1.NodeTemplate{VirtualCapacity: slots("1")}
		c := settled(pool)
		originals := c.names()
		c.pool().NodeTemplate.VirtualCapacity = slots("2")
		c.finish()
		Expect(c.Classes).To(HaveExactElements(HaveField("NodeTemplate.VirtualCapacity", slots("2"))))
		Expect(c.names()).To(Equal(originals))

		c.pool().MachineType, c.pool().NodeTemplate.VirtualCapacity = "large", slots("8")
		c.react()
		Expect(c.Classes).To(HaveExactElements(HaveField("NodeTemplate.VirtualCapacity", slots("2")), HaveField("NodeTemplate.VirtualCapacity", slots("8"))))

		c.pool().NodeTemplate = nil
		c.finish()
		Expect(c.Classes).To(HaveExactElements(HaveField("NodeTemplate.VirtualCapacity", BeEmpty())))
	})

	It("has user data that counts as outdated only while its machines are to be replaced", func() {
		c := settled(newPool("general", 2))
		old := c.Classes[0].SecretRef.Name
		Expect(c.status().UserData).To(ConsistOf(And(HaveField("Name", old), HaveField("Outdated", false))))
		c.pool().MachineImage.Version = "2"
		c.react()
		Expect(c.status().UserData).To(ConsistOf(And(HaveField("Name", old), HaveField("Outdated", true)), HaveField("Outdated", false)))
	})
})

var _ = DescribeTable("drain.maxEvictRetries reaches MCM without a roll",
	func(retries *int32, onTimeout v1alpha1.DrainAction, want int32) {
		pool := newPool("general", 1)
		pool.Drain = v1alpha1.Drain{MaxEvictRetries: new(int32(7)), OnTimeout: v1alpha1.DrainForce}
		c := settled(pool)
		originals := c.names()
		c.pool().Drain.MaxEvictRetries, c.pool().Drain.OnTimeout = retries, onTimeout
		c.finish()
		Expect(c.Deployments[0].Spec.Template.Spec.MaxEvictRetries).To(HaveValue(Equal(want)))
		Expect(c.names()).To(Equal(originals))
	},
	Entry("as given", new(int32(3)), v1alpha1.DrainForce, int32(3)),
	Entry("as endless when unset", nil, v1alpha1.DrainForce, int32(math.MaxInt32)),
	Entry("as endless for a drain that waits", new(int32(3)), v1alpha1.DrainWait, int32(math.MaxInt32)),
)

var _ = Describe("adopting an earlier Worker's machines, of another image than the pool's", func() {
	adopt := func(mode v1alpha1.RolloutMode) (*cluster, *adopt.Adoption) {
		pool := newPool("general", 2)
		pool.Rollout.Mode, pool.Rollout.Trigger = mode, "one"
		c := settled(pool)
		c.worker.UID, c.pool().MachineImage.Version = "restored", "2"
		c.worker.Annotations = map[string]string{v1alpha1.AnnotationAdopt: "restored"}
		return c, plan.Adopt(c.input(c.snapshot()))
	}

	It("is refused by field", func() {
		_, adoption := adopt(v1alpha1.RolloutAutomatic)
		Expect(adoption.Stall).To(And(HaveField("Reason", v1alpha1.ReasonAdoptionRefused), HaveField("Message", ContainSubstring("machineImage.version"))))
	})

	It("replaces none under OnTrigger, until the trigger changes", func() {
		c, adoption := adopt(v1alpha1.RolloutOnTrigger)
		originals := c.names()
		Expect(adoption.Stall).To(BeNil())
		for _, write := range adoption.Writes {
			Expect(c.Write(write.Before, write.After)).To(Succeed())
		}
		Expect(plan.Adopt(c.input(c.snapshot()))).To(BeNil())
		c.finish()
		Expect(c.names()).To(Equal(originals))
		Expect(c.specOf(&c.Classes[0]).Image.Version).To(Equal("2"), "new machines get the pool's image")

		c.pool().Rollout.Trigger = "two"
		c.finish()
		Expect(c.names()).To(And(HaveLen(2), Not(ContainElement(BeElementOf(originals)))))
	})
})

var _ = It("leaves what it has observed as it was, since a cache shares it", func() {
	pool := withBudget(newPool("general", 4, "a", "b"), 1, 0)
	pool.KubernetesVersion, pool.Rollout.Canary = "1.34.3", &v1alpha1.Canary{Soak: v1alpha1.NewDuration(time.Minute)}
	c := settled(pool)
	c.watch = func() {
		objects := asStored(c, c.snapshot())
		in := c.input(objects)
		plan.Make(in)
		Expect(in.World).To(Equal(world.Link(c.worker, asStored(c, c.snapshot()))))
	}
	c.pool().MachineImage.Version, c.pool().Zones = "2", []string{"a", "c"}
	c.editMD(0, func(md *machinev1.MachineDeployment) { md.Labels["edited"] = "true" })
	c.finish()
})
