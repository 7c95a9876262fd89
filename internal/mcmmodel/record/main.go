// Command record plays the model's scripts on the real MCM in a sandbox, and
// prints the trace that the model is tested against. `make record-trace` runs it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// rest is longer than any silence of MCM while it still has work, but for a deletion.
const rest = 20 * time.Second

type recorder struct {
	client client.WithWatch

	mu       sync.Mutex
	machines map[string]machinev1.Machine
	traces   map[string]*mcmmodel.Trace
	changed  map[string]time.Time
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	box, err := framework.Start(ctx, sandbox.Options{NoGuard: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	r := &recorder{client: box.Control.Client, machines: map[string]machinev1.Machine{}, traces: map[string]*mcmmodel.Trace{}, changed: map[string]time.Time{}}
	events, err := r.client.Watch(ctx, &machinev1.MachineList{})
	if err != nil {
		return err
	}
	go r.follow(events)
	if err := r.prepare(ctx); err != nil {
		return err
	}
	var scripts errgroup.Group
	for name, steps := range mcmmodel.Scripts {
		scripts.Go(func() error { return r.play(ctx, name, steps) })
	}
	if err := scripts.Wait(); err != nil {
		return err
	}
	content, err := yaml.Marshal(r.traces)
	if err == nil {
		_, err = fmt.Fprintf(os.Stdout, "# Recorded from the real MCM by `make record-trace`.\n%s", content)
	}
	return err
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

// prepare has a Worker without pools run MCM. The scripts' objects are foreign to it.
func (r *recorder) prepare(ctx context.Context) error {
	objects := []client.Object{
		&corev1.ConfigMap{ObjectMeta: named(cloud.SettingsName), Data: map[string]string{"neverJoin": "bad"}},
		&corev1.Secret{ObjectMeta: named("user-data"), StringData: map[string]string{"userData": "none"}},
		&v1alpha1.Worker{ObjectMeta: named("host"), Spec: v1alpha1.WorkerSpec{
			Type: sim.Provider, ClusterID: "trace", Region: "north", KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret},
		}},
	}
	for _, class := range []string{"a", "b", "bad"} {
		spec, err := json.Marshal(sim.ProviderSpec{
			Region: "north", Zone: "north-a", MachineType: "small", Image: v1alpha1.MachineImage{Name: "linux", Version: class},
			Tags: map[string]string{sim.ClusterTagPrefix + "trace": "1", sim.RoleTagPrefix + "node": "1"},
		})
		if err != nil {
			return err
		}
		objects = append(objects, &machinev1.MachineClass{
			ObjectMeta: named(class), Provider: sim.Provider, ProviderSpec: runtime.RawExtension{Raw: spec},
			SecretRef: &corev1.SecretReference{Namespace: metav1.NamespaceDefault, Name: "user-data"},
			NodeTemplate: &machinev1.NodeTemplate{
				Capacity: corev1.ResourceList{"cpu": {}, "gpu": {}, "memory": {}}, InstanceType: "small", Region: "north", Zone: "north-a",
			},
		})
	}
	for _, object := range objects {
		if err := r.client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) follow(events watch.Interface) {
	for event := range events.ResultChan() {
		machine, ok := event.Object.(*machinev1.Machine)
		if !ok {
			continue
		}
		md := machine.Labels["name"]
		r.mu.Lock()
		if r.machines[machine.Name], r.changed[md] = *machine, time.Now(); event.Type == watch.Deleted {
			delete(r.machines, machine.Name)
		}
		if trace := r.traces[md]; trace != nil {
			trace.Note(md, slices.Collect(maps.Values(r.machines)))
		}
		r.mu.Unlock()
	}
}

func (r *recorder) play(ctx context.Context, name string, steps []mcmmodel.Step) error {
	md := &machinev1.MachineDeployment{ObjectMeta: named(name)}
	for i, step := range steps {
		patch := client.MergeFrom(md.DeepCopy())
		step.Apply(md)
		var err error
		if i == 0 {
			err = r.client.Create(ctx, md)
		} else {
			err = r.client.Patch(ctx, md, patch)
		}
		if err == nil && step.Seed {
			err = r.client.Create(ctx, mcmmodel.SeedSet(md))
		}
		if err == nil {
			err = r.awaitRest(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("script %s, step %d: %w", name, i, err)
		}
		if i == 0 {
			r.mu.Lock()
			r.traces[name] = &mcmmodel.Trace{}
			r.traces[name].Note(name, slices.Collect(maps.Values(r.machines)))
			r.mu.Unlock()
		}
	}
	return nil
}

func (r *recorder) awaitRest(ctx context.Context, md string) error {
	began := time.Now()
	return wait.PollUntilContextTimeout(ctx, time.Second, 10*time.Minute, false, func(context.Context) (bool, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		busy := slices.ContainsFunc(slices.Collect(maps.Values(r.machines)), func(m machinev1.Machine) bool {
			starting := m.Status.CurrentStatus.Phase != machinev1.MachineRunning && m.Spec.Class.Name != "bad"
			return m.Labels["name"] == md && (m.DeletionTimestamp != nil || starting)
		})
		return !busy && r.changed[md].After(began) && time.Since(r.changed[md]) > rest, nil
	})
}
