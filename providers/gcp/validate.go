package gcp

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

type configuredPool = cloud.Pool[workerConfig, poolConfig]

var rules = cloud.Rules[workerConfig, poolConfig]{Tags: checkOwnerTags, Worker: checkWorker, Pool: checkPool, WholePool: checkWholePool}

var (
	nameForm = cloud.NewForm(`[a-z]([-a-z0-9]{0,61}[a-z0-9])?`,
		"a name of at most 63 lower-case letters, digits and dashes that starts with a letter")
	clusterForm = cloud.NewForm(`[-a-z0-9]{0,40}[a-z0-9]`,
		"at most 41 lower-case letters, digits and dashes on GCP, where it becomes a network tag")
	imageForm = cloud.NewForm(`(\S+/)?global/images/\S+`,
		"the path of an image, such as projects/my-project/global/images/my-image")
	labelKeyForm   = cloud.NewForm(`[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}`, "at most 63 lower-case letters, digits, _ and -, starting with a letter")
	labelValueForm = cloud.NewForm(`[\p{Ll}\p{Lo}\p{N}_-]{0,63}`, "at most 63 lower-case letters, digits, _ and -")
	metadataForm   = cloud.NewForm(`[\w-]{1,128}`, "at most 128 letters, digits, _ and -")
	emailForm      = cloud.NewForm(`default|[^@\s]+@[^@\s]+`, "the address of a service account")
	scopeForm      = cloud.NewForm(`https://\S+`, "the URL of a scope")
	rangeForm      = cloud.NewForm(`/([12]?[0-9]|3[0-2])`, "the length of a range, such as /24")
	kmsKeyForm     = cloud.NewForm(`projects/\S+/locations/\S+/keyRings/\S+/cryptoKeys/\S+`, "projects/P/locations/L/keyRings/R/cryptoKeys/K")
	armType        = regexp.MustCompile(`^(t2a|c4a|n4a|a4x)-`)
)

var networkTagging = cloud.Tagging{
	ClusterPrefix: "kubernetes-io-cluster-",
	RolePrefix:    "kubernetes-io-role-",
	Key:           nameForm,
	Most:          62, // Google allows 64 network tags, of which MCM takes two.
}

const mostLabels = 64

func checkOwnerTags(clusterID, ownerTag string, spec *field.Path) field.ErrorList {
	return cloud.Join(
		clusterForm.Check(clusterID, spec.Child("clusterID")),
		cloud.Forbid(strings.Contains(ownerTag, networkTagging.ClusterPrefix), spec.Child("ownerTag"),
			"the driver would take it for the cluster's tag, and find no VM"),
	)
}

func checkWorker(config workerConfig, _ string, path *field.Path) field.ErrorList {
	return checkSettings(config.sharedConfig, path)
}

func checkSettings(settings sharedConfig, path *field.Path) field.ErrorList {
	errs := cloud.Join(
		nameForm.IfSet(settings.Network, path.Child("network")),
		nameForm.IfSet(settings.Subnetwork, path.Child("subnetwork")),
		cloud.OneOf(settings.IPv6AccessType, path.Child("ipv6AccessType"), "INTERNAL", "EXTERNAL"),
		labelValueForm.Values(settings.Labels, path.Child("labels")),
	)
	for i, tag := range settings.NetworkTags {
		errs = append(errs, networkTagging.CheckKey(tag, path.Child("networkTags").Index(i))...)
	}
	for _, key := range slices.Sorted(maps.Keys(settings.Labels)) {
		errs = append(errs, labelKeyForm.Check(key, path.Child("labels").Key(key))...)
	}
	for _, key := range slices.Sorted(maps.Keys(settings.Metadata)) {
		at := path.Child("metadata").Key(key)
		errs = cloud.Join(errs, metadataForm.Check(key, at),
			cloud.Forbid(key == "user-data" || key == "startup-script", at, "the driver puts the pool's user data there"))
	}
	if alias, at := settings.AliasIPRange, path.Child("aliasIPRange"); alias != nil {
		errs = cloud.Join(errs, rangeForm.Check(alias.Size, at.Child("size")), nameForm.IfSet(alias.SubnetworkRangeName, at.Child("subnetworkRangeName")))
	}
	if account, at := settings.ServiceAccount, path.Child("serviceAccount"); account != nil {
		errs = cloud.Join(errs, emailForm.Check(account.Email, at.Child("email")), scopeForm.Each(account.Scopes, at.Child("scopes")))
	}
	if key, at := settings.DiskEncryption, path.Child("diskEncryption"); key != nil {
		errs = cloud.Join(errs, kmsKeyForm.Check(key.KMSKeyName, at.Child("kmsKeyName")), emailForm.IfSet(key.KMSKeyServiceAccount, at.Child("kmsKeyServiceAccount")))
	}
	return errs
}

