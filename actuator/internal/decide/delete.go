package decide

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
	"github.com/furrow-dev/furrow/internal/world"
)

// maxListedVMs keeps the message within a condition's 32 KiB.
const maxListedVMs = 100

// empty lets the planner remove the machines, and then what they needed.
func (in Input) empty(ctx context.Context, d *Decision) error {
	if err := in.serve(ctx, d); err != nil || Standstill(in.Worker) != nil {
		return err
	}
	if len(in.Machines()) == 0 {
		d.After = in.freeEmptyObjects()
	}
	if users := in.strangersOnOwnClasses(); len(users) > 0 && len(in.World.Groups) == 0 {
		d.Wait.Message = "the Worker's classes are still used by " + strings.Join(users[:min(len(users), v1alpha1.MaxBlockers)], ", ") +
			", which it does not own: delete those, or set spec.deletionPolicy to Orphan"
	}
	return nil
}

// strangersOnOwnClasses names what keeps the Worker's classes, and will not go by itself.
func (in Input) strangersOnOwnClasses() (names []string) {
	for _, g := range in.World.Foreign {
		if in.OwnsClass(g.MD.Spec.Template.Spec.Class.Name) {
			names = append(names, "MachineDeployment "+g.MD.Name)
		}
	}
	for _, machine := range in.World.Loose {
		if in.OwnsClass(machine.Spec.Class.Name) && !machine.Terminating() {
			names = append(names, "Machine "+machine.Name)
		}
	}
	return names
}

// deletionLacksSecret reports whether a deletion cannot go on for a lost Secret. A running
// MCM has read its kubeconfig, and Furrow needs one only to delete the pods of a forced drain.
func (in Input) deletionLacksSecret(sources *secrets.Inspection) bool {
	return sources.Lacking && slices.ContainsFunc(in.Machines(), func(machine world.Machine) bool {
		return sources.LackingCredentials || !in.Installation.Running() || machine.Forced() && machine.Phase() == world.Draining
	})
}

// freeEmptyObjects takes MCM's finalizer off deleted objects that have no machine left.
func (in Input) freeEmptyObjects() (writes []effect.Write) {
	for _, g := range in.World.Groups {
		// A running MCM frees its own MDs and sets.
		if in.Installation.Running() || g.MD.DeletionTimestamp == nil {
			continue
		}
		for _, set := range g.Sets {
			writes = append(append(writes, withoutFinalizer(set.MachineSet)...), effect.Write{Before: set.MachineSet, Routine: true})
		}
		writes = append(writes, withoutFinalizer(g.MD)...)
	}
	// Even a running MCM may have missed the moment at which a class's last machine went.
	for _, class := range in.OwnClasses() {
		if len(in.World.Groups) == 0 && class.GetDeletionTimestamp() != nil {
			writes = append(writes, withoutFinalizer(class)...)
		}
	}
	return writes
}

func withoutFinalizer(object client.Object) []effect.Write {
	freed, _ := object.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(freed, world.FinalizerManager) {
		return nil
	}
	return []effect.Write{{Before: object, After: freed}}
}

// uninstall removes MCM and the copies of Secrets, and only then lets the Worker go.
func (in Input) uninstall(ctx context.Context, d *Decision) (err error) {
	reader := in.Readers.Of(in.Source)
	d.After, d.Finalizer = in.Installation.Uninstall(in.Worker), DropFinalizer
	if deployment := in.Installation.Deployment; in.Managed() && (deployment == nil || world.Owns(in.Worker, deployment)) {
		if d.Pinned, err = in.Keeper.Pinned(ctx, reader, in.secretsOfClasses()); err != nil {
			return err
		}
		leases, err := mcm.RemoveLeases(ctx, in.Readers.Uncached, in.Worker)
		if err != nil {
			return err
		}
		d.After = append(d.After, leases...)
	}
	d.Surplus, err = in.Keeper.Surplus(ctx, reader, nil)
	return err
}

// strand handles a namespace that was deleted first. Nothing can be created there, so no MCM can
// delete the VMs. Their Machines are the last record of them, and are kept until a person has seen it.
func (in Input) strand(ctx context.Context, d *Decision) (err error) {
	var vms []string
	for _, machine := range in.Machines() {
		vms = append(vms, strings.TrimSpace(machine.Name+" "+machine.Spec.ProviderID))
	}
	slices.Sort(vms)
	if len(vms) > 0 && in.Worker.Spec.DeletionPolicy != v1alpha1.DeletionPolicyOrphan {
		d.Stall = &effect.Problem{Reason: v1alpha1.ReasonNamespaceTerminating, Message: fmt.Sprintf(
			"The namespace was deleted before the Worker, so MCM cannot delete the VMs with the role tag %s. Delete them in the cloud, "+
				"then set spec.deletionPolicy to Orphan to let the namespace go. Left behind (%d): %s",
			plan.OwnerTag(in.Worker, in.World), len(vms), strings.Join(vms[:min(len(vms), maxListedVMs)], ", "))}
		return nil
	}
	if len(vms) > 0 && in.Source == observe.FromAPIServer {
		log.FromContext(ctx).Info("Leaving VMs behind in a deleted namespace", "vms", vms)
	}
	// Without its Machines, an MCM that is still alive would take the VMs for orphans.
	if pods, err := mcmpods.Live(ctx, in.Readers.Uncached, in.Installation.Deployment); err != nil || len(pods) > 0 {
		d.Wait.Message = "waiting for MCM's pod to stop"
		d.Recheck.In(time.Second)
		return err
	}
	for _, object := range in.objectsOfMCM() {
		d.After = append(d.After, withoutFinalizer(object)...)
	}
	d.Finalizer = DropFinalizer
	if d.Pinned, err = in.Keeper.Pinned(ctx, in.Readers.Of(in.Source), nil); err != nil {
		return err
	}
	d.Surplus, err = in.Keeper.Surplus(ctx, in.Readers.Of(in.Source), nil)
	return err
}

// objectsOfMCM returns the Worker's Machines, sets, MDs and classes. Each comes before the one by which it is found,
// so that a write that fails leaves nothing behind that the next pass would not know as the Worker's.
func (in Input) objectsOfMCM() (objects []client.Object) {
	for _, machine := range in.Machines() {
		objects = append(objects, machine.Machine)
	}
	for _, g := range in.World.Groups {
		for _, set := range g.Sets {
			objects = append(objects, set.MachineSet)
		}
		objects = append(objects, g.MD)
	}
	return append(objects, in.OwnClasses()...)
}
