package openstack

import (
	"cmp"
	"encoding/json"

	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// Cinder's volumes and Manila's shares select nodes by these. An autoscaler has to see them before a node exists.
const (
	csiZoneLabel    = "topology.cinder.csi.openstack.org/zone"
	manilaZoneLabel = "topology.manila.csi.openstack.org/zone"
)

// providerSpec is the part of the driver's format that Furrow writes and reads.
type providerSpec struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Spec       serverSpec `json:"spec"`
}

type serverSpec struct {
	Region           string            `json:"region"`
	AvailabilityZone string            `json:"availabilityZone"`
	FlavorName       string            `json:"flavorName"`
	ImageID          string            `json:"imageID,omitempty"`
	ImageName        string            `json:"imageName,omitempty"`
	RootDiskSize     int32             `json:"rootDiskSize,omitempty"`
	RootDiskType     string            `json:"rootDiskType,omitempty"`
	RootDiskZone     *string           `json:"rootDiskAvailabilityZone,omitempty"`
	NetworkID        string            `json:"networkID,omitempty"`
	SubnetIDs        []string          `json:"subnetIDs,omitempty"`
	Networks         []networkConfig   `json:"networks,omitempty"`
	PodNetworkCIDRs  []string          `json:"podNetworkCIDRs"`
	SecurityGroups   []string          `json:"securityGroups,omitempty"`
	KeyName          string            `json:"keyName"`
	UseConfigDrive   *bool             `json:"useConfigDrive,omitempty"`
	ServerGroupID    string            `json:"serverGroupID,omitempty"`
	Tags             map[string]string `json:"tags"`
}

// Describe implements providers.Backend.
func (Backend) Describe(request providers.Request) (providers.Class, error) {
	pool, err := rules.Read(request)
	if err != nil {
		return providers.Class{}, err
	}
	settings := settingsOf(pool)
	server := serverSpec{
		Region:           request.Region,
		AvailabilityZone: request.Zone,
		FlavorName:       pool.MachineType,
		ImageID:          pool.MachineImage.ID,
		NetworkID:        settings.NetworkID,
		SubnetIDs:        settings.SubnetIDs,
		Networks:         settings.Networks,
		PodNetworkCIDRs:  append([]string{pool.Worker.PodNetworkCIDR}, settings.MorePodNetworkCIDRs...),
		SecurityGroups:   settings.SecurityGroups,
		KeyName:          settings.KeyName,
		UseConfigDrive:   settings.UseConfigDrive,
		ServerGroupID:    pool.Config.ServerGroupID,
		Tags:             tagging.WithOwner(settings.Tags, request),
	}
	if server.ImageID == "" {
		server.ImageName = pool.MachineImage.Name
	}
	if subnet := settings.Subnets[request.Zone]; subnet != "" {
		server.SubnetIDs = []string{subnet}
	}
	class := providers.Class{Provider: "OpenStack", NodeLabels: map[string]string{csiZoneLabel: request.Zone}}
	// Without a size, a server boots from its flavor's own disk.
	if pool.Volume != nil && pool.Volume.Size != nil {
		root := pool.Disks("")[0]
		server.RootDiskSize, server.RootDiskType, class.Capacity = root.GiB, root.Type, root.Capacity()
	}
	if server.RootDiskType != "" {
		server.RootDiskZone = settings.RootDiskAvailabilityZone
	}
	if ptr.Deref(settings.Manila, false) {
		class.NodeLabels[manilaZoneLabel] = request.Zone
	}
	class.ProviderSpec, err = json.Marshal(providerSpec{"openstack.machine.gardener.cloud/v1alpha1", "MachineProviderConfig", server})
	return class, err
}

// settingsOf lays a pool's settings over the Worker's.
func settingsOf(pool configuredPool) sharedConfig {
	own, shared := pool.Config.sharedConfig, pool.Worker.sharedConfig
	settings := sharedConfig{
		NetworkID:      own.NetworkID,
		Networks:       own.Networks,
		SubnetIDs:      own.SubnetIDs,
		Subnets:        own.Subnets,
		SecurityGroups: cloud.Override(shared.SecurityGroups, own.SecurityGroups),
		KeyName:        cmp.Or(own.KeyName, shared.KeyName),
		UseConfigDrive: cmp.Or(own.UseConfigDrive, shared.UseConfigDrive),
		Tags:           cloud.Merge(shared.Tags, own.Tags),

		MorePodNetworkCIDRs:      cloud.Override(shared.MorePodNetworkCIDRs, own.MorePodNetworkCIDRs),
		RootDiskAvailabilityZone: cmp.Or(own.RootDiskAvailabilityZone, shared.RootDiskAvailabilityZone),
		Manila:                   cmp.Or(own.Manila, shared.Manila),
	}
	if own.NetworkID == "" && len(own.Networks) == 0 {
		settings.NetworkID, settings.Networks = shared.NetworkID, shared.Networks
		if len(own.SubnetIDs) == 0 {
			settings.SubnetIDs, settings.Subnets = shared.SubnetIDs, cloud.Merge(shared.Subnets, own.Subnets)
		}
	}
	return settings
}

// ReadClass implements providers.ClassReader.
func (Backend) ReadClass(raw json.RawMessage) (providers.ClassIdentity, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.ClassIdentity{}, err
	}
	server := spec.Spec
	identity := providers.ClassIdentity{
		MachineType: server.FlavorName,
		Image:       cmp.Or(server.ImageID, server.ImageName),
		Volume:      "the flavor's disk",
		Zone:        server.AvailabilityZone,
	}
	if server.RootDiskSize > 0 {
		identity.Volume = cloud.DescribeDisk(server.RootDiskType, server.RootDiskSize)
	}
	return identity, nil
}
