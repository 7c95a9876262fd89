package mcm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

const annotationTemplate = "furrow.dev/template-digest"

// Installation is MCM's objects as they were found. A missing one is nil.
type Installation struct {
	Deployment *appsv1.Deployment
	account    *corev1.ServiceAccount
	role       *rbacv1.Role
	binding    *rbacv1.RoleBinding
}

// Observe reads MCM's objects. Of an External one, that is the Deployment alone.
func Observe(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (found Installation, err error) {
	found.Deployment, err = get[appsv1.Deployment](ctx, reader, worker, worker.Spec.MachineController.DeploymentName)
	if err != nil || worker.Spec.MachineController.Mode != v1alpha1.MachineControllerManaged {
		return found, err
	}
	if found.account, err = get[corev1.ServiceAccount](ctx, reader, worker, accountName(worker)); err != nil {
		return found, err
	}
	if found.role, err = get[rbacv1.Role](ctx, reader, worker, accountName(worker)); err != nil {
		return found, err
	}
	found.binding, err = get[rbacv1.RoleBinding](ctx, reader, worker, accountName(worker))
	return found, err
}

type pointerTo[T any] interface {
	*T
	client.Object
}

func get[T any, P pointerTo[T]](ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, name string) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, client.ObjectKey{Namespace: worker.Namespace, Name: name}, object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading MCM's %T: %w", object, err)
	}
	return object, nil
}

type named struct {
	kind string
	client.Object
}

// objects lists what exists, the Deployment first.
func (i Installation) objects() (objects []named) {
	if i.Deployment != nil {
		objects = append(objects, named{"Deployment", i.Deployment})
	}
	if i.binding != nil {
		objects = append(objects, named{"RoleBinding", i.binding})
	}
	if i.role != nil {
		objects = append(objects, named{"Role", i.role})
	}
	if i.account != nil {
		objects = append(objects, named{"ServiceAccount", i.account})
	}
	return objects
}

// Strangers names the objects of a Managed MCM that an earlier Worker left, and those that no Worker made.
func (i Installation) Strangers(worker *v1alpha1.Worker) (left, foreign []string) {
	for _, object := range i.objects() {
		_, marked := object.GetAnnotations()[v1alpha1.AnnotationOwnerUID]
		switch name := object.kind + " " + object.GetName(); {
		case worker.Spec.MachineController.Mode != v1alpha1.MachineControllerManaged || world.Owns(worker, object):
		case marked:
			left = append(left, name)
		default:
			foreign = append(foreign, name)
		}
	}
	return left, foreign
}

// Replicas returns how many pods the Deployment asks for.
func (i Installation) Replicas() int32 {
	if i.Deployment == nil {
		return 0
	}
	return ptr.Deref(i.Deployment.Spec.Replicas, 1)
}

// Running reports whether MCM has a ready pod.
func (i Installation) Running() bool {
	return i.Replicas() > 0 && i.Deployment.Status.ReadyReplicas > 0
}

// Install returns the writes that make a Managed MCM what it should be.
func (i Installation) Install(worker *v1alpha1.Worker, backend providers.Driver, settings Settings, kubeconfigDigest string, on bool) ([]effect.Write, error) {
	template, err := podTemplate(worker, backend, settings, kubeconfigDigest)
	if err != nil {
		return nil, err
	}
	name := accountName(worker)
	return slices.Concat(
		ensure(worker, name, i.account, func(a *corev1.ServiceAccount) { world.Claim(worker, &a.ObjectMeta) }),
		ensure(worker, name, i.role, func(r *rbacv1.Role) {
			world.Claim(worker, &r.ObjectMeta)
			r.Rules = rules()
		}),
		ensure(worker, name, i.binding, func(b *rbacv1.RoleBinding) {
			world.Claim(worker, &b.ObjectMeta)
			b.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
			b.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: worker.Namespace, Name: name}}
		}),
		ensure(worker, worker.Spec.MachineController.DeploymentName, i.Deployment, func(d *appsv1.Deployment) {
			renderDeployment(d, worker, template)
			d.Spec.Replicas = new(int32(0))
			if on {
				*d.Spec.Replicas = 1
			}
		}),
	), nil
}

// Stop returns the write that scales the Worker's own MCM to zero, whatever else is amiss.
func (i Installation) Stop(worker *v1alpha1.Worker) []effect.Write {
	if i.Deployment == nil || !world.Owns(worker, i.Deployment) {
		return nil
	}
	return ensure(worker, i.Deployment.Name, i.Deployment, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
}

// Uninstall returns the writes that remove the Worker's own MCM.
func (i Installation) Uninstall(worker *v1alpha1.Worker) (writes []effect.Write) {
	for _, object := range i.objects() {
		if world.Owns(worker, object) && object.GetDeletionTimestamp() == nil {
			writes = append(writes, effect.Write{Before: object.Object, Routine: true})
		}
	}
	return writes
}

func ensure[T any, P pointerTo[T]](worker *v1alpha1.Worker, name string, have P, render func(P)) []effect.Write {
	if have == nil {
		want := P(new(T))
		want.SetNamespace(worker.Namespace)
		want.SetName(name)
		render(want)
		return []effect.Write{{After: want}}
	}
	want, _ := have.DeepCopyObject().(P)
	if render(want); equality.Semantic.DeepEqual(have, want) {
		return nil
	}
	return []effect.Write{{Before: have, After: want}}
}

func digestOf(template corev1.PodTemplateSpec) string {
	encoded, _ := json.Marshal(template) // An API type always encodes.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// covers reports whether a pod has all that we set, and no flag that we do not.
func covers(have, want *corev1.PodSpec) bool {
	if !equality.Semantic.DeepDerivative(want, have) {
		return false
	}
	for i := range want.Containers {
		if len(have.Containers[i].Args) != len(want.Containers[i].Args) {
			return false
		}
	}
	return true
}

// Pods returns the live pods that the Deployment would replace, terminating ones included.
func (i Installation) Pods(ctx context.Context, reader client.Reader) ([]corev1.Pod, error) {
	pods, err := mcmpods.Live(ctx, reader, i.Deployment)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !mcmpods.Controls(i.Deployment, &pod) }), err
}
