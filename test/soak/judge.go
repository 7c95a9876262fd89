package main

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/providers/sim"
)

// foreignName starts the name of each object that is not Furrow's.
const foreignName = "foreign"

// judge follows the cluster change by change. It knows what was asked for and what MCM and the cloud did,
// and takes none of Furrow's own records on trust.
type judge struct {
	*record

	mu    sync.Mutex
	sites map[string]*site
	// leader has renewed the lease without a gap from leadsSince until renewed.
	leader              string
	leadsSince, renewed time.Time
}

// site is one Worker's namespace.
type site struct {
	*record
	name string

	// worker is nil while there is none. specs has each of its generations.
	worker *v1alpha1.Worker
	specs  map[int64]*v1alpha1.WorkerSpec

	classes  map[string]sim.ProviderSpec
	groups   map[string]*machinev1.MachineDeployment
	sets     map[string]*machinev1.MachineSet
	machines map[string]*machine
	vms      map[string]*corev1.ConfigMap
	mcm      *appsv1.Deployment
	pools    map[string]*ledger

	// created counts the machines, and excused those that were put down to MCM's overshoot.
	created, excused int

	rest
	workload
}

func newJudge(r *record) *judge { return &judge{record: r, sites: map[string]*site{}} }

func (j *judge) site(name string) *site {
	if j.sites[name] == nil {
		j.sites[name] = &site{
			record: j.record, name: name, specs: map[int64]*v1alpha1.WorkerSpec{}, classes: map[string]sim.ProviderSpec{},
			groups: map[string]*machinev1.MachineDeployment{}, sets: map[string]*machinev1.MachineSet{},
			machines: map[string]*machine{}, vms: map[string]*corev1.ConfigMap{}, pools: map[string]*ledger{},
			workload: workload{serving: map[string]string{}},
		}
	}
	return j.sites[name]
}

// ask lets another goroutine look at a site.
func (j *judge) ask(name string, question func(*site) bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return question(j.site(name))
}

func (j *judge) see(c change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !strings.HasPrefix(c.key, "secrets/") {
		j.scan(c.key, c.stored)
	}
	if c.object == nil {
		return
	}
	if name, isWorkload := strings.CutSuffix(c.object.GetNamespace(), workloadSuffix); isWorkload {
		j.site(name).seeWorkload(c)
		return
	}
	s := j.site(c.object.GetNamespace())
	if strings.HasPrefix(c.object.GetName(), foreignName) {
		s.check(onlyItsOwn, !c.gone && c.object.GetDeletionTimestamp() == nil, s.name, "%s is deleted", c.key)
		return
	}
	s.changed = c.at
	switch object := c.object.(type) {
	case *coordinationv1.Lease:
		j.seeLease(object, c.at)
	case *v1alpha1.Worker:
		s.seeWorker(object, c.gone)
	case *machinev1.MachineClass:
		var spec sim.ProviderSpec
		_ = json.Unmarshal(object.ProviderSpec.Raw, &spec) // The machines of an unreadable class fit no pool.
		keep(s.classes, object.Name, spec, c.gone)
	case *machinev1.MachineDeployment:
		s.seeGroup(object, c.gone)
	case *machinev1.MachineSet:
		if before := s.sets[object.Name]; before == nil || before.Spec.Replicas != object.Spec.Replicas {
			s.note(s.name, "set %s class=%s replicas=%d", object.Name, object.Spec.Template.Spec.Class.Name, object.Spec.Replicas)
		}
		keep(s.sets, object.Name, object, c.gone)
	case *machinev1.Machine:
		s.seeMachine(object, c)
	case *corev1.ConfigMap:
		if object.Namespace == cloud.Namespace {
			j.site(object.Labels[cloud.NamespaceLabel]).seeVM(object, c.gone)
		}
	case *appsv1.Deployment:
		s.seeMCM(object, c.gone)
	case *corev1.Pod:
		s.note(s.name, "pod %s %s gone=%t %v", object.Name, object.Status.Phase, c.gone, object.Annotations)
		s.stir(c.at.Add(-watchLag))
	}
}

func keep[T any](known map[string]T, name string, value T, gone bool) {
	if known[name] = value; gone {
		delete(known, name)
	}
}

func (r *record) scan(source string, text []byte) {
	found := marker.Find(text)
	r.check(secretsStay, found == "", "", "%s has %s", source, found)
}

func (s *site) seeGroup(md *machinev1.MachineDeployment, gone bool) {
	progress := md.Annotations[v1alpha1.AnnotationProgress]
	if before := s.groups[md.Name]; gone || before == nil || before.Generation != md.Generation || before.Annotations[v1alpha1.AnnotationProgress] != progress {
		rolling := md.Spec.Strategy.RollingUpdate
		s.note(s.name, "group %s class=%s replicas=%d paused=%t share=%s/%s gone=%t %s", md.Name, md.Spec.Template.Spec.Class.Name,
			md.Spec.Replicas, md.Spec.Paused, rolling.MaxSurge, rolling.MaxUnavailable, gone, progress)
	}
	keep(s.groups, md.Name, md, gone)
	s.seeScaling(md)
}

func (s *site) seeVM(vm *corev1.ConfigMap, gone bool) {
	if keep(s.vms, vm.Name, vm, gone); gone {
		m := s.machines[vm.Name]
		s.check(noVMAstray, m == nil || m.leaving(), s.name, "the VM of machine %s is gone", vm.Name)
		s.judgeVMLoss(vm.Name)
	}
}

// seeMCM knows that nothing here gives Furrow a reason to change MCM's pod, or to stop it while it has machines.
func (s *site) seeMCM(mcm *appsv1.Deployment, gone bool) {
	if before := s.mcm; before != nil && (gone || before.Generation != mcm.Generation) {
		s.check(healthyMCMRuns, equality.Semantic.DeepEqual(before.Spec.Template, mcm.Spec.Template), s.name, "MCM's pod template has changed")
		if gone || *mcm.Spec.Replicas == 0 {
			s.check(noVMAstray, len(s.vms) == 0, s.name, "MCM is stopped while it has %d VMs", len(s.vms))
		}
	}
	if s.mcm = mcm; gone {
		s.mcm = nil
	}
}
