package clustermove

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// handOver does what is left of clusterctl's work once that has begun to delete, since clusterctl cannot carry on from
// there. After a clusterctl that ran to its end, that is only to remove the route.
func (m *Move) handOver(ctx context.Context, s *survey) error {
	m.activity = "finishing clusterctl's work"
	interrupted := first(s.created, paused) != nil || first(s.source.clusters, m.departs) != nil
	var leftovers []*object
	if interrupted {
		var err error
		if leftovers, err = m.leftovers(ctx, s); err != nil {
			return err
		}
	}
	if m.DryRun {
		m.sayf("Would delete the %d objects that clusterctl has left in the source, and resume the Clusters in the destination.", len(leftovers))
		m.describeArrival()
		return nil
	}
	for _, o := range leftovers {
		if err := m.deleteForMove(ctx, o); err != nil {
			return err
		}
	}
	if len(leftovers) > 0 {
		m.sayf("Deleted the objects that clusterctl had moved and left in the source.")
	}
	created, err := m.withClasses(ctx, m.Destination, s.created)
	if err != nil {
		return err
	}
	created.classes = slices.DeleteFunc(created.classes, func(class clusterv1.ClusterClass) bool { return !m.marked(&class) })
	if err := resume(ctx, m.Destination, created, nil); err != nil {
		return err
	}
	m.sayf("The destination has taken over these Clusters: %s.", namesOf(s.created))
	return nil
}

// departs reports whether a Cluster in the source is part of this move. clusterctl wipes the route just before it deletes one.
func (m *Move) departs(cluster *clusterv1.Cluster) bool {
	return m.marked(cluster) || annotated(cluster, annotationDeleteForMove)
}

// leftovers returns what clusterctl would still have deleted, each before its owners, once it is known that this loses nothing.
func (m *Move) leftovers(ctx context.Context, s *survey) ([]*object, error) {
	for _, cluster := range s.source.clusters {
		switch {
		case !m.departs(&cluster):
			return nil, fmt.Errorf("the Cluster %s was created in the source during the move, perhaps by a GitOps tool: it must go before the move can", cluster.Name)
		case !paused(&cluster):
			return nil, fmt.Errorf("the Cluster %s is not paused in the source, which lacks some of its objects by now: set its spec.paused to true", cluster.Name)
		}
	}
	for _, c := range s.source.furrowClusters {
		if _, err := m.requireStopped(ctx, c.Status.ControlNamespace); err != nil {
			return nil, err
		}
	}
	var everywhere clusterv1.ClusterList
	if err := m.Source.list(ctx, "", &everywhere); err != nil {
		return nil, err
	}
	// A ClusterClass stays, with its templates, while a Cluster of another namespace uses it.
	staying := sets.New[*object]()
	for _, cluster := range everywhere.Items {
		if class := cluster.GetClassKey(); cluster.Namespace != m.Namespace && class.Namespace == m.Namespace {
			staying.Insert(slices.Collect(s.source.graph.objects[objectKey{clusterClassKind, class.Name}].family())...)
		}
	}
	// Cluster API refuses to delete a ClusterClass before its Clusters.
	ofClusters := sets.New[*object]()
	for _, cluster := range s.source.clusters {
		ofClusters.Insert(slices.Collect(s.source.graph.objects[objectKey{clusterKind, cluster.Name}].family())...)
	}
	var early, late []*object
	for _, o := range slices.Backward(s.source.graph.moved) {
		switch {
		case s.destination.graph.objects[o.key] == nil:
			return nil, fmt.Errorf("clusterctl seems to have begun deleting in the source, and yet the destination lacks %s: nothing is deleted until it is there", o.key)
		case staying.Has(o):
		case ofClusters.Has(o):
			early = append(early, o)
		default:
			late = append(late, o)
		}
	}
	return append(early, late...), nil
}

// deleteForMove deletes as clusterctl does: the annotation and the Cluster's pause keep providers from deleting what the
// object stands for, and no finalizer is waited for.
func (m *Move) deleteForMove(ctx context.Context, o *object) error {
	if err := m.Source.annotate(ctx, o.DeepCopy(), keys{annotationDeleteForMove: new("")}); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := m.Source.delete(ctx, o.DeepCopy()); err != nil {
		return err
	}
	return client.IgnoreNotFound(m.Source.patch(ctx, o.DeepCopy(), change{Metadata: metadataChange{Finalizers: &[]string{}}}))
}
