package faults_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// incidental matches what differs between two runs that went alike: times, counters, and the numbers in the model's names.
// A set's max-replicas is MCM's note of the surge at the moment when it last resized the set, and so depends on who was first.
var incidental = regexp.MustCompile(`(?m)\d{4}-\d\d-\d\dT[\d:]+Z|-\d+(-\d{5}xx)?$|-\d{5}xx$|` +
	`^ *(resourceVersion|generation|observedGeneration|uid|furrow.dev/template-digest|machine-template-hash|deployment.kubernetes.io/max-replicas): .*$`)

// endState describes every object in the namespace, how many machines the story took, and which of the first ones it kept.
func (r *run) endState() string {
	var parts []string
	for _, of := range append([]kind{"Pod"}, watched...) {
		for _, object := range r.now()[of] {
			// Whether an object has its kind filled in depends on the verb of its last write.
			object = copyOf(object)
			object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			encoded, err := yaml.Marshal(object)
			r.must(err)
			part := fmt.Sprintf("# %s\n%s", of, encoded)
			if secret, ok := object.(*corev1.Secret); ok && secret.Data["userData"] != nil {
				part += fmt.Sprintf("# %s\n", secret.Data["userData"])
			}
			if machine, ok := object.(*machinev1.Machine); ok {
				part += fmt.Sprintf("# was there before: %t\n", r.at(r.began).get(of, machine.Name) != nil)
			}
			parts = append(parts, incidental.ReplaceAllString(r.anonymous().Replace(part), "*"))
		}
	}
	slices.Sort(parts)
	created := 0
	for _, w := range r.writes[r.began:] {
		if w.kind == "Machine" && w.verb == "create" {
			created++
		}
	}
	return fmt.Sprintf("machines created: %d\n%s", created, strings.Join(parts, ""))
}

// anonymous replaces the run's namespace, and numbers its Workers' UIDs and owner tags as they appear.
func (r *run) anonymous() *strings.Replacer {
	pairs := []string{r.key.Namespace, "NAMESPACE"}
	add := func(value string) {
		if value != "" && !slices.Contains(pairs, value) {
			pairs = append(pairs, value, fmt.Sprintf("ID%d", len(pairs)/2))
		}
	}
	for _, w := range r.writes {
		if object := w.after.get(w.kind, w.name); object != nil && w.by == furrow {
			add(object.GetAnnotations()[v1alpha1.AnnotationOwnerUID])
			add(object.GetAnnotations()[v1alpha1.AnnotationOwnerTag])
		}
	}
	return strings.NewReplacer(pairs...)
}
