package realnodes

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// SystemNodes belong to no Worker. Each cluster has two, because the charts put their two replicas on different nodes.
var SystemNodes = []string{kubelet.SystemNode, kubelet.SystemNode + "-2"}

// settingsPoll is how soon a VM that is held back notices new settings.
const settingsPoll = time.Second

// Nodes are the real nodes of one cluster.
type Nodes struct {
	// Plane is the cluster, and Cluster a cache of it.
	Plane   *controlplane.Cluster
	Cluster cluster.Cluster
	Kubeadm *Kubeadm
	// Cloud stores the VMs that join this cluster. If nil, there are only the system nodes.
	Cloud cluster.Cluster

	Hypervisor *hypervisor.Hypervisor
	Internet   *Internet
	// APIServerPorts are those of all the sandbox's clusters.
	APIServerPorts []int
	LogDir         string
	// OnCrash is told when a system node stops unasked.
	OnCrash func(error)

	mu        sync.Mutex
	instances map[string]*instance // by node name
}

// instance is a VM that has a disk. Only the reconciler of its name changes it.
type instance struct {
	*hypervisor.VM
	spec *cloud.VM
	// on ends when the sandbox cuts the VM's power. It is nil while the VM is off.
	on context.CancelFunc
}

// SetupWithManager adds the controllers for the VMs and for their pods.
func (n *Nodes) SetupWithManager(mgr manager.Manager) error {
	n.instances = map[string]*instance{}
	vms := newController(mgr, n.Plane.Name+"-vms").
		WatchesRawSource(source.Kind(n.Cluster.GetCache(), &corev1.Node{}, &handler.TypedEnqueueRequestForObject[*corev1.Node]{})).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			for _, name := range SystemNodes {
				queue.Add(request(name))
			}
			return nil
		}))
	if n.Cloud != nil {
		vms.WatchesRawSource(source.Kind(n.Cloud.GetCache(), &corev1.ConfigMap{},
			handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, stored *corev1.ConfigMap) []reconcile.Request {
				if stored.Namespace != cloud.Namespace {
					return nil
				}
				return []reconcile.Request{request(stored.Name)}
			})))
	}
	if err := vms.Complete(reconcile.Func(n.syncVM)); err != nil {
		return err
	}
	return n.setUpPods(mgr)
}

func newController(mgr manager.Manager, name string) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: 8,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	})
}

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}

// VM returns the VM of a node, or nil.
func (n *Nodes) VM(node string) *hypervisor.VM {
	if found := n.instance(node); found != nil {
		return found.VM
	}
	return nil
}

// LogPath returns the file with all that a node's services have logged.
func (n *Nodes) LogPath(node string) string {
	return filepath.Join(n.LogDir, fmt.Sprintf("%s-node_%s.log", n.Plane.Name, node))
}

func (n *Nodes) instance(name string) *instance {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.instances[name]
}

func (n *Nodes) setInstance(name string, i *instance) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.instances[name] = i; i == nil {
		delete(n.instances, name)
	}
}

