package conformance

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// allUnder wants at least one refusal, and none elsewhere: the path decides which pools stop.
func allUnder(refusals field.ErrorList, path string) error {
	if len(refusals) == 0 {
		return fmt.Errorf("nothing is refused under %s", path)
	}
	for _, refusal := range refusals {
		if !strings.HasPrefix(refusal.Field, path) {
			return fmt.Errorf("a fault under %s is blamed on %s", path, refusal.Field)
		}
	}
	return nil
}

func (s Subject) withPoolConfig(config []byte) *v1alpha1.Worker {
	return s.varied(func(pool *v1alpha1.Pool) { pool.ProviderConfig = &runtime.RawExtension{Raw: config} })
}

func (s Subject) refusesUnreadableConfig() error {
	var errs []error
	for _, bad := range []struct{ config, below string }{{`{"noSuchKey": true}`, ".noSuchKey"}, {`["a list"]`, ""}, {`{"cut off`, ""}} {
		shared := s.Worker.DeepCopy()
		shared.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(bad.config)}
		for _, place := range []struct {
			path   string
			worker *v1alpha1.Worker
		}{{"spec.providerConfig", shared}, {"spec.pools[0].providerConfig", s.withPoolConfig([]byte(bad.config))}} {
			errs = append(errs, allUnder(s.Backend.Validate(place.worker), place.path+bad.below))
			if s.specOf(place.worker) != nil {
				errs = append(errs, fmt.Errorf("%s of %s is described", place.path, bad.config))
			}
		}
	}
	return errors.Join(errs...)
}

func (s Subject) guardsOwnerTags() error {
	const harmless, cluster, owner = "harmless-tag", "conformance-cluster", "conformance-owner"
	if spec := s.specOf(s.withPoolConfig(s.WithTag(harmless))); !strings.Contains(string(spec), harmless) {
		return fmt.Errorf("the tag %s from WithTag is not in the class", harmless)
	}
	marked := s.Worker.DeepCopy()
	marked.Spec.ClusterID, marked.Spec.OwnerTag = cluster, owner
	var errs []error
	for _, value := range []string{cluster, owner} {
		found := regexp.MustCompile(`"([^"]*)` + value + `"`).FindSubmatch(s.specOf(marked))
		if found == nil {
			errs = append(errs, fmt.Errorf("no tag in the class ends in %s", value))
			continue
		}
		if prefix := string(found[1]); prefix != "" {
			// A second tag with the prefix makes a driver pick one of the two by chance.
			worker := s.withPoolConfig(s.WithTag(prefix + "intruder"))
			errs = append(errs, allUnder(s.Backend.Validate(worker), "spec.pools[0].providerConfig"))
			if strings.Contains(string(s.specOf(worker)), prefix+"intruder") {
				errs = append(errs, fmt.Errorf("a user's tag with the prefix %s reaches the class", prefix))
			}
		}
	}
	return errors.Join(errs...)
}

func (s Subject) namesMissingCredentials() error {
	if err := s.Backend.CheckCredentials(s.Credentials); err != nil {
		return fmt.Errorf("the subject's are refused: %w", err)
	}
	var errs []error
	if len(s.Credentials) > 0 && s.Backend.CheckCredentials(nil) == nil {
		errs = append(errs, errors.New("no Secret at all is accepted"))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Credentials)) {
		absent, blank := maps.Clone(s.Credentials), maps.Clone(s.Credentials)
		delete(absent, key)
		blank[key] = []byte(" \n")
		errs = append(errs, s.names(key, absent), s.names(key, blank))
	}
	return errors.Join(errs...)
}

func (s Subject) names(key string, data map[string][]byte) error {
	err := s.Backend.CheckCredentials(data)
	if err == nil || !strings.Contains(err.Error(), key) {
		return fmt.Errorf("no error names the key %s when it is absent or blank", key)
	}
	for other, value := range s.Credentials {
		if strings.Contains(err.Error(), string(value)) {
			return fmt.Errorf("an error quotes the value of %s", other)
		}
	}
	return nil
}

func (s Subject) classifies() error {
	var errs []error
	expect := func(failure providers.DriverError, want v1alpha1.BlockerReason) {
		if got := s.Backend.Classify(failure); got != want {
			errs = append(errs, fmt.Errorf("%+v is %s, not %s", failure, got, want))
		}
	}
	expect(providers.DriverError{}, v1alpha1.BlockerCloudError)
	expect(providers.DriverError{Code: "Internal", Description: "connection reset by peer"}, v1alpha1.BlockerCloudError)
	for _, reason := range []v1alpha1.BlockerReason{
		v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded, v1alpha1.BlockerCredentialsRefused, v1alpha1.BlockerInvalidConfiguration,
	} {
		expect(s.Failures[reason], reason)
	}
	return errors.Join(errs...)
}

func (s Subject) pinsDriver() error {
	driver, ok := s.Backend.(providers.Driver)
	if !ok {
		return nil
	}
	container := driver.DriverContainer()
	name := container.Image[strings.LastIndex(container.Image, "/")+1:]
	if _, version, _ := strings.Cut(name, ":"); version == "" || version == "latest" {
		return fmt.Errorf("the image %q has neither a version nor a digest", container.Image)
	}
	if len(container.Command) == 0 {
		return errors.New("the container has no command")
	}
	return nil
}
