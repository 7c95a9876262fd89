package realnodes

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// ownPods gives the pods of Furrow and MCM what they have among simulated kubelets: a log in the sandbox's
// directory, and the annotation that freezes MCM.
type ownPods struct {
	nodes *Nodes
	api   kubernetes.Interface
	// followed and frozen hold the IDs of containers.
	followed, frozen sync.Map
}

func (n *Nodes) setUpPods(mgr manager.Manager) error {
	api, err := kubernetes.NewForConfig(n.Plane.Config)
	if err != nil {
		return err
	}
	return newController(mgr, n.Plane.Name+"-pods").
		WatchesRawSource(source.Kind(n.Cluster.GetCache(), &corev1.Pod{}, &handler.TypedEnqueueRequestForObject[*corev1.Pod]{})).
		Complete(&ownPods{nodes: n, api: api})
}

func (p *ownPods) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var pod corev1.Pod
	if err := p.nodes.Cluster.GetClient().Get(ctx, req.NamespacedName, &pod); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	for _, container := range pod.Status.ContainerStatuses {
		var logName string
		switch part, isMCM := mcmpod.PartOf(&pod, container.Name); {
		case container.State.Running == nil:
			continue
		case isMCM:
			logName = part.LogName(pod.Namespace)
			if err := p.setFrozen(&pod, container.ContainerID, part.IsFrozen(&pod)); err != nil {
				return reconcile.Result{}, err
			}
		case strings.HasPrefix(pod.Labels["app.kubernetes.io/name"], "furrow"):
			logName = container.Name + ".log"
		default:
			continue
		}
		if err := p.follow(ctx, &pod, container, filepath.Join(p.nodes.LogDir, logName)); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, nil
}

// setFrozen signals only on a change, so that it does not undo a person's own kill -STOP.
func (p *ownPods) setFrozen(pod *corev1.Pod, containerID string, wanted bool) error {
	vm := p.nodes.VM(pod.Spec.NodeName)
	if _, frozen := p.frozen.Load(containerID); frozen == wanted || vm == nil {
		return nil
	}
	_, id, _ := strings.Cut(containerID, "://")
	if !wanted {
		p.frozen.Delete(containerID)
		return vm.SignalContainer(id, syscall.SIGCONT)
	}
	err := vm.SignalContainer(id, syscall.SIGSTOP)
	if err == nil {
		p.frozen.Store(containerID, true)
	}
	return err
}

// follow appends a container's output to a file, until the container ends.
func (p *ownPods) follow(ctx context.Context, pod *corev1.Pod, container corev1.ContainerStatus, path string) error {
	if _, followed := p.followed.Load(container.ContainerID); followed {
		return nil
	}
	output, err := p.api.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, Follow: true}).Stream(ctx)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		_ = output.Close()
		return err
	}
	p.followed.Store(container.ContainerID, true)
	go func() {
		defer output.Close()
		defer file.Close()
		_, _ = io.Copy(file, output) // It breaks off when the node or the sandbox goes.
	}()
	return nil
}
