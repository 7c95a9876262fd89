package limits_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// statusCap leaves the spec half of the 1.5 MiB that etcd stores of one object.
const statusCap = 768 << 10

// serve creates a Worker in a namespace of its own, and starts a manager for it.
func serve(ctx context.Context, w *v1alpha1.Worker) *program {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "limits-"}}
	Expect(env.Client.Create(ctx, namespace)).To(Succeed())
	w.Namespace = namespace.Name
	Expect(env.Client.Create(ctx, w)).To(Succeed())
	return start("manager", "--kubeconfig", save(env.KubeConfig), "--namespace", w.Namespace, "--leader-elect=false")
}

func (p *program) stop() {
	GinkgoHelper()
	Expect(p.Process.Signal(syscall.SIGTERM)).To(Succeed())
	p.end(0)
}

// await returns once the status of the Worker's generation fits, and holds it to its cap.
func await(ctx context.Context, w *v1alpha1.Worker, fits func(*v1alpha1.WorkerStatus) bool) {
	GinkgoHelper()
	Eventually(func() (bool, error) {
		err := env.Client.Get(ctx, client.ObjectKeyFromObject(w), w)
		return w.Status.ObservedGeneration == w.Generation && fits(&w.Status), err
	}).Should(BeTrue(), func() string { return fmt.Sprintf("%+v\n%+v", w.Status.Counts, w.Status.Conditions) })
	encoded, err := json.Marshal(w.Status)
	Expect(err).NotTo(HaveOccurred())
	AddReportEntry(fmt.Sprintf("status: %d KiB", len(encoded)>>10), ReportEntryVisibilityFailureOrVerbose)
	Expect(len(encoded)).To(BeNumerically("<", statusCap))
}

// written waits for a Worker's MDs, and returns them.
func written(ctx context.Context, w *v1alpha1.Worker, groups int) []machinev1.MachineDeployment {
	GinkgoHelper()
	await(ctx, w, func(status *v1alpha1.WorkerStatus) bool { return len(status.MachineDeployments) == groups })
	var list machinev1.MachineDeploymentList
	Eventually(func() (int, error) {
		err := env.Client.List(ctx, &list, client.InNamespace(w.Namespace))
		return len(list.Items), err
	}).Should(Equal(groups))
	return list.Items
}

// populate plays an MCM whose cloud refuses every machine, in many words.
func populate(ctx context.Context, md *machinev1.MachineDeployment) error {
	childOf := func(parent metav1.Object, kind, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: md.Namespace, Name: name, Labels: md.Spec.Template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(parent, machinev1.SchemeGroupVersion.WithKind(kind))},
		}
	}
	set := &machinev1.MachineSet{
		ObjectMeta: childOf(md, "MachineDeployment", md.Name+"-00000"),
		Spec:       machinev1.MachineSetSpec{Replicas: md.Spec.Replicas, Selector: md.Spec.Selector, Template: md.Spec.Template},
	}
	set.Annotations = md.Annotations
	if err := env.Client.Create(ctx, set); err != nil {
		return err
	}
	for i := range md.Spec.Replicas {
		machine := &machinev1.Machine{ObjectMeta: childOf(set, "MachineSet", fmt.Sprintf("%s-%05d", set.Name, i)), Spec: md.Spec.Template.Spec}
		if err := env.Client.Create(ctx, machine); err != nil {
			return err
		}
		if i > 0 {
			continue // One in each group gives every pool its ten blockers.
		}
		machine.Status.CurrentStatus = machinev1.CurrentStatus{Phase: machinev1.MachineCrashLoopBackOff, LastUpdateTime: metav1.Now()}
		machine.Status.LastOperation = machinev1.LastOperation{
			State: machinev1.MachineStateFailed, Description: strings.Repeat("no ", 500), LastUpdateTime: metav1.Now(),
		}
		if err := env.Client.Status().Update(ctx, machine); err != nil {
			return err
		}
	}
	return nil
}

var _ = Describe("The manager", func() {
	It("stalls on a providerConfig one past the limit, and names it", func(ctx SpecContext) {
		w := oversized()
		manager := serve(ctx, w)
		await(ctx, w, func(status *v1alpha1.WorkerStatus) bool {
			return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled)
		})
		Expect(meta.FindStatusCondition(w.Status.Conditions, v1alpha1.ConditionStalled).Message).To(ContainSubstring("spec.pools[0].providerConfig:"))
		manager.stop()
	})

	It("writes the objects of the most pools", func(ctx SpecContext) {
		w := newWorker(100, 1, 0, 100)
		manager := serve(ctx, w)
		written(ctx, w, 100)
		manager.stop()
	})
})

// The flag is parsed by the time that a container's body runs.
var _ = Describe("The manager, with all machines,", func() {
	if !*full {
		return
	}
	DescribeTable("reports on a roll", func(ctx SpecContext, w *v1alpha1.Worker, groups int) {
		manager := serve(ctx, w)
		var creating errgroup.Group
		creating.SetLimit(8)
		mds := written(ctx, w, groups)
		manager.stop() // It would spend the test's time on a pass for each few machines.
		for _, md := range mds {
			creating.Go(func() error { return populate(ctx, &md) })
		}
		Expect(creating.Wait()).To(Succeed())
		Expect(env.Client.Patch(ctx, with(w, func(w *v1alpha1.Worker) {
			newImage(w)
			for i := range w.Spec.Pools {
				w.Spec.Pools[i].Rollout.Paused = true
			}
		}), client.MergeFrom(w))).To(Succeed())
		manager = start(manager.Args[1:]...)
		await(ctx, w, func(status *v1alpha1.WorkerStatus) bool { return status.Outdated == 10000 })
		manager.stop()
		w.TypeMeta, w.Status = newWorker(0, 0, 0, 0).TypeMeta, v1alpha1.WorkerStatus{}
		w.ManagedFields = nil
		Expect(start("plan", "-f", fileOf(w), "--kubeconfig", save(env.KubeConfig)).end(2)).To(ContainSubstring("10000 machines would be replaced"))
	},
		Entry("of the most pools and groups", wide(), 1000),
		Entry("of the most zones and fallbacks, with the largest providerConfigs", deep(), 144),
		Entry("of nearly the most groups, with the largest providerConfigs", heavy(), 960),
	)
})
