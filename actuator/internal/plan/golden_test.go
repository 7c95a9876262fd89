package plan_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// A release adds its own files with -store=<version>. Those of earlier releases never change.
var store = flag.String("store", "", "write testdata/stored/<this>-*.yaml")

// stored is what a release left in a cluster.
type stored struct {
	Now     time.Time
	Version int
	Worker  *v1alpha1.Worker
	world.Objects
}

func read[T any](path string) (value T) {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.UnmarshalStrict(content, &value)).To(Succeed())
	return value
}

func goldenCluster() *cluster {
	c := newCluster(Default)
	c.worker = read[*v1alpha1.Worker]("testdata/worker.yaml")
	c.finish()
	return c
}

func open(path string) *cluster {
	kept := read[stored](path)
	c := newCluster(Default)
	c.Now, c.Version, c.worker = kept.Now, kept.Version, kept.Worker
	c.Classes, c.Deployments, c.Sets, c.Machines = kept.Classes, kept.Deployments, kept.Sets, kept.Machines
	return c
}

func eachStored(state string, check func(*cluster)) {
	GinkgoHelper()
	paths, err := filepath.Glob("testdata/stored/*-" + state + ".yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		By(path)
		check(open(path))
	}
}

var _ = Describe("what a release stored", Ordered, func() {
	BeforeAll(func() {
		if *store == "" {
			return
		}
		c := goldenCluster()
		save := func(state string) {
			content, err := yaml.Marshal(stored{c.Now, c.Version, c.worker, c.snapshot()})
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(fmt.Sprintf("testdata/stored/%s-%s.yaml", *store, state), content, 0o600)).To(Succeed())
		}
		save("settled")
		c.pool().MachineImage.Version, c.pool().ProgressDeadline = badImage, v1alpha1.NewDuration(time.Minute)
		c.run(10 * time.Minute)
		save("halted")
		c.pool().MachineImage.Version, c.pool().Rollout.Canary = "2", &v1alpha1.Canary{}
		c.run(time.Minute)
		c.annotate(c.names(c.ofType("large"))[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		save("busy")
	})

	It("has the names and revisions that a new Worker gets today", func() {
		var lines []string
		for _, md := range goldenCluster().Deployments {
			lines = append(lines, strings.Join([]string{md.Name, md.Spec.Template.Spec.Class.Name, md.Labels[v1alpha1.LabelFallback],
				md.Annotations[v1alpha1.AnnotationOwnerTag], md.Annotations[v1alpha1.AnnotationInputs]}, " "))
		}
		if *store != "" {
			Expect(os.WriteFile("testdata/names.txt", []byte(strings.Join(lines, "\n")+"\n"), 0o600)).To(Succeed())
		}
		Expect(os.ReadFile("testdata/names.txt")).To(BeEquivalentTo(strings.Join(lines, "\n") + "\n"))
	})

	It("is settled if it was, with nothing to write", func() {
		eachStored("settled", func(c *cluster) {
			made := plan.Make(c.input(c.snapshot()))
			Expect(made.Pools).To(HaveEach(And(HaveField("Standing.Done", true), HaveField("Writes", BeEmpty()))))
			Expect(made.Cleanup).To(BeEmpty())
		})
	})

	It("is halted if it was", func() {
		eachStored("halted", func(c *cluster) {
			machines := c.names()
			c.run(time.Hour)
			Expect(c.halted()).To(BeTrue())
			Expect(c.names()).To(Equal(machines))
		})
	})

	It("goes on with a canary and a replacement where they stood", func() {
		eachStored("busy", func(c *cluster) {
			made := slices.Concat(c.names(c.onImage("2")), c.names(c.ofType("large"))[1:])
			c.finish()
			Expect(c.names()).To(And(HaveLen(3), ContainElements(made)))
			Expect(c.events).NotTo(ContainElement(HaveField("Reason", BeElementOf("CanarySoaking", "ReplacingMachine"))))
		})
	})
})
