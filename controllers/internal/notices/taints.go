package notices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
	"github.com/furrow-dev/furrow/providers"
)

// taintWatcher moves one Worker's notices from its Nodes' taints to its Machines.
// A taint stays until its Node goes, so there is nothing to acknowledge.
type taintWatcher struct {
	scope
	meanings map[string]Taint
	nodes    cache.ListerWatcher
}

func newTaintWatcher(s scope, config *rest.Config, meanings map[string]Taint) (*taintWatcher, error) {
	target, err := targetclient.New(config, targetclient.Watches)
	if err != nil {
		return nil, fmt.Errorf("creating a client for the target: %w", err)
	}
	ofWorker := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = v1alpha1.LabelWorker + "=" + s.worker.Name
		return options
	}
	nodes := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return target.CoreV1().Nodes().List(ctx, ofWorker(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return target.CoreV1().Nodes().Watch(ctx, ofWorker(options))
		},
	}
	return &taintWatcher{scope: s, meanings: meanings, nodes: nodes}, nil
}

func (w *taintWatcher) run(ctx context.Context) {
	tainted := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](pauses.Duration, pauses.Cap))
	context.AfterFunc(ctx, tainted.ShutDown)
	changed := func(before, after any) {
		old, _ := before.(*corev1.Node)
		if node := after.(*corev1.Node); len(node.Spec.Taints) > 0 && (old == nil || old.UID != node.UID || !slices.EqualFunc(old.Spec.Taints, node.Spec.Taints, sameKey)) {
			tainted.Add(node.Name)
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: w.nodes,
		ObjectType:    &corev1.Node{},
		Transform:     w.trim,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: func(node any) { changed(nil, node) }, UpdateFunc: changed},
	})
	go informer.RunWithContext(ctx)
	for {
		name, stopped := tainted.Get()
		if stopped {
			return
		}
		if node, exists, _ := store.GetByKey(name); exists && !w.deliver(ctx, node.(*corev1.Node)) {
			tainted.AddRateLimited(name)
		} else {
			tainted.Forget(name)
		}
		tainted.Done(name)
	}
}

func sameKey(a, b corev1.Taint) bool { return a.Key == b.Key }

// trim keeps of a Node only its identity and the taints that are notices.
func (w *taintWatcher) trim(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	trimmed := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion}}
	for _, taint := range node.Spec.Taints {
		if _, ok := w.meanings[taint.Key]; ok {
			trimmed.Spec.Taints = append(trimmed.Spec.Taints, taint)
		}
	}
	return trimmed, nil
}

// deliver records a Node's taints on its Machine. It returns false if it must be tried again, for example because the
// Machine does not name its Node yet.
func (w *taintWatcher) deliver(ctx context.Context, node *corev1.Node) bool {
	if len(node.Spec.Taints) == 0 {
		return true
	}
	limited, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	machine, err := w.machineOf(limited, node.Name)
	if machine != nil {
		for _, taint := range node.Spec.Taints {
			err = errors.Join(err, w.record(limited, machine, w.noticeOf(taint, time.Now()), never))
		}
	}
	logFailure(ctx, err, "Cannot record a Node's taint", "node", node.Name)
	return machine != nil && err == nil
}

// noticeOf turns a taint that trim has kept into a notice. A time in the future comes from a wrong clock, and counts as
// now.
func (w *taintWatcher) noticeOf(taint corev1.Taint, now time.Time) providers.Notice {
	meaning, added := w.meanings[taint.Key], now
	if !taint.TimeAdded.IsZero() && taint.TimeAdded.Time.Before(now) {
		added = taint.TimeAdded.Time
	}
	return providers.Notice{Kind: meaning.Kind, Time: added.Add(meaning.warning())}
}

// machineOf returns nil if the Node is none of the Worker's.
func (w *taintWatcher) machineOf(ctx context.Context, node string) (*machinev1.Machine, error) {
	var machines machinev1.MachineList
	if err := w.client.List(ctx, &machines, client.InNamespace(w.worker.Namespace), client.MatchingLabels{machinev1.NodeLabelKey: node}); err != nil || len(machines.Items) == 0 {
		return nil, err
	}
	// A new VM may get the address, and so the node name, of an old VM whose Node is still there. The Node is then the older
	// Machine's.
	oldest := slices.MinFunc(machines.Items, func(a, b machinev1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	if ours, err := w.owns(ctx, &oldest); !ours {
		return nil, err
	}
	return &oldest, nil
}
