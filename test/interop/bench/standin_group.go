package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const mcmFinalizer = "machine.sapcloud.io/machine-controller-manager"

// group is what the stand-in remembers of one MD.
type group struct {
	client client.Client
	onBoot func()
	// current is the set of the MD's class, and old the one that a roll is emptying.
	current, old *set
	created      int
	status       machinev1.MachineDeploymentStatus
}

type set struct {
	*machinev1.MachineSet
	// Both are oldest first.
	running, booting []machine
}

type machine struct {
	name    string
	created time.Time
}

func (s *set) size() int {
	if s == nil {
		return 0
	}
	return len(s.running) + len(s.booting)
}

func (g *group) ready() (ready int) {
	for _, s := range []*set{g.current, g.old} {
		if s != nil {
			ready += len(s.running)
		}
	}
	return ready
}

// step does what is due for an MD, and returns when there is more to do, or zero.
func (g *group) step(ctx context.Context, md *machinev1.MachineDeployment, bootTime time.Duration) (next time.Time, err error) {
	if err := g.boot(ctx, bootTime); err != nil {
		return next, err
	}
	if !md.Spec.Paused {
		removed, err := g.shrinkOld(ctx, md)
		if err != nil {
			return next, err
		}
		added, err := g.grow(ctx, md, bootTime)
		if err != nil {
			return next, err
		}
		if g.old != nil && removed+added > 0 {
			next = time.Now()
		}
	}
	if next.IsZero() && g.current != nil && len(g.current.booting) > 0 {
		next = g.current.booting[0].created.Add(bootTime)
	}
	return next, g.report(ctx, md)
}

func (g *group) boot(ctx context.Context, bootTime time.Duration) error {
	for s := g.current; s != nil && len(s.booting) > 0 && time.Since(s.booting[0].created) >= bootTime; {
		status, err := json.Marshal(runningStatus(s.booting[0].name))
		if err != nil {
			return err
		}
		g.onBoot()
		if err := g.client.Patch(ctx, s.named(s.booting[0]), mergePatch(`{"status":%s}`, status)); err != nil {
			return err
		}
		s.running, s.booting = append(s.running, s.booting[0]), s.booting[1:]
	}
	return nil
}

func budgetOf(md *machinev1.MachineDeployment) (surge, unavailable int) {
	rolling := md.Spec.Strategy.RollingUpdate
	surge, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, int(md.Spec.Replicas), true) // An unreadable value gives 0.
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(md.Spec.Replicas), false)
	return surge, unavailable
}

func (g *group) shrinkOld(ctx context.Context, md *machinev1.MachineDeployment) (int, error) {
	if g.old == nil {
		return 0, nil
	}
	_, unavailable := budgetOf(md)
	surplus := min(g.ready()-int(md.Spec.Replicas)+unavailable, len(g.old.running))
	if surplus <= 0 {
		return 0, nil
	}
	if err := g.resize(ctx, g.old, g.old.size()-surplus); err != nil {
		return 0, err
	}
	for _, m := range g.old.running[:surplus] {
		if err := g.client.Delete(ctx, g.old.named(m)); err != nil {
			return 0, err
		}
		if err := g.client.Patch(ctx, g.old.named(m), mergePatch(`{"metadata":{"finalizers":null}}`)); err != nil {
			return 0, err
		}
	}
	if g.old.running = g.old.running[surplus:]; g.old.size() > 0 {
		return surplus, nil
	}
	emptied := g.old.MachineSet
	g.old = nil
	return surplus, g.client.Delete(ctx, emptied)
}

func (g *group) grow(ctx context.Context, md *machinev1.MachineDeployment, bootTime time.Duration) (int, error) {
	if class := md.Spec.Template.Spec.Class.Name; g.current != nil && g.current.Name != class {
		if g.old != nil || len(g.current.booting) > 0 {
			return 0, fmt.Errorf("class %s came before the last one was in place, which no row does", class)
		}
		g.old, g.current = g.current, nil
	}
	surge, _ := budgetOf(md)
	size := min(int(md.Spec.Replicas), int(md.Spec.Replicas)+surge-g.old.size())
	missing := max(size-g.current.size(), 0)
	if g.current == nil {
		g.current = newSet(md, size)
		if err := g.client.Create(ctx, g.current.MachineSet); err != nil {
			return 0, err
		}
	}
	if err := g.resize(ctx, g.current, g.current.size()+missing); err != nil {
		return 0, err
	}
	for range missing {
		if err := g.addMachine(ctx, bootTime == 0); err != nil {
			return 0, err
		}
	}
	return missing, nil
}

