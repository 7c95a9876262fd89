package gardener_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// shoot is a story about one Shoot. Its reads go to the seed that the Shoot is on.
type shoot struct {
	*framework.Story
	gardenlet *upstream.Shoot
}

func newShoot(s *framework.Story, pool core.Worker) *shoot {
	return &shoot{Story: s, gardenlet: firstSeed.NewShoot(s.Namespace, pool)}
}

// byFurrow returns a Shoot whose pool Furrow has created.
func byFurrow(s *framework.Story, pool core.Worker) *shoot {
	sh := newShoot(s, pool)
	sh.must("prepare", sh.gardenlet.Prepare)
	sh.must("create", sh.gardenlet.Reconcile)
	return sh
}

// byGardener returns a Shoot whose pool the generic actuator has created. That actuator is stopped again.
func byGardener(s *framework.Story, pool core.Worker) *shoot {
	sh := newShoot(s, pool)
	sh.gardenlet.WorkerLabels = map[string]string{notFurrows: "true"}
	sh.must("prepare", sh.gardenlet.Prepare)
	sh.withGenericActuator(func() { sh.must("create with the generic actuator", sh.gardenlet.Reconcile) })
	return sh
}

func (s *shoot) withGenericActuator(body func()) {
	stop, err := s.gardenlet.Seed.StartActuator(s.Ctx, logr.Discard(), s.gardenlet.Spec.Provider.Type, s.Namespace)
	s.Expect(err).NotTo(HaveOccurred())
	body()
	s.Expect(stop()).To(Succeed())
}

// switchToFurrow shows the Worker to the manager, and asks for nothing.
func (s *shoot) switchToFurrow() {
	s.gardenlet.WorkerLabels = nil
	s.patchWorker(`{"metadata": {"labels": null}}`)
	s.Eventually(func() core.Condition { return conditionOf(s.worker(), "ManagedByFurrow") }).Should(HaveField("Reason", "Managed"))
	// After a hand-back, the condition and the labels are still those of the last time.
	s.Eventually(func(g Gomega) {
		inner := s.innerStub()
		g.Expect(s.seed().Get(s.Ctx, s.gardenlet.WorkerKey(), inner)).To(Succeed())
		g.Expect(s.deployments()).To(HaveEach(HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationOwnerUID, string(inner.GetUID())))))
	}).Should(Succeed())
	s.Logf("adopted")
}

// handBack takes one Shoot away from the manager. The switch of a whole seed has a story of its own.
func (s *shoot) handBack() {
	s.patchWorker(fmt.Sprintf(`{"metadata": {"labels": {%q: "true"}}}`, notFurrows))
	// The manager learns of the label through a watch, and until then would make the inner Worker again.
	s.Eventually(func(g Gomega) {
		g.Expect(client.IgnoreNotFound(s.seed().Delete(s.Ctx, s.innerStub()))).To(Succeed())
		g.Consistently(s.hasInner).WithTimeout(3 * time.Second).Should(BeFalse())
	}).Should(Succeed())
}

