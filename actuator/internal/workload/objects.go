// Package workload keeps a Deployment that Furrow runs beside a Worker, with its account and rights: MCM, or the autoscaler.
package workload

import (
	"context"
	"fmt"
	"reflect"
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
)

// Objects are a workload's as they were found. A missing one is nil.
type Objects struct {
	Deployment *appsv1.Deployment
	account    *corev1.ServiceAccount
	role       *rbacv1.Role
	binding    *rbacv1.RoleBinding
}

// Spec is what a workload should be. The account, its Role and their binding share a name.
type Spec struct {
	DeploymentName, AccountName string
	Rules                       []rbacv1.PolicyRule
	Selector                    map[string]string
	Template                    corev1.PodTemplateSpec
	Runs                        bool
}

// Observe reads a workload's objects. With an empty account name, that is the Deployment alone.
func Observe(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, deploymentName, accountName string) (found Objects, err error) {
	if found.Deployment, err = Get[appsv1.Deployment](ctx, reader, worker, deploymentName); err != nil || accountName == "" {
		return found, err
	}
	if found.account, err = Get[corev1.ServiceAccount](ctx, reader, worker, accountName); err != nil {
		return found, err
	}
	if found.role, err = Get[rbacv1.Role](ctx, reader, worker, accountName); err != nil {
		return found, err
	}
	found.binding, err = Get[rbacv1.RoleBinding](ctx, reader, worker, accountName)
	return found, err
}

type pointerTo[T any] interface {
	*T
	client.Object
}

// Get returns an object of the Worker's namespace, or nil if there is none.
func Get[T any, P pointerTo[T]](ctx context.Context, reader client.Reader, worker *v1alpha1.Worker, name string) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, client.ObjectKey{Namespace: worker.Namespace, Name: name}, object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", reflect.TypeFor[T]().Name(), name, err)
	}
	return object, nil
}

type named struct {
	kind string
	client.Object
}

// objects lists what exists, the Deployment first.
func (o Objects) objects() (objects []named) {
	if o.Deployment != nil {
		objects = append(objects, named{"Deployment", o.Deployment})
	}
	if o.binding != nil {
		objects = append(objects, named{"RoleBinding", o.binding})
	}
	if o.role != nil {
		objects = append(objects, named{"Role", o.role})
	}
	if o.account != nil {
		objects = append(objects, named{"ServiceAccount", o.account})
	}
	return objects
}

// Strangers names the objects that an earlier Worker left, and those that no Worker made.
func (o Objects) Strangers(worker *v1alpha1.Worker) (left, foreign []string) {
	for _, object := range o.objects() {
		_, marked := object.GetAnnotations()[v1alpha1.AnnotationOwnerUID]
		switch name := object.kind + " " + object.GetName(); {
		case world.Owns(worker, object):
		case marked:
			left = append(left, name)
		default:
			foreign = append(foreign, name)
		}
	}
	return left, foreign
}

// Replicas returns how many pods the Deployment asks for.
func (o Objects) Replicas() int32 {
	if o.Deployment == nil {
		return 0
	}
	return ptr.Deref(o.Deployment.Spec.Replicas, 1)
}

// Running reports whether the Deployment has a ready pod.
func (o Objects) Running() bool {
	return o.Replicas() > 0 && o.Deployment.Status.ReadyReplicas > 0
}

// Install returns the writes that make the workload what it should be.
func (o Objects) Install(worker *v1alpha1.Worker, spec Spec) []effect.Write {
	name := spec.AccountName
	return slices.Concat(
		ensure(worker, name, o.account, func(a *corev1.ServiceAccount) { world.Claim(worker, &a.ObjectMeta) }),
		ensure(worker, name, o.role, func(r *rbacv1.Role) {
			world.Claim(worker, &r.ObjectMeta)
			r.Rules = spec.Rules
		}),
		ensure(worker, name, o.binding, func(b *rbacv1.RoleBinding) {
			world.Claim(worker, &b.ObjectMeta)
			b.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
			b.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: worker.Namespace, Name: name}}
		}),
		ensure(worker, spec.DeploymentName, o.Deployment, func(d *appsv1.Deployment) {
			renderDeployment(d, worker, spec.Selector, spec.Template)
			d.Spec.Replicas = new(int32(0))
			if spec.Runs {
				*d.Spec.Replicas = 1
			}
		}),
	)
}

// Stop returns the write that scales the Worker's own Deployment to zero, whatever else is amiss.
func (o Objects) Stop(worker *v1alpha1.Worker) []effect.Write {
	if o.Deployment == nil || !world.Owns(worker, o.Deployment) {
		return nil
	}
	return ensure(worker, o.Deployment.Name, o.Deployment, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
}

// Uninstall returns the writes that remove the Worker's own objects.
func (o Objects) Uninstall(worker *v1alpha1.Worker) (writes []effect.Write) {
	for _, object := range o.objects() {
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

// Pods returns the live pods that the Deployment would replace, terminating ones included.
func (o Objects) Pods(ctx context.Context, reader client.Reader) ([]corev1.Pod, error) {
	pods, err := mcmpods.Live(ctx, reader, o.Deployment)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !mcmpods.Controls(o.Deployment, &pod) }), err
}
