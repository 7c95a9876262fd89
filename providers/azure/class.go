package azure

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

const (
	// defaultVolumeType works with every VM size, which premium disks do not.
	defaultVolumeType = "StandardSSD_LRS"
	// csiZoneLabel is what managed disks select nodes by. An autoscaler has to see it before a node exists.
	csiZoneLabel = "topology.disk.csi.azure.com/zone"
)

// Describe implements providers.Backend.
func (Backend) Describe(request providers.Request) (providers.Class, error) {
	pool, err := rules.Read(request)
	if err != nil {
		return providers.Class{}, err
	}
	settings, network, disks := settingsOf(pool), pool.Worker.VirtualNetwork, pool.Disks(defaultVolumeType)
	zone := zoneNumber(request.Region, request.Zone)
	spec := providerSpec{
		Location:      request.Region,
		ResourceGroup: pool.Worker.ResourceGroup,
		Cloud:         cloudName{pool.Worker.Cloud},
		Subnet:        subnetInfo{network.Name, network.ResourceGroup, subnetOf(pool, zone)},
		Tags:          tagging.WithOwner(settings.Tags, request),
		Properties: properties{
			Hardware:            hardwareProfile{pool.MachineType},
			Zone:                zone,
			AvailabilitySet:     subResource{pool.Config.AvailabilitySetID},
			ScaleSet:            subResource{pool.Config.ScaleSetID},
			CapacityReservation: capacityReservation{pool.Config.CapacityReservationGroupID},
			Storage:             storageOf(pool, disks),
			OS:                  osOf(settings),
			Network:             networkProfile{settings.AcceleratedNetworking},
			IdentityID:          settings.IdentityID,
			Diagnostics:         diagnosticsProfile{ptr.Deref(settings.BootDiagnostics, false), settings.BootDiagnosticsStorageURI},
		},
	}
	if securityType := pool.Config.SecurityType; securityType != "" {
		spec.Properties.Security = securityProfile{securityType, uefiSettings{VTPM: true, SecureBoot: ptr.Deref(pool.Config.SecureBoot, true)}}
	}
	class := providers.Class{Provider: "Azure", Capacity: disks[0].Capacity()}
	if zone != 0 {
		class.NodeLabels = map[string]string{csiZoneLabel: strings.ToLower(request.Region) + "-" + strconv.Itoa(zone)}
	}
	class.ProviderSpec, err = json.Marshal(spec)
	return class, err
}

// zoneNumber reads a zone as Kubernetes names it (westeurope-2) or as Azure does (2). It returns 0 for anything else.
func zoneNumber(region, zone string) int {
	if digit := strings.TrimPrefix(zone, strings.ToLower(region)+"-"); len(digit) == 1 && digit[0] >= '1' && digit[0] <= '9' {
		return int(digit[0] - '0')
	}
	return 0
}

// subnetOf prefers the pool's setting to the Worker's, and then a zone's own subnet to the common one.
func subnetOf(pool configuredPool, zone int) string {
	pick := func(settings sharedConfig) string {
		if zone == 0 {
			return settings.Subnet
		}
		number := strconv.Itoa(zone)
		return cmp.Or(settings.Subnets[strings.ToLower(pool.Region)+"-"+number], settings.Subnets[number], settings.Subnet)
	}
	return cmp.Or(pick(pool.Config.sharedConfig), pick(pool.Worker.sharedConfig))
}

// settingsOf lays a pool's settings, all but the subnets, over the Worker's, and both over the defaults.
func settingsOf(pool configuredPool) sharedConfig {
	own, shared := pool.Config.sharedConfig, pool.Worker.sharedConfig
	return sharedConfig{
		IdentityID:                cmp.Or(own.IdentityID, shared.IdentityID),
		AdminUsername:             cmp.Or(own.AdminUsername, shared.AdminUsername, "azureuser"),
		SSHPublicKey:              cmp.Or(own.SSHPublicKey, shared.SSHPublicKey),
		AcceleratedNetworking:     cmp.Or(own.AcceleratedNetworking, shared.AcceleratedNetworking),
		BootDiagnostics:           cmp.Or(own.BootDiagnostics, shared.BootDiagnostics),
		BootDiagnosticsStorageURI: cmp.Or(own.BootDiagnosticsStorageURI, shared.BootDiagnosticsStorageURI),
		Tags:                      cloud.Merge(shared.Tags, own.Tags),
	}
}

func osOf(settings sharedConfig) osProfile {
	// Azure demands this path, also for the throwaway key that the driver makes if there is none.
	key := publicKey{"/home/" + settings.AdminUsername + "/.ssh/authorized_keys", strings.TrimSpace(settings.SSHPublicKey)}
	return osProfile{settings.AdminUsername, linuxConfiguration{DisablePasswords: true, SSH: sshConfiguration{key}}}
}

func storageOf(pool configuredPool, disks []cloud.Disk) storageProfile {
	storage := storageProfile{
		Image:          readImage(pool.MachineImage.ID),
		DiskController: pool.Config.DiskControllerType,
		OSDisk: osDisk{
			CreateOption: "FromImage",
			SizeGB:       disks[0].GiB,
			Caching:      cmp.Or(pool.Config.Volume.Caching, "None"),
			Managed:      managedDisk{Type: disks[0].Type},
		},
	}
	storage.Image.SkipAgreement = pool.Config.SkipMarketplaceAgreement
	if pool.Config.SecurityType == "ConfidentialVM" {
		storage.OSDisk.Managed.Security.EncryptionType = "VMGuestStateOnly"
	}
	for lun, disk := range disks[1:] {
		data := dataDisk{Name: disk.Name, LUN: lun, Type: disk.Type, SizeGB: disk.GiB, Caching: "None"}
		for _, options := range pool.Config.DataVolumes {
			if options.Name == disk.Name {
				data.Caching, data.Image = cmp.Or(options.Caching, data.Caching), readImage(options.SourceImage)
			}
		}
		storage.DataDisks = append(storage.DataDisks, data)
	}
	return storage
}

// readImage tells Azure's four kinds of image reference apart by their shape. It returns none for anything else.
func readImage(id string) imageReference {
	switch lower := strings.ToLower(id); {
	case strings.HasPrefix(lower, "/communitygalleries/"):
		return imageReference{CommunityGallery: id}
	case strings.HasPrefix(lower, "/sharedgalleries/"):
		return imageReference{SharedGallery: id}
	case strings.HasPrefix(lower, "/subscriptions/"):
		return imageReference{ID: id}
	case urnForm.Matches(id):
		return imageReference{URN: id}
	default:
		return imageReference{}
	}
}

// ReadClass implements providers.ClassReader. Azure's names ignore case, so the text is in lower case.
func (Backend) ReadClass(raw json.RawMessage) (providers.ClassIdentity, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.ClassIdentity{}, err
	}
	storage := spec.Properties.Storage
	var data []string
	for _, disk := range storage.DataDisks {
		data = append(data, cloud.DescribeDisk(strings.ToLower(disk.Type), disk.SizeGB))
	}
	identity := providers.ClassIdentity{
		MachineType: strings.ToLower(spec.Properties.Hardware.VMSize),
		Image:       strings.ToLower(cmp.Or(storage.Image.ID, storage.Image.CommunityGallery, storage.Image.SharedGallery, storage.Image.URN)),
		Volume:      cloud.DescribeDisks(cloud.DescribeDisk(strings.ToLower(storage.OSDisk.Managed.Type), storage.OSDisk.SizeGB), data),
	}
	if zone := spec.Properties.Zone; zone != 0 {
		identity.Zone = strconv.Itoa(zone)
	}
	return identity, nil
}
