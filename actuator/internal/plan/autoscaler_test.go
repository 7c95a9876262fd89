package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/size"
	"github.com/furrow-dev/furrow/internal/world"
)

// lowerFor does what Gardener's autoscaler and MCM do to remove one machine of the first group.
func (c *cluster) lowerFor(name string) {
	c.annotate(name, world.AnnotationPriority, "1")
	c.editMD(0, func(md *machinev1.MachineDeployment) {
		md.Spec.Replicas--
		metav1.SetMetaDataAnnotation(&md.ObjectMeta, "node.machine.sapcloud.io/trigger-deletion-by-mcm", name+"~2026-03-02T12:00:00Z")
	})
}

func (c *cluster) shielded() (nodes []string) {
	for name, change := range c.plan.Query.Changes {
		if change.Shield == target.RaiseShield {
			nodes = append(nodes, name)
		}
	}
	return nodes
}

func remarks(kind string, words string) types.GomegaMatcher {
	return HaveField("Standing.Remarks", ContainElement(And(HaveField("Reason", kind), HaveField("Message", ContainSubstring(words)))))
}

var _ = Describe("beside an autoscaler that someone else runs", func() {
	It("offers only a zone's first choice for growth, less what its fallbacks hold", func() {
		c := settled(autoscaled(spot(newPool("general", 0, "a"), v1alpha1.RebalanceReplace, "spare"), 2, 4))
		c.hint(c.names()[0])
		c.finish()
		Expect(c.status().Groups).To(HaveExactElements(
			And(HaveField("Maximum", int32(4)), HaveField("OnOthers", int32(1))), And(HaveField("Fallback", true), HaveField("Maximum", int32(0)))))
	})

	DescribeTable("drains no machine whose replacement the autoscaler has removed", func(soldOut bool) {
		c := settled(newPool("general", 2, "a"))
		c.soldOut["small/a"] = soldOut
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		c.tick()
		c.tick()
		seen := c.track()
		c.lowerFor(c.names()[2])
		c.Sync()
		c.run(time.Minute)
		clear(c.soldOut)
		c.finish()
		Expect(seen.fewestReady).To(Equal(2))
		Expect(c.names()).To(HaveLen(2))
	}, Entry("while it boots", false), Entry("for being sold out", true))

	It("makes no second step down for an old machine that the autoscaler has removed", func() {
		c := grown(newPool("general", 3, "a"))
		old := c.names()
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.tick()
		c.lowerFor(old[0])
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), ContainElements(old[1:])))
	})

	It("keeps the old machine while the autoscaler drains the new one", func() {
		c := settled(newPool("general", 2, "a"))
		old := c.names()
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.node = func(name string, node *target.Node) {
			if metav1.HasAnnotation(c.machine(name).ObjectMeta, v1alpha1.AnnotationNodeChecked) && name != old[0] && name != old[1] {
				node.Cordoned, node.Taints = true, []corev1.Taint{{Key: world.TaintToBeDeleted, Effect: corev1.TaintEffectNoSchedule}}
			}
		}
		c.run(5 * time.Minute)
		Expect(c.names(running)).To(ContainElements(old))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerNodeNotInService, "has come to replace another"))
		Expect(c.shielded()).To(ConsistOf(without(c.names(), old...)))
		c.node = nil
		c.finish()
		Expect(c.names()).NotTo(ContainElement(old[0]))
	})

	It("is not done while MCM has yet to delete a machine that the autoscaler has named", func() {
		c := settled(newPool("general", 2, "a"))
		c.annotate(c.names()[0], "machinepriority.machine.sapcloud.io", "1")
		c.annotate(c.names()[0], mcmmodel.AnnotationMarkedForDeletion, c.Now.Format(time.RFC3339))
		c.pass()
		Expect(c.done()).To(BeFalse())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerMachineTerminating, "the autoscaler has emptied"))
	})

	It("raises a shield only on fresh reads, since a stale one would stay for good", func() {
		pool := newPool("general", 2, "a")
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.shielded()) > 0 })
		c.run(time.Minute)
		Expect(plan.Make(c.input(c.snapshot())).NeedsConfirmation()).To(BeFalse())
		c.view.Nodes = nil
		Expect(plan.Make(c.input(c.snapshot())).NeedsConfirmation()).To(BeTrue())
	})

	It("shields the canary while the machine that it replaces is drained", func() {
		pool := newPool("general", 2, "a")
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		old := c.names()
		c.pool().MachineImage.Version = "2"
		c.until(func() bool {
			return slices.ContainsFunc(c.Machines, func(machine machinev1.Machine) bool { return machine.DeletionTimestamp != nil })
		})
		Expect(c.shielded()).To(ConsistOf(without(c.names(), old...)))
	})

	It("shields the canary until it has passed", func() {
		pool := newPool("general", 3, "a")
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.run(5 * time.Minute)
		Expect(c.shielded()).To(And(HaveLen(1), Equal(c.names(c.onImage("2")))))
		c.finish()
		Expect(c.shielded()).To(BeEmpty())
		Expect(c.Machines).To(HaveEach(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationNeeded)))))
	})

	It("marks no machine in a roll that goes at its own pace", func() {
		c := settled(newPool("general", 4, "a", "b"))
		c.watch = func() {
			Expect(c.Machines).To(HaveEach(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationNeeded)))))
		}
		c.pool().MachineImage.Version = "2"
		c.finish()
	})

	It("tells it to wait past the deadline, during a roll and unless the pool says otherwise", func() {
		c := grown(newPool("general", 2, "a"))
		c.pool().MachineImage.Version = "2"
		c.react()
		Expect(c.Deployments[0].Annotations).To(HaveKeyWithValue(world.AnnotationProvisionTime, "25m0s"))
		c.pool().MachineDeployment.Annotations = v1alpha1.Annotations{world.AnnotationProvisionTime: "1h"}
		c.react()
		Expect(c.Deployments[0].Annotations).To(HaveKeyWithValue(world.AnnotationProvisionTime, "1h"))
		c.pool().MachineDeployment.Annotations = nil
		c.finish()
		Expect(c.Deployments[0].Annotations).NotTo(HaveKey(world.AnnotationProvisionTime))
	})

	It("says that an empty zone without a template cannot grow", func() {
		c := settled(autoscaled(newPool("general", 0, "a"), 0, 3))
		Expect(c.status()).To(remarks(v1alpha1.ConditionNodeTemplateMissing, "nodeTemplate"))
		c.pool().NodeTemplate = &v1alpha1.NodeTemplate{Capacity: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("8Gi")}}
		c.finish()
		Expect(c.status().Standing.Remarks).To(BeEmpty())
	})
})

