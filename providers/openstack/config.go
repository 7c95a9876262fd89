package openstack

// workerConfig is the providerConfig of a Worker.
type workerConfig struct {
	sharedConfig `json:",inline"`

	// PodNetworkCIDR is the cluster's pod range, which the driver allows on each
	// server's port. Required.
	PodNetworkCIDR string `json:"podNetworkCIDR"`
}

// sharedConfig may stand in a Worker's providerConfig, for all pools, and in a
// pool's. The pool's win; tags are merged by key. A pool that names a network
// takes none of the Worker's networks and subnets.
type sharedConfig struct {
	// NetworkID is the servers' one network. It or Networks is required.
	NetworkID string `json:"networkID,omitempty"`
	// SubnetIDs are the subnets of that network in which each server gets an address. The default is Neutron's choice.
	SubnetIDs []string `json:"subnetIDs,omitempty"`
	// Subnets maps zones to the ID of a subnet of their own, in place of SubnetIDs.
	Subnets map[string]string `json:"subnets,omitempty"`
	// Networks attach each server to several networks, in place of NetworkID.
	Networks []networkConfig `json:"networks,omitempty"`
	// SecurityGroups are names of security groups.
	SecurityGroups []string `json:"securityGroups,omitempty"`
	// KeyName is a Nova key pair. The driver requires one.
	KeyName string `json:"keyName,omitempty"`
	// UseConfigDrive hands over user data on a drive, for a cloud without a metadata service.
	UseConfigDrive *bool `json:"useConfigDrive,omitempty"`
	// MorePodNetworkCIDRs are further pod ranges, as a dual-stack cluster has.
	MorePodNetworkCIDRs []string `json:"morePodNetworkCIDRs,omitempty"`
	// RootDiskAvailabilityZone is Cinder's zone for a root volume with a type, where that is not the server's.
	RootDiskAvailabilityZone *string `json:"rootDiskAvailabilityZone,omitempty"`
	// Manila also gives Nodes the label by which Manila's shares select a zone.
	Manila *bool `json:"manila,omitempty"`
	// Tags become the servers' metadata.
	Tags map[string]string `json:"tags,omitempty"`
}

// poolConfig is the providerConfig of a pool.
type poolConfig struct {
	sharedConfig `json:",inline"`

	// ServerGroupID is a server group, for anti-affinity.
	ServerGroupID string `json:"serverGroupID,omitempty"`
	// ServerGroupPolicy notes that group's policy. It has no effect on the servers.
	ServerGroupPolicy string `json:"serverGroupPolicy,omitempty"`
}

// networkConfig is a Neutron network, by exactly one of its ID and its name.
type networkConfig struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// PodNetwork allows the pod range on the server's port in this network.
	PodNetwork bool `json:"podNetwork,omitempty"`
}
