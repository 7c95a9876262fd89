package gardener

import (
	"context"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/targetclient"
	"github.com/furrow-dev/furrow/internal/world"
)

// handBack lets go of the pools, and undoes what the generic actuator would leave as it is. The condition changes last, so a crash repeats the whole.
func (p *pass) handBack(ctx context.Context) error {
	if err := p.orphan(ctx); err != nil {
		return err
	}
	objects, err := p.namespace.readMachineObjects(ctx)
	if err != nil {
		return err
	}
	for _, group := range takeover.Groups(objects) {
		if err := p.releaseGroup(ctx, group); err != nil {
			return err
		}
	}
	if err := p.releaseMachines(ctx, objects.Machines); err != nil {
		return err
	}
	if err := p.namespace.dropAccess(ctx, false); err != nil {
		return err
	}
	if err := p.edit(ctx, forgetRequests); err != nil {
		return err
	}
	return p.writeStatus(ctx, func(status statusEdit) {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c core.Condition) bool { return c.Type == conditionRollingUpdate })
		status.setCondition(core.Condition{
			Type: conditionManaged, Status: core.ConditionFalse, Reason: reasonHandedBack, Message: "The provider extension's worker controller runs the pools",
		})
	})
}

// releaseGroup leaves a group to MCM's own rolling update, with its own size and Gardener's timeouts.
func (p *pass) releaseGroup(ctx context.Context, group *world.Group) error {
	if group.MD.Labels[v1alpha1.LabelWorker] != p.worker.Name {
		return nil
	}
	settings := p.settingsOf(record.KeyOf(group.MD).Pool)
	var machines int32
	// The sets come first, since MCM hands an MD's timeouts only to its current one.
	for _, set := range group.Sets {
		machines += set.Size()
		if err := kube.Edit(ctx, p.client, set.MachineSet, func(set *machinev1.MachineSet) {
			delete(set.Labels, world.LabelScaleUpDisabled)
			restoreTimeouts(&set.Spec.Template, settings)
		}, fieldOwner); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return client.IgnoreNotFound(kube.Edit(ctx, p.client, group.MD, func(md *machinev1.MachineDeployment) {
		padding := record.TakePadding(&md.ObjectMeta, md.Spec.Template.Spec.Class.Name)
		if md.Spec.Replicas = max(md.Spec.Replicas-padding, 0); md.Spec.Paused {
			// With less surge than the sets have between them, MCM would remove a machine that it picks itself.
			md.Spec.Strategy.RollingUpdate = &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
				MaxSurge: new(intstr.FromInt32(max(machines-md.Spec.Replicas, 1))), MaxUnavailable: new(intstr.FromInt32(0)),
			}}
		}
		md.Spec.Paused = false
		delete(md.Spec.Template.Annotations, v1alpha1.AnnotationStepping)
		restoreTimeouts(&md.Spec.Template, settings)
	}, fieldOwner))
}

func (p *pass) settingsOf(name string) core.MachineControllerManagerSettings {
	for _, pool := range p.worker.Spec.Pools {
		if pool.Name == name {
			return ptr.Deref(pool.MachineControllerManagerSettings, core.MachineControllerManagerSettings{})
		}
	}
	return core.MachineControllerManagerSettings{}
}

// restoreTimeouts matters most for a drain: Furrow ends those itself, and has told MCM never to.
func restoreTimeouts(template *machinev1.MachineTemplateSpec, settings core.MachineControllerManagerSettings) {
	if config := template.Spec.MachineConfiguration; config != nil {
		config.MachineDrainTimeout, config.MaxEvictRetries = settings.MachineDrainTimeout, settings.MaxEvictRetries
		config.MachineCreationTimeout, config.MachineHealthTimeout = settings.MachineCreationTimeout, settings.MachineHealthTimeout
	}
}

// releaseMachines deletes the kept machines, which are in no set, and lets the autoscaler have the Nodes that Furrow needed.
func (p *pass) releaseMachines(ctx context.Context, machines []machinev1.Machine) error {
	for i := range machines {
		var err error
		switch machine := &machines[i]; {
		case metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKept):
			err = p.namespace.remove(ctx, machine)
		case metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNeeded) && machine.Labels[machinev1.NodeLabelKey] != "":
			err = p.namespace.unshield(ctx, machine.Labels[machinev1.NodeLabelKey])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (n namespace) unshield(ctx context.Context, name string) error {
	access := n.secret(translate.AccessSecret)
	if err := n.uncached.Get(ctx, client.ObjectKeyFromObject(access), access); err != nil {
		return client.IgnoreNotFound(err)
	}
	shoot, token := readKubeconfig(access)
	if shoot == nil {
		return nil
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(writeKubeconfig(shoot, token))
	if err != nil {
		return err
	}
	// An error goes into the Worker's status, and the address comes from a Secret.
	if err := targetclient.HideAddress(config, "shoot"); err != nil {
		return err
	}
	c, err := targetclient.New(config, targetclient.Requests)
	if err != nil {
		return err
	}
	// Without Furrow's own mark, the annotation is a person's.
	node, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err == nil && metav1.HasAnnotation(node.ObjectMeta, v1alpha1.AnnotationNeeded) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null, "cluster-autoscaler.kubernetes.io/scale-down-disabled": null}}}`, v1alpha1.AnnotationNeeded)
		_, err = c.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("letting the autoscaler have node %s again: %w", name, err)
	}
	return nil
}

// forgetRequests removes what the door has noted on Gardener's Worker.
func forgetRequests(worker *extensionsv1alpha1.Worker) {
	for _, key := range []string{annotationPending, takeover.AnnotationSettled, annotationRestoring} {
		delete(worker.Annotations, key)
	}
}
