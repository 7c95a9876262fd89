package stories_test

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const restartEvent = "MachineControllerRestarted"

// listOf fails the story on an error, and otherwise returns the list.
func listOf[T any](s *framework.Story, list func() ([]T, error)) []T {
	items, err := list()
	s.Expect(err).NotTo(HaveOccurred())
	return items
}

func objectIn(s *framework.Story, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// mergePatch edits an object of the control cluster as a person would.
func mergePatch(s *framework.Story, object client.Object, patch string) {
	s.Expect(s.Control.Patch(s.Ctx, object, client.RawPatch(k8stypes.MergePatchType, []byte(patch)))).To(Succeed())
}

func awaitGone(s *framework.Story, object client.Object) {
	s.Eventually(func() error { return s.Control.Get(s.Ctx, client.ObjectKeyFromObject(object), object) }).
		Should(MatchError(apierrors.IsNotFound, "IsNotFound"), "%T %s", object, object.GetName())
}

// workerEvents returns a function that lists the message of each Event with a reason, as often as it occurred.
func workerEvents(s *framework.Story, reason string) func() ([]string, error) {
	return func() (messages []string, _ error) {
		var events corev1.EventList
		err := s.Control.List(s.Ctx, &events, client.InNamespace(s.Namespace), client.MatchingFields{"involvedObject.kind": "Worker", "reason": reason})
		for _, event := range events.Items {
			messages = append(messages, slices.Repeat([]string{event.Message}, int(max(event.Count, 1)))...)
		}
		return messages, err
	}
}

func vmNames(s *framework.Story) (names []string) {
	for _, vm := range listOf(s, s.VMs) {
		names = append(names, vm.Name)
	}
	return names
}

// mcmPod waits until MCM has exactly one pod, which runs.
func mcmPod(s *framework.Story) *corev1.Pod {
	var pods []corev1.Pod
	s.Eventually(func() (_ []corev1.Pod, err error) {
		pods, err = s.MCMPods()
		return pods, err
	}).Should(ConsistOf(And(HaveField("Status.Phase", corev1.PodRunning), HaveField("DeletionTimestamp", BeNil()))))
	return &pods[0]
}

func mcmDeployment(s *framework.Story) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: objectIn(s, "machine-controller-manager")}
}

func withStuckAfter(after v1alpha1.Duration) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.MachineController.StuckAfter = &after }
}

func withSize(size int32) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].Minimum, w.Spec.Pools[0].Maximum = size, size }
}

func beStalled(reason string, parts ...string) types.GomegaMatcher {
	return framework.HaveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, parts...)
}

func runImage(version string) types.GomegaMatcher { return HaveField("ImageVersion", version) }

// forbidRoll fails the story if the Worker ever reports a roll.
func forbidRoll(s *framework.Story) (stop func()) {
	return s.WatchWorker(func(w *v1alpha1.Worker) {
		s.Expect(meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionRollingUpdate)).To(BeFalse(), "%+v", w.Status)
	})
}

// awaitObserved waits until MCM's manager has acted on every group's latest spec.
func awaitObserved(s *framework.Story) {
	s.Eventually(s.MachineDeployments).Should(HaveEach(Satisfy(func(md machinev1.MachineDeployment) bool {
		return md.Status.ObservedGeneration == md.Generation
	})))
}

// awaitNodesChecked waits for the marks that may follow Ready. A Node that is cordoned before its Machine has one
// passes for a Node that has never taken pods.
func awaitNodesChecked(s *framework.Story) {
	s.Eventually(s.Machines).Should(HaveEach(HaveField("Annotations", HaveKey(v1alpha1.AnnotationNodeChecked))))
}

// awaitIdleMCM waits until MCM has carried out every order, and its counters say so. Only then is a list of
// machines a baseline.
func awaitIdleMCM(s *framework.Story) {
	s.Eventually(func(g Gomega) {
		ordered := map[string]int32{}
		groups := listOf(s, s.MachineDeployments)
		for _, set := range objectsOf(s, &machinev1.MachineSetList{}) {
			ordered[metav1.GetControllerOf(set).Name] += set.(*machinev1.MachineSet).Spec.Replicas
		}
		all, total := machines(s), 0
		for _, md := range groups {
			g.Expect(md.Status).To(And(
				HaveField("ObservedGeneration", md.Generation), HaveField("Replicas", ordered[md.Name]), HaveField("AvailableReplicas", ordered[md.Name])))
			total += int(ordered[md.Name])
		}
		g.Expect(all).To(And(HaveLen(total), HaveEach(And(
			HaveField("DeletionTimestamp", BeNil()), HaveField("Status.CurrentStatus.Phase", machinev1.MachineRunning)))))
	}).Should(Succeed())
}
