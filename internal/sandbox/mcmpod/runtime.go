// Package mcmpod runs the real MCM for every MCM pod: its manager and its machine controller, as two
// child processes that live as long as the pod. It does the same for the pod of a Managed autoscaler.
package mcmpod

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

const (
	// RoleLabel with the value RoleValue marks an MCM pod.
	RoleLabel = "role"
	// RoleValue is the value of RoleLabel on an MCM pod.
	RoleValue = "machine-controller-manager"
	// FrozenAnnotation suspends a pod's processes: both with "true", or the Part that it names.
	FrozenAnnotation = "sim.furrow.dev/frozen"

	// retryAfter is the pause when a pod lacks something, such as a Secret.
	retryAfter = 2 * time.Second
	// refreshAfter is how long a Secret's change takes at most to reach a running pod. A kubelet takes 60 to 90 seconds.
	refreshAfter = time.Minute
	// A process that crashes is restarted after a pause that doubles up to maxBackoff. Once it has run for
	// longer than that, the pause starts over.
	firstBackoff, maxBackoff = time.Second, time.Minute
)

// Part is one of a pod's two processes.
type Part string

// The parts of MCM.
const (
	Manager Part = "manager"
	Driver  Part = "driver"
)

// partsOf returns the processes that a pod has, which for most pods is none.
func partsOf(pod *corev1.Pod) []Part {
	return map[string][]Part{RoleValue: {Manager, Driver}, AutoscalerRole: {Autoscaler, Server}}[pod.Labels[RoleLabel]]
}

// Command is the hidden subcommand of furrow-sandbox that runs the part.
func (p Part) Command() string { return "mcm-" + string(p) }

// LogName is the file that the part logs to, for all pods of a namespace.
func (p Part) LogName(namespace string) string {
	if p == Autoscaler || p == Server {
		return fmt.Sprintf("autoscaler_%s_%s.log", namespace, p)
	}
	return fmt.Sprintf("mcm_%s_%s.log", namespace, p)
}

// IsFrozen reports whether a pod's annotation asks to suspend the part.
func (p Part) IsFrozen(pod *corev1.Pod) bool {
	value := pod.Annotations[FrozenAnnotation]
	return value == "true" || value == string(p)
}

// PartOf returns the part that a container runs, if it runs one.
func PartOf(pod *corev1.Pod, container string) (Part, bool) {
	for _, part := range []Part{Manager, Driver} {
		if pod.Labels[RoleLabel] == RoleValue && containerOf(pod, part).Name == container {
			return part, true
		}
	}
	return "", false
}

// Runtime runs MCM pods for the kubelets of the control cluster.
type Runtime struct {
	// Executable is furrow-sandbox.
	Executable string
	// Furrow and Autoscaler are the programs of an autoscaler's pod. The second may be empty.
	Furrow, Autoscaler string
	// Control has the pods and the simulated cloud. Target is for pods that name no target cluster.
	Control, Target *controlplane.Cluster
	// StateDir receives the pods' volumes. LogDir receives their logs.
	StateDir, LogDir string

	mu    sync.Mutex
	pods  map[types.NamespacedName]*instance
	queue workqueue.TypedInterface[reconcile.Request]
}

// instance is one pod's processes. The kubelet never syncs one pod twice at once, so it needs no lock.
type instance struct {
	uid      types.UID
	dir      string
	children map[Part]*child
	// ports stand for those of the pod's own network, by the number that its spec gives.
	ports map[string]int
	// grace is the time between SIGTERM and SIGKILL. MCM gets none, since it has nothing to finish.
	grace time.Duration
}

type child struct {
	process   *process.Process // nil while it is down
	frozen    bool
	starts    int32
	started   time.Time
	mounted   time.Time
	backoff   time.Duration
	notBefore time.Time
	ended     *corev1.ContainerStateTerminated
}

// Exits implements kubelet.Runtime.
func (r *Runtime) Exits() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.queue = queue // Sources start before the first Sync.
		return nil
	})
}

// Sync implements kubelet.Runtime.
func (r *Runtime) Sync(ctx context.Context, pod *corev1.Pod) kubelet.Report {
	if len(partsOf(pod)) == 0 {
		r.Remove(client.ObjectKeyFromObject(pod))
		return kubelet.Report{}
	}
	inst := r.instance(pod)
	report := kubelet.Report{Containers: map[string]kubelet.Container{}}
	for _, part := range partsOf(pod) {
		waiting, retry := r.syncChild(ctx, pod, inst, part)
		// Both parts share a container in a pod that has none for the driver.
		name := containerOf(pod, part).Name
		state := report.Containers[name]
		state.Restarts += max(0, inst.children[part].starts-1)
		state.Ended, state.Waiting = inst.children[part].ended, cmp.Or(waiting, state.Waiting)
		if waiting == nil && part == Server {
			state.Unready, retry = !inst.passesProbe(ctx, containerOf(pod, part).ReadinessProbe), retryAfter
		}
		if retry > 0 && (report.SyncAfter == 0 || retry < report.SyncAfter) {
			report.SyncAfter = retry
		}
		report.Containers[name] = state
	}
	return report
}

