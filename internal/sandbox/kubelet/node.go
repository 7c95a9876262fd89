package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
)

const (
	// heartbeat is a quarter of the controller manager's grace period.
	heartbeat = 15 * time.Second
	// settingsPoll is how soon a VM that has not joined notices new settings. It reads only the cache.
	settingsPoll = time.Second
	// defaultBootTime holds unless the namespace's settings give another.
	defaultBootTime = 2 * time.Second
)

// membership records that a VM has registered. A real kubelet does so once, and does not bring back a
// Node that someone deleted.
type membership struct {
	providerID string
	renewed    time.Time
}

func (k *Kubelets) membership(name string) membership {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.joined[name]
}

func (k *Kubelets) setMembership(name string, m membership) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.joined[name] = m; m.providerID == "" {
		delete(k.joined, name)
	}
}

func (k *Kubelets) syncNode(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	vm, err := k.vm(ctx, req.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if vm == nil { // The lease runs out, and the controller manager does the rest.
		k.setMembership(req.Name, membership{})
		return reconcile.Result{}, nil
	}
	member := k.membership(vm.Name)
	if member.providerID != vm.ProviderID {
		return k.boot(ctx, vm)
	}

	var node corev1.Node
	if err := k.Cluster.GetClient().Get(ctx, req.NamespacedName, &node); err != nil || node.Spec.ProviderID != vm.ProviderID {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if setNodeConditions(&node, !isDead(&node)) {
		if err := k.Cluster.GetClient().Status().Update(ctx, &node); err != nil {
			return reconcile.Result{}, ignoreStale(err)
		}
	}
	if isDead(&node) {
		return reconcile.Result{}, nil
	}
	if wait := heartbeat - time.Since(member.renewed); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	// A real kubelet writes its own figure back within seconds, whoever changed it.
	if pods := node.Status.Capacity.Pods(); !pods.Equal(*node.Status.Allocatable.Pods()) {
		node.Status.Allocatable[corev1.ResourcePods] = *pods
		if err := k.Cluster.GetClient().Status().Update(ctx, &node); err != nil {
			return reconcile.Result{}, ignoreStale(err)
		}
	}
	if err := k.renewLease(ctx, &node); err != nil {
		return reconcile.Result{}, err
	}
	k.setMembership(vm.Name, membership{providerID: vm.ProviderID, renewed: time.Now()})
	return reconcile.Result{RequeueAfter: heartbeat}, nil
}

// boot registers the VM's Node once its boot time has passed.
func (k *Kubelets) boot(ctx context.Context, vm *cloud.VM) (reconcile.Result, error) {
	var settings cloud.Settings
	if vm.Name != SystemNode {
		var err error
		if settings, err = cloud.ReadSettings(ctx, k.Cloud, vm.Namespace); err != nil {
			return reconcile.Result{}, err
		}
	}
	if slices.Contains(settings.NeverJoin, vm.ImageVersion) {
		return reconcile.Result{RequeueAfter: settingsPoll}, nil
	}
	if wait := ptr.Deref(settings.BootTime, defaultBootTime) - time.Since(vm.Created); wait > 0 {
		return reconcile.Result{RequeueAfter: min(wait, settingsPoll)}, nil
	}
	for _, secret := range vm.JoinSecrets {
		namespace, name, _ := strings.Cut(secret, "/")
		if err := k.Cluster.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &corev1.Secret{}); err != nil {
			return reconcile.Result{RequeueAfter: settingsPoll}, client.IgnoreNotFound(err)
		}
	}
	node := newNode(vm, cmp.Or(settings.KubeletVersion, vm.KubernetesVersion, k.Version), k.nextAddress())
	if err := k.Cluster.GetClient().Create(ctx, node); err != nil {
		// An earlier attempt may have succeeded unheard. The Node of another VM has to go first.
		if k.Cluster.GetClient().Get(ctx, client.ObjectKeyFromObject(node), node) != nil || node.Spec.ProviderID != vm.ProviderID {
			return reconcile.Result{}, fmt.Errorf("registering the node: %w", err)
		}
	}
	k.setMembership(vm.Name, membership{providerID: vm.ProviderID})
	return reconcile.Result{RequeueAfter: settingsPoll}, nil
}

func newNode(vm *cloud.VM, version, address string) *corev1.Node {
	labels := vm.CloudLabels()
	for key, value := range map[string]string{corev1.LabelOSStable: "linux", corev1.LabelHostname: vm.Name, corev1.LabelArchStable: vm.Architecture} {
		if value != "" && len(validation.IsValidLabelValue(value)) == 0 {
			labels[key] = value
		}
	}
	maps.Copy(labels, vm.NodeLabels)

	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("4"),
		corev1.ResourceMemory:           resource.MustParse("16Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
	for name, quantity := range vm.Capacity {
		if !quantity.IsZero() {
			capacity[name] = quantity
		}
	}

	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: vm.Name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: vm.ProviderID, Taints: vm.NodeTaints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}, {Type: corev1.NodeHostName, Address: vm.Name}},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + strings.TrimPrefix(version, "v"), OperatingSystem: "linux", Architecture: vm.Architecture,
				OSImage: strings.TrimSpace(vm.Image + " " + vm.ImageVersion),
			},
		},
	}
	setNodeConditions(node, true)
	return node
}

// setNodeConditions reports whether it changed the Node. For a dead kubelet it writes at once what the
// controller manager would write a grace period later, so that rehearsals need not wait for that.
func setNodeConditions(node *corev1.Node, alive bool) (changed bool) {
	for _, want := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
	} {
		if !alive {
			want.Status, want.Reason, want.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
		}
		want.LastHeartbeatTime, want.LastTransitionTime = metav1.Now(), metav1.Now()
		conditions := node.Status.Conditions
		switch i := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == want.Type }); {
		case i < 0:
			node.Status.Conditions, changed = append(node.Status.Conditions, want), true
		// A True or False that a person wrote stays, so that pressure and a sick kubelet can be rehearsed.
		case (conditions[i].Status == corev1.ConditionUnknown) == alive:
			conditions[i], changed = want, true
		}
	}
	return changed
}

func (k *Kubelets) renewLease(ctx context.Context, node *corev1.Node) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: corev1.NamespaceNodeLease, Name: node.Name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &node.Name, LeaseDurationSeconds: ptr.To(int32(4 * heartbeat.Seconds())), RenewTime: ptr.To(metav1.NowMicro()),
		},
	}
	err := k.Cluster.GetClient().Patch(ctx, lease.DeepCopy(), client.Merge)
	if apierrors.IsNotFound(err) {
		err = k.Cluster.GetClient().Create(ctx, lease)
	}
	return err
}

// ignoreStale drops the errors of writing from a cache that is behind: the event that updates it is on its way.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
