package actuator_test

import (
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// blockedBy matches a Worker whose first pool has a blocker with that part in its message.
func blockedBy(reason v1alpha1.BlockerReason, part string) OmegaMatcher {
	return HaveField("Status.Pools", ContainElement(HaveField("Blockers",
		ContainElement(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(part)))))))
}

var _ = Describe("What a cloud or MCM refuses:", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })
	userData := func() string { return b.content(b.classes()[0].SecretRef.Name, "userData") }
	// passAnew has a new manager write the status, which it does at once.
	passAnew := func() *v1alpha1.Worker {
		b.restart()
		return b.pass()
	}

	DescribeTable("user data one byte too large leaves the last good copy", func(cloud string, limit int) {
		b.apply(b.on(cloud))
		b.settle()
		fits := strings.Repeat("x", limit)
		b.putSecret("boot", "userData", fits)
		Expect(b.pass()).To(beReady())
		b.putSecret("boot", "userData", fits+"x")
		for range 2 {
			Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "Secret boot", "shorten it"))
			Expect(userData()).To(Equal(fits))
		}
		b.putSecret("boot", "userData", "short")
		Expect(b.pass()).To(beReady())
		Expect(userData()).To(Equal("short"))
	}, Entry(nil, "aws", 16384), Entry(nil, "azure", 65535), Entry(nil, "gcp", 262144), Entry(nil, "openstack", 49149))

	DescribeTable("user data that is too large once it is filled in starts no roll", func(placeholder string) {
		b.apply(b.on("aws"))
		b.settle()
		b.putSecret("large", "userData", placeholder+strings.Repeat("x", 16384-len(placeholder)))
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].UserDataSecretRef.Name = "large" })
		for range 2 {
			Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "Secret large"))
			Expect(b.classes()).To(HaveLen(1))
		}
	}, Entry(nil, "<<NODE_LABELS>>"), Entry(nil, "<<BOOTSTRAP_TOKEN>>"), Entry(nil, "<<MACHINE_NAME>>"))

	It("a VM that Azure could not place stays refused until a Node joins", func() {
		b.apply(b.on("azure"))
		b.settle()
		b.setOperation(machinev1.MachineCrashLoopBackOff, failedCreate("Internal", "ERROR CODE: OverconstrainedZonalAllocationRequest"))
		Expect(passAnew()).To(blockedBy(v1alpha1.BlockerNoCapacity, "Overconstrained"))
		b.setOperation(machinev1.MachinePending, machinev1.LastOperation{Type: machinev1.MachineOperationCreate, State: machinev1.MachineStateProcessing})
		Expect(passAnew()).To(And(blockedBy(v1alpha1.BlockerNoCapacity, "Overconstrained"), Not(blockedBy(v1alpha1.BlockerNodeNotJoined, ""))))

		machine := &b.machines()[0]
		machine.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
		Expect(env.Client.Status().Update(b.ctx, machine)).To(Succeed())
		Expect(passAnew()).To(blockedBy(v1alpha1.BlockerNodeNotReady, ""))
		Expect(b.machines()[0].Annotations).NotTo(HaveKey("furrow.dev/refusal"))
	})

	It("a VM that the driver removed is not refused once the next one exists", func() {
		b.apply(b.on("azure"))
		b.settle()
		b.setOperation(machinev1.MachineCrashLoopBackOff, failedCreate("ResourceExhausted", "ERROR CODE: AllocationFailed"))
		b.pass()
		b.setOperation(machinev1.MachinePending, machinev1.LastOperation{Type: machinev1.MachineOperationCreate, State: machinev1.MachineStateProcessing})
		Expect(passAnew()).To(blockedBy(v1alpha1.BlockerNodeNotJoined, ""))
	})

	It("a frozen set is named in MCM's words", func() {
		b.apply()
		b.settle()
		set := &listIn[machinev1.MachineSetList](b).Items[0]
		b.patch(set, `{"metadata":{"labels":{"freeze":"True"}}}`)
		set.Status.Conditions = []machinev1.MachineSetCondition{{Type: machinev1.MachineSetFrozen, Status: machinev1.ConditionTrue, Message: "4 >= 4"}}
		Expect(env.Client.Status().Update(b.ctx, set)).To(Succeed())
		Expect(passAnew()).To(beReady())
		b.remove(&b.machines()[0])
		Expect(passAnew()).To(blockedBy("MachineSetFrozen", "4 >= 4"))
	})

	DescribeTable("an error is quoted without what it repeats of the credentials", func(cloud, message, want string) {
		b.apply(b.on(cloud))
		b.settle()
		b.setOperation(machinev1.MachineCrashLoopBackOff, failedCreate("Internal", message))
		Expect(passAnew()).To(blockedBy(v1alpha1.BlockerCloudError, want))
		Expect(b.machines()[0].Status.LastOperation.Description).To(Equal(message))
	},
		Entry("a subscription", "azure", "PUT /subscriptions/sub-"+marker+"/x", "PUT /subscriptions/<subscriptionID>/x"),
		Entry("a server", "openstack", `Post "https://keystone.invalid/v3/auth": lookup keystone.invalid`, `Post "<authURL>/auth": lookup <authURL>`),
		Entry("a field of a key file", "gcp", "bad key a"+marker, "bad key <private_key>"),
	)
})
