package framework

import (
	"fmt"
	"sync"
	"time"

	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
)

// NodeKey is a label and a taint with the story's namespace, which keep stories off each other's nodes.
const NodeKey = "workloads"

// App is a Deployment behind a Service, with a record of that Service's endpoints.
type App struct {
	Name        string
	Replicas    int32
	StartTime   time.Duration
	Annotations map[string]string
	// MinAvailable above 0 adds a budget.
	MinAvailable int32
	// CPUs is what each pod requests. A simulated node has 4.
	CPUs int64
	// Pool keeps the pods to one pool.
	Pool string
	// Strategy is the Deployment's.
	Strategy appsv1.DeploymentStrategy
	// Place is optional. It adds rules for the scheduler, given the selector of the app's own pods.
	Place func(pod *corev1.PodSpec, own *metav1.LabelSelector)

	s     *Story
	edits int
	mu    sync.Mutex
	// outages counts the times that the last Ready endpoint went, and outage sums how long none was back.
	outages int
	outage  time.Duration
	serving bool
	// left is when each pod was last seen to leave the Ready endpoints.
	left map[string]time.Time
}

// AppPool returns a pool on which only the story's apps run.
func (s *Story) AppPool(name string, minimum, maximum int32, zones ...string) v1alpha1.Pool {
	pool := v1alpha1.Pool{Name: name, Zones: zones, Minimum: minimum, Maximum: maximum}
	pool.MachineType, pool.MachineImage = "small", v1alpha1.MachineImage{Name: "linux", Version: "1.0"}
	pool.Labels = v1alpha1.Labels{NodeKey: v1alpha1.LabelValue(s.Namespace)}
	pool.Taints = []v1alpha1.Taint{{Key: NodeKey, Value: v1alpha1.LabelValue(s.Namespace), Effect: corev1.TaintEffectNoSchedule}}
	return pool
}

// DraftWorker returns the story's Worker in the simulated cloud, without creating it.
func (s *Story) DraftWorker(pools ...v1alpha1.Pool) *v1alpha1.Worker {
	return &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: s.Namespace, Region: "north", Pools: pools,
		KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret},
	}}
}

// Deploy creates the apps, and does not wait for them.
func (s *Story) Deploy(apps ...*App) {
	for _, a := range apps {
		a.s, a.left = s, map[string]time.Time{}
		s.CreateInTarget(a.objects()...)
	}
}

// Serve deploys the apps, and returns when all serve and are being watched.
func (s *Story) Serve(apps ...*App) {
	s.Deploy(apps...)
	for _, a := range apps {
		a.ExpectSettled()
		a.watchEndpoints()
	}
}

func (a *App) labels() map[string]string { return map[string]string{"app": a.Name} }

func (a *App) objects() []client.Object {
	selector := &metav1.LabelSelector{MatchLabels: a.labels()}
	nodes := map[string]string{NodeKey: a.s.Namespace}
	if a.Pool != "" {
		nodes[v1alpha1.LabelPool] = a.Pool
	}
	resources := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(a.CPUs, resource.DecimalSI)}}
	pod := corev1.PodSpec{
		Containers:   []corev1.Container{{Name: "main", Image: "any", Resources: resources}},
		NodeSelector: nodes,
		Tolerations:  []corev1.Toleration{{Key: NodeKey, Value: a.s.Namespace}},
	}
	if a.Place != nil {
		a.Place(&pod, selector)
	}
	objects := []client.Object{
		&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: a.Name, Annotations: a.Annotations},
			Spec: appsv1.DeploymentSpec{Replicas: &a.Replicas, Strategy: a.Strategy, Selector: selector, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: a.labels(), Annotations: map[string]string{kubelet.StartTimeAnnotation: a.StartTime.String()}},
				Spec:       pod,
			}},
		},
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: a.Name},
			Spec:       corev1.ServiceSpec{Selector: a.labels(), Ports: []corev1.ServicePort{{Port: 80}}},
		},
	}
	if a.MinAvailable > 0 {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: a.Name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: ptr.To(intstr.FromInt32(a.MinAvailable))},
		})
	}
	return objects
}

// Pods returns the app's pods, terminating ones included.
func (a *App) Pods() ([]corev1.Pod, error) {
	var list corev1.PodList
	err := a.s.Target.List(a.s.Ctx, &list, client.InNamespace(a.s.Namespace), client.MatchingLabels(a.labels()))
	return list.Items, err
}

