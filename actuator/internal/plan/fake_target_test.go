package plan_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/furrow-dev/furrow/actuator/internal/target"
)

// targetFault is how the cluster that the nodes join misbehaves.
type targetFault string

const (
	noFault targetFault = "no fault"
	// refusesConnections and behindProxy fail every request. The proxy answers 404, as for a missing object.
	refusesConnections targetFault = "connection refused"
	behindProxy        targetFault = "404 from a proxy"
	// failsSomeNodes answers 500 for every second node.
	failsSomeNodes targetFault = "some nodes fail"
	refusesChanges targetFault = "changes are forbidden"
)

// lastApplied is where MCM notes what it has put on a Node, so that it takes off nothing else.
const lastApplied = "node.machine.sapcloud.io/last-applied-anno-labels-taints"

// fakeTarget is the cluster that the nodes join, for the real reader to read and change.
type fakeTarget struct {
	client *fake.Clientset
	fault  targetFault
	nodes  map[string]*fakeNode
	// shut is true while the PodDisruptionBudget of all pods allows no eviction.
	shut bool
	// evicted and deleted name the nodes whose pod the reader has removed.
	evicted, deleted []string
}

// fakeNode has the name of its machine. It has at most one pod that a drain must move, which has that name too.
type fakeNode struct {
	*corev1.Node
	hasPod         bool
	podAnnotations map[string]string
	// applied is the template that MCM last put on the Node.
	applied machinev1.NodeTemplateSpec
}

func newFakeTarget() *fakeTarget {
	f := &fakeTarget{client: fake.NewSimpleClientset(), fault: noFault, nodes: map[string]*fakeNode{}} //nolint:staticcheck // Its store is never used.
	f.client.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		object, err := f.serve(action)
		return true, object, err
	})
	return f
}

// read runs the real reader.
func (f *fakeTarget) read(query target.Query, before target.View, now time.Time, server string) target.View {
	defer f.client.ClearActions()
	f.client.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = &version.Info{GitVersion: server}
	return target.Read(context.Background(), f.client, query, before, now, func(context.Context, string) (bool, error) { return true, nil })
}

// register adds a Node as its kubelet does, with the labels and taints of its user data.
func (f *fakeTarget) register(name, kubelet string, labels map[string]string, taints []corev1.Taint, now time.Time) *fakeNode {
	node := &fakeNode{Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1", CreationTimestamp: metav1.NewTime(now), Labels: maps.Clone(labels)},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(taints)},
		Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: kubelet}, Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now)}},
		},
	}}
	f.nodes[name] = node
	return node
}

func (n *fakeNode) alive() bool { return n.Status.Conditions[0].Status == corev1.ConditionTrue }

func (n *fakeNode) die(at time.Time) {
	if n.alive() {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(at)}}
	}
}

func (n *fakeNode) revive(at time.Time) {
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(at)}}
}

func (n *fakeNode) hasTaint(key string) bool {
	return slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// apply does what MCM's syncNodeTemplates does: it removes only what it has itself put on the Node before.
// It notes the template only if it had something to change.
func (n *fakeNode) apply(template *machinev1.NodeTemplateSpec) {
	sync := func(have, was, want map[string]string) map[string]string {
		next := map[string]string{}
		maps.Copy(next, have)
		for key := range was {
			delete(next, key)
		}
		maps.Copy(next, want)
		return next
	}
	labels, annotations := sync(n.Labels, n.applied.Labels, template.Labels), sync(n.Annotations, n.applied.Annotations, template.Annotations)
	taints := slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint corev1.Taint) bool {
		alike := func(other corev1.Taint) bool { return taint.MatchTaint(&other) }
		return slices.ContainsFunc(n.applied.Spec.Taints, alike) || slices.ContainsFunc(template.Spec.Taints, alike)
	})
	taints = append(taints, template.Spec.Taints...)
	sameTaints := len(taints) == len(n.Spec.Taints) && !slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return !slices.Contains(n.Spec.Taints, taint) })
	if n.Annotations != nil && sameTaints && maps.Equal(labels, n.Labels) && maps.Equal(annotations, n.Annotations) {
		return
	}
	encoded, _ := json.Marshal(template)
	annotations[lastApplied] = string(encoded)
	n.Labels, n.Annotations, n.Spec.Taints, n.applied = labels, annotations, taints, *template
}

