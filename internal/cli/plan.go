package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/providers"
)

type planReport struct {
	Replaced int32 `json:"replaced"`
	Removed  int32 `json:"removed"`
	Added    int32 `json:"added"`
	// AtRisk is how many more could be replaced or removed, for what the plan cannot see.
	AtRisk  int32        `json:"atRisk,omitempty"`
	Workers []workerPlan `json:"workers"`
}

type workerPlan struct {
	Namespace         string `json:"namespace"`
	Name              string `json:"name"`
	*actuator.Outlook `json:",inline"`
	// Notes say what the plan assumes.
	Notes []string `json:"notes,omitempty"`
	// Apply is set for a Worker that the cluster has.
	Apply *applyPlan `json:"apply,omitempty"`
	// Drains is set with --target-kubeconfig.
	Drains *drainsPlan `json:"drains,omitempty"`

	// old is nil for a new Worker.
	old, worker *v1alpha1.Worker
}

// applyPlan is the apply that a plan assumes.
type applyPlan struct {
	workerfile.Applier `json:",inline"`
	// Conflicts are the fields that it would have to take from other field managers.
	Conflicts []string `json:"conflicts,omitempty"`
}

type planOptions struct {
	*clusterFlags
	backends         providers.Registry
	paths, from      []string
	output           format
	serverSide       bool
	fieldManager     string
	targetKubeconfig string
}

func newPlanCommand(backends providers.Registry) *cobra.Command {
	o := planOptions{backends: backends}
	cmd := &cobra.Command{
		Use:   "plan -f FILE [--from OLD]",
		Short: "Say what applying a file would do to the machines",
		Long: "Say what applying a file would do to each pool, and write nothing.\n\n" +
			"The exit code is 0 if no machine would be replaced or removed, 2 if some would or might, and 1 on an error.\n" +
			"A roll that a pause, a window or another pool holds back counts too.",
		Example: "  furrow plan -f worker.yaml\n  git show main:worker.yaml | furrow plan -f worker.yaml --from -",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.clusterFlags = newClusterFlags(cmd)
	addFilesFlag(cmd, &o.paths)
	o.output.addFlag(cmd)
	cmd.Flags().StringArrayVar(&o.from, "from", nil, "Compare with this earlier file, or - for standard input, and use no cluster; repeatable")
	cmd.Flags().BoolVar(&o.serverSide, "server-side", false, "Plan a server-side apply or, if false, a client-side one (default: as the Worker has been applied so far)")
	cmd.Flags().StringVar(&o.fieldManager, "field-manager", "", "Plan a server-side apply by this field manager (default with --server-side: kubectl)")
	cmd.Flags().StringVar(&o.targetKubeconfig, "target-kubeconfig", "", "Read the cluster that the nodes join with this file, and name the pods that would hold each drain")
	cmd.MarkFlagsMutuallyExclusive("from", "target-kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("from", "server-side")
	cmd.MarkFlagsMutuallyExclusive("from", "field-manager")
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command) error {
	if slices.Contains(o.paths, stdinPath) && slices.Contains(o.from, stdinPath) {
		return errors.New("only one of --filename and --from can be standard input")
	}
	files, err := readFiles(cmd, o.paths, *o.kube.Namespace)
	if err != nil {
		return err
	}
	var plans []workerPlan
	switch {
	case len(o.from) > 0:
		plans, err = o.againstFiles(cmd, files)
	case cmd.Flags().Changed("target-kubeconfig"):
		plans, err = o.againstBothClusters(cmd, files)
	default:
		plans, err = o.againstCluster(cmd, files)
	}
	if err != nil {
		return err
	}
	report := newPlanReport(plans)
	if err := show(cmd, o.output, report, drawPlan); err != nil || report.Replaced+report.Removed+report.AtRisk == 0 {
		return err
	}
	return errDisruptive
}

func newPlanReport(plans []workerPlan) planReport {
	report := planReport{Workers: plans}
	for _, w := range plans {
		report.Replaced, report.Removed, report.Added = report.Replaced+w.Replaced, report.Removed+w.Removed, report.Added+w.Added
		report.AtRisk += w.AtRisk
	}
	return report
}

func preview(ctx context.Context, backends providers.Registry, old, worker *v1alpha1.Worker, reader client.Reader, notes ...string) (workerPlan, error) {
	plan := workerPlan{Namespace: worker.Namespace, Name: worker.Name, Notes: notes, old: old, worker: worker}
	var err error
	if old != nil {
		err = workerfile.CheckUpdate(ctx, old, worker)
	}
	if err == nil {
		plan.Outlook, err = actuator.Preview(ctx, worker, actuator.PreviewOptions{Backends: backends, Old: old, Reader: reader})
	}
	if err != nil {
		return plan, fmt.Errorf("the Worker %s/%s: %w", worker.Namespace, worker.Name, err)
	}
	return plan, nil
}

func (o *planOptions) againstFiles(cmd *cobra.Command, files []*workerfile.File) (plans []workerPlan, _ error) {
	olds, err := readFiles(cmd, o.from, *o.kube.Namespace)
	if err != nil {
		return nil, err
	}
	// A file in Git often leaves out the namespace that the output of kubectl has.
	for _, file := range files {
		for _, old := range olds {
			if a, b := file.Worker, old.Worker; a.Name == b.Name {
				a.Namespace, b.Namespace = cmp.Or(a.Namespace, b.Namespace), cmp.Or(b.Namespace, a.Namespace)
			}
		}
	}
	if err := cmp.Or(settleNamespaces(files, "default"), settleNamespaces(olds, "default")); err != nil {
		return nil, err
	}
	for _, file := range files {
		var old *v1alpha1.Worker
		note := "The old file has no such Worker, so it is new."
		if i := slices.IndexFunc(olds, func(f *workerfile.File) bool {
			return client.ObjectKeyFromObject(f.Worker) == client.ObjectKeyFromObject(file.Worker)
		}); i >= 0 {
			old, note = olds[i].Worker, assumedSize(olds[i].Worker)
			olds = slices.Delete(olds, i, i+1)
		}
		plan, err := preview(cmd.Context(), o.backends, old, file.Worker, nil, note)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	for _, old := range olds {
		plan, err := previewDeletion(cmd.Context(), o.backends, old.Worker)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func assumedSize(old *v1alpha1.Worker) string {
	if len(old.Status.Pools) > 0 {
		return "Without a cluster, the old Worker counts as settled, at the sizes in its status."
	}
	return "Without a cluster, the old Worker counts as settled at its minimum. An autoscaler may have added machines."
}

// previewDeletion plans for a Worker that only the old file has, which a GitOps tool would prune.
func previewDeletion(ctx context.Context, backends providers.Registry, old *v1alpha1.Worker) (workerPlan, error) {
	worker, note := old.DeepCopy(), fmt.Sprintf("The new file lacks this Worker. Its deletionPolicy is %s, so its machines stay.", old.Spec.DeletionPolicy)
	if old.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
		worker.Spec.Pools, note = nil, "The new file lacks this Worker. Deleting it drains all its machines at once."
	}
	return preview(ctx, backends, old, worker, nil, note, assumedSize(old))
}
