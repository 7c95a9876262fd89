package workerfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	kjson "sigs.k8s.io/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/input"
)

// File is one Worker of a file, which the API server would accept.
type File struct {
	// Worker has the schema's defaults, and the status that the file holds, if any.
	Worker *v1alpha1.Worker
	// Stated is the object as the file has it, which tells false from unset.
	Stated *unstructured.Unstructured
}

// rules are the API server's own validators, on the CRD that this program ships.
type rules struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	cel       *cel.Validator
}

var loadRules = sync.OnceValues(func() (*rules, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	for stream := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(config.CRDs())); crd.Spec.Names.Kind != "Worker"; {
		if err := stream.Decode(&crd); err != nil {
			return nil, err
		}
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(&props)
	return &rules{structure, values, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
})

func newFile(stated *unstructured.Unstructured) (*File, error) {
	r, err := loadRules()
	if err != nil {
		return nil, fmt.Errorf("loading the Worker's schema: %w", err)
	}
	// kubectl encodes the object again before it sends it, which turns 2.0 into 2.
	encoded, err := stated.MarshalJSON()
	if err == nil {
		stated.Object = nil
		err = kjson.UnmarshalCaseSensitivePreserveInts(encoded, &stated.Object)
	}
	if err != nil {
		return nil, err
	}
	file := &File{Stated: stated}
	if file.Worker, err = r.admit(stated.DeepCopy().Object); err != nil {
		return nil, fmt.Errorf("the Worker %q is invalid:\n%w", stated.GetName(), err)
	}
	if status, ok := stated.Object["status"].(map[string]any); ok {
		// The server ignores a file's status, so a fault in it is none of the file's.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(status, &file.Worker.Status)
	}
	return file, nil
}

// admit goes in the server's order, and stops at the first stage that fails: later ones assume it.
func (r *rules) admit(object map[string]any) (*v1alpha1.Worker, error) {
	delete(object, "status")
	var unknown []error
	for _, path := range pruning.PruneWithOptions(object, r.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		unknown = append(unknown, fmt.Errorf("unknown field %q", path))
	}
	if len(unknown) > 0 {
		return nil, joined(unknown)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, r.structure)
	defaulting.Default(object, r.structure)
	if metadata, _ := object["metadata"].(map[string]any); metadata["name"] == nil {
		return nil, field.Required(field.NewPath("metadata", "name"), "")
	}
	if faults := mistyped(object, r.structure, nil); len(faults) > 0 {
		return nil, joined(faults)
	}
	if faults := append(validation.ValidateCustomResource(nil, object, r.values), listtype.ValidateListSetsAndMaps(nil, r.structure, object)...); len(faults) > 0 {
		return nil, joined(faults)
	}
	if faults, _ := r.cel.Validate(context.Background(), nil, r.structure, object, nil, celconfig.RuntimeCELCostBudget); len(faults) > 0 {
		return nil, joined(faults)
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	worker := &v1alpha1.Worker{}
	if unknown, err := kjson.UnmarshalStrict(encoded, worker); err != nil || len(unknown) > 0 {
		return nil, errors.Join(input.InWords(err), joined(unknown))
	}
	meta := worker.ObjectMeta
	meta.Namespace, meta.ManagedFields = cmp.Or(meta.Namespace, "default"), nil
	if faults := apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(faults) > 0 {
		return nil, joined(faults)
	}
	return worker, nil
}

// CheckUpdate applies the rules that compare a Worker with its stored form, such as immutability.
func CheckUpdate(ctx context.Context, old, worker *v1alpha1.Worker) error {
	r, err := loadRules()
	if err != nil {
		return err
	}
	before, beforeErr := runtime.DefaultUnstructuredConverter.ToUnstructured(old)
	after, afterErr := runtime.DefaultUnstructuredConverter.ToUnstructured(worker)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	faults, _ := r.cel.Validate(ctx, nil, r.structure, after, before, celconfig.RuntimeCELCostBudget)
	return joined(faults)
}

// joined lists the first faults, one a line.
func joined[E error](faults []E) error {
	const most = 20
	var errs []error
	for _, fault := range faults[:min(len(faults), most)] {
		errs = append(errs, fault)
	}
	if len(faults) > most {
		errs = append(errs, fmt.Errorf("and %d more", len(faults)-most))
	}
	return errors.Join(errs...)
}
