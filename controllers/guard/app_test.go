package guard

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

// app is a Deployment in a namespace of its own, with two Nodes. The spec plays scheduler and kubelet.
type app struct {
	ctx        context.Context
	namespace  string
	old, fresh *corev1.Node
	deployment *appsv1.Deployment
}

var appLabels = map[string]string{"app": "web"}

func newApp() *app {
	GinkgoHelper()
	testTime.reset()
	a := &app{ctx: context.Background()}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "app-"}}
	a.old = &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "old-"}}
	a.fresh = &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}}
	a.create(namespace, a.old, a.fresh)
	a.namespace = namespace.Name
	a.deployment = &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: map[string]string{}},
		Spec: appsv1.DeploymentSpec{
			Replicas: ptr.To[int32](1),
			Selector: &metav1.LabelSelector{MatchLabels: appLabels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: appLabels, Annotations: map[string]string{"example.com/note": "mine"}},
				Spec: corev1.PodSpec{
					TerminationGracePeriodSeconds: ptr.To[int64](0), // No kubelet confirms a deletion.
					Containers:                    []corev1.Container{{Name: "web", Image: "web"}},
				},
			},
		},
	}
	DeferCleanup(func() error { return client.IgnoreNotFound(a.deleteDeployment()) })
	return a
}

func (a *app) deleteDeployment() error {
	return api.AppsV1().Deployments(a.namespace).Delete(a.ctx, "web", metav1.DeleteOptions{})
}

func (a *app) create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		object.SetNamespace(a.namespace)
		Expect(env.Client.Create(a.ctx, object)).To(Succeed())
	}
}

func (a *app) patch(object client.Object, patch string) {
	GinkgoHelper()
	Expect(env.Client.Patch(a.ctx, object, client.RawPatch(apitypes.MergePatchType, []byte(patch)))).To(Succeed())
}

func (a *app) cordon()   { a.patch(a.old, `{"spec":{"unschedulable":true}}`) }
func (a *app) uncordon() { a.patch(a.old, `{"spec":{"unschedulable":false}}`) }

// deploy starts the replicas, one on each of the given Nodes.
func (a *app) deploy(nodes ...*corev1.Node) []*corev1.Pod {
	GinkgoHelper()
	a.deployment.Spec.Replicas = ptr.To(int32(len(nodes)))
	a.create(a.deployment)
	var pods []*corev1.Pod
	for _, node := range nodes {
		pods = append(pods, a.startOn(node))
	}
	a.awaitView(pods[0])
	return pods
}

// awaitView waits until each replica knows all that a decision about the pod depends on. Each kind has a watch of its own.
func (a *app) awaitView(pod *corev1.Pod) {
	GinkgoHelper()
	var namespace corev1.Namespace
	Expect(env.Client.Get(a.ctx, client.ObjectKey{Name: a.namespace}, &namespace)).To(Succeed())
	count := func(list client.ObjectList, opts ...client.ListOption) int {
		Expect(env.Client.List(a.ctx, list, opts...)).To(Succeed())
		return meta.LenList(list)
	}
	here := client.InNamespace(a.namespace)
	complete := And(
		HaveField("Deployment", Not(BeNil())), HaveField("Node", Not(BeNil())),
		HaveField("Namespace", And(Not(BeNil()), HaveField("Annotations", HaveLen(len(namespace.Annotations))))),
		HaveField("Claims", HaveLen(count(&corev1.PersistentVolumeClaimList{}, here))),
		HaveField("Budgets", HaveLen(count(&policyv1.PodDisruptionBudgetList{}, here))),
		HaveField("Services", HaveLen(count(&corev1.ServiceList{}, here))),
		HaveField("Policies", HaveLen(count(&networkingv1.NetworkPolicyList{}))),
	)
	marked := pod.DeepCopy() // For any other pod on a node that is not cordoned, the view gathers little.
	marked.Annotations[decide.AnnotationHold] = ""
	for _, r := range replicas {
		Eventually(r.view.Observe).WithArguments(a.ctx, marked).Should(complete)
	}
}

// awaitCordon cordons the old Node, and waits until the guard has seen that and more. Only for a Deployment's pod does it read the Node afresh.
func (a *app) awaitCordon(pod *corev1.Pod, more ...types.GomegaMatcher) {
	GinkgoHelper()
	a.cordon()
	Eventually(replicas[0].view.Observe).WithArguments(a.ctx, pod).Should(And(append(more, HaveField("Node", Satisfy(decide.Cordoned)))...))
}

