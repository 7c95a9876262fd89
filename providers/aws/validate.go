package aws

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

type configuredPool = cloud.Pool[workerConfig, poolConfig]

var rules = cloud.Rules[workerConfig, poolConfig]{Worker: checkWorker, Pool: checkPool, WholePool: checkWholePool}

var tagging = cloud.Tagging{
	ClusterPrefix: "kubernetes.io/cluster/",
	RolePrefix:    "kubernetes.io/role/",
	Key:           cloud.NewForm(`.{1,128}`, "a key of 1 to 128 characters"),
	Value:         cloud.NewForm(`.{0,256}`, "a line of at most 256 characters"),
	Most:          47, // EC2 allows 50 tags, of which MCM takes two and Name one.
}

var (
	amiForm      = cloud.NewForm(`ami-[0-9A-Za-z-]+`, "the ID of an AMI, such as ami-0123456789abcdef0")
	subnetForm   = cloud.NewForm(`subnet-[0-9A-Za-z-]+`, "the ID of a subnet, such as subnet-0123456789abcdef0")
	groupForm    = cloud.NewForm(`sg-[0-9A-Za-z-]+`, "the ID of a security group, such as sg-0123456789abcdef0")
	snapshotForm = cloud.NewForm(`snap-[0-9A-Za-z-]+`, "the ID of a snapshot, such as snap-0123456789abcdef0")
	arnForm      = cloud.NewForm(`arn:\S+`, "an ARN")
	profileForm  = cloud.NewForm(`[\w+=,.@-]{1,128}`, "the name of an instance profile")
	priceForm    = cloud.NewForm(`[0-9]+(\.[0-9]+)?`, `US dollars an hour, such as "0.12"`)
	// In a FIFO queue, a message that has to wait would hold up the warnings behind it.
	queueForm = cloud.NewForm(`[\w-]{1,80}`, "the name of a standard SQS queue: no URL, ARN or FIFO queue")
	// The region becomes part of a host name, where "s3" would lead to somebody's bucket.
	regionForm = cloud.NewForm(`[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}`, "a region of AWS, such as eu-west-1")
	// Graviton types have a g after the generation: m7g, c6gn, t4g.
	gravitonType = regexp.MustCompile(`^(a1|[a-z]+[0-9]+g[a-z-]*)\.`)
)

func checkWorker(config workerConfig, region string, path *field.Path) field.ErrorList {
	errs := checkSettings(config.sharedConfig, path)
	if config.InterruptionQueue != "" {
		errs = append(errs, checkQueue(config.InterruptionQueue, region)...)
	}
	return errs
}

func checkQueue(name, region string) field.ErrorList {
	spec := field.NewPath("spec")
	return cloud.Join(queueForm.Check(name, spec.Child("providerConfig", "interruptionQueue")), regionForm.Check(region, spec.Child("region")))
}

func checkSettings(settings sharedConfig, path *field.Path) field.ErrorList {
	metadata, metadataPath := settings.InstanceMetadataOptions, path.Child("instanceMetadataOptions")
	return cloud.Join(
		subnetForm.Values(settings.Subnets, path.Child("subnets")),
		groupForm.Each(settings.SecurityGroupIDs, path.Child("securityGroupIDs")),
		checkProfile(settings.IAMInstanceProfile, path.Child("iamInstanceProfile")),
		checkTags(settings.Tags, path.Child("tags")),
		cloud.Between(settings.IPv6AddressCount, path.Child("ipv6AddressCount"), 0, 64),
		cloud.Between(settings.IPv6PrefixCount, path.Child("ipv6PrefixCount"), 0, 64),
		cloud.OneOf(metadata.HTTPTokens, metadataPath.Child("httpTokens"), "required", "optional"),
		cloud.OneOf(metadata.HTTPProtocolIPv6, metadataPath.Child("httpProtocolIpv6"), "enabled", "disabled"),
		cloud.Between(metadata.HTTPPutResponseHopLimit, metadataPath.Child("httpPutResponseHopLimit"), 1, 64),
	)
}

func checkProfile(profile *instanceProfile, path *field.Path) field.ErrorList {
	if profile == nil {
		return nil
	}
	return cloud.Join(
		cloud.Forbid((profile.Name == "") == (profile.ARN == ""), path, "give exactly one of name and arn"),
		profileForm.IfSet(profile.Name, path.Child("name")),
		arnForm.IfSet(profile.ARN, path.Child("arn")),
	)
}

