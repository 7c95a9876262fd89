package cloud

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// DriverContainer returns the container of one of Gardener's released drivers.
func DriverContainer(cloud, version string) corev1.Container {
	return corev1.Container{
		Image:   "europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager-provider-" + cloud + ":" + version,
		Command: []string{"/machine-controller"},
	}
}

// ReadSpec reads a providerSpec as leniently as the drivers do.
func ReadSpec[T any](providerSpec json.RawMessage) (T, error) {
	var spec T
	if err := json.Unmarshal(providerSpec, &spec); err != nil {
		return spec, fmt.Errorf("reading providerSpec: %w", err)
	}
	return spec, nil
}

// Symptom is wording of a cloud that gives away the reason for a failure.
type Symptom struct {
	reason  v1alpha1.BlockerReason
	pattern *regexp.Regexp
}

// Means returns the symptom that any of the patterns shows.
func Means(reason v1alpha1.BlockerReason, patterns ...string) Symptom {
	return Symptom{reason, regexp.MustCompile(strings.Join(patterns, "|"))}
}

// Classify returns the reason of the first symptom in a failure, else what MCM's code tells.
func Classify(failure providers.DriverError, symptoms []Symptom) v1alpha1.BlockerReason {
	for _, symptom := range symptoms {
		if symptom.pattern.MatchString(failure.Description) {
			return symptom.reason
		}
	}
	return providers.ClassifyByCode(failure)
}

// Secret is the data of a Worker's credentials.
type Secret map[string][]byte

// Get reads a value as the drivers do: the first of its names that is present
// counts, even if it is blank.
func (s Secret) Get(names ...string) string {
	for _, name := range names {
		if value, ok := s[name]; ok {
			return string(bytes.TrimSpace(value))
		}
	}
	return ""
}

// Need returns an error that names each value that is absent or blank. Each
// value is given as its names, in the order in which the driver tries them.
func (s Secret) Need(values ...[]string) error {
	var missing []string
	for _, names := range values {
		if s.Get(names...) == "" {
			missing = append(missing, strings.Join(names, " or "))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing or empty key: %s", strings.Join(missing, "; "))
	}
	return nil
}
