package actuator_test

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		clock.SetTime(clock.Now().Add(time.Second)) // Status is written at most once a second.
		Expect(b.pass().Status.Pools[0].Blockers).NotTo(ContainElement(HaveField("Reason", v1alpha1.BlockerWriteFailed)))
	})

	It("does not hold Ready back if it is a mere note, and is made later", func() {
		b := newBench()
		racing := false
		b.options.Client = interceptor.NewClient(b.spy(), interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
				if racing {
					return apierrors.NewConflict(schema.GroupResource{}, o.GetName(), errors.New("MCM wrote its status"))
				}
				return c.Patch(ctx, o, patch, opts...)
			},
		})
		progress := func() string { return b.groups()[0].Annotations[v1alpha1.AnnotationProgress] }
		b.restart()
		b.apply()
		b.pass()
		b.deliver()
		racing = true
		Expect(b.pass()).To(beReady())
		Expect(progress()).To(ContainSubstring("unproven"))

		racing = false
		Expect(b.pass()).To(beReady())
		Expect(progress()).NotTo(ContainSubstring("unproven"))
	})
})
