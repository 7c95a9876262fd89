package framework

import (
	"context"
	"errors"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// clients returns each cluster's client once.
func (s *Sandbox) clients() []client.WithWatch {
	return slices.Compact([]client.WithWatch{s.Control.Client, s.Target.Client})
}

// sweep removes a finished story by force. An orderly deletion would hold its slot for half a minute, and
// an MCM left running would cost processor time for every Node and pod of the stories that follow.
func (s *Sandbox) sweep(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for _, c := range s.clients() {
		if err := ForceDeleteNamespace(ctx, c, namespace); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := s.stopMCM(ctx, namespace); err != nil {
		return err
	}
	control := s.Control.Client
	vms, err := cloud.ListVMs(ctx, control, client.MatchingLabels{cloud.NamespaceLabel: namespace})
	errs := []error{err, control.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(cloud.Namespace), client.MatchingLabels{cloud.NamespaceLabel: namespace})}
	for _, vm := range vms {
		errs = append(errs, remove(ctx, s.Target.Client, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: vm.Name}}))
	}
	for _, list := range []client.ObjectList{
		&v1alpha1.WorkerList{}, &machinev1.MachineDeploymentList{}, &machinev1.MachineSetList{}, &machinev1.MachineList{},
		&machinev1.MachineClassList{}, &corev1.SecretList{},
	} {
		errs = append(errs, control.List(ctx, list, client.InNamespace(namespace)), meta.EachListItem(list, func(item runtime.Object) error {
			return remove(ctx, control, item.(client.Object))
		}))
	}
	return errors.Join(errs...)
}

// ForceDeleteNamespace deletes a namespace although it holds a Worker, as can happen while no manager answers.
func ForceDeleteNamespace(ctx context.Context, c client.Client, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	allow := []byte(`{"metadata":{"annotations":{"` + v1alpha1.AnnotationAllowDeletion + `":"true"}}}`)
	if err := c.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, allow)); err != nil {
		return err
	}
	return c.Delete(ctx, namespace)
}

// stopMCM relies on the namespace terminating: nothing can be created in it any more.
func (s *Sandbox) stopMCM(ctx context.Context, namespace string) error {
	control, here := s.Control.Client, client.InNamespace(namespace)
	isMCM := client.HasLabels{mcmpod.RoleLabel} // That includes an autoscaler.
	if err := control.DeleteAllOf(ctx, &appsv1.Deployment{}, here); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := errors.Join(control.DeleteAllOf(ctx, &corev1.Pod{}, here, isMCM), control.List(ctx, &pods, here, isMCM))
		return len(pods.Items) == 0, err
	})
}

// remove deletes first, since no controller can put a finalizer back on a deleted object.
func remove(ctx context.Context, c client.Client, object client.Object) error {
	if err := c.Delete(ctx, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
}
