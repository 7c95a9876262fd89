package provider

import (
	"strconv"
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/internal/size"
)

// gardenerPrefix starts the annotations in which a pool gives options to Gardener's autoscaler. They hold for this one too.
const gardenerPrefix = "autoscaler.gardener.cloud/"

// optionsFor sets every option in both of its forms. The autoscaler merges nothing, and before 1.35 crashes on a missing length of time.
func optionsFor(scaleDown v1alpha1.ScaleDown, pool *v1alpha1.Pool, defaults *protocol.Options) *protocol.Options {
	stated := pool.MachineDeployment.Annotations
	share := func(key string, fallback float64) float64 {
		if value, err := strconv.ParseFloat(stated[gardenerPrefix+key], 64); err == nil && value >= 0 && value <= 1 {
			return value
		}
		return fallback
	}
	length := func(key string, fallback time.Duration) (*protocol.Nanoseconds, *protocol.Seconds) {
		value := new(v1alpha1.Duration(stated[gardenerPrefix+key])).Or(fallback)
		return &protocol.Nanoseconds{Count: int64(value)}, &protocol.Seconds{Count: int64(value / time.Second), Nanoseconds: int32(value % time.Second)}
	}
	options := &protocol.Options{
		UtilizationThreshold:    share("scale-down-utilization-threshold", scaleDown.UtilizationThreshold.Or(defaults.GetUtilizationThreshold())),
		GpuUtilizationThreshold: share("scale-down-gpu-utilization-threshold", defaults.GetGpuUtilizationThreshold()),
		AllOrNothing:            defaults.GetAllOrNothing(), IgnoreDaemonSets: defaults.GetIgnoreDaemonSets(),
	}
	options.EarlyUnneededTime, options.UnneededTime = length("scale-down-unneeded-time",
		scaleDown.UnneededTime.Or(lengthOf(defaults.GetEarlyUnneededTime(), defaults.GetUnneededTime())))
	options.EarlyUnreadyTime, options.UnreadyTime = length("scale-down-unready-time", lengthOf(defaults.GetEarlyUnreadyTime(), defaults.GetUnreadyTime()))
	options.EarlyProvisionTime, options.ProvisionTime = length("max-node-provision-time",
		max(size.ProvisionTime(pool), lengthOf(defaults.GetEarlyProvisionTime(), defaults.GetProvisionTime())))
	return options
}

func lengthOf(early *protocol.Nanoseconds, late *protocol.Seconds) time.Duration {
	if late == nil {
		return time.Duration(early.GetCount())
	}
	return time.Duration(late.GetCount())*time.Second + time.Duration(late.GetNanoseconds())
}
