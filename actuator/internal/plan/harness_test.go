package plan_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/sequence"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestPlan(t *testing.T) {
	// Every pass leaves garbage and little else, so the default would collect all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	RegisterFailHandler(Fail)
	RunSpecs(t, "Planner")
}

// badImage never joins.
const badImage = "bad"

// cluster runs the planner against the model of MCM.
type cluster struct {
	Gomega
	*mcmmodel.Model
	worker *v1alpha1.Worker
	// plan is the last one made, and events all that were recorded.
	plan   *plan.Plan
	events []effect.Event

	// soldOut holds "type/zone" and "type/*".
	soldOut map[string]bool
	// neverJoin is a further image that does not join.
	neverJoin string
	// synced is the model's version when MCM's manager last had nothing to do, and caughtUp when nothing had.
	synced, caughtUp int
	// server, kubelet, node and unready are what the target answers. With unreachable set it does not.
	server, kubelet string
	node            func(name string, node *target.Node)
	unready         []string
	unreachable     string
	view            target.View
	// lasting, if set, is a target whose Nodes keep what is done to them.
	lasting *fakeTarget

	// sequence is what was read of the Worker's RolloutSequence.
	sequence sequence.View

	// watch is called after every change, and planned after every plan.
	watch, planned func()
}

func newPool(name string, size int32, zones ...string) v1alpha1.Pool {
	return v1alpha1.Pool{Name: name, Zones: zones, Minimum: size, Maximum: size, PoolSettings: v1alpha1.PoolSettings{
		MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1"},
	}}
}

func withBudget(pool v1alpha1.Pool, surge, unavailable int32) v1alpha1.Pool {
	pool.MaxSurge, pool.MaxUnavailable = new(intstr.FromInt32(surge)), new(intstr.FromInt32(unavailable))
	return pool
}

func newCluster(g Gomega, pools ...v1alpha1.Pool) *cluster {
	c := &cluster{
		Gomega: g, Model: &mcmmodel.Model{Now: time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)},
		soldOut: map[string]bool{}, server: "v1.34.3", watch: func() {}, planned: func() {},
		worker: &v1alpha1.Worker{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", UID: "0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11"},
			Spec: v1alpha1.WorkerSpec{
				Type: "sim", ClusterID: "shop", Region: "north", KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: "kubeconfig"}, Pools: pools,
			},
		},
	}
	c.Cloud = func(class *machinev1.MachineClass) mcmmodel.Fate {
		switch spec := c.specOf(class); {
		case c.soldOut[spec.MachineType+"/"+spec.Zone], c.soldOut[spec.MachineType+"/*"]:
			return mcmmodel.SoldOut
		case spec.Image.Version == badImage, spec.Image.Version == c.neverJoin:
			return mcmmodel.NeverJoins
		default:
			return mcmmodel.Joins
		}
	}
	return c
}

// settled returns a cluster whose pools are in place.
func settled(pools ...v1alpha1.Pool) *cluster {
	GinkgoHelper()
	c := newCluster(Default, pools...)
	c.finish()
	c.events = nil
	return c
}

func raw(document string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(document)} }

var specs = map[string]sim.ProviderSpec{}

func (c *cluster) specOf(class *machinev1.MachineClass) sim.ProviderSpec {
	spec, known := specs[string(class.ProviderSpec.Raw)]
	if !known {
		c.Expect(json.Unmarshal(class.ProviderSpec.Raw, &spec)).To(Succeed())
		specs[string(class.ProviderSpec.Raw)] = spec
	}
	return spec
}

// vm returns what a machine's class describes.
func (c *cluster) vm(machine machinev1.Machine) sim.ProviderSpec {
	i := slices.IndexFunc(c.Classes, func(class machinev1.MachineClass) bool { return class.Name == machine.Spec.Class.Name })
	c.require(i >= 0, "machine %s has lost its class", machine.Name)
	return c.specOf(&c.Classes[i])
}

func (c *cluster) pool() *v1alpha1.Pool { return &c.worker.Spec.Pools[0] }

func (c *cluster) snapshot() world.Objects {
	return world.Objects{Classes: c.Classes, Deployments: c.Deployments, Sets: c.Sets, Machines: c.Machines}
}

