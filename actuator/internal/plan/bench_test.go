package plan_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// fleet returns a cluster of equal pools whose machines all run. It takes no steps, so any size is quick.
func fleet(g Gomega, pools, zones int, size int32) *cluster {
	c := newCluster(g)
	for i := range pools {
		pool := newPool(fmt.Sprintf("p%d", i), size)
		for z := range zones {
			pool.Zones = append(pool.Zones, fmt.Sprintf("z%d", z))
		}
		c.worker.Spec.Pools = append(c.worker.Spec.Pools, pool)
	}
	objects, err := plan.SettledObjects(c.input(world.Objects{}))
	g.Expect(err).NotTo(HaveOccurred())
	c.Classes, c.Deployments, c.Sets, c.Machines = objects.Classes, objects.Deployments, objects.Sets, objects.Machines
	c.Now = c.Now.Add(time.Hour)
	c.pass()
	return c
}

// asStored returns the objects as an API server gives them back: with sorted keys, and sharing no memory.
func asStored(g Gomega, objects world.Objects) (stored world.Objects) {
	var generic map[string]any
	recode := func(from, to any) {
		encoded, err := json.Marshal(from)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Unmarshal(encoded, to)).To(Succeed())
	}
	recode(objects, &generic)
	recode(generic, &stored)
	return stored
}

func measure(b *testing.B, c *cluster, wantDone bool) {
	b.Helper()
	seen := asStored(c, c.snapshot())
	b.ReportAllocs()
	for b.Loop() {
		c.plan = plan.Make(c.input(seen))
	}
	c.Expect(c.done()).To(Equal(wantDone))
}

func BenchmarkSettled3x3(b *testing.B) { measure(b, fleet(NewWithT(b), 3, 3, 6), true) }

func BenchmarkSettledAtTheLimits(b *testing.B) { measure(b, fleet(NewWithT(b), 100, 10, 100), true) }

func BenchmarkRollingAtTheLimits(b *testing.B) {
	c := fleet(NewWithT(b), 100, 10, 100)
	for i := range c.worker.Spec.Pools {
		c.worker.Spec.Pools[i].MachineImage.Version = "2"
	}
	c.pass()
	measure(b, c, false)
}

func BenchmarkRolling5000(b *testing.B) {
	c := fleet(NewWithT(b), 1, 3, 5000)
	*c.pool() = withBudget(*c.pool(), 100, 0)
	c.pool().MachineImage.Version = "2"
	c.pass()
	c.Sync()
	for _, name := range c.names(c.onImage("2"))[:50] {
		c.SetPhase(name, machinev1.MachineRunning)
	}
	c.Sync()
	c.pass()
	measure(b, c, false)
}

// Every machine has expired, and 500 of them are being replaced.
func BenchmarkReplacing5000(b *testing.B) {
	c := fleet(NewWithT(b), 1, 3, 5000)
	*c.pool() = withBudget(*c.pool(), 500, 0)
	c.pool().ExpireAfter = v1alpha1.NewDuration(time.Hour)
	c.pass()
	measure(b, c, false)
}
