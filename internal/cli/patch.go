package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// patchSpec makes changes on the condition that nobody has changed the Worker's spec since it was read, so that the plan that was shown holds.
func (c *cluster) patchSpec(ctx context.Context, worker *v1alpha1.Worker, dryRun bool, changes ...patchOperation) error {
	patch, err := json.Marshal(append([]patchOperation{{"test", "/metadata/uid", worker.UID}, {"test", "/metadata/generation", worker.Generation}}, changes...))
	if err != nil {
		return err
	}
	options := []client.PatchOption{client.FieldOwner(fieldManager)}
	if dryRun {
		options = append(options, client.DryRunAll)
	}
	return c.Patch(ctx, worker.DeepCopy(), client.RawPatch(types.JSONPatchType, patch), options...)
}

func (c *cluster) annotate(ctx context.Context, object client.Object, key, value string) error {
	var patch struct {
		Metadata struct {
			// UID keeps the request from reaching another object of the same name.
			UID         types.UID         `json:"uid"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = object.GetUID(), map[string]string{key: value}
	encoded, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, encoded), client.FieldOwner(fieldManager))
}

func (c *cluster) removeAnnotation(ctx context.Context, object client.Object, key string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: null}}}`, object.GetUID(), key)
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
}
