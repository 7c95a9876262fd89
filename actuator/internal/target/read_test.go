package target_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// status is a failure as the API server words it.
func status(code int, reason, message string) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":%q}`, code, reason, message)
}

func asking(query target.NodeQuery, names ...string) (all target.Query) {
	for _, name := range names {
		all.Node(name, func(q *target.NodeQuery) { *q = query })
	}
	return all
}

var _ = Describe("A reading", func() {
	var s *site
	BeforeEach(func(ctx context.Context) { s = newSite(ctx) })

	It("tells a Node's states apart", func(ctx context.Context) {
		s.addNode(ctx, s.name+"-sick", corev1.ConditionFalse)
		s.addNode(ctx, s.name+"-silent", corev1.ConditionUnknown)
		nodes := s.read(ctx, asking(target.NodeQuery{State: true}, s.name, s.name+"-sick", s.name+"-silent", s.name+"-none")).Nodes
		Expect(nodes[s.name].State).To(Equal(target.NodeReady))
		Expect(nodes[s.name+"-sick"]).To(And(HaveField("State", target.NodeNotReady), HaveField("Since", BeTemporally("~", s.now, time.Second))))
		Expect(nodes[s.name+"-silent"].State).To(Equal(target.NodeNotReady))
		Expect(nodes[s.name+"-none"].State).To(Equal(target.NodeAbsent))
		Expect(nodes["not-asked"].State).To(Equal(target.NodeUnread))
	})

	It("calls a Node unread when it has only told it a deadline before, and tells it an earlier one", func(ctx context.Context) {
		tell := func(deadline time.Time) target.Node {
			var query target.Query
			query.Change(s.name, func(c *target.Change) { c.Deadline = deadline })
			return s.read(ctx, query).Nodes[s.name]
		}
		tell(s.now.Add(time.Hour))
		made := len(s.requests)
		Expect(tell(s.now.Add(time.Hour))).To(And(HaveField("State", target.NodeUnread), HaveField("KubeletVersion", "v1.34.3")))
		Expect(s.requests).To(HaveLen(made))
		tell(s.now)
		Expect(reread(ctx, s.node).Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationDeadline, s.now.UTC().Format(time.RFC3339)))
	})

	DescribeTable("keeps an error with its node", func(ctx context.Context, request string, code int, body string, state target.NodeState) {
		other := s.addNode(ctx, s.name+"x", corev1.ConditionTrue).Name
		s.refuse(request+other, code, body)
		view := s.read(ctx, asking(target.NodeQuery{Pods: true}, s.name, other))
		Expect(view.Error).To(BeEmpty())
		Expect(view.Nodes[s.name]).To(And(HaveField("State", target.NodeReady), HaveField("PodsRead", true), HaveField("Error", "")))
		Expect(view.Nodes[other]).To(And(HaveField("State", state), HaveField("PodsRead", false), HaveField("Error", ContainSubstring(other))))
	},
		Entry("a Node that cannot be read", "/nodes/", 500, status(500, "InternalError", "corrupt"), target.NodeUnread),
		Entry("a proxy's 404", "/nodes/", 404, "no route", target.NodeUnread),
		Entry("pods that cannot be listed", "nodeName%3D", 403, status(403, "Forbidden", "no"), target.NodeReady),
	)

	DescribeTable("knows nothing in an outage", func(ctx context.Context, code int, body string) {
		s.refuse("/api/", code, body)
		view := s.read(ctx, asking(target.NodeQuery{State: true}, s.name))
		Expect(view).To(And(HaveField("Error", Not(BeEmpty())), HaveField("Nodes", BeEmpty())))
	},
		Entry("of the storage", 500, status(500, "InternalError", "etcdserver: request timed out")),
		Entry("behind a proxy", http.StatusNotFound, "no route"),
		Entry("behind a proxy that refuses", http.StatusForbidden, "blocked"),
		Entry("of its credentials", 401, status(401, "Unauthorized", "Unauthorized")),
	)

	It("keeps what it read when a change is refused", func(ctx context.Context) {
		s.addPod(ctx, "web")
		s.refuse("DELETE ", 403, status(403, "Forbidden", "a policy forbids it"))
		Expect(s.drain(ctx, target.Drain{Method: target.Abandon})).To(And(
			HaveField("State", target.NodeReady), HaveField("Pods", HaveLen(1)), HaveField("Error", ""),
			HaveField("ChangeError", And(ContainSubstring("/web"), ContainSubstring("a policy forbids it")))))
	})

	It("names a workload's unready pods only if they were made between its two times", func(ctx context.Context) {
		pod := s.addPod(ctx, "web", func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}}
		})
		s.setPhase(ctx, pod, corev1.PodPending, corev1.ConditionFalse)
		between := func(since, until time.Duration) []string {
			made := pod.CreationTimestamp
			return s.read(ctx, target.Query{Workloads: []record.Workload{{Namespace: s.name, UID: "web", Since: made.Add(since), Until: made.Add(until)}}}).Unready["web"]
		}
		Expect(between(0, time.Second)).To(HaveLen(1))
		Expect(between(time.Second, time.Minute)).To(BeEmpty())
		Expect(between(-time.Minute, 0)).To(BeEmpty())
	})

	It("keeps an error with the workloads of its namespace", func(ctx context.Context) {
		s.refuse("/namespaces/closed/pods", 403, status(403, "Forbidden", "no"))
		view := s.read(ctx, target.Query{Workloads: []record.Workload{{Namespace: "closed", UID: "a"}, {Namespace: s.name, UID: "b"}}})
		Expect(view.Unready).To(And(HaveLen(1), HaveKey(types.UID("b"))))
		Expect(view.WorkloadErrors).To(And(HaveLen(1), HaveKey(types.UID("a"))))
	})
})
