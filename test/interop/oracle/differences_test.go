package oracle_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// document is JSON of any form. A type of Furrow's for a providerSpec would hide the fields that Furrow does not know.
type document map[string]any

// at returns the object at the end of some keys, or nil.
func (d document) at(keys ...string) document {
	for _, key := range keys {
		d, _ = d[key].(map[string]any)
	}
	return d
}

// each returns the objects of a list.
func (d document) each(key string) (objects []document) {
	items, _ := d[key].([]any)
	for _, item := range items {
		objects = append(objects, item.(map[string]any))
	}
	return objects
}

// withoutEmpty drops what the drivers read as unset, and reports whether nothing is left.
func withoutEmpty(value any) (empty bool) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, item any) bool { return withoutEmpty(item) })
		return len(value) == 0
	case []any:
		for _, item := range value {
			withoutEmpty(item)
		}
		return len(value) == 0
	default:
		return value == nil || reflect.ValueOf(value).IsZero()
	}
}

// text returns a provider extension's or Furrow's answer, but for the differences that docs/gardener-clouds.md lists.
func (a answer) text(cloud string) string {
	for _, g := range a {
		delete(g.ClassLabels, constants.GardenerPurpose)
		differences[cloud](g)
	}
	var plain map[string]any
	Expect(json.Unmarshal(encode(a).Raw, &plain)).To(Succeed())
	withoutEmpty(plain)
	text, err := yaml.Marshal(plain)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// differences turns what a provider extension writes into what Furrow does, or leaves it out of both.
var differences = map[string]func(*group){
	"openstack": func(g *group) {
		if server := g.Spec.at("spec"); server["rootDiskSize"] == nil {
			delete(server, "rootDiskType")
			delete(server, "rootDiskAvailabilityZone")
		}
	},
	"gcp": func(g *group) {
		delete(g.Spec, "description")
		slices.SortFunc(g.Spec["tags"].([]any), func(a, b any) int { return cmp.Compare(a.(string), b.(string)) })
		for _, disk := range g.Spec.each("disks") {
			if disk["type"] == "SCRATCH" {
				delete(disk, "sizeGb")
				delete(disk, "labels")
				delete(disk, "encryption")
			}
		}
		if nic := g.Spec.each("networkInterfaces")[0]; nic["stackType"] == "IPV4_ONLY" {
			delete(nic, "stackType")
			delete(nic, "ipv6accessType")
		}
	},
	"azure": func(g *group) {
		properties := g.Spec.at("properties")
		if set := properties.at("machineSet"); set != nil {
			properties["virtualMachineScaleSet"], properties["machineSet"], g.Template.Zone = map[string]any{"id": set["id"]}, nil, g.Template.Region
		}
		if image := properties.at("storageProfile", "imageReference"); image["skipMarketPlaceAgreement"] != nil {
			image["skipMarketplaceAgreement"], image["skipMarketPlaceAgreement"] = true, nil
		}
	},
	"aws": func(g *group) {
		delete(g.NodeLabels, corev1.LabelTopologyZone)
		delete(g.ClassLabels, corev1.LabelFailureDomainBetaZone)
		if disks := g.Spec.each("blockDevices"); len(disks) == 1 {
			delete(disks[0], "deviceName")
		}
		if _, spot := g.Spec["spotPrice"]; spot {
			g.Spec["instanceMarketOptions"] = map[string]any{"marketType": "spot"}
		}
		for _, nic := range g.Spec.each("networkInterfaces") {
			if nic["deleteOnTermination"] == true { // That is the driver's default.
				delete(nic, "deleteOnTermination")
			}
		}
		metadata := g.Spec.at("instanceMetadataOptions")
		for key, standard := range map[string]any{"httpTokens": "required", "httpPutResponseHopLimit": 2} {
			if withoutEmpty(metadata[key]) {
				metadata[key] = standard
			}
		}
	},
}
