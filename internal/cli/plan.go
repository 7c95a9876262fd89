package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/providers"
)

type planReport struct {
	Replaced int32        `json:"replaced"`
	Removed  int32        `json:"removed"`
	Added    int32        `json:"added"`
	Workers  []workerPlan `json:"workers"`
}

type workerPlan struct {
	Namespace         string `json:"namespace"`
	Name              string `json:"name"`
	*actuator.Outlook `json:",inline"`
	// Notes say what the plan assumes.
	Notes []string `json:"notes,omitempty"`
}

type planOptions struct {
	*target
	paths, from []string
	output      format
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE [--from OLD]",
		Short: "Say what applying a file would do to the machines",
		Long: "Say what applying a file would do to each pool, and write nothing.\n\n" +
			"The exit code is 0 if no machine would be replaced or removed, 2 if some would, and 1 on an error.\n" +
			"A roll that a pause, a window or another pool holds back counts too.",
		Example: "  furrow plan -f worker.yaml\n  git show main:worker.yaml | furrow plan -f worker.yaml --from -",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.target = newTarget(cmd)
	addFilesFlag(cmd, &o.paths)
	o.output.addFlag(cmd)
	cmd.Flags().StringArrayVar(&o.from, "from", nil, "Compare with this earlier file, or - for standard input, and use no cluster; repeatable")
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
	var report planReport
	if len(o.from) > 0 {
		report.Workers, err = o.againstFiles(cmd, files)
	} else {
		report.Workers, err = o.againstCluster(cmd, files)
	}
	if err != nil {
		return err
	}
	for _, w := range report.Workers {
		report.Replaced, report.Removed, report.Added = report.Replaced+w.Replaced, report.Removed+w.Removed, report.Added+w.Added
	}
	if err := show(cmd, o.output, report, drawPlan); err != nil || report.Replaced+report.Removed == 0 {
		return err
	}
	return errDisruptive
}

func preview(ctx context.Context, old, worker *v1alpha1.Worker, reader client.Reader, notes ...string) (workerPlan, error) {
	plan := workerPlan{Namespace: worker.Namespace, Name: worker.Name, Notes: notes}
	var err error
	if old != nil {
		err = workerfile.CheckUpdate(ctx, old, worker)
	}
	if err == nil {
		plan.Outlook, err = actuator.Preview(ctx, worker, actuator.PreviewOptions{Backends: providers.NewRegistry(backends...), Old: old, Reader: reader})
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
		plan, err := preview(cmd.Context(), old, file.Worker, nil, note)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	for _, old := range olds {
		plan, err := previewDeletion(cmd.Context(), old.Worker)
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
func previewDeletion(ctx context.Context, old *v1alpha1.Worker) (workerPlan, error) {
	worker, note := old.DeepCopy(), fmt.Sprintf("The new file lacks this Worker. Its deletionPolicy is %s, so its machines stay.", old.Spec.DeletionPolicy)
	if old.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
		worker.Spec.Pools, note = nil, "The new file lacks this Worker. Deleting it drains all its machines at once."
	}
	return preview(ctx, old, worker, nil, note, assumedSize(old))
}

func (o *planOptions) againstCluster(cmd *cobra.Command, files []*workerfile.File) ([]workerPlan, error) {
	c, err := o.connect(cmd)
	if err == nil {
		err = settleNamespaces(files, c.namespace)
	}
	plans := make([]workerPlan, len(files))
	for i := 0; i < len(files) && err == nil; i++ {
		plans[i], err = c.in(files[i].Worker.Namespace).plan(cmd.Context(), files[i])
	}
	return plans, err
}

func (c *cluster) plan(ctx context.Context, file *workerfile.File) (workerPlan, error) {
	workers, err := c.listWorkers(ctx)
	if err != nil {
		return workerPlan{}, err
	}
	var stored *v1alpha1.Worker
	var notes []string
	worker := file.Worker
	switch i := slices.IndexFunc(workers.Items, func(w v1alpha1.Worker) bool { return w.Name == worker.Name }); {
	case i >= 0:
		if stored = &workers.Items[i]; stored.DeletionTimestamp != nil {
			return workerPlan{}, fmt.Errorf("the Worker %s/%s is being deleted, and no edit stops that", worker.Namespace, worker.Name)
		}
		worker = keepSwitches(file, stored)
	case len(workers.Items) > 0:
		return workerPlan{}, fmt.Errorf("%s holds the Worker %s, so %s would be stalled: a namespace holds one", c.where(), workerNames(workers.Items), worker.Name)
	default:
		notes = append(notes, "The cluster has no such Worker, so it is new.")
	}
	admitted, err := c.dryRun(ctx, stored, worker)
	switch {
	case err == nil:
		worker = admitted
	case apierrors.IsNotFound(err) && stored == nil:
		notes = append(notes, "The namespace does not exist, so the server has not checked this Worker.")
	case apierrors.IsForbidden(err) && !c.mayWrite(ctx, stored):
		notes = append(notes, "You may not write this Worker, so the server has not checked it.")
	default:
		return workerPlan{}, fmt.Errorf("the server would refuse the file: %w", err)
	}
	return preview(ctx, stored, worker, c, notes...)
}

// dryRun returns the Worker as the server would store it. It replaces the spec,
// since an apply under another manager than the user's would keep what the file drops.
func (c *cluster) dryRun(ctx context.Context, stored, worker *v1alpha1.Worker) (*v1alpha1.Worker, error) {
	if stored == nil {
		fresh := &v1alpha1.Worker{
			ObjectMeta: metav1.ObjectMeta{Namespace: worker.Namespace, Name: worker.Name, Labels: worker.Labels, Annotations: worker.Annotations},
			Spec:       *worker.Spec.DeepCopy(),
		}
		return fresh, c.Create(ctx, fresh, client.DryRunAll)
	}
	patch, err := json.Marshal([]patchOperation{{"replace", "/spec", worker.Spec}})
	if err != nil {
		return nil, err
	}
	admitted := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name}}
	return admitted, c.Patch(ctx, admitted, client.RawPatch(types.JSONPatchType, patch), client.DryRunAll)
}

// mayWrite tells a reviewer who can only read from an admission policy that says no.
func (c *cluster) mayWrite(ctx context.Context, stored *v1alpha1.Worker) bool {
	request := &authorizationv1.ResourceAttributes{Namespace: c.namespace, Verb: "create", Group: v1alpha1.GroupVersion.Group, Resource: "workers"}
	if stored != nil {
		request.Verb, request.Name = "patch", stored.Name
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: request}}
	return c.Create(ctx, review) != nil || review.Status.Allowed
}
