package actuator_test

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("A write that is refused", func() {
	It("is its pool's first blocker, with its start, until it succeeds", func() {
		b := newBench()
		refusing, clock := true, testclock.NewFakePassiveClock(time.Now())
		b.options.Clock, b.options.Client = clock, interceptor.NewClient(b.spy(), interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
				if _, isMD := o.(*machinev1.MachineDeployment); isMD && refusing {
					return errors.New("exceeded quota")
				}
				return c.Create(ctx, o, opts...)
			},
		})
		b.restart()
		b.apply()
		Expect(b.pass()).To(waitBecause(v1alpha1.ReasonWriteFailed, "exceeded quota"))
		first := b.worker().Status.Pools[0].Blockers[0]
		Expect(first.Reason).To(Equal(v1alpha1.BlockerWriteFailed))
		Expect(first.Message).To(Equal("creating MachineDeployment shop-general-north-a: exceeded quota"))

		clock.SetTime(clock.Now().Add(time.Minute))
		Expect(b.pass().Status.Pools[0].Blockers[0]).To(Equal(first))

		refusing = false
		Expect(b.pass().Status.Pools[0].Blockers).NotTo(ContainElement(HaveField("Reason", v1alpha1.BlockerWriteFailed)))
	})
})
