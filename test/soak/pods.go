package main

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// workload is what the judge knows of the pods on a Worker's nodes.
type workload struct {
	// serving maps each pod that has been Ready, and is not deleted, to its node.
	serving map[string]string
	// shutAt is when the PodDisruptionBudget began to allow no eviction. It is zero while it allows one.
	shutAt time.Time
}

func (s *site) seeWorkload(c change) {
	switch object := c.object.(type) {
	case *policyv1.PodDisruptionBudget:
		if object.Spec.MaxUnavailable.IntValue() > 0 {
			s.shutAt = time.Time{}
		} else if s.shutAt.IsZero() {
			s.shutAt = c.at
		}
	case *corev1.Pod:
		s.seePod(object, c)
	}
}

func (s *site) seePod(pod *corev1.Pod, c change) {
	node, served := s.serving[pod.Name]
	if !c.gone && pod.DeletionTimestamp == nil {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			s.serving[pod.Name] = pod.Spec.NodeName
		}
		return
	}
	if !served {
		return
	}
	delete(s.serving, pod.Name)
	s.note(s.name, "pod %s leaves node %s, and %d serve", pod.Name, node, len(s.serving))
	s.count(alsoSeen, "Ready pods moved", 1)
	// An eviction that was granted just before the budget shut may be stored just after.
	shut := !s.shutAt.IsZero() && c.at.Sub(s.shutAt) > watchLag
	if !shut && len(s.serving) >= replicas-1 {
		s.check(podsServe, true, s.name, "")
		return
	}
	s.count(alsoSeen, "pods deleted against their budget", 1)
	s.check(podsServe, s.mayForce(s.machines[node], c.at), s.name, "pod %s is deleted from %s against its budget, which leaves %d of %d", pod.Name, node, len(s.serving), replicas)
}

// mayForce reports whether a setting, a command or the cloud allows a machine's pods to go against their budget.
func (s *site) mayForce(m *machine, now time.Time) bool {
	if m == nil || s.pools[m.pool] == nil {
		return false
	}
	l := s.pools[m.pool]
	taken, err := time.Parse(time.RFC3339, m.Annotations[v1alpha1.AnnotationNoticeInterruption])
	timedOut := m.leaving() && !now.Before(m.DeletionTimestamp.Add(l.drain.Timeout.Or(0)))
	return l.emptied || err == nil && taken.Sub(now) < lastMinute || timedOut && l.drain.OnTimeout == v1alpha1.DrainForce
}

// lastMinute is how long before the cloud takes a VM its pods may be deleted: their grace period, and time to act.
const lastMinute = time.Minute

// forced reports whether the machine has the label that makes MCM delete its pods.
func (m *machine) forced() bool {
	forced, _ := strconv.ParseBool(m.Labels["force-deletion"])
	return forced
}

// podsOn names the pods that serve on a machine's node, which has the machine's name.
func (s *site) podsOn(machine string) (pods []string) {
	for pod, node := range s.serving {
		if node == machine {
			pods = append(pods, pod)
		}
	}
	return pods
}

// judgeForce holds a forced drain to consent. Forcing a node that no pod serves on harms nobody.
func (s *site) judgeForce(m *machine, now time.Time) {
	s.count(alsoSeen, "drains forced", 1)
	pods := s.podsOn(m.Name)
	s.check(harmNeedsConsent, len(pods) == 0 || s.mayForce(m, now), s.name, "the drain of %s is forced while %q serve there", m.Name, pods)
}

// judgeVMLoss holds a VM's deletion to its drain. The pods on it are lost either way.
func (s *site) judgeVMLoss(name string) {
	pods := s.podsOn(name)
	s.check(harmNeedsConsent, len(pods) == 0, s.name, "the VM of %s is deleted while %q serve there", name, pods)
	for _, pod := range pods {
		delete(s.serving, pod)
	}
}
