package clustermove

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
)

// holdings is what one side has of the namespace.
type holdings struct {
	clusters []clusterv1.Cluster
	// furrowClusters leaves out those that something else manages, since they have no machines.
	furrowClusters    []infrav1.FurrowCluster
	controlNamespaces []corev1.Namespace
	// graph is nil until a stage needs it.
	graph *graph
}

// survey is where a move stands.
type survey struct {
	stage               stage
	source, destination holdings
	// created are the destination's Clusters that clusterctl has created for this move, until the handover is complete.
	created []clusterv1.Cluster
	// left are the source's control namespaces whose FurrowCluster has gone with this move.
	left []corev1.Namespace
}

func (m *Move) holdingsOf(ctx context.Context, side *Side) (holdings, error) {
	var clusters clusterv1.ClusterList
	var furrowClusters infrav1.FurrowClusterList
	var namespaces corev1.NamespaceList
	for _, list := range []client.ObjectList{&clusters, &furrowClusters} {
		if err := side.list(ctx, m.Namespace, list); err != nil {
			return holdings{}, err
		}
	}
	err := side.list(ctx, "", &namespaces, client.MatchingLabels{infrav1.LabelNamespace: m.Namespace})
	return holdings{
		clusters: clusters.Items, controlNamespaces: namespaces.Items,
		furrowClusters: slices.DeleteFunc(furrowClusters.Items, func(c infrav1.FurrowCluster) bool { return annotated(&c, clusterv1.ManagedByAnnotation) }),
	}, err
}

// ownerOf returns the FurrowCluster of a control namespace, or nil.
func (h *holdings) ownerOf(controlNamespace string) *infrav1.FurrowCluster {
	return first(h.furrowClusters, func(c *infrav1.FurrowCluster) bool { return c.Status.ControlNamespace == controlNamespace })
}

// allAskedToMove counts a FurrowCluster that clusterctl is about to delete, since clusterctl first wipes its annotations.
func (h *holdings) allAskedToMove() bool {
	return first(h.furrowClusters, func(c *infrav1.FurrowCluster) bool {
		return !annotated(c, infrav1.AnnotationMove) && !annotated(c, annotationDeleteForMove)
	}) == nil
}

func (m *Move) survey(ctx context.Context) (_ *survey, err error) {
	s := &survey{}
	if s.source, err = m.holdingsOf(ctx, m.Source); err != nil {
		return nil, err
	}
	if s.destination, err = m.holdingsOf(ctx, m.Destination); err != nil {
		return nil, err
	}
	s.created = slices.DeleteFunc(slices.Clone(s.destination.clusters), func(c clusterv1.Cluster) bool { return !m.marked(&c) })
	for _, namespace := range s.source.controlNamespaces {
		owner := s.source.ownerOf(namespace.Name)
		switch stayed := owner != nil && !annotated(owner, infrav1.AnnotationMove); {
		case stayed || !annotated(&namespace, annotationRoute):
		case !m.marked(&namespace):
			_, other, _ := strings.Cut(namespace.Annotations[annotationRoute], "/")
			return nil, fmt.Errorf("the FurrowCluster %s is on its way to another destination, whose namespace kube-system has the UID %s: finish that move",
				namespace.Annotations[annotationFurrowCluster], other)
		case owner == nil:
			s.left, m.begun = append(s.left, namespace), true
		default:
			m.begun = true
		}
	}

	switch {
	case len(s.created) > 0 && (len(s.left) > 0 || s.source.allAskedToMove()):
		m.begun = true
		if s.stage, err = departing, m.readGraphs(ctx, s); err == nil && s.deletionHasBegun() {
			s.stage = handingOver
		}
	case len(s.left) > 0:
		s.stage = arriving
	case len(s.source.furrowClusters) > 0:
		s.stage, err = departing, m.readGraphs(ctx, s)
	}
	return s, err
}

