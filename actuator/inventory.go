package actuator

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// StateKept is the state of a failed machine that is kept for a look. Every other state is one of the planner's phases.
const StateKept = "Kept"

// InventoryItem is one machine, with what it was really made from.
type InventoryItem struct {
	Namespace  string `json:"namespace"`
	Worker     string `json:"worker"`
	Name       string `json:"name"`
	Node       string `json:"node,omitempty"`
	ProviderID string `json:"providerID,omitempty"`
	Pool       string `json:"pool"`
	Zone       string `json:"zone,omitempty"`
	// Origin is nil where Furrow cannot tell.
	Origin *Origin `json:"origin,omitempty"`
	// Outdated is true if the machine differs from what its pool would make now.
	Outdated bool        `json:"outdated"`
	State    string      `json:"state"`
	Created  metav1.Time `json:"created"`
}

// Origin is what a machine was made from.
type Origin struct {
	MachineType       string                `json:"machineType"`
	CapacityType      v1alpha1.CapacityType `json:"capacityType"`
	MachineImage      v1alpha1.MachineImage `json:"machineImage"`
	KubernetesVersion string                `json:"kubernetesVersion,omitempty"`
}

// Inventory lists a Worker's machines. It keeps none of the objects that it reads, so a fleet can be listed one Worker at a time.
func Inventory(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, backends providers.Registry) (items []InventoryItem, _ error) {
	objects, err := observe.Objects(ctx, reader, worker.Namespace)
	if err != nil {
		return nil, err
	}
	in := inputFor(worker, backends)
	in.World = world.Link(in.Worker, objects)
	for _, m := range plan.Inventory(in) {
		item := InventoryItem{
			Namespace: worker.Namespace, Worker: worker.Name, Name: m.Name, Node: m.Node(), ProviderID: m.Spec.ProviderID,
			Pool: m.Pool, Zone: m.Zone, Outdated: m.Outdated, State: string(m.Phase()), Created: m.CreationTimestamp,
		}
		if m.Kept() && !m.Terminating() {
			item.State = StateKept
		}
		if made := m.Origin; made != nil {
			item.Origin = &Origin{made.MachineType, made.Capacity(), made.MachineImage, made.KubernetesVersion}
		}
		items = append(items, item)
	}
	return items, nil
}
