package plan_test

import (
	"fmt"
	"os"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// sample is a small Worker in a state that the samples of golden_test.go do not reach.
type sample struct {
	name string
	// reach brings a new Worker into the state. It runs only when a release records its samples.
	reach func() *cluster
	// records is a part of the progress record that the sample must have.
	records string
	// leave is how many of the stored machines the step under way has yet to remove, and size how many there are in the end.
	leave, size int
	// check looks at the Worker a minute after it was opened. It may be nil.
	check func(*cluster)
}

func (c *cluster) records(holds func(record.Group) bool) func() bool {
	return func() bool {
		return slices.ContainsFunc(world.Link(c.worker, c.snapshot()).Groups, func(g *world.Group) bool { return holds(g.Stored) })
	}
}

func versioned(pool v1alpha1.Pool) v1alpha1.Pool {
	pool.KubernetesVersion = "1.34.3"
	return pool
}

// editedOnTrigger has two machines of image 1 and one of image 2, all of one class.
func editedOnTrigger() *cluster {
	pool := newPool("general", 2)
	pool.Rollout.Mode, pool.Rollout.Trigger = v1alpha1.RolloutOnTrigger, "one"
	c := settled(pool)
	c.pool().MachineImage.Version = "2"
	c.run(time.Hour)
	c.pool().Minimum, c.pool().Maximum = 3, 3
	c.finish()
	return c
}

// adoptedByHand has an MD that a person wrote, with a label for its Nodes that the pool lacks.
func adoptedByHand() *cluster {
	c := settled(newPool("general", 2))
	class := c.Classes[0].DeepCopy()
	class.Labels, class.Annotations = nil, nil
	Expect(c.Write(&c.Classes[0], class)).To(Succeed())
	set := c.Sets[0].DeepCopy()
	delete(set.Annotations, v1alpha1.AnnotationProgress)
	Expect(c.Write(&c.Sets[0], set)).To(Succeed())
	c.editMD(0, func(md *machinev1.MachineDeployment) {
		md.Annotations = nil
		md.Spec.Template.Spec.NodeTemplateSpec.Labels["by"] = "hand"
	})
	c.Sync()
	c.worker.Annotations = map[string]string{v1alpha1.AnnotationAdopt: string(c.worker.UID)}
	adoption := plan.Adopt(c.input(c.snapshot()))
	Expect(adoption.Stall).To(BeNil())
	for _, write := range adoption.Writes {
		Expect(c.Write(write.Before, write.After)).To(Succeed())
	}
	c.finish()
	return c
}

var samples = []sample{
	{name: "padded", records: `"padding":1`, leave: 1, size: 1, reach: func() *cluster {
		c := settled(versioned(newPool("general", 1)))
		c.pool().MachineImage.Version = "2"
		c.until(c.records(func(p record.Group) bool { return p.Padding > 0 }))
		return c
	}},
	{name: "vacated", records: `"padding":-1`, size: 1, reach: func() *cluster {
		c := settled(withBudget(newPool("general", 1), 0, 1))
		c.pool().MachineImage.Version = "2"
		c.until(c.records(func(p record.Group) bool { return p.Padding < 0 }))
		return c
	}},
	{name: "avoiding", records: `"avoid":{`, size: 2, reach: func() *cluster {
		c := settled(spot(newPool("general", 2), v1alpha1.RebalanceIgnore, "spare"))
		c.interrupt(c.names()[0])
		c.run(time.Minute)
		return c
	}, check: func(c *cluster) { Expect(c.status().Groups[0].AvoidedUntil).NotTo(BeNil()) }},
	{name: "renamed", records: `"leaving":{"after":["renamed"]}`, leave: 2, size: 2, reach: func() *cluster {
		c := settled(newPool("general", 2))
		c.pool().Name = "renamed"
		c.react()
		return c
	}},
	{name: "adopted", records: `"inherited":{`, size: 2, reach: adoptedByHand, check: func(c *cluster) {
		Expect(c.Machines).To(HaveEach(HaveField("Spec.NodeTemplateSpec.ObjectMeta.Labels", HaveKeyWithValue("by", "hand"))))
	}},
	{name: "joining", records: `"joining":true`, leave: 1, size: 4, reach: func() *cluster {
		c := settled(autoscaled(newPool("general", 0, "a"), 2, 8))
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 4 })
		c.finish()
		c.pool().Zones = []string{"a", "b"}
		c.react()
		return c
	}},
	{name: "gated", records: `"gatedSince":"`, size: 2, reach: func() *cluster {
		pool := newPool("general", 2)
		pool.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{{Namespace: "kube-system", Name: "cni"}}}
		c := newCluster(Default, pool)
		c.node = func(name string, node *target.Node) { node.Gated = !running(*c.machine(name)) }
		c.finish()
		return c
	}, check: func(c *cluster) { Expect(c.events).To(BeEmpty()) }},
	{name: "verified", records: `"verified":"`, leave: 2, size: 3, reach: func() *cluster {
		c := settled(versioned(newPool("general", 3)))
		c.pool().MachineImage.Version = "2"
		c.until(c.records(func(p record.Group) bool { return p.Verified != "" }))
		return c
	}},
	{name: "edited-on-trigger", size: 3, reach: editedOnTrigger},
	// Format 1 called this pool up to date, though two of its machines have the earlier image.
	{name: "edited-on-trigger-then-automatic", size: 3, reach: func() *cluster {
		c := editedOnTrigger()
		c.pool().Rollout.Mode = v1alpha1.RolloutAutomatic
		c.run(time.Hour)
		return c
	}},
	{name: "no-execute", size: 2, reach: func() *cluster {
		pool := newPool("general", 2)
		pool.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoExecute}}
		return settled(pool)
	}},
	{name: "default-force", records: `"onTimeout":"Force"`, size: 2, reach: func() *cluster { return settled(newPool("general", 2)) }},
}

var _ = Describe("the sample that a release stored", func() {
	for _, s := range samples {
		It("opens whole, and loses only the machines that its step under way removes: "+s.name, func() {
			if *store != "" {
				c := s.reach()
				content, err := yaml.Marshal(stored{c.Now, c.Version, c.worker, c.snapshot()})
				Expect(err).NotTo(HaveOccurred())
				Expect(os.WriteFile(fmt.Sprintf("testdata/stored/%s-%s.yaml", *store, s.name), content, 0o600)).To(Succeed())
			}
			eachStored(s.name, func(c *cluster) {
				Expect(c.Deployments).To(ContainElement(HaveField("ObjectMeta.Annotations", HaveKeyWithValue(v1alpha1.AnnotationProgress, ContainSubstring(s.records)))))
				for _, g := range world.Link(c.worker, c.snapshot()).Groups {
					var again metav1.ObjectMeta
					g.Stored.Store(&again)
					Expect(again.Annotations[v1alpha1.AnnotationProgress]).To(MatchJSON(g.MD.Annotations[v1alpha1.AnnotationProgress]))
				}

				before, ever := c.names(), map[string]bool{}
				c.watch = func() {
					for _, name := range c.names() {
						ever[name] = true
					}
				}
				if c.run(time.Minute); s.check != nil {
					s.check(c)
				}
				c.run(time.Hour)
				Expect(c.names(running)).To(HaveLen(s.size))
				Expect(c.Machines).To(HaveLen(s.size))
				Expect(c.status().Standing.Roll).To(BeEmpty())
				for _, name := range before {
					ever[name] = true
				}
				Expect(ever).To(HaveLen(s.size+s.leave), "these machines existed at some time")
			})
		})
	}
})
