package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

const nodesAtOnce = 8

// MayChange is asked just before a node or its pods are changed.
type MayChange func(ctx context.Context, node string) (bool, error)

// reading is one round of questions and changes.
type reading struct {
	client    kubernetes.Interface
	mayChange MayChange
	query     Query
	before    View
	now       time.Time
	// budgets holds the PodDisruptionBudgets of the namespaces that were looked at.
	budgets lazy[string, []policyv1.PodDisruptionBudget]

	// probe checks once, at the first error, whether the whole cluster is out. It then sets outage and ends the reading.
	probe  func()
	outage error
}

// Read answers a query and makes its changes. Before is the last answer, from which it keeps what cannot change.
// An error stays with the node or workload that it concerns, unless the cluster does not answer at all.
func Read(ctx context.Context, client kubernetes.Interface, query Query, before View, now time.Time, mayChange MayChange) View {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &reading{client: client, mayChange: mayChange, query: query, before: before, now: now}
	r.probe = sync.OnceFunc(func() {
		// The reading's own time may have run out, which says nothing about the cluster.
		if r.outage = outage(context.WithoutCancel(ctx), client); r.outage != nil {
			cancel()
		}
	})

	view := View{At: now}
	if query.Version {
		info, err := client.Discovery().ServerVersionWithContext(ctx)
		if err != nil {
			return View{At: now, Error: targetclient.Message(err)}
		}
		view.Version = info.GitVersion
	}
	view.Unready, view.WorkloadErrors = r.unreadyPods(ctx)
	view.Nodes = r.nodes(ctx)
	if query.Unscheduled {
		view.Unscheduled, view.UnscheduledRead = r.unscheduled(ctx)
	}
	if r.outage != nil {
		return View{At: now, Error: targetclient.Message(r.outage)}
	}
	return view
}

// failed describes an error, and has the cluster checked for an outage.
func (r *reading) failed(doing string, err error) string {
	r.probe()
	return fmt.Sprintf("%s: %s", doing, targetclient.Message(err))
}

// nodes reads the nodes of the query. It leaves out those for which time ran out, and the next reading takes them first.
func (r *reading) nodes(ctx context.Context) map[string]Node {
	var names, watched []string
	for name, query := range r.query.Nodes {
		if len(query.Protection) > 0 && onlyLasting(query, r.query.Changes[name]) {
			watched = append(watched, name)
		} else {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(r.before.Nodes[a].State, r.before.Nodes[b].State), cmp.Compare(a, b))
	})
	var mu sync.Mutex
	nodes := make(map[string]Node, len(r.query.Nodes))
	names = append(names, r.takeTurns(watched, nodes)...)
	var group errgroup.Group
	group.SetLimit(nodesAtOnce)
	for _, name := range names {
		group.Go(func() error {
			if node := r.node(ctx, name); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				mu.Lock()
				defer mu.Unlock()
				nodes[name] = node
			}
			return nil
		})
	}
	_ = group.Wait() // Each node keeps its own error.
	return nodes
}

// lazy fetches each value once, for several goroutines.
type lazy[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (l *lazy[K, V]) get(key K, fetch func() (V, error)) (V, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, fetched := l.values[key]; fetched {
		return value, nil
	}
	value, err := fetch()
	if err == nil {
		if l.values == nil {
			l.values = map[K]V{}
		}
		l.values[key] = value
	}
	return value, err
}

// outage returns why the cluster does not answer, or nil if it does. It reads an object, since an API
// server that has lost its storage still tells its version. A refusal by the API server is an answer.
func outage(ctx context.Context, client kubernetes.Interface) error {
	_, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if targetclient.Absent(err) || targetclient.Forbidden(err) {
		return nil
	}
	return err
}
