package world_test

import (
	"context"
	"os"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/internal/world"
)

var _ = Describe("The admission policy of the drain lease", Ordered, func() {
	const none, inAnHour = "", "an hour after the deletion"
	var env *testenv.Env

	// refused reports whether MCM's step is refused, some time after a machine's deletion.
	refused := func(ctx context.Context, ours bool, lease, from, to string, elapsed time.Duration) bool {
		machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "m-", Finalizers: []string{world.FinalizerManager}}}
		if ours {
			machine.Spec.NodeTemplateSpec.Labels = map[string]string{v1alpha1.LabelWorker: "shop"}
		}
		Expect(env.Client.Create(ctx, machine)).To(Succeed())
		machine.Status.LastOperation.Description = from
		Expect(env.Client.Status().Update(ctx, machine)).To(Succeed())
		Expect(env.Client.Delete(ctx, machine)).To(Succeed())
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(machine), machine)).To(Succeed())
		if lease == inAnHour {
			lease = machine.DeletionTimestamp.Add(time.Hour).UTC().Format(time.RFC3339)
		}
		if lease != none {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.AnnotationDrainLease, lease)
			Expect(env.Client.Update(ctx, machine)).To(Succeed())
		}
		machine.Status.LastOperation = machinev1.LastOperation{Description: to, LastUpdateTime: metav1.NewTime(machine.DeletionTimestamp.Add(elapsed))}
		err := env.Client.Status().Update(ctx, machine)
		Expect(err).To(Or(Succeed(), MatchError(ContainSubstring("furrow force-drain"))))
		return err != nil
	}

	BeforeAll(func(ctx context.Context) {
		var err error
		env, err = testenv.Start(testenv.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		content, err := os.ReadFile("../../config/policy/drain-lease.yaml")
		Expect(err).NotTo(HaveOccurred())
		objects, err := manifest.Decode[unstructured.Unstructured](content)
		Expect(err).NotTo(HaveOccurred())
		for _, object := range objects {
			Expect(env.Client.Create(ctx, object)).To(Succeed())
		}
		Eventually(func() bool {
			return refused(ctx, true, inAnHour, machineutils.GetVMStatus, machineutils.InitiateDrain, 0)
		}).WithTimeout(2 * time.Minute).WithPolling(time.Second).Should(BeTrue())
	})

	DescribeTable("holds MCM", func(ctx context.Context, ours bool, lease, from, to string, elapsed time.Duration, holds bool) {
		Expect(refused(ctx, ours, lease, from, to, elapsed)).To(Equal(holds))
	},
		Entry("until Furrow has noticed", true, none, machineutils.GetVMStatus, machineutils.InitiateDrain, world.FirstLease-time.Second, true),
		Entry("no longer than that", true, none, machineutils.GetVMStatus, machineutils.InitiateDrain, world.FirstLease, false),
		Entry("not for another's machine", false, none, machineutils.GetVMStatus, machineutils.InitiateDrain, time.Second, false),
		Entry("before it deletes the VM", true, inAnHour, machineutils.InitiateDrain, "Drain successful. "+machineutils.InitiateVMDeletion, time.Minute, true),
		Entry("before it detaches disks", true, inAnHour, machineutils.InitiateDrain, machineutils.DelVolumesAttachments, time.Minute, true),
		Entry("not from reporting a failed drain", true, inAnHour, machineutils.InitiateDrain, "Drain failed. "+machineutils.InitiateDrain, time.Minute, false),
		Entry("not from beginning", true, none, "", machineutils.GetVMStatus, time.Second, false),
		Entry("not once the lease has run out", true, inAnHour, machineutils.GetVMStatus, machineutils.InitiateDrain, time.Hour, false),
		Entry("not once it is released", true, world.LeaseReleased, machineutils.GetVMStatus, machineutils.InitiateDrain, time.Second, false),
		Entry("not by a lease that is no time", true, "2026-soon", machineutils.GetVMStatus, machineutils.InitiateDrain, time.Second, false),
	)
})