// Scale changes the number of pods, and does not wait for them.
func (a *App) Scale(replicas int32) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: a.s.Namespace, Name: a.Name}}
	a.s.Expect(a.s.Target.Patch(a.s.Ctx, deployment, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)))).To(gomega.Succeed())
	a.Replicas, a.edits = replicas, a.edits+1
}

// ExpectHeld waits until the guard holds one of the pods.
func (a *App) ExpectHeld() {
	a.s.Eventually(a.Pods).Should(gomega.ContainElement(gomega.HaveField("Annotations", gomega.HaveKey(v1alpha1.AnnotationHeldSince))))
}

// ExpectSettled waits for exactly the wanted pods, Ready and in their ReplicaSet, of a Deployment that only the story has edited.
func (a *App) ExpectSettled() {
	a.s.Eventually(a.Pods).Should(gomega.And(gomega.HaveLen(int(a.Replicas)), gomega.HaveEach(gomega.And(
		gomega.HaveField("OwnerReferences", gomega.ConsistOf(gomega.HaveField("Kind", "ReplicaSet"))),
		gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.And(gomega.HaveField("Type", corev1.PodReady), gomega.HaveField("Status", corev1.ConditionTrue)))),
	))))
	var deployment appsv1.Deployment
	a.s.Expect(a.s.Target.Get(a.s.Ctx, a.s.Key(a.Name), &deployment)).To(gomega.Succeed())
	a.s.Expect(deployment.Generation).To(gomega.BeEquivalentTo(1 + a.edits))
}

// watchEndpoints sees every version of the Service's slices, so that no gap is too short to be noticed.
func (a *App) watchEndpoints() {
	s := a.s
	own := []client.ListOption{client.InNamespace(s.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: a.Name}}
	var list discoveryv1.EndpointSliceList
	s.Eventually(func(g gomega.Gomega) {
		g.Expect(s.Target.List(s.Ctx, &list, own...)).To(gomega.Succeed())
		g.Expect(list.Items).To(gomega.HaveLen(1))
		g.Expect(readyEndpointPods(&list.Items[0])).To(gomega.HaveLen(int(a.Replicas)))
	}).Should(gomega.Succeed())
	a.serving = true

	// These few endpoints fit one slice, which the controller keeps even when it is empty.
	slice, since := &list.Items[0], time.Now()
	version := list.ResourceVersion
	s.Go(func() {
		for s.Ctx.Err() == nil {
			events, err := s.Target.Watch(s.Ctx, &discoveryv1.EndpointSliceList{},
				append(own, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})...)
			s.Expect(err).NotTo(gomega.HaveOccurred())
			for event := range events.ResultChan() {
				s.Expect(event.Type).To(gomega.Equal(watch.Modified), "%v", event.Object)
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

func (a *App) note(before, after map[string]bool, lasted time.Duration) {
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
func (a *App) measure() (outages int, total time.Duration) {
	a.ExpectSettled()
	a.s.Eventually(func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		outages, total = a.outages, a.outage
		return a.serving && len(a.left) >= int(a.Replicas)
	}).Should(gomega.BeTrue(), "%s should have moved, and serve", a.Name)
	a.s.Logf("%s had no Ready endpoint for %.1f s", a.Name, total.Seconds())
	return outages, total
}

// ExpectNoOutage waits until every pod has moved, and requires that one was Ready at all times.
func (a *App) ExpectNoOutage() {
	outages, total := a.measure()
	a.s.Expect(outages).To(gomega.BeZero(), "%s had no Ready endpoint for %s", a.Name, total)
}

// AwaitOutage waits until the record shows no Ready endpoint. A pod that starts after this is down for its whole
// start time, however late the endpoints follow.
func (a *App) AwaitOutage() {
	a.s.Eventually(func() int {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.outages
	}).ShouldNot(gomega.BeZero(), "%s should have lost its last Ready endpoint", a.Name)
}

// ExpectOutage shows that the record can see one. Half the start time allows for a watch that lags.
func (a *App) ExpectOutage() {
	_, total := a.measure()
	a.s.Expect(total).To(gomega.BeNumerically(">", a.StartTime/2), "outage of %s", a.Name)
}
