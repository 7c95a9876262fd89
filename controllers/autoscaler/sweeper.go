package autoscaler

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/targetclient"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// silentAfter is a dozen of the autoscaler's loops.
	silentAfter = 2 * time.Minute
	// exitDelay lets the autoscaler, which gets its signal at the same time, end first.
	exitDelay = 2 * time.Second
	// taintCandidate is the soft taint of a node that the autoscaler finds unneeded.
	taintCandidate = "DeletionCandidateOfClusterAutoscaler"
)

// stayingNodes names the Nodes that may be swept. The others are being removed, or belong to a Worker of the same name in another namespace.
type stayingNodes func(context.Context) (map[string]bool, error)

// sweeper uncordons the Nodes whose removal an autoscaler began and did not end. A new autoscaler tries that too, but
// only once, and not at all if the server is not up by then. One that is stopped for good has no successor.
type sweeper struct {
	target kubernetes.Interface
	worker string

	mu sync.Mutex
	// heard is the autoscaler's last loop, or the server's start. Looped is true after the first loop.
	heard  time.Time
	looped bool
	// abandoned is the time before which every taint was set by a process that has ended, and swept the same for the last sweep.
	abandoned, swept time.Time
}

func newSweeper(target kubernetes.Interface, worker string) *sweeper {
	return &sweeper{target: target, worker: worker, heard: time.Now()}
}

func (s *sweeper) noteStart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandoned = time.Now()
}

func (s *sweeper) noteLoop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard, s.looped = time.Now(), true
}

func (s *sweeper) autoscalerLoops() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.looped && time.Since(s.heard) < silentAfter
}

// due returns the time before which taints are to go, or false if the last sweep has covered that.
func (s *sweeper) due() (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silent := s.heard.Add(silentAfter); time.Now().After(silent) && silent.After(s.abandoned) {
		s.abandoned = silent
	}
	return s.abandoned, s.abandoned.After(s.swept)
}

// run sweeps whenever an autoscaler has started or fallen silent, until ctx ends.
func (s *sweeper) run(ctx context.Context, staying stayingNodes) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
		if before, due := s.due(); !due {
			continue
		} else if err := s.sweep(ctx, before, staying); err != nil {
			log.FromContext(ctx).Error(err, "Uncordoning the nodes that an autoscaler has left")
		} else {
			s.swept = before
		}
	}
}

// sweepAtExit sweeps every taint, since the pod is ending and may have no successor.
func (s *sweeper) sweepAtExit(ctx context.Context, staying stayingNodes) error {
	time.Sleep(exitDelay)
	return s.sweep(ctx, time.Now().Add(time.Second), staying)
}

func (s *sweeper) sweep(ctx context.Context, before time.Time, staying stayingNodes) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	ours, err := staying(ctx)
	if err != nil {
		return err
	}
	var tainted []string
	errs := []error{targetclient.EachNode(ctx, s.target, ofWorker(s.worker), func(node *corev1.Node) {
		if ours[node.Name] && undoScaleDown(node, before) {
			tainted = append(tainted, node.Name)
		}
	})}
	for _, name := range tainted {
		log.FromContext(ctx).Info("Undoing an autoscaler's scale-down", "node", name)
		errs = append(errs, client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			node, err := s.target.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
			if err == nil && undoScaleDown(node, before) {
				_, err = s.target.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
			}
			return err
		})))
	}
	return errors.Join(errs...)
}

// undoScaleDown takes off the taints that an autoscaler set before a time, with the cordon that came with them, and reports whether there were any.
func undoScaleDown(node *corev1.Node, before time.Time) bool {
	had := len(node.Spec.Taints)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		set, _ := strconv.ParseInt(taint.Value, 10, 64) // The value is a Unix time. An unreadable one counts as long ago.
		if (taint.Key != world.TaintToBeDeleted && taint.Key != taintCandidate) || set >= before.Unix() {
			return false
		}
		node.Spec.Unschedulable = node.Spec.Unschedulable && taint.Key != world.TaintToBeDeleted
		return true
	})
	return len(node.Spec.Taints) < had
}
