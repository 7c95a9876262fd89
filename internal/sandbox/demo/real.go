package demo

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic/web"
)

// These steps do nothing unless the nodes are real.

const (
	requestsPerSecond = 200
	countEvery        = 5 * time.Second
)

// showNodes shows where everything runs, and what each of the pool's nodes has cost.
func (s *stage) showNodes(ctx context.Context) {
	if !s.real {
		return
	}
	s.run(ctx, "kubectl get pods -A -o custom-columns=NAMESPACE:.metadata.namespace,POD:.metadata.name,NODE:.spec.nodeName")
	s.sayf("Each node ran its user data, and joined by kubeadm with a token from MCM:")
	s.step(func() error {
		vms, err := cloud.ListVMs(ctx, s.Control.Client, client.MatchingLabels{cloud.NamespaceLabel: namespace})
		if err != nil {
			return err
		}
		for _, vm := range vms {
			if err := s.showNode(ctx, vm); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *stage) showNode(ctx context.Context, vm cloud.VM) error {
	var node corev1.Node
	if err := s.Target.Client.Get(ctx, client.ObjectKey{Name: vm.Name}, &node); err != nil {
		return err
	}
	memory, err := s.RealNodes().VM(vm.Name).Memory()
	if err != nil {
		return err
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			_, err = fmt.Fprintf(s.out, "  %s was Ready %s after its VM was created, and takes %d MiB\n",
				vm.Name, condition.LastTransitionTime.Sub(vm.Created.Truncate(time.Second)), memory>>20)
		}
	}
	return err
}

// startTraffic puts a server on the pool, under a load that lasts until the demo ends.
func (s *stage) startTraffic(ctx context.Context) {
	if !s.real {
		return
	}
	s.sayf("One replica of a web server runs on the pool, with no preStop hook and no budget. A pod sends it %d requests\n"+
		"a second through its Service, half of them on kept-alive connections, and never repeats one.", requestsPerSecond)
	s.app = &traffic.App{Cluster: s.Target, Namespace: namespace, Name: "web", Worker: workerName}
	s.step(func() error { return s.app.Deploy(ctx) })
	s.step(func() error { return s.app.StartLoad(ctx, requestsPerSecond) })
}

// countUntilReady shows the requests' counts until the Worker is Ready.
func (s *stage) countUntilReady(ctx context.Context) {
	if !s.real {
		return
	}
	s.sayf("  %8s %8s  %-10s  %s", "SERVED", "FAILED", "UP TO DATE", "WAITING FOR")
	s.step(func() error {
		return wait.PollUntilContextCancel(ctx, countEvery, true, func(ctx context.Context) (bool, error) {
			var worker v1alpha1.Worker
			if err := s.Control.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: workerName}, &worker); err != nil {
				return false, err
			}
			counts, err := s.app.Counts(ctx)
			if err != nil {
				return false, err
			}
			pool := worker.Status.Pools[0]
			var reason v1alpha1.BlockerReason
			if len(pool.Blockers) > 0 {
				reason = pool.Blockers[0].Reason
			}
			_, err = fmt.Fprintf(s.out, "  %8d %8d  %-10s  %s\n", counts.Served(), counts.Failed(), fmt.Sprintf("%d of %d", pool.UpToDate, pool.Desired), reason)
			return meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionReady), err
		})
	})
}

func (s *stage) checkTraffic(ctx context.Context) {
	if !s.real {
		return
	}
	var counts web.Counts
	s.step(func() (err error) {
		counts, err = s.app.Counts(ctx)
		return err
	})
	s.check(counts.Served() > s.served && counts.Failed() == 0, "requests: %s %q", counts, counts.Failures)
	s.served = counts.Served()
	s.sayf("Checked: %d requests have been served, and none has failed.", counts.Served())
}
