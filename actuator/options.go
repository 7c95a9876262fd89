package actuator

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/providers"
)

// Validate finds the mistakes that would otherwise reach every Managed MCM at once.
func (o MachineControllerOptions) Validate(backends providers.Registry, path *field.Path) field.ErrorList {
	faults := validateImage(o.Image, path.Child("image"))
	drivers := map[string]providers.Driver{}
	for name, backend := range backends {
		if driver, ok := backend.(providers.Driver); ok {
			drivers[name] = driver
		}
	}
	types := slices.Sorted(maps.Keys(drivers))
	for _, name := range slices.Sorted(maps.Keys(o.DriverImages)) {
		at := path.Child("driverImages").Key(name)
		if drivers[name] == nil {
			faults = append(faults, field.NotSupported(at, name, types))
		}
		faults = append(faults, validateImage(o.DriverImages[name], at)...)
	}
	for _, name := range types {
		if found := mcm.CheckPatch(o.PodTemplatePatch, drivers[name], path.Child("podTemplatePatch")); len(found) > 0 {
			return append(faults, found...)
		}
	}
	return faults
}

func validateImage(image string, path *field.Path) field.ErrorList {
	if strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) || strings.Contains(image, "://") {
		return field.ErrorList{field.Invalid(path, image, "must be an image such as registry.example.com/name:tag")}
	}
	return nil
}
