package workloads_test

import (
	"sync"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// workloadNodeKey, as a label and a taint with the story's namespace, keeps stories off each other's nodes.
const workloadNodeKey = "workloads"

// servedApp is a Deployment behind a Service, with a record of that Service's endpoints.
type servedApp struct {
	name        string
	replicas    int32
	startTime   time.Duration
	annotations map[string]string
	// minAvailable above 0 adds a budget.
	minAvailable int32

	s  *framework.Story
	mu sync.Mutex
	// outages counts the times that the last Ready endpoint went, and outage sums how long none was back.
	outages int
	outage  time.Duration
	serving bool
	// left is when each pod was last seen to leave the Ready endpoints.
	left map[string]time.Time
}

var unguardedApp = map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardNever}

// serveApps deploys the apps, and returns when all serve and are being watched.
func serveApps(s *framework.Story, apps ...*servedApp) {
	for _, a := range apps {
		a.s, a.left = s, map[string]time.Time{}
		s.CreateInTarget(a.objects()...)
	}
	for _, a := range apps {
		a.expectSettled()
		a.watchEndpoints()
	}
}

func (a *servedApp) labels() map[string]string { return map[string]string{"app": a.name} }

func (a *servedApp) objects() []client.Object {
	selector := &metav1.LabelSelector{MatchLabels: a.labels()}
	objects := []client.Object{
		&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: a.name, Annotations: a.annotations},
			Spec: appsv1.DeploymentSpec{Replicas: &a.replicas, Selector: selector, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: a.labels(), Annotations: map[string]string{kubelet.StartTimeAnnotation: a.startTime.String()}},
				Spec: corev1.PodSpec{
					Containers:   []corev1.Container{{Name: "main", Image: "any"}},
					NodeSelector: map[string]string{workloadNodeKey: a.s.Namespace},
					Tolerations:  []corev1.Toleration{{Key: workloadNodeKey, Value: a.s.Namespace}},
				},
			}},
		},
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: a.name},
			Spec:       corev1.ServiceSpec{Selector: a.labels(), Ports: []corev1.ServicePort{{Port: 80}}},
		},
	}
	if a.minAvailable > 0 {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: a.name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: ptr.To(intstr.FromInt32(a.minAvailable))},
		})
	}
	return objects
}

func (a *servedApp) pods() ([]corev1.Pod, error) {
	var list corev1.PodList
	err := a.s.Target.List(a.s.Ctx, &list, client.InNamespace(a.s.Namespace), client.MatchingLabels(a.labels()))
	return list.Items, err
}

func (a *servedApp) expectHeld() {
	a.s.Eventually(a.pods).Should(ContainElement(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHeldSince))))
}

// expectSettled waits for exactly the wanted pods, Ready and in their ReplicaSet, of a Deployment that nobody edited.
func (a *servedApp) expectSettled() {
	a.s.Eventually(a.pods).Should(And(HaveLen(int(a.replicas)), HaveEach(And(
		HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "ReplicaSet"))),
		HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue)))),
	))))
	var deployment appsv1.Deployment
	a.s.Expect(a.s.Target.Get(a.s.Ctx, a.s.Key(a.name), &deployment)).To(Succeed())
	a.s.Expect(deployment.Generation).To(BeEquivalentTo(1))
}

// watchEndpoints sees every version of the Service's slices, so that no gap is too short to be noticed.
func (a *servedApp) watchEndpoints() {
	s := a.s
	own := []client.ListOption{client.InNamespace(s.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: a.name}}
	var list discoveryv1.EndpointSliceList
	s.Eventually(func(g Gomega) {
		g.Expect(s.Target.List(s.Ctx, &list, own...)).To(Succeed())
		g.Expect(list.Items).To(HaveLen(1))
		g.Expect(readyEndpointPods(&list.Items[0])).To(HaveLen(int(a.replicas)))
	}).Should(Succeed())
	a.serving = true

	// These few endpoints fit one slice, which the controller keeps even when it is empty.
	slice, since := &list.Items[0], time.Now()
	version := list.ResourceVersion
	s.Go(func() {
		for s.Ctx.Err() == nil {
			events, err := s.Target.Watch(s.Ctx, &discoveryv1.EndpointSliceList{},
				append(own, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})...)
			s.Expect(err).NotTo(HaveOccurred())
			for event := range events.ResultChan() {
				s.Expect(event.Type).To(Equal(watch.Modified), "%v", event.Object)
				next := event.Object.(*discoveryv1.EndpointSlice)
				a.note(readyEndpointPods(slice), readyEndpointPods(next), time.Since(since))
				slice, since, version = next, time.Now(), next.ResourceVersion
			}
		}
	})
}

func readyEndpointPods(slice *discoveryv1.EndpointSlice) map[string]bool {
	pods := map[string]bool{}
	for _, endpoint := range slice.Endpoints {
		if ptr.Deref(endpoint.Conditions.Ready, true) {
			pods[endpoint.TargetRef.Name] = true
		}
	}
	return pods
}

func (a *servedApp) note(before, after map[string]bool, lasted time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for pod := range before {
		if !after[pod] {
			a.left[pod] = time.Now()
		}
	}
	if !a.serving {
		a.outage += lasted
	} else if len(after) == 0 {
		a.outages++
	}
	a.serving = len(after) > 0
}

// measure waits until the app has settled and the record shows that every original pod has left.
func (a *servedApp) measure() (outages int, total time.Duration) {
	a.expectSettled()
	a.s.Eventually(func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		outages, total = a.outages, a.outage
		return a.serving && len(a.left) >= int(a.replicas)
	}).Should(BeTrue(), "%s should have moved, and serve", a.name)
	a.s.Logf("%s had no Ready endpoint for %.1f s", a.name, total.Seconds())
	return outages, total
}

func (a *servedApp) expectNoOutage() {
	outages, total := a.measure()
	a.s.Expect(outages).To(BeZero(), "%s had no Ready endpoint for %s", a.name, total)
}

// expectOutage shows that the record can see one. Half the start time allows for a watch that lags.
func (a *servedApp) expectOutage() {
	_, total := a.measure()
	a.s.Expect(total).To(BeNumerically(">", a.startTime/2), "outage of %s", a.name)
}
