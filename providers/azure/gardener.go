package azure

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

var _ providers.GardenerTranslator = Backend{}

var (
	confidentialSize = regexp.MustCompile(`(?i)^standard_[de]c`)
	governmentRegion = regexp.MustCompile(`(?i)^us(gov|dod|sec)`)
	notInTag         = regexp.MustCompile(`[<>%\\&?/ ]`)
)

// shootTranslation is the translation of one of Gardener's Workers.
type shootTranslation struct {
	extension.Documents[gardenerInfrastructure, gardenerProfile, gardenerStatus]
	source providers.GardenerSource
	images extension.Images[gardenerImageRef]
	errs   field.ErrorList
}

// TranslateGardener implements providers.GardenerTranslator, after gardener-extension-provider-azure.
// All that can change goes into the pool's providerConfig: only a change there reaches an adopted class.
func (Backend) TranslateGardener(source providers.GardenerSource) (providers.GardenerTranslation, field.ErrorList) {
	given, errs := extension.Read[gardenerInfrastructure, gardenerProfile, gardenerStatus](source)
	if len(errs) > 0 {
		return providers.GardenerTranslation{}, errs
	}
	t := &shootTranslation{Documents: given, source: source}
	t.images = extension.Images[gardenerImageRef]{Source: source, Offered: given.Profile.images(), Known: given.Status.MachineImages}
	var pools []providers.GardenerPool
	for i := range source.Pools {
		pools = append(pools, t.pool(i))
	}
	return providers.GardenerTranslation{
		ProviderConfig: extension.Raw(workerConfig{
			ResourceGroup: given.Infrastructure.ResourceGroup.Name, VirtualNetwork: given.Infrastructure.Networks.VNet, Cloud: cloudOf(source.Worker.Spec.Region),
		}),
		Pools:          pools,
		ProviderStatus: extension.Raw(gardenerStatus{extension.StatusType("azure"), t.images.Used, t.Status.ScaleSets}),
	}, t.errs
}

func cloudOf(region string) string {
	switch {
	case governmentRegion.MatchString(region):
		return "AzureGovernment"
	case strings.HasPrefix(strings.ToLower(region), "china"):
		return "AzureChina"
	default:
		return "AzurePublic"
	}
}

func (t *shootTranslation) pool(i int) providers.GardenerPool {
	from, at := t.source.Worker.Spec.Pools[i], field.NewPath("spec", "pools").Index(i)
	out := providers.GardenerPool{Pool: *t.source.Pools[i].DeepCopy()}
	config, configErrs := providers.DecodeConfig[gardenerPoolConfig](from.ProviderConfig, at.Child("providerConfig"))
	image, imageErrs := t.images.Find(from, at)
	t.errs = slices.Concat(t.errs, configErrs, imageErrs, extension.ReadSizes(from, &out.Pool, at))
	extension.IgnoreEncryption(&out.Pool)

	own := poolConfig{
		sharedConfig: sharedConfig{
			IdentityID: t.Infrastructure.Identity.ID, AdminUsername: "core", SSHPublicKey: string(t.source.Worker.Spec.SSHPublicKey), Tags: t.tags(from),
		},
		Volume: volumeOptions{ptr.Deref(config.Volume.Caching, "")}, DiskControllerType: ptr.Deref(config.Volume.DiskControllerType, ""),
		CapacityReservationGroupID: ptr.Deref(config.CapacityReservation.GroupID, ""), SkipMarketplaceAgreement: image.Ref.SkipAgreement && image.Ref.URN != "",
	}
	if t.accelerates(from, image) {
		own.AcceleratedNetworking = new(true)
	}
	if diagnostics := config.Diagnostics; diagnostics != nil {
		own.BootDiagnostics, own.BootDiagnosticsStorageURI = &diagnostics.Enabled, diagnostics.StorageURI
	}
	if confidentialSize.MatchString(from.MachineType) {
		own.SecurityType, own.SecureBoot = "ConfidentialVM", new(false)
	}
	for _, volume := range config.DataVolumes {
		if slices.ContainsFunc(from.DataVolumes, func(has extensionsv1alpha1.DataVolume) bool { return has.Name == volume.Name }) {
			own.DataVolumes = append(own.DataVolumes, dataVolumeOptions{Name: volume.Name, SourceImage: volume.ImageRef.text()})
		}
	}
	if t.Infrastructure.Zoned {
		t.placeInZones(from, &out, &own)
	} else {
		t.placeInScaleSet(from, &out, &own, at)
	}
	out.Pool.MachineImage.ID, out.Pool.ProviderConfig = image.Ref.text(), extension.Raw(own)
	out.NodeTemplate, out.RollsOn = config.NodeTemplate, gardenerRollInputs(from, config, own)
	return out
}