// skip moves the clock once each replica has seen the pod's latest record. A view that lags
// by a moment would otherwise lag by the whole skip, and take a drainer for silent.
func (a *app) skip(pod *corev1.Pod, d time.Duration) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		live, err := a.get(pod)
		g.Expect(err).NotTo(HaveOccurred())
		for _, r := range replicas {
			g.Expect(r.view.Pod(client.ObjectKeyFromObject(pod))).To(HaveField("ResourceVersion", live.ResourceVersion))
		}
	}).Should(Succeed())
	testTime.skip(d)
}

// held deploys one replica and has its eviction refused.
func (a *app) held() *corev1.Pod {
	GinkgoHelper()
	pod := a.deploy(a.old)[0]
	a.cordon()
	Expect(a.evict(pod)).To(beHeld())
	return pod
}

func (a *app) pods() ([]corev1.Pod, error) {
	var list corev1.PodList
	err := env.Client.List(a.ctx, &list, client.InNamespace(a.namespace))
	return list.Items, err
}

func (a *app) get(pod *corev1.Pod) (*corev1.Pod, error) {
	return api.CoreV1().Pods(a.namespace).Get(a.ctx, pod.Name, metav1.GetOptions{})
}

// pending waits for a pod that has no Node.
func (a *app) pending() *corev1.Pod {
	GinkgoHelper()
	var found []corev1.Pod
	Eventually(a.pods).Should(ContainElement(HaveField("Spec.NodeName", ""), &found))
	return &found[0]
}

func (a *app) bind(node *corev1.Node) *corev1.Pod {
	GinkgoHelper()
	pod := a.pending()
	Expect(api.CoreV1().Pods(a.namespace).Bind(a.ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: node.Name},
	}, metav1.CreateOptions{})).To(Succeed())
	return pod
}

// startOn makes the next pending pod Ready, and waits until the guard has seen that.
func (a *app) startOn(node *corev1.Node) *corev1.Pod {
	GinkgoHelper()
	pod := a.bind(node)
	running := client.RawPatch(apitypes.MergePatchType, []byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`))
	Expect(env.Client.Status().Patch(a.ctx, pod, running)).To(Succeed())
	for _, r := range replicas {
		Eventually(func() bool {
			seen := r.view.Pod(client.ObjectKeyFromObject(pod))
			return seen != nil && decide.Ready(seen)
		}).Should(BeTrue())
	}
	return pod
}

// budget creates a PodDisruptionBudget, of which exactly one bound is not empty.
func (a *app) budget(minAvailable, maxUnavailable string) {
	GinkgoHelper()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: appLabels}},
	}
	if minAvailable != "" {
		budget.Spec.MinAvailable = ptr.To(intstr.Parse(minAvailable))
	} else {
		budget.Spec.MaxUnavailable = ptr.To(intstr.Parse(maxUnavailable))
	}
	a.create(budget)
	Eventually(a.budgetStatus).Should(HaveField("ObservedGeneration", int64(1)))
}

func (a *app) budgetStatus() (policyv1.PodDisruptionBudgetStatus, error) {
	budget, err := api.PolicyV1().PodDisruptionBudgets(a.namespace).Get(a.ctx, "web", metav1.GetOptions{})
	return budget.Status, err
}

func (a *app) evict(pod *corev1.Pod) error {
	return api.CoreV1().Pods(a.namespace).EvictV1(a.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: pod.Name}})
}

// drain retries the eviction as a drainer does.
func (a *app) drain(pod *corev1.Pod) {
	GinkgoHelper()
	Eventually(func() error { return a.evict(pod) }).Should(Succeed())
}

func (a *app) expectEvent(reason decide.Reason, text string) {
	GinkgoHelper()
	Eventually(func() ([]eventsv1.Event, error) {
		var list eventsv1.EventList
		err := env.Client.List(a.ctx, &list, client.InNamespace(a.namespace))
		return slices.DeleteFunc(list.Items, func(e eventsv1.Event) bool { return e.ReportingController != name }), err
	}).Should(ContainElement(And(HaveField("Reason", string(reason)), HaveField("Note", ContainSubstring(text)))))
}

// expectOnly waits until the pod is the only one, and bears no trace of a hold.
func (a *app) expectOnly(pod *corev1.Pod) {
	GinkgoHelper()
	Eventually(a.pods).Should(ConsistOf(And(
		HaveField("UID", pod.UID), HaveField("OwnerReferences", pod.OwnerReferences),
		HaveField("Labels", pod.Labels), HaveField("Annotations", pod.Annotations),
	)))
}

func beHeld() types.GomegaMatcher { return beRefused("guard.furrow.dev") }

func beRefused(text string) types.GomegaMatcher {
	return And(MatchError(apierrors.IsTooManyRequests, "429"), MatchError(ContainSubstring(text)))
}
