package conformance_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/conformance"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance suite")
}

func subjectFor(backend providers.Backend) conformance.Subject {
	worker, err := cloudtest.ReadWorker("../../config/samples/sim.yaml")
	Expect(err).NotTo(HaveOccurred())
	return conformance.Subject{
		Backend: backend,
		Worker:  worker,
		Failures: map[v1alpha1.BlockerReason]providers.DriverError{
			v1alpha1.BlockerNoCapacity:           {Code: "ResourceExhausted", Description: "sold out"},
			v1alpha1.BlockerQuotaExceeded:        {Code: "ResourceExhausted", Description: "quota reached"},
			v1alpha1.BlockerCredentialsRefused:   {Code: "Unauthenticated"},
			v1alpha1.BlockerInvalidConfiguration: {Code: "InvalidArgument"},
		},
		WithTag: func(key string) []byte { return cloudtest.JSON("tags: {" + key + ": x}") },
	}
}

// rewriting changes each request before sim sees it.
type rewriting struct {
	sim.Backend
	rewrite func(*providers.Request)
}

func (b rewriting) Describe(request providers.Request) (providers.Class, error) {
	b.rewrite(&request)
	return b.Backend.Describe(request)
}

type lenient struct{ sim.Backend }

func (lenient) Validate(*v1alpha1.Worker) field.ErrorList { return nil }

type blamesWorker struct{ sim.Backend }

func (b blamesWorker) Validate(worker *v1alpha1.Worker) field.ErrorList {
	errs := b.Backend.Validate(worker)
	for _, err := range errs {
		err.Field = "spec"
	}
	return errs
}

type unsorting struct{ sim.Backend }

func (unsorting) Classify(providers.DriverError) v1alpha1.BlockerReason {
	return v1alpha1.BlockerCloudError
}

type unpinned struct{ sim.Backend }

func (unpinned) DriverContainer() corev1.Container {
	return corev1.Container{Image: "registry.example.com:5000/driver", Command: []string{"driver"}}
}

type zoneBlind struct{ sim.Backend }

func (b zoneBlind) ReadClass(spec json.RawMessage) (providers.ClassIdentity, error) {
	identity, err := b.Backend.ReadClass(spec)
	identity.Zone = ""
	return identity, err
}

type credentialed struct {
	sim.Backend
	complain func(data map[string][]byte) error
}

func (b credentialed) CheckCredentials(data map[string][]byte) error {
	if len(bytes.TrimSpace(data["user"])) == 0 || len(bytes.TrimSpace(data["token"])) == 0 {
		return b.complain(data)
	}
	return nil
}

var _ = Describe("Check", func() {
	It("passes sim", func() {
		Expect(conformance.Check(subjectFor(sim.Backend{}))).To(Succeed())
	})

	It("says what an empty subject lacks", func() {
		Expect(conformance.Check(conformance.Subject{})).To(MatchError(ContainSubstring("needs Backend")))
	})

	var calls atomic.Int64
	DescribeTable("fails a backend that",
		func(backend providers.Backend, complaint string) {
			Expect(conformance.Check(subjectFor(backend))).To(MatchError(ContainSubstring(complaint)))
		},
		Entry("drops Spot", rewriting{rewrite: func(r *providers.Request) { r.Pool.CapacityType = "" }}, "another capacityType is neither"),
		Entry("drops data volumes", rewriting{rewrite: func(r *providers.Request) { r.Pool.DataVolumes = nil }}, "another dataVolumes is neither"),
		Entry("shares one role tag", rewriting{rewrite: func(r *providers.Request) { r.OwnerTag = "node" }}, "no tag in the class ends in conformance-owner"),
		Entry("varies", rewriting{rewrite: func(r *providers.Request) { r.Region = fmt.Sprint(calls.Add(1)) }}, "equal classes"),
		Entry("renders the size", rewriting{rewrite: func(r *providers.Request) { r.Region = fmt.Sprint(r.Pool.Maximum) }}, "size and budget"),
		Entry("takes unknown keys", lenient{}, "nothing is refused under spec.providerConfig.noSuchKey"),
		Entry("takes reserved tags", lenient{}, "guards the tags"),
		Entry("stops all pools for the fault of one", blamesWorker{}, "is blamed on spec"),
		Entry("sorts no error", unsorting{}, "not NoCapacity"),
		Entry("pins no image", unpinned{}, "neither a version nor a digest"),
		Entry("reads no zone back", zoneBlind{}, "another zones still reads"),
	)

	DescribeTable("fails a complaint about credentials that",
		func(complain func(map[string][]byte) error, complaint string) {
			subject := subjectFor(credentialed{complain: complain})
			subject.Credentials = cloudtest.Secret("user: admin, token: s3cret")
			Expect(conformance.Check(subject)).To(MatchError(ContainSubstring(complaint)))
		},
		Entry("names no key", func(map[string][]byte) error { return errors.New("incomplete") }, "no error names the key token"),
		Entry("quotes a value", func(data map[string][]byte) error { return fmt.Errorf("need user and token, got %s", data) }, "quotes the value of token"),
	)
})