func (c *cluster) input(seen world.Objects) plan.Input {
	c.worker.Default()
	return plan.Input{Worker: c.worker, Backend: sim.Backend{}, World: world.Link(c.worker, seen), Target: c.view, Sequence: c.sequence, Now: c.Now}
}

// apply makes at most limit of a plan's writes, as a manager that then crashes.
func (c *cluster) apply(made *plan.Plan, limit int) {
	c.plan = made
	c.planned()
	failed := false
	run := func(writes []effect.Write) {
		for _, write := range writes {
			if limit--; limit < 0 || c.Write(write.Before, write.After) != nil {
				failed = true
				return
			}
			c.events = append(c.events, write.Events...)
			c.watch()
		}
	}
	for _, pool := range made.Pools {
		run(pool.Writes)
	}
	if !failed {
		run(made.Cleanup)
	}
	c.answer(made.Query)
}

// pass makes one whole pass on fresh reads.
func (c *cluster) pass() { c.apply(plan.Make(c.input(c.snapshot())), 1<<30) }

// tableTarget is filled anew for each reading, so what a reading changes there does not last.
var tableTarget = newFakeTarget()

// answer lets the real reader answer a query, for the next pass. Its cluster has a Node without
// pods for each machine that has joined or is about to. A test may then alter what was read.
func (c *cluster) answer(query target.Query) {
	if query.Empty() || c.unreachable != "" {
		c.view = target.View{At: c.Now, Error: c.unreachable}
		return
	}
	fake := cmp.Or(c.lasting, tableTarget)
	clear(tableTarget.nodes)
	for i := range c.Machines {
		machine := &c.Machines[i]
		if _, asked := query.Nodes[machine.Name]; !asked || c.vm(*machine).Image.Version == badImage {
			continue
		}
		template, status, node := machine.Spec.NodeTemplateSpec, machine.Status.CurrentStatus, fake.nodes[machine.Name]
		if node == nil {
			node = fake.register(machine.Name, cmp.Or(c.kubelet, "v"+c.vm(*machine).KubernetesVersion), template.Labels, template.Spec.Taints, machine.CreationTimestamp.Time)
			node.Annotations, node.hasPod = maps.Clone(template.Annotations), c.lasting != nil
		}
		if c.lasting != nil {
			node.apply(&template)
		}
		if status.Phase == machinev1.MachineUnknown || status.Phase == machinev1.MachineFailed {
			node.die(status.LastUpdateTime.Time)
		}
	}
	c.view = fake.read(query, c.view, c.Now, c.server)
	for _, workload := range query.Workloads {
		c.view.Unready[workload.UID] = c.unready
	}
	for _, machine := range c.Machines {
		if node, read := c.view.Nodes[machine.Name]; read && c.node != nil {
			protection := node.Protection
			c.node(machine.Name, &node)
			if node.Error == "" {
				node.Protection = protection
			}
			c.view.Nodes[machine.Name] = node
		}
	}
}

// react lets Furrow and MCM's manager answer each other, while no machine moves on.
func (c *cluster) react() {
	for rounds := 0; ; rounds++ {
		c.require(rounds < 200, "Furrow and MCM never agree")
		version, view := c.Version, c.view
		c.pass()
		c.syncOnce()
		// A pass that asks the target nothing cannot depend on when it last answered.
		if c.plan.Query.Empty() {
			view.At = c.view.At
		}
		if version == c.Version && reflect.DeepEqual(view, c.view) {
			return
		}
	}
}

// syncOnce gives each MD and each set one turn of MCM's manager.
func (c *cluster) syncOnce() {
	version := c.Version
	if version == c.synced {
		return
	}
	for _, md := range c.Deployments {
		c.SyncDeployment(md.Name)
		c.watch()
	}
	for _, set := range c.Sets {
		c.SyncSet(set.Name)
		c.watch()
	}
	if version == c.Version {
		c.synced = version
	}
}

// require is an assertion for loops: it costs nothing while it holds.
func (c *cluster) require(holds bool, otherwise string, args ...any) {
	if !holds {
		c.Expect(holds).To(BeTrue(), fmt.Sprintf(otherwise, args...)+"\n"+c.describe())
	}
}

