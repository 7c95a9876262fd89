package gcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

const (
	defaultVolumeType = "pd-balanced"
	// localSSD is Google's name for the disk type that the driver calls scratch.
	localSSD    = "local-ssd"
	scratch     = "SCRATCH"
	localSSDGiB = 375
	// csiZoneLabel is what persistent disks select nodes by. An autoscaler has to see it before a node exists.
	csiZoneLabel = "topology.gke.io/zone"
	migrate      = "MIGRATE"
	terminate    = "TERMINATE"
)

// immovableType matches the machine types that cannot migrate: those with GPUs built in, H4D, bare metal, TPUs, and Z3 with over 18 TiB.
var immovableType = regexp.MustCompile(`^[ag][0-9]+x?-|^h4d-|-metal$|-[148]t$|^z3-highmem-(176-standardlssd|88-highlssd)$`)

// providerSpec is the part of the driver's format that Furrow writes and reads.
type providerSpec struct {
	Region            string            `json:"region"`
	Zone              string            `json:"zone"`
	MachineType       string            `json:"machineType"`
	MinCPUPlatform    string            `json:"minCpuPlatform,omitempty"`
	GPU               *gpuConfig        `json:"gpu,omitempty"`
	Scheduling        scheduling        `json:"scheduling"`
	Disks             []diskSpec        `json:"disks"`
	CanIPForward      bool              `json:"canIpForward"`
	NetworkInterfaces []interfaceSpec   `json:"networkInterfaces"`
	ServiceAccounts   []serviceAccount  `json:"serviceAccounts,omitempty"`
	Shielded          shielded          `json:"shieldedInstanceConfiguration,omitzero"`
	Features          features          `json:"advancedMachineFeatures,omitzero"`
	Metadata          []metadataItem    `json:"metadata"`
	Labels            map[string]string `json:"labels,omitempty"`
	Tags              []string          `json:"tags"`
}

type scheduling struct {
	OnHostMaintenance string `json:"onHostMaintenance"`
	AutomaticRestart  bool   `json:"automaticRestart"`
	Preemptible       bool   `json:"preemptible"`
}

type diskSpec struct {
	Boot          bool   `json:"boot"`
	AutoDelete    bool   `json:"autoDelete"`
	Type          string `json:"type"`
	SizeGB        int32  `json:"sizeGb,omitempty"`
	Image         string `json:"image,omitempty"`
	Interface     string `json:"interface,omitempty"`
	volumeOptions `json:",inline"`
	Encryption    *diskEncryption   `json:"encryption,omitempty"`
	Labels        map[string]string `json:"labels,omitempty"`
}

type interfaceSpec struct {
	Network             string `json:"network,omitempty"`
	Subnetwork          string `json:"subnetwork,omitempty"`
	DisableExternalIP   bool   `json:"disableExternalIP"`
	StackType           string `json:"stackType,omitempty"`
	IPv6AccessType      string `json:"ipv6accessType,omitempty"`
	UseAliasIPs         bool   `json:"useAliasIPs,omitempty"`
	IPCIDRRange         string `json:"ipCidrRange,omitempty"`
	SubnetworkRangeName string `json:"subnetworkRangeName,omitempty"`
}

type shielded struct {
	SecureBoot bool `json:"secureBoot"`
}

type features struct {
	NestedVirtualization bool `json:"enableNestedVirtualization"`
}

type metadataItem struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Describe implements providers.Backend.
func (Backend) Describe(request providers.Request) (providers.Class, error) {
	pool, err := rules.Read(request)
	if err != nil {
		return providers.Class{}, err
	}
	settings, disks := settingsOf(pool), pool.Disks(defaultVolumeType)
	spec := providerSpec{
		Region:            request.Region,
		Zone:              request.Zone,
		MachineType:       pool.MachineType,
		MinCPUPlatform:    pool.Config.MinCPUPlatform,
		GPU:               pool.Config.GPU,
		Scheduling:        schedulingOf(pool),
		CanIPForward:      ptr.Deref(settings.CanIPForward, false),
		NetworkInterfaces: []interfaceSpec{interfaceOf(settings)},
		Shielded:          shielded{ptr.Deref(settings.SecureBoot, false)},
		Features:          features{pool.Config.NestedVirtualization},
		Labels:            settings.Labels,
		Tags:              append(networkTagging.Owner(request), settings.NetworkTags...),
	}
	place := func(disk cloud.Disk) int {
		return slices.Index(append(slices.Clone(pool.Config.DiskOrder), disk.Name), disk.Name)
	}
	slices.SortStableFunc(disks[1:], func(a, b cloud.Disk) int { return cmp.Compare(place(a), place(b)) })
	for _, disk := range disks {
		spec.Disks = append(spec.Disks, diskOf(disk, pool, settings))
	}
	for _, key := range slices.Sorted(maps.Keys(settings.Metadata)) {
		spec.Metadata = append(spec.Metadata, metadataItem{key, settings.Metadata[key]})
	}
	if account := settings.ServiceAccount; account != nil {
		scopes := cloud.Override([]string{"https://www.googleapis.com/auth/cloud-platform"}, account.Scopes)
		spec.ServiceAccounts = []serviceAccount{{account.Email, scopes}}
	}
	class := providers.Class{Provider: "GCP", Capacity: disks[0].Capacity(), NodeLabels: map[string]string{csiZoneLabel: request.Zone}}
	if spec.GPU != nil {
		class.Capacity["gpu"] = *resource.NewQuantity(spec.GPU.Count, resource.DecimalSI)
	}
	class.ProviderSpec, err = json.Marshal(spec)
	return class, err
}

