package extension

import (
	"cmp"
	"regexp"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var gigabytes = regexp.MustCompile(`^([0-9]{1,9})Gi?$`)

// ReadSize reads a size as the provider extensions do, which take the leading number
// for GiB whatever follows. Where that is far from what was written, it refuses.
func ReadSize(size string, into *v1alpha1.Volume, path *field.Path) field.ErrorList {
	match := gigabytes.FindStringSubmatch(size)
	if match == nil {
		return field.ErrorList{field.Invalid(path.Child("size"), size, "must be a whole number of Gi")}
	}
	into.Size = new(resource.MustParse(match[1] + "Gi"))
	return nil
}

// ReadSizes is ReadSize for all of a pool's volumes.
func ReadSizes(from extensionsv1alpha1.WorkerPool, pool *v1alpha1.Pool, path *field.Path) (errs field.ErrorList) {
	if from.Volume != nil {
		errs = ReadSize(from.Volume.Size, pool.Volume, path.Child("volume"))
	}
	for i, volume := range from.DataVolumes {
		errs = append(errs, ReadSize(volume.Size, &pool.DataVolumes[i].Volume, path.Child("dataVolumes").Index(i))...)
	}
	return errs
}

// IgnoreEncryption is for a cloud whose provider extension does not read that field of a volume.
func IgnoreEncryption(pool *v1alpha1.Pool) {
	if pool.Volume != nil {
		pool.Volume.Encrypted = nil
	}
	for i := range pool.DataVolumes {
		pool.DataVolumes[i].Encrypted = nil
	}
}

// VolumesByName returns a pool's data volumes in the order of their names.
func VolumesByName(pool extensionsv1alpha1.WorkerPool) []extensionsv1alpha1.DataVolume {
	return slices.SortedFunc(slices.Values(pool.DataVolumes), func(a, b extensionsv1alpha1.DataVolume) int { return cmp.Compare(a.Name, b.Name) })
}
