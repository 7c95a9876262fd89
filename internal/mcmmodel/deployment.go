package mcmmodel

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	annotationDesired = "deployment.kubernetes.io/desired-replicas"
	annotationMax     = "deployment.kubernetes.io/max-replicas"
)

// rollout is one sync of one MD.
type rollout struct {
	*Model
	md                       *machinev1.MachineDeployment
	size, surge, unavailable int
	// sets are oldest first. Current, which may be nil, is among them.
	sets    []*tally
	current *tally
}

// tally is a set as the deployment controller sees it.
type tally struct {
	name                        string
	replicas, actual, available int
	lastDesired, lastMax        int
}

// SyncDeployment makes one decision about an MD's sets.
func (m *Model) SyncDeployment(name string) {
	i := index(m.Deployments, name)
	if i < 0 {
		return
	}
	r := m.newRollout(&m.Deployments[i])
	resized := slices.ContainsFunc(r.active(), func(t *tally) bool { return t.lastDesired >= 0 && t.lastDesired != r.size })
	switch {
	case r.md.DeletionTimestamp != nil:
		for _, t := range r.sets {
			remove(m, &m.Sets, t.name)
		}
	case r.md.Spec.Paused:
		r.scale()
		r.dropEmptySets()
	case r.current != nil && (resized || len(r.active()) == 0 && r.size > 0):
		r.scale()
	default:
		r.roll()
	}
	if r.current != nil {
		r.copyToCurrent()
	}
	if r.md.Status.ObservedGeneration == r.md.Generation && r.md.DeletionTimestamp == nil && slices.Equal(r.md.Finalizers, []string{finalizer}) {
		return
	}
	update(m, &m.Deployments, name, func(md *machinev1.MachineDeployment) {
		md.Status.ObservedGeneration = md.Generation
		if md.Finalizers = []string{finalizer}; md.DeletionTimestamp != nil && len(r.sets) == 0 {
			md.Finalizers = nil
		}
	})
}

// copyToCurrent passes the MD's annotations, and the edits that do not roll, on to its set.
func (r *rollout) copyToCurrent() {
	i := index(r.Sets, r.current.name)
	if i < 0 {
		return
	}
	behind := !reflect.DeepEqual(&r.Sets[i].Spec.Template.Spec, &r.md.Spec.Template.Spec)
	for key, value := range r.md.Annotations {
		have, set := r.Sets[i].Annotations[key]
		behind = behind || !set || have != value
	}
	if !behind {
		return
	}
	update(r.Model, &r.Sets, r.current.name, func(set *machinev1.MachineSet) {
		set.Spec.Template.Spec = r.md.Spec.Template.Spec
		for key, value := range r.md.Annotations {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value)
		}
	})
}

func (m *Model) newRollout(md *machinev1.MachineDeployment) *rollout {
	r := &rollout{Model: m, md: md, size: int(md.Spec.Replicas)}
	r.surge, _ = intstr.GetScaledValueFromIntOrPercent(md.Spec.Strategy.RollingUpdate.MaxSurge, r.size, true)
	r.unavailable, _ = intstr.GetScaledValueFromIntOrPercent(md.Spec.Strategy.RollingUpdate.MaxUnavailable, r.size, false)
	if r.surge == 0 && r.unavailable == 0 {
		r.unavailable = 1
	}
	r.unavailable = min(r.unavailable, r.size)
	for i := range m.Sets {
		set := &m.Sets[i]
		if !metav1.IsControlledBy(set, md) {
			continue
		}
		number := func(key string) int {
			value, _ := strconv.Atoi(cmp.Or(set.Annotations[key], "-1"))
			return value
		}
		live, terminating := m.machinesOf(set)
		t := &tally{name: set.Name, replicas: int(set.Spec.Replicas), lastDesired: number(annotationDesired), lastMax: number(annotationMax)}
		t.actual = max(len(live), t.replicas) + len(terminating)
		t.available = min(t.replicas, len(slices.DeleteFunc(live, func(machine *machinev1.Machine) bool {
			return machine.Status.CurrentStatus.Phase != machinev1.MachineRunning
		})))
		r.sets = append(r.sets, t)
		if template := &set.Spec.Template; r.current == nil && template.Spec.Class.Name == md.Spec.Template.Spec.Class.Name && maps.Equal(template.Annotations, md.Spec.Template.Annotations) {
			r.current = t
		}
	}
	return r
}

func (r *rollout) active() []*tally {
	return slices.DeleteFunc(slices.Clone(r.sets), func(t *tally) bool { return t.replicas == 0 })
}

func (r *rollout) old() []*tally {
	return slices.DeleteFunc(r.active(), func(t *tally) bool { return t == r.current })
}

