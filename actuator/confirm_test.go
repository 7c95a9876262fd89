package actuator_test

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// crowd makes a Worker a large one, with machines from which Furrow wants to take a mark off.
func crowd(machines *machinev1.MachineList) {
	for i := range 500 {
		phantom := machines.Items[len(machines.Items)-1].DeepCopy()
		phantom.Name, phantom.Annotations = fmt.Sprint("phantom-", i), map[string]string{v1alpha1.AnnotationLeaving: "Replace"}
		machines.Items = append(machines.Items, *phantom)
	}
}

var _ = Describe("Uncached passes", func() {
	var (
		b      *bench
		clock  *testclock.FakePassiveClock
		passes int
		// inCache, if set, changes the Machines that the cache shows.
		inCache func(*machinev1.MachineList)
	)
	BeforeEach(func() {
		b, clock, inCache = newBench(), testclock.NewFakePassiveClock(time.Now()), nil
		listing := func(c client.WithWatch, then func(*machinev1.MachineList)) client.Client {
			return interceptor.NewClient(c, interceptor.Funcs{
				List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
					err := c.List(ctx, list, opts...)
					if machines, ok := list.(*machinev1.MachineList); ok {
						then(machines)
					}
					return err
				},
			})
		}
		b.options.Clock = clock
		b.options.Fresh = listing(env.Client, func(*machinev1.MachineList) { passes++ })
		b.options.Client = listing(b.spy(), func(machines *machinev1.MachineList) {
			if inCache != nil {
				inCache(machines)
			}
		})
		b.restart()
	})
	after := func(wait time.Duration) *v1alpha1.Worker {
		clock.SetTime(clock.Now().Add(wait))
		passes = 0
		return b.pass()
	}

	It("confirm one pool's Ready, and take its notes, after a second", func() {
		b.apply(func(w *v1alpha1.Worker) {
			late := *w.Spec.Pools[0].DeepCopy()
			late.Name = "late"
			w.Spec.Pools = append(w.Spec.Pools, late)
		})
		b.pass()
		b.deliver()
		machines := b.machines()
		straggler := &machines[len(machines)-1]
		straggler.Status.CurrentStatus.Phase = machinev1.MachinePending
		Expect(env.Client.Status().Update(b.ctx, straggler)).To(Succeed())
		firstIsReady := func(w *v1alpha1.Worker) bool {
			return meta.IsStatusConditionTrue(w.Status.Pools[0].Conditions, v1alpha1.ConditionReady)
		}
		Expect(after(0)).NotTo(Satisfy(firstIsReady))
		Expect(passes).To(BeZero())

		Expect(after(time.Second)).To(And(Satisfy(firstIsReady), Not(beReady())))
		Expect(passes).To(Equal(1))
		Expect(b.groups()[0].Annotations[v1alpha1.AnnotationProgress]).NotTo(ContainSubstring("unproven"))
	})

	It("report Ready without the notes, which the next pass takes from the cache", func() {
		b.apply()
		b.pass()
		b.deliver()
		Expect(after(time.Minute)).To(beReady())
		Expect(passes).To(Equal(1))
		Expect(b.groups()[0].Annotations[v1alpha1.AnnotationProgress]).To(ContainSubstring("unproven"))

		after(time.Millisecond)
		Expect(passes).To(BeZero())
		Expect(b.groups()[0].Annotations[v1alpha1.AnnotationProgress]).NotTo(ContainSubstring("unproven"))
	})

	It("are not spent on what the cache of a large Worker shows for a moment", func() {
		b.apply()
		b.pass()
		b.deliver()
		b.edit(image("B"))
		b.pass()
		after(time.Minute)
		for range 3 {
			inCache = crowd
			after(time.Second)
			Expect(passes).To(BeZero())
			inCache = nil
			after(200 * time.Millisecond)
			Expect(passes).To(BeZero())
		}

		inCache = crowd
		after(time.Second)
		after(250 * time.Millisecond)
		Expect(passes).To(Equal(1))
	})

	It("follow the cache of a large Worker at a distance, and that of a small one at once", func() {
		b.apply()
		b.pass()
		b.deliver()
		looks := 0
		look := func(wait time.Duration, size func(*machinev1.MachineList)) (recheck time.Duration) {
			clock.SetTime(clock.Now().Add(wait))
			looks, inCache = 0, func(machines *machinev1.MachineList) {
				looks++
				size(machines)
			}
			recheck, err := b.actuator.Reconcile(b.ctx, b.key)
			Expect(err).NotTo(HaveOccurred())
			return recheck
		}
		for range 2 {
			look(0, func(*machinev1.MachineList) {})
			Expect(looks).To(Equal(1))
		}

		look(0, crowd)
		rest := look(50*time.Millisecond, crowd)
		Expect(looks).To(BeZero())
		Expect(rest).To(BeNumerically("~", 50*time.Millisecond, 5*time.Millisecond))
		look(rest, crowd)
		Expect(looks).To(Equal(1))
	})
})