func (r *Runtime) instance(pod *corev1.Pod) *instance {
	key := client.ObjectKeyFromObject(pod)
	r.mu.Lock()
	defer r.mu.Unlock()
	if inst := r.pods[key]; inst != nil && inst.uid == pod.UID {
		return inst
	} else if inst != nil {
		inst.kill()
	}
	if r.pods == nil {
		r.pods = map[types.NamespacedName]*instance{}
	}
	inst := &instance{uid: pod.UID, dir: filepath.Join(r.StateDir, string(pod.UID)), children: map[Part]*child{}, ports: map[string]int{}}
	for _, part := range partsOf(pod) {
		inst.children[part] = &child{}
	}
	if pod.Labels[RoleLabel] == AutoscalerRole {
		inst.grace = time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second
	}
	r.pods[key] = inst
	return inst
}

// syncChild returns nil if the part is running, else why not. It also returns when to look again.
func (r *Runtime) syncChild(ctx context.Context, pod *corev1.Pod, inst *instance, part Part) (*corev1.ContainerStateWaiting, time.Duration) {
	c := inst.children[part]
	logFile := filepath.Join(r.LogDir, part.LogName(pod.Namespace))
	if c.process != nil && c.process.Exited() {
		log.FromContext(ctx).Info("A pod's process ended", "part", part, "status", c.process.Wait(), "log", logFile)
		if time.Since(c.started) > maxBackoff {
			c.backoff = 0
		}
		c.backoff = min(max(2*c.backoff, firstBackoff), maxBackoff)
		c.ended = inst.endOf(part, c.process)
		c.process, c.notBefore = nil, time.Now().Add(c.backoff)
	}
	if c.process == nil {
		if wait := time.Until(c.notBefore); wait > 0 {
			return &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "See " + logFile}, wait
		}
		p, err := r.start(ctx, pod, inst, part, logFile)
		if err != nil {
			return &corev1.ContainerStateWaiting{Reason: "ContainerCreating", Message: err.Error()}, retryAfter
		}
		c.process, c.frozen, c.started, c.starts = p, false, time.Now(), c.starts+1
		c.mounted = c.started
	}
	c.setFrozen(part.IsFrozen(pod))
	if time.Since(c.mounted) >= refreshAfter {
		c.mounted = time.Now()
		if err := inst.filesOf(part).refreshSecrets(ctx, r.Control.Client, pod, containerOf(pod, part)); err != nil {
			log.FromContext(ctx).Info("A pod keeps its old files", "part", part, "cause", err.Error())
		}
	}
	return nil, max(time.Until(c.mounted.Add(refreshAfter)), time.Millisecond)
}

func (r *Runtime) start(ctx context.Context, pod *corev1.Pod, inst *instance, part Part, logFile string) (_ *process.Process, err error) {
	spec := process.Spec{Path: r.Executable, Env: []string{"GOGC=200"}, Log: logFile}
	if pod.Labels[RoleLabel] == AutoscalerRole {
		spec.Path, spec.Args, err = r.prepareAutoscaler(ctx, pod, inst, part)
	} else {
		spec.Args, err = r.prepare(ctx, pod, part, filepath.Join(inst.dir, string(part)))
	}
	if err != nil {
		return nil, err
	}
	p, err := process.Start(spec)
	if err != nil {
		return nil, err
	}
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pod)}
	go func() {
		<-p.Done()
		r.queue.Add(request)
	}()
	return p, nil
}

// setFrozen signals only on a change, so that it does not undo a person's own kill -STOP.
func (c *child) setFrozen(frozen bool) {
	switch {
	case frozen && !c.frozen:
		c.process.Signal(syscall.SIGSTOP)
	case !frozen && c.frozen:
		c.process.Signal(syscall.SIGCONT)
	}
	c.frozen = frozen
}

// Remove implements kubelet.Runtime.
func (r *Runtime) Remove(pod types.NamespacedName) {
	r.mu.Lock()
	inst := r.pods[pod]
	delete(r.pods, pod)
	r.mu.Unlock()
	if inst != nil {
		inst.terminate()
	}
}

// Stop kills the processes of all pods. Stop the kubelets first.
func (r *Runtime) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, inst := range r.pods {
		inst.kill()
	}
	r.pods = nil
}

// terminate signals all processes at once, as a kubelet does, and gives them the pod's grace period.
func (inst *instance) terminate() {
	deadline, cancel := context.WithTimeout(context.Background(), inst.grace)
	defer cancel()
	for _, c := range inst.children {
		if c.process != nil && inst.grace > 0 {
			c.process.Signal(syscall.SIGTERM)
		}
	}
	for _, c := range inst.children {
		if c.process != nil {
			select {
			case <-c.process.Done():
			case <-deadline.Done():
			}
		}
	}
	inst.kill()
}

func (inst *instance) kill() {
	for _, c := range inst.children {
		if c.process != nil {
			c.process.Kill()
		}
	}
	_ = os.RemoveAll(inst.dir) // What is left goes with the sandbox's state.
}
