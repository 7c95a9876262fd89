package main

import (
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// machine is a Machine with its past.
type machine struct {
	*machinev1.Machine
	pool, zone, image string
	// ran and failed say whether it has ever had that phase.
	ran, failed bool
	// doomed is true if a spec has had no place for it, since its pool was last Ready.
	doomed bool
	// late is true if it first ran after its pool had missed the progress deadline, which drops every machine that is still booting.
	late bool
	// overshot is true if MCM has created it past its orders.
	overshot bool
	// keptAt is when Furrow took it out of its pool, to keep it for a look.
	keptAt time.Time
}

func (m *machine) leaving() bool { return m.DeletionTimestamp != nil }

func (m *machine) kept() bool { return metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationKept) }

func (m *machine) ready() bool {
	return !m.leaving() && !m.kept() && m.Status.CurrentStatus.Phase == machinev1.MachineRunning
}

func (m *machine) interrupted() bool {
	return metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationNoticeInterruption)
}

// budgeted is false for a machine whose replacement needs no surge: it has failed, or the cloud is taking it.
func (m *machine) budgeted() bool { return !m.failed && !m.interrupted() }

func (m *machine) fits(pool *v1alpha1.Pool) bool {
	return pool != nil && m.image == pool.MachineImage.Version && slices.Contains(pool.Zones, m.zone)
}

// machinesOf leaves out the machines that are kept for a look, which are in no budget and no count.
func (s *site) machinesOf(pool string) (machines []*machine) {
	for _, m := range s.machines {
		if m.pool == pool && !m.kept() {
			machines = append(machines, m)
		}
	}
	return machines
}

func (s *site) countOf(pool string, counts func(*machine) bool) int {
	return len(slices.DeleteFunc(s.machinesOf(pool), func(m *machine) bool { return !counts(m) }))
}

func (s *site) seeMachine(stored *machinev1.Machine, c change) {
	m := s.machines[stored.Name]
	if m == nil {
		class := s.classes[stored.Spec.Class.Name]
		m = &machine{Machine: stored, pool: stored.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool], zone: class.Zone, image: class.Image.Version}
		s.machines[m.Name] = m
		s.note(s.name, "machine %s is created with image %s", m.Name, m.image)
		s.judgeArrival(m)
	}
	before, phase := *m, stored.Status.CurrentStatus.Phase
	if !m.ran && phase == machinev1.MachineRunning {
		m.late = s.missedDeadline(m.pool, c.at)
	}
	m.Machine, m.ran, m.failed = stored, m.ran || phase == machinev1.MachineRunning, m.failed || phase == machinev1.MachineFailed
	keep(s.machines, m.Name, m, c.gone)
	if c.gone || m.leaving() != before.leaving() || phase != before.Status.CurrentStatus.Phase {
		s.note(s.name, "machine %s %s leaving=%t gone=%t", m.Name, phase, m.leaving(), c.gone)
		s.stir(c.at.Add(-watchLag))
	}
	if m.kept() && !before.kept() {
		m.keptAt = c.at
		s.note(s.name, "machine %s is kept", m.Name)
		s.count(alsoSeen, "machines kept for a look", 1)
	}
	if m.forced() && !before.forced() {
		s.judgeForce(m, c.at)
	}
	l := s.pools[m.pool]
	if l != nil && m.interrupted() && !before.interrupted() {
		l.least--
	}
	if l != nil && !before.leaving() && !before.kept() && (m.leaving() || m.kept() || c.gone) && !m.interrupted() {
		s.judgeCause(m, l)
		if before.ready() && !m.late {
			s.judgeRemoval(m, l)
		}
	}
}

// missedDeadline reports whether a pool has a machine that has not run in time, or has just taken one out to keep it.
func (s *site) missedDeadline(pool string, at time.Time) bool {
	for _, m := range s.machines {
		if m.pool == pool && !m.ran && at.Sub(m.CreationTimestamp.Time) > progressDeadline && (!m.kept() || at.Sub(m.keptAt) < progressDeadline) {
			return true
		}
	}
	return false
}

// judgeArrival holds a new machine to the pool's surge, terminating machines included.
func (s *site) judgeArrival(m *machine) {
	l := s.pools[m.pool]
	if l == nil {
		s.check(oneBudget, false, s.name, "%s is created for a pool that nobody has asked for", m.Name)
		return
	}
	m.doomed = !m.fits(wanted(s.specs[s.worker.Generation], m.pool))
	duplicate := s.duplicates(m)
	if duplicate {
		s.count(alsoSeen, "machines that MCM made past a set's replicas", 1)
		l.most++
		l.surplus[m.zone]++ // MCM takes it back, or another in its place.
	}
	total, limit := s.countOf(m.pool, (*machine).budgeted), l.most+l.surge
	s.count(alsoSeen, "machines created", 1)
	if total == limit {
		s.count(alsoSeen, "machines created with the last of the surge", 1)
	}
	if md := s.groups[m.Labels["name"]]; md != nil {
		m.overshot = s.overshoots(md, m)
	}
	if s.created++; duplicate || m.overshot {
		s.excused++
	}
	overshot := s.overshot(m.pool)
	if m.overshot {
		s.count(alsoSeen, fmt.Sprintf("overshoots by MCM, %d past a group's share", s.pastShare(s.groups[m.Labels["name"]])), 1)
	}
	s.check(oneBudget, total-overshot <= limit, s.name, "%s makes %d machines in pool %s, %d of them MCM's overshoot, for a size of %d and a surge of %d",
		m.Name, total, m.pool, overshot, l.most, l.surge)
}

// judgeCause lets a machine go that a spec had no place for, that a person named, that failed, ran late or never.
func (s *site) judgeCause(m *machine, l *ledger) {
	hasCause := m.doomed || m.late || m.Annotations[v1alpha1.AnnotationReplace] != "" || m.failed || !m.ran
	if !hasCause && l.surplus[m.zone] > 0 {
		l.surplus[m.zone]--
		hasCause = true
	}
	s.check(noSurprise, hasCause, s.name, "%s is deleted, though it has the wanted image %s in %s", m.Name, m.image, m.zone)
}

// judgeRemoval holds the deletion of a ready machine to the pool's maxUnavailable. One that turned unready
// by itself still counts, since that may have come after Furrow's decision.
func (s *site) judgeRemoval(m *machine, l *ledger) {
	if l.emptied {
		return
	}
	left := s.countOf(m.pool, func(m *machine) bool { return m.ran && !m.leaving() })
	s.check(oneBudget, left >= l.least-l.unavailable, s.name,
		"deleting %s leaves %d ready in pool %s, for a size of %d with %d unavailable", m.Name, left, m.pool, l.least, l.unavailable)
	if l.size() == 0 { // The surge is that of a roll that was under way.
		draining := s.countOf(m.pool, func(m *machine) bool { return m.ran && m.leaving() && !m.interrupted() })
		s.check(oneBudget, draining <= max(l.unavailable, 1)+l.surge, s.name, "%d machines of the removed pool %s drain at once", draining, m.pool)
	}
}
