package autoscaler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// startTime is how long a pod may run before its first loop is overdue. The autoscaler first reads every pod of the cluster.
const startTime = 2 * time.Minute

// Responsive is the health of an autoscaler whose pod is ready. The server passes its probe only while the autoscaler calls it.
var Responsive = effect.Problem{Reason: v1alpha1.ReasonResponsive, Message: "the autoscaler makes its loops"}

// WhyDown explains, from its pods, why the autoscaler has no ready one.
func (i Installation) WhyDown(pods []corev1.Pod, now time.Time) effect.Problem {
	if i.Deployment == nil {
		return effect.Problem{Reason: v1alpha1.ReasonStarting, Message: "the autoscaler starts once the version of the cluster that the nodes join is known"}
	}
	logs := func(container string) string {
		return fmt.Sprintf("kubectl logs -n %s deployment/%s -c %s", i.Deployment.Namespace, Name, container)
	}
	for _, pod := range slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
		if problem, found := faultOf(&pod, logs); found {
			return problem
		}
		if started := pod.Status.StartTime; pod.Status.Phase == corev1.PodRunning && started != nil && now.Sub(started.Time) > startTime {
			return effect.Problem{Reason: v1alpha1.ReasonSilent, Message: "the autoscaler runs and makes no loops, as when it cannot read the cluster that the nodes join; run: " + logs(containerAutoscaler)}
		}
	}
	for _, c := range i.Deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return effect.Problem{Reason: v1alpha1.ReasonNotRunning, Message: "the autoscaler's pod is refused: " + c.Message}
		}
	}
	return effect.Problem{Reason: v1alpha1.ReasonStarting, Message: "the autoscaler's pod is starting"}
}

func faultOf(pod *corev1.Pod, logs func(container string) string) (effect.Problem, bool) {
	for _, c := range pod.Status.Conditions {
		if c.Reason == corev1.PodReasonUnschedulable {
			return effect.Problem{Reason: v1alpha1.ReasonNotRunning, Message: "the autoscaler's pod has no node: " + c.Message}, true
		}
	}
	// The server's status comes last, and says more: the autoscaler leaves no message, since its log may hold the target's address.
	for _, c := range slices.Backward(pod.Status.ContainerStatuses) {
		ended, waiting := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated), c.State.Waiting
		switch {
		case c.State.Running != nil:
		case ended != nil:
			cause := cmp.Or(ended.Message, fmt.Sprintf("%s, with exit code %d; run: %s --previous", ended.Reason, ended.ExitCode, logs(c.Name)))
			return effect.Problem{Reason: v1alpha1.ReasonCrashing, Message: fmt.Sprintf("container %s has ended: %s", c.Name, cause)}, true
		case waiting != nil && waiting.Message != "":
			return effect.Problem{Reason: v1alpha1.ReasonNotRunning, Message: fmt.Sprintf("container %s cannot start: %s", c.Name, waiting.Message)}, true
		}
	}
	return effect.Problem{}, false
}
