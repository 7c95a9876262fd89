package manager

import (
	"cmp"
	"errors"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/furrow-dev/furrow/controllers/internal/gardener"
	"github.com/furrow-dev/furrow/providers"
)

// gardenerDoor is off without types, and then needs none of Gardener's CRDs.
type gardenerDoor struct {
	types              []string
	heartbeatNamespace string
}

func (d *gardenerDoor) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&d.types, "gardener-worker-types", nil, "Reconcile Gardener's Workers of these types, such as aws, in place of the provider extension")
	flags.StringVar(&d.heartbeatNamespace, "gardener-heartbeat-namespace", "", "Namespace of the heartbeat that gardenlet reads (default: that of the lease)")
}

// prepare gives the manager the same share of Gardener's Workers as of Furrow's.
func (d *gardenerDoor) prepare(scheme *runtime.Scheme, caching *cache.Options, selector labels.Selector) error {
	if len(d.types) == 0 {
		return nil
	}
	caching.ByObject[&extensionsv1alpha1.Worker{}] = cache.ByObject{Label: selector}
	return errors.Join(extensionsv1alpha1.AddToScheme(scheme), resourcesv1alpha1.AddToScheme(scheme))
}

func (d *gardenerDoor) setup(mgr manager.Manager, backends providers.Registry, leaseNamespace string) error {
	if len(d.types) == 0 {
		return nil
	}
	return gardener.Add(mgr, gardener.Options{Types: d.types, Backends: backends, HeartbeatNamespace: cmp.Or(d.heartbeatNamespace, leaseNamespace)})
}
