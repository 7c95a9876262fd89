package openstack

import (
	"net/netip"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

type configuredPool = cloud.Pool[workerConfig, poolConfig]

var rules = cloud.Rules[workerConfig, poolConfig]{Worker: checkWorker, Pool: checkPool}

var tagging = cloud.Tagging{
	ClusterPrefix: "kubernetes.io-cluster-",
	RolePrefix:    "kubernetes.io-role-",
	Key:           cloud.NewForm(`[\w:. -]{1,255}`, "a key of 1 to 255 letters, digits, spaces and _ : . -"),
	Value:         cloud.NewForm(`.{0,255}`, "a line of at most 255 characters"),
	Most:          126, // Nova's usual 128, less MCM's two.
}

var (
	idForm   = cloud.NewForm(`[0-9A-Fa-f]{8}(-?[0-9A-Fa-f]{4}){3}-?[0-9A-Fa-f]{12}`, "a UUID")
	nameForm = cloud.NewForm(`\S(.{0,253}\S)?`, "a name of at most 255 characters")
)

func checkWorker(config workerConfig, _ string, path *field.Path) field.ErrorList {
	return append(checkSettings(config.sharedConfig, path), checkPodRange(config.PodNetworkCIDR, path.Child("podNetworkCIDR"))...)
}

func checkPodRange(cidr string, path *field.Path) field.ErrorList {
	if _, err := netip.ParsePrefix(cidr); err != nil {
		return field.ErrorList{field.Invalid(path, cidr, "must be the cluster's pod range, such as 10.244.0.0/16")}
	}
	return nil
}

func checkSettings(settings sharedConfig, path *field.Path) field.ErrorList {
	errs := cloud.Join(
		idForm.IfSet(settings.NetworkID, path.Child("networkID")),
		idForm.Each(settings.SubnetIDs, path.Child("subnetIDs")),
		idForm.Values(settings.Subnets, path.Child("subnets")),
		cloud.Forbid(settings.NetworkID != "" && len(settings.Networks) > 0, path.Child("networks"), "give only one of networkID and networks"),
		nameForm.Each(settings.SecurityGroups, path.Child("securityGroups")),
		nameForm.IfSet(settings.KeyName, path.Child("keyName")),
		tagging.Check(settings.Tags, path.Child("tags")),
	)
	for i, cidr := range settings.MorePodNetworkCIDRs {
		errs = append(errs, checkPodRange(cidr, path.Child("morePodNetworkCIDRs").Index(i))...)
	}
	for i, network := range settings.Networks {
		at := path.Child("networks").Index(i)
		errs = append(errs, cloud.Join(
			cloud.Forbid((network.ID == "") == (network.Name == ""), at, "give exactly one of id and name"),
			idForm.IfSet(network.ID, at.Child("id")),
			nameForm.IfSet(network.Name, at.Child("name")),
		)...)
	}
	return errs
}

func checkPool(pool configuredPool) field.ErrorList {
	settings, path, image := settingsOf(pool), pool.ConfigPath, pool.MachineImage
	const needsNetworkID = "the driver uses subnets only together with networkID, not with networks"
	errs := cloud.Join(
		checkSettings(pool.Config.sharedConfig, path),
		cloud.RequireInEither(settings.NetworkID == "" && len(settings.Networks) == 0, path.Child("networkID")),
		cloud.Forbid(len(settings.Networks) > 0 && len(settings.SubnetIDs) > 0, path.Child("subnetIDs"), needsNetworkID),
		cloud.Forbid(len(settings.Networks) > 0 && len(settings.Subnets) > 0, path.Child("subnets"), needsNetworkID),
		cloud.RequireInEither(settings.KeyName == "", path.Child("keyName")),
		tagging.CheckCount(len(settings.Tags), path.Child("tags")),
		idForm.IfSet(pool.Config.ServerGroupID, path.Child("serverGroupID")),
		idForm.IfSet(image.ID, pool.Path.Child("machineImage", "id")),
		cloud.Require(image.ID == "" && image.Name == "", pool.Path.Child("machineImage", "id"), "or the image's name"),
		cloud.Forbid(image.ID == "" && image.Version != "", pool.Path.Child("machineImage", "version"),
			"the driver finds an image by its name alone: give the id, or the image's whole name and no version"),
		pool.RequireZones(),
		pool.ForbidSpot("the OpenStack driver cannot create Spot servers"),
		checkVolumes(pool),
	)
	for i, zone := range pool.Zones {
		if len(settings.Subnets) > 0 && len(settings.SubnetIDs) == 0 && settings.Subnets[zone] == "" {
			errs = append(errs, field.Invalid(pool.Path.Child("zones").Index(i), zone, "has no entry in providerConfig.subnets"))
		}
	}
	return errs
}

// checkForPinnedDriver refuses what only a later driver knows. The pinned one reads a class strictly, and could not even delete its servers.
func checkForPinnedDriver(pool configuredPool) field.ErrorList {
	return cloud.Forbid(settingsOf(pool).RootDiskAvailabilityZone != nil, pool.ConfigPath.Child("rootDiskAvailabilityZone"),
		"the driver of a Managed MCM does not know this setting")
}

func checkVolumes(pool configuredPool) field.ErrorList {
	errs := cloud.Forbid(len(pool.DataVolumes) > 0, pool.Path.Child("dataVolumes"), "the OpenStack driver attaches no data volumes")
	if volume, path := pool.Volume, pool.Path.Child("volume"); volume != nil {
		errs = cloud.Join(errs,
			pool.Disks("")[0].CheckSize(),
			cloud.Require(volume.Type != "" && volume.Size == nil, path.Child("size"), "without it, the server boots from its flavor's disk, which has no type"),
			cloud.Forbid(volume.Encrypted != nil, path.Child("encrypted"), "on OpenStack the volume's type decides: choose an encrypted one"),
		)
	}
	return errs
}
