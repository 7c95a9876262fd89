package framework

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

const dumpLines = 25

// dump describes a namespace after a failure. It shows no Secret.
func (s *Sandbox) dump(ctx context.Context, namespace string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var out strings.Builder
	if err := s.dumpObjects(ctx, &out, namespace); err != nil {
		fmt.Fprintf(&out, "reading namespace %s: %v\n", namespace, err)
	}
	managerLog := strings.Split(process.Tail(s.Path(sandbox.LogDir, sandbox.ManagerComponent+".log"), 5000), "\n")
	managerLog = slices.DeleteFunc(managerLog, func(line string) bool { return !strings.Contains(line, namespace) })
	fmt.Fprintf(&out, "--- manager's log\n%s\n", strings.Join(last(managerLog), "\n"))
	for _, part := range []mcmpod.Part{mcmpod.Manager, mcmpod.Driver} {
		fmt.Fprintf(&out, "--- log of MCM's %s\n%s\n", part, process.Tail(s.Path(sandbox.LogDir, part.LogName(namespace)), 10))
	}
	return out.String()
}

func (s *Sandbox) dumpObjects(ctx context.Context, out io.Writer, namespace string) error {
	var (
		workers     v1alpha1.WorkerList
		deployments machinev1.MachineDeploymentList
		machines    machinev1.MachineList
		pods        corev1.PodList
		events      corev1.EventList
	)
	for _, list := range []client.ObjectList{&workers, &deployments, &machines, &pods, &events} {
		if err := s.Control.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
	}
	vms, err := cloud.ListVMs(ctx, s.Control.Client, client.MatchingLabels{cloud.NamespaceLabel: namespace})
	if err != nil {
		return err
	}

	fmt.Fprintf(out, "--- namespace %s\n", namespace)
	// The conditions of a namespace that is being deleted name what keeps it.
	if object := (&corev1.Namespace{}); s.Control.Client.Get(ctx, client.ObjectKey{Name: namespace}, object) == nil {
		for _, condition := range object.Status.Conditions {
			fmt.Fprintf(out, "%s=%s: %s\n", condition.Type, condition.Status, condition.Message)
		}
	}
	for _, worker := range workers.Items {
		worker.ManagedFields = nil
		text, err := yaml.Marshal(worker)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", text)
	}
	for _, d := range deployments.Items {
		fmt.Fprintf(out, "MachineDeployment %s class=%s want=%d have=%d updated=%d ready=%d paused=%t generation=%d/%d deleting=%t %v\n",
			d.Name, d.Spec.Template.Spec.Class.Name, d.Spec.Replicas, d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas,
			d.Spec.Paused, d.Status.ObservedGeneration, d.Generation, d.DeletionTimestamp != nil, d.Annotations)
	}
	for _, m := range machines.Items {
		fmt.Fprintf(out, "Machine %s class=%s phase=%s deleting=%t: %s\n",
			m.Name, m.Spec.Class.Name, m.Status.CurrentStatus.Phase, m.DeletionTimestamp != nil, m.Status.LastOperation.Description)
	}
	for _, vm := range vms {
		fmt.Fprintf(out, "VM %s %s/%s image=%s\n", vm.Name, vm.Type, vm.Zone, vm.ImageVersion)
	}
	for _, pod := range pods.Items {
		fmt.Fprintf(out, "Pod %s phase=%s node=%s %v\n", pod.Name, pod.Status.Phase, pod.Spec.NodeName, pod.Annotations)
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				fmt.Fprintf(out, "  %s: %s: %s\n", container.Name, waiting.Reason, waiting.Message)
			}
		}
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, e := range last(events.Items) {
		fmt.Fprintf(out, "Event %s %s/%s %s: %s\n", e.CreationTimestamp.Format(time.TimeOnly), e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
	}
	return nil
}

func last[T any](items []T) []T { return items[max(0, len(items)-dumpLines):] }
