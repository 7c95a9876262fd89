package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// InWords rewords a decoder's complaint about a type, which speaks of Go. It returns any other error as it is.
func InWords(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err
	}
	found, _, _ := strings.Cut(mismatch.Value, " ")
	wanted := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[mismatch.Type.Kind()]
	return fmt.Errorf("%s: %s", mismatch.Field, Advice(wanted, found == "number" || found == "bool"))
}

// Advice says how to write a value of a schema's type. Bare is true if the file has a number or a boolean there.
func Advice(wanted string, bare bool) string {
	switch {
	case wanted == "string" && bare:
		return "must be text, and YAML reads it as a number or as true or false: put it in quotes"
	case wanted == "string":
		return "must be text"
	case wanted == "boolean":
		return "must be true or false, without quotes"
	case wanted == "array":
		return "must be a list, such as [a, b]"
	case wanted == "object":
		return "must be keys with values, such as {key: value}"
	default:
		return "must be a whole number, without quotes"
	}
}
