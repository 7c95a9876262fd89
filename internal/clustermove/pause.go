package clustermove

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// pausable holds the objects that clusterctl pauses.
type pausable struct {
	clusters []clusterv1.Cluster
	classes  []clusterv1.ClusterClass
}

func paused(cluster *clusterv1.Cluster) bool {
	return cluster.Spec.Paused != nil && *cluster.Spec.Paused
}

// withClasses adds the namespace's ClusterClasses to some Clusters, and those of other namespaces that they use.
func (m *Move) withClasses(ctx context.Context, side *Side, clusters []clusterv1.Cluster) (pausable, error) {
	var classes clusterv1.ClusterClassList
	err := side.list(ctx, "", &classes)
	return pausable{clusters, slices.DeleteFunc(classes.Items, func(class clusterv1.ClusterClass) bool {
		return class.Namespace != m.Namespace && first(clusters, func(c *clusterv1.Cluster) bool { return uses(c, class.Namespace, class.Name) }) == nil
	})}, err
}

func uses(cluster *clusterv1.Cluster, classNamespace, className string) bool {
	key := cluster.GetClassKey()
	return key.Namespace == classNamespace && key.Name == className
}

// resume lifts clusterctl's pause, and sets or removes the route in the same write. The Clusters come last, since the
// next run goes by them.
func resume(ctx context.Context, side *Side, objects pausable, route *string) error {
	for i := range objects.classes {
		if err := side.annotate(ctx, &objects.classes[i], keys{annotationRoute: route, clusterv1.PausedAnnotation: nil}); err != nil {
			return err
		}
	}
	for i := range objects.clusters {
		lifted := change{Metadata: metadataChange{Annotations: keys{annotationRoute: route}}, Spec: &pauseChange{}}
		if err := side.patch(ctx, &objects.clusters[i], lifted); err != nil {
			return err
		}
	}
	return nil
}
