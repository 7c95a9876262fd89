package notices_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("A Worker's queue", func() {
	var now time.Time
	var deadline OmegaMatcher
	BeforeEach(func() {
		now = time.Now().Add(-time.Second)
		deadline = Equal(map[string]string{interruption: stamp(now.Add(2 * time.Minute))})
	})

	It("has each kind of notice recorded once, whatever is repeated, late or out of order", func(ctx SpecContext) {
		f := running(ctx)
		first, second, untouched := f.addMachine(ctx), f.addMachine(ctx), f.addMachine(ctx)
		interruptions := furrow.counter(ctx, `furrow_notices_total{kind="interruption"}`)
		start := now.Add(72 * time.Hour)
		want := map[string]string{interruption: stamp(now.Add(time.Minute)), rebalance: stamp(now), maintenance: stamp(start)}

		f.queue.send(ctx, warning(first.instance, now.Add(-time.Minute)), hint(first.instance, now), scheduledChange(start, first.instance, second.instance))
		Eventually(ctx, first.notices).Should(Equal(want))
		Eventually(ctx, second.notices).Should(Equal(map[string]string{maintenance: stamp(start)}))

		By("sending duplicates, a later deadline, an older hint and a later start")
		f.queue.send(ctx, warning(first.instance, now.Add(-time.Minute)), hint(first.instance, now),
			warning(first.instance, now), hint(first.instance, now.Add(-time.Hour)), scheduledChange(start.Add(time.Hour), first.instance))
		Eventually(ctx, f.queue.length).Should(BeZero())
		Expect(first.notices(ctx)).To(Equal(want))
		Expect(interruptions()).To(Equal(1))

		By("sending the same in the other order, and long after the deadline")
		f.queue.send(ctx, warning(second.instance, now), hint(second.instance, now.Add(-time.Hour)))
		Eventually(ctx, second.notices).Should(HaveLen(3))
		f.queue.send(ctx, warning(second.instance, now.Add(-time.Hour)), hint(second.instance, now))
		want[interruption] = stamp(now.Add(-58 * time.Minute))
		Eventually(ctx, second.notices).Should(Equal(want))
		Expect(untouched.notices(ctx)).To(BeEmpty())
	})

	It("is cleared of foreign and unreadable messages, and the real one among them arrives", func(ctx SpecContext) {
		f := running(ctx)
		m := f.addMachine(ctx)
		foreign := furrow.counter(ctx, `furrow_notice_messages_dropped_total{reason="foreign"}`)
		unreadable := furrow.counter(ctx, `furrow_notice_messages_dropped_total{reason="unreadable"}`)
		f.queue.send(ctx, "hello", `{"source":`, "[]", strings.Repeat("[", 100_000), warning("", now))
		for range 12 {
			f.queue.send(ctx, warning(newInstance(), now))
		}
		f.queue.send(ctx, ec2Event("EC2 Instance State-change Notification", m.instance, now), warning(m.instance, now))

		Eventually(ctx, f.queue.length).Should(BeZero())
		Expect(m.notices(ctx)).To(deadline)
		Eventually(foreign).Should(Equal(13))
		Eventually(unreadable).Should(Equal(5))
		Expect(f.health(ctx)).To(Equal("True/Receiving"))
	})

	It("reaches only the Worker's own Machines, by their owners or their label", func(ctx SpecContext) {
		f, neighbour := running(ctx), running(ctx)
		labelled := f.addMachine(ctx)
		inSetOf := func(deployment string) func(*machinev1.Machine) {
			set := &machinev1.MachineSet{ObjectMeta: f.meta(deployment + "-set")}
			owner := &machinev1.MachineDeployment{ObjectMeta: f.meta(deployment)}
			Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(owner), owner)).To(Succeed())
			set.OwnerReferences = controlledBy("MachineDeployment", owner)
			Expect(env.Client.Create(ctx, set)).To(Succeed())
			return func(m *machinev1.Machine) { m.OwnerReferences = controlledBy("MachineSet", set) }
		}
		adopted := f.addMachine(ctx, inSetOf(f.deployment), func(m *machinev1.Machine) { m.Labels["name"] = "by-hand" })
		selecting := func(name string) *machinev1.MachineDeployment {
			selector := &metav1.LabelSelector{MatchLabels: map[string]string{"name": name}}
			return &machinev1.MachineDeployment{ObjectMeta: f.meta(name), Spec: machinev1.MachineDeploymentSpec{Selector: selector}}
		}
		Expect(env.Client.Create(ctx, selecting("by-hand"))).To(Succeed())
		earlier := selecting("earlier")
		earlier.Labels, earlier.Annotations = map[string]string{v1alpha1.LabelWorker: f.name}, map[string]string{v1alpha1.AnnotationOwnerUID: "another"}
		Expect(env.Client.Create(ctx, earlier)).To(Succeed())
		others := []machine{
			neighbour.addMachine(ctx),
			f.addMachine(ctx, func(m *machinev1.Machine) { m.Labels["name"] = "by-hand" }),
			f.addMachine(ctx, func(m *machinev1.Machine) { m.Labels["name"] = "earlier" }),
		}

		for _, m := range append(others, labelled, adopted) {
			f.queue.send(ctx, warning(m.instance, now))
		}
		Eventually(ctx, labelled.notices).Should(deadline)
		Eventually(ctx, adopted.notices).Should(deadline)
		By("leaving the others' notices for whoever may claim them")
		Eventually(ctx, f.queue.length).Should(Equal(len(others)))
		Consistently(ctx, f.queue.length).Should(Equal(len(others)))
		for _, m := range others {
			Expect(m.notices(ctx)).To(BeEmpty())
		}
	})

	It("keeps a notice about the Machine of another shard, which its manager does not see", func(ctx SpecContext) {
		f, neighbour := running(ctx), running(ctx)
		own, other := f.addMachine(ctx), neighbour.addMachine(ctx)
		f.patch(ctx, f.worker, `{"metadata": {"labels": {"shard": "a"}}}`)
		furrow.Kill()
		furrow.start("--watch-label-selector=shard=a")
		DeferCleanup(func() {
			furrow.Kill()
			furrow.start()
		})
		f.queue.send(ctx, warning(other.instance, now), warning(own.instance, now))
		Eventually(ctx, own.notices).Should(deadline)
		Eventually(ctx, f.queue.length).Should(Equal(1))
		Consistently(ctx, f.queue.length).Should(Equal(1))
	})

	It("keeps a notice until its Machine has a providerID", func(ctx SpecContext) {
		f := running(ctx)
		m := f.addMachine(ctx, func(m *machinev1.Machine) { m.Spec.ProviderID = "" })
		f.queue.send(ctx, warning(m.instance, now), warning(newInstance(), now))
		Eventually(ctx, f.queue.inFlight).Should(Equal(2))
		Consistently(ctx, f.queue.length).Should(Equal(2))
		Expect(m.notices(ctx)).To(BeEmpty())

		f.patch(ctx, m.Machine, `{"spec": {"providerID": "`+m.providerID()+`"}}`)
		Eventually(ctx, m.notices).Should(deadline)
		Eventually(ctx, f.queue.length).Should(BeZero())
	})

	It("keeps a notice that cannot be recorded, says so, and goes on with the next", func(ctx SpecContext) {
		f := running(ctx)
		full := f.addMachine(ctx, func(m *machinev1.Machine) { m.Annotations = map[string]string{"a": strings.Repeat("x", 256<<10-1)} })
		next := f.addMachine(ctx)
		f.queue.send(ctx, warning(full.instance, now), warning(next.instance, now))
		Eventually(ctx, f.health).Should(Equal("False/WriteFailed"))
		Eventually(ctx, next.notices).Should(deadline)
		Eventually(ctx, f.queue.length).Should(Equal(1))

		f.patch(ctx, full.Machine, `{"metadata": {"annotations": {"a": null}}}`)
		Eventually(ctx, full.notices).Should(deadline)
	})

	DescribeTable("loses nothing when the manager is killed",
		func(ctx SpecContext, action string, recordedByThen bool) {
			f := newFixture()
			f.queue.create(ctx)
			reached := make(chan struct{}, 1)
			f.queue.intercept(func(called string, moto http.Handler, w http.ResponseWriter, r *http.Request) {
				answer := httptest.NewRecorder()
				if called != "DeleteMessageBatch" {
					moto.ServeHTTP(answer, r)
				}
				if called != action || called == "ReceiveMessage" && !strings.Contains(answer.Body.String(), "ReceiptHandle") {
					w.WriteHeader(answer.Code)
					_, _ = answer.Body.WriteTo(w)
					return
				}
				select {
				case reached <- struct{}{}:
				default:
				}
				<-r.Context().Done()
			})
			f.create(ctx)
			m := f.addMachine(ctx)
			f.queue.send(ctx, warning(m.instance, now))
			Eventually(ctx, reached).Should(Receive())
			furrow.Kill()

			Expect(f.queue.length(ctx)).To(Equal(1))
			writes := 0
			if recordedByThen {
				Expect(m.notices(ctx)).To(deadline)
			} else {
				Expect(m.notices(ctx)).To(BeEmpty())
				writes = 1
			}
			f.queue.stopIntercepting()
			furrow.start()
			Eventually(ctx, f.queue.length).Should(BeZero())
			Expect(m.notices(ctx)).To(deadline)
			Expect(furrow.metric(ctx, `furrow_notices_total{kind="interruption"}`)).To(Equal(writes))
		},
		Entry("after SQS has handed the message out", "ReceiveMessage", false),
		Entry("after it has recorded the notice, and before SQS deletes the message", "DeleteMessageBatch", true),
	)

	It("shows that it is missing, until it is there", func(ctx SpecContext) {
		f := newFixture()
		f.create(ctx)
		Eventually(ctx, f.health).Should(Equal("False/QueueMissing"))
		Expect(f.condition(ctx)).To(HaveField("Message", ContainSubstring(f.queue.name)))

		f.queue.create(ctx)
		m := f.addMachine(ctx)
		f.queue.send(ctx, warning(m.instance, now))
		Eventually(ctx, m.notices).Should(deadline)
		Eventually(ctx, f.health).Should(Equal("True/Receiving"))

		By("deleting it under the manager")
		_, err := cloud.client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: f.queue.url})
		Expect(err).NotTo(HaveOccurred())
		Eventually(ctx, f.health).Should(Equal("False/QueueMissing"))

		By("naming none")
		f.patch(ctx, f.worker, `{"spec": {"providerConfig": {"interruptionQueue": null}}}`)
		Eventually(ctx, f.health).Should(BeEmpty())
		Expect(f.worker.Status.Conditions).To(ContainElement(HaveField("Type", v1alpha1.ConditionReady)))
	})

	It("shows refused keys without a write for each try, and takes new ones", func(ctx SpecContext) {
		f := newFixture()
		f.queue.create(ctx)
		var refusals, borrowed atomic.Int32
		f.queue.intercept(func(_ string, moto http.Handler, w http.ResponseWriter, r *http.Request) {
			switch caller := r.Header.Get("Authorization"); {
			case strings.Contains(caller, "AKIASECOND"):
				moto.ServeHTTP(w, r)
			case strings.Contains(caller, "AKIAFIRST"):
				refusals.Add(1)
				refuse(w, "UnrecognizedClientException")
			default:
				borrowed.Add(1)
				moto.ServeHTTP(w, r)
			}
		})
		f.create(ctx)
		m := f.addMachine(ctx)
		f.queue.send(ctx, warning(m.instance, now))
		Eventually(ctx, f.health).Should(Equal("False/QueueRefused"))
		Eventually(ctx, func(ctx context.Context) bool {
			before, tries := f.version(ctx), refusals.Load()
			Eventually(ctx, refusals.Load).Should(BeNumerically(">=", tries+2))
			return f.version(ctx) == before
		}).Should(BeTrue(), "the Worker is written with each try")

		secret := &corev1.Secret{ObjectMeta: f.meta("cloud")}
		f.patch(ctx, secret, `{"stringData": {"accessKeyID": "AKIASECOND"}}`)
		Eventually(ctx, m.notices).Should(deadline)
		Eventually(ctx, f.health).Should(Equal("True/Receiving"))

		By("leaving the Secret with a role, and no keys")
		f.patch(ctx, secret, `{"data": {"accessKeyID": null, "secretAccessKey": null}, "stringData": {"roleARN": "a", "workloadIdentityTokenFile": "/token"}}`)
		Eventually(ctx, f.condition).Should(And(HaveField("Reason", "QueueRefused"), HaveField("Message", ContainSubstring("accessKeyID"))))
		Expect(borrowed.Load()).To(BeZero())
	})

	It("shows keys that may receive and not delete, and still records", func(ctx SpecContext) {
		f := running(ctx)
		f.queue.intercept(func(action string, moto http.Handler, w http.ResponseWriter, r *http.Request) {
			if action == "DeleteMessageBatch" {
				refuse(w, "AccessDeniedException")
			} else {
				moto.ServeHTTP(w, r)
			}
		})
		m := f.addMachine(ctx)
		f.queue.send(ctx, warning(m.instance, now))
		Eventually(ctx, f.condition).Should(And(HaveField("Reason", "QueueRefused"), HaveField("Message", ContainSubstring("sqs:DeleteMessage"))))
		Expect(m.notices(ctx)).To(deadline)
	})

	It("is left alone while the Worker is suspended", func(ctx SpecContext) {
		f := running(ctx)
		m := f.addMachine(ctx)
		f.patch(ctx, f.worker, `{"spec": {"suspend": true}}`)
		f.queue.send(ctx, warning(m.instance, now))
		Consistently(ctx, m.notices).Should(BeEmpty())
		Expect(f.queue.length(ctx)).To(Equal(1))

		f.patch(ctx, f.worker, `{"spec": {"suspend": false}}`)
		Eventually(ctx, m.notices).Should(deadline)
	})

	It("is not read for a second Worker in the namespace, which would take every notice for foreign", func(ctx SpecContext) {
		f, second := running(ctx), newFixture()
		f.addMachine(ctx)
		second.queue.create(ctx)
		second.queue.send(ctx, "hello")
		second.worker.Namespace = f.name
		Expect(env.Client.Create(ctx, second.worker)).To(Succeed())
		Eventually(ctx, second.health).Should(Equal("False/SecretMissing"))
		Consistently(ctx, second.queue.length).Should(Equal(1))
	})
})

func (f *fixture) version(ctx context.Context) string {
	var worker v1alpha1.Worker
	Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(f.worker), &worker)).To(Succeed())
	return worker.ResourceVersion
}

func controlledBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, machinev1.SchemeGroupVersion.WithKind(kind))}
}
