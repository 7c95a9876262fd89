package workload

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// CheckPatch tries a pod template patch on the pod that render makes. No error quotes the patch, which may hold a proxy's password.
func CheckPatch(patch json.RawMessage, path *field.Path, render func(*v1alpha1.Worker, json.RawMessage) (corev1.PodTemplateSpec, error)) field.ErrorList {
	if len(patch) == 0 {
		return nil
	}
	if faults := checkShape(patch, path); len(faults) > 0 {
		return faults
	}
	worker := &v1alpha1.Worker{}
	worker.Namespace = "<trial>" // This is no valid name, so no patch can repeat the arguments that hold it.
	worker.Default()
	template, err := render(worker, patch)
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "cannot be merged: give each entry of a list its key, "+
			"such as a container's name or a volume mount's mountPath, and $patch one of merge, replace and delete")}
	}
	own, _ := render(worker, nil) // Only a patch can fail it.
	faults := checkValues(patch, &own, path)
	faults = append(faults, metav1validation.ValidateLabels(template.Labels, path.Child("metadata", "labels"))...)
	return append(faults, checkContainers(&template.Spec, own.Spec.Containers, path.Child("spec"))...)
}

// checkValues finds the keys that were left without a value. A merge takes one as the order to remove
// that key, so it is a mistake wherever the pod has no such key.
func checkValues(patch json.RawMessage, own *corev1.PodTemplateSpec, path *field.Path) (faults field.ErrorList) {
	var stated struct {
		Metadata struct{ Labels, Annotations map[string]*string }
		Spec     struct{ NodeSelector map[string]*string }
	}
	_ = json.Unmarshal(patch, &stated) // checkShape has decoded it.
	check := func(entries map[string]*string, have map[string]string, at *field.Path) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, removes := have[key]; entries[key] == nil && !removes {
				faults = append(faults, field.Required(at.Key(key), `put a value after a colon and a space, or write "" for an empty one`))
			}
		}
	}
	check(stated.Metadata.Labels, own.Labels, path.Child("metadata", "labels"))
	check(stated.Metadata.Annotations, own.Annotations, path.Child("metadata", "annotations"))
	check(stated.Spec.NodeSelector, own.Spec.NodeSelector, path.Child("spec", "nodeSelector"))
	return faults
}

// checkShape finds the fields that a merge would drop in silence, or fail on without a name.
func checkShape(patch json.RawMessage, path *field.Path) (faults field.ErrorList) {
	unknown, err := strictjson.UnmarshalStrict(patch, &corev1.PodTemplateSpec{})
	if err != nil {
		var document any
		_ = json.Unmarshal(patch, &document) // It was cut out of valid JSON.
		return field.ErrorList{field.TypeInvalid(locate(document, path, func(v any) any { return v }), field.OmitValueType{}, err.Error())}
	}
	for _, err := range unknown {
		// Directives of a strategic merge, such as $patch, are no fields.
		if at, ok := errors.AsType[strictjson.FieldError](err); ok && !strings.Contains(at.FieldPath(), "$") {
			faults = append(faults, field.Forbidden(path.Child(at.FieldPath()), "a pod template has no such field"))
		}
	}
	return faults
}

// locate narrows a document that does not decode to the value at fault, since the decoder does not
// name it for a quantity. within puts a value back where it stood, with nothing beside it.
func locate(value any, path *field.Path, within func(any) any) *field.Path {
	fails := func(v any) bool {
		encoded, _ := json.Marshal(within(v)) // It was decoded from JSON.
		return strictjson.UnmarshalCaseSensitivePreserveInts(encoded, &corev1.PodTemplateSpec{}) != nil
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !fails(map[string]any{}) && fails(map[string]any{key: value[key]}) {
				return locate(value[key], path.Child(key), func(v any) any { return within(map[string]any{key: v}) })
			}
		}
	case []any:
		for i, item := range value {
			if !fails([]any{}) && fails([]any{item}) {
				return locate(item, path.Index(i), func(v any) any { return within([]any{v}) })
			}
		}
	}
	return path
}

func checkContainers(pod *corev1.PodSpec, own []corev1.Container, path *field.Path) (faults field.ErrorList) {
	var ownNames []string
	for _, c := range own {
		ownNames = append(ownNames, c.Name)
	}
	for _, name := range ownNames {
		if !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }) {
			faults = append(faults, field.Required(path.Child("containers").Key(name), "the patch removes this container"))
		}
	}
	check := func(containers []corev1.Container, path *field.Path) {
		for _, c := range containers {
			at := path.Key(c.Name)
			if c.Image == "" {
				faults = append(faults, field.Required(at.Child("image"), "a new container needs one; the pod's own are "+strings.Join(ownNames, " and ")))
			}
			for _, mount := range c.VolumeMounts {
				if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
					faults = append(faults, field.NotFound(at.Child("volumeMounts").Key(mount.MountPath).Child("name"), mount.Name))
				}
			}
			if i := slices.Index(ownNames, c.Name); i >= 0 && !slices.Equal(c.Args, own[i].Args) {
				faults = append(faults, field.Forbidden(at.Child("args"), "a patch replaces the whole list, which differs from Worker to Worker"))
			}
		}
	}
	check(pod.Containers, path.Child("containers"))
	check(pod.InitContainers, path.Child("initContainers"))
	return faults
}
