package cli_test

import (
	"context"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// modelStage is a stage on which the model of MCM acts, so that any edit can be followed to its end.
type modelStage struct {
	*stage
	clock *testclock.FakePassiveClock
	mcm   mcmmodel.Model
}

func newModelStage(ctx context.Context, g Gomega, c client.Client, namespace string) *modelStage {
	s, err := newStage(ctx, c, namespace)
	g.Expect(err).NotTo(HaveOccurred())
	clock := testclock.NewFakePassiveClock(time.Now())
	s.Gomega, s.actuator = g, actuator.New(actuator.Options{
		Client: c, Fresh: c, Backends: providers.NewRegistry(sim.Backend{}), Recorder: &record.FakeRecorder{}, Clock: clock, Wake: func(types.NamespacedName) {},
	})
	return &modelStage{stage: s, clock: clock}
}

// rest gives the actuator and MCM turns until the Worker is Ready and MCM has nothing to do.
func (s *modelStage) rest() {
	for turn := 0; ; turn++ {
		s.clock.SetTime(s.clock.Now().Add(2 * time.Second))
		s.Expect(s.actuator.Reconcile(s.ctx, client.ObjectKey{Namespace: s.namespace, Name: "shop"})).Error().NotTo(HaveOccurred())
		acted, err := s.mcm.Play(s.ctx, s.client, s.namespace, s.clock.Now())
		s.Expect(err).NotTo(HaveOccurred())
		worker := s.worker()
		if !acted && worker.Status.ObservedGeneration == worker.Generation && meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionReady) {
			return
		}
		s.Expect(turn).To(BeNumerically("<", 100), "never Ready: %+v", worker.Status)
	}
}

// machinesByPool returns the UIDs of the machines.
func (s *modelStage) machinesByPool() map[string]sets.Set[types.UID] {
	var machines machinev1.MachineList
	s.Expect(s.client.List(s.ctx, &machines)).To(Succeed())
	pools := map[string]sets.Set[types.UID]{}
	for _, machine := range machines.Items {
		pool := machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool]
		pools[pool] = pools[pool].Union(sets.New(machine.UID))
	}
	return pools
}
