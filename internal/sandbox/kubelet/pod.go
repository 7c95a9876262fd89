package kubelet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func (k *Kubelets) syncPod(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	c := k.Cluster.GetClient()
	var pod corev1.Pod
	if err := c.Get(ctx, req.NamespacedName, &pod); err != nil || pod.Spec.NodeName == "" {
		k.stopProcesses(req.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var node corev1.Node
	if err := c.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); apierrors.IsNotFound(err) {
		// The pod garbage collector would do this too, a minute later.
		return reconcile.Result{}, k.terminate(ctx, &pod)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	vm, err := k.vm(ctx, node.Name)
	if err != nil {
		return reconcile.Result{}, err
	}

	before := pod.Status.DeepCopy()
	var result reconcile.Result
	switch {
	case vm == nil || vm.ProviderID != node.Spec.ProviderID:
		k.stopProcesses(req.NamespacedName)
	case isDead(&node): // As in a real cluster, a deleted pod stays until the Node goes or comes back.
		k.stopProcesses(req.NamespacedName)
		setPodCondition(&pod, corev1.PodReady, false, "")
	case stoppingFor(&pod) > 0:
		result.RequeueAfter = stoppingFor(&pod)
	case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return result, k.terminate(ctx, &pod)
	default:
		result.RequeueAfter = k.run(ctx, &pod, &node)
	}
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return result, nil
	}
	if err := ignoreStale(c.Status().Update(ctx, &pod)); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

func (k *Kubelets) stopProcesses(pod types.NamespacedName) {
	if k.Runtime != nil {
		k.Runtime.Remove(pod)
	}
}

// terminate stops a pod's processes and, if the pod is being deleted, completes that.
func (k *Kubelets) terminate(ctx context.Context, pod *corev1.Pod) error {
	k.stopProcesses(client.ObjectKeyFromObject(pod))
	if pod.DeletionTimestamp == nil {
		return nil
	}
	c := k.Cluster.GetClient()
	// A pod that a finalizer keeps must not look as if it still ran.
	if len(pod.Finalizers) > 0 && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		pod.Status.Phase = corev1.PodFailed
		setPodCondition(pod, corev1.PodReady, false, "")
		if err := c.Status().Update(ctx, pod); err != nil {
			return ignoreStale(err)
		}
	}
	return ignoreStale(c.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}))
}

// run brings the status of a live pod up to date, and returns when to look again.
func (k *Kubelets) run(ctx context.Context, pod *corev1.Pod, node *corev1.Node) time.Duration {
	var report Report
	if k.Runtime != nil {
		report = k.Runtime.Sync(ctx, pod)
	}
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = ptr.To(metav1.Now().Rfc3339Copy())
	}
	k.assignAddresses(pod, node)

	starting, message := startingFor(pod)
	started := starting <= 0 && message == ""
	ready := setContainers(pod, report, started)
	setPodCondition(pod, corev1.PodInitialized, true, "")
	setPodCondition(pod, corev1.ContainersReady, ready, message)
	setPodCondition(pod, corev1.PodReady, ready && gatesOpen(pod), message)

	if starting > 0 && (report.SyncAfter == 0 || starting < report.SyncAfter) {
		return starting
	}
	return report.SyncAfter
}

// startingFor returns how much of the pod's start time is left, or what is wrong with its annotation.
func startingFor(pod *corev1.Pod) (time.Duration, string) {
	value, ok := pod.Annotations[StartTimeAnnotation]
	if !ok {
		return 0, ""
	}
	delay, err := time.ParseDuration(value)
	if err != nil {
		return 0, fmt.Sprintf("The annotation %s must be a duration such as 30s.", StartTimeAnnotation)
	}
	if delay <= 0 {
		return 0, ""
	}
	// StartTime is cut to seconds, and a pod must never be Ready early.
	return time.Until(pod.Status.StartTime.Add(time.Second).Add(delay)), ""
}

// StopTimeAnnotation on a pod is how long it takes to stop, such as 30s. It is killed at the end of its grace period.
const StopTimeAnnotation = "sim.furrow.dev/stop-time"

// stoppingFor returns how much longer a deleted pod runs.
func stoppingFor(pod *corev1.Pod) time.Duration {
	needs, err := time.ParseDuration(pod.Annotations[StopTimeAnnotation])
	if err != nil || pod.DeletionTimestamp == nil {
		return 0
	}
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	return time.Until(pod.DeletionTimestamp.Add(min(needs-grace, 0)))
}

func (k *Kubelets) assignAddresses(pod *corev1.Pod, node *corev1.Node) {
	status := &pod.Status
	if status.PodIP != "" {
		return
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			status.HostIP, status.HostIPs = address.Address, []corev1.HostIP{{IP: address.Address}}
		}
	}
	if status.PodIP = status.HostIP; !pod.Spec.HostNetwork {
		status.PodIP = k.nextAddress()
	}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
}

// setContainers sets the phase and the containers' statuses, and reports whether all are ready.
func setContainers(pod *corev1.Pod, report Report, started bool) (ready bool) {
	status := &pod.Status
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		s := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: true, Started: ptr.To(true), State: running}
		if ptr.Deref(container.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
			s.Started, s.State = ptr.To(false), corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: *status.StartTime,
			}}
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, s)
	}
	ready, created := started, true
	for _, container := range pod.Spec.Containers {
		process := report.Containers[container.Name]
		s := corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, RestartCount: process.Restarts,
			Ready: started && !process.Unready, Started: ptr.To(true), State: running, LastTerminationState: corev1.ContainerState{Terminated: process.Ended},
		}
		ready = ready && s.Ready
		if process.Waiting != nil {
			s.Ready, s.Started, s.State = false, ptr.To(false), corev1.ContainerState{Waiting: process.Waiting}
			ready, created = false, false
		}
		status.ContainerStatuses = append(status.ContainerStatuses, s)
	}
	if created {
		status.Phase = corev1.PodRunning
	}
	return ready
}

func gatesOpen(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			return false
		}
	}
	return true
}

func setPodCondition(pod *corev1.Pod, kind corev1.PodConditionType, value bool, message string) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, Message: message, LastTransitionTime: metav1.Now()}
	if !value {
		want.Status, want.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	conditions := pod.Status.Conditions
	switch i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, want)
	case conditions[i].Status != want.Status:
		conditions[i] = want
	default:
		conditions[i].Message = message
	}
}
