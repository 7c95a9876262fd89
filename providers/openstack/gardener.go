package openstack

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

var _ providers.GardenerTranslator = Backend{}

// TranslateGardener implements providers.GardenerTranslator, after gardener-extension-provider-openstack.
// All that can change goes into the pool's providerConfig: only a change there reaches an adopted class.
func (Backend) TranslateGardener(source providers.GardenerSource) (providers.GardenerTranslation, field.ErrorList) {
	given, errs := extension.Read[gardenerInfrastructure, gardenerProfile, gardenerStatus](source)
	if len(errs) > 0 {
		return providers.GardenerTranslation{}, errs
	}
	shared, errs := gardenerSettings(given.Infrastructure)
	podRanges := podRangesOf(source.Shoot)
	if len(podRanges) == 0 {
		return providers.GardenerTranslation{}, append(errs, field.InternalError(field.NewPath("shoot", "spec", "networking", "pods"), errors.New("the Cluster does not have it")))
	}
	shared.MorePodNetworkCIDRs, shared.RootDiskAvailabilityZone = podRanges[1:], given.Profile.RootDiskAvailabilityZone
	images := extension.Images[gardenerImageRef]{Source: source, Offered: given.Profile.imagesIn(source.Worker.Spec.Region), Known: given.Status.MachineImages}
	var pools []providers.GardenerPool
	for i, from := range source.Worker.Spec.Pools {
		path, pool := field.NewPath("spec", "pools").Index(i), *source.Pools[i].DeepCopy()
		config, configErrs := providers.DecodeConfig[gardenerPoolConfig](from.ProviderConfig, path.Child("providerConfig"))
		image, imageErrs := images.Find(from, path)
		own := poolConfig{sharedConfig: shared, ServerGroupPolicy: config.ServerGroup.Policy}
		own.Tags, own.SecurityGroups = gardenerTags(from, config), slices.Concat(shared.SecurityGroups, config.AdditionalSecurityGroups)
		errs = slices.Concat(errs, configErrs, imageErrs, gardenerRootDisk(from, extension.MachineType(source, from), &pool, path),
			keepServerGroup(source, from, &given.Status, &own, path.Child("providerConfig", "serverGroup")))

		if pool.MachineImage.ID = image.Ref.ID; image.Ref.ID == "" {
			pool.MachineImage = v1alpha1.MachineImage{Name: image.Ref.Image}
		}
		pool.DataVolumes, pool.ProviderConfig = nil, extension.Raw(own) // provider-openstack ignores data volumes too.
		pools = append(pools, providers.GardenerPool{Pool: pool, NodeTemplate: config.NodeTemplate, RollsOn: gardenerRollInputs(config, own.ServerGroupID)})
	}
	return providers.GardenerTranslation{
		ProviderConfig: extension.Raw(workerConfig{PodNetworkCIDR: podRanges[0]}), Pools: pools,
		ProviderStatus: extension.Raw(gardenerStatus{extension.StatusType("openstack"), images.Used, given.Status.ServerGroups}),
	}, errs
}

// gardenerSettings returns what all of a Shoot's pools have alike.
func gardenerSettings(infra gardenerInfrastructure) (settings sharedConfig, errs field.ErrorList) {
	settings = sharedConfig{NetworkID: infra.Networks.ID, KeyName: infra.Node.KeyName, Manila: new(true)}
	for _, purpose := range []string{"nodes", "nodes-ipv6"} {
		for _, subnet := range infra.Networks.Subnets {
			if subnet.Purpose == purpose {
				settings.SubnetIDs = append(settings.SubnetIDs, subnet.ID)
			}
		}
	}
	if len(settings.SubnetIDs) == 0 {
		errs = append(errs, extension.Lacks("subnet for nodes"))
	}
	if i := slices.IndexFunc(infra.SecurityGroups, func(group gardenerResource) bool { return group.Purpose == "nodes" }); i >= 0 {
		settings.SecurityGroups = []string{infra.SecurityGroups[i].Name}
	} else {
		errs = append(errs, extension.Lacks("security group for nodes"))
	}
	return settings, errs
}