// placeInZones names the zones as their Nodes do. provider-azure rolls a zone that changes its subnet. That is no input of the whole pool's, or a new zone would roll the others.
func (t *shootTranslation) placeInZones(from extensionsv1alpha1.WorkerPool, out *providers.GardenerPool, own *poolConfig) {
	stored, _ := extension.StoredConfig[poolConfig](t.source, from.Name)
	own.Subnets = map[string]string{}
	for i, zone := range from.Zones {
		subnet := t.subnetOf(zone)
		if had := stored.Subnets[zone]; had != "" && had != subnet.Name {
			out.Outdates = true
		}
		own.Subnets[zone], out.Pool.Zones[i], out.Suffixes = subnet.Name, t.source.Worker.Spec.Region+"-"+zone, append(out.Suffixes, "-z"+zone)
	}
}

// placeInScaleSet keeps the scale set that provider-azure has made for a pool. Furrow makes none.
func (t *shootTranslation) placeInScaleSet(from extensionsv1alpha1.WorkerPool, out *providers.GardenerPool, own *poolConfig, at *field.Path) {
	out.Pool.Zones, out.Suffixes, own.Subnet = nil, []string{""}, t.subnetOf("").Name
	stored, _ := extension.StoredConfig[poolConfig](t.source, from.Name)
	switch i := slices.IndexFunc(t.Status.ScaleSets, func(set gardenerScaleSet) bool { return set.PoolName == from.Name }); {
	case i >= 0:
		own.ScaleSetID = t.Status.ScaleSets[i].ID
	case stored.ScaleSetID != "": // The status does not move to another seed.
		own.ScaleSetID, t.Status.ScaleSets = stored.ScaleSetID, append(t.Status.ScaleSets, gardenerScaleSet{from.Name, stored.ScaleSetID, path.Base(stored.ScaleSetID)})
	default:
		t.errs = append(t.errs, field.Forbidden(at.Child("name"), "pool "+from.Name+" has no zones, and so needs a new VMO (a scale set), which only provider-azure can create"))
	}
}

func (t *shootTranslation) subnetOf(zone string) gardenerSubnet {
	shared := zone == "" || t.Infrastructure.Networks.Layout != "MultipleSubnet"
	for _, subnet := range t.Infrastructure.Networks.Subnets {
		if subnet.Purpose == "nodes" && (shared || subnet.Zone == zone) {
			return subnet
		}
	}
	t.errs = append(t.errs, extension.Lacks(strings.TrimSuffix("subnet for nodes in the zone "+zone, " in the zone ")))
	return gardenerSubnet{}
}

// tags turns the labels of a pool's Nodes into the tags of its VMs.
func (t *shootTranslation) tags(from extensionsv1alpha1.WorkerPool) map[string]string {
	tags := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(from.Labels)) {
		tags[notInTag.ReplaceAllString(strings.ToLower(key), "_")] = from.Labels[key]
	}
	if _, taken := tags["name"]; !taken { // Azure ignores the case of a key.
		tags["Name"] = t.source.Shoot.Status.TechnicalID
	}
	return tags
}

// accelerates reports whether both the size and the image have accelerated networking.
func (t *shootTranslation) accelerates(from extensionsv1alpha1.WorkerPool, image gardenerImage) bool {
	definitions := t.source.CloudProfile.Spec.MachineCapabilities
	if len(definitions) == 0 {
		ofImage := image.Ref.AcceleratedNetworking || slices.Contains(image.Capabilities[capabilityNetworking], networkingAccelerated)
		return ofImage && slices.Contains(t.Profile.MachineTypes, gardenerMachineType{from.MachineType, true})
	}
	has := func(capabilities core.Capabilities) bool {
		return slices.Contains(core.GetCapabilitiesWithAppliedDefaults(capabilities, definitions)[capabilityNetworking], networkingAccelerated)
	}
	return has(image.Capabilities) && has(extension.MachineType(t.source, from).Capabilities)
}

// gardenerRollInputs returns what provider-azure adds to the hash of all of a pool's zones.
func gardenerRollInputs(pool extensionsv1alpha1.WorkerPool, config gardenerPoolConfig, own poolConfig) (inputs []string) {
	for _, volume := range extension.VolumesByName(pool) {
		inputs = append(inputs, extension.Set(&volume.Size, volume.Type)...)
	}
	chosen := append(extension.CapacityInputs(config.NodeTemplate), extension.Set(config.Volume.Caching, config.Volume.DiskControllerType)...)
	for _, volume := range config.DataVolumes {
		chosen = append(chosen, volume.Name, volume.ImageRef.text())
	}
	if diagnostics := config.Diagnostics; diagnostics != nil {
		chosen = append(chosen, strconv.FormatBool(diagnostics.Enabled), diagnostics.StorageURI)
	}
	chosen = append(chosen, extension.Set(config.CapacityReservation.GroupID)...)
	return slices.Concat(inputs, []string{own.IdentityID, own.ScaleSetID}, extension.ConfigInputs(pool, 35, chosen))
}