// settingsOf lays a pool's settings over the Worker's, and both over the defaults.
func settingsOf(pool configuredPool) sharedConfig {
	own, shared := pool.Config.sharedConfig, pool.Worker.sharedConfig
	tags := slices.Concat(shared.NetworkTags, own.NetworkTags)
	slices.Sort(tags)
	return sharedConfig{
		Network:        cmp.Or(own.Network, shared.Network),
		Subnetwork:     cmp.Or(own.Subnetwork, shared.Subnetwork),
		ExternalIP:     cmp.Or(own.ExternalIP, shared.ExternalIP),
		CanIPForward:   cmp.Or(own.CanIPForward, shared.CanIPForward),
		AliasIPRange:   cmp.Or(own.AliasIPRange, shared.AliasIPRange),
		IPv6AccessType: cmp.Or(own.IPv6AccessType, shared.IPv6AccessType),
		NetworkTags:    slices.Compact(tags),
		ServiceAccount: cmp.Or(own.ServiceAccount, shared.ServiceAccount),
		Labels:         cloud.Merge(shared.Labels, own.Labels),
		Metadata:       cloud.Merge(map[string]string{"block-project-ssh-keys": "TRUE"}, cloud.Merge(shared.Metadata, own.Metadata)),
		DiskEncryption: cmp.Or(own.DiskEncryption, shared.DiskEncryption),
		SecureBoot:     cmp.Or(own.SecureBoot, shared.SecureBoot),
	}
}

func canMigrate(pool configuredPool, choice cloud.Choice) bool {
	return choice.CapacityType != v1alpha1.CapacitySpot && pool.Config.GPU == nil && !immovableType.MatchString(choice.MachineType)
}

func schedulingOf(pool configuredPool) scheduling {
	spot, onMaintenance := pool.CapacityType == v1alpha1.CapacitySpot, terminate
	if canMigrate(pool, pool.Choices()[0]) {
		onMaintenance = cmp.Or(pool.Config.OnHostMaintenance, migrate)
	}
	return scheduling{OnHostMaintenance: onMaintenance, AutomaticRestart: !spot, Preemptible: spot}
}

func interfaceOf(settings sharedConfig) interfaceSpec {
	nic := interfaceSpec{Network: settings.Network, Subnetwork: settings.Subnetwork, DisableExternalIP: !ptr.Deref(settings.ExternalIP, false)}
	if alias := settings.AliasIPRange; alias != nil {
		nic.UseAliasIPs, nic.IPCIDRRange, nic.SubnetworkRangeName = true, alias.Size, alias.SubnetworkRangeName
	}
	if settings.IPv6AccessType != "" {
		nic.StackType, nic.IPv6AccessType = "IPV4_IPV6", settings.IPv6AccessType
	}
	return nic
}

func diskOf(disk cloud.Disk, pool configuredPool, settings sharedConfig) diskSpec {
	options, _ := pool.Config.optionsOf(disk)
	if disk.Type == localSSD {
		return diskSpec{AutoDelete: true, Type: scratch, Interface: cmp.Or(options.Interface, "NVME")}
	}
	spec := diskSpec{
		AutoDelete:    true,
		Type:          disk.Type,
		SizeGB:        disk.GiB,
		Image:         options.SourceImage,
		volumeOptions: options.volumeOptions,
		Encryption:    settings.DiskEncryption,
		Labels:        settings.Labels,
	}
	if disk.Name == "" {
		spec.Boot, spec.Image = true, pool.MachineImage.ID
	}
	return spec
}

// optionsOf returns a disk's options, and their place in dataVolumes or -1.
func (c poolConfig) optionsOf(disk cloud.Disk) (dataVolumeOptions, int) {
	if disk.Name == "" {
		return dataVolumeOptions{volumeOptions: c.Volume}, -1
	}
	for i, options := range c.DataVolumes {
		if options.Name == disk.Name {
			return options, i
		}
	}
	return dataVolumeOptions{}, -1
}

// ReadClass implements providers.ClassReader.
func (Backend) ReadClass(raw json.RawMessage) (providers.ClassIdentity, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.ClassIdentity{}, err
	}
	identity := providers.ClassIdentity{MachineType: cloud.DescribeType(spec.MachineType, spec.Scheduling.Preemptible), Zone: spec.Zone}
	if gpu := spec.GPU; gpu != nil && gpu.Count > 0 {
		identity.MachineType += fmt.Sprintf(" with %d %s", gpu.Count, gpu.AcceleratorType)
	}
	var root string
	var data []string
	for _, disk := range spec.Disks {
		switch {
		case disk.Boot:
			root = cloud.DescribeDisk(disk.Type, disk.SizeGB)
			identity.Image = strings.TrimPrefix(disk.Image, "https://www.googleapis.com/compute/v1/")
		case disk.Type == scratch:
			data = append(data, cloud.DescribeDisk(localSSD, localSSDGiB))
		default:
			data = append(data, cloud.DescribeDisk(disk.Type, disk.SizeGB))
		}
	}
	identity.Volume = cloud.DescribeDisks(root, data)
	return identity, nil
}
