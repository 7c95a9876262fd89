package azure

// providerSpec is the part of the driver's format that Furrow writes and reads.
type providerSpec struct {
	Location      string            `json:"location"`
	ResourceGroup string            `json:"resourceGroup"`
	Cloud         cloudName         `json:"cloudConfiguration,omitzero"`
	Subnet        subnetInfo        `json:"subnetInfo"`
	Properties    properties        `json:"properties"`
	Tags          map[string]string `json:"tags"`
}

type cloudName struct {
	Name string `json:"name"`
}

type subnetInfo struct {
	Network       string `json:"vnetName"`
	ResourceGroup string `json:"vnetResourceGroup,omitempty"`
	Name          string `json:"subnetName"`
}

type properties struct {
	Hardware            hardwareProfile     `json:"hardwareProfile"`
	Zone                int                 `json:"zone,omitempty"`
	AvailabilitySet     subResource         `json:"availabilitySet,omitzero"`
	ScaleSet            subResource         `json:"virtualMachineScaleSet,omitzero"`
	CapacityReservation capacityReservation `json:"capacityReservation,omitzero"`
	Storage             storageProfile      `json:"storageProfile"`
	OS                  osProfile           `json:"osProfile"`
	Network             networkProfile      `json:"networkProfile,omitzero"`
	IdentityID          string              `json:"identityID,omitempty"`
	Security            securityProfile     `json:"securityProfile,omitzero"`
	Diagnostics         diagnosticsProfile  `json:"diagnosticsProfile,omitzero"`
}

type hardwareProfile struct {
	VMSize string `json:"vmSize"`
}

type subResource struct {
	ID string `json:"id"`
}

type capacityReservation struct {
	GroupID string `json:"capacityReservationGroupID"`
}

type storageProfile struct {
	Image          imageReference `json:"imageReference"`
	DiskController string         `json:"diskControllerType,omitempty"`
	OSDisk         osDisk         `json:"osDisk"`
	DataDisks      []dataDisk     `json:"dataDisks,omitempty"`
}

type imageReference struct {
	ID               string `json:"id,omitempty"`
	URN              string `json:"urn,omitempty"`
	CommunityGallery string `json:"communityGalleryImageID,omitempty"`
	SharedGallery    string `json:"sharedGalleryImageID,omitempty"`
	SkipAgreement    bool   `json:"skipMarketplaceAgreement,omitempty"`
}

type osDisk struct {
	CreateOption string      `json:"createOption"`
	SizeGB       int32       `json:"diskSizeGB"`
	Caching      string      `json:"caching"`
	Managed      managedDisk `json:"managedDisk"`
}

type managedDisk struct {
	Type     string       `json:"storageAccountType"`
	Security diskSecurity `json:"securityProfile,omitzero"`
}

type diskSecurity struct {
	EncryptionType string `json:"securityEncryptionType"`
}

type dataDisk struct {
	Name    string         `json:"name"`
	LUN     int            `json:"lun"`
	Type    string         `json:"storageAccountType"`
	SizeGB  int32          `json:"diskSizeGB"`
	Caching string         `json:"caching"`
	Image   imageReference `json:"imageRef,omitzero"`
}

type osProfile struct {
	AdminUsername string             `json:"adminUsername"`
	Linux         linuxConfiguration `json:"linuxConfiguration"`
}

type linuxConfiguration struct {
	DisablePasswords bool             `json:"disablePasswordAuthentication"`
	SSH              sshConfiguration `json:"ssh"`
}

type sshConfiguration struct {
	// Key is one object, in spite of its name in the driver's format.
	Key publicKey `json:"publicKeys"`
}

type publicKey struct {
	Path string `json:"path"`
	Data string `json:"keyData,omitempty"`
}

type networkProfile struct {
	Accelerated *bool `json:"acceleratedNetworking,omitempty"`
}

type securityProfile struct {
	Type string       `json:"securityType"`
	UEFI uefiSettings `json:"uefiSettings"`
}

type uefiSettings struct {
	VTPM       bool `json:"vtpmEnabled"`
	SecureBoot bool `json:"secureBootEnabled"`
}

type diagnosticsProfile struct {
	Enabled    bool   `json:"enabled"`
	StorageURI string `json:"storageURI,omitempty"`
}
