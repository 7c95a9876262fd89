package notices

import (
	"maps"
	"net/url"
	"slices"
	"time"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// defaultWarning is the time that EC2 leaves between a warning and the interruption.
const defaultWarning = 2 * time.Minute

// Options are the part of the manager's configuration that is about notices. The zero value is the default.
type Options struct {
	// Endpoints maps a backend's type to the URL of its queue service, in place of the cloud's own.
	Endpoints map[string]string `json:"endpoints,omitempty"`
	// Taints are read as notices, beside those of aws-node-termination-handler. An entry for one of those replaces it.
	Taints []Taint `json:"taints,omitempty"`
	// WatchAllWorkers watches the Nodes of every Worker with a kubeconfig, and not only of those that use Spot.
	WatchAllWorkers bool `json:"watchAllWorkers,omitempty"`
	// SeesOnlySome is true for a manager whose cache lacks the Machines of the Workers that it does not serve.
	SeesOnlySome bool `json:"-"`
}

// Taint says what a taint on a Node announces.
type Taint struct {
	// Key is the taint's key. Its value and effect do not count.
	Key string `json:"key"`
	// Kind is Interruption, Rebalance or Maintenance.
	Kind providers.NoticeKind `json:"kind"`
	// Warning is the time from the taint to the interruption, 2m by default, or to the maintenance, 0s by default.
	Warning *v1alpha1.Duration `json:"warning,omitempty"`
}

var defaultTaints = []Taint{
	{Key: "aws-node-termination-handler/spot-itn", Kind: providers.NoticeInterruption},
	{Key: "aws-node-termination-handler/asg-lifecycle-termination", Kind: providers.NoticeInterruption},
	{Key: "aws-node-termination-handler/rebalance-recommendation", Kind: providers.NoticeRebalance},
	{Key: "aws-node-termination-handler/scheduled-maintenance", Kind: providers.NoticeMaintenance},
}

func (t Taint) warning() time.Duration {
	switch {
	case t.Warning != nil:
		return t.Warning.Or(0)
	case t.Kind == providers.NoticeInterruption:
		return defaultWarning
	default:
		return 0
	}
}

func (o Options) taintsByKey() map[string]Taint {
	byKey := map[string]Taint{}
	for _, taint := range slices.Concat(defaultTaints, o.Taints) {
		byKey[taint.Key] = taint
	}
	return byKey
}

// TaintKeys returns the keys of all taints that are notices, in order.
func (o Options) TaintKeys() []string { return slices.Sorted(maps.Keys(o.taintsByKey())) }

// Validate names each mistake in the options.
func (o Options) Validate(backends providers.Registry) error {
	var errs field.ErrorList
	root := field.NewPath("notices")
	for _, backend := range slices.Sorted(maps.Keys(o.Endpoints)) {
		path := root.Child("endpoints").Key(backend)
		if _, ok := backends[backend].(providers.NoticeSource); !ok {
			errs = append(errs, field.Forbidden(path, "no backend of this type reads a queue"))
		}
		if endpoint, err := url.Parse(o.Endpoints[backend]); err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
			errs = append(errs, field.Invalid(path, o.Endpoints[backend], "must be an http or https URL"))
		}
	}
	seen := map[string]bool{}
	for i, taint := range o.Taints {
		path := root.Child("taints").Index(i)
		errs = append(errs, metavalidation.ValidateLabelName(taint.Key, path.Child("key"))...)
		if seen[taint.Key] {
			errs = append(errs, field.Duplicate(path.Child("key"), taint.Key))
		}
		seen[taint.Key] = true
		if _, ok := annotations[taint.Kind]; !ok {
			errs = append(errs, field.NotSupported(path.Child("kind"), taint.Kind, slices.Sorted(maps.Keys(annotations))))
		}
		if taint.Warning != nil {
			if _, err := taint.Warning.Parse(); err != nil {
				errs = append(errs, field.Invalid(path.Child("warning"), field.OmitValueType{}, err.Error()))
			}
		}
		if taint.warning() < 0 || taint.Warning != nil && taint.Kind == providers.NoticeRebalance {
			errs = append(errs, field.Forbidden(path.Child("warning"), "must not be negative, and a Rebalance hint has none"))
		}
	}
	return errs.ToAggregate()
}
