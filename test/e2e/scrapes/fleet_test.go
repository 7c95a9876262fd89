package scrapes_test

import (
	"context"
	"encoding/json"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	shardLabel = "example.com/shard"
	stageLabel = "example.com/stage"
	mcmName    = "machine-controller-manager"
	// Every Worker has this name, so a query that forgets the namespace merges them.
	workerName = "shop"
)

// fleet is Workers in one sequence, each with the model of MCM.
type fleet struct {
	client client.Client
	models map[string]*mcmmodel.Model
	// joins says whether a VM becomes a Node.
	joins func(sim.ProviderSpec) bool
}

func newFleet(ctx context.Context, c client.Client, stages ...string) *fleet {
	sequence := &v1alpha1.RolloutSequence{ObjectMeta: metav1.ObjectMeta{Name: "os"}}
	for _, stage := range stages {
		selector := v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{stageLabel: v1alpha1.LabelValue(stage)}}
		sequence.Spec.Stages = append(sequence.Spec.Stages, v1alpha1.Stage{Name: stage, NamespaceSelector: selector})
	}
	Expect(c.Create(ctx, sequence)).To(Succeed())
	return &fleet{client: c, models: map[string]*mcmmodel.Model{}, joins: func(sim.ProviderSpec) bool { return true }}
}

func pool(name string, size int32, zones ...string) v1alpha1.Pool {
	return v1alpha1.Pool{Name: name, Zones: zones, Minimum: size, Maximum: size, PoolSettings: v1alpha1.PoolSettings{
		MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1.0"},
	}}
}

func (f *fleet) add(ctx context.Context, namespace, stage, shard string, pools ...v1alpha1.Pool) {
	Expect(f.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{stageLabel: stage}}})).To(Succeed())
	f.showMCM(ctx, namespace)
	Expect(f.client.Create(ctx, &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: workerName, Labels: map[string]string{shardLabel: shard}},
		Spec: v1alpha1.WorkerSpec{
			Type: "sim", ClusterID: namespace, Region: "north", RolloutSequence: "os", Pools: pools,
			MachineController: v1alpha1.MachineController{Mode: v1alpha1.MachineControllerExternal, StuckAfter: new(v1alpha1.Duration("0s"))},
		},
	})).To(Succeed())
	f.models[namespace] = &mcmmodel.Model{Cloud: func(class *machinev1.MachineClass) mcmmodel.Fate {
		var spec sim.ProviderSpec
		Expect(json.Unmarshal(class.ProviderSpec.Raw, &spec)).To(Succeed())
		if f.joins(spec) {
			return mcmmodel.Joins
		}
		return mcmmodel.NeverJoins
	}}
}

func mcmPod() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "mcm"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}},
	}
}

// showMCM gives a namespace the Deployment by which Furrow tells that its MCM runs.
func (f *fleet) showMCM(ctx context.Context, namespace string) {
	pod := mcmPod()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: mcmName}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod,
	}}
	Expect(f.client.Create(ctx, deployment)).To(Succeed())
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	Expect(f.client.Status().Update(ctx, deployment)).To(Succeed())
}

// play lets MCM do all that it can. It fails when a manager writes meanwhile, and the next call goes on from there.
func (f *fleet) play(ctx context.Context) error {
	for namespace, model := range f.models {
		if _, err := model.Play(ctx, f.client, namespace, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// edit gives the first pool of each namespace's Worker an image and a deadline.
func (f *fleet) edit(ctx context.Context, version, deadline string, namespaces ...string) {
	for _, namespace := range namespaces {
		f.patch(ctx, namespace, `[
			{"op": "add", "path": "/spec/pools/0/machineImage/version", "value": "`+version+`"},
			{"op": "add", "path": "/spec/pools/0/progressDeadline", "value": "`+deadline+`"}]`)
	}
}

// freeze stops the MCM of a namespace, gives it a pod to restart, and asks it for a second machine.
func (f *fleet) freeze(ctx context.Context, namespace string) {
	delete(f.models, namespace)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "mcm", Labels: mcmPod().Labels}, Spec: mcmPod().Spec}
	// Furrow restarts only the pods of the Deployment's own ReplicaSets.
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "a"
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: mcmName + "-a", UID: "a", Controller: new(true)}}
	Expect(f.client.Create(ctx, pod)).To(Succeed())
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	Expect(f.client.Status().Update(ctx, pod)).To(Succeed())
	f.patch(ctx, namespace, `[
		{"op": "add", "path": "/spec/machineController/stuckAfter", "value": "1s"},
		{"op": "add", "path": "/spec/pools/0/minimum", "value": 2},
		{"op": "add", "path": "/spec/pools/0/maximum", "value": 2}]`)
}

func (f *fleet) patch(ctx context.Context, namespace, patch string) {
	worker := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: workerName}}
	Expect(f.client.Patch(ctx, worker, client.RawPatch(types.JSONPatchType, []byte(patch)))).To(Succeed())
}
