package clustermove

import (
	"context"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// steering holds the prefixes of the annotations with which people steer a Worker's pools.
var steering = []string{furrowv1.AnnotationPausePrefix, furrowv1.AnnotationResumePrefix, furrowv1.AnnotationRetryPrefix, furrowv1.AnnotationPromotePrefix}

// step is the next thing for one FurrowCluster. The zero value means that its move is over.
type step struct {
	// what completes "Would" if there is something to do, and otherwise "Waiting for".
	what string
	do   func(context.Context) error
}

func waitFor(format string, args ...any) step { return step{what: fmt.Sprintf(format, args...)} }

// arrive brings the machines after their Clusters. The FurrowClusters take turns, so that one that has to wait keeps no
// other without an MCM.
func (m *Move) arrive(ctx context.Context, s *survey) error {
	shown := map[string]string{}
	for {
		var awaited []string
		acted := false
		for _, namespace := range s.left {
			next, err := m.nextStep(ctx, namespace.Name)
			switch {
			case err != nil:
				return err
			case next.what == "":
			case next.do == nil:
				if awaited = append(awaited, next.what); shown[namespace.Name] != next.what {
					m.sayf("Waiting for %s.", next.what)
					shown[namespace.Name] = next.what
				}
			case m.DryRun:
				m.sayf("Would %s, and go on from there.", next.what)
			default:
				m.activity, acted = "trying to "+next.what, true
				if err := next.do(ctx); err != nil {
					return err
				}
			}
		}
		switch {
		case m.DryRun:
			return nil
		case acted:
		case len(awaited) == 0:
			m.sayf("Namespace %s has moved.", m.Namespace)
			return nil
		default:
			m.activity = "waiting for " + strings.Join(awaited, ", and for ")
			if err := sleep(ctx); err != nil {
				return err
			}
		}
	}
}

// nextStep works out where the machines of one of the source's control namespaces stand.
func (m *Move) nextStep(ctx context.Context, controlNamespace string) (step, error) {
	old, err := find[corev1.Namespace](ctx, m.Source, "", controlNamespace)
	switch {
	case old == nil:
		return step{}, err
	case deleting(old):
		return waitFor("namespace %s to go from the source", old.Name), nil
	}
	left, err := m.requireStopped(ctx, old.Name)
	if err != nil {
		return step{}, err
	}
	name := old.Annotations[annotationFurrowCluster]
	c, err := find[infrav1.FurrowCluster](ctx, m.Destination, m.Namespace, name)
	if err != nil {
		return step{}, err
	}
	if c == nil {
		return step{}, fmt.Errorf("the FurrowCluster %s is in neither cluster, and its machines are in namespace %s of the source", name, old.Name)
	}

	ready := readyOf(c.Status.Conditions)
	// While the annotation is there, no Worker and no MCM has touched the copies. Once it is gone nothing is copied any
	// more, so a Machine that has been deleted since does not come back.
	if held := annotated(c, infrav1.AnnotationMove); held && ready.Reason == infrav1.ReasonWaitingForMachines {
		return step{"copy the machines of FurrowCluster " + name, func(ctx context.Context) error { return m.copyAndRelease(ctx, old.Name, c) }}, nil
	} else if held || c.Status.ControlNamespace == "" {
		return waitFor("a control namespace for FurrowCluster %s in the destination%s", name, remark(ready)), nil
	}
	if err := m.requireCopied(ctx, old.Name, c); err != nil {
		return step{}, err
	}
	worker, err := m.Destination.worker(ctx, c.Status.ControlNamespace)
	switch {
	case worker == nil && ready.Reason == infrav1.ReasonWaitingForMachines:
		return waitFor("the Worker of FurrowCluster %s in the destination", name), err
	case worker == nil:
		return waitFor("the Worker of FurrowCluster %s in the destination%s", name, remark(ready)), err
	}
	if worker.Annotations[furrowv1.AnnotationAdopt] != string(worker.UID) {
		return m.adoptionStep(name, left, worker), nil
	}
	var pools infrav1.FurrowMachinePoolList
	if err := m.Destination.list(ctx, m.Namespace, &pools); err != nil {
		return step{}, err
	}
	if awaited := awaitedForService(name, worker, pools.Items); awaited != "" {
		return step{what: awaited}, nil
	}
	return step{"delete namespace " + old.Name + " in the source", func(ctx context.Context) error {
		m.sayf("FurrowCluster %s is Ready in the destination.", name)
		return m.clear(ctx, old)
	}}, nil
}

func (m *Move) copyAndRelease(ctx context.Context, from string, c *infrav1.FurrowCluster) error {
	machines, err := m.copyNamespace(ctx, from, c.Status.ControlNamespace)
	if err != nil {
		return err
	}
	m.sayf("Copied the machines of FurrowCluster %s, %d in all, to namespace %s of the destination.", c.Name, machines, c.Status.ControlNamespace)
	if err := m.Destination.annotate(ctx, c, keys{infrav1.AnnotationMove: nil}); err != nil {
		return err
	}
	m.sayf("Let FurrowCluster %s create its Worker in the destination.", c.Name)
	return nil
}

// requireCopied refuses a FurrowCluster that somebody has let start without its machines. The source then has the only
// record of their VMs. A MachineDeployment that the new Worker has made by itself has the same name, and another tag.
func (m *Move) requireCopied(ctx context.Context, from string, c *infrav1.FurrowCluster) error {
	var originals, copies machinev1.MachineDeploymentList
	if err := m.Source.list(ctx, from, &originals); err != nil {
		return err
	}
	if err := m.Destination.list(ctx, c.Status.ControlNamespace, &copies); err != nil {
		return err
	}
	for _, md := range originals.Items {
		other := named(copies.Items, md.Name)
		if md.Spec.Replicas > 0 && !deleting(&md) && (other == nil || other.Annotations[furrowv1.AnnotationOwnerTag] != md.Annotations[furrowv1.AnnotationOwnerTag]) {
			return fmt.Errorf("the FurrowCluster %s has started in the destination without MachineDeployment %s, whose VMs only namespace %s of the source knows: "+
				"once they are gone, delete that namespace by hand", c.Name, md.Name, from)
		}
	}
	return nil
}

// adoptionStep confirms the adoption in the write that carries over a person's pauses, so that the Worker never acts without them.
func (m *Move) adoptionStep(name string, left, worker *furrowv1.Worker) step {
	for _, pool := range left.Spec.Pools {
		if !slices.ContainsFunc(worker.Spec.Pools, func(p furrowv1.Pool) bool { return p.Name == pool.Name }) {
			return waitFor("MachinePool %s to reach the Worker of FurrowCluster %s in the destination", pool.Name, name)
		}
	}
	annotations := keys{furrowv1.AnnotationAdopt: new(string(worker.UID))}
	for key, value := range left.Annotations {
		if !annotated(worker, key) && slices.ContainsFunc(steering, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			annotations[key] = &value
		}
	}
	return step{"have the machines of FurrowCluster " + name + " adopted", func(ctx context.Context) error {
		if err := m.Destination.annotate(ctx, worker, annotations); err != nil {
			return err
		}
		m.sayf("Confirmed that the Worker of FurrowCluster %s adopts the machines, which starts its MCM.", name)
		return nil
	}}
}

// awaitedForService is empty once the destination runs the machines. It asks for MCM too, since the copies bring their status along.
func awaitedForService(name string, worker *furrowv1.Worker, pools []infrav1.FurrowMachinePool) string {
	// That reason's message asks for the confirmation, which has been given.
	if readyOf(worker.Status.Conditions).Reason == furrowv1.ReasonAdoptionPending {
		return fmt.Sprintf("the Worker of FurrowCluster %s to adopt the machines", name)
	}
	if unready := whyUnready(worker.Status.Conditions, worker.Generation); unready != "" {
		return fmt.Sprintf("the Worker of FurrowCluster %s to be Ready in the destination%s", name, unready)
	}
	mcm := ptr.Deref(meta.FindStatusCondition(worker.Status.Conditions, furrowv1.ConditionMachineControllerHealthy), metav1.Condition{})
	if mcm.Status != metav1.ConditionTrue && !worker.Spec.Hibernated {
		return fmt.Sprintf("the MCM of FurrowCluster %s to run in the destination%s", name, remark(mcm))
	}
	for _, pool := range pools {
		// A pool without a control namespace has not been seen yet, and may be this Worker's.
		ours := pool.Status.ControlNamespace == worker.Namespace || pool.Status.ControlNamespace == "" && len(pool.Status.Conditions) == 0
		if unready := whyUnready(pool.Status.Conditions, pool.Generation); ours && unready != "" {
			return fmt.Sprintf("FurrowMachinePool %s to be Ready in the destination%s", pool.Name, unready)
		}
	}
	return ""
}

// clear deletes a control namespace in the source. Its Worker's policy is Orphan and its MCM is stopped, so no VM goes with it.
func (m *Move) clear(ctx context.Context, namespace *corev1.Namespace) error {
	if err := m.Source.annotate(ctx, namespace, keys{furrowv1.AnnotationAllowDeletion: new("true")}); err != nil {
		return err
	}
	if err := m.Source.delete(ctx, namespace); err != nil {
		return err
	}
	m.sayf("Deleted namespace %s in the source.", namespace.Name)
	return nil
}
