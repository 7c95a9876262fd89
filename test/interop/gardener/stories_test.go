package gardener_test

import (
	"context"
	"encoding/json"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/extensions"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

var _ = suite.Story("life of a shoot", func(story *framework.Story) {
	pool := upstream.Pool("cpu", 2, 4, "north-b", "north-a")
	pool.MachineControllerManagerSettings = &core.MachineControllerManagerSettings{MaxEvictRetries: new(int32(8))}
	pool.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"nodeTemplate": {"virtualCapacity": {"example.com/licence": "3"}}}`)}
	s := byFurrow(story, pool)
	s.Expect(s.machines()).To(HaveEach(HaveField("Spec.MachineConfiguration.MaxEvictRetries", HaveValue(BeEquivalentTo(8)))))
	s.Eventually(s.Nodes).Should(HaveEach(HaveField("Status.Capacity", HaveKey(corev1.ResourceName("example.com/licence")))))
	s.Expect(s.worker().Status.MachineDeployments).To(Equal([]extensionsv1alpha1.MachineDeployment{
		{Name: s.Namespace + "-cpu-z1", Minimum: 1, Maximum: 2}, {Name: s.Namespace + "-cpu-z2", Minimum: 1, Maximum: 2},
	}))
	s.Expect(s.vms()).To(ConsistOf(
		And(HaveField("Name", HavePrefix(s.Namespace+"-cpu-z1-")), HaveField("Zone", "north-b")),
		And(HaveField("Name", HavePrefix(s.Namespace+"-cpu-z2-")), HaveField("Zone", "north-a")),
	))
	s.Expect(s.vms()).To(HaveEach(HaveField("Tags", And(HaveKey("kubernetes.io/role/node"), HaveKeyWithValue(constants.LabelWorkerPool, "cpu")))))
	s.Expect(list(s, &corev1.SecretList{}, client.MatchingLabels{constants.GardenerPurpose: constants.GardenPurposeMachineClass}).Items).To(HaveLen(2))
	s.Expect(conditionOf(s.worker(), core.ShootEveryNodeReady).Status).To(Equal(core.ConditionTrue))
	heartbeat := &coordinationv1.Lease{}
	s.Expect(s.seed().Get(s.Ctx, client.ObjectKey{Namespace: "furrow-system", Name: extensions.HeartBeatResourceName}, heartbeat)).To(Succeed())

	s.reconcileWithoutRoll("no-op")
	s.rollToNextImage()

	s.gardenlet.Spec.Hibernation = &core.Hibernation{Enabled: new(true)}
	s.must("hibernate", s.gardenlet.Reconcile)
	s.Expect(s.vms()).To(BeEmpty())
	s.Expect(s.mcmReplicas()).To(BeZero())
	s.must("no-op in hibernation", s.gardenlet.Reconcile)

	s.gardenlet.Spec.Hibernation = nil
	s.must("wake", s.gardenlet.Reconcile)
	s.Expect(s.running()).To(Equal(2))

	later := &coordinationv1.Lease{}
	s.Expect(s.seed().Get(s.Ctx, client.ObjectKeyFromObject(heartbeat), later)).To(Succeed())
	s.Expect(later.Spec.RenewTime.Time).To(BeTemporally(">", heartbeat.Spec.RenewTime.Time))

	s.move()
	s.reconcileWithoutRoll("no-op on the second seed")
	s.deleteAndCheck()
})

var _ = suite.Story("restore in mid-roll", func(story *framework.Story) {
	s := byFurrow(story, upstream.Pool("cpu", 3, 3, "north-a", "north-b", "north-c"))
	s.SetSim("deleteTime", "1h") // The next zone begins only once the story has set neverJoin.
	s.pool().Machine.Image.Version = new("2.0")
	s.ask()

	// One zone is done, the next waits for a node that does not join, and the last has not begun.
	s.Eventually(s.machines).Should(ContainElement(HaveField("DeletionTimestamp", Not(BeNil()))))
	s.SetSim("neverJoin", "2.0")
	s.SetSim("deleteTime", "")
	s.Eventually(s.vms).Should(ConsistOf(onImage("2.0"), onImage("2.0"), onImage("1.0"), onImage("1.0")))
	s.Eventually(s.machines).Should(And(HaveLen(4), HaveEach(HaveField("Spec.ProviderID", Not(BeEmpty())))))
	ids := s.vmIDs()

	component := s.beginRestore(s.migrate(), "2.0")
	s.Eventually(s.running).Should(Equal(3))
	s.Consistently(s.vmIDs).Should(Equal(ids), "the budget allows no further step")
	s.Eventually(func() core.Condition { return conditionOf(s.worker(), "RollingUpdate") }).Should(HaveField("Status", core.ConditionTrue))
	for _, class := range list(s, &machinev1.MachineClassList{}).Items {
		for _, machine := range s.machines() {
			if machine.Spec.Class.Name == class.Name {
				s.Expect(s.vms()).To(ContainElement(And(HaveField("Name", machine.Name), HaveField("ImageVersion", imageOf(s, class)))),
					"class %s must describe the machines that it had", class.Name)
			}
		}
	}
	var fresh []string
	for _, vm := range s.vms() {
		if vm.ImageVersion == "2.0" {
			fresh = append(fresh, vm.ProviderID)
		}
	}

	s.Expect(s.seed().Update(s.Ctx, s.settings(""))).To(Succeed())
	s.finishRestore(component)
	s.Expect(s.vms()).To(And(HaveLen(3), HaveEach(onImage("2.0"))))
	s.Expect(s.vmIDs()).To(ContainElements(fresh), "what was rolled before the migration is not rolled again")
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})

func imageOf(s *shoot, class machinev1.MachineClass) string {
	var spec sim.ProviderSpec
	s.Expect(json.Unmarshal(class.ProviderSpec.Raw, &spec)).To(Succeed())
	return spec.Image.Version
}

// The zones are out of order and the minimum leaves a remainder, which Gardener gives to the first zone.
var _ = suite.Story("adopt three zones", func(story *framework.Story) {
	pool := upstream.Pool("cpu", 4, 6, "north-c", "north-a", "north-b")
	pool.MaxSurge = new(intstr.FromInt32(3))
	s := byGardener(story, pool)
	machines, sets, groups := s.machineUIDs(), s.setNames(), s.worker().Status.MachineDeployments
	s.Expect(machines).To(HaveLen(4))

	s.switchToFurrow()
	s.gardenlet.Spec.Kubernetes.Version = "1.34.2"
	s.reconcileWithoutRoll("a patch version")
	s.Expect(s.machineUIDs()).To(Equal(machines))
	s.Expect(s.setNames()).To(Equal(sets))
	s.Expect(s.worker().Status.MachineDeployments).To(Equal(groups))

	s.rollToNextImage()
	s.deleteAndCheck()
})

var _ = suite.Story("restore an adopted pool", func(story *framework.Story) {
	s := byGardener(story, upstream.Pool("cpu", 1, 2, "north-a"))
	// As the autoscaler would.
	deployment := s.deployments()[0]
	scaled := deployment.DeepCopy()
	scaled.Spec.Replicas = 2
	s.Expect(s.seed().Patch(s.Ctx, scaled, client.MergeFrom(&deployment))).To(Succeed())
	s.Eventually(s.running).Should(Equal(2))
	s.switchToFurrow()
	s.reconcileWithoutRoll("no-op")

	s.move()
	s.Expect(s.deployments()[0].Spec.Template.Spec.Class).To(Equal(deployment.Spec.Template.Spec.Class))
	s.reconcileWithoutRoll("no-op on the second seed")
	s.rollToNextImage()
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})

var _ = suite.Story("restore from the generic actuator", func(story *framework.Story) {
	s := byGardener(story, upstream.Pool("cpu", 2, 2, "north-b", "north-a"))
	var state *core.ShootState
	s.withGenericActuator(func() { state = s.migrate() })
	ids := s.vmIDs()
	s.finishRestore(s.beginRestore(state, ""))
	s.reconcileWithoutRoll("no-op on the second seed")
	s.Expect(s.vmIDs()).To(Equal(ids))
	s.deleteAndCheck()
})

var _ = suite.Story("hand back", func(story *framework.Story) {
	s := byGardener(story, upstream.Pool("cpu", 1, 1, "north-a"))
	s.switchToFurrow()
	s.handBack()
	s.withGenericActuator(func() { s.reconcileWithoutRoll("hand back a pool that has not rolled") })

	s.switchToFurrow()
	s.rollToNextImage()
	s.handBack()
	machines := s.machineUIDs()
	// The generic actuator often misses the end of its own roll, and fails five minutes later. Its next pass succeeds.
	s.withGenericActuator(func() {
		ctx, cancel := context.WithCancel(s.Ctx)
		ended := make(chan error, 1)
		go func() { ended <- s.gardenlet.Reconcile(ctx) }()
		defer func() { cancel(); <-ended }()
		s.Eventually(s.machineUIDs).Should(And(HaveLen(1), Not(Equal(machines))))
	})
	s.withGenericActuator(func() { s.reconcileWithoutRoll("hand back a pool that has rolled") })

	s.switchToFurrow()
	s.reconcileWithoutRoll("take it over again")
})

// One pool is on its way out and one zone has no VM, so the saved state and the spec differ both ways.
var _ = suite.Story("restore into a changed spec", func(story *framework.Story) {
	s := newShoot(story, twoZones())
	s.gardenlet.Spec.Provider.Workers = append(s.gardenlet.Spec.Provider.Workers, upstream.Pool("old", 1, 1, "north-a"))
	s.SetSim("soldOut", "small/north-b")
	s.must("prepare", s.gardenlet.Prepare)
	s.ask()
	s.Eventually(s.running).Should(Equal(2))
	state := s.migrate()

	s.gardenlet.Spec.Provider.Workers = s.gardenlet.Spec.Provider.Workers[:1]
	s.pool().Machine.Image.Version = new("2.0")
	component := s.beginRestore(state, "2.0")
	s.Expect(s.seed().Update(s.Ctx, s.settings(""))).To(Succeed())
	s.finishRestore(component)
	s.Expect(s.vms()).To(And(HaveLen(2), HaveEach(HaveField("ImageVersion", "2.0"))))
	s.Expect(s.deployments()).To(HaveLen(2))
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})

var _ = suite.Story("rollout-workers", func(story *framework.Story) {
	s := byFurrow(story, upstream.Pool("cpu", 2, 2, "north-a", "north-b"))
	s.roll("rollout-workers", func(ctx context.Context) error {
		for _, deployment := range list(s, &machinev1.MachineDeploymentList{}, client.MatchingLabels{constants.LabelWorkerPool: "cpu"}).Items {
			patch := client.MergeFrom(deployment.DeepCopy())
			metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, constants.OperationRolloutWorkers, time.Now().String())
			s.Expect(s.seed().Patch(ctx, &deployment, patch)).To(Succeed())
		}
		return s.gardenlet.Reconcile(ctx)
	})
	s.move()
	s.reconcileWithoutRoll("no-op on the second seed")
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})

var _ = suite.Story("adopt and move in hibernation", func(story *framework.Story) {
	s := byGardener(story, upstream.Pool("cpu", 1, 1, "north-a"))
	class := s.deployments()[0].Spec.Template.Spec.Class
	s.gardenlet.Spec.Hibernation = &core.Hibernation{Enabled: new(true)}
	s.withGenericActuator(func() { s.must("hibernate with the generic actuator", s.gardenlet.Reconcile) })
	s.switchToFurrow()
	s.must("no-op", s.gardenlet.Reconcile)

	component, err := s.gardenlet.Restore(s.Ctx, secondSeed, s.migrate())
	s.Expect(err).NotTo(HaveOccurred())
	s.finishRestore(component)
	s.Expect(s.mcmReplicas()).To(BeZero())

	s.gardenlet.Spec.Hibernation = nil
	s.must("wake", s.gardenlet.Reconcile)
	s.Expect(s.machines()).To(ConsistOf(HaveField("Spec.Class", class)))
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})

var _ = suite.Story("born hibernated and deleted by force", func(story *framework.Story) {
	s := newShoot(story, upstream.Pool("cpu", 1, 1, "north-a"))
	s.gardenlet.Spec.Hibernation = &core.Hibernation{Enabled: new(true)}
	s.must("prepare", s.gardenlet.Prepare)
	s.must("create", s.gardenlet.Reconcile)
	s.Expect(s.mcmReplicas()).To(BeZero())

	s.gardenlet.Spec.Hibernation = nil
	s.must("wake", s.gardenlet.Reconcile)
	ids := s.vmIDs()
	s.Expect(ids).To(HaveLen(1))

	s.gardenlet.Annotations = map[string]string{constants.AnnotationConfirmationForceDeletion: "true"}
	s.must("delete by force", s.gardenlet.Delete)
	s.Expect(s.hasInner()).To(BeFalse())
	s.Expect(s.vmIDs()).To(Equal(ids))
})
