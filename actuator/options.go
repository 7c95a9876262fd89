package actuator

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/autoscaler"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/providers"
)

// MachineControllerOptions shape the pods of Managed MCMs.
type MachineControllerOptions struct {
	// Image replaces the pinned image of MCM.
	Image string `json:"image,omitempty"`
	// DriverImages replace the pinned images of the drivers, by backend type.
	DriverImages map[string]string `json:"driverImages,omitempty"`
	// PodTemplatePatch is a strategic merge patch for the pod template, whose
	// containers are machine-controller-manager and driver.
	PodTemplatePatch json.RawMessage `json:"podTemplatePatch,omitempty"`
}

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

// AutoscalerOptions shape the pods of Managed autoscalers.
type AutoscalerOptions struct {
	// Images replace the autoscaler's own, by the minor version of the cluster that the nodes join, such as "1.34".
	Images map[string]string `json:"images,omitempty"`
	// ServerImage replaces the image of this release of Furrow, from which the server runs.
	ServerImage string `json:"serverImage,omitempty"`
	// ExtraArgs follow Furrow's flags for the autoscaler, and so override them.
	ExtraArgs []string `json:"extraArgs,omitempty"`
	// PodTemplatePatch is a strategic merge patch for the pod template, whose containers are cluster-autoscaler and server.
	PodTemplatePatch json.RawMessage `json:"podTemplatePatch,omitempty"`
	// NoticeTaints are the keys of the taints that announce a machine's end. They come from the options for notices.
	NoticeTaints []string `json:"-"`
}

var minorVersion = regexp.MustCompile(`^1\.[1-9][0-9]+$`)

// Validate finds the mistakes that would otherwise reach every Managed autoscaler at once.
func (o AutoscalerOptions) Validate(path *field.Path) field.ErrorList {
	faults := validateImage(o.ServerImage, path.Child("serverImage"))
	for _, minor := range slices.Sorted(maps.Keys(o.Images)) {
		at := path.Child("images").Key(minor)
		if !minorVersion.MatchString(minor) {
			faults = append(faults, field.Invalid(at, minor, `must be a minor version in quotes, such as "1.30"`))
		}
		faults = append(faults, validateImage(o.Images[minor], at)...)
	}
	for i, arg := range o.ExtraArgs {
		if !strings.HasPrefix(arg, "--") {
			faults = append(faults, field.Invalid(path.Child("extraArgs").Index(i), field.OmitValueType{}, "must be a flag such as --scan-interval=20s"))
		}
	}
	return append(faults, autoscaler.CheckPatch(o.PodTemplatePatch, path.Child("podTemplatePatch"))...)
}

func validateImage(image string, path *field.Path) field.ErrorList {
	if strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) || strings.Contains(image, "://") {
		return field.ErrorList{field.Invalid(path, image, "must be an image such as registry.example.com/name:tag")}
	}
	return nil
}
