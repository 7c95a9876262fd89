// Package fleet_test runs the stories of history and of RolloutSequences. The small ones use the real
// MCM on a sandbox, and the large ones its model on a bare API server, under the same manager.
package fleet_test

import (
	"context"
	"os/exec"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestFleet(t *testing.T) { framework.Run(t, "Fleet") }

var suite = framework.NewSuite("real MCM", sandbox.Options{NoGuard: true})

// stageLabel, on a namespace, has the name of a sequence and of one of its stages.
const stageLabel = "example.com/stage"

// newSequence has a stage for each name, with no soak and no limit.
func newSequence(name string, stages ...string) *v1alpha1.RolloutSequence {
	sequence := &v1alpha1.RolloutSequence{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, stage := range stages {
		selector := v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{stageLabel: v1alpha1.LabelValue(name + "." + stage)}}
		sequence.Spec.Stages = append(sequence.Spec.Stages, v1alpha1.Stage{Name: stage, NamespaceSelector: selector})
	}
	return sequence
}

// draftWorker has its namespace's name, and the pool "general" with one machine of the image linux 1.0 in each zone.
func draftWorker(namespace string, zones ...string) *v1alpha1.Worker {
	return &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: namespace}, Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: namespace, Region: "north",
		Pools: []v1alpha1.Pool{{Name: "general", Zones: zones, Minimum: int32(len(zones)), Maximum: int32(len(zones)), PoolSettings: v1alpha1.PoolSettings{
			MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1.0"},
		}}},
	}}
}

// command returns the furrow command for a cluster.
func command(ctx context.Context, kubeconfig string, args ...string) *exec.Cmd {
	program, err := framework.Program("furrow")
	cmd := exec.CommandContext(ctx, program, slices.Concat(args, []string{"--kubeconfig", kubeconfig})...)
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// run returns all that a command prints.
func run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	return string(output), err
}