func (s *shoot) patchWorker(patch string) {
	s.Expect(s.seed().Patch(s.Ctx, s.worker(), client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

// must takes one of gardenlet's steps, whose waits have to end without an error.
func (s *shoot) must(step string, do func(context.Context) error) {
	began := time.Now()
	s.Expect(do(s.Ctx)).To(Succeed(), func() string {
		worker := &extensionsv1alpha1.Worker{}
		_ = s.seed().Get(context.WithoutCancel(s.Ctx), s.gardenlet.WorkerKey(), worker)
		return fmt.Sprintf("%s failed with the last operation %+v", step, worker.Status.LastOperation)
	})
	s.Logf("%s: %.1f s", step, time.Since(began).Seconds())
}

func (s *shoot) seed() client.WithWatch { return s.gardenlet.Seed.Client }
func (s *shoot) pool() *core.Worker     { return &s.gardenlet.Spec.Provider.Workers[0] }

func (s *shoot) worker() *extensionsv1alpha1.Worker {
	worker := &extensionsv1alpha1.Worker{}
	s.Expect(s.seed().Get(s.Ctx, s.gardenlet.WorkerKey(), worker)).To(Succeed())
	return worker
}

func (s *shoot) innerStub() *unstructured.Unstructured {
	inner := &unstructured.Unstructured{}
	inner.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Worker"))
	inner.SetNamespace(s.Namespace)
	inner.SetName(s.gardenlet.Name)
	return inner
}

func (s *shoot) hasInner() bool {
	err := s.seed().Get(s.Ctx, s.gardenlet.WorkerKey(), s.innerStub())
	s.Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func conditionOf(worker *extensionsv1alpha1.Worker, conditionType core.ConditionType) core.Condition {
	for _, condition := range worker.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return core.Condition{}
}

func list[L client.ObjectList](s *shoot, into L, opts ...client.ListOption) L {
	s.Expect(s.seed().List(s.Ctx, into, append(opts, client.InNamespace(s.Namespace))...)).To(Succeed())
	return into
}

func (s *shoot) deployments() []machinev1.MachineDeployment {
	return list(s, &machinev1.MachineDeploymentList{}).Items
}

func (s *shoot) machines() []machinev1.Machine { return list(s, &machinev1.MachineList{}).Items }

// of returns one property of every item of a list, sorted.
func of[T ~string](s *shoot, items client.ObjectList, property func(client.Object) T) (all []T) {
	s.Expect(meta.EachListItem(list(s, items), func(item runtime.Object) error {
		all = append(all, property(item.(client.Object)))
		return nil
	})).To(Succeed())
	slices.Sort(all)
	return all
}

func (s *shoot) machineUIDs() []types.UID {
	return of(s, &machinev1.MachineList{}, client.Object.GetUID)
}
func (s *shoot) setNames() []string { return of(s, &machinev1.MachineSetList{}, client.Object.GetName) }

func (s *shoot) vms() []cloud.VM {
	vms, err := cloud.ListVMs(s.Ctx, s.seed(), client.MatchingLabels{cloud.ClusterLabel: s.Namespace})
	s.Expect(err).NotTo(HaveOccurred())
	return vms
}

// vmIDs tells a VM from a later one of the same name.
func (s *shoot) vmIDs() (ids []string) {
	for _, vm := range s.vms() {
		ids = append(ids, vm.ProviderID)
	}
	slices.Sort(ids)
	return ids
}

func (s *shoot) mcmReplicas() int32 {
	deployment := &appsv1.Deployment{}
	s.Expect(s.seed().Get(s.Ctx, s.Key("machine-controller-manager"), deployment)).To(Succeed())
	return *deployment.Spec.Replicas
}

func (s *shoot) running() (count int) {
	for _, machine := range s.machines() {
		if machine.DeletionTimestamp == nil && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning {
			count++
		}
	}
	return count
}

// history takes a step, and returns every version that the Worker had during it.
func (s *shoot) history(step func()) (versions []*extensionsv1alpha1.Worker) {
	watcher, err := s.seed().Watch(s.Ctx, &extensionsv1alpha1.WorkerList{}, client.InNamespace(s.Namespace))
	s.Expect(err).NotTo(HaveOccurred())
	defer watcher.Stop()
	events := make(chan watch.Event, 10000)
	go func() {
		defer close(events)
		for event := range watcher.ResultChan() {
			events <- event
		}
	}()
	step()
	last := s.worker().ResourceVersion
	for event := range events {
		version, ok := event.Object.(*extensionsv1alpha1.Worker)
		s.Expect(ok).To(BeTrue(), "the watch failed: %v", event.Object)
		if versions = append(versions, version); version.ResourceVersion == last {
			break
		}
	}
	return versions
}

// ask makes gardenlet's request, and does not wait for it.
func (s *shoot) ask() worker.Interface {
	component, err := s.gardenlet.Component(s.Ctx)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(component.Deploy(s.Ctx)).To(Succeed())
	return component
}

// description is what the Shoot's owner reads of the last operation.
func (s *shoot) description() string {
	return ptr.Deref(s.worker().Status.LastOperation, core.LastOperation{}).Description
}

func onImage(version string) OmegaMatcher { return HaveField("ImageVersion", version) }

// roll takes a step that has to replace every machine, without an error and without a dip in capacity.
func (s *shoot) roll(step string, do func(context.Context) error) {
	before, size := s.machineUIDs(), s.running()
	watching, stop := context.WithCancel(s.Ctx)
	stopped := make(chan struct{})
	s.Go(func() {
		defer close(stopped)
		for ; watching.Err() == nil; time.Sleep(time.Second) {
			s.Expect(s.running()).To(BeNumerically(">=", size), "running machines during %s", step)
		}
	})
	versions := s.history(func() { s.must(step, do) })
	stop()
	<-stopped

	s.Expect(s.machineUIDs()).To(And(HaveLen(len(before)), HaveEach(Not(BeElementOf(before)))))
	s.Expect(versions).To(HaveEach(HaveField("Status.LastError", BeNil())))
	s.Expect(slices.ContainsFunc(versions, func(w *extensionsv1alpha1.Worker) bool {
		last := w.Status.LastOperation
		return conditionOf(w, "RollingUpdate").Status == core.ConditionTrue && last.State == core.LastOperationStateProcessing && last.Progress > 10
	})).To(BeTrue(), "the roll must show, with its progress")
	s.Expect(conditionOf(s.worker(), "RollingUpdate").Status).To(Equal(core.ConditionFalse))
}

func (s *shoot) rollToNextImage() {
	const version = "2.0"
	s.pool().Machine.Image.Version = new(version)
	s.roll("roll to "+version, s.gardenlet.Reconcile)
	s.Expect(s.vms()).To(HaveEach(HaveField("ImageVersion", version)))
}

// reconcileWithoutRoll allows no new set, since a roll shows there first. One that an earlier roll emptied may go at any time.
func (s *shoot) reconcileWithoutRoll(step string) {
	machines, sets := s.machineUIDs(), s.setNames()
	s.must(step, s.gardenlet.Reconcile)
	s.Consistently(s.setNames).WithTimeout(3 * time.Second).Should(HaveEach(BeElementOf(sets)))
	s.Expect(s.machineUIDs()).To(Equal(machines))
}

// deleteAndCheck deletes the Worker, which must leave nothing that would hold the namespace.
func (s *shoot) deleteAndCheck() {
	s.must("delete", s.gardenlet.Delete)
	s.Expect(s.vms()).To(BeEmpty())
	s.Expect(s.hasInner()).To(BeFalse())
	s.Expect(s.deployments()).To(BeEmpty())
	s.Expect(list(s, &machinev1.MachineClassList{}).Items).To(BeEmpty())
	for _, secret := range list(s, &corev1.SecretList{}).Items {
		s.Expect(secret.Name).To(Or(Equal("cloudprovider"), Equal("gardener-internal"), HavePrefix("osc-result-"), HavePrefix("gardener-node-agent-"), ContainSubstring("kubeconfig")))
		s.Expect(secret.Finalizers).To(BeEmpty(), "Secret %s", secret.Name)
	}
	s.must("remove MCM", s.gardenlet.DeleteMCM)
}
