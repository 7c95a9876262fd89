package providers

import (
	"encoding/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Locator is a backend that can tell where its driver looks for VMs. A driver that
// looks in the wrong place takes a VM for gone, and leaves it running. One that looks
// for another's tags deletes that owner's VMs. With a Locator, Furrow holds such
// edits and refuses such adoptions. Values that the cloud takes for the same must be equal.
type Locator interface {
	// LocateWorker returns where a Worker's spec puts VMs. OwnerTag is empty if the spec has none.
	LocateWorker(worker *v1alpha1.Worker) Scope
	// LocateClass reads the same from a providerSpec, whether Describe or a person wrote it.
	LocateClass(providerSpec json.RawMessage) (Scope, error)
	// LocateCredentials returns as much of the account as credentials show. Data may be nil.
	LocateCredentials(data map[string][]byte) Place
}

// Scope is the VMs that a driver takes for its own, within one account.
type Scope struct {
	// ClusterID and OwnerTag are what the two tags of orphan collection say, without their prefixes.
	ClusterID, OwnerTag string
	Region              string
	// Place is what else decides it. Its names are keys of the Worker's providerConfig.
	Place Place
}

// Place is what is known of where VMs are.
type Place []Coordinate

// Coordinate is one part of a Place, such as a project. An empty value is unknown.
type Coordinate struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Value returns the value of a coordinate, or nothing.
func (p Place) Value(name string) string {
	for _, coordinate := range p {
		if coordinate.Name == name {
			return coordinate.Value
		}
	}
	return ""
}

// Differences names the coordinates that both places know, and on which they disagree.
func (p Place) Differences(other Place) (names []string) {
	for _, coordinate := range p {
		if value := other.Value(coordinate.Name); value != "" && coordinate.Value != "" && value != coordinate.Value {
			names = append(names, coordinate.Name)
		}
	}
	return names
}

// OrphanCollector is a Locator whose driver also finds VMs of a scope that is not equal to its own.
type OrphanCollector interface {
	// Collects reports whether a driver that searches its own scope finds the VMs of another, in the same account.
	Collects(own, other Scope) bool
}

// Collects reports whether an MCM for one scope would delete the VMs of another, in the same account, as orphans.
func Collects(backend Locator, own, other Scope) bool {
	if collector, ok := backend.(OrphanCollector); ok {
		return collector.Collects(own, other)
	}
	return own.ClusterID == other.ClusterID && own.OwnerTag == other.OwnerTag && own.Region == other.Region && len(own.Place.Differences(other.Place)) == 0
}
