package azure

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

type configuredPool = cloud.Pool[workerConfig, poolConfig]

var rules = cloud.Rules[workerConfig, poolConfig]{Worker: checkWorker, Pool: checkPool}

var tagging = cloud.Tagging{
	ClusterPrefix: "kubernetes.io-cluster-",
	RolePrefix:    "kubernetes.io-role-",
	Key:           cloud.NewForm(`[^<>%&\\?/\n]{1,512}`, `a key of 1 to 512 characters without < > % & \ ? /`),
	Value:         cloud.NewForm(`.{0,256}`, "a line of at most 256 characters"),
	Most:          48, // Azure allows 50 tags, of which MCM takes two.
}

var (
	// The driver writes a resource group's name into a query, so the form also keeps quotes out.
	groupForm = cloud.NewForm(`[\p{L}\p{N}_.()-]{1,90}`, "the name of a resource group")
	nameForm  = cloud.NewForm(`[\w.-]{1,80}`, "a name, not a resource ID")
	userForm  = cloud.NewForm(`[A-Za-z_][\w-]{0,31}`, "the name of a Linux account")
	keyForm   = cloud.NewForm(`ssh-(rsa|ed25519) [A-Za-z0-9+/=]+( .*)?\s*`, "one RSA or Ed25519 public key, as in authorized_keys")
	uriForm   = cloud.NewForm(`https?://\S+`, "the URL of a storage account's blob service")
	urnForm   = cloud.NewForm(`[^:\s]+(:[^:\s]+){3}`, "publisher:offer:sku:version")

	identityForm        = resourceForm("Microsoft.ManagedIdentity/userAssignedIdentities")
	availabilitySetForm = resourceForm("Microsoft.Compute/availabilitySets")
	scaleSetForm        = resourceForm("Microsoft.Compute/virtualMachineScaleSets")
	reservationForm     = resourceForm("Microsoft.Compute/capacityReservationGroups")

	// Arm sizes have a p after the number of cores: Standard_D4ps_v5.
	armSize      = regexp.MustCompile(`^Standard_[A-Z]+[0-9]+p`)
	cachingModes = []string{"None", "ReadOnly", "ReadWrite"}
	osDiskTypes  = []string{"Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS"}
)

func resourceForm(kind string) cloud.Form {
	return cloud.NewForm(`(?i)/subscriptions/[^/\s]+/resourceGroups/[^/\s]+/providers/`+regexp.QuoteMeta(kind)+`/[^/\s]+`,
		"a resource ID: /subscriptions/S/resourceGroups/G/providers/"+kind+"/NAME")
}

func checkWorker(config workerConfig, region string, path *field.Path) field.ErrorList {
	return cloud.Join(
		checkSettings(config.sharedConfig, region, path),
		groupForm.Check(config.ResourceGroup, path.Child("resourceGroup")),
		nameForm.Check(config.VirtualNetwork.Name, path.Child("virtualNetwork", "name")),
		groupForm.IfSet(config.VirtualNetwork.ResourceGroup, path.Child("virtualNetwork", "resourceGroup")),
		cloud.OneOf(config.Cloud, path.Child("cloud"), "AzurePublic", "AzureChina", "AzureGovernment"),
	)
}

func checkSettings(settings sharedConfig, region string, path *field.Path) field.ErrorList {
	errs := cloud.Join(
		nameForm.IfSet(settings.Subnet, path.Child("subnet")),
		nameForm.Values(settings.Subnets, path.Child("subnets")),
		identityForm.IfSet(settings.IdentityID, path.Child("identityID")),
		userForm.IfSet(settings.AdminUsername, path.Child("adminUsername")),
		uriForm.IfSet(settings.BootDiagnosticsStorageURI, path.Child("bootDiagnosticsStorageURI")),
		tagging.Check(settings.Tags, path.Child("tags")),
	)
	// A person may have pasted the private key here by mistake, so the error does not quote the value.
	for _, err := range keyForm.IfSet(settings.SSHPublicKey, path.Child("sshPublicKey")) {
		err.BadValue = field.OmitValueType{}
		errs = append(errs, err)
	}
	zones := slices.Sorted(maps.Keys(settings.Subnets))
	return append(errs, checkZones(region, zones, func(i int) *field.Path { return path.Child("subnets").Key(zones[i]) })...)
}

// checkZones refuses what is no zone of the region, and a zone under both of its names.
func checkZones(region string, zones []string, pathOf func(int) *field.Path) (errs field.ErrorList) {
	seen := map[int]bool{}
	for i, zone := range zones {
		number := zoneNumber(region, zone)
		if number == 0 {
			errs = append(errs, field.Invalid(pathOf(i), zone, "must be a zone of the region, such as "+strings.ToLower(region)+"-1 or 1"))
		} else if seen[number] {
			errs = append(errs, field.Duplicate(pathOf(i), zone))
		}
		seen[number] = true
	}
	return errs
}

