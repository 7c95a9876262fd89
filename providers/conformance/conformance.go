// Package conformance checks that a backend keeps the promises that the actuator relies on.
//
//	func TestConformance(t *testing.T) {
//		if err := conformance.Check(subject); err != nil {
//			t.Fatal(err)
//		}
//	}
package conformance

import (
	"errors"
	"fmt"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Subject is a backend, and what the checks cannot know of its cloud.
type Subject struct {
	// Backend is checked, with each optional interface that it has.
	Backend providers.Backend
	// Worker is valid for the backend. Every pool is described; the first is also
	// varied, so give it two zones if the cloud has any.
	Worker *v1alpha1.Worker
	// Credentials are accepted, and hold no key that could be left out.
	Credentials map[string][]byte
	// Failures has one of the driver's errors for each of NoCapacity,
	// QuotaExceeded, CredentialsRefused and InvalidConfiguration.
	Failures map[v1alpha1.BlockerReason]providers.DriverError
	// WithTag returns, as JSON, a providerConfig for the first pool that puts a tag with this key on its VMs.
	WithTag func(key string) []byte
}

// Check returns an error that lists each broken promise, or nil. It calls no cloud and no cluster.
func Check(subject Subject) error {
	if subject.Backend == nil || subject.WithTag == nil || subject.Worker == nil || len(subject.Worker.Spec.Pools) == 0 {
		return errors.New("the subject needs Backend, WithTag and a Worker with a pool")
	}
	subject.Worker = subject.Worker.DeepCopy()
	subject.Worker.Default()
	if err := subject.acceptsItsWorker(); err != nil {
		return fmt.Errorf("accepts the subject's Worker: %w", err) // All other checks start from it.
	}
	var errs []error
	for _, check := range []struct {
		promise string
		run     func() error
	}{
		{"describes every group", subject.describesEveryGroup},
		{"gives equal requests equal classes", subject.isDeterministic},
		{"ignores no field that describes a machine", subject.ignoresNoField},
		{"keeps a pool's size and budget out of its class", subject.ignoresSizeAndBudget},
		{"refuses a providerConfig that it cannot read", subject.refusesUnreadableConfig},
		{"guards the tags of orphan collection", subject.guardsOwnerTags},
		{"names missing credentials", subject.namesMissingCredentials},
		{"classifies the driver's errors", subject.classifies},
		{"pins its driver", subject.pinsDriver},
		{"reads its classes back", subject.readsClasses},
		{"locates its VMs", subject.locatesVMs},
	} {
		if err := check.run(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", check.promise, err))
		}
	}
	return errors.Join(errs...)
}
