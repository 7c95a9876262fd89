package world_test

import (
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

func TestWorld(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "World")
}

var deletedAt = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func inPhase(phase machinev1.MachinePhase, operation machinev1.LastOperation) world.Machine {
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{world.FinalizerManager}}}
	machine.Status.CurrentStatus.Phase, machine.Status.LastOperation = phase, operation
	if phase == machinev1.MachineTerminating {
		machine.DeletionTimestamp = &metav1.Time{Time: deletedAt}
	}
	return world.Machine{Machine: machine}
}

func failed(kind machinev1.MachineOperationType, code, description string) machinev1.LastOperation {
	return machinev1.LastOperation{State: machinev1.MachineStateFailed, Type: kind, ErrorCode: code, Description: description}
}

var _ = DescribeTable("A machine's state",
	func(phase machinev1.MachinePhase, operation machinev1.LastOperation, starting, cloudFailed bool) {
		machine := inPhase(phase, operation)
		Expect([]bool{machine.Starting(), machine.CloudFailed(), machine.Ready()}).To(Equal([]bool{starting, cloudFailed, false}))
	},
	Entry("just ordered", machinev1.MachinePhase(""), machinev1.LastOperation{}, true, false),
	Entry("refused by the cloud", machinev1.MachineCrashLoopBackOff, failed(machinev1.MachineOperationCreate, "ResourceExhausted", ""), true, true),
	Entry("never joined", machinev1.MachineFailed, failed(machinev1.MachineOperationCreate, "", ""), true, false),
	Entry("failed after it ran", machinev1.MachineFailed, failed(machinev1.MachineOperationHealthCheck, "", ""), false, false),
	Entry("with a failed drain", machinev1.MachineTerminating, failed(machinev1.MachineOperationDelete, "", machineutils.InitiateDrain), false, false),
	Entry("with a VM that the cloud keeps", machinev1.MachineTerminating, failed(machinev1.MachineOperationDelete, "", machineutils.InitiateVMDeletion), false, true),
)

var _ = Describe("A deleted machine", func() {
	DescribeTable("is at the step that MCM's words name", func(description string, step world.Step) {
		machine := inPhase(machinev1.MachineTerminating, machinev1.LastOperation{Description: description})
		Expect(machine.Step()).To(Equal(step))
		By("without MCM's finalizer it is only being moved, and its node must not be drained")
		machine.Finalizers = []string{"example.com/backup"}
		Expect(machine.Step()).To(Equal(world.StepNotBegun))
	},
		Entry(nil, "Deleting machine from cloud provider", world.StepNotBegun),
		Entry(nil, machineutils.GetVMStatus, world.StepBeforeDrain),
		Entry(nil, "Drain failed due to - x. Will retry in next sync. "+machineutils.InitiateDrain, world.StepDrain),
		Entry(nil, "Force Drain successful. "+machineutils.DelVolumesAttachments, world.StepDetachDisks),
		Entry(nil, "Drain successful. "+machineutils.InitiateVMDeletion, world.StepDeleteVM),
		Entry(nil, "VM deletion was successful. "+machineutils.InitiateNodeDeletion, world.StepDeleteNode),
		Entry(nil, machineutils.InitiateFinalizerRemoval, world.StepLast),
	)

	DescribeTable("has a lease", func(annotations map[string]string, end time.Time) {
		machine := inPhase(machinev1.MachineTerminating, machinev1.LastOperation{})
		machine.Annotations = annotations
		Expect(machine.LeaseEnd()).To(BeTemporally("==", end))
	},
		Entry("from its deletion", nil, deletedAt.Add(30*time.Second)),
		Entry("as renewed", map[string]string{v1alpha1.AnnotationDrainLease: "2026-03-02T13:00:00Z"}, deletedAt.Add(time.Hour)),
		Entry("until it is released", map[string]string{v1alpha1.AnnotationDrainLease: world.LeaseReleased}, time.Time{}),
	)
})

var _ = DescribeTable("An annotation that is a request", func(annotations map[string]string, asks bool) {
	Expect(world.Asks(annotations, "key")).To(Equal(asks))
},
	Entry("is absent", nil, false),
	Entry("is empty", map[string]string{"key": ""}, true),
	Entry("says no", map[string]string{"key": "False"}, false),
)
