package aws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// byFieldSince is the Kubernetes version from which provider-aws hashes chosen
// fields of a pool's providerConfig, and no longer all of it.
var byFieldSince = version.MajorMinor(1, 34)

// gardenerRollInputs returns what provider-aws adds to the hash of a pool.
func gardenerRollInputs(pool extensionsv1alpha1.WorkerPool, config gardenerPoolConfig) []string {
	inputs := extension.VolumeInputs(pool)
	if v, err := version.ParseGeneric(ptr.Deref(pool.KubernetesVersion, "")); err == nil && v.AtLeast(byFieldSince) {
		return append(inputs, chosenFields(config)...)
	}
	if pool.ProviderConfig == nil {
		return inputs
	}
	return append(inputs, wholeConfig(pool.ProviderConfig.Raw))
}

// wholeConfig returns a providerConfig by value, without the virtual capacity, which reaches Nodes in place.
// It does not go through gardenerPoolConfig, whose encoding a later release may change.
func wholeConfig(raw []byte) string {
	var config map[string]any
	_ = json.Unmarshal(raw, &config) // The strict reading has reported any error.
	if template, ok := config["nodeTemplate"].(map[string]any); ok {
		delete(template, "virtualCapacity")
		if capacity, _ := template["capacity"].(map[string]any); len(capacity) == 0 {
			delete(config, "nodeTemplate")
		}
	}
	encoded, _ := json.Marshal(config)
	return string(encoded)
}

// chosenFields leaves out the virtual capacity, cpuOptions.amdSevSnp and the descriptions of interfaces.
func chosenFields(config gardenerPoolConfig) []string {
	var fields []string
	if config.NodeTemplate != nil {
		for _, name := range slices.Sorted(maps.Keys(config.NodeTemplate.Capacity)) {
			fields = append(fields, fmt.Sprintf("%s=%d", name, new(config.NodeTemplate.Capacity[name]).Value()))
		}
	}
	fields = append(fields, number(config.Volume.IOPS), number(config.Volume.Throughput))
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