func checkTags(tags map[string]string, path *field.Path) field.ErrorList {
	errs := tagging.Check(tags, path)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		errs = append(errs, cloud.Join(
			cloud.Forbid(key == "Name", path.Key(key), "the driver sets this tag to the Machine's name"),
			cloud.Forbid(strings.HasPrefix(strings.ToLower(key), "aws:"), path.Key(key), "AWS keeps this prefix for itself"),
		)...)
	}
	return errs
}

func checkPool(pool configuredPool) field.ErrorList {
	settings, path := settingsOf(pool), pool.ConfigPath
	return cloud.Join(
		checkSettings(pool.Config.sharedConfig, path),
		cloud.RequireInEither(len(settings.SecurityGroupIDs) == 0, path.Child("securityGroupIDs")),
		cloud.RequireInEither(settings.IAMInstanceProfile == nil, path.Child("iamInstanceProfile")),
		tagging.CheckCount(len(settings.Tags), path.Child("tags")),
		amiForm.Check(pool.MachineImage.ID, pool.Path.Child("machineImage", "id")),
		priceForm.IfSet(pool.Config.SpotMaxPrice, path.Child("spotMaxPrice")),
		pool.CheckArchitecture(gravitonType),
		checkNetwork(pool, settings),
		checkVolumes(pool),
		checkCPU(pool.Config.CPUOptions, path.Child("cpuOptions")),
		checkReservation(pool.Config, path),
		checkPlacement(pool.Config.Placement, path.Child("placement")),
	)
}

// checkWholePool refuses what no group of the pool would use, or what only one of them can.
func checkWholePool(pool configuredPool) field.ErrorList {
	config, path := pool.Config, pool.ConfigPath
	spot, onDemand := pool.Uses(v1alpha1.CapacitySpot), pool.Uses(v1alpha1.CapacityOnDemand)
	errs := cloud.Join(
		cloud.Forbid(config.SpotMaxPrice != "" && !spot, path.Child("spotMaxPrice"),
			"neither the pool nor a fallback has capacityType Spot"),
		cloud.Forbid(config.CapacityReservation != reservationConfig{} && !onDemand, path.Child("capacityReservation"),
			"neither the pool nor a fallback has capacityType OnDemand"),
		cloud.Forbid(config.Placement.Tenancy == "host" && spot, path.Child("placement", "tenancy"),
			"Spot instances cannot run on a Dedicated Host"),
	)
	for i, nic := range config.NetworkInterfaces {
		errs = append(errs, cloud.Forbid(nic.SubnetID != "" && len(pool.Zones) > 1, path.Child("networkInterfaces").Index(i).Child("subnetID"),
			"a subnet lies in one zone, and the pool has several")...)
	}
	return errs
}

func checkNetwork(pool configuredPool, settings sharedConfig) field.ErrorList {
	nics, path := pool.Config.NetworkInterfaces, pool.ConfigPath.Child("networkInterfaces")
	errs := cloud.Join(pool.RequireZones(), cloud.Forbid(len(nics) > 1 && *settings.AssociatePublicIPAddress, path,
		"EC2 gives no public address to an instance with several interfaces: set associatePublicIPAddress to false"))
	needsSubnet := len(nics) == 0 || slices.ContainsFunc(nics, func(nic networkInterface) bool { return nic.SubnetID == "" })
	for i, zone := range pool.Zones {
		if needsSubnet && settings.Subnets[zone] == "" {
			errs = append(errs, field.Invalid(pool.Path.Child("zones").Index(i), zone, "has no entry in providerConfig.subnets"))
		}
	}
	taken := map[[2]int32]bool{}
	for i, nic := range nics {
		at, place := path.Index(i), [2]int32{ptr.Deref(nic.NetworkCardIndex, 0), ptr.Deref(nic.DeviceIndex, int32(i))}
		errs = append(errs, cloud.Join(
			cloud.OneOf(nic.Type, at.Child("type"), "interface", "efa", "efa-only"),
			subnetForm.IfSet(nic.SubnetID, at.Child("subnetID")),
			cloud.Between(nic.NetworkCardIndex, at.Child("networkCardIndex"), 0, math.MaxInt16),
			cloud.Between(nic.DeviceIndex, at.Child("deviceIndex"), 0, math.MaxInt16),
			cloud.Forbid(taken[place], at, "an earlier interface has the same networkCardIndex and deviceIndex"),
			cloud.Forbid(i == 0 && (place != [2]int32{} || nic.Type == "efa-only"), at,
				"the first interface is the primary: device 0 on card 0, and not efa-only"),
		)...)
		taken[place] = true
	}
	return errs
}

