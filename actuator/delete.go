package actuator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
	"github.com/furrow-dev/furrow/internal/world"
)

// maxListedVMs keeps the message within a condition's 32 KiB.
const maxListedVMs = 100

// decideDeletion removes the machines, then what they needed, then MCM, and only then lets the Worker go.
func (p *pass) decideDeletion(ctx context.Context) error {
	p.wait = &effect.Problem{Reason: v1alpha1.ReasonDeleting}
	p.judge(false)
	doomed, err := p.namespaceTerminating(ctx)
	switch {
	case err != nil:
		return err
	case doomed:
		return p.decideInDoomedNamespace(ctx)
	case p.worker.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete:
		p.release = true
		return nil
	case len(p.world.Groups)+len(p.ownClasses()) == 0 && !p.worker.Spec.Suspend:
		return p.decideLastStep(ctx)
	}
	if err := p.decidePools(ctx); err != nil || p.standstill() != nil {
		return err
	}
	if len(p.machines()) == 0 {
		p.after = p.releaseEmptyObjects(!p.installation.Running())
	}
	if users := p.strangersOnOwnClasses(); len(users) > 0 && len(p.world.Groups) == 0 {
		p.wait.Message = "the Worker's classes are still used by " + strings.Join(users[:min(len(users), v1alpha1.MaxBlockers)], ", ") +
			", which it does not own: delete those, or set spec.deletionPolicy to Orphan"
	}
	return nil
}

// strangersOnOwnClasses names what keeps the Worker's classes, and will not go by itself.
func (p *pass) strangersOnOwnClasses() (names []string) {
	ours := func(name string) bool {
		return p.world.Classes[name] != nil && world.Owns(p.worker, p.world.Classes[name])
	}
	for _, g := range p.world.Foreign {
		if ours(g.MD.Spec.Template.Spec.Class.Name) {
			names = append(names, "MachineDeployment "+g.MD.Name)
		}
	}
	for _, machine := range p.world.Loose {
		if ours(machine.Spec.Class.Name) && !machine.Terminating() {
			names = append(names, "Machine "+machine.Name)
		}
	}
	return names
}

// deletionLacksSecret reports whether a deletion cannot go on for a lost Secret. A running
// MCM has read its kubeconfig, and Furrow needs one only to delete the pods of a forced drain.
func (p *pass) deletionLacksSecret() bool {
	return p.sources.Lacking && slices.ContainsFunc(p.machines(), func(machine world.Machine) bool {
		return p.sources.LackingCredentials || !p.installation.Running() || machine.Forced() && machine.Phase() == world.Draining
	})
}

func (p *pass) namespaceTerminating(ctx context.Context) (bool, error) {
	var namespace corev1.Namespace
	if err := p.options.Fresh.Get(ctx, client.ObjectKey{Name: p.key.Namespace}, &namespace); err != nil {
		return false, fmt.Errorf("reading the namespace: %w", err)
	}
	return namespace.DeletionTimestamp != nil, nil
}

func (p *pass) ownClasses() (classes []client.Object) {
	for _, class := range p.world.Classes {
		if world.Owns(p.worker, class) {
			classes = append(classes, class)
		}
	}
	return classes
}

func (p *pass) decideLastStep(ctx context.Context) (err error) {
	p.after, p.release = p.installation.Uninstall(p.worker), true
	if deployment := p.installation.Deployment; p.managed() && (deployment == nil || world.Owns(p.worker, deployment)) {
		if p.pinned, err = p.keeper.Pinned(ctx, p.reader, p.secretsOfClasses()); err != nil {
			return err
		}
		leases, err := mcm.RemoveLeases(ctx, p.options.Fresh, p.worker)
		if err != nil {
			return err
		}
		p.after = append(p.after, leases...)
	}
	p.surplus, err = p.keeper.Surplus(ctx, p.reader, nil)
	return err
}

// releaseEmptyObjects takes MCM's finalizer off objects that have no machine
// left, where MCM is not there to do it, or may have missed the moment.
func (p *pass) releaseEmptyObjects(mcmAbsent bool) (writes []effect.Write) {
	for _, g := range p.world.Groups {
		if !mcmAbsent || g.MD.DeletionTimestamp == nil {
			continue
		}
		for _, set := range g.Sets {
			writes = append(append(writes, withoutFinalizer(set.MachineSet)...), effect.Write{Before: set.MachineSet, Routine: true})
		}
		writes = append(writes, withoutFinalizer(g.MD)...)
	}
	for _, class := range p.ownClasses() {
		if len(p.world.Groups) == 0 && class.GetDeletionTimestamp() != nil {
			writes = append(writes, withoutFinalizer(class)...)
		}
	}
	return writes
}

func withoutFinalizer(object client.Object) []effect.Write {
	released, _ := object.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(released, world.FinalizerManager) {
		return nil
	}
	return []effect.Write{{Before: object, After: released}}
}

// decideInDoomedNamespace handles a namespace that was deleted first. That has
// taken MCM with it, and nothing can be created there, so the VMs stay. Their
// Machines are the last record of them, and are kept until a person has seen it.
func (p *pass) decideInDoomedNamespace(ctx context.Context) (err error) {
	var vms []string
	for _, machine := range p.machines() {
		vms = append(vms, strings.TrimSpace(machine.Name+" "+machine.Spec.ProviderID))
	}
	slices.Sort(vms)
	if len(vms) > 0 && p.worker.Spec.DeletionPolicy != v1alpha1.DeletionPolicyOrphan {
		p.stall = &effect.Problem{Reason: v1alpha1.ReasonNamespaceTerminating, Message: fmt.Sprintf(
			"The namespace was deleted before the Worker, so MCM cannot delete the VMs with the role tag %s. Delete them in the cloud, "+
				"then set spec.deletionPolicy to Orphan to let the namespace go. Left behind (%d): %s",
			plan.OwnerTag(p.worker, p.world), len(vms), strings.Join(vms[:min(len(vms), maxListedVMs)], ", "))}
		return nil
	}
	if len(vms) > 0 && p.fresh {
		log.FromContext(ctx).Info("Leaving VMs behind in a deleted namespace", "vms", vms)
	}
	objects := p.ownClasses()
	for _, machine := range p.machines() {
		objects = append(objects, machine.Machine)
	}
	for _, g := range p.world.Groups {
		objects = append(objects, g.MD)
		for _, set := range g.Sets {
			objects = append(objects, set.MachineSet)
		}
	}
	// Without its Machines, an MCM that is still alive would take the VMs for orphans.
	if pods, err := mcmpods.Live(ctx, p.options.Fresh, p.installation.Deployment); err != nil || len(pods) > 0 {
		p.wait.Message = "waiting for MCM's pod to stop"
		p.recheckIn(time.Second)
		return err
	}
	for _, object := range objects {
		p.after = append(p.after, withoutFinalizer(object)...)
	}
	p.release = true
	if p.pinned, err = p.keeper.Pinned(ctx, p.reader, nil); err != nil {
		return err
	}
	p.surplus, err = p.keeper.Surplus(ctx, p.reader, nil)
	return err
}

// deletionMessage says what a deletion waits for.
func (p *pass) deletionMessage(blocker string) string {
	if count := len(p.machines()); count > 0 {
		return strings.TrimSuffix(fmt.Sprintf("waiting for %d machines to go; %s", count, blocker), "; ")
	}
	return cmp.Or(blocker, "removing what the machines needed")
}