func podRangesOf(shoot *core.Shoot) []string {
	ranges := extension.Set(ptr.Deref(shoot.Spec.Networking, core.Networking{}).Pods)
	for _, found := range ptr.Deref(shoot.Status.Networking, core.NetworkingStatus{}).Pods {
		if !slices.Contains(ranges, found) {
			ranges = append(ranges, found)
		}
	}
	return ranges
}

var notInKey = regexp.MustCompile(`[^\w:. -]`)

// gardenerTags turns the labels of a pool's Nodes, and its machineLabels, into the metadata of its servers.
func gardenerTags(from extensionsv1alpha1.WorkerPool, config gardenerPoolConfig) map[string]string {
	tags := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(from.Labels)) {
		tags[notInKey.ReplaceAllString(key, "-")] = from.Labels[key]
	}
	for _, label := range config.MachineLabels {
		tags[notInKey.ReplaceAllString(label.Name, "-")] = label.Value
	}
	return tags
}

// gardenerRootDisk fills in from the machine type's storage what a pool does not say of its root volume.
func gardenerRootDisk(from extensionsv1alpha1.WorkerPool, machineType core.MachineType, pool *v1alpha1.Pool, path *field.Path) field.ErrorList {
	stated := ptr.Deref(from.Volume, extensionsv1alpha1.Volume{})
	size, volumeType := stated.Size, ptr.Deref(stated.Type, "")
	if storage := machineType.Storage; stated.Type == nil && storage != nil && storage.Type != "" && storage.Type != "default" {
		if volumeType = storage.Type; size == "" && storage.StorageSize != nil {
			size = storage.StorageSize.String()
		}
	}
	// Without a size the server boots from its flavor's disk, whatever the type.
	if pool.Volume = nil; size == "" {
		return nil
	}
	pool.Volume = &v1alpha1.Volume{Type: volumeType}
	return extension.ReadSize(size, pool.Volume, path.Child("volume"))
}

// keepServerGroup keeps the server group that provider-openstack has made for a pool. It refuses where that would make a new one.
func keepServerGroup(source providers.GardenerSource, from extensionsv1alpha1.WorkerPool, status *gardenerStatus, own *poolConfig, path *field.Path) field.ErrorList {
	policy := own.ServerGroupPolicy
	if policy == "" {
		return nil
	}
	prefix := fmt.Sprintf("%.18s-", cmp.Or(source.Shoot.UID, source.Shoot.Status.UID))
	name := fmt.Sprintf("%s%.4x", prefix, sha256.Sum256([]byte("pool="+from.Name+",policy="+policy)))
	stored, _ := extension.StoredConfig[poolConfig](source, from.Name)
	ofPool := func(group gardenerServerGroup) bool { return group.PoolName == from.Name }
	if !slices.ContainsFunc(status.ServerGroups, ofPool) && stored.ServerGroupID != "" && stored.ServerGroupPolicy == policy {
		status.ServerGroups = append(status.ServerGroups, gardenerServerGroup{from.Name, stored.ServerGroupID, name}) // The status does not move to another seed.
	}
	kubernetes, _ := version.ParseGeneric(ptr.Deref(from.KubernetesVersion, source.Shoot.Spec.Kubernetes.Version))
	var why string
	switch i := slices.IndexFunc(status.ServerGroups, ofPool); {
	case i < 0:
		why = "has none yet"
	case cmp.Or(stored.ServerGroupPolicy, policy) != policy, strings.HasPrefix(status.ServerGroups[i].Name, prefix) && status.ServerGroups[i].Name != name:
		why = "has one with another policy"
	case status.ServerGroups[i].Name != name && kubernetes != nil && kubernetes.AtLeast(version.MajorMinor(1, 35)):
		why = "has one whose name is not that of Kubernetes 1.35"
	default:
		own.ServerGroupID = status.ServerGroups[i].ID
		return nil
	}
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf("pool %s needs a new server group, which only provider-openstack can create: it %s", from.Name, why))}
}

// gardenerRollInputs returns what provider-openstack adds to the hash of a pool.
func gardenerRollInputs(config gardenerPoolConfig, serverGroupID string) []string {
	var labels []string
	for _, label := range config.MachineLabels {
		if label.Rolls {
			labels = append(labels, label.Name+"="+label.Value)
		}
	}
	slices.Sort(labels)
	return slices.Concat([]string{serverGroupID}, labels, slices.Sorted(slices.Values(config.AdditionalSecurityGroups)))
}
