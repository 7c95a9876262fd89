package target_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestTarget(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Target")
}

var env *testenv.Env

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{NoWatchCache: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

// site is a namespace and a Ready Node of the same name, on a real API server. No kubelet runs, so a deleted pod stays.
type site struct {
	name string
	node *corev1.Node
	// intercept answers a request in the API server's place, unless it returns nil.
	intercept func(*http.Request) *http.Response
	requests  chan string
	mayChange bool
	now       time.Time
	last      target.View
}

func newSite(ctx context.Context) *site {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "site-"}}
	Expect(env.Client.Create(ctx, namespace)).To(Succeed())
	s := &site{name: namespace.Name, mayChange: true, now: time.Now(), requests: make(chan string, 1000)}
	s.node = s.addNode(ctx, s.name, corev1.ConditionTrue)
	return s
}

func (s *site) addNode(ctx context.Context, name string, ready corev1.ConditionStatus) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(s.now)}},
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"}, Capacity: corev1.ResourceList{corev1.ResourcePods: roomForPods},
	}}
	Expect(env.Client.Create(ctx, node)).To(Succeed())
	return node
}

// addPod binds a Ready pod to the node, as the scheduler does, unless a change has given it a node.
func (s *site) addPod(ctx context.Context, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	Expect(env.Client.Create(ctx, pod)).To(Succeed())
	if pod.Spec.NodeName == "" {
		Expect(env.Client.SubResource("binding").Create(ctx, pod, &corev1.Binding{Target: corev1.ObjectReference{Name: s.name}})).To(Succeed())
	}
	s.setPhase(ctx, pod, corev1.PodRunning, corev1.ConditionTrue)
	return pod
}

func (s *site) setPhase(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, ready corev1.ConditionStatus) {
	reread(ctx, pod).Status = corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	Expect(env.Client.Status().Update(ctx, pod)).To(Succeed())
}

func (s *site) addBudget(ctx context.Context, name, app string, allowed int32) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}
	Expect(env.Client.Create(ctx, budget)).To(Succeed())
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: allowed, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
	Expect(env.Client.Status().Update(ctx, budget)).To(Succeed())
}

func reread[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

// refuse answers the requests whose method and address hold a text. A body in braces is the API server's, any other a proxy's.
func (s *site) refuse(text string, code int, body string) {
	s.intercept = func(request *http.Request) *http.Response {
		if !strings.Contains(request.Method+" "+request.URL.RequestURI(), text) {
			return nil
		}
		kind := "text/plain"
		if strings.HasPrefix(body, "{") {
			kind = "application/json"
		}
		return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(body))}
	}
}

func (s *site) read(ctx context.Context, query target.Query) target.View {
	config := rest.CopyConfig(env.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			s.requests <- request.Method + " " + request.URL.Path
			if s.intercept != nil {
				if response := s.intercept(request); response != nil {
					return response, nil
				}
			}
			return next.RoundTrip(request)
		})
	})
	s.last = target.Read(ctx, kubernetes.NewForConfigOrDie(config), query, s.last, s.now, func(context.Context, string) (bool, error) { return s.mayChange, nil })
	return s.last
}

// drain takes one step of a drain that began after the pods were made, unless it says otherwise.
func (s *site) drain(ctx context.Context, drain target.Drain) target.Node {
	if drain.Since.IsZero() {
		drain.Since = time.Now().Add(time.Second)
	}
	var query target.Query
	query.Change(s.name, func(c *target.Change) { c.Drain = &drain })
	return s.read(ctx, query).Nodes[s.name]
}
