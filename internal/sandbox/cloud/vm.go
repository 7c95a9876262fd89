// Package cloud is the simulated cloud: VMs stored as ConfigMaps, the settings that make it misbehave,
// and the MCM driver that operates on it.
package cloud

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	// Namespace holds the VMs, in the control cluster.
	Namespace = "furrow-sim-cloud"
	// ClusterLabel carries ClusterLabelValue of a VM's cluster ID.
	ClusterLabel = "sim.furrow.dev/cluster"
	// NamespaceLabel carries the namespace of the Machine that a VM was created for.
	NamespaceLabel = "sim.furrow.dev/namespace"
)

// VM is a simulated machine. It has the name of its Machine, and so has its Node.
type VM struct {
	Name string
	// Namespace is that of the Machine.
	Namespace  string
	ProviderID string
	Created    time.Time
	// Account is the key "account" of the credentials that created it.
	Account string

	Region, Zone                     string
	Type, CapacityType, Architecture string
	Image, ImageVersion, ImageID     string
	KubernetesVersion                string
	Capacity                         corev1.ResourceList
	Tags                             map[string]string

	// NodeLabels and NodeTaints are the kubelet's flags from the user data, which is secret and not kept here.
	NodeLabels map[string]string
	NodeTaints []corev1.Taint
	// JoinSecrets, as namespace/name, must exist in the cluster for the Node to join, like the one that Gardener's node agent reads.
	JoinSecrets []string
}

// CloudLabels returns the labels that a cloud's controller manager gives the VM's Node.
func (vm *VM) CloudLabels() map[string]string {
	labels := map[string]string{corev1.LabelInstanceTypeStable: vm.Type, corev1.LabelTopologyRegion: vm.Region, corev1.LabelTopologyZone: vm.Zone}
	// The cloud takes any name, also one that no label can hold.
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" || len(validation.IsValidLabelValue(value)) > 0 })
	return labels
}

func (vm *VM) textFields() map[string]*string {
	return map[string]*string{
		"machine": &vm.Name, "namespace": &vm.Namespace, "providerID": &vm.ProviderID,
		"account": &vm.Account, "region": &vm.Region, "zone": &vm.Zone,
		"type": &vm.Type, "capacityType": &vm.CapacityType, "architecture": &vm.Architecture,
		"image": &vm.Image, "imageVersion": &vm.ImageVersion, "imageID": &vm.ImageID,
		"kubernetesVersion": &vm.KubernetesVersion,
	}
}

func (vm *VM) jsonFields() map[string]any {
	return map[string]any{
		"created": &vm.Created, "capacity": &vm.Capacity, "tags": &vm.Tags,
		"nodeLabels": &vm.NodeLabels, "nodeTaints": &vm.NodeTaints, "joinSecrets": &vm.JoinSecrets,
	}
}

// ConfigMap returns the stored form of the VM.
func (vm *VM) ConfigMap() (*corev1.ConfigMap, error) {
	data := map[string]string{}
	for key, field := range vm.textFields() {
		if *field != "" {
			data[key] = *field
		}
	}
	for key, field := range vm.jsonFields() {
		value, err := json.Marshal(field)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", key, err)
		}
		if string(value) != "null" {
			data[key] = string(value)
		}
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: vm.Name, Labels: map[string]string{
			ClusterLabel: ClusterLabelValue(tagValue(vm.Tags, sim.ClusterTagPrefix)), NamespaceLabel: vm.Namespace,
		}},
		Data: data,
	}, nil
}

// ParseVM reads a stored VM. One that a person wrote needs no key at all; it then has no tags and never joins.
func ParseVM(stored *corev1.ConfigMap) (VM, error) {
	var vm VM
	for key, field := range vm.textFields() {
		*field = stored.Data[key]
	}
	vm.Name = stored.Name
	var errs []error
	for key, field := range vm.jsonFields() {
		if value, ok := stored.Data[key]; ok {
			if err := json.Unmarshal([]byte(value), field); err != nil {
				errs = append(errs, fmt.Errorf("VM %s: %s: %w", stored.Name, key, err))
			}
		}
	}
	return vm, errors.Join(errs...)
}

// ListVMs returns the VMs that have the labels.
func ListVMs(ctx context.Context, c client.Reader, labels client.MatchingLabels) ([]VM, error) {
	var list corev1.ConfigMapList
	if err := c.List(ctx, &list, client.InNamespace(Namespace), labels); err != nil {
		return nil, fmt.Errorf("listing VMs: %w", err)
	}
	vms := make([]VM, len(list.Items))
	for i := range list.Items {
		// One VM that a person has garbled must not hide the others, so it is listed as far as it can be read.
		vms[i], _ = ParseVM(&list.Items[i])
	}
	return vms, nil
}

var unsafeInLabel = regexp.MustCompile(`[^A-Za-z0-9]+`)

// ClusterLabelValue returns the cluster ID if it is a valid label value, else a valid one derived from it.
func ClusterLabelValue(clusterID string) string {
	if len(validation.IsValidLabelValue(clusterID)) == 0 {
		return clusterID
	}
	sum := sha256.Sum256([]byte(clusterID))
	return strings.TrimLeft(fmt.Sprintf("%.50s-%x", unsafeInLabel.ReplaceAllString(clusterID, "-"), sum[:5]), "-")
}

// tagValue returns what follows the prefix in the first tag, by name, that has it.
func tagValue(tags map[string]string, prefix string) string {
	var first string
	for tag := range tags {
		if value, ok := strings.CutPrefix(tag, prefix); ok && (first == "" || value < first) {
			first = value
		}
	}
	return first
}
