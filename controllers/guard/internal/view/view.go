// Package view is the guard's picture of the cluster: trimmed objects, indexed for its questions.
//
// It uses informers directly, because the manager's cache copies what it lists, and holds all pods in
// full while it starts.
package view

import (
	"context"
	"errors"
	"net/http"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
	"github.com/furrow-dev/furrow/internal/paged"
)

const (
	byController = "controller"
	byMark       = "mark"
	// pageSize bounds how many objects are in memory untrimmed.
	pageSize = 250
)

// View is a manager.Runnable. It stays readable after it has stopped.
type View struct {
	api kubernetes.Interface
	all []cache.SharedIndexInformer

	pods        table[*corev1.Pod]
	nodes       table[*corev1.Node]
	namespaces  table[*corev1.Namespace]
	claims      table[*corev1.PersistentVolumeClaim]
	services    table[*corev1.Service]
	replicaSets table[*appsv1.ReplicaSet]
	deployments table[*appsv1.Deployment]
	budgets     table[*policyv1.PodDisruptionBudget]
	policies    table[*networkingv1.NetworkPolicy]
}

// New returns a View that fills once it is started.
func New(api kubernetes.Interface) (*View, error) {
	v := &View{api: api}
	core, apps := api.CoreV1().RESTClient(), api.AppsV1().RESTClient()
	inNamespace := func() cache.Indexers { return cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc} }
	err := errors.Join(
		v.pods.watch(v, core, "pods", &corev1.Pod{}, trimPod, cache.Indexers{byController: controllerKey, byMark: markKey}),
		v.nodes.watch(v, core, "nodes", &corev1.Node{}, trimNode, nil),
		v.namespaces.watch(v, core, "namespaces", &corev1.Namespace{}, trimNamespace, nil),
		v.claims.watch(v, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, trimClaim, nil),
		v.services.watch(v, core, "services", &corev1.Service{}, trimService, inNamespace()),
		v.replicaSets.watch(v, apps, "replicasets", &appsv1.ReplicaSet{}, trimReplicaSet, cache.Indexers{byController: controllerKey}),
		v.deployments.watch(v, apps, "deployments", &appsv1.Deployment{}, trimDeployment, nil),
		v.budgets.watch(v, api.PolicyV1().RESTClient(), "poddisruptionbudgets", &policyv1.PodDisruptionBudget{}, trimBudget, inNamespace()),
		v.policies.watch(v, api.NetworkingV1().RESTClient(), "networkpolicies", &networkingv1.NetworkPolicy{}, trimPolicy, nil),
	)
	return v, err
}

// Start runs the informers until ctx ends.
func (v *View) Start(ctx context.Context) error {
	var running sync.WaitGroup
	for _, informer := range v.all {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Wait()
	return nil
}

// NeedLeaderElection is false, since every replica answers evictions.
func (v *View) NeedLeaderElection() bool { return false }

// Ready is a readiness check that passes once every kind has been listed.
func (v *View) Ready(*http.Request) error {
	for _, informer := range v.all {
		if !informer.HasSynced() {
			return errors.New("the guard has not finished reading the cluster")
		}
	}
	return nil
}

// PodInformer is the source of events for a controller.
func (v *View) PodInformer() cache.SharedIndexInformer { return v.pods.informer }

// Marked returns the pods that carry a trace of a hold.
func (v *View) Marked() []*corev1.Pod { return v.pods.by(byMark, byMark) }

// table is the typed store of one kind.
type table[T runtime.Object] struct {
	informer cache.SharedIndexInformer
}

// watch sets the table up. trim changes its argument, and must leave a trimmed object alone.
func (t *table[T]) watch(v *View, api cache.Getter, resource string, example T, trim func(T), indexers cache.Indexers) error {
	whole := cache.NewListWatchFromClient(api, resource, metav1.NamespaceAll, fields.Everything())
	source := paged.Source(whole, pageSize, func(item runtime.Object) { trim(item.(T)) })
	if indexers == nil {
		indexers = cache.Indexers{}
	}
	t.informer = cache.NewSharedIndexInformer(source, example, 0, indexers)
	v.all = append(v.all, t.informer)
	return t.informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(T); ok {
			trim(object)
		}
		return item, nil
	})
}

// get returns nil for an object that is not there.
func (t *table[T]) get(namespace, name string) T {
	item, _, _ := t.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // Memory does not fail.
	object, _ := item.(T)
	return object
}

func (t *table[T]) by(index, key string) []T {
	items, _ := t.informer.GetIndexer().ByIndex(index, key) // Fails only for an index that New did not add.
	return typed[T](items)
}

func (t *table[T]) list() []T { return typed[T](t.informer.GetStore().List()) }

func typed[T any](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}

func controllerKey(item any) ([]string, error) {
	object := item.(metav1.Object)
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return []string{ownerKey(object.GetNamespace(), owner.UID)}, nil
	}
	return nil, nil
}

// ownerKey includes the namespace, because anybody can write a foreign UID into an owner reference.
func ownerKey(namespace string, uid types.UID) string { return namespace + "/" + string(uid) }

func markKey(item any) ([]string, error) {
	if decide.Marked(item.(*corev1.Pod)) {
		return []string{byMark}, nil
	}
	return nil, nil
}