// syncVM makes a VM exist and run as long as the cloud lists it.
func (n *Nodes) syncVM(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	spec, err := n.spec(ctx, req.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	vm := n.instance(req.Name)
	if vm != nil && (spec == nil || spec.ProviderID != vm.spec.ProviderID) {
		if err := n.delete(ctx, vm); err != nil {
			return reconcile.Result{}, err
		}
		vm = nil
	}
	if spec == nil {
		return reconcile.Result{}, nil
	}
	if vm == nil {
		if held, err := n.heldBack(ctx, spec); held || err != nil {
			return reconcile.Result{RequeueAfter: settingsPoll}, err
		}
		if vm, err = n.create(ctx, spec); vm == nil {
			return reconcile.Result{}, err
		}
	}

	var node corev1.Node
	if err := n.Cluster.GetClient().Get(ctx, req.NamespacedName, &node); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	switch {
	case node.Annotations[kubelet.DeadAnnotation] == "true":
		return reconcile.Result{}, vm.cutPower()
	case vm.on == nil:
		return reconcile.Result{}, n.powerOn(ctx, vm)
	default:
		return reconcile.Result{}, n.initializeNode(ctx, &node, vm)
	}
}

// spec returns the VM of that name, or nil if there is none that could boot.
func (n *Nodes) spec(ctx context.Context, name string) (*cloud.VM, error) {
	if slices.Contains(SystemNodes, name) {
		return &cloud.VM{Name: name, ProviderID: "sim:///" + name, Image: "system"}, nil
	}
	if n.Cloud == nil {
		return nil, nil
	}
	var stored corev1.ConfigMap
	if err := n.Cloud.GetClient().Get(ctx, client.ObjectKey{Namespace: cloud.Namespace, Name: name}, &stored); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	spec, err := cloud.ParseVM(&stored)
	if err != nil || spec.ProviderID == "" {
		return nil, err
	}
	return &spec, nil
}

func isSystem(spec *cloud.VM) bool { return slices.Contains(SystemNodes, spec.Name) }

// heldBack reports whether the cloud's settings keep a VM from booting yet.
func (n *Nodes) heldBack(ctx context.Context, spec *cloud.VM) (bool, error) {
	if isSystem(spec) {
		return false, nil
	}
	settings, err := cloud.ReadSettings(ctx, n.Cloud.GetClient(), spec.Namespace)
	return slices.Contains(settings.NeverJoin, spec.ImageVersion) || time.Since(spec.Created) < ptr.Deref(settings.BootTime, 0), err
}

// create returns nil for a VM with no user data, such as one that a person wrote.
func (n *Nodes) create(ctx context.Context, spec *cloud.VM) (*instance, error) {
	userData, err := n.userData(ctx, spec)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	size := hypervisor.Small
	if isSystem(spec) {
		// These run the manager, the guard and every MCM. With a share like that of each of twenty
		// other nodes, a webhook's answer took over ten seconds on two busy cores.
		size = hypervisor.Large
	}
	vm, err := n.Hypervisor.Create(spec.Name, n.LogPath(spec.Name), size)
	if err != nil {
		return nil, err
	}
	files, err := n.files(spec, vm, userData)
	if err == nil {
		err = vm.WriteDisk(files)
	}
	if err != nil {
		return nil, errors.Join(err, vm.Delete())
	}
	created := &instance{VM: vm, spec: spec}
	n.setInstance(spec.Name, created)
	return created, nil
}

func (n *Nodes) userData(ctx context.Context, spec *cloud.VM) ([]byte, error) {
	if isSystem(spec) {
		return n.Kubeadm.systemUserData(spec.Name)
	}
	secret := spec.UserDataSecret(nil)
	err := n.Cloud.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	return secret.Data[cloud.UserDataKey], err
}

func (n *Nodes) powerOn(ctx context.Context, vm *instance) error {
	ended, err := vm.PowerOn(ctx)
	if err != nil {
		if isSystem(vm.spec) {
			n.OnCrash(err)
		}
		return err
	}
	powered, cut := context.WithCancel(ctx)
	vm.on = cut
	go func() {
		if <-ended; powered.Err() != nil {
			return
		}
		console := n.LogPath(vm.spec.Name)
		err := fmt.Errorf("node %s has stopped; the end of %s:\n%s", vm.spec.Name, console, process.Tail(console, 15))
		if log.FromContext(ctx).Error(err, "A VM stopped by itself"); isSystem(vm.spec) {
			n.OnCrash(err)
		}
	}()
	return nil
}

func (i *instance) cutPower() error {
	if i.on != nil {
		i.on()
		i.on = nil
	}
	return i.PowerOff()
}

// delete gives the VM no notice, as a cloud does not. Its Node and pods stay in the cluster.
func (n *Nodes) delete(ctx context.Context, vm *instance) error {
	if err := vm.cutPower(); err != nil {
		return err
	}
	if err := n.Cloud.GetClient().Delete(ctx, vm.spec.UserDataSecret(nil)); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := vm.Delete(); err != nil {
		return err
	}
	n.setInstance(vm.spec.Name, nil)
	return nil
}

// uninitializedTaint is on the Node of a kubelet with --cloud-provider=external.
const uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// initializeNode does what a cloud controller manager does for a Node that waits for one.
func (n *Nodes) initializeNode(ctx context.Context, node *corev1.Node, vm *instance) error {
	waits := func(taint corev1.Taint) bool { return taint.Key == uninitializedTaint }
	if !slices.ContainsFunc(node.Spec.Taints, waits) {
		return nil
	}
	c := n.Cluster.GetClient()
	patch := client.MergeFrom(node.DeepCopy())
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: vm.Address()}, {Type: corev1.NodeHostName, Address: node.Name}}
	if err := c.Status().Patch(ctx, node, patch); err != nil {
		return client.IgnoreNotFound(err)
	}
	node.Labels = labels.Merge(node.Labels, vm.spec.CloudLabels())
	node.Spec.ProviderID, node.Spec.Taints = vm.spec.ProviderID, slices.DeleteFunc(node.Spec.Taints, waits)
	return client.IgnoreNotFound(c.Update(ctx, node))
}
