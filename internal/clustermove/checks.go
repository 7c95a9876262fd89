package clustermove

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// departure is what is known before MCM is stopped.
type departure struct {
	*survey
	pausable     pausable
	pools        infrav1.FurrowMachinePoolList
	machinePools clusterv1.MachinePoolList
	machines     clusterv1.MachineList
	// unlabelled are the Secrets that clusterctl moves only once they have its label.
	unlabelled []*object
	// obstacles are the reasons for which the move would fail, or do harm.
	obstacles []error
}

func (d *departure) refusef(format string, args ...any) {
	d.obstacles = append(d.obstacles, fmt.Errorf(format, args...))
}

// check looks for every obstacle at once, those at which clusterctl would stop included: by then MCM is off.
func (m *Move) check(ctx context.Context, s *survey) (d *departure, err error) {
	d = &departure{survey: s}
	if d.pausable, err = m.withClasses(ctx, m.Source, s.source.clusters); err != nil {
		return nil, err
	}
	for _, list := range []client.ObjectList{&d.pools, &d.machinePools, &d.machines} {
		if err := m.Source.list(ctx, m.Namespace, list); err != nil {
			return nil, err
		}
	}
	m.checkPauses(d)
	m.checkFurrowClusters(d)
	m.checkDestination(d)
	d.checkProvisioned()
	if err := errors.Join(m.checkSecrets(ctx, d), m.checkProviders(ctx, d), m.checkSequences(ctx, d)); err != nil {
		return nil, err
	}
	if len(d.obstacles) > 0 {
		return nil, fmt.Errorf("namespace %s cannot move:\n%w", m.Namespace, errors.Join(d.obstacles...))
	}
	return d, nil
}

// checkPauses refuses every pause but the one that an earlier run's clusterctl has left.
func (m *Move) checkPauses(d *departure) {
	byClusterctl := func(object metav1.Object) bool { return m.marked(object) && d.source.allAskedToMove() }
	for _, cluster := range d.source.clusters {
		if paused(&cluster) && !byClusterctl(&cluster) {
			d.refusef("Cluster %s has spec.paused, which clusterctl refuses: set it to false", cluster.Name)
		}
	}
	for _, class := range d.pausable.classes {
		if annotated(&class, clusterv1.PausedAnnotation) && !byClusterctl(&class) {
			d.refusef("ClusterClass %s/%s has the annotation %s, which clusterctl refuses: remove it", class.Namespace, class.Name, clusterv1.PausedAnnotation)
		}
	}
	for _, o := range d.source.graph.moved {
		needed := slices.Contains([]string{clusterv1.ClusterKind, "FurrowCluster", "FurrowMachinePool"}, o.Kind) ||
			o.Kind == "MachinePool" && runByFurrow(named(d.machinePools.Items, o.Name))
		if needed && annotated(o, clusterv1.PausedAnnotation) {
			d.refusef("%s has the annotation %s, so it would not start in the destination: remove it", o.key, clusterv1.PausedAnnotation)
		}
	}
}

func runByFurrow(pool *clusterv1.MachinePool) bool {
	return pool != nil && pool.Spec.Template.Spec.InfrastructureRef.Kind == "FurrowMachinePool"
}

func (m *Move) checkFurrowClusters(d *departure) {
	// The pools of a FurrowCluster that an earlier run has stopped were Ready then, and nothing could mend them now.
	stopped := sets.New[string]()
	for _, c := range d.source.furrowClusters {
		namespace := named(d.source.controlNamespaces, c.Status.ControlNamespace)
		reason := readyOf(c.Status.Conditions).Reason
		stopping := annotated(&c, infrav1.AnnotationMove) && reason != infrav1.ReasonWaitingForMachines
		switch unready := whyUnready(c.Status.Conditions, c.Generation); {
		case c.Spec.Suspend:
			d.refusef("FurrowCluster %s has spec.suspend, so its MCM would not stop: set it to false", c.Name)
		case c.Spec.MachineController.Stopped:
			d.refusef("FurrowCluster %s has machineController.stopped, so no MCM would take over its machines: set it to false", c.Name)
		case !stopping && unready != "":
			d.refusef("FurrowCluster %s is not Ready%s", c.Name, unready)
		case namespace == nil:
			d.refusef("FurrowCluster %s has no control namespace", c.Name)
		case stopping && m.marked(namespace):
			stopped.Insert(namespace.Name)
		}
	}
	for _, pool := range d.pools.Items {
		if unready := whyUnready(pool.Status.Conditions, pool.Generation); unready != "" && !stopped.Has(pool.Status.ControlNamespace) {
			d.refusef("FurrowMachinePool %s is not Ready%s", pool.Name, unready)
		}
	}
}