func checkVolumes(pool configuredPool) field.ErrorList {
	var names []string
	for _, options := range pool.Config.DataVolumes {
		names = append(names, options.Name)
	}
	errs := pool.CheckVolumeNames(names)
	for _, disk := range pool.Disks(defaultVolumeType) {
		types, path := []string{"gp2", "gp3", "io1", "standard"}, pool.ConfigPath.Child("volume")
		options, index := pool.Config.optionsOf(disk)
		if disk.Name != "" {
			types, path = append(types, "st1", "sc1"), pool.ConfigPath.Child("dataVolumes").Key(disk.Name)
		}
		if index >= 0 {
			path = pool.ConfigPath.Child("dataVolumes").Index(index)
		}
		errs = append(errs, cloud.Join(
			disk.CheckSize(),
			cloud.OneOf(disk.Type, disk.Path.Child("type"), types...),
			cloud.Require(disk.Type == "io1" && options.IOPS == nil, path.Child("iops"), "an io1 volume needs it"),
			cloud.Forbid(options.IOPS != nil && disk.Type != "io1" && disk.Type != "gp3", path.Child("iops"), "only io1 and gp3 volumes take it"),
			cloud.Forbid(options.Throughput != nil && disk.Type != "gp3", path.Child("throughput"), "only gp3 volumes take it"),
			cloud.Between(options.IOPS, path.Child("iops"), 1, math.MaxInt32),
			cloud.Between(options.Throughput, path.Child("throughput"), 1, math.MaxInt32),
			snapshotForm.IfSet(options.SnapshotID, path.Child("snapshotID")),
		)...)
	}
	return errs
}

func checkCPU(cpu cpuOptions, path *field.Path) field.ErrorList {
	return cloud.Join(
		cloud.Require(cpu.CoreCount == nil && cpu.ThreadsPerCore != nil, path.Child("coreCount"), "threadsPerCore needs it"),
		cloud.Require(cpu.CoreCount != nil && cpu.ThreadsPerCore == nil, path.Child("threadsPerCore"), "coreCount needs it"),
		cloud.Between(cpu.CoreCount, path.Child("coreCount"), 1, math.MaxInt16),
		cloud.Between(cpu.ThreadsPerCore, path.Child("threadsPerCore"), 1, 2),
		cloud.OneOf(cpu.AMDSEVSNP, path.Child("amdSevSnp"), "enabled", "disabled"),
	)
}

func checkReservation(config poolConfig, configPath *field.Path) field.ErrorList {
	reservation, path := config.CapacityReservation, configPath.Child("capacityReservation")
	given := slices.DeleteFunc([]string{reservation.Preference, reservation.ID, reservation.ResourceGroupARN}, func(s string) bool { return s == "" })
	errs := cloud.Join(
		cloud.Forbid(len(given) > 1, path, "the driver takes only one of a preference, an ID and a resource group"),
		cloud.OneOf(reservation.Preference, path.Child("capacityReservationPreference"), "open", "none", "capacity-reservations-only"),
		arnForm.IfSet(reservation.ResourceGroupARN, path.Child("capacityReservationResourceGroupArn")),
	)
	market, marketPath := config.InstanceMarketOptions.MarketType, configPath.Child("instanceMarketOptions", "marketType")
	if market == "spot" {
		return append(errs, field.Forbidden(marketPath, "set the pool's capacityType to Spot"))
	}
	return cloud.Join(errs,
		cloud.OneOf(market, marketPath, "capacity-block", "interruptible-capacity-reservation"),
		cloud.Require(market != "" && reservation.ID+reservation.ResourceGroupARN == "", path.Child("capacityReservationId"),
			"this marketType launches into a reservation"),
	)
}

func checkPlacement(placement placementConfig, path *field.Path) field.ErrorList {
	return cloud.Join(
		cloud.OneOf(placement.Tenancy, path.Child("tenancy"), "default", "dedicated", "host"),
		cloud.OneOf(placement.Affinity, path.Child("affinity"), "default", "host"),
		cloud.Forbid(placement.HostID != "" && placement.Tenancy != "host", path.Child("hostId"), "needs the tenancy host"),
		cloud.Forbid(placement.PartitionNumber != nil && placement.GroupID == "", path.Child("partitionNumber"), "needs a groupId"),
		cloud.Between(placement.PartitionNumber, path.Child("partitionNumber"), 1, 7),
	)
}
