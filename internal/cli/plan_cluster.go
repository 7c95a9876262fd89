package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/providers"
)

// chosenApplier returns the way to apply that the flags name, or nil.
func (o *planOptions) chosenApplier(cmd *cobra.Command) *workerfile.Applier {
	switch given := cmd.Flags().Changed("server-side"); {
	case given && !o.serverSide:
		return &workerfile.Applier{}
	case given || o.fieldManager != "":
		return &workerfile.Applier{ServerSide: true, FieldManager: cmp.Or(o.fieldManager, workerfile.DefaultFieldManager)}
	default:
		return nil
	}
}

func (o *planOptions) againstCluster(cmd *cobra.Command, files []*workerfile.File) ([]workerPlan, error) {
	c, err := o.connect(cmd)
	if err == nil {
		err = settleNamespaces(files, c.namespace)
	}
	plans := make([]workerPlan, len(files))
	for i := 0; i < len(files) && err == nil; i++ {
		plans[i], err = clusterPlanner{c.in(files[i].Worker.Namespace), o.backends}.plan(cmd.Context(), files[i], o.chosenApplier(cmd))
	}
	return plans, err
}

// clusterPlanner plans against the Worker of one namespace.
type clusterPlanner struct {
	*cluster
	backends providers.Registry
}

// pendingApply is a file and the Worker that it would be applied to.
type pendingApply struct {
	file *workerfile.File
	// raw is the stored Worker in the server's spelling, by which an apply compares values.
	raw    *unstructured.Unstructured
	stored *v1alpha1.Worker
}

func (c clusterPlanner) plan(ctx context.Context, file *workerfile.File, chosen *workerfile.Applier) (workerPlan, error) {
	workers := &unstructured.UnstructuredList{}
	workers.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WorkerList"))
	if err := c.readWorkers(ctx, workers); err != nil {
		return workerPlan{}, err
	}
	name := file.Worker.Name
	i := slices.IndexFunc(workers.Items, func(w unstructured.Unstructured) bool { return w.GetName() == name })
	switch {
	case len(workers.Items) == 0:
		return c.checkedPreview(ctx, nil, file.Worker, fieldManager, "The cluster has no such Worker, so it is new.")
	case i < 0:
		return workerPlan{}, fmt.Errorf("%s holds the Worker %s, so %s would be stalled: a namespace holds one", c.where(), workers.Items[0].GetName(), name)
	case workers.Items[i].GetDeletionTimestamp() != nil:
		return workerPlan{}, fmt.Errorf("the Worker %s/%s is being deleted, and no edit stops that", c.namespace, name)
	}
	stored, err := workerfile.Typed(&workers.Items[i])
	if err != nil {
		return workerPlan{}, fmt.Errorf("reading the Worker %s/%s: %w", c.namespace, name, err)
	}
	e := pendingApply{file, &workers.Items[i], stored}
	if chosen != nil {
		return c.planApply(ctx, e, *chosen)
	}
	return c.planUsualApply(ctx, e)
}

// planUsualApply plans the apply by which the Worker has been kept so far. It does not guess between two that cost different machines.
func (c clusterPlanner) planUsualApply(ctx context.Context, e pendingApply) (workerPlan, error) {
	appliers := e.file.Appliers(e.stored)
	if len(appliers) == 0 {
		appliers = []workerfile.Applier{{}}
	}
	plan, err := c.planApply(ctx, e, appliers[0])
	if err != nil {
		return plan, err
	}
	for _, applier := range appliers[1:] {
		other, err := c.planApply(ctx, e, applier)
		if err != nil {
			return other, err
		}
		if other.Replaced != plan.Replaced || other.Removed != plan.Removed {
			return plan, fmt.Errorf("the Worker %s/%s has been applied in several ways: %s would cost %s, and %s %d: say which with --field-manager NAME or --server-side=false",
				plan.Namespace, plan.Name, appliers[0], counted(plan.Replaced+plan.Removed, "machine"), applier, other.Replaced+other.Removed)
		}
	}
	return plan, nil
}

func (c clusterPlanner) planApply(ctx context.Context, e pendingApply, applier workerfile.Applier) (workerPlan, error) {
	applied, err := e.file.Apply(e.raw, applier)
	if err != nil {
		return workerPlan{}, fmt.Errorf("%s of the Worker %s/%s would fail: %w", applier, c.namespace, e.stored.Name, err)
	}
	plan, err := c.checkedPreview(ctx, e.stored, applied.Worker, cmp.Or(applier.FieldManager, clientSideApply), e.notesOn(applier, applied)...)
	plan.Apply = &applyPlan{applier, applied.Conflicts}
	return plan, err
}

// notesOn says where the way to apply decides the outcome.
func (e pendingApply) notesOn(applier workerfile.Applier, applied workerfile.Applied) (notes []string) {
	dropped := sets.New(poolNames(e.stored)...).Delete(poolNames(e.file.Worker)...)
	if kept := dropped.Intersection(sets.New(poolNames(applied.Worker)...)); kept.Len() > 0 {
		notes = append(notes, fmt.Sprintf("The file lacks pool %s. It stays after %s, since another field manager owns it. A client-side apply would remove it: see --server-side=false.",
			abridged(sets.List(kept)), applier))
	}
	if !applier.ServerSide && dropped.Len() > 0 {
		notes = append(notes, "A client-side apply removes every pool that the file lacks. A server-side one keeps those of other field managers: see --server-side.")
	}
	if len(applied.Conflicts) > 0 {
		notes = append(notes, fmt.Sprintf("Another field manager owns %s, so %s needs --force-conflicts.", abridged(applied.Conflicts), applier))
	}
	return notes
}

// checkedPreview has the server check the Worker first, if the user may write it.
func (c clusterPlanner) checkedPreview(ctx context.Context, stored, worker *v1alpha1.Worker, manager string, notes ...string) (workerPlan, error) {
	admitted, err := c.dryRun(ctx, stored, worker, manager)
	switch {
	case err == nil:
		worker = worker.DeepCopy()
		worker.Spec = admitted.Spec
	case apierrors.IsNotFound(err) && stored == nil:
		notes = append(notes, "The namespace does not exist, so the server has not checked this Worker.")
	case apierrors.IsForbidden(err) && !c.mayWrite(ctx, stored):
		notes = append(notes, "You may not write this Worker, so the server has not checked it.")
	default:
		return workerPlan{}, fmt.Errorf("the server would refuse the file: %w", err)
	}
	return preview(ctx, c.backends, stored, worker, c.cluster, notes...)
}

// dryRun returns the Worker as the server would store it. The apply is merged already, so it replaces
// the spec. It does so as the apply's field manager, by which admission policies tell a file from a person's edit.
func (c *cluster) dryRun(ctx context.Context, stored, worker *v1alpha1.Worker, manager string) (*v1alpha1.Worker, error) {
	if stored == nil {
		fresh := &v1alpha1.Worker{
			ObjectMeta: metav1.ObjectMeta{Namespace: worker.Namespace, Name: worker.Name, Labels: worker.Labels, Annotations: worker.Annotations},
			Spec:       *worker.Spec.DeepCopy(),
		}
		return fresh, c.Create(ctx, fresh, client.DryRunAll)
	}
	patch, err := json.Marshal([]patchOperation{{"replace", "/spec", worker.Spec}, {"add", "/metadata/annotations", worker.Annotations}})
	if err != nil {
		return nil, err
	}
	admitted := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name}}
	return admitted, c.Patch(ctx, admitted, client.RawPatch(types.JSONPatchType, patch), client.DryRunAll, client.FieldOwner(manager))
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