func readyOf(conditions []metav1.Condition) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, furrowv1.ConditionReady), metav1.Condition{})
}

// whyUnready is empty for an object that is Ready, and otherwise a remark in parentheses to put behind a sentence.
func whyUnready(conditions []metav1.Condition, generation int64) string {
	if ready := readyOf(conditions); ready.Status != metav1.ConditionTrue {
		return remark(ready)
	} else if ready.ObservedGeneration < generation {
		return remark(metav1.Condition{})
	}
	return ""
}

func remark(condition metav1.Condition) string {
	switch {
	case condition.Reason == "":
		return " (Furrow's manager has not yet acted on it)"
	case condition.Message == "":
		return " (" + condition.Reason + ")"
	default:
		return " (" + condition.Reason + ": " + condition.Message + ")"
	}
}

// checkProvisioned repeats clusterctl's own checks.
func (d *departure) checkProvisioned() {
	for _, cluster := range d.source.clusters {
		done := cluster.Status.Initialization
		switch {
		case !ptr.Deref(done.InfrastructureProvisioned, false):
			d.refusef("the infrastructure of Cluster %s is not yet provisioned", cluster.Name)
		case !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition),
			cluster.Spec.ControlPlaneRef.IsDefined() && !ptr.Deref(done.ControlPlaneInitialized, false):
			d.refusef("the control plane of Cluster %s is not yet initialized", cluster.Name)
		}
	}
	for _, machine := range d.machines.Items {
		if !machine.Status.NodeRef.IsDefined() {
			d.refusef("Cluster API's Machine %s has no Node yet", machine.Name)
		}
	}
	if o := d.source.graph.beingDeleted(); o != nil {
		d.refusef("%s has the annotation %s: clusterctl was stopped in another move, which must be finished by hand", o.key, annotationDeleteForMove)
	}
	for _, o := range d.source.graph.moved {
		// The copy would have no deletion timestamp.
		if deleting(o) {
			d.refusef("%s is being deleted: wait until it is gone", o.key)
		}
	}
}

// checkDestination refuses what clusterctl would overwrite there without a word, or could not create.
func (m *Move) checkDestination(d *departure) {
	resumed := len(d.created) > 0 && d.source.allAskedToMove()
	for _, cluster := range d.source.clusters {
		switch other := named(d.destination.clusters, cluster.Name); {
		case other == nil:
		case !resumed || !m.marked(other):
			d.refusef("the destination has a Cluster %s/%s already, which clusterctl would overwrite", m.Namespace, cluster.Name)
		case !paused(other):
			d.refusef("somebody has resumed the unfinished copy of Cluster %s in the destination: set its spec.paused to true", cluster.Name)
		}
	}
	for _, c := range d.source.furrowClusters {
		if other := named(d.destination.furrowClusters, c.Name); other != nil && (!resumed || other.Status.ControlNamespace != "") {
			d.refusef("the destination has a FurrowCluster %s/%s already, which clusterctl would overwrite", m.Namespace, c.Name)
		}
		if left := first(d.destination.controlNamespaces, func(n *corev1.Namespace) bool {
			return n.Annotations[annotationRoute] == routeOf(m.Destination, m.Source) && n.Annotations[annotationFurrowCluster] == c.Name && !deleting(n)
		}); left != nil {
			d.refusef("the move that brought FurrowCluster %s here has yet to delete namespace %s in the destination: finish that move", c.Name, left.Name)
		}
	}
	known := d.destination.graph.kinds.Clone()
	for _, o := range d.source.graph.moved {
		if !known.Has(o.key.kind) {
			d.refusef("the destination has no kind %s: install its provider there", o.key.kind)
			known.Insert(o.key.kind)
		}
	}
}

func (m *Move) checkSequences(ctx context.Context, d *departure) error {
	for _, c := range d.source.furrowClusters {
		if name := string(c.Spec.RolloutSequence); name != "" {
			if sequence, err := find[furrowv1.RolloutSequence](ctx, m.Destination, "", name); err != nil {
				return err
			} else if sequence == nil {
				d.refusef("the destination has no RolloutSequence %s, which FurrowCluster %s names and clusterctl does not move: create it there", name, c.Name)
			}
		}
	}
	return nil
}
