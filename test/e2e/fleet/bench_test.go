package fleet_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	benchWorkers  = 1000
	benchMachines = 50
	handovers     = 30
)

// timeline holds when the benchmark's watches first saw each thing.
type timeline struct {
	mu sync.Mutex
	// freed are the ends of rolls, and taken the writes that give an MD a new class.
	freed, taken            []time.Time
	halted, closed, stopped time.Time
	statusBytes             int
}

func (t *timeline) note(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func once(at *time.Time, holds bool) {
	if holds && at.IsZero() {
		*at = time.Now()
	}
}

func (f *fleet) watchTimeline() *timeline {
	t, rolling, classes := &timeline{}, map[string]bool{}, map[string]bool{}
	var (
		workers     v1alpha1.WorkerList
		deployments machinev1.MachineDeploymentList
		sequences   v1alpha1.RolloutSequenceList
	)
	for _, list := range []client.ObjectList{&workers, &deployments, &sequences} {
		f.Expect(f.Client.List(f.ctx, list)).To(Succeed())
	}
	for _, md := range deployments.Items {
		classes[md.Spec.Template.Spec.Class.Name] = true
	}
	f.beside(func() {
		follow(f.ctx, f, f.Client, &workers, func(_ watch.EventType, w *v1alpha1.Worker) {
			state := w.Status.Pools[0].Sequence.State
			t.note(func() {
				if rolling[w.Name] && state == v1alpha1.SequenceSettled {
					t.freed = append(t.freed, time.Now())
				}
				once(&t.halted, state == v1alpha1.SequenceHalted)
				once(&t.stopped, rolling[w.Name] && state == v1alpha1.SequenceWaiting)
				rolling[w.Name] = state == v1alpha1.SequenceRolling
			})
		})
	})
	f.beside(func() {
		follow(f.ctx, f, f.Client, &deployments, func(_ watch.EventType, md *machinev1.MachineDeployment) {
			if class := md.Spec.Template.Spec.Class.Name; !classes[class] {
				classes[class] = true
				t.note(func() { t.taken = append(t.taken, time.Now()) })
			}
		})
	})
	f.beside(func() {
		follow(f.ctx, f, f.Client, &sequences, func(_ watch.EventType, sequence *v1alpha1.RolloutSequence) {
			encoded, _ := json.Marshal(sequence.Status) // It has just been decoded.
			t.note(func() {
				t.statusBytes = max(t.statusBytes, len(encoded))
				once(&t.closed, slices.ContainsFunc(sequence.Status.Software, func(software v1alpha1.SoftwareStatus) bool { return software.Halt != nil }))
			})
		})
	})
	return t
}

// BenchmarkFleet gives 1,000 Workers of one sequence an image, two at a time, and then lists 50,000 Machines.
func BenchmarkFleet(b *testing.B) {
	f, stop := startFleet(NewWithT(b), b.TempDir(), func() {})
	defer stop()
	sequence := newSequence("bench", "only")
	sequence.Spec.Paused, sequence.Spec.Stages[0].MaxConcurrent = true, new(intstr.FromInt32(2))
	f.Expect(f.Client.Create(f.ctx, sequence)).To(Succeed())
	all := f.add("bench", "only", benchWorkers, "a")
	f.awaitReady(all...)
	f.give("2.0", all...)
	f.await(waitFor("is paused"), all...)

	// The first rolls end one at a time, a second apart. The two after them never do.
	t, allowed := f.watchTimeline(), sync.Map{}
	f.setBoots(func(namespace, version string) bool {
		_, joins := allowed.Load(namespace)
		return joins || version == "1.0"
	})
	f.Expect(f.furrow("resume", "sequence/bench")).Error().NotTo(HaveOccurred())
	longest := func() (name string) {
		f.Eventually(func() bool {
			name, _, _ = strings.Cut(f.sequence("bench").Status.Stages[0].LongestTurn, "/")
			_, done := allowed.Load(name)
			return name != "" && !done
		}, patience, 200*time.Millisecond).Should(BeTrue())
		return name
	}
	for range handovers {
		allowed.Store(longest(), true)
		time.Sleep(time.Second)
	}
	f.halt(longest())
	f.Eventually(func() (seen bool) {
		t.note(func() { seen = !t.stopped.IsZero() && !t.closed.IsZero() })
		return seen
	}, patience).Should(BeTrue())
	t.note(func() {
		var waits []time.Duration
		for i, freed := range t.freed {
			waits = append(waits, t.taken[i+2].Sub(freed))
		}
		slices.Sort(waits)
		b.ReportMetric(float64(waits[len(waits)/2].Milliseconds()), "ms/turn-median")
		b.ReportMetric(float64(waits[len(waits)-1].Milliseconds()), "ms/turn-worst")
		b.ReportMetric(float64(t.closed.Sub(t.halted).Milliseconds()), "ms/halt-to-closed")
		b.ReportMetric(float64(t.stopped.Sub(t.halted).Milliseconds()), "ms/halt-to-stopped")
		b.ReportMetric(float64(t.statusBytes)/1024, "KiB/status")
	})
	f.benchNodes(b, all)
}

// benchNodes fills the namespaces with Machines that nothing acts on any more.
func (f *fleet) benchNodes(b *testing.B, all []string) {
	f.freeze()
	f.each(all, func(_ int, name string) error {
		var machines machinev1.MachineList
		err := f.Client.List(f.ctx, &machines, client.InNamespace(name))
		for i := len(machines.Items); i < benchMachines && err == nil; i++ {
			first := machines.Items[0].DeepCopy()
			first.ObjectMeta = metav1.ObjectMeta{Namespace: name, Name: fmt.Sprint(first.Name, "-", i), Labels: first.Labels, OwnerReferences: first.OwnerReferences}
			err = f.Client.Create(f.ctx, first)
		}
		return err
	})
	for _, output := range []string{"wide", "json", "yaml"} {
		began, cmd := time.Now(), command(f.ctx, f.path("admin"), "nodes", "-A", "-o", output)
		printed, err := cmd.StdoutPipe()
		f.Expect(err).NotTo(HaveOccurred())
		f.Expect(cmd.Start()).To(Succeed())
		// The program waits for its reader, so its peak can be read while it lives. The kernel's figure for a child that has ended includes its parent's.
		var text []byte
		var peak int
		for chunk := make([]byte, 1<<20); err == nil; {
			var count int
			count, err = io.ReadFull(printed, chunk)
			text, peak = append(text, chunk[:count]...), max(peak, peakKiB(cmd.Process.Pid))
		}
		f.Expect(cmd.Wait()).To(Succeed())
		f.Expect(strings.Count(string(text), "small")).To(Equal(benchWorkers * benchMachines))
		f.Expect(peak).NotTo(BeZero(), "the benchmark needs Linux")
		b.ReportMetric(float64(peak)/1024, "MiB/nodes-"+output)
		b.ReportMetric(time.Since(began).Seconds(), "s/nodes-"+output)
	}
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// peakKiB returns zero for a process that has ended.
func peakKiB(pid int) (peak int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := highWater.FindSubmatch(status); found != nil {
		peak, _ = strconv.Atoi(string(found[1])) // It matched digits.
	}
	return peak
}
