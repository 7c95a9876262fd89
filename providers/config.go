package providers

import (
	"encoding/json"
	"errors"
	"reflect"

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
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return config, field.ErrorList{field.Invalid(path, field.OmitValueType{}, mismatch.Field+" "+adviceOn(mismatch))}
	} else if err != nil {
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

// adviceOn says how to write a value of the wrong type. The decoder's own words speak of Go.
func adviceOn(mismatch *json.UnmarshalTypeError) string {
	switch mismatch.Type.Kind() {
	case reflect.String:
		return "must be text: put a number, true or false in quotes"
	case reflect.Bool:
		return "must be true or false, without quotes"
	case reflect.Slice:
		return "must be a list, such as [a, b]"
	case reflect.Map, reflect.Struct:
		return "must be keys with values, such as {key: value}"
	default:
		return "must be a whole number in the field's range, without quotes"
	}
}