var _ = Describe("for a Managed autoscaler", func() {
	It("remembers a Node's resources, with those that came after the boot, until the machine type changes", func() {
		c := newCluster(Default, newPool("general", 1, "a"))
		resources := corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("7Gi")}
		c.node = func(_ string, node *target.Node) {
			node.Capacity, node.Allocatable = resources.DeepCopy(), resources.DeepCopy()
		}
		c.finish()
		resources["nvidia.com/gpu"] = resource.MustParse("1")
		c.worker.Spec.Autoscaler, c.pool().Minimum = &v1alpha1.Autoscaler{Mode: v1alpha1.AutoscalerManaged}, 0
		c.remove(c.names()...)
		c.finish()
		learned, known := size.Resources(c.pool(), world.Link(c.worker, c.snapshot()))
		Expect(known).To(BeTrue())
		Expect(learned.Allocatable).To(And(HaveLen(4), HaveKey(corev1.ResourceName("nvidia.com/gpu"))))
		Expect(c.status().Standing.Remarks).To(BeEmpty())
		c.pool().MachineType = "large"
		c.finish()
		Expect(c.status()).To(remarks(v1alpha1.ConditionNodeTemplateMissing, "large"))
	})

	It("names the pods that wait for a pool that cannot grow", func() {
		c := grown(newPool("general", 1, "a"))
		waitFor := func() {
			c.pass()
			c.view.Unscheduled = []target.UnscheduledPod{
				{Name: "shop/web"}, {Name: "shop/elsewhere", Placement: corev1.PodSpec{NodeSelector: map[string]string{v1alpha1.LabelPool: "other"}}},
			}
			c.pass()
		}
		waitFor()
		Expect(c.plan.Query.Empty()).To(BeTrue())
		c.soldOut["small/a"], c.pool().Maximum = true, 3
		c.requestSize("general", "a", 2)
		c.run(time.Minute)
		waitFor()
		Expect(c.status()).To(remarks(v1alpha1.ConditionPodsWaiting, "(shop/web), and every zone in which the pool may grow is sold out"))
		clear(c.soldOut)
		c.pool().Maximum = 2
		c.finish()
		waitFor()
		Expect(c.status()).To(remarks(v1alpha1.ConditionPodsWaiting, "(shop/web), and the pool is at its maximum of 2"))
	})
})