func (m *Move) readGraphs(ctx context.Context, s *survey) (err error) {
	if s.source.graph, err = readGraph(ctx, m.Source, m.Namespace); err != nil {
		return err
	}
	s.destination.graph, err = readGraph(ctx, m.Destination, m.Namespace)
	return err
}

// deletionHasBegun reports whether clusterctl has changed the source for good. To run clusterctl again, the source must
// be resumed, and its controllers would then replace whatever is missing, such as a control plane's machines.
func (s *survey) deletionHasBegun() bool {
	if len(s.left) > 0 || s.source.graph.beingDeleted() != nil {
		return true
	}
	for _, cluster := range s.created {
		for object := range s.destination.graph.objects[objectKey{clusterKind, cluster.Name}].family() {
			if s.source.graph.objects[object.key] == nil {
				return true
			}
		}
	}
	return false
}

// marked reports whether an object is part of this move.
func (m *Move) marked(object metav1.Object) bool {
	return object.GetAnnotations()[annotationRoute] == m.route
}

// stoppedWorker returns the Worker of one of the source's control namespaces, or nil unless its MCM has stopped for a
// move. It looks for itself, since the FurrowCluster's status may be old or gone.
func (m *Move) stoppedWorker(ctx context.Context, namespace string) (*furrowv1.Worker, error) {
	worker, err := m.Source.worker(ctx, namespace)
	if err != nil || worker == nil || !annotated(worker, infrav1.AnnotationMove) ||
		!worker.Spec.MachineController.Stopped || worker.Spec.DeletionPolicy != furrowv1.DeletionPolicyOrphan {
		return nil, err
	}
	deployment, err := find[appsv1.Deployment](ctx, m.Source, namespace, worker.Spec.MachineController.DeploymentName)
	if err != nil {
		return nil, err
	}
	if stopped, err := mcmpods.Stopped(ctx, m.Source.client, deployment); !stopped {
		return nil, err
	}
	return worker, nil
}

// requireStopped comes before each step that would do harm beside the source's MCM.
func (m *Move) requireStopped(ctx context.Context, namespace string) (*furrowv1.Worker, error) {
	worker, err := m.stoppedWorker(ctx, namespace)
	if worker == nil && err == nil {
		err = fmt.Errorf("the MCM in namespace %s of the source is no longer stopped for the move, and two MCMs would delete each other's VMs: "+
			"its Worker needs machineController.stopped, deletionPolicy Orphan and the annotation %s", namespace, infrav1.AnnotationMove)
	}
	return worker, err
}

// explainIdle succeeds if the namespace has moved already, so that the command can be repeated.
func (m *Move) explainIdle(ctx context.Context, s *survey) error {
	for _, namespace := range s.source.controlNamespaces {
		if worker, err := m.stoppedWorker(ctx, namespace.Name); err != nil {
			return err
		} else if worker != nil && !deleting(&namespace) {
			return fmt.Errorf("namespace %s of the source is left from a move that was begun by hand: finish it by hand", namespace.Name)
		}
	}
	if len(s.destination.furrowClusters) == 0 {
		return fmt.Errorf("no FurrowCluster found in namespace %s of the source: choose another with -n, or move other Clusters with clusterctl", m.Namespace)
	}
	m.sayf("Nothing to move: namespace %s has no FurrowCluster in the source, and in the destination it has %s.", m.Namespace, namesOf(s.destination.furrowClusters))
	return nil
}

func first[T any](items []T, fits func(*T) bool) *T {
	for i := range items {
		if fits(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

func named[T any, P interface {
	*T
	metav1.Object
}](items []T, name string) *T {
	return first(items, func(item *T) bool { return P(item).GetName() == name })
}

func namesOf[T any, P interface {
	*T
	metav1.Object
}](items []T) string {
	names := make([]string, len(items))
	for i := range items {
		names[i] = P(&items[i]).GetName()
	}
	return strings.Join(names, ", ")
}
