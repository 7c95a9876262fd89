package cli_test

import (
	"fmt"

	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/testscript"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// populate NODE NODE makes the stage's cluster the one that the nodes join, with a pod for each way to hold a drain or to go unguarded.
func populate(ts *testscript.TestScript, _ bool, nodes []string) {
	s := stageOf(ts)
	protected := map[string]string{v1alpha1.AnnotationDoNotDisrupt: "yes"}
	s.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodes[0]}}, nil)
	s.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodes[1], Annotations: protected}}, nil)

	s.runPod("job", nodes[0], nil, protected, corev1.PodRunning)
	s.runPod("done", nodes[0], nil, protected, corev1.PodSucceeded)
	s.runPod("free", nodes[0], nil, map[string]string{v1alpha1.AnnotationDoNotDisrupt: "False"}, corev1.PodRunning)
	s.runPod("shut", nodes[0], nil, nil, corev1.PodRunning)
	s.runPod("twice", nodes[0], nil, nil, corev1.PodRunning)
	for name, app := range map[string]string{"shut": "shut", "one": "twice", "two": "twice"} {
		s.create(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selectorOf(app)}}, nil)
	}
	s.runDeployment("rolling", appsv1.RollingUpdateDeploymentStrategyType, nodes[0])
	s.runDeployment("spread", appsv1.RecreateDeploymentStrategyType, nodes[0], nodes[1])
	s.runDeployment("together", appsv1.RecreateDeploymentStrategyType, nodes[1], nodes[1])
}

func selectorOf(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func templateOf(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selectorOf(app).MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// create gives the object a controller, unless that is nil.
func (s *stage) create(object, controller client.Object) {
	if controller != nil {
		object.SetNamespace(s.namespace)
		s.Expect(controllerutil.SetControllerReference(controller, object, s.client.Scheme())).To(Succeed())
	}
	s.Expect(s.client.Create(s.ctx, object)).To(Succeed())
}

func (s *stage) runPod(name, node string, controller client.Object, annotations map[string]string, phase corev1.PodPhase) {
	template := templateOf(name)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: template.Labels, Annotations: annotations}, Spec: template.Spec}
	pod.Spec.NodeName = node
	s.create(pod, controller)
	pod.Status.Phase, pod.Status.Conditions = phase, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	s.Expect(s.client.Status().Update(s.ctx, pod)).To(Succeed())
}

func (s *stage) runDeployment(name string, strategy appsv1.DeploymentStrategyType, nodes ...string) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Selector: selectorOf(name), Template: templateOf(name), Strategy: appsv1.DeploymentStrategy{Type: strategy},
	}}
	s.create(deployment, nil)
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.ReplicaSetSpec{Selector: selectorOf(name), Template: templateOf(name)}}
	s.create(set, deployment)
	for i, node := range nodes {
		s.runPod(fmt.Sprint(name, "-", i), node, set, nil, corev1.PodRunning)
	}
}
