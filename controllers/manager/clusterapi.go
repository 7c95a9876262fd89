package manager

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/clusterapi"
	"github.com/furrow-dev/furrow/providers"
)

// clusterAPIDoor wires the front door for Cluster API.
type clusterAPIDoor struct {
	enabled     bool
	watchFilter string

	// namespace and selector pick the door's own objects.
	namespace string
	selector  labels.Selector
}

func (d *clusterAPIDoor) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&d.enabled, "cluster-api", false, "Serve FurrowClusters and FurrowMachinePools; --namespace then means the Clusters of that namespace")
	flags.StringVar(&d.watchFilter, "watch-filter", "", "With --cluster-api, serve only objects whose label "+clusterv1.WatchLabel+" has this value")
}

// scope takes the manager's namespace and selector for the door's objects, and
// returns those of the Workers. These live in namespaces that nobody can name
// in advance, so a label takes the namespace's place.
func (d *clusterAPIDoor) scope(namespace string, selector labels.Selector) (string, labels.Selector, error) {
	if !d.enabled {
		if d.watchFilter != "" {
			return "", nil, errors.New("--watch-filter needs --cluster-api")
		}
		return namespace, selector, nil
	}
	selector, err := narrow(selector, clusterv1.WatchLabel, d.watchFilter)
	if err != nil {
		return "", nil, fmt.Errorf("reading --watch-filter: %w", err)
	}
	d.namespace, d.selector = namespace, selector
	if selector, err = narrow(selector, infrav1.LabelNamespace, namespace); err != nil {
		return "", nil, fmt.Errorf("reading --namespace: %w", err)
	}
	return "", selector, nil
}

// narrow adds a label to a selector, unless its value is empty.
func narrow(selector labels.Selector, key, value string) (labels.Selector, error) {
	if value == "" {
		return selector, nil
	}
	requirement, err := labels.NewRequirement(key, selection.Equals, []string{value})
	if err != nil {
		return nil, err
	}
	return selector.Add(*requirement), nil
}

// register adds the door's kinds to the scheme and the cache. It follows scope.
func (d *clusterAPIDoor) register(scheme *runtime.Scheme, caching *cache.Options) error {
	if !d.enabled {
		return nil
	}
	everything := labels.Everything()
	ofPools, err := labels.Parse(clusterv1.MachinePoolNameLabel)
	if err != nil {
		return err
	}
	for kind, selector := range map[client.Object]labels.Selector{
		&infrav1.FurrowCluster{}: d.selector, &infrav1.FurrowMachinePool{}: d.selector,
		&clusterv1.Cluster{}: everything, &clusterv1.MachinePool{}: everything,
		&infrav1.FurrowMachine{}: ofPools, &clusterv1.Machine{}: ofPools,
	} {
		caching.ByObject[kind] = cache.ByObject{Label: selector, Namespaces: map[string]cache.Config{d.namespace: {}}}
	}
	return clusterapi.AddToScheme(scheme)
}

func (d *clusterAPIDoor) setup(mgr manager.Manager, backends providers.Registry) error {
	if !d.enabled {
		return nil
	}
	options := clusterapi.Options{Backends: backends}
	requirements, _ := d.selector.Requirements()
	for _, requirement := range requirements {
		options.InheritedLabels = append(options.InheritedLabels, requirement.Key())
	}
	return clusterapi.Setup(mgr, options)
}
