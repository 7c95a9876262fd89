package actuator

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// maxObjectBytes is what etcd stores of one object by default.
	maxObjectBytes = 1536 << 10
	// statusBytes is room for the conditions and some blockers, and groupBytes for a group's entry in status, without its names.
	statusBytes, groupBytes = 64 << 10, 160
)

// mistakes finds what no new Worker should hold, and a pass lets stand: a stored Worker that runs with it keeps running.
func mistakes(worker *v1alpha1.Worker) field.ErrorList {
	spec := field.NewPath("spec")
	faults := append(checkRoom(worker, spec), checkConfig(worker.Spec.ProviderConfig, spec)...)
	for i := range worker.Spec.Pools {
		pool, path := &worker.Spec.Pools[i], spec.Child("pools").Index(i)
		faults = append(faults, checkConfig(pool.ProviderConfig, path)...)
		if size := validate.EncodedSize(pool.Annotations); size > validate.MaxEncodedAnnotations {
			faults = append(faults, field.Invalid(path.Child("annotations"), field.OmitValueType{}, fmt.Sprintf(
				"may not be more than %d bytes as JSON, and are %d: there, each of <, > and & takes 6 bytes", validate.MaxEncodedAnnotations, size)))
		}
	}
	return faults
}

// checkRoom sees that the status fits beside the spec.
func checkRoom(worker *v1alpha1.Worker, path *field.Path) field.ErrorList {
	room := maxObjectBytes - statusBytes
	for _, pool := range worker.Spec.Pools {
		zones := pool.Zones
		if len(zones) == 0 {
			zones = []string{""}
		}
		for _, zone := range zones {
			// The pool and the zone stand in fields of their own, and in the MachineDeployment's name.
			room -= (1 + len(pool.Fallbacks)) * (groupBytes + len(pool.Name) + len(zone) + min(len(worker.Name+pool.Name+zone), 51))
		}
	}
	if size := validate.EncodedSize(&worker.Spec); size > room {
		return field.ErrorList{field.Forbidden(path, fmt.Sprintf(
			"is too large: etcd stores 1.5 MiB of a Worker, of which its status leaves %d KiB: move settings that pools share into spec.providerConfig", room>>10))}
	}
	return nil
}

func checkConfig(config *runtime.RawExtension, parent *field.Path) field.ErrorList {
	var value any
	if config == nil || len(config.Raw) > v1alpha1.MaxProviderConfigBytes || json.Unmarshal(config.Raw, &value) != nil {
		return nil // Other checks refuse these.
	}
	return checkConfigValue(value, "", parent.Child("providerConfig"))
}

// checkConfigValue looks for the slips in a providerConfig that no backend can tell from an intent. Name is the value's key.
func checkConfigValue(value any, name string, path *field.Path) (faults field.ErrorList) {
	switch value := value.(type) {
	case string:
		if strings.TrimFunc(value, isInvisible) != value {
			faults = append(faults, field.Invalid(path, field.OmitValueType{}, "starts or ends with an invisible character, such as a no-break space: type it again"))
		}
	case []any:
		for i, item := range value {
			faults = append(faults, checkConfigValue(item, "", path.Index(i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// Elsewhere a key without a value is a setting that is left unset.
			if value[key] == nil && slices.Contains([]string{"tags", "labels", "metadata"}, name) {
				faults = append(faults, field.Required(path.Key(key), `put a value after a colon and a space, or write "" for an empty one`))
			}
			faults = slices.Concat(faults, checkConfigValue(key, "", path.Key(key)), checkConfigValue(value[key], key, path.Child(key)))
		}
	}
	return faults
}

func isInvisible(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.Z, unicode.Cf) }

// spellOut escapes the user's keys in faults. kubectl prints a refusal as it is, so a line break in a key would start a line.
func spellOut(faults field.ErrorList) field.ErrorList {
	escape := func(text string) string {
		var out strings.Builder
		for _, r := range text {
			if unicode.IsPrint(r) {
				out.WriteRune(r)
			} else {
				out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
			}
		}
		return out.String()
	}
	for _, fault := range faults {
		fault.Field, fault.Detail = escape(fault.Field), escape(fault.Detail)
		if text, isText := fault.BadValue.(string); isText && escape(text) != text {
			fault.BadValue = escape(text)
		}
	}
	return faults
}
