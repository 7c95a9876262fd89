package cli_test

import (
	"context"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/equality"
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
	clock   *testclock.FakePassiveClock
	version int
	// uids maps the model's UID of a new object to the API server's.
	uids map[types.UID]types.UID
}

func newModelStage(ctx context.Context, g Gomega, c client.Client, namespace string) *modelStage {
	s, err := newStage(ctx, c, namespace)
	g.Expect(err).NotTo(HaveOccurred())
	clock := testclock.NewFakePassiveClock(time.Now())
	s.Gomega, s.actuator = g, actuator.New(actuator.Options{
		Client: c, Fresh: c, Backends: providers.NewRegistry(sim.Backend{}), Recorder: &record.FakeRecorder{}, Clock: clock, Wake: func(types.NamespacedName) {},
	})
	return &modelStage{stage: s, clock: clock, uids: map[types.UID]types.UID{}}
}

// rest gives the actuator and MCM turns until the Worker is Ready and MCM has nothing to do.
func (s *modelStage) rest() {
	for turn := 0; ; turn++ {
		s.clock.SetTime(s.clock.Now().Add(2 * time.Second))
		s.Expect(s.actuator.Reconcile(s.ctx, client.ObjectKey{Namespace: s.namespace, Name: "shop"})).Error().NotTo(HaveOccurred())
		acted, worker := s.runMCM(), s.worker()
		if !acted && worker.Status.ObservedGeneration == worker.Generation && meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionReady) {
			return
		}
		s.Expect(turn).To(BeNumerically("<", 100), "never Ready: %+v", worker.Status)
	}
}

// runMCM lets the model do all that it can, and reports whether that was anything.
func (s *modelStage) runMCM() bool {
	var classes machinev1.MachineClassList
	var deployments machinev1.MachineDeploymentList
	var machineSets machinev1.MachineSetList
	var machines machinev1.MachineList
	for _, list := range []client.ObjectList{&classes, &deployments, &machineSets, &machines} {
		s.Expect(s.client.List(s.ctx, list)).To(Succeed())
	}
	model := mcmmodel.Model{
		Now: s.clock.Now().Truncate(time.Second), Version: s.version,
		Classes: classes.Items, Deployments: deployments.Items, Sets: machineSets.Items, Machines: machines.Items,
	}
	for changed := true; changed; {
		changed = model.Step()
	}
	acted := model.Version != s.version
	s.version = model.Version
	store(s, deployments.Items, model.Deployments)
	store(s, machineSets.Items, model.Sets)
	store(s, machines.Items, model.Machines)
	return acted
}

// store makes the API server's objects of one kind equal to the model's.
func store[T any, P interface {
	*T
	client.Object
	DeepCopy() *T
}](s *modelStage, stored, model []T) {
	named := func(list []T, name string) P {
		if i := slices.IndexFunc(list, func(item T) bool { return P(&item).GetName() == name }); i >= 0 {
			return P(&list[i]).DeepCopy()
		}
		return nil
	}
	statusOf := func(object P) reflect.Value { return reflect.ValueOf(object).Elem().FieldByName("Status") }
	for i := range stored {
		if gone := P(&stored[i]); named(model, gone.GetName()) == nil {
			s.Expect(s.client.Patch(s.ctx, gone, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
			s.Expect(client.IgnoreNotFound(s.client.Delete(s.ctx, gone))).To(Succeed())
		}
	}
	for i := range model {
		want := P(&model[i])
		have, next := named(stored, want.GetName()), P(want.DeepCopy())
		switch {
		case have == nil:
			owners := next.GetOwnerReferences()
			for o := range owners {
				if uid, isNew := s.uids[owners[o].UID]; isNew {
					owners[o].UID = uid
				}
			}
			next.SetUID("")
			next.SetResourceVersion("")
			s.Expect(s.client.Create(s.ctx, next)).To(Succeed())
			s.uids[want.GetUID()] = next.GetUID()
		case equality.Semantic.DeepEqual(have, want):
			continue
		default:
			next.SetResourceVersion(have.GetResourceVersion())
			s.Expect(s.client.Update(s.ctx, next)).To(Succeed())
		}
		statusOf(next).Set(statusOf(want))
		s.Expect(s.client.Status().Update(s.ctx, next)).To(Succeed())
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
