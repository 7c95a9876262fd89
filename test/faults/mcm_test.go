package faults_test

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

const (
	mcmName         = "machine-controller-manager"
	classFinalizer  = "machine.sapcloud.io/machine-controller-manager"
	secretFinalizer = "machine.sapcloud.io/machine-controller"
	// badImage never joins.
	badImage = "bad"
)

// stepMCM lets the first of MCM's controllers that has work take one step, and reports whether one had.
// MCM works only while its pod exists, so a Worker that stops it too early never finishes.
func (r *run) stepMCM() bool {
	steps := []func(){r.tendPod}
	if now := r.now(); find[*corev1.Pod](now, mcmName) != nil {
		steps = append(steps, r.tendFinalizers)
		add := func(of kind, sync func(*mcmmodel.Model, string)) {
			for _, object := range now[of] {
				if object.GetName() != bystander {
					steps = append(steps, func() { r.stepModel(func(m *mcmmodel.Model) { sync(m, object.GetName()) }) })
				}
			}
		}
		add("MachineDeployment", (*mcmmodel.Model).SyncDeployment)
		add("MachineSet", (*mcmmodel.Model).SyncSet)
		add("Machine", (*mcmmodel.Model).StepMachine)
	}
	before := len(r.writes)
	return slices.ContainsFunc(steps, func(step func()) bool {
		step()
		return len(r.writes) > before
	})
}

// tendPod plays Kubernetes' own controllers for MCM's Deployment.
func (r *run) tendPod() {
	deployment, pod := find[*appsv1.Deployment](r.now(), mcmName), find[*corev1.Pod](r.now(), mcmName)
	switch wanted := deployment != nil && *deployment.Spec.Replicas > 0; {
	case !wanted && pod != nil:
		r.must(r.mcm.Delete(r.ctx, copyOf(pod)))
	case wanted && pod == nil:
		pod = &corev1.Pod{ObjectMeta: r.named(mcmName), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}}}
		pod.Labels = copyOf(deployment).Spec.Template.Labels
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "1"
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: mcmName + "-1", UID: "1", Controller: new(true)}}
		r.must(r.mcm.Create(r.ctx, pod))
	case deployment != nil && deployment.Status.ReadyReplicas != *deployment.Spec.Replicas:
		next := copyOf(deployment)
		next.Status.Replicas, next.Status.ReadyReplicas = *next.Spec.Replicas, *next.Spec.Replicas
		r.must(r.mcm.Status().Update(r.ctx, next))
	}
}

// tendFinalizers holds the classes that machines use, and their Secrets. It never lets a Secret go,
// which is MCM at its worst: it does not run any more when the last of them are deleted.
func (r *run) tendFinalizers() {
	edit := func(object client.Object, change func(client.Object, string) bool, finalizer string) {
		if next := copyOf(object); change(next, finalizer) {
			r.must(r.mcm.Update(r.ctx, next))
		}
	}
	for _, class := range all[*machinev1.MachineClass](r.now()) {
		used := slices.ContainsFunc(all[*machinev1.Machine](r.now()), func(m *machinev1.Machine) bool { return m.Spec.Class.Name == class.Name })
		switch deleted := class.DeletionTimestamp != nil; {
		case deleted && !used:
			edit(class, controllerutil.RemoveFinalizer, classFinalizer)
		case used && !deleted:
			edit(class, controllerutil.AddFinalizer, classFinalizer)
			for _, ref := range []*corev1.SecretReference{class.SecretRef, class.CredentialsSecretRef} {
				if secret := find[*corev1.Secret](r.now(), ref.Name); secret != nil && secret.DeletionTimestamp == nil {
					edit(secret, controllerutil.AddFinalizer, secretFinalizer)
				}
			}
		}
	}
}

// stepModel loads the namespace into the model, takes a step there, and writes the difference back.
func (r *run) stepModel(step func(*mcmmodel.Model)) {
	now := r.now()
	before := mcmmodel.Model{
		Now: r.clock.Now().Truncate(time.Second), Version: r.modelVersion, NodePrefix: r.key.Namespace + "-",
		Classes: values[machinev1.MachineClass](now), Deployments: values[machinev1.MachineDeployment](now),
		Sets: values[machinev1.MachineSet](now), Machines: values[machinev1.Machine](now),
		Cloud: func(class *machinev1.MachineClass) mcmmodel.Fate {
			if bytes.Contains(class.ProviderSpec.Raw, []byte(`"`+badImage+`"`)) {
				return mcmmodel.NeverJoins
			}
			if r.soldOut && bytes.Contains(class.ProviderSpec.Raw, []byte(`"small"`)) {
				return mcmmodel.SoldOut
			}
			return mcmmodel.Joins
		},
	}
	before.CutOff = map[string]bool{}
	for _, machine := range before.Machines {
		before.CutOff[machine.Name] = true
	}
	after := before
	if step(&after); after.Version == before.Version {
		return
	}
	r.modelVersion = after.Version
	r.tendNodes(after.Machines)
	store(r, after.Machines)
	store(r, after.Sets)
	store(r, after.Deployments)
}

// setZone cuts the nodes of a zone off, or brings them back.
func (r *run) setZone(zone string, phase machinev1.MachinePhase) {
	r.stepModel(func(m *mcmmodel.Model) {
		for _, machine := range m.Machines {
			if r.vm(r.now(), &machine).Zone == zone {
				m.SetPhase(machine.Name, phase)
			}
		}
	})
}

type pointerTo[T any] interface {
	*T
	client.Object
}

func values[T any, P pointerTo[T]](s state) (list []T) {
	for _, object := range all[P](s) {
		list = append(list, *object)
	}
	return list
}

// store makes the API server's objects of one kind equal to the model's.
func store[T any, P pointerTo[T]](r *run, model []T) {
	for _, have := range all[P](r.now()) {
		want := copyOf(have)
		if i := slices.IndexFunc(model, func(item T) bool { return P(&item).GetName() == have.GetName() }); i >= 0 {
			want = copyOf(P(&model[i]))
		} else {
			want.SetDeletionTimestamp(new(metav1.Now()))
			want.SetFinalizers(nil)
		}
		r.change(have, want)
	}
	for i := range model {
		if want := copyOf(P(&model[i])); r.now().get(kindOf(want), want.GetName()) == nil {
			want.SetUID("")
			want.SetResourceVersion("")
			r.must(r.mcm.Create(r.ctx, want))
		}
	}
}

// change makes the requests that one change in the model takes on an API server.
func (r *run) change(have, want client.Object) {
	part := func(object client.Object, name string) any {
		return reflect.ValueOf(object).Elem().FieldByName(name).Interface()
	}
	if have.GetDeletionTimestamp() == nil && want.GetDeletionTimestamp() != nil {
		r.must(r.mcm.Delete(r.ctx, copyOf(have)))
	}
	for _, name := range []string{"Status", "Spec", "ObjectMeta"} {
		if have = r.now().get(kindOf(want), want.GetName()); have == nil {
			return
		}
		want.SetResourceVersion(have.GetResourceVersion())
		want.SetGeneration(have.GetGeneration())
		want.SetDeletionTimestamp(have.GetDeletionTimestamp())
		want.SetDeletionGracePeriodSeconds(have.GetDeletionGracePeriodSeconds())
		switch {
		case equality.Semantic.DeepEqual(part(have, name), part(want, name)):
		case name == "Status":
			r.must(r.mcm.Status().Update(r.ctx, copyOf(want)))
		default:
			r.must(r.mcm.Update(r.ctx, copyOf(want)))
		}
	}
}
