package plan_test

import (
	"fmt"
	"os"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const plannerPage = "../../../docs/planner.md"

// matchesIn returns the first submatch of each match in a file.
func matchesIn(path, pattern string) sets.Set[string] {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	found := sets.New[string]()
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(content, -1) {
		found.Insert(string(match[1]))
	}
	Expect(found).NotTo(BeEmpty(), "%s has nothing like %s", path, pattern)
	return found
}

// noteArrows adds each change of a group's state from now on, as the diagram writes it.
func (c *cluster) noteArrows(arrows sets.Set[string]) {
	last := map[string]draft.State{}
	c.planned = func() {
		for _, pool := range c.plan.Pools {
			for name, state := range pool.States {
				if before, known := last[name]; known && before != state {
					arrows.Insert(fmt.Sprintf("%s --> %s", before, state))
				}
				last[name] = state
			}
		}
	}
	c.planned()
}

// everydayStories each begin with a settled pool of two zones.
var everydayStories = map[string]func(c *cluster){
	"a roll": func(c *cluster) {
		c.pool().MachineImage.Version = "2"
	},
	"a canary": func(c *cluster) {
		c.pool().Rollout.Canary, c.pool().MachineImage.Version = &v1alpha1.Canary{}, "2"
	},
	"an image that never joins, and the revert": func(c *cluster) {
		c.pool().MachineImage.Version = badImage
		c.run(time.Hour)
		c.pool().MachineImage.Version = "1"
	},
	"a later Node that takes no pods for a while": func(c *cluster) {
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 2 })
		mend := c.spoilNewNodes(withTaint(uninitialized, corev1.TaintEffectNoSchedule))
		c.run(5 * time.Minute)
		mend()
	},
	"an image whose Nodes take no pods, and the next one": func(c *cluster) {
		mend := c.spoilNewNodes(withTaint(uninitialized, corev1.TaintEffectNoSchedule))
		c.pool().MachineImage.Version = "2"
		c.run(5 * time.Minute)
		c.pool().MachineImage.Version = "3"
		c.until(func() bool { return len(c.names(c.onImage("3"))) > 0 })
		mend()
	},
	"a roll with a delay before each drain": func(c *cluster) {
		c.lasting, c.pool().Drain.DeregistrationDelay, c.pool().MachineImage.Version = newFakeTarget(), v1alpha1.NewDuration(time.Minute), "2"
	},
	"a machine that is protected for a while": func(c *cluster) {
		c.annotate(c.names()[0], v1alpha1.AnnotationDoNotDisrupt, "true")
		c.pool().Protection, c.pool().MachineImage.Version = &v1alpha1.Protection{MaxTime: v1alpha1.NewDuration(time.Hour)}, "2"
	},
	"a zone that is sold out": func(c *cluster) {
		c.soldOut["small/a"], c.pool().MachineImage.Version = true, "2"
		c.run(2 * time.Minute)
		clear(c.soldOut)
	},
	"a new pool with a wrong image": func(c *cluster) {
		c.worker.Spec.Pools = append(c.worker.Spec.Pools, newPool("second", 2, "a"))
		c.worker.Spec.Pools[1].MachineImage.Version = badImage
		c.run(time.Minute)
		c.worker.Spec.Pools[1].MachineImage.Version = "1"
	},
	"a zone that is removed": func(c *cluster) {
		c.pool().Zones = []string{"a"}
	},
	"a machine that is removed in mid-roll": func(c *cluster) {
		c.pool().Minimum, c.pool().MachineImage.Version = 0, "2"
		c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 2 })
		c.annotate(c.names(c.onImage("2"))[0], v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
	},
	"hibernation": func(c *cluster) {
		c.worker.Spec.Hibernated = true
		c.finish()
		c.worker.Spec.Hibernated = false
	},
	"the Worker's deletion": func(c *cluster) {
		c.worker.DeletionTimestamp = new(metav1.NewTime(c.Now))
	},
}

var _ = Describe("docs/planner.md", func() {
	It("draws every state of a group, and no other", func() {
		drawn := matchesIn(plannerPage, `(?m)^    (\w+) --> \w+: `).Union(matchesIn(plannerPage, `(?m)^    \w+ --> (\w+): `))
		Expect(sets.List(drawn)).To(Equal(sets.List(matchesIn("draft/group.go", `State = "(\w+)"`))))
	})

	It("draws every phase of a machine, and no other", func() {
		drawn := sets.New[string]()
		for line := range matchesIn(plannerPage, `(?m)^    (\w+(?: <?--> \w+)+)$`) {
			drawn.Insert(regexp.MustCompile(`\w+`).FindAllString(line, -1)...)
		}
		Expect(sets.List(drawn)).To(Equal(sets.List(matchesIn("../../../internal/world/phase.go", `Phase = "(\w+)"`))))
	})

	It("draws exactly the ways that groups take in the everyday stories", func() {
		taken := sets.New[string]()
		for name, story := range everydayStories {
			By(name)
			c := settled(newPool("general", 10, "a", "b"))
			c.noteArrows(taken)
			story(c)
			c.run(3 * time.Hour)
		}
		Expect(sets.List(taken)).To(ConsistOf(sets.List(matchesIn(plannerPage, `(?m)^    (\w+ --> \w+): `))))
	})
})
