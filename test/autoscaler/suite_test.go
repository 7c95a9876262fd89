// Package autoscaler_test runs Managed autoscalers: Kubernetes' own program, with the real scheduler and the real MCM.
package autoscaler_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const variable = "FURROW_AUTOSCALER"

func TestAutoscaler(t *testing.T) { framework.Run(t, "Autoscaler") }

var suite = newSuite()

func newSuite() *framework.Suite {
	dir, _ := os.Getwd() // Without it the manager finds no configuration, and says so.
	s := framework.NewSuite("autoscaler", sandbox.Options{Autoscaler: os.Getenv(variable), ManagerArgs: []string{"--config", dir + "/testdata/config.yaml"}})
	s.Patience, s.Setup = 8*time.Minute, func(context.Context, *framework.Sandbox) error {
		if os.Getenv(variable) == "" {
			return errors.New(variable + " is not set: run make test-autoscaler AUTOSCALER=PROGRAM")
		}
		return nil
	}
	return s
}

// wholeNode is a request of which a node has room for one.
const wholeNode = 3

var responsive = framework.HaveCondition(v1alpha1.ConditionAutoscalerHealthy, metav1.ConditionTrue, v1alpha1.ReasonResponsive)

// startWorker returns once the pools are Ready and the autoscaler makes its loops. That removes a node after some idle time.
func startWorker(s *framework.Story, idle time.Duration, pools ...v1alpha1.Pool) *v1alpha1.Worker {
	worker := s.DraftWorker(pools...)
	worker.Spec.Autoscaler = &v1alpha1.Autoscaler{Mode: v1alpha1.AutoscalerManaged, ScaleDown: v1alpha1.ScaleDown{UnneededTime: v1alpha1.NewDuration(idle)}}
	s.Create(worker)
	s.AwaitReady(worker)
	s.Await(worker, responsive)
	return worker
}

// described gives a pool the node template that the autoscaler needs before its first node.
func described(pool v1alpha1.Pool) v1alpha1.Pool {
	pool.NodeTemplate = &v1alpha1.NodeTemplate{Capacity: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi")}}
	return pool
}

func furrow(s *framework.Story, args ...string) string {
	program, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	out, err := exec.CommandContext(s.Ctx, program, append(args, "-n", s.Namespace, "--kubeconfig", s.Sandbox.Path(sandbox.Kubeconfig))...).CombinedOutput()
	s.Expect(err).NotTo(HaveOccurred(), "%s", out)
	return string(out)
}

func autoscalerPods(s *framework.Story) func() ([]corev1.Pod, error) {
	return func() ([]corev1.Pod, error) {
		var list corev1.PodList
		err := s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels{mcmpod.RoleLabel: mcmpod.AutoscalerRole})
		return list.Items, err
	}
}

func onlyPod(s *framework.Story) *corev1.Pod {
	pods, err := autoscalerPods(s)()
	s.Expect(pods, err).To(HaveLen(1))
	return &pods[0]
}

func isMarked(machine *machinev1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRemove)
}
