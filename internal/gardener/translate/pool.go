package translate

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// translatePool translates what is the same on every cloud.
func translatePool(from extensionsv1alpha1.WorkerPool, path *field.Path) (v1alpha1.Pool, field.ErrorList) {
	pool := v1alpha1.Pool{
		Name:              from.Name,
		Zones:             slices.Clone(from.Zones),
		Minimum:           from.Minimum,
		Maximum:           from.Maximum,
		KubernetesVersion: ptr.Deref(from.KubernetesVersion, ""),
		UserDataSecretRef: &v1alpha1.UserDataReference{
			Name: v1alpha1.ObjectName(from.UserDataSecretRef.Name), Key: v1alpha1.SecretKey(from.UserDataSecretRef.Key),
		},
		PoolSettings: v1alpha1.PoolSettings{
			MachineType:    from.MachineType,
			Architecture:   ptr.Deref(from.Architecture, constants.ArchitectureAMD64),
			MachineImage:   v1alpha1.MachineImage{Name: from.MachineImage.Name, Version: from.MachineImage.Version},
			Labels:         v1alpha1.Labels{},
			Annotations:    maps.Clone(from.Annotations),
			Priority:       ptr.Deref(from.Priority, 0),
			MaxSurge:       new(atMostAll(from.MaxSurge)),
			MaxUnavailable: new(from.MaxUnavailable),
			// Gardener's contract is that a drain ends at machineDrainTimeout.
			Drain: v1alpha1.Drain{OnTimeout: v1alpha1.DrainForce},
			MachineDeployment: v1alpha1.MachineDeploymentSettings{
				Labels:       v1alpha1.Labels{constants.LabelWorkerPool: v1alpha1.LabelValue(from.Name)},
				Annotations:  autoscalerAnnotations(from.ClusterAutoscaler),
				ClassLabels:  imageLabels(from.MachineImage),
				SecretLabels: v1alpha1.Labels{constants.GardenerPurpose: constants.GardenPurposeMachineClass},
			},
		},
	}
	for key, value := range from.Labels {
		pool.Labels[key] = v1alpha1.LabelValue(value)
	}
	for _, taint := range from.Taints {
		pool.Taints = append(pool.Taints, v1alpha1.Taint{Key: taint.Key, Value: v1alpha1.LabelValue(taint.Value), Effect: taint.Effect})
	}
	if settings := from.MachineControllerManagerSettings; settings != nil {
		pool.ProgressDeadline = duration(settings.MachineCreationTimeout)
		pool.HealthTimeout = duration(settings.MachineHealthTimeout)
		pool.Drain.Timeout = duration(settings.MachineDrainTimeout)
		pool.Drain.MaxEvictRetries = settings.MaxEvictRetries
		pool.NodeConditions = sets.List(sets.New(settings.NodeConditions...))
		pool.KeepFailed = keepFailed(settings)
	}
	return pool, append(translateVolumes(from, &pool, path), unsupported(from, path)...)
}

// imageLabels are how Gardener tells, from a class, what its machines run.
func imageLabels(image extensionsv1alpha1.MachineImage) v1alpha1.Labels {
	if image.Name == "" || image.Version == "" {
		return nil
	}
	return v1alpha1.Labels{"operatingSystemName": v1alpha1.LabelValue(image.Name), "operatingSystemVersion": v1alpha1.LabelValue(strings.ReplaceAll(image.Version, "+", "_"))}
}

// keepFailed translates machine preservation. Its count is cut at the most that a pool of Furrow's keeps.
func keepFailed(settings *core.MachineControllerManagerSettings) *v1alpha1.KeepFailed {
	const mostKept, defaultTime = 10, 96 * time.Hour
	count := min(ptr.Deref(settings.AutoPreserveFailedMachineMax, 0), mostKept)
	if count == 0 && settings.MachinePreserveTimeout == nil {
		return nil
	}
	return &v1alpha1.KeepFailed{Count: &count, Time: v1alpha1.NewDuration(ptr.Deref(settings.MachinePreserveTimeout, metav1.Duration{Duration: defaultTime}).Duration)}
}

