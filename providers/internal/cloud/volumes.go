package cloud

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	gibibyte = 1 << 30
	// largestGiB is the largest disk of AWS, GCP and Azure alike: 64 TiB.
	largestGiB = 64 << 10
	// defaultRootGiB leaves room for container images.
	defaultRootGiB = 50
)

// Disk is a volume with its defaults filled in.
type Disk struct {
	// Name is empty for the root volume.
	Name      string
	Type      string
	GiB       int32
	Encrypted bool
	Path      *field.Path
}

// Disks returns the root volume, then the data volumes in the pool's order.
func (p Pool[W, P]) Disks(defaultType string) []Disk {
	disk := func(name string, volume v1alpha1.Volume, path *field.Path) Disk {
		return Disk{name, cmp.Or(volume.Type, defaultType), wholeGiB(volume.Size), ptr.Deref(volume.Encrypted, true), path}
	}
	disks := []Disk{disk("", ptr.Deref(p.Volume, v1alpha1.Volume{}), p.Path.Child("volume"))}
	for i, volume := range p.DataVolumes {
		disks = append(disks, disk(volume.Name, volume.Volume, p.Path.Child("dataVolumes").Index(i)))
	}
	return disks
}

// wholeGiB rounds up, and returns 0 for a size that no disk has. It goes by way
// of a float because exact arithmetic on a quantity such as 1e999999999 never ends.
func wholeGiB(size *resource.Quantity) int32 {
	if size == nil {
		return defaultRootGiB
	}
	if gib := size.AsApproximateFloat64() / gibibyte; gib >= 1 && gib <= largestGiB {
		return int32(math.Ceil(gib))
	}
	return 0
}

// CheckSize refuses a size that no disk has, such as a number without its unit.
func (d Disk) CheckSize() field.ErrorList {
	if d.GiB == 0 {
		return field.ErrorList{field.Invalid(d.Path.Child("size"), field.OmitValueType{}, "must be between 1Gi and 64Ti, such as 50Gi")}
	}
	return nil
}

// Capacity returns what a root disk tells of a node's resources.
func (d Disk) Capacity() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(d.GiB)*gibibyte, resource.BinarySI)}
}

// CheckVolumeNames refuses settings, under providerConfig.dataVolumes, for a
// data volume that the pool lacks or that already has some.
func (p Pool[W, P]) CheckVolumeNames(names []string) (errs field.ErrorList) {
	seen := map[string]bool{}
	for i, name := range names {
		path := p.ConfigPath.Child("dataVolumes").Index(i).Child("name")
		switch {
		case !slices.ContainsFunc(p.DataVolumes, func(volume v1alpha1.DataVolume) bool { return volume.Name == name }):
			errs = append(errs, field.Invalid(path, name, "must name one of the pool's dataVolumes"))
		case seen[name]:
			errs = append(errs, field.Duplicate(path, name))
		}
		seen[name] = true
	}
	return errs
}

// DescribeDisks returns the text by which adoption compares volumes. The order of data volumes does not count.
func DescribeDisks(root string, data []string) string {
	return strings.Join(append([]string{root}, slices.Sorted(slices.Values(data))...), " + ")
}

// DescribeDisk returns one disk's part of that text.
func DescribeDisk(diskType string, gib int32) string {
	return strings.TrimSpace(fmt.Sprintf("%s %dGi", diskType, gib))
}

// DescribeType returns the text by which adoption compares machine types.
func DescribeType(machineType string, spot bool) string {
	if spot {
		return machineType + " (Spot)"
	}
	return machineType
}
