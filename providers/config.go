package providers

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// DecodeConfig reads a providerConfig, which may be nil, into a backend's own
// type. An unknown or repeated key is an error under path.
func DecodeConfig[T any](raw *runtime.RawExtension, path *field.Path) (T, field.ErrorList) {
	var config T
	if raw == nil || len(raw.Raw) == 0 {
		return config, nil
	}
	strict, err := kjson.UnmarshalStrict(raw.Raw, &config)
	if err != nil {
		return config, field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	var errs field.ErrorList
	for _, problem := range strict {
		at := path
		if known, ok := errors.AsType[kjson.FieldError](problem); ok {
			at = path.Child(known.FieldPath())
		}
		errs = append(errs, field.Forbidden(at, problem.Error()))
	}
	return config, errs
}