// unsupported returns an error for each setting of a pool that Gardener offers and Furrow does not.
func unsupported(from extensionsv1alpha1.WorkerPool, path *field.Path) (errs field.ErrorList) {
	if ptr.Deref(from.NodeAgentSecretName, "") == "" {
		errs = append(errs, field.Required(path.Child("nodeAgentSecretName"), "it says when the pool rolls"))
	}
	if strategy := ptr.Deref(from.UpdateStrategy, core.AutoRollingUpdate); strategy != core.AutoRollingUpdate {
		errs = append(errs, field.NotSupported(path.Child("updateStrategy"), string(strategy), []core.MachineUpdateStrategy{core.AutoRollingUpdate}))
	}
	const inPlace = "in-place updates are not supported"
	settings := ptr.Deref(from.MachineControllerManagerSettings, core.MachineControllerManagerSettings{})
	if settings.MachineInPlaceUpdateTimeout != nil {
		errs = append(errs, field.Forbidden(path.Child("machineControllerManager", "inPlaceUpdateTimeout"), inPlace))
	}
	if ptr.Deref(settings.DisableHealthTimeout, false) {
		errs = append(errs, field.Forbidden(path.Child("machineControllerManager", "disableHealthTimeout"), inPlace))
	}
	return errs
}

func translateVolumes(from extensionsv1alpha1.WorkerPool, pool *v1alpha1.Pool, path *field.Path) (errs field.ErrorList) {
	volume := func(size string, volumeType *string, encrypted *bool, path *field.Path) v1alpha1.Volume {
		quantity, err := resource.ParseQuantity(size)
		if err != nil {
			errs = append(errs, field.Invalid(path.Child("size"), size, "must be a size such as 50Gi"))
		}
		return v1alpha1.Volume{Type: ptr.Deref(volumeType, ""), Size: &quantity, Encrypted: encrypted}
	}
	if root := from.Volume; root != nil {
		pool.Volume = new(volume(root.Size, root.Type, root.Encrypted, path.Child("volume")))
	}
	for i, data := range from.DataVolumes {
		pool.DataVolumes = append(pool.DataVolumes, v1alpha1.DataVolume{
			Name: data.Name, Volume: volume(data.Size, data.Type, data.Encrypted, path.Child("dataVolumes").Index(i)),
		})
	}
	return errs
}

// atMostAll cuts a surge at 100%. Gardener allows more, but a roll never adds more machines than it replaces.
func atMostAll(surge intstr.IntOrString) intstr.IntOrString {
	if percent, err := strconv.Atoi(strings.TrimSuffix(surge.StrVal, "%")); err == nil && percent > 100 {
		return intstr.FromString("100%")
	}
	return surge
}

func duration(d *metav1.Duration) *v1alpha1.Duration {
	if d == nil {
		return nil
	}
	return v1alpha1.NewDuration(d.Duration)
}

func autoscalerAnnotations(options *extensionsv1alpha1.ClusterAutoscalerOptions) v1alpha1.Annotations {
	annotations := v1alpha1.Annotations{}
	if options == nil {
		return annotations
	}
	for key, value := range map[string]*string{
		extensionsv1alpha1.ScaleDownUtilizationThresholdAnnotation:    options.ScaleDownUtilizationThreshold,
		extensionsv1alpha1.ScaleDownGpuUtilizationThresholdAnnotation: options.ScaleDownGpuUtilizationThreshold,
		extensionsv1alpha1.ScaleDownUnneededTimeAnnotation:            (*string)(duration(options.ScaleDownUnneededTime)),
		extensionsv1alpha1.ScaleDownUnreadyTimeAnnotation:             (*string)(duration(options.ScaleDownUnreadyTime)),
		extensionsv1alpha1.MaxNodeProvisionTimeAnnotation:             (*string)(duration(options.MaxNodeProvisionTime)),
	} {
		if value != nil {
			annotations[key] = *value
		}
	}
	return annotations
}
