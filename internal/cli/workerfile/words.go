package workerfile

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/internal/input"
)

const quantityAdvice = "must be a number, with a unit such as m, Gi or G or with none"

// patternAdvice words the schema's patterns, each known by a part of it. The first that fits counts.
var patternAdvice = []struct{ part, advice string }{
	{"a_quantity", quantityAdvice},
	{"KMGTPE", "must be a size such as 50Gi or 50G"},
	{"%", "must be a count without quotes, such as 2, or a percentage of at most 100%"},
	{"v?[0-9]", `must be a version such as "1.34.3"`},
	{"*?,/", `must be five cron fields, such as "0 22 * * MON-FRI"`},
	{"-+_/", "must be a time zone such as Europe/Berlin"},
	{"system:bootstrappers", "must be a group such as system:bootstrappers:kubeadm:default-node-token"},
	{"/", "must be a key such as example.com/tier"},
	{"A-Z", "must consist of letters, digits, dashes, dots and underscores, and start and end with a letter or digit"},
	{`\.`, "must consist of lower-case letters, digits, dashes and dots, and start and end with a letter or digit"},
	{"a-z", "must consist of lower-case letters, digits and dashes, and start and end with a letter or digit"},
}

// mistyped finds the values that the server would refuse with a type or a pattern, and says how to write them.
func mistyped(value any, structure *schema.Structural, path *field.Path) (faults field.ErrorList) {
	if advice := adviceFor(value, structure); advice != "" {
		if text, isText := value.(string); isText {
			return field.ErrorList{field.Invalid(path, text, advice)}
		}
		// A number is no longer what was typed: 1.30 has become 1.3.
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, advice)}
	}
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && structure.Items != nil; i++ {
			faults = append(faults, mistyped(value[i], structure.Items, path.Index(i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if property, known := structure.Properties[key]; known {
				faults = append(faults, mistyped(value[key], &property, path.Child(key))...)
			} else if others := structure.AdditionalProperties; others != nil && others.Structural != nil {
				faults = append(faults, mistyped(value[key], others.Structural, path.Key(key))...)
			}
		}
	}
	return faults
}

// adviceFor returns how to write a value, or nothing if its type and its form are right.
func adviceFor(value any, structure *schema.Structural) string {
	found := typeOf(value)
	bare := found == "integer" || found == "number" || found == "boolean"
	switch {
	case value == nil && structure.Type == "string":
		return `has no value: put one after a colon and a space, or write "" for an empty one`
	case value == nil:
		return "is empty"
	case found == "string" && (structure.Type == "string" || structure.Type == ""):
		return adviceOnPattern(value, structure)
	case found == structure.Type, found == "integer" && structure.Type == "":
		return ""
	case structure.XIntOrString:
		return adviceOnPattern("", structure)
	case structure.Type == "" && found == "number":
		return ""
	case structure.Type == "":
		return quantityAdvice
	case bare && slices.ContainsFunc(structure.XValidations, isAboutTime):
		return "must be a length of time with a unit, such as 0s, 90s, 1h30m or 30d"
	default:
		return input.Advice(structure.Type, bare)
	}
}

func isAboutTime(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Message, "length of time")
}

func adviceOnPattern(value any, structure *schema.Structural) string {
	if structure.ValueValidation == nil {
		return ""
	}
	pattern := structure.ValueValidation.Pattern
	if text, _ := value.(string); compiled(pattern).MatchString(text) {
		return ""
	}
	for _, known := range patternAdvice {
		if strings.Contains(pattern, known.part) {
			return known.advice
		}
	}
	return "" // The server's own validator words it.
}

// patterns holds the compiled patterns by their text.
var patterns sync.Map

func compiled(pattern string) *regexp.Regexp {
	known, ok := patterns.Load(pattern)
	if !ok {
		known, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return known.(*regexp.Regexp)
}

// typeOf names a decoded value's type as a schema does.
func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	case []any:
		return "array"
	default:
		return "object"
	}
}
