package azure

// workerConfig is the providerConfig of a Worker.
type workerConfig struct {
	sharedConfig `json:",inline"`

	// ResourceGroup holds the VMs, their disks and their network interfaces. Required.
	ResourceGroup string `json:"resourceGroup"`
	// VirtualNetwork holds the subnets. Required.
	VirtualNetwork virtualNetwork `json:"virtualNetwork"`
	// Cloud is AzurePublic (the default), AzureChina or AzureGovernment.
	Cloud string `json:"cloud,omitempty"`
}

// sharedConfig may stand in a Worker's providerConfig, for all pools, and in a
// pool's. The pool's win; tags are merged by key.
type sharedConfig struct {
	// Subnet is the name of the subnet for every zone that Subnets does not list.
	Subnet string `json:"subnet,omitempty"`
	// Subnets maps zones to the names of their own subnets.
	Subnets map[string]string `json:"subnets,omitempty"`
	// IdentityID is the resource ID of a user-assigned managed identity for the VMs.
	IdentityID string `json:"identityID,omitempty"`
	// AdminUsername is the account that Azure creates. The default is azureuser.
	AdminUsername string `json:"adminUsername,omitempty"`
	// SSHPublicKey may log in as that account. Without it, nobody can.
	SSHPublicKey string `json:"sshPublicKey,omitempty"`
	// AcceleratedNetworking needs a size and an image that support it. The default is false.
	AcceleratedNetworking *bool `json:"acceleratedNetworking,omitempty"`
	// BootDiagnostics keeps the serial log, in storage that Azure manages. The default is false.
	BootDiagnostics *bool `json:"bootDiagnostics,omitempty"`
	// BootDiagnosticsStorageURI is a storage account of your own for that log.
	BootDiagnosticsStorageURI string `json:"bootDiagnosticsStorageURI,omitempty"`
	// Tags are put on the VMs and their network interfaces.
	Tags map[string]string `json:"tags,omitempty"`
}

// poolConfig is the providerConfig of a pool.
type poolConfig struct {
	sharedConfig `json:",inline"`

	// AvailabilitySetID is the resource ID of an availability set. A pool without
	// zones needs it or ScaleSetID.
	AvailabilitySetID string `json:"availabilitySetID,omitempty"`
	// ScaleSetID is the resource ID of a scale set with flexible orchestration, for a pool without zones.
	ScaleSetID string `json:"scaleSetID,omitempty"`
	// CapacityReservationGroupID is the resource ID of reserved capacity.
	CapacityReservationGroupID string `json:"capacityReservationGroupID,omitempty"`
	// Volume tunes the OS disk.
	Volume volumeOptions `json:"volume,omitzero"`
	// DataVolumes tune the pool's data volumes.
	DataVolumes []dataVolumeOptions `json:"dataVolumes,omitempty"`
	// DiskControllerType is SCSI or NVMe. The default is Azure's choice.
	DiskControllerType string `json:"diskControllerType,omitempty"`
	// SecurityType is TrustedLaunch or ConfidentialVM. Both have a virtual TPM.
	SecurityType string `json:"securityType,omitempty"`
	// SecureBoot boots only signed software. It needs SecurityType, and is then true by default.
	SecureBoot *bool `json:"secureBoot,omitempty"`
	// SkipMarketplaceAgreement is for a marketplace image without a plan. Otherwise
	// the driver looks the plan up and accepts its terms.
	SkipMarketplaceAgreement bool `json:"skipMarketplaceAgreement,omitempty"`
}

// virtualNetwork names an Azure virtual network.
type virtualNetwork struct {
	// Name is the network's name.
	Name string `json:"name"`
	// ResourceGroup holds the network. The default is that of the VMs.
	ResourceGroup string `json:"resourceGroup,omitempty"`
}

// volumeOptions tune a managed disk.
type volumeOptions struct {
	// Caching is None (the default), ReadOnly or ReadWrite.
	Caching string `json:"caching,omitempty"`
}

// dataVolumeOptions tune one data volume.
type dataVolumeOptions struct {
	// Name is that of one of the pool's dataVolumes.
	Name          string `json:"name"`
	volumeOptions `json:",inline"`
	// SourceImage fills the disk from an image, named as in machineImage.id.
	SourceImage string `json:"sourceImage,omitempty"`
}
