package actuator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// history returns each entry as "NUMBER VERSION OUTCOME". It holds the stored objects to the marker.
func (b *bench) history() (lines []string) {
	GinkgoHelper()
	for _, stored := range listIn[appsv1.ControllerRevisionList](b).Items {
		b.say(fmt.Sprint(stored.Annotations, string(stored.Data.Raw)))
	}
	entries, err := actuator.History(b.ctx, env.Client, b.worker())
	Expect(err).NotTo(HaveOccurred())
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%d %s %s", entry.Number, entry.Fields.MachineImage.Version, entry.Outcome))
	}
	return lines
}

func (b *bench) loseHistory() {
	GinkgoHelper()
	Expect(env.Client.DeleteAllOf(b.ctx, &appsv1.ControllerRevision{}, client.InNamespace(b.key.Namespace))).To(Succeed())
}

var _ = Describe("The history", func() {
	var b *bench
	BeforeEach(func() {
		b = newBench()
		b.apply(b.withSecrets())
		b.settle()
	})

	It("has each time that a revision was wanted, and nothing for other edits", func() {
		b.edit(image("B"))
		b.pass()
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "2 B InProgress"}))
		b.edit(image("A"))
		b.settle()
		b.edit(bounds(2, 2))
		b.settle()
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "2 B Superseded", "3 A InPlace"}))
	})

	It("keeps a halt's evidence, without what the cloud has repeated of a Secret", func() {
		b.edit(image("B"), func(w *v1alpha1.Worker) { w.Spec.Pools[0].ProgressDeadline = new(v1alpha1.Duration("1s")) })
		b.pass()
		b.deliver()
		for _, machine := range b.machines() {
			if machine.Spec.Class == b.groups()[0].Spec.Template.Spec.Class {
				machine.Status.CurrentStatus.Phase, machine.Status.LastOperation = machinev1.MachineCrashLoopBackOff, failedCreate("Internal", "no disk for token "+marker)
				Expect(env.Client.Status().Update(b.ctx, &machine)).To(Succeed())
			}
		}
		Eventually(b.pass).Should(stallOn(v1alpha1.ReasonHalted))
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "2 B Halted"}))
		Expect(actuator.History(b.ctx, env.Client, b.worker())).To(ContainElement(HaveField("Halt", HaveValue(And(
			HaveField("ProviderID", HavePrefix("sim:///")), HaveField("LastWord", HavePrefix("no disk for token")))))))
	})

	It("begins again when it is lost, writes nothing else, and is then quiet", func() {
		b.loseHistory()
		b.restart()
		b.writes = nil
		Expect(b.pass()).To(beReady())
		Expect(b.writes).To(ConsistOf(HavePrefix("create *v1.ControllerRevision")))
		b.restart()
		b.pass()
		Expect(b.writes).To(HaveLen(1))
		Expect(b.history()).To(Equal([]string{"1 A InPlace"}))
	})

	It("knows what a roll has left if it is lost in mid-roll", func() {
		b.edit(image("B"))
		b.pass()
		b.loseHistory()
		b.restart()
		b.pass()
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "2 B InProgress"}))
	})

	It("goes on after an entry that someone has damaged", func() {
		b.patch(&listIn[appsv1.ControllerRevisionList](b).Items[0], `{"metadata":{"annotations":{"furrow.dev/course":"{"}}}`)
		b.edit(image("B"))
		b.settle()
		Expect(b.history()).To(Equal([]string{"1  Unreadable", "2 B InPlace"}))
	})

	It("stays within its limit, and keeps the way back", func() {
		limit := func(count int32) change { return func(w *v1alpha1.Worker) { w.Spec.RevisionHistoryLimit = &count } }
		for _, version := range []string{"B", "C", "D", "E"} {
			b.edit(image(version), limit(3))
			b.pass()
		}
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "4 D Superseded", "5 E InProgress"}))
		b.edit(limit(0))
		b.settle()
		Expect(b.history()).To(BeEmpty())
	})

	It("keeps the way back through restarts", func() {
		for _, trigger := range []string{"", "one", "two"} {
			b.edit(image("B"), func(w *v1alpha1.Worker) {
				w.Spec.RevisionHistoryLimit, w.Spec.Pools[0].Rollout.Trigger = new(int32(2)), trigger
			})
			b.settle()
		}
		Expect(b.history()).To(Equal([]string{"1 A InPlace", "4 B InPlace"}))
	})

	It("lets the garbage collector orphan an entry", func() {
		patch := client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"$patch":"delete","uid":%q}]}}`, b.worker().UID))
		entry := &listIn[appsv1.ControllerRevisionList](b).Items[0]
		Expect(env.Client.Patch(b.ctx, entry, patch)).To(Succeed())
		Expect(b.history()).To(Equal([]string{"1 A InPlace"}))
	})

	It("keeps that of removed pools within one limit, whatever they are called", func() {
		for i := range 4 {
			b.edit(func(w *v1alpha1.Worker) {
				w.Spec.RevisionHistoryLimit, w.Spec.Pools[0].Name = new(int32(2)), fmt.Sprintf("A_.%s%d", strings.Repeat("x", 59), i)
			})
			b.pass()
		}
		Expect(b.history()).To(HaveLen(3))
	})

	It("holds no roll when it cannot be written, and says so", func() {
		b.options.Client = interceptor.NewClient(b.spy(), interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, opts ...client.CreateOption) error {
				if _, ofHistory := object.(*appsv1.ControllerRevision); ofHistory {
					return errors.New("the quota is used up")
				}
				return c.Create(ctx, object, opts...)
			},
		})
		b.restart()
		b.edit(image("B"))
		b.settle()
		Eventually(func() []string {
			b.pass()
			return b.events()
		}).Should(ContainElement(And(ContainSubstring("HistoryNotWritten"), ContainSubstring("the quota is used up"))))
	})
})
