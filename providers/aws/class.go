package aws

import (
	"cmp"
	"encoding/json"
	"errors"

	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

const (
	defaultVolumeType = "gp3"
	// rootDevice stands for the AMI's root device, whose name the driver looks up.
	rootDevice = "/root"
	// csiZoneLabel is what EBS volumes select nodes by. An autoscaler has to see it before a node exists.
	csiZoneLabel = "topology.ebs.csi.aws.com/zone"
)

// providerSpec is the part of the driver's format that Furrow writes and reads.
type providerSpec struct {
	Region              string            `json:"region"`
	MachineType         string            `json:"machineType"`
	AMI                 string            `json:"ami"`
	IAM                 instanceProfile   `json:"iam"`
	KeyName             string            `json:"keyName,omitempty"`
	BlockDevices        []blockDevice     `json:"blockDevices"`
	NetworkInterfaces   []interfaceSpec   `json:"networkInterfaces"`
	SourceDestCheck     *bool             `json:"srcAndDstChecksEnabled,omitempty"`
	MetadataOptions     metadataOptions   `json:"instanceMetadataOptions"`
	CPUOptions          cpuOptions        `json:"cpuOptions,omitzero"`
	CapacityReservation reservationConfig `json:"capacityReservation,omitzero"`
	MarketOptions       marketOptions     `json:"instanceMarketOptions,omitzero"`
	Placement           placementConfig   `json:"placement,omitzero"`
	// SpotPrice asks for Spot whenever it is present, even if it is empty.
	SpotPrice *string           `json:"spotPrice,omitempty"`
	Tags      map[string]string `json:"tags"`
}

type blockDevice struct {
	DeviceName string  `json:"deviceName"`
	EBS        ebsSpec `json:"ebs"`
}

type ebsSpec struct {
	VolumeType          string `json:"volumeType"`
	VolumeSize          int32  `json:"volumeSize"`
	Encrypted           bool   `json:"encrypted"`
	DeleteOnTermination bool   `json:"deleteOnTermination"`
	volumeOptions       `json:",inline"`
	SnapshotID          string `json:"snapshotID,omitempty"`
}

type interfaceSpec struct {
	SubnetID         string   `json:"subnetID"`
	SecurityGroupIDs []string `json:"securityGroupIDs"`
	PublicAddress    *bool    `json:"associatePublicIPAddress,omitempty"`
	IPv6AddressCount *int32   `json:"ipv6AddressCount,omitempty"`
	IPv6PrefixCount  *int32   `json:"ipv6PrefixCount,omitempty"`
	InterfaceType    string   `json:"interfaceType,omitempty"`
	NetworkCardIndex *int32   `json:"networkCardIndex,omitempty"`
	DeviceIndex      *int32   `json:"deviceIndex,omitempty"`
	Description      string   `json:"description,omitempty"`
}

// Describe implements providers.Backend.
func (Backend) Describe(request providers.Request) (providers.Class, error) {
	pool, err := rules.Read(request)
	if err != nil {
		return providers.Class{}, err
	}
	settings, disks := settingsOf(pool), pool.Disks(defaultVolumeType)
	spec := providerSpec{
		Region:            request.Region,
		MachineType:       pool.MachineType,
		AMI:               pool.MachineImage.ID,
		IAM:               *settings.IAMInstanceProfile,
		KeyName:           settings.KeyName,
		BlockDevices:      blockDevices(disks, pool.Config),
		NetworkInterfaces: interfaces(settings, pool.Config.NetworkInterfaces, request.Zone),
		SourceDestCheck:   settings.SourceDestCheck,
		MetadataOptions:   settings.InstanceMetadataOptions,
		CPUOptions:        pool.Config.CPUOptions,
		Placement:         pool.Config.Placement,
		Tags:              tagging.WithOwner(settings.Tags, request),
	}
	if pool.CapacityType == v1alpha1.CapacitySpot {
		spec.SpotPrice = &pool.Config.SpotMaxPrice
	} else {
		spec.CapacityReservation, spec.MarketOptions = pool.Config.CapacityReservation, pool.Config.InstanceMarketOptions
	}
	raw, err := json.Marshal(spec)
	return providers.Class{
		Provider:     "AWS",
		ProviderSpec: raw,
		Capacity:     disks[0].Capacity(),
		NodeLabels:   map[string]string{csiZoneLabel: request.Zone},
	}, err
}

// settingsOf lays a pool's settings over the Worker's, and both over the defaults.
func settingsOf(pool configuredPool) sharedConfig {
	own, shared := pool.Config.sharedConfig, pool.Worker.sharedConfig
	ownMetadata, sharedMetadata := own.InstanceMetadataOptions, shared.InstanceMetadataOptions
	return sharedConfig{
		Subnets:                  cloud.Merge(shared.Subnets, own.Subnets),
		SecurityGroupIDs:         cloud.Override(shared.SecurityGroupIDs, own.SecurityGroupIDs),
		IAMInstanceProfile:       cmp.Or(own.IAMInstanceProfile, shared.IAMInstanceProfile),
		KeyName:                  cmp.Or(own.KeyName, shared.KeyName),
		Tags:                     cloud.Merge(shared.Tags, own.Tags),
		AssociatePublicIPAddress: cmp.Or(own.AssociatePublicIPAddress, shared.AssociatePublicIPAddress, new(false)),
		SourceDestCheck:          cmp.Or(own.SourceDestCheck, shared.SourceDestCheck),
		IPv6AddressCount:         cmp.Or(own.IPv6AddressCount, shared.IPv6AddressCount),
		IPv6PrefixCount:          cmp.Or(own.IPv6PrefixCount, shared.IPv6PrefixCount),
		InstanceMetadataOptions: metadataOptions{
			HTTPTokens:              cmp.Or(ownMetadata.HTTPTokens, sharedMetadata.HTTPTokens, "required"),
			HTTPPutResponseHopLimit: cmp.Or(ownMetadata.HTTPPutResponseHopLimit, sharedMetadata.HTTPPutResponseHopLimit, new(int32(1))),
			HTTPProtocolIPv6:        cmp.Or(ownMetadata.HTTPProtocolIPv6, sharedMetadata.HTTPProtocolIPv6),
		},
	}
}

func blockDevices(disks []cloud.Disk, config poolConfig) []blockDevice {
	devices := make([]blockDevice, len(disks))
	for i, disk := range disks {
		name := rootDevice
		if i > 0 {
			name = "/dev/sd" + string(rune('f'+i-1))
		}
		options, _ := config.optionsOf(disk)
		devices[i] = blockDevice{name, ebsSpec{
			VolumeType:          disk.Type,
			VolumeSize:          disk.GiB,
			Encrypted:           disk.Encrypted,
			DeleteOnTermination: true,
			volumeOptions:       options.volumeOptions,
			SnapshotID:          options.SnapshotID,
		}}
	}
	return devices
}

// optionsOf returns a disk's options, and their place in dataVolumes or -1.
func (c poolConfig) optionsOf(disk cloud.Disk) (dataVolumeOptions, int) {
	if disk.Name == "" {
		return dataVolumeOptions{volumeOptions: c.Volume}, -1
	}
	for i, options := range c.DataVolumes {
		if options.Name == disk.Name {
			return options, i
		}
	}
	return dataVolumeOptions{}, -1
}

func interfaces(settings sharedConfig, wanted []networkInterface, zone string) []interfaceSpec {
	wanted = cloud.Override([]networkInterface{{}}, wanted)
	specs := make([]interfaceSpec, len(wanted))
	for i, nic := range wanted {
		specs[i] = interfaceSpec{
			SubnetID:         cmp.Or(nic.SubnetID, settings.Subnets[zone]),
			SecurityGroupIDs: settings.SecurityGroupIDs,
			InterfaceType:    nic.Type,
			NetworkCardIndex: nic.NetworkCardIndex,
			DeviceIndex:      nic.DeviceIndex,
			Description:      nic.Description,
		}
	}
	primary := &specs[0]
	// To the driver, a count of zero still asks for a primary IPv6 address.
	if ptr.Deref(settings.IPv6AddressCount, 0) > 0 {
		primary.IPv6AddressCount = settings.IPv6AddressCount
	}
	if ptr.Deref(settings.IPv6PrefixCount, 0) > 0 {
		primary.IPv6PrefixCount = settings.IPv6PrefixCount
	}
	// With several interfaces, EC2 refuses the field and assigns no public address.
	if len(specs) == 1 {
		primary.PublicAddress = settings.AssociatePublicIPAddress
	}
	return specs
}

// ReadClass implements providers.ClassReader. A class names no zone, so its subnet stands for it.
func (Backend) ReadClass(raw json.RawMessage) (providers.ClassIdentity, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.ClassIdentity{}, err
	}
	if len(spec.NetworkInterfaces) == 0 {
		return providers.ClassIdentity{}, errors.New("providerSpec has no networkInterfaces")
	}
	var root string
	var data []string
	for _, device := range spec.BlockDevices {
		text := cloud.DescribeDisk(device.EBS.VolumeType, device.EBS.VolumeSize)
		if !device.EBS.Encrypted {
			text += " unencrypted"
		}
		if device.DeviceName == rootDevice || len(spec.BlockDevices) == 1 {
			root = text
		} else {
			data = append(data, text)
		}
	}
	market := spec.MarketOptions.MarketType
	return providers.ClassIdentity{
		MachineType: cloud.DescribeType(spec.MachineType, market == "spot" || market == "" && spec.SpotPrice != nil),
		Image:       spec.AMI,
		Volume:      cloud.DescribeDisks(root, data),
		Zone:        spec.NetworkInterfaces[0].SubnetID,
	}, nil
}