func (r *rollout) totals() (sum tally) {
	for _, t := range r.sets {
		sum.replicas, sum.actual, sum.available = sum.replicas+t.replicas, sum.actual+t.actual, sum.available+t.available
	}
	return sum
}

func (r *rollout) resize(t *tally, replicas int) {
	if t.replicas == replicas && t.lastDesired == r.size && t.lastMax == r.size+r.surge {
		return
	}
	t.replicas, t.lastDesired, t.lastMax = replicas, r.size, r.size+r.surge
	update(r.Model, &r.Sets, t.name, func(set *machinev1.MachineSet) {
		set.Spec.Replicas = int32(replicas) //nolint:gosec // It derives from an int32.
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotationDesired, strconv.Itoa(r.size))
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotationMax, strconv.Itoa(r.size+r.surge))
	})
}

// scale is what MCM does while an MD is paused or has a new size.
func (r *rollout) scale() {
	active := r.active()
	switch current := r.current; {
	case len(r.sets) == 0:
	case len(active) == 0:
		r.resize(cmp.Or(current, r.sets[len(r.sets)-1]), r.size)
	case len(active) == 1:
		r.resize(active[0], r.size)
	case current != nil && current.replicas == r.size && current.lastDesired == r.size && current.available == r.size:
		for _, t := range r.old() {
			r.resize(t, 0)
		}
	default:
		r.spread(active)
	}
}

// spread grows the current set, or shrinks all in proportion with the rest going to the largest.
func (r *rollout) spread(active []*tally) {
	allowed := 0
	if r.size > 0 {
		allowed = r.size + r.surge
	}
	change := allowed - r.totals().replicas
	slices.SortStableFunc(active, func(a, b *tally) int { return cmp.Compare(b.replicas, a.replicas) })
	sizes, left := make([]int, len(active)), change
	for i, t := range active {
		sizes[i] = t.replicas
		switch {
		case change >= 0 && t == r.current:
			sizes[i] += change
		case change < 0 && left != 0:
			part := max(int(math.Round(float64(t.replicas*allowed)/float64(max(t.lastMax, 1))))-t.replicas, left)
			sizes[i], left = sizes[i]+part, left-part
		}
	}
	if change < 0 {
		sizes[0] = max(sizes[0]+left, 0)
	}
	for i, t := range active {
		r.resize(t, sizes[i])
	}
}

func (r *rollout) roll() {
	total := r.totals()
	missed := 0
	if r.Overshoot && r.lagging == r.md.Name {
		missed, r.lagging = 1, ""
	}
	if r.current == nil {
		r.createSet()
		r.resize(r.current, max(min(r.size+r.surge-total.actual, r.size), 0))
		return
	}
	room := r.size + r.surge - total.actual
	if want := min(r.current.replicas+max(room+missed, 0), r.size); want != r.current.replicas {
		if want-r.current.replicas > max(room, 0) {
			r.Overshot++
		}
		if r.Overshoot {
			r.lagging = r.md.Name
		}
		r.resize(r.current, want)
		return
	}
	floor := r.size - r.unavailable
	if removable := total.replicas - floor - (r.current.replicas - r.current.available); removable > 0 && len(r.old()) > 0 {
		r.shrinkOld(removable, func(t *tally) int { return t.replicas - t.available })
		r.shrinkOld(total.available-floor, func(t *tally) int { return t.replicas })
		return
	}
	if r.current.available == r.size && total.actual == r.size {
		r.dropEmptySets()
	}
}

func (r *rollout) shrinkOld(count int, most func(*tally) int) {
	for _, t := range r.old() {
		if by := min(count, most(t)); by > 0 {
			r.resize(t, t.replicas-by)
			count -= by
		}
	}
}

func (r *rollout) createSet() {
	template := r.md.Spec.Template.DeepCopy()
	hash := strconv.Itoa(r.Version)
	metav1.SetMetaDataLabel(&template.ObjectMeta, machinev1.DefaultMachineDeploymentUniqueLabelKey, hash)
	r.current = &tally{name: fmt.Sprintf("%s-%s", r.md.Name, hash), lastDesired: -1, lastMax: -1}
	create(r.Model, &r.Sets, &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.md.Namespace, Name: r.current.name, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(r.md, machinev1.SchemeGroupVersion.WithKind("MachineDeployment"))},
		},
		Spec: machinev1.MachineSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: *template},
	})
}

func (r *rollout) dropEmptySets() {
	for _, t := range r.sets {
		if t != r.current && t.actual == 0 && t.replicas == 0 {
			remove(r.Model, &r.Sets, t.name)
		}
	}
}
