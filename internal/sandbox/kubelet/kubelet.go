// Package kubelet plays every kubelet of one cluster: it registers a Node for each simulated VM that has
// booted, keeps it alive, and reports its pods as running.
package kubelet

import (
	"context"
	"encoding/binary"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
)

const (
	// DeadAnnotation set to "true" on a Node stops its kubelet.
	DeadAnnotation = "sim.furrow.dev/dead"
	// StartTimeAnnotation on a pod is how long it takes to become Ready.
	StartTimeAnnotation = "sim.furrow.dev/start-time"

	// SystemNode is the untainted Node that every cluster has and that belongs to no Worker.
	SystemNode = "sandbox-system"
	// SystemLabel is "true" on the system node only.
	SystemLabel = "sim.furrow.dev/system"

	nodeNameField = "spec.nodeName"
)

var systemVM = cloud.VM{
	Name: SystemNode, ProviderID: "sim:///" + SystemNode, Architecture: "amd64",
	NodeLabels: map[string]string{SystemLabel: "true"},
	Capacity: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1000"),
		corev1.ResourceMemory: resource.MustParse("4Ti"),
		corev1.ResourcePods:   resource.MustParse("10000"),
	},
}

// Runtime really runs some of the pods. All others only appear to run.
type Runtime interface {
	// Sync makes the pod's processes match the pod. It returns a zero Report for a pod that it does not run.
	Sync(ctx context.Context, pod *corev1.Pod) Report
	// Remove kills the pod's processes, if it has any.
	Remove(pod types.NamespacedName)
	// Exits asks for a Sync whenever a process ends.
	Exits() source.Source
}

// Report is the state of a pod's processes.
type Report struct {
	// Containers holds, by name, the containers that have a process.
	Containers map[string]Container
	// SyncAfter asks for another Sync.
	SyncAfter time.Duration
}

// Container is the state of one process.
type Container struct {
	// Waiting says why the process is not running.
	Waiting  *corev1.ContainerStateWaiting
	Restarts int32
	// Ended is how the process last ended, or nil.
	Ended *corev1.ContainerStateTerminated
	// Unready is true while the container fails its readiness probe.
	Unready bool
}

// Kubelets are the kubelets of one cluster.
type Kubelets struct {
	// Cluster has the Nodes and pods.
	Cluster cluster.Cluster
	// Cloud has the VMs that join this cluster, and their settings. If nil, there is only the system node.
	Cloud cache.Cache
	// Runtime is optional.
	Runtime Runtime
	// Version is what a Node reports unless its VM has a version of its own.
	Version string

	mu        sync.Mutex
	joined    map[string]membership // by node name
	addresses atomic.Uint32
}

// SetupWithManager adds the kubelets' two controllers to a manager.
func (k *Kubelets) SetupWithManager(ctx context.Context, mgr manager.Manager, name string) error {
	k.joined = map[string]membership{}
	objects := k.Cluster.GetCache()
	if err := objects.IndexField(ctx, &corev1.Pod{}, nodeNameField, func(pod client.Object) []string {
		return []string{pod.(*corev1.Pod).Spec.NodeName}
	}); err != nil {
		return err
	}

	nodes := newController(mgr, name+"-nodes").
		WatchesRawSource(source.Kind(objects, &corev1.Node{}, &handler.TypedEnqueueRequestForObject[*corev1.Node]{})).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(nodeRequest(SystemNode))
			return nil
		}))
	if k.Cloud != nil {
		nodes.WatchesRawSource(source.Kind(k.Cloud, &corev1.ConfigMap{}, handler.TypedEnqueueRequestsFromMapFunc(nodeOfVM)))
	}
	if err := nodes.Complete(reconcile.Func(k.syncNode)); err != nil {
		return err
	}

	pods := newController(mgr, name+"-pods").
		WatchesRawSource(source.Kind(objects, &corev1.Pod{}, &handler.TypedEnqueueRequestForObject[*corev1.Pod]{})).
		WatchesRawSource(source.Kind(objects, &corev1.Node{}, handler.TypedEnqueueRequestsFromMapFunc(k.podsOnNode),
			predicate.TypedAnnotationChangedPredicate[*corev1.Node]{}))
	if k.Runtime != nil {
		pods.WatchesRawSource(k.Runtime.Exits())
	}
	return pods.Complete(reconcile.Func(k.syncPod))
}

func newController(mgr manager.Manager, name string) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: 8,
		// The low ceiling brings the kubelets back soon after an outage of the API server.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	})
}

func nodeRequest(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}

func nodeOfVM(_ context.Context, stored *corev1.ConfigMap) []reconcile.Request {
	if stored.Namespace != cloud.Namespace {
		return nil
	}
	return []reconcile.Request{nodeRequest(stored.Name)}
}

func (k *Kubelets) podsOnNode(ctx context.Context, node *corev1.Node) []reconcile.Request {
	var pods corev1.PodList
	// A cached list fails only when the sandbox stops.
	_ = k.Cluster.GetCache().List(ctx, &pods, client.MatchingFields{nodeNameField: node.Name})
	requests := make([]reconcile.Request, len(pods.Items))
	for i := range pods.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&pods.Items[i])
	}
	return requests
}

// vm returns the VM of that name, or nil if there is none that could have a kubelet.
func (k *Kubelets) vm(ctx context.Context, name string) (*cloud.VM, error) {
	if name == SystemNode {
		return &systemVM, nil
	}
	if k.Cloud == nil {
		return nil, nil
	}
	var stored corev1.ConfigMap
	if err := k.Cloud.Get(ctx, client.ObjectKey{Namespace: cloud.Namespace, Name: name}, &stored); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	vm, err := cloud.ParseVM(&stored)
	if err != nil || vm.ProviderID == "" {
		return nil, err
	}
	return &vm, nil
}

// nextAddress returns an unused address in 10.128.0.0/9, for a Node or a pod.
func (k *Kubelets) nextAddress() string {
	var address [4]byte
	binary.BigEndian.PutUint32(address[:], 10<<24|128<<16|k.addresses.Add(1)%(1<<23))
	return netip.AddrFrom4(address).String()
}

func isDead(node *corev1.Node) bool { return node.Annotations[DeadAnnotation] == "true" }
