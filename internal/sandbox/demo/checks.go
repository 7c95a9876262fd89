package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// The sample's place.
const namespace, workerName = "default", "shop"

func (s *stage) check(holds bool, format string, args ...any) {
	if !holds {
		s.step(func() error { return fmt.Errorf("a check failed: "+format, args...) })
	}
}

// await returns the pool's status once it is of the current generation and fits.
func (s *stage) await(ctx context.Context, fits func(v1alpha1.PoolStatus) bool) (pool v1alpha1.PoolStatus) {
	s.step(func() error {
		return wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			var worker v1alpha1.Worker
			err := s.Control.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: workerName}, &worker)
			if err != nil || worker.Status.ObservedGeneration != worker.Generation || len(worker.Status.Pools) == 0 {
				return false, err
			}
			pool = worker.Status.Pools[0]
			return fits(pool), nil
		})
	})
	return pool
}

// checkCloud asks the cloud and the Nodes, not Furrow, and returns the VMs' names.
func (s *stage) checkCloud(ctx context.Context, perZone int, image string) (names []string) {
	var vms []cloud.VM
	s.step(func() (err error) {
		vms, err = cloud.ListVMs(ctx, s.Control.Client, client.MatchingLabels{cloud.NamespaceLabel: namespace})
		return err
	})
	zones := map[string]int{}
	for _, vm := range vms {
		names = append(names, vm.Name)
		zones[vm.Zone]++
		var node corev1.Node
		s.step(func() error { return s.Target.Client.Get(ctx, client.ObjectKey{Name: vm.Name}, &node) })
		s.check(vm.ImageVersion == image, "VM %s has image %s, not %s", vm.Name, vm.ImageVersion, image)
		s.check(slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}), "node %s is not Ready", vm.Name)
	}
	s.check(maps.Equal(zones, map[string]int{"north-a": perZone, "north-b": perZone, "north-c": perZone}), "the zones have %v VMs, not %d each", zones, perZone)
	return names
}

func (s *stage) mcmPod(ctx context.Context) string {
	var pods corev1.PodList
	s.step(func() error {
		return s.Control.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{mcmpod.RoleLabel: mcmpod.RoleValue})
	})
	live := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if s.check(len(live) == 1, "MCM has %d pods", len(live)); s.err != nil {
		return ""
	}
	return live[0].Name
}

func (s *stage) restarts(ctx context.Context) (count int32) {
	var events corev1.EventList
	s.step(func() error {
		return s.Control.Client.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"reason": "MachineControllerRestarted"})
	})
	for _, event := range events.Items {
		count += event.Count
	}
	return count
}

// watchMachines sees every change of a Machine until the result is called, which returns the extremes.
func (s *stage) watchMachines(ctx context.Context) func() (most, fewestReady int) {
	var list machinev1.MachineList
	events := watch.NewEmptyWatch()
	s.step(func() error { return s.Control.Client.List(ctx, &list, client.InNamespace(namespace)) })
	s.step(func() error {
		started, err := s.Control.Client.Watch(ctx, &machinev1.MachineList{}, &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
		if err == nil {
			events = started
		}
		return err
	})
	seen := census{all: map[string]bool{}, ready: map[string]bool{}}
	for i := range list.Items {
		seen.note(&list.Items[i], false)
	}
	seen.fewestReady = len(seen.ready)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for event := range events.ResultChan() {
			if machine, ok := event.Object.(*machinev1.Machine); ok {
				seen.note(machine, event.Type == watch.Deleted)
			}
		}
	}()
	return func() (int, int) {
		select {
		case <-ended:
			s.step(func() error { return errors.New("the watch on the machines ended early") })
		default:
		}
		events.Stop()
		<-ended
		return seen.most, seen.fewestReady
	}
}

type census struct {
	all, ready        map[string]bool
	most, fewestReady int
}

func (c *census) note(machine *machinev1.Machine, gone bool) {
	delete(c.all, machine.Name)
	delete(c.ready, machine.Name)
	if !gone {
		c.all[machine.Name] = true
	}
	if !gone && machine.DeletionTimestamp == nil && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning {
		c.ready[machine.Name] = true
	}
	c.most, c.fewestReady = max(c.most, len(c.all)), min(c.fewestReady, len(c.ready))
}