// serve answers one request. The reader calls it from several goroutines, one at a time.
func (f *fakeTarget) serve(action clienttesting.Action) (runtime.Object, error) {
	verb, kind := action.GetVerb(), action.GetResource().GroupResource()
	switch {
	case f.fault == refusesConnections:
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	case f.fault == behindProxy:
		return nil, apierrors.NewGenericServerResponse(http.StatusNotFound, verb, kind, "", "no route", 0, true)
	case f.fault == refusesChanges && verb != "get" && verb != "list":
		return nil, apierrors.NewForbidden(kind, "", fmt.Errorf("the user cannot %s resource", verb))
	}
	switch request := verb + " " + kind.Resource; request {
	case "get version", "get namespaces":
		return &corev1.Namespace{}, nil
	case "get daemonsets":
		return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{UID: "cni"}}, nil
	case "list poddisruptionbudgets":
		budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
		if !f.shut {
			budget.Status.DisruptionsAllowed = 1
		}
		return &policyv1.PodDisruptionBudgetList{Items: []policyv1.PodDisruptionBudget{budget}}, nil
	case "list nodes":
		list := &corev1.NodeList{}
		for _, name := range slices.Sorted(maps.Keys(f.nodes)) {
			list.Items = append(list.Items, *f.nodes[name].DeepCopy())
		}
		return list, nil
	case "get nodes", "patch nodes":
		return f.serveNode(action)
	case "list pods":
		name, _ := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
		return &corev1.PodList{Items: f.podsOn(name)}, nil
	case "create pods":
		name := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
		if f.shut {
			return nil, apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		}
		return nil, f.removePod(name, &f.evicted)
	case "delete pods":
		return nil, f.removePod(action.(clienttesting.DeleteAction).GetName(), &f.deleted)
	default:
		panic("the fake cluster cannot " + request)
	}
}

func (f *fakeTarget) serveNode(action clienttesting.Action) (runtime.Object, error) {
	name := action.(clienttesting.GetAction).GetName()
	node := f.nodes[name]
	if f.fault == failsSomeNodes && name[len(name)-3]%2 == 0 {
		return nil, apierrors.NewInternalError(errors.New("the stored object cannot be decrypted"))
	}
	if node == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("nodes"), name)
	}
	if patch, isPatch := action.(clienttesting.PatchAction); isPatch {
		document, _ := json.Marshal(node.Node)
		document, err := jsonpatch.MergePatch(document, patch.GetPatch())
		if err != nil {
			return nil, err
		}
		node.Node = &corev1.Node{}
		if err := json.Unmarshal(document, node.Node); err != nil {
			return nil, err
		}
		version, _ := strconv.Atoi(node.ResourceVersion)
		node.ResourceVersion = strconv.Itoa(version + 1)
	}
	return node.DeepCopy(), nil
}

// podsOn returns a node's pod of the DaemonSet that startup gates wait for, and the one that a drain must move.
func (f *fakeTarget) podsOn(name string) (pods []corev1.Pod) {
	node := f.nodes[name]
	if node == nil {
		return nil
	}
	add := func(namespace, kind string, owner types.UID) {
		pods = append(pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: name, UID: owner + types.UID(name), CreationTimestamp: node.CreationTimestamp,
				OwnerReferences: []metav1.OwnerReference{{Kind: kind, UID: owner, Controller: new(true)}},
			},
			Spec:   corev1.PodSpec{NodeName: name},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: node.Status.Conditions[0].Status}}},
		})
	}
	if add("kube-system", "DaemonSet", "cni"); node.hasPod {
		add("shop", "ReplicaSet", "web")
		pods[1].Annotations = node.podAnnotations
	}
	return pods
}

func (f *fakeTarget) removePod(name string, removed *[]string) error {
	node := f.nodes[name]
	if node == nil || !node.hasPod {
		return apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	node.hasPod, *removed = false, append(*removed, name)
	return nil
}
