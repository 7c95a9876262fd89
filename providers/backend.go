// Package providers is the interface between the actuator and a cloud.
//
// A backend describes and never writes: the actuator owns every object, and
// MCM's driver for that cloud owns every VM.
package providers

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Backend describes the machines of one cloud. Its methods are pure, and safe
// to call from several goroutines.
type Backend interface {
	// Type is the value of a Worker's spec.type that selects this backend.
	Type() string

	// Validate returns what the cloud cannot do, by field, with paths such as
	// spec.pools[0].capacityType. The Worker has its defaults. An error under
	// one pool stops only that pool.
	Validate(worker *v1alpha1.Worker) field.ErrorList

	// CheckCredentials returns an error that names any key that the driver
	// needs and data lacks. It never quotes a value. Data is nil for a Worker
	// without a secretRef.
	CheckCredentials(data map[string][]byte) error

	// Describe returns the class of one group of machines. Equal requests give
	// equal bytes.
	Describe(request Request) (Class, error)

	// Classify turns a driver's error into one of the blocker reasons NoCapacity,
	// QuotaExceeded, CredentialsRefused, InvalidConfiguration and CloudError.
	Classify(failure DriverError) v1alpha1.BlockerReason
}

// Request is one pool in one zone.
type Request struct {
	// ClusterID and OwnerTag make the two tags by which MCM collects orphan VMs.
	ClusterID, OwnerTag string
	// Region is the Worker's region.
	Region string
	// Zone is empty in a pool without zones.
	Zone string
	// ProviderConfig is the Worker's; the pool has its own.
	ProviderConfig *runtime.RawExtension
	// Pool has its defaults, and the machine type, capacity type and node
	// template of the fallback if the group serves one. Data volumes are sorted
	// by name. Its fields that roll may be those of an earlier revision.
	Pool v1alpha1.Pool
}

// Class is what a cloud adds to a MachineClass.
type Class struct {
	// Provider is the name by which the driver knows its classes, such as AWS.
	Provider string
	// ProviderSpec is the driver's own description of a VM.
	ProviderSpec json.RawMessage
	// Capacity is what the backend knows of a node's resources. The pool's
	// nodeTemplate overrides it.
	Capacity corev1.ResourceList
	// NodeLabels are labels that the cloud's nodes need beside the pool's.
	NodeLabels map[string]string
}

// DriverError is a failed call of a driver, as MCM records it on a Machine.
type DriverError struct {
	// Code is the name of one of MCM's error codes, such as ResourceExhausted. It may be empty.
	Code string
	// Description is the driver's message, inside MCM's own words.
	Description string
}

// Driver is a backend whose MCM driver Furrow can deploy. Without it, only
// Workers in External mode are served.
type Driver interface {
	// DriverContainer returns the driver's pinned image and its command. Furrow
	// adds the flags, mounts and probes that all drivers share.
	DriverContainer() corev1.Container
}

// DriverArchitectures is a Driver whose pinned image does not run on every node.
type DriverArchitectures interface {
	// DriverArchitectures returns the values of kubernetes.io/arch on which it runs.
	DriverArchitectures() []string
}

// ClassReader is a backend that can read a class back, which adopting a
// hand-written MachineDeployment needs.
type ClassReader interface {
	// ReadClass reads a providerSpec, whether Describe or a person wrote it.
	ReadClass(providerSpec json.RawMessage) (ClassIdentity, error)
}

// ClassIdentity is what must agree between a class and the pool that adopts
// it. Each field is text for people, and equal for equal machines.
type ClassIdentity struct {
	MachineType, Image, Volume, Zone string
}

// UserDataDefaulter is a backend whose machines can join without a pool's userDataSecretRef.
type UserDataDefaulter interface {
	// DefaultUserData returns user data, which may hold Furrow's and MCM's placeholders.
	DefaultUserData() []byte
}

// UserDataLimiter is a backend whose cloud refuses user data above a size.
type UserDataLimiter interface {
	// MaxUserDataBytes returns the most that the cloud takes, before any encoding.
	MaxUserDataBytes() int
}

// BootstrapAdapter is a backend whose driver cannot take the data of Cluster API's bootstrap providers as it is.
type BootstrapAdapter interface {
	// AdaptBootstrapData returns the user data for the driver. An error says what to change, and never quotes the data.
	AdaptBootstrapData(data []byte) ([]byte, error)
}

// Registry holds backends by their type.
type Registry map[string]Backend

// NewRegistry returns a registry of the given backends.
func NewRegistry(backends ...Backend) Registry {
	registry := make(Registry, len(backends))
	for _, backend := range backends {
		registry[backend.Type()] = backend
	}
	return registry
}
