// Command finishcrds edits the CRDs that controller-gen wrote, where no marker can say what is needed.
package main

import (
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// generatedQuantity is part of the pattern that controller-gen gives every resource.Quantity. That pattern
	// admits text such as 1e1.5, on which the decoder fails, and with it the manager's whole list of Workers.
	generatedQuantity = `([KMGTPE]i)|[numkMGTPE]|`
	quantity          = `\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?`
	// inBytes matches 50GB and the like. A size's pattern lets it through to a rule, which refuses it in words.
	inBytes = `[0-9.]+ ?[A-Za-z]{0,2}[Bb]`
)

// schema is a part of a CRD. It stays untyped, so that all else is written back as it was.
type schema = map[string]any

func main() {
	for _, path := range os.Args[1:] {
		if err := finishFile(path); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func finishFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd schema
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return err
	}
	finish(crd)
	if content, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), content...), 0o644)
}

func finish(part any) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			finish(item)
		}
	case schema:
		if values, isMap := part["additionalProperties"].(schema); isMap {
			finishMap(part, values)
		}
		if isQuantity(part) {
			part["pattern"] = "^(" + quantity + "|" + inBytes + ")$"
		}
		for _, child := range part {
			finish(child)
		}
	}
}

func finishMap(parent, values schema) {
	if isQuantity(values) {
		parent["additionalProperties"] = numberOrQuantity()
	}
	// The API server drops an entry without a value before any rule sees it, unless the value is nullable.
	if strings.Contains(fmt.Sprint(parent["x-kubernetes-validations"]), "null_type") {
		values["nullable"] = true
	}
}

func isQuantity(part schema) bool {
	pattern, _ := part["pattern"].(string)
	return strings.Contains(pattern, generatedQuantity)
}

// numberOrQuantity takes cpu: 0.5, as a pod does. A schema has no type for "a fraction or text", so this one
// has no type at all, and shuts out the others: booleans by name, lists and maps by bounds that none can meet.
// No rule can see an untyped value, so the name of the pattern's group has to say what is wanted.
func numberOrQuantity() schema {
	return schema{
		"x-kubernetes-preserve-unknown-fields": true,

		"pattern": "^(?<a_quantity_such_as_4_or_500m_or_16Gi>" + quantity + ")$",
		"minimum": 0,
		"maximum": 1e18,
		"not":     schema{"enum": []bool{true, false}},
		"allOf":   []schema{{"minItems": 1, "minProperties": 1}, {"maxItems": 0, "maxProperties": 0}},
	}
}