func checkPool(pool configuredPool) field.ErrorList {
	settings, path := settingsOf(pool), pool.ConfigPath
	errs := cloud.Join(
		checkSettings(pool.Config.sharedConfig, path),
		cloud.RequireInEither(settings.Network == "" && settings.Subnetwork == "", path.Child("subnetwork")),
		cloud.Require(settings.IPv6AccessType != "" && settings.AliasIPRange == nil, path.Child("aliasIPRange"),
			"the driver gives every dual-stack instance an alias range"),
		networkTagging.CheckCount(len(settings.NetworkTags), path.Child("networkTags")),
		cloud.Tagging{Most: mostLabels}.CheckCount(len(settings.Labels), path.Child("labels")),
		imageForm.Check(pool.MachineImage.ID, pool.Path.Child("machineImage", "id")),
		cloud.OneOf(pool.Config.OnHostMaintenance, path.Child("onHostMaintenance"), migrate, terminate),
		pool.RequireZones(),
		pool.CheckArchitecture(armType),
		checkVolumes(pool),
	)
	for i, zone := range pool.Zones {
		if !strings.HasPrefix(zone, pool.Region+"-") {
			errs = append(errs, field.Invalid(pool.Path.Child("zones").Index(i), zone, "must be a zone of the region "+pool.Region))
		}
	}
	if gpu, at := pool.Config.GPU, path.Child("gpu"); gpu != nil {
		errs = cloud.Join(errs, nameForm.Check(gpu.AcceleratorType, at.Child("acceleratorType")), cloud.Between(&gpu.Count, at.Child("count"), 1, 16))
	}
	return errs
}

func checkWholePool(pool configuredPool) field.ErrorList {
	path := pool.ConfigPath
	stuck := slices.ContainsFunc(pool.Choices(), func(choice cloud.Choice) bool { return !canMigrate(pool, choice) })
	const zonal = "a storage pool lies in one zone, and the pool has several"
	errs := cloud.Join(
		cloud.Forbid(pool.Config.OnHostMaintenance == migrate && stuck, path.Child("onHostMaintenance"), "Spot instances, those with GPUs and some machine types cannot migrate"),
		cloud.Forbid(pool.Config.Volume.StoragePool != "" && len(pool.Zones) > 1, path.Child("volume", "storagePool"), zonal),
	)
	for i, options := range pool.Config.DataVolumes {
		errs = append(errs, cloud.Forbid(options.StoragePool != "" && len(pool.Zones) > 1, path.Child("dataVolumes").Index(i).Child("storagePool"), zonal)...)
	}
	return errs
}

func checkVolumes(pool configuredPool) field.ErrorList {
	var names []string
	for _, options := range pool.Config.DataVolumes {
		names = append(names, options.Name)
	}
	errs := pool.CheckVolumeNames(names)
	for i, name := range pool.Config.DiskOrder {
		known := slices.ContainsFunc(pool.DataVolumes, func(volume v1alpha1.DataVolume) bool { return volume.Name == name })
		errs = append(errs, cloud.Forbid(!known, pool.ConfigPath.Child("diskOrder").Index(i), "must name one of the pool's dataVolumes")...)
	}
	for _, disk := range pool.Disks(defaultVolumeType) {
		path := pool.ConfigPath.Child("volume")
		options, index := pool.Config.optionsOf(disk)
		if index >= 0 {
			path = pool.ConfigPath.Child("dataVolumes").Index(index)
		}
		errs = append(errs, checkDisk(disk, options, path)...)
	}
	return errs
}

func checkDisk(disk cloud.Disk, options dataVolumeOptions, path *field.Path) field.ErrorList {
	local, hyperdisk := disk.Type == localSSD, strings.HasPrefix(disk.Type, "hyperdisk-")
	return cloud.Join(
		disk.CheckSize(),
		nameForm.Check(disk.Type, disk.Path.Child("type")),
		cloud.Forbid(!disk.Encrypted, disk.Path.Child("encrypted"), "GCP encrypts every disk"),
		cloud.Forbid(local && disk.Name == "", disk.Path.Child("type"), "an instance cannot boot from a local SSD"),
		cloud.Forbid(local && disk.GiB != localSSDGiB, disk.Path.Child("size"), "a local SSD has 375Gi: list several for more"),
		cloud.Forbid(local && options.SourceImage != "", path.Child("sourceImage"), "a local SSD starts empty"),
		imageForm.IfSet(options.SourceImage, path.Child("sourceImage")),
		cloud.Forbid(!local && options.Interface != "", path.Child("interface"), "the driver sets it only for the type local-ssd"),
		cloud.OneOf(options.Interface, path.Child("interface"), "NVME", "SCSI"),
		cloud.Forbid(options.ProvisionedIOPS != nil && !hyperdisk && disk.Type != "pd-extreme", path.Child("provisionedIops"),
			"only pd-extreme and Hyperdisk take it"),
		cloud.Forbid(options.ProvisionedThroughput != nil && !hyperdisk, path.Child("provisionedThroughput"), "only Hyperdisk takes it"),
		cloud.Forbid(options.StoragePool != "" && !hyperdisk, path.Child("storagePool"), "only Hyperdisk takes it"),
		cloud.Between(options.ProvisionedIOPS, path.Child("provisionedIops"), 1, math.MaxInt32),
		cloud.Between(options.ProvisionedThroughput, path.Child("provisionedThroughput"), 1, math.MaxInt32),
	)
}
