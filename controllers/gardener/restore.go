package gardener

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// concurrentCreates bounds the requests of a restore, which may have thousands of Machines.
const concurrentCreates = 20

// recreate brings back the machine objects that gardenlet has saved, for the
// inner Worker to adopt. It returns that Worker and the MachineDeployments.
func (p *pass) recreate(ctx context.Context, existing []machinev1.MachineDeployment) (translation, []machinev1.MachineDeployment, error) {
	state, err := decodeState(p.worker.Status.State)
	if err != nil {
		return translation{}, nil, failuref("the machines in status.state cannot be read: %v", err)
	}
	wanted, err := p.translate(savedPlacements(state))
	if err != nil {
		return translation{}, nil, err
	}
	if err := p.checkInner(ctx, wanted.inner); err != nil {
		return translation{}, nil, err
	}
	b, err := newBlueprint(state, wanted.inner, p.cloud)
	if err != nil {
		return translation{}, nil, failuref("the machines in status.state cannot be restored: %v", err)
	}
	if err := p.build(ctx, b, len(existing) > 0); err != nil {
		return translation{}, nil, err
	}
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return translation{}, nil, err
	}
	return wanted, deployments, p.link(ctx, deployments)
}

// build creates each kind in full before the next. gardenlet starts MCM once it
// sees any MachineDeployment with replicas, and MCM deletes every VM that has no
// Machine. By the same order, a MachineDeployment shows that the Machines were
// all created: one that is missing then has been deleted since, and stays so.
func (p *pass) build(ctx context.Context, b *blueprint, resumed bool) error {
	if len(b.deployments) == 0 {
		return nil
	}
	if err := p.stopMCM(ctx); err != nil {
		return err
	}
	if !resumed {
		for _, kind := range [][]client.Object{{b.secret}, objects(b.classes), objects(b.sets), objects(b.machines)} {
			if err := p.createAll(ctx, kind); err != nil {
				return err
			}
		}
	}
	return p.createAll(ctx, objects(b.deployments))
}

func (p *pass) createAll(ctx context.Context, all []client.Object) error {
	return each(ctx, all, func(ctx context.Context, object client.Object) error {
		if err := p.client.Create(ctx, object, fieldOwner); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("restoring %s: %w", describe(object), err)
		}
		return nil
	})
}

func each(ctx context.Context, all []client.Object, do func(context.Context, client.Object) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCreates)
	for _, object := range all {
		group.Go(func() error { return do(ctx, object) })
	}
	return group.Wait()
}

// link gives sets and Machines their owners back. MCM would, but the actuator
// plans before MCM starts, and must not take a group for empty.
func (p *pass) link(ctx context.Context, deployments []machinev1.MachineDeployment) error {
	f, err := p.readFleet(ctx)
	if err != nil {
		return err
	}
	var owners []owner
	for i := range deployments {
		owners = append(owners, newOwner(&deployments[i], "MachineDeployment", deployments[i].Spec.Selector))
	}
	if err := p.giveOwners(ctx, pointers(f.sets), owners); err != nil {
		return err
	}
	owners = nil
	for i := range f.sets {
		owners = append(owners, newOwner(&f.sets[i], "MachineSet", f.sets[i].Spec.Selector))
	}
	return p.giveOwners(ctx, pointers(f.machines), owners)
}

type owner struct {
	reference *metav1.OwnerReference
	selector  labels.Selector
}

func newOwner(object client.Object, kind string, selector *metav1.LabelSelector) owner {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || parsed.Empty() {
		parsed = labels.Nothing() // As for MCM, such a selector owns nothing.
	}
	return owner{reference: metav1.NewControllerRef(object, machinev1.SchemeGroupVersion.WithKind(kind)), selector: parsed}
}

func (p *pass) giveOwners(ctx context.Context, children []client.Object, owners []owner) error {
	return each(ctx, children, func(ctx context.Context, child client.Object) error {
		i := slices.IndexFunc(owners, func(o owner) bool { return o.selector.Matches(labels.Set(child.GetLabels())) })
		if i < 0 || metav1.GetControllerOf(child) != nil {
			return nil
		}
		return patch(ctx, p.client, child, func(child client.Object) {
			child.SetOwnerReferences(append(child.GetOwnerReferences(), *owners[i].reference))
		})
	})
}
