package clustermove

import (
	"context"
	"fmt"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
)

// depart stops the source's MCMs and runs clusterctl.
func (m *Move) depart(ctx context.Context, s *survey) error {
	d, err := m.check(ctx, s)
	if err != nil {
		return err
	}
	m.sayf("The checks have passed for namespace %s, with these Clusters: %s.", m.Namespace, namesOf(s.source.clusters))
	if m.DryRun {
		m.describeDeparture(d)
		return nil
	}

	m.activity = "asking MCM in the source to stop"
	for _, secret := range d.unlabelled {
		if err := m.Source.patch(ctx, secret.PartialObjectMetadata, change{Metadata: metadataChange{Labels: keys{labelMove: new("")}}}); err != nil {
			return err
		}
		m.sayf("Labelled %s, so that clusterctl takes it along.", secret.key)
	}
	for i := range s.source.furrowClusters {
		if err := m.askToStop(ctx, s, &s.source.furrowClusters[i]); err != nil {
			return err
		}
	}
	for _, c := range s.source.furrowClusters {
		if err := m.await(ctx, func() (string, error) { return m.awaitedForStop(ctx, c.Name) }); err != nil {
			return err
		}
		m.sayf("The MCM of FurrowCluster %s has stopped.", c.Name)
	}

	m.activity = "preparing the Clusters for clusterctl"
	interrupted := first(s.source.clusters, paused) != nil
	if err := resume(ctx, m.Source, d.pausable, &m.route); err != nil {
		return err
	}
	if interrupted {
		m.sayf("Resumed the Clusters in the source, so that clusterctl can start over. It had deleted nothing.")
	}
	if err := m.runClusterctl(ctx); err != nil {
		return err
	}
	return m.requireGone(ctx, s)
}

func (m *Move) describeDeparture(d *departure) {
	for _, secret := range d.unlabelled {
		m.sayf("Would label %s, so that clusterctl takes it along.", secret.key)
	}
	for _, c := range d.source.furrowClusters {
		m.sayf("Would stop the MCM of FurrowCluster %s, in namespace %s.", c.Name, c.Status.ControlNamespace)
	}
	m.sayf("Would have clusterctl move %d objects.", len(d.source.graph.moved)+len(d.unlabelled))
	m.describeArrival()
}

func (m *Move) describeArrival() {
	m.sayf("Would copy MCM's objects to the destination, have them adopted there, and delete the control namespaces in the source.")
}

// askToStop marks the control namespace first, since that is all that clusterctl leaves in the source.
func (m *Move) askToStop(ctx context.Context, s *survey, c *infrav1.FurrowCluster) error {
	namespace := named(s.source.controlNamespaces, c.Status.ControlNamespace)
	if err := m.Source.annotate(ctx, namespace, keys{annotationRoute: &m.route, annotationFurrowCluster: &c.Name}); err != nil {
		return err
	}
	if m.begun = true; annotated(c, infrav1.AnnotationMove) {
		return nil
	}
	if err := m.Source.annotate(ctx, c, keys{infrav1.AnnotationMove: new("true")}); err != nil {
		return err
	}
	m.sayf("Asked the MCM of FurrowCluster %s to stop. Until the destination's runs, no machine is repaired or scaled.", c.Name)
	return nil
}

// awaitedForStop includes Furrow's block on clusterctl, which clusterctl would wait for with the Cluster paused.
func (m *Move) awaitedForStop(ctx context.Context, name string) (string, error) {
	c, err := find[infrav1.FurrowCluster](ctx, m.Source, m.Namespace, name)
	if err != nil {
		return "", err
	}
	if c == nil || !annotated(c, infrav1.AnnotationMove) {
		return "", fmt.Errorf("somebody has removed FurrowCluster %s, or its annotation %s", name, infrav1.AnnotationMove)
	}
	awaited := fmt.Sprintf("the MCM of FurrowCluster %s to stop, in namespace %s of the source", name, c.Status.ControlNamespace)
	if worker, err := m.stoppedWorker(ctx, c.Status.ControlNamespace); worker == nil {
		return awaited, err
	}
	var pools infrav1.FurrowMachinePoolList
	if err := m.Source.list(ctx, m.Namespace, &pools); err != nil {
		return "", err
	}
	if annotated(c, annotationBlockMove) || readyOf(c.Status.Conditions).Reason != infrav1.ReasonReadyToMove || first(pools.Items, func(p *infrav1.FurrowMachinePool) bool {
		return p.Status.ControlNamespace == c.Status.ControlNamespace && annotated(p, annotationBlockMove)
	}) != nil {
		return fmt.Sprintf("Furrow's manager in the source to let FurrowCluster %s move", name), nil
	}
	return "", nil
}

// requireGone keeps a clusterctl that succeeds and moves nothing from being run for ever.
func (m *Move) requireGone(ctx context.Context, s *survey) error {
	for _, c := range s.source.furrowClusters {
		if now, err := find[infrav1.FurrowCluster](ctx, m.Source, m.Namespace, c.Name); err != nil {
			return err
		} else if now != nil && now.UID == c.UID && !deleting(now) {
			return fmt.Errorf("clusterctl has succeeded, and yet FurrowCluster %s is still in the source", c.Name)
		}
	}
	return nil
}
