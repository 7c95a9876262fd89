package aws

import (
	"cmp"
	"slices"
	"strconv"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// gardenerRollInputs returns what provider-aws adds to the hash of a pool.
func gardenerRollInputs(pool extensionsv1alpha1.WorkerPool, config gardenerPoolConfig) []string {
	return append(extension.VolumeInputs(pool), extension.ConfigInputs(pool, 34, chosenFields(config))...)
}

// changesMemoryEncryption reports an edit of amdSevSnp, which provider-aws hashes too. Format 1 left it
// out of the inputs, so adding it there would replace the machines of every pool that has it.
func changesMemoryEncryption(source providers.GardenerSource, pool extensionsv1alpha1.WorkerPool, config gardenerPoolConfig) bool {
	stored, found := extension.StoredConfig[poolConfig](source, pool.Name)
	return found && stored.CPUOptions.AMDSEVSNP != config.CPUOptions.AMDSEVSNP
}

// chosenFields leaves out the virtual capacity, amdSevSnp and the descriptions of interfaces.
func chosenFields(config gardenerPoolConfig) []string {
	fields := append(extension.CapacityInputs(config.NodeTemplate), number(config.Volume.IOPS), number(config.Volume.Throughput))
	for _, volume := range config.DataVolumes {
		fields = append(fields, volume.Name, number(volume.IOPS), number(volume.Throughput), volume.SnapshotID)
	}
	profile := ptr.Deref(config.IAMInstanceProfile, instanceProfile{})
	metadata := ptr.Deref(config.InstanceMetadataOptions, gardenerMetadataOptions{})
	reservation, placement := config.CapacityReservation, config.Placement
	fields = append(fields,
		profile.Name, profile.ARN, metadata.HTTPTokens, number(metadata.HTTPPutResponseHopLimit),
		number(config.CPUOptions.CoreCount), number(config.CPUOptions.ThreadsPerCore),
		reservation.Preference, reservation.ID, reservation.ResourceGroupARN, config.InstanceMarketOptions.MarketType,
	)
	for _, nic := range config.NetworkInterfaces {
		fields = append(fields, cmp.Or(nic.Type, "interface"), cmp.Or(number(nic.DeviceIndex), "0"), number(nic.NetworkCardIndex))
		if cards := nic.NetworkCardIndexRange; cards != nil {
			fields = append(fields, number(&cards.From), number(&cards.To))
		}
		fields = append(fields, nic.SubnetID)
	}
	fields = append(fields, placement.GroupID, placement.Tenancy, placement.HostID, number(placement.PartitionNumber), placement.Affinity)
	return slices.DeleteFunc(fields, func(field string) bool { return field == "" })
}

func number(value *int32) string {
	if value == nil {
		return ""
	}
	return strconv.Itoa(int(*value))
}
