package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// This file plays those who act beside the Worker's owner: the owner of a workload, an autoscaler and the cloud.

const (
	// workloadSuffix turns a Worker's namespace into that of its workload.
	workloadSuffix = "-apps"
	workloadName   = "web"
	replicas       = 2
	// addedAnnotation is the autoscaler's own count of what it has added to a group.
	addedAnnotation = "example.com/added"
	// warning is how long before it takes a VM the cloud says so.
	warning = 2 * time.Minute
)

func (u *user) workloadMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: u.namespace + workloadSuffix, Name: workloadName}
}

// workload returns a Deployment that runs on the Worker's nodes, with a budget of one pod.
func (u *user) workload() []client.Object {
	labels := map[string]string{"app": workloadName}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	return []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: u.workloadMeta().Namespace}},
		&policyv1.PodDisruptionBudget{ObjectMeta: u.workloadMeta(), Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))}},
		&appsv1.Deployment{ObjectMeta: u.workloadMeta(), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: selector,
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				NodeSelector: map[string]string{v1alpha1.LabelWorker: u.namespace},
				Containers:   []corev1.Container{{Name: workloadName, Image: workloadName}},
			}},
		}},
	}
}

func (u *user) allowEvictions(ctx context.Context, count int) error {
	u.edited("PodDisruptionBudget", fmt.Sprint("maxUnavailable ", count))
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"maxUnavailable":%d}}`, count))
	return persist(ctx, func() error {
		return u.client().Patch(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: u.workloadMeta()}, patch)
	})
}

// shutBudget lets a roll meet a budget that allows nothing, for longer than the drain's timeout.
func (u *user) shutBudget(ctx context.Context) error {
	if err := u.allowEvictions(ctx, 0); err != nil {
		return err
	}
	if err := u.newImage(ctx); err != nil {
		return err
	}
	sleep(ctx, 2*drainTimeout+seconds(u.dice, 10, 30))
	return u.allowEvictions(ctx, 1)
}

// interrupt gives notice for a Spot machine, if there is one.
func (u *user) interrupt(ctx context.Context) error {
	var names []string
	u.judge.ask(u.namespace, func(s *site) bool {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(s.machines)), func(name string) bool {
			m := s.machines[name]
			return !m.ready() || m.interrupted() || m.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelCapacityType] != string(v1alpha1.CapacitySpot)
		})
		return true
	})
	pick := u.dice.Int()
	if len(names) == 0 {
		return nil
	}
	name := names[pick%len(names)]
	u.edited("interruption", name)
	return u.annotate(ctx, &machinev1.Machine{ObjectMeta: u.named(name)}, v1alpha1.AnnotationNoticeInterruption, time.Now().Add(warning).UTC().Format(time.RFC3339))
}

// autoscale adds a machine to a zone of the autoscaled pool, or takes back the one that it has added.
func (u *user) autoscale(ctx context.Context) error {
	zone := autoscaledZones[u.dice.IntN(len(autoscaledZones))]
	if wanted(&u.spec, autoscaledPool) == nil {
		return nil
	}
	return u.scaleZone(ctx, zone, 1-u.added[zone])
}

// scaleBack comes before an edit that empties the pool. Whether what was added outlasts a short absence depends on timing.
func (u *user) scaleBack(ctx context.Context) error {
	for _, zone := range autoscaledZones {
		if err := u.scaleZone(ctx, zone, 0); err != nil {
			return err
		}
	}
	return nil
}

// scaleZone writes as an autoscaler does: one more or fewer than the replicas that it has just read.
func (u *user) scaleZone(ctx context.Context, zone string, added int32) error {
	by := added - u.added[zone]
	if by == 0 {
		return nil
	}
	u.edited("autoscaler", fmt.Sprintf("%s by %d", zone, by))
	u.added[zone] = added
	count := strconv.Itoa(int(added))
	return persist(ctx, func() error {
		var groups machinev1.MachineDeploymentList
		err := u.client().List(ctx, &groups, client.InNamespace(u.namespace), client.MatchingLabels{v1alpha1.LabelPool: autoscaledPool, v1alpha1.LabelZone: zone})
		if err != nil {
			return err
		}
		// An empty group has yet to get its minimum from Furrow.
		if len(groups.Items) != 1 || groups.Items[0].Spec.Replicas == 0 {
			return fmt.Errorf("pool %s has no machines to scale in %s", autoscaledPool, zone)
		}
		md := &groups.Items[0]
		if md.Annotations[addedAnnotation] == count {
			return nil // An earlier try was stored, and its reply was lost.
		}
		md.Spec.Replicas += by
		metav1.SetMetaDataAnnotation(&md.ObjectMeta, addedAnnotation, count)
		return u.client().Update(ctx, md)
	})
}
