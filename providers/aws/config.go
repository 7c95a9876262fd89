package aws

// workerConfig is the providerConfig of a Worker.
type workerConfig struct {
	sharedConfig `json:",inline"`

	// InterruptionQueue is the name of an SQS queue, in the Worker's region and
	// in the account of its keys, to which EventBridge sends EC2's notices.
	InterruptionQueue string `json:"interruptionQueue,omitempty"`
}

// sharedConfig may stand in a Worker's providerConfig, for all pools, and in a
// pool's. The pool's win; subnets, tags and metadata options are merged by key.
type sharedConfig struct {
	// Subnets maps each zone to the ID of its subnet.
	Subnets map[string]string `json:"subnets,omitempty"`
	// SecurityGroupIDs are put on every network interface. Required.
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`
	// IAMInstanceProfile is the identity of the instances. Required.
	IAMInstanceProfile *instanceProfile `json:"iamInstanceProfile,omitempty"`
	// KeyName is an EC2 key pair, for SSH.
	KeyName string `json:"keyName,omitempty"`
	// Tags are put on the instances, their volumes and their network interfaces.
	Tags map[string]string `json:"tags,omitempty"`
	// AssociatePublicIPAddress gives instances a public address. The default is
	// false, whatever the subnet says.
	AssociatePublicIPAddress *bool `json:"associatePublicIPAddress,omitempty"`
	// SourceDestCheck must be false for a pod network that routes without a tunnel. The default is true.
	SourceDestCheck *bool `json:"sourceDestCheck,omitempty"`
	// IPv6AddressCount is the number of IPv6 addresses on the primary interface.
	IPv6AddressCount *int32 `json:"ipv6AddressCount,omitempty"`
	// IPv6PrefixCount is the number of IPv6 prefixes on the primary interface.
	IPv6PrefixCount *int32 `json:"ipv6PrefixCount,omitempty"`
	// InstanceMetadataOptions guard the instance metadata service.
	InstanceMetadataOptions metadataOptions `json:"instanceMetadataOptions,omitzero"`
}

// poolConfig is the providerConfig of a pool.
type poolConfig struct {
	sharedConfig `json:",inline"`

	// Volume tunes the root volume.
	Volume volumeOptions `json:"volume,omitzero"`
	// DataVolumes tune the pool's data volumes.
	DataVolumes []dataVolumeOptions `json:"dataVolumes,omitempty"`
	// SpotMaxPrice is the most to pay for a Spot instance, in US dollars an
	// hour, such as "0.12". The default is the on-demand price.
	SpotMaxPrice string `json:"spotMaxPrice,omitempty"`
	// CPUOptions set cores, threads and memory encryption.
	CPUOptions cpuOptions `json:"cpuOptions,omitzero"`
	// CapacityReservation steers the pool's OnDemand instances to reserved capacity.
	CapacityReservation reservationConfig `json:"capacityReservation,omitzero"`
	// InstanceMarketOptions buy from a market other than on-demand and Spot.
	InstanceMarketOptions marketOptions `json:"instanceMarketOptions,omitzero"`
	// Placement sets a placement group or the tenancy.
	Placement placementConfig `json:"placement,omitzero"`
	// NetworkInterfaces replace the one interface that instances have by
	// default. The first is the primary.
	NetworkInterfaces []networkInterface `json:"networkInterfaces,omitempty"`
}

// instanceProfile is an IAM instance profile, by exactly one of its name and its ARN.
type instanceProfile struct {
	Name string `json:"name,omitempty"`
	ARN  string `json:"arn,omitempty"`
}

// metadataOptions guard the instance metadata service.
type metadataOptions struct {
	// HTTPTokens is required (IMDSv2 only, the default) or optional.
	HTTPTokens string `json:"httpTokens,omitempty"`
	// HTTPPutResponseHopLimit is 1 by default, which keeps pods outside the
	// host's network from the instance's role and user data. 2 lets them in.
	HTTPPutResponseHopLimit *int32 `json:"httpPutResponseHopLimit,omitempty"`
	// HTTPProtocolIPv6 is enabled or disabled.
	HTTPProtocolIPv6 string `json:"httpProtocolIpv6,omitempty"`
}

// volumeOptions set the speed of an EBS volume.
type volumeOptions struct {
	// IOPS is required for io1, and optional for gp3.
	IOPS *int32 `json:"iops,omitempty"`
	// Throughput is in MiB/s, for gp3.
	Throughput *int32 `json:"throughput,omitempty"`
}

// dataVolumeOptions tune one data volume.
type dataVolumeOptions struct {
	// Name is that of one of the pool's dataVolumes.
	Name          string `json:"name"`
	volumeOptions `json:",inline"`
	// SnapshotID fills the volume from a snapshot.
	SnapshotID string `json:"snapshotID,omitempty"`
}

// cpuOptions set cores, threads and memory encryption.
type cpuOptions struct {
	// CoreCount is the number of cores. It needs ThreadsPerCore.
	CoreCount *int32 `json:"coreCount,omitempty"`
	// ThreadsPerCore is 1 or 2. It needs CoreCount.
	ThreadsPerCore *int32 `json:"threadsPerCore,omitempty"`
	// AMDSEVSNP is enabled or disabled.
	AMDSEVSNP string `json:"amdSevSnp,omitempty"`
}

// reservationConfig steers instances to reserved capacity, by one of its fields.
type reservationConfig struct {
	// Preference is open, none or capacity-reservations-only.
	Preference string `json:"capacityReservationPreference,omitempty"`
	// ID is one reservation.
	ID string `json:"capacityReservationId,omitempty"`
	// ResourceGroupARN is a group of reservations.
	ResourceGroupARN string `json:"capacityReservationResourceGroupArn,omitempty"`
}

// marketOptions name a market other than on-demand and Spot.
type marketOptions struct {
	// MarketType is capacity-block or interruptible-capacity-reservation. For
	// Spot, set the pool's capacityType.
	MarketType string `json:"marketType,omitempty"`
}

// placementConfig says on which hardware instances run.
type placementConfig struct {
	// GroupID is a placement group.
	GroupID string `json:"groupId,omitempty"`
	// PartitionNumber is a partition of that group.
	PartitionNumber *int32 `json:"partitionNumber,omitempty"`
	// Tenancy is default, dedicated or host.
	Tenancy string `json:"tenancy,omitempty"`
	// HostID is a Dedicated Host, for the tenancy host.
	HostID string `json:"hostId,omitempty"`
	// Affinity is default or host.
	Affinity string `json:"affinity,omitempty"`
}

// networkInterface is one network interface of an instance.
type networkInterface struct {
	// Type is interface (the default), efa or efa-only.
	Type string `json:"type,omitempty"`
	// NetworkCardIndex is the network card. The default is 0.
	NetworkCardIndex *int32 `json:"networkCardIndex,omitempty"`
	// DeviceIndex is the place on that card. The default is the place in the list.
	DeviceIndex *int32 `json:"deviceIndex,omitempty"`
	// SubnetID replaces the zone's subnet, in a pool with one zone.
	SubnetID string `json:"subnetID,omitempty"`
	// Description is shown by EC2.
	Description string `json:"description,omitempty"`
}
