package gcp

// workerConfig is the providerConfig of a Worker.
type workerConfig struct {
	sharedConfig `json:",inline"`
}

// sharedConfig may stand in a Worker's providerConfig, for all pools, and in a
// pool's. The pool's win; labels, metadata and network tags are merged.
type sharedConfig struct {
	// Network is the name of a VPC network in the credentials' project. It or Subnetwork is required.
	Network string `json:"network,omitempty"`
	// Subnetwork is the name of a subnet in the Worker's region. It spans all zones.
	Subnetwork string `json:"subnetwork,omitempty"`
	// ExternalIP gives instances a public address. The default is false.
	ExternalIP *bool `json:"externalIP,omitempty"`
	// CanIPForward must be true for a pod network that uses routes. The default is false.
	CanIPForward *bool `json:"canIpForward,omitempty"`
	// AliasIPRange gives each instance a range of addresses for its pods.
	AliasIPRange *aliasIPRange `json:"aliasIPRange,omitempty"`
	// IPv6AccessType, INTERNAL or EXTERNAL, makes instances dual-stack. It needs AliasIPRange.
	IPv6AccessType string `json:"ipv6AccessType,omitempty"`
	// NetworkTags select firewall rules and routes.
	NetworkTags []string `json:"networkTags,omitempty"`
	// ServiceAccount is the identity of the instances. By default they have none.
	ServiceAccount *serviceAccount `json:"serviceAccount,omitempty"`
	// Labels are put on the instances and their disks.
	Labels map[string]string `json:"labels,omitempty"`
	// Metadata is put on the instances. block-project-ssh-keys is TRUE unless it is set here.
	Metadata map[string]string `json:"metadata,omitempty"`
	// DiskEncryption encrypts every persistent disk with a key of your own, in place of Google's.
	DiskEncryption *diskEncryption `json:"diskEncryption,omitempty"`
	// SecureBoot boots only signed software. The default is false.
	SecureBoot *bool `json:"secureBoot,omitempty"`
}

// poolConfig is the providerConfig of a pool.
type poolConfig struct {
	sharedConfig `json:",inline"`

	// Volume tunes the boot disk.
	Volume volumeOptions `json:"volume,omitzero"`
	// DataVolumes tune the pool's data volumes.
	DataVolumes []dataVolumeOptions `json:"dataVolumes,omitempty"`
	// DiskOrder names data volumes in the order in which they are attached. The others follow by name.
	DiskOrder []string `json:"diskOrder,omitempty"`
	// GPU attaches accelerators to an N1 type. Types such as A2 and G2 bring their own.
	GPU *gpuConfig `json:"gpu,omitempty"`
	// OnHostMaintenance is MIGRATE or TERMINATE. The default is TERMINATE for
	// Spot, GPUs, TPUs, bare metal and the other types that cannot migrate, and MIGRATE otherwise.
	OnHostMaintenance string `json:"onHostMaintenance,omitempty"`
	// MinCPUPlatform is the oldest CPU to run on, such as Intel Ice Lake.
	MinCPUPlatform string `json:"minCpuPlatform,omitempty"`
	// NestedVirtualization lets the instances run VMs.
	NestedVirtualization bool `json:"nestedVirtualization,omitempty"`
}

// aliasIPRange is a range of addresses that an instance gets beside its own.
type aliasIPRange struct {
	// Size is the range's length, such as /24.
	Size string `json:"size"`
	// SubnetworkRangeName is the subnet's secondary range to take it from. The default is the primary one.
	SubnetworkRangeName string `json:"subnetworkRangeName,omitempty"`
}

// serviceAccount is the identity of an instance.
type serviceAccount struct {
	// Email names the service account.
	Email string `json:"email"`
	// Scopes limit its tokens. The default is cloud-platform, which leaves that to its IAM roles.
	Scopes []string `json:"scopes,omitempty"`
}

// diskEncryption is a customer-managed encryption key.
type diskEncryption struct {
	// KMSKeyName is projects/P/locations/L/keyRings/R/cryptoKeys/K.
	KMSKeyName string `json:"kmsKeyName"`
	// KMSKeyServiceAccount uses the key. The default is the Compute Engine service agent.
	KMSKeyServiceAccount string `json:"kmsKeyServiceAccount,omitempty"`
}

// volumeOptions tune a persistent disk.
type volumeOptions struct {
	// ProvisionedIOPS is for pd-extreme and Hyperdisk.
	ProvisionedIOPS *int64 `json:"provisionedIops,omitempty"`
	// ProvisionedThroughput is in MiB/s, for Hyperdisk.
	ProvisionedThroughput *int64 `json:"provisionedThroughput,omitempty"`
	// StoragePool is a Hyperdisk pool, in a pool with one zone.
	StoragePool string `json:"storagePool,omitempty"`
}

// dataVolumeOptions tune one data volume.
type dataVolumeOptions struct {
	// Name is that of one of the pool's dataVolumes.
	Name          string `json:"name"`
	volumeOptions `json:",inline"`
	// SourceImage fills a persistent disk from an image.
	SourceImage string `json:"sourceImage,omitempty"`
	// Interface is NVME (the default) or SCSI, for the type local-ssd.
	Interface string `json:"interface,omitempty"`
}

// gpuConfig is a number of like accelerators.
type gpuConfig struct {
	// AcceleratorType is such as nvidia-tesla-t4.
	AcceleratorType string `json:"acceleratorType"`
	// Count is the number on each instance.
	Count int64 `json:"count"`
}
