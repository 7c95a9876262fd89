package cloud

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Join makes one list of several.
func Join(lists ...field.ErrorList) field.ErrorList { return slices.Concat(lists...) }

// Require returns an error if missing is true.
func Require(missing bool, path *field.Path, why string) field.ErrorList {
	if missing {
		return field.ErrorList{field.Required(path, why)}
	}
	return nil
}

// RequireInEither is Require for a setting that the Worker may give for all of its pools.
func RequireInEither(missing bool, poolPath *field.Path) field.ErrorList {
	return Require(missing, poolPath, "set it here or in spec.providerConfig")
}

// Forbid returns an error if present is true.
func Forbid(present bool, path *field.Path, why string) field.ErrorList {
	if present {
		return field.ErrorList{field.Forbidden(path, why)}
	}
	return nil
}

// OneOf refuses a value that is set and is none of the allowed.
func OneOf(value string, path *field.Path, allowed ...string) field.ErrorList {
	if value != "" && !slices.Contains(allowed, value) {
		return field.ErrorList{field.NotSupported(path, value, allowed)}
	}
	return nil
}

// Between refuses a number that is set and is outside the bounds.
func Between[N int32 | int64](value *N, path *field.Path, least, most N) field.ErrorList {
	if value != nil && (*value < least || *value > most) {
		return field.ErrorList{field.Invalid(path, *value, fmt.Sprintf("must be between %d and %d", least, most))}
	}
	return nil
}

// Form is the shape of one of a cloud's names or IDs.
type Form struct {
	pattern *regexp.Regexp
	what    string
}

// NewForm returns the form of all text that the pattern matches in whole. What completes "must be".
func NewForm(pattern, what string) Form {
	return Form{regexp.MustCompile(`^(?:` + pattern + `)$`), what}
}

// Matches tells whether the value has the form.
func (f Form) Matches(value string) bool { return f.pattern.MatchString(value) }

// Check refuses a value that lacks the form.
func (f Form) Check(value string, path *field.Path) field.ErrorList {
	switch {
	case f.Matches(value):
		return nil
	case value == "":
		return field.ErrorList{field.Required(path, "must be "+f.what)}
	default:
		return field.ErrorList{field.Invalid(path, value, "must be "+f.what)}
	}
}

// IfSet is Check for an optional field.
func (f Form) IfSet(value string, path *field.Path) field.ErrorList {
	if value == "" {
		return nil
	}
	return f.Check(value, path)
}

// Each is Check for a list, which may not hold a value twice.
func (f Form) Each(values []string, path *field.Path) (errs field.ErrorList) {
	seen := map[string]bool{}
	for i, value := range values {
		errs = append(errs, f.Check(value, path.Index(i))...)
		if seen[value] {
			errs = append(errs, field.Duplicate(path.Index(i), value))
		}
		seen[value] = true
	}
	return errs
}

// Values is Check for the values of a map.
func (f Form) Values(values map[string]string, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		errs = append(errs, f.Check(values[key], path.Key(key))...)
	}
	return errs
}

// RequireZones refuses a pool without zones.
func (p Pool[W, P]) RequireZones() field.ErrorList {
	return Require(len(p.Zones) == 0, p.Path.Child("zones"), "the driver puts every machine in a zone")
}

// ForbidSpot refuses Spot, as the first choice and as a fallback.
func (p Pool[W, P]) ForbidSpot(why string) (errs field.ErrorList) {
	for _, choice := range p.Choices() {
		errs = append(errs, Forbid(choice.CapacityType == v1alpha1.CapacitySpot, choice.Path.Child("capacityType"), why)...)
	}
	return errs
}

// CheckArchitecture refuses the machine types that are known to be Arm in an
// amd64 pool. The default is easy to overlook, and the autoscaler would believe it.
func (p Pool[W, P]) CheckArchitecture(arm *regexp.Regexp) (errs field.ErrorList) {
	for _, choice := range p.Choices() {
		if p.Architecture != "arm64" && arm.MatchString(choice.MachineType) {
			errs = append(errs, field.Invalid(choice.Path.Child("machineType"), choice.MachineType,
				"is an Arm type, and needs the pool's architecture to be arm64"))
		}
	}
	return errs
}

// Merge returns the Worker's entries with the pool's laid over them.
func Merge(worker, pool map[string]string) map[string]string {
	merged := make(map[string]string, len(worker)+len(pool))
	maps.Copy(merged, worker)
	maps.Copy(merged, pool)
	return merged
}

// Override returns the pool's list if it has entries, else the Worker's.
func Override[T any](worker, pool []T) []T {
	if len(pool) > 0 {
		return pool
	}
	return worker
}
