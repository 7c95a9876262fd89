package plan

import (
	"fmt"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Left to itself, MCM removes an old machine in the instant that a new one runs.
// To look at the first new machines before that, Furrow pauses the MD and
// creates their set itself. Nothing then moves, even if the manager is down.

// needsProbe reports whether the first new machines must show that they are in service, and their kubelet's version.
func (p *pool) needsProbe() bool { return !p.verified() && p.budget().surge > 0 && !p.reverting() }

// probe starts new machines beside the old ones, within a share of the surge, and lets none replace any.
func (p *pool) probe(g *group, surge int32) {
	size := g.desired()
	count := min(surge-g.terminating, size)
	switch {
	case g.fresh.Size() > 0:
		p.pin(g)
		if g.fresh.Ready() > 0 && !p.verified() {
			p.awaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Message: "reading the first new node"})
		}
	case g.total > size && p.readyToSpare(g) >= 0:
		// An earlier revision holds the surge. MCM sheds it, and the MD is paused while that machine terminates.
		p.advance(g)
		g.release(share{surge: 1})
	case g.next.Padding > 0 && g.stranded():
		g.unpad()
	case (g.total == size || g.stranded()) && g.next.Padding == 0 && count > 0 && (g.fresh == nil || g.fresh.DeletionTimestamp == nil):
		p.advance(g)
		g.give(share{surge: count}, true)
		g.seed = count
	default:
		p.awaitBudget(g)
	}
}

// stranded reports whether a paused group is short of machines that MCM cannot
// add: it grows only the template's set, and a foreign annotation may leave it none.
func (g *group) stranded() bool {
	return g.md.Spec.Paused && g.total < g.size() && len(g.Active()) > 1 && g.current().Size() == 0
}

// pin holds a group on the wanted class, with its old machines.
func (p *pool) pin(g *group) {
	p.advance(g)
	p.hold(g, stay)
	if g.class() == g.wantedClass {
		g.pad()
	}
}

// seedWrite creates the set of the MD's template as MCM would, or grows an empty one.
func (g *group) seedWrite() Write {
	if g.fresh != nil {
		grown := g.fresh.DeepCopy()
		grown.Spec.Replicas = g.seed
		grown.Spec.Template.Spec = *g.md.Spec.Template.Spec.DeepCopy()
		return Write{Before: g.fresh.MachineSet, After: grown}
	}
	template := g.md.Spec.Template.DeepCopy()
	hash := digest(5, g.class(), fmt.Sprint(template.Labels, template.Annotations))
	metav1.SetMetaDataLabel(&template.ObjectMeta, machinev1.DefaultMachineDeploymentUniqueLabelKey, hash)
	owner := metav1.NewControllerRef(g.MD, machinev1.SchemeGroupVersion.WithKind("MachineDeployment"))
	return Write{After: &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: g.md.Namespace, Name: g.name() + "-" + hash, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: machinev1.MachineSetSpec{
			Replicas: g.seed,
			Selector: metav1.AddLabelToSelector(g.md.Spec.Selector.DeepCopy(), machinev1.DefaultMachineDeploymentUniqueLabelKey, hash),
			Template: *template,
		},
	}}
}
