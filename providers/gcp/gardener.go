package gcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

var _ providers.GardenerTranslator = Backend{}

// TranslateGardener implements providers.GardenerTranslator, after gardener-extension-provider-gcp.
// Every setting goes into the pool's providerConfig: only a change there reaches an adopted class.
func (Backend) TranslateGardener(source providers.GardenerSource) (providers.GardenerTranslation, field.ErrorList) {
	given, errs := extension.Read[gardenerInfrastructure, gardenerProfile, gardenerStatus](source)
	if len(errs) > 0 {
		return providers.GardenerTranslation{}, errs
	}
	shared, errs := gardenerSettings(source.Shoot, given.Infrastructure)
	images := extension.Images[gardenerImageRef]{Source: source, Offered: given.Profile.images(), Known: given.Status.MachineImages}
	var pools []providers.GardenerPool
	for i, from := range source.Worker.Spec.Pools {
		path, pool := field.NewPath("spec", "pools").Index(i), *source.Pools[i].DeepCopy()
		config, configErrs := providers.DecodeConfig[gardenerPoolConfig](from.ProviderConfig, path.Child("providerConfig"))
		image, imageErrs := images.Find(from, path)
		errs = slices.Concat(errs, configErrs, imageErrs, extension.ReadSizes(from, &pool, path))

		own := poolConfig{
			sharedConfig: shared, GPU: config.GPU, MinCPUPlatform: ptr.Deref(config.MinCPUPlatform, ""),
			NestedVirtualization: ptr.Deref(config.Features.NestedVirtualization, false),
		}
		own.Labels, own.ServiceAccount = gardenerLabels(source, from), cmp.Or(config.ServiceAccount, shared.ServiceAccount)
		gardenerDisks(config, &pool, &own)
		template := withGPUs(config)
		if gpus := cmp.Or(gpusOf(template), gpusOf(from.NodeTemplate)); gpus != nil && !gpus.IsZero() {
			own.OnHostMaintenance = terminate
		}
		pool.MachineImage.ID, pool.ProviderConfig = image.Ref.Image, extension.Raw(own)
		pools = append(pools, providers.GardenerPool{Pool: pool, NodeTemplate: template, RollsOn: gardenerRollInputs(from, config)})
	}
	return providers.GardenerTranslation{Pools: pools, ProviderStatus: extension.Raw(gardenerStatus{extension.StatusType("gcp"), images.Used})}, errs
}

// gardenerSettings returns what all of a Shoot's pools have alike.
func gardenerSettings(shoot *core.Shoot, infra gardenerInfrastructure) (settings sharedConfig, errs field.ErrorList) {
	settings.CanIPForward, settings.NetworkTags = new(true), []string{shoot.Status.TechnicalID}
	for _, subnet := range infra.Networks.Subnets {
		if subnet.Purpose == "nodes" {
			settings.Subnetwork = cmp.Or(settings.Subnetwork, subnet.Name)
		}
	}
	if settings.Subnetwork == "" {
		errs = append(errs, extension.Lacks("subnet for nodes"))
	}
	if infra.ServiceAccountEmail != "" {
		settings.ServiceAccount = &serviceAccount{infra.ServiceAccountEmail, []string{"https://www.googleapis.com/auth/compute"}}
	}
	if core.IsIPv4SingleStack(infra.Networks.IPFamilies) {
		return settings, errs
	}
	var config gardenerNetworks
	if raw := shoot.Spec.Provider.InfrastructureConfig; raw != nil {
		if err := json.Unmarshal(raw.Raw, &config); err != nil {
			errs = append(errs, field.InternalError(field.NewPath("shoot", "spec", "provider", "infrastructureConfig"), err))
		}
	}
	mask := ptr.Deref(shoot.Spec.Kubernetes.KubeControllerManager, core.KubeControllerManagerConfig{}).NodeCIDRMaskSize
	settings.AliasIPRange = &aliasIPRange{fmt.Sprintf("/%d", ptr.Deref(mask, 24)), cmp.Or(config.Networks.SubnetWorkers.PodSecondaryRangeName, "ipv4-pod-cidr")}
	// While a Shoot goes back to IPv4, its network still has both families and new machines get one.
	if len(ptr.Deref(shoot.Spec.Networking, core.Networking{}).IPFamilies) > 1 {
		settings.IPv6AccessType = "EXTERNAL"
	}
	return settings, errs
}

var notInLabel = regexp.MustCompile(`[^a-z0-9_-]`)

// gardenerLabels turns the labels of a pool's Nodes into those of its instances and disks.
func gardenerLabels(source providers.GardenerSource, from extensionsv1alpha1.WorkerPool) map[string]string {
	clean := func(text, notFirst string) string {
		return fmt.Sprintf("%.63s", strings.TrimLeft(notInLabel.ReplaceAllString(strings.ToLower(text), "_"), notFirst))
	}
	labels := map[string]string{"name": clean(source.Worker.Name, ""), "k8s-cluster-name": clean(source.Shoot.Status.TechnicalID, "")}
	for _, key := range slices.Sorted(maps.Keys(from.Labels)) {
		if cleaned := clean(key, "0123456789_"); cleaned != "" {
			labels[cleaned] = clean(from.Labels[key], "")
		}
	}
	return labels
}