func checkPool(pool configuredPool) field.ErrorList {
	config, path := pool.Config, pool.ConfigPath
	return cloud.Join(
		checkSettings(config.sharedConfig, pool.Region, path),
		checkMergedTags(settingsOf(pool).Tags, path.Child("tags")),
		pool.ForbidSpot("the Azure driver cannot create Spot VMs"),
		pool.CheckArchitecture(armSize),
		checkImage(pool.MachineImage.ID, pool.Path.Child("machineImage", "id")),
		cloud.Forbid(config.SkipMarketplaceAgreement && !urnForm.Matches(pool.MachineImage.ID), path.Child("skipMarketplaceAgreement"),
			"machineImage.id is no marketplace image"),
		checkPlacement(pool),
		checkSubnets(pool),
		checkVolumes(pool),
		reservationForm.IfSet(config.CapacityReservationGroupID, path.Child("capacityReservationGroupID")),
		cloud.OneOf(config.DiskControllerType, path.Child("diskControllerType"), "SCSI", "NVMe"),
		cloud.OneOf(config.SecurityType, path.Child("securityType"), "TrustedLaunch", "ConfidentialVM"),
		cloud.Forbid(config.SecureBoot != nil && config.SecurityType == "", path.Child("secureBoot"), "needs a securityType"),
	)
}

func checkMergedTags(tags map[string]string, path *field.Path) field.ErrorList {
	errs, seen := tagging.CheckCount(len(tags), path), map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		errs = append(errs, cloud.Forbid(seen[strings.ToLower(key)], path.Key(key), "differs from another tag only in case, which Azure ignores")...)
		seen[strings.ToLower(key)] = true
	}
	return errs
}

func checkImage(id string, path *field.Path) field.ErrorList {
	const forms = "must be publisher:offer:sku:version, or start with /subscriptions/, /CommunityGalleries/ or /SharedGalleries/"
	if id != "" && readImage(id) == (imageReference{}) {
		return field.ErrorList{field.Invalid(path, id, forms)}
	}
	return cloud.Require(id == "", path, forms)
}

// checkPlacement holds a pool to exactly one of zones, an availability set and a scale set, as the driver does.
func checkPlacement(pool configuredPool) field.ErrorList {
	availabilitySet, scaleSet, zoned := pool.Config.AvailabilitySetID, pool.Config.ScaleSetID, len(pool.Zones) > 0
	const onlyOne = "the driver takes only one of zones, an availability set and a scale set"
	return cloud.Join(
		availabilitySetForm.IfSet(availabilitySet, pool.ConfigPath.Child("availabilitySetID")),
		scaleSetForm.IfSet(scaleSet, pool.ConfigPath.Child("scaleSetID")),
		cloud.Forbid(availabilitySet != "" && zoned, pool.ConfigPath.Child("availabilitySetID"), onlyOne),
		cloud.Forbid(scaleSet != "" && (zoned || availabilitySet != ""), pool.ConfigPath.Child("scaleSetID"), onlyOne),
		cloud.Require(!zoned && availabilitySet == "" && scaleSet == "", pool.Path.Child("zones"),
			"or providerConfig.availabilitySetID or providerConfig.scaleSetID"),
		checkZones(pool.Region, pool.Zones, pool.Path.Child("zones").Index),
	)
}

func checkSubnets(pool configuredPool) field.ErrorList {
	errs := cloud.RequireInEither(len(pool.Zones) == 0 && subnetOf(pool, 0) == "", pool.ConfigPath.Child("subnet"))
	for i, zone := range pool.Zones {
		if subnetOf(pool, zoneNumber(pool.Region, zone)) == "" {
			errs = append(errs, field.Invalid(pool.Path.Child("zones").Index(i), zone, "has no subnet: set providerConfig.subnet or providerConfig.subnets"))
		}
	}
	return errs
}

func checkVolumes(pool configuredPool) field.ErrorList {
	errs := cloud.OneOf(pool.Config.Volume.Caching, pool.ConfigPath.Child("volume", "caching"), cachingModes...)
	var names []string
	for i, options := range pool.Config.DataVolumes {
		path := pool.ConfigPath.Child("dataVolumes").Index(i)
		names = append(names, options.Name)
		errs = append(errs, cloud.OneOf(options.Caching, path.Child("caching"), cachingModes...)...)
		if options.SourceImage != "" {
			errs = append(errs, checkImage(options.SourceImage, path.Child("sourceImage"))...)
		}
	}
	for _, disk := range pool.Disks(defaultVolumeType) {
		// Ultra disks need a capability on the VM that the driver does not set.
		types := osDiskTypes
		if disk.Name != "" {
			types = append(slices.Clone(types), "PremiumV2_LRS")
		}
		errs = cloud.Join(errs, disk.CheckSize(), cloud.OneOf(disk.Type, disk.Path.Child("type"), types...),
			cloud.Forbid(!disk.Encrypted, disk.Path.Child("encrypted"), "Azure encrypts every managed disk"))
	}
	return append(errs, pool.CheckVolumeNames(names)...)
}