func (g *group) resize(ctx context.Context, s *set, size int) error {
	if int(s.Spec.Replicas) != size {
		if err := g.client.Patch(ctx, s.MachineSet, mergePatch(`{"spec":{"replicas":%d}}`, size)); err != nil {
			return err
		}
	}
	if s.Status.ObservedGeneration == s.Generation {
		return nil
	}
	return g.client.Status().Patch(ctx, s.MachineSet, mergePatch(`{"status":{"observedGeneration":%d,"replicas":%d}}`, s.Generation, size))
}

func (g *group) addMachine(ctx context.Context, running bool) error {
	g.created++
	s := g.current
	m := machine{name: fmt.Sprintf("%s-%05d", s.Name, g.created), created: time.Now()}
	object := s.named(m)
	object.Labels = labels.Merge(s.Spec.Template.Labels, labels.Set{machinev1.NodeLabelKey: m.name})
	object.Annotations = map[string]string{"machinepriority.machine.sapcloud.io": "3"}
	object.Finalizers, object.OwnerReferences = []string{mcmFinalizer}, controlledBy(s.MachineSet, "MachineSet")
	object.Spec = *s.Spec.Template.Spec.DeepCopy()
	object.Spec.ProviderID = "sim:///" + m.name
	if running {
		object.Status, s.running = runningStatus(m.name), append(s.running, m)
		g.onBoot()
	} else {
		object.Status.CurrentStatus = machinev1.CurrentStatus{Phase: machinev1.MachinePending, LastUpdateTime: metav1.Now()}
		s.booting = append(s.booting, m)
	}
	return g.client.Create(ctx, object)
}

// report writes the MD's status, which is all that the generic actuator waits for.
func (g *group) report(ctx context.Context, md *machinev1.MachineDeployment) error {
	ready, available := int32(g.ready()), machinev1.ConditionFalse
	if ready >= md.Spec.Replicas {
		available = machinev1.ConditionTrue
	}
	status := machinev1.MachineDeploymentStatus{
		ObservedGeneration: md.Generation, Replicas: int32(g.current.size() + g.old.size()), UpdatedReplicas: int32(g.current.size()),
		ReadyReplicas: ready, AvailableReplicas: ready, UnavailableReplicas: max(md.Spec.Replicas-ready, 0),
		Conditions: []machinev1.MachineDeploymentCondition{{
			Type: machinev1.MachineDeploymentAvailable, Status: available, LastUpdateTime: md.CreationTimestamp, LastTransitionTime: md.CreationTimestamp,
		}},
	}
	if equality.Semantic.DeepEqual(status, g.status) {
		return nil
	}
	g.status = status
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return g.client.Status().Patch(ctx, md, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, encoded)))
}

func newSet(md *machinev1.MachineDeployment, size int) *set {
	md = md.DeepCopy() // The answer to a write is decoded into these maps.
	return &set{MachineSet: &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: md.Namespace, Name: md.Spec.Template.Spec.Class.Name, Labels: md.Spec.Template.Labels,
			// MCM copies an MD's annotations to its set.
			Annotations: md.Annotations, OwnerReferences: controlledBy(md, "MachineDeployment"),
		},
		Spec: machinev1.MachineSetSpec{Replicas: int32(size), Selector: md.Spec.Selector, Template: md.Spec.Template},
	}}
}

func (s *set) named(m machine) *machinev1.Machine {
	return &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: m.name}}
}

func controlledBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, machinev1.SchemeGroupVersion.WithKind(kind))}
}

// runningStatus has what MCM copies from a Node, so that a Machine is as costly to decode and to cache as a real one.
func runningStatus(name string) machinev1.MachineStatus {
	now := metav1.Now()
	condition := func(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) corev1.NodeCondition {
		return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, Message: message, LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return machinev1.MachineStatus{
		CurrentStatus: machinev1.CurrentStatus{Phase: machinev1.MachineRunning, LastUpdateTime: now},
		LastOperation: machinev1.LastOperation{
			Type: machinev1.MachineOperationCreate, State: machinev1.MachineStateSuccessful, LastUpdateTime: now,
			Description: "Machine " + name + " successfully joined the cluster",
		},
		Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
		Conditions: []corev1.NodeCondition{
			condition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
			condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
			condition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
			condition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"),
		},
	}
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
