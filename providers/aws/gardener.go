package aws

import (
	"cmp"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

var _ providers.GardenerTranslator = Backend{}

const (
	purposeNodes = "nodes"
	// maxNetworkCard is far above what any instance type has.
	maxNetworkCard = 255
)

// gardenerInfrastructure is the part of provider-aws's InfrastructureStatus that machines need.
type gardenerInfrastructure struct {
	EC2 struct {
		KeyName string `json:"keyName"`
	} `json:"ec2"`
	IAM struct {
		InstanceProfiles []gardenerResource `json:"instanceProfiles"`
	} `json:"iam"`
	VPC struct {
		Subnets        []gardenerResource `json:"subnets"`
		SecurityGroups []gardenerResource `json:"securityGroups"`
	} `json:"vpc"`
}

type gardenerResource struct {
	Purpose string `json:"purpose"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Zone    string `json:"zone"`
}

// gardenerPoolConfig is provider-aws's WorkerConfig. It is read strictly, so
// that a field of a later release is refused by name.
type gardenerPoolConfig struct {
	metav1.TypeMeta `json:",inline"`

	NodeTemplate            *extensionsv1alpha1.NodeTemplate `json:"nodeTemplate,omitempty"`
	Volume                  volumeOptions                    `json:"volume,omitzero"`
	DataVolumes             []dataVolumeOptions              `json:"dataVolumes,omitempty"`
	IAMInstanceProfile      *instanceProfile                 `json:"iamInstanceProfile,omitempty"`
	InstanceMetadataOptions *gardenerMetadataOptions         `json:"instanceMetadataOptions,omitempty"`
	CPUOptions              cpuOptions                       `json:"cpuOptions,omitzero"`
	CapacityReservation     reservationConfig                `json:"capacityReservation,omitzero"`
	NetworkInterfaces       []gardenerInterface              `json:"networkInterfaces,omitempty"`
	Placement               placementConfig                  `json:"placement,omitzero"`
	InstanceMarketOptions   marketOptions                    `json:"instanceMarketOptions,omitzero"`
}

type gardenerMetadataOptions struct {
	HTTPTokens              string `json:"httpTokens,omitempty"`
	HTTPPutResponseHopLimit *int32 `json:"httpPutResponseHopLimit,omitempty"`
}

type gardenerInterface struct {
	networkInterface      `json:",inline"`
	NetworkCardIndexRange *struct {
		From int32 `json:"from"`
		To   int32 `json:"to"`
	} `json:"networkCardIndexRange,omitempty"`
}

// TranslateGardener implements providers.GardenerTranslator, after gardener-extension-provider-aws.
// Every setting goes into the pool's providerConfig: only a change there reaches an adopted class.
func (Backend) TranslateGardener(source providers.GardenerSource) (providers.GardenerTranslation, field.ErrorList) {
	given, errs := extension.Read[gardenerInfrastructure, gardenerProfile, gardenerStatus](source)
	if len(errs) > 0 {
		return providers.GardenerTranslation{}, errs
	}
	images := extension.Images[gardenerAMI]{Source: source, Offered: given.Profile.imagesIn(source.Worker.Spec.Region), Known: given.Status.MachineImages}
	var pools []providers.GardenerPool
	for i, from := range source.Worker.Spec.Pools {
		path, pool := field.NewPath("spec", "pools").Index(i), *source.Pools[i].DeepCopy()
		config, configErrs := providers.DecodeConfig[gardenerPoolConfig](from.ProviderConfig, path.Child("providerConfig"))
		settings, settingsErrs := gardenerSettings(from, config, given.Infrastructure, source.Shoot)
		interfaces, interfaceErrs := gardenerInterfaces(config.NetworkInterfaces, path.Child("providerConfig", "networkInterfaces"))
		image, imageErrs := images.Find(from, path)
		errs = slices.Concat(errs, configErrs, settingsErrs, interfaceErrs, imageErrs, extension.ReadSizes(from, &pool, path))

		market := config.InstanceMarketOptions
		if market.MarketType == "spot" {
			pool.CapacityType, market = v1alpha1.CapacitySpot, marketOptions{}
		}
		pool.MachineImage.ID = image.Ref.AMI
		pool.ProviderConfig = extension.Raw(poolConfig{
			sharedConfig: settings, Volume: config.Volume, DataVolumes: config.DataVolumes, CPUOptions: config.CPUOptions,
			CapacityReservation: config.CapacityReservation, InstanceMarketOptions: market, Placement: config.Placement, NetworkInterfaces: interfaces,
		})
		pools = append(pools, providers.GardenerPool{
			Pool: pool, NodeTemplate: config.NodeTemplate, RollsOn: gardenerRollInputs(from, config), Outdates: changesMemoryEncryption(source, from, config),
		})
	}
	return providers.GardenerTranslation{Pools: pools, ProviderStatus: extension.Raw(gardenerStatus{extension.StatusType("aws"), images.Used})}, errs
}

func gardenerSettings(from extensionsv1alpha1.WorkerPool, config gardenerPoolConfig, infra gardenerInfrastructure, shoot *gardencorev1beta1.Shoot) (sharedConfig, field.ErrorList) {
	var errs field.ErrorList
	forNodes := func(resources []gardenerResource, zone, what string) gardenerResource {
		i := slices.IndexFunc(resources, func(r gardenerResource) bool { return r.Purpose == purposeNodes && r.Zone == zone })
		if i < 0 {
			errs = append(errs, extension.Lacks(what))
			return gardenerResource{}
		}
		return resources[i]
	}
	settings := sharedConfig{
		Subnets:                 map[string]string{},
		SecurityGroupIDs:        []string{forNodes(infra.VPC.SecurityGroups, "", "security group for nodes").ID},
		IAMInstanceProfile:      config.IAMInstanceProfile,
		KeyName:                 infra.EC2.KeyName,
		Tags:                    map[string]string{},
		SourceDestCheck:         new(false),
		InstanceMetadataOptions: metadataOptions{HTTPTokens: "required", HTTPPutResponseHopLimit: new(int32(2))},
	}
	for _, zone := range from.Zones {
		settings.Subnets[zone] = forNodes(infra.VPC.Subnets, zone, "subnet for nodes in the zone "+zone).ID
	}
	if settings.IAMInstanceProfile == nil {
		settings.IAMInstanceProfile = &instanceProfile{Name: forNodes(infra.IAM.InstanceProfiles, "", "instance profile for nodes").Name}
	}
	for key, value := range from.Labels {
		if key != "Name" { // The driver overwrites that tag.
			settings.Tags[key] = value
		}
	}
	// provider-aws leaves an omitted metadata option to EC2. Here it keeps the value that it has in a pool without any of
	// these options.
	if options := config.InstanceMetadataOptions; options != nil {
		settings.InstanceMetadataOptions.HTTPTokens = cmp.Or(options.HTTPTokens, "required")
		settings.InstanceMetadataOptions.HTTPPutResponseHopLimit = cmp.Or(options.HTTPPutResponseHopLimit, new(int32(2)))
	}
	if families := ptr.Deref(shoot.Spec.Networking, gardencorev1beta1.Networking{}).IPFamilies; slices.Contains(families, gardencorev1beta1.IPFamilyIPv6) {
		settings.IPv6AddressCount, settings.IPv6PrefixCount = new(int32(1)), new(int32(1))
		if len(families) == 1 {
			settings.InstanceMetadataOptions.HTTPProtocolIPv6 = "enabled"
		}
	}
	return settings, errs
}

// gardenerInterfaces spells out each range of network cards.
func gardenerInterfaces(wanted []gardenerInterface, path *field.Path) (interfaces []networkInterface, errs field.ErrorList) {
	for i, entry := range wanted {
		first := ptr.Deref(entry.NetworkCardIndex, 0)
		last := first
		if cards := entry.NetworkCardIndexRange; cards != nil {
			first, last = cards.From, cards.To
		}
		if first < 0 || last < first || last > maxNetworkCard {
			errs = append(errs, field.Invalid(path.Index(i), field.OmitValueType{}, fmt.Sprintf("network cards must count upwards, from 0 to at most %d", maxNetworkCard)))
			continue
		}
		for card := first; card <= last; card++ {
			nic := entry.networkInterface
			nic.NetworkCardIndex, nic.DeviceIndex = new(card), cmp.Or(nic.DeviceIndex, new(int32(0)))
			interfaces = append(interfaces, nic)
		}
	}
	return interfaces, errs
}