// gardenerDisks sets each disk's options. Like provider-gcp, it drops a speed that the disk's type does not take.
func gardenerDisks(config gardenerPoolConfig, pool *v1alpha1.Pool, own *poolConfig) {
	fitting := func(options volumeOptions, diskType string) volumeOptions {
		if !slices.Contains([]string{"pd-extreme", "hyperdisk-extreme", "hyperdisk-balanced"}, diskType) {
			options.ProvisionedIOPS = nil
		}
		if diskType != "hyperdisk-throughput" && diskType != "hyperdisk-balanced" {
			options.ProvisionedThroughput = nil
		}
		return options
	}
	var localInterface string
	if config.Volume != nil {
		localInterface, own.DiskEncryption = config.Volume.Interface, config.Volume.Encryption
	}
	if extension.IgnoreEncryption(pool); pool.Volume != nil && config.BootVolume != nil {
		own.Volume = fitting(*config.BootVolume, pool.Volume.Type)
	}
	for i := range pool.DataVolumes {
		volume := &pool.DataVolumes[i]
		options := dataVolumeOptions{Name: volume.Name}
		for _, given := range config.DataVolumes {
			if given.Name == volume.Name {
				options.volumeOptions, options.SourceImage = fitting(given.volumeOptions, volume.Type), ptr.Deref(given.SourceImage, "")
			}
		}
		if volume.Type == scratch {
			volume.Type, volume.Size, options.Interface = localSSD, resource.NewQuantity(localSSDGiB<<30, resource.BinarySI), localInterface
		}
		own.DataVolumes, own.DiskOrder = append(own.DataVolumes, options), append(own.DiskOrder, volume.Name)
	}
}

// withGPUs returns the providerConfig's node template, with the GPUs that it attaches.
func withGPUs(config gardenerPoolConfig) *extensionsv1alpha1.NodeTemplate {
	if config.GPU == nil || config.GPU.Count == 0 {
		return config.NodeTemplate
	}
	template := cmp.Or(config.NodeTemplate.DeepCopy(), &extensionsv1alpha1.NodeTemplate{})
	if template.Capacity == nil {
		template.Capacity = corev1.ResourceList{}
	}
	template.Capacity["gpu"] = *resource.NewQuantity(config.GPU.Count, resource.DecimalSI)
	return template
}

func gpusOf(template *extensionsv1alpha1.NodeTemplate) *resource.Quantity {
	if gpus, stated := ptr.Deref(template, extensionsv1alpha1.NodeTemplate{}).Capacity["gpu"]; stated {
		return &gpus
	}
	return nil
}

// gardenerRollInputs returns what provider-gcp adds to the hash of a pool.
func gardenerRollInputs(pool extensionsv1alpha1.WorkerPool, config gardenerPoolConfig) (inputs []string) {
	for _, volume := range extension.VolumesByName(pool) {
		inputs = append(inputs, extension.Set(&volume.Name, &volume.Size, volume.Type)...)
	}
	return append(inputs, extension.ConfigInputs(pool, 35, chosenFields(config))...)
}

// chosenFields leaves out the virtual capacity, and the storage pools of data volumes.
func chosenFields(config gardenerPoolConfig) []string {
	fields := extension.CapacityInputs(config.NodeTemplate)
	if gpu := config.GPU; gpu != nil {
		fields = append(fields, gpu.AcceleratorType, strconv.FormatInt(gpu.Count, 10))
	}
	if volume := config.Volume; volume != nil {
		if fields = append(fields, volume.Interface); volume.Encryption != nil {
			fields = append(fields, volume.Encryption.KMSKeyName, volume.Encryption.KMSKeyServiceAccount)
		}
	}
	if boot := config.BootVolume; boot != nil {
		fields = append(append(fields, extension.Set(boot.ProvisionedIOPS, boot.ProvisionedThroughput)...), boot.StoragePool)
	}
	for _, volume := range config.DataVolumes {
		fields = slices.Concat(fields, []string{volume.Name}, extension.Set(volume.ProvisionedIOPS, volume.ProvisionedThroughput), extension.Set(volume.SourceImage))
	}
	fields = append(fields, extension.Set(config.MinCPUPlatform)...)
	if nested := config.Features.NestedVirtualization; nested != nil {
		fields = append(fields, "nested="+strconv.FormatBool(*nested))
	}
	if account := config.ServiceAccount; account != nil {
		fields = append(append(fields, account.Email), account.Scopes...)
	}
	return fields
}