// tick lets ten seconds pass, in which every machine moves on by one phase.
func (c *cluster) tick() {
	c.Now = c.Now.Add(10 * time.Second)
	for _, machine := range c.Machines {
		c.StepMachine(machine.Name)
		c.watch()
	}
	c.react()
}

// run lets time pass. It skips ahead to the plan's next deadline while nothing moves.
func (c *cluster) run(length time.Duration) {
	c.react()
	for end := c.Now.Add(length); c.Now.Before(end); {
		version := c.Version
		if c.tick(); version == c.Version {
			next := end
			if at := c.plan.Recheck; !at.IsZero() && at.Before(end) {
				next = at
			}
			c.Now = next
			c.react()
		}
	}
}

// until ticks until something holds.
func (c *cluster) until(holds func() bool) {
	GinkgoHelper()
	c.react()
	for ticks := 0; !holds(); ticks++ {
		c.require(ticks < 400, "it never happens")
		version := c.Version
		if c.tick(); version == c.Version && c.plan.Recheck.After(c.Now) && !holds() {
			c.Now = c.plan.Recheck
			c.react()
		}
	}
}

func (c *cluster) done() bool {
	return !slices.ContainsFunc(c.plan.Pools, func(pool plan.Pool) bool { return !pool.Standing.Done })
}

func (c *cluster) finish() {
	GinkgoHelper()
	c.until(c.done)
}

// status returns the plan of the first pool, or of a named one.
func (c *cluster) status(name ...string) plan.Pool {
	if len(name) == 0 {
		name = []string{c.pool().Name}
	}
	want := name[0]
	i := slices.IndexFunc(c.plan.Pools, func(pool plan.Pool) bool { return pool.Status.Name == want })
	c.require(i >= 0, "status has no pool %s", want)
	return c.plan.Pools[i]
}

func (c *cluster) halted() bool { return c.status().Standing.Roll == v1alpha1.ReasonHalted }

// names returns the machines that are neither terminating nor kept, and fit all filters.
func (c *cluster) names(filters ...func(machinev1.Machine) bool) (names []string) {
	for i := range c.Machines {
		machine := &c.Machines[i]
		if machine.DeletionTimestamp == nil && !isKept(machine) && !slices.ContainsFunc(filters, func(fits func(machinev1.Machine) bool) bool { return !fits(*machine) }) {
			names = append(names, machine.Name)
		}
	}
	return names
}

func running(machine machinev1.Machine) bool {
	return machine.Status.CurrentStatus.Phase == machinev1.MachineRunning
}

func (c *cluster) onImage(version string) func(machinev1.Machine) bool {
	return func(machine machinev1.Machine) bool { return c.vm(machine).Image.Version == version }
}

func (c *cluster) inZone(zone string) func(machinev1.Machine) bool {
	return func(machine machinev1.Machine) bool { return c.vm(machine).Zone == zone }
}

func (c *cluster) ofType(machineType string) func(machinev1.Machine) bool {
	return func(machine machinev1.Machine) bool { return c.vm(machine).MachineType == machineType }
}

func (c *cluster) machine(name string) *machinev1.Machine {
	i := slices.IndexFunc(c.Machines, func(machine machinev1.Machine) bool { return machine.Name == name })
	c.Expect(i).NotTo(Equal(-1), "there is no machine %s", name)
	return &c.Machines[i]
}

func (c *cluster) annotate(name, key, value string) {
	changed := c.machine(name).DeepCopy()
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, key, value)
	c.Expect(c.Write(c.machine(name), changed)).To(Succeed())
}

func (c *cluster) editMD(i int, change func(*machinev1.MachineDeployment)) {
	changed := c.Deployments[i].DeepCopy()
	change(changed)
	c.Expect(c.Write(&c.Deployments[i], changed)).To(Succeed())
}

// extremes records the most machines and the fewest ready ones from now on.
type extremes struct{ most, fewestReady int }

func (c *cluster) track() *extremes {
	seen := &extremes{len(c.Machines), len(c.names(running))}
	c.watch = func() {
		seen.most, seen.fewestReady = max(seen.most, len(c.Machines)-len(c.kept())), min(seen.fewestReady, len(c.names(running)))
	}
	return seen
}
