package plan_test

import (
	"cmp"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// How the nodes of a life leave: their protection, their hook, the load balancers, and the failed ones that are kept.

const (
	protectionTime = 4 * time.Minute
	hookTimeout    = time.Minute
	balancerDelay  = 20 * time.Second
	hookKey        = "hook.furrow.dev/ceph"
)

// leaving is what the test has done to the nodes, and seen done to them.
type leaving struct {
	// protected says since when a machine has been, and unlisted since when its Node has been out of the load balancers.
	protected, unlisted map[string]time.Time
	// lifted says when a protection began that has been taken back. The machine's clock may have run since, unless it has been seen not to be due.
	lifted map[string]time.Time
	// cordoned names the Nodes that were at the last look.
	cordoned map[string]bool
	// ownerSleeps is true while nobody answers the hook.
	ownerSleeps bool
}

func newLeaving() leaving {
	return leaving{protected: map[string]time.Time{}, lifted: map[string]time.Time{}, unlisted: map[string]time.Time{}, cordoned: map[string]bool{}}
}

func drawLeaving(t *rapid.T, pool *v1alpha1.Pool) {
	pool.Protection = &v1alpha1.Protection{MaxTime: v1alpha1.NewDuration(protectionTime)}
	if chance(t, "a hook", 6) {
		onTimeout := pick(t, "the hook's onTimeout", []v1alpha1.HookAction{"", v1alpha1.HookContinue})
		pool.Drain.Hooks = []v1alpha1.Hook{{Name: "ceph", Timeout: v1alpha1.NewDuration(hookTimeout), OnTimeout: onTimeout}}
	}
	if chance(t, "a delay", 8) {
		pool.Drain.DeregistrationDelay = v1alpha1.NewDuration(balancerDelay)
	}
	if chance(t, "keepFailed", 4) {
		pool.KeepFailed = &v1alpha1.KeepFailed{Count: new(pick(t, "count", []int32{1, 2, 0})), Time: v1alpha1.NewDuration(3 * time.Minute)}
	}
	if len(pool.Fallbacks) > 0 && pool.MaxSurge.IntVal > 0 && chance(t, "returnAfter", 2) {
		pool.ReturnAfter = v1alpha1.NewDuration(2 * time.Minute)
	}
	if pool.Rollout.Canary != nil && chance(t, "manual approval", 3) {
		pool.Rollout.Canary.Approval = v1alpha1.ApprovalManual
	}
}

// protect annotates a machine's pod, its Node or the Machine, or takes all that back.
func (e *episode) protect(name string) {
	node := e.target.nodes[name]
	if since, was := e.protected[name]; was {
		e.lifted[name] = since
		delete(e.protected, name)
		delete(node.Annotations, v1alpha1.AnnotationDoNotDisrupt)
		node.podAnnotations = nil
		e.annotate(name, v1alpha1.AnnotationDoNotDisrupt, "false")
		return
	}
	e.protected[name] = cmp.Or(e.lifted[name], e.Now)
	switch where := pick(e.t, "where", []string{"pod", "pod", "node", "machine"}); where {
	case "pod":
		node.podAnnotations = map[string]string{v1alpha1.AnnotationDoNotDisrupt: "true"}
	case "node":
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationDoNotDisrupt, "yes")
	default:
		e.annotate(name, v1alpha1.AnnotationDoNotDisrupt, "true")
	}
}

// answerHooks reports whether the hook's owner had a request.
func (e *episode) answerHooks() (answered bool) {
	for _, node := range e.target.nodes {
		if node.Annotations[hookKey] == v1alpha1.HookRequested {
			node.Annotations[hookKey], answered = v1alpha1.HookDone, true
		}
	}
	return answered
}

func (e *episode) promote(pool, canary string) {
	metav1.SetMetaDataAnnotation(&e.worker.ObjectMeta, v1alpha1.AnnotationPromotePrefix+pool, canary)
	e.edits++
}

// checkCordons holds a Node that is cordoned ahead of its drain to the third promise, and to a pause or a window.
func (e *episode) checkCordons() {
	serving, fresh := map[*account]int{}, map[*account]bool{}
	for i := range e.Machines {
		machine := &e.Machines[i]
		node, a := e.target.nodes[machine.Name], e.accounts[poolOf(machine)]
		if node == nil {
			continue
		}
		if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
			delete(e.unlisted, machine.Name)
		} else if _, known := e.unlisted[machine.Name]; !known {
			e.unlisted[machine.Name] = e.Now
		}
		if e.inService(machine) && !node.Spec.Unschedulable {
			serving[e.heirOf(a)]++
		}
		fresh[a] = fresh[a] || node.Spec.Unschedulable && !e.cordoned[machine.Name] && e.inService(machine)
		e.cordoned[machine.Name] = node.Spec.Unschedulable
	}
	for a, cordons := range fresh {
		if heir := e.heirOf(a); cordons && !e.worker.Spec.Hibernated {
			e.require(!a.held || !e.holds(&a.spec), "a hold is ignored: Furrow cordons a serving node of pool %s", a.spec.Name)
			e.require(serving[heir] >= heir.least-heir.unavailable(), "too few in service: a cordon leaves pool %s with %d, for a size of %d", a.spec.Name, serving[heir], heir.least)
		}
	}
}

// checkSteps judges Furrow's removal of a node's pod by what the manual says has to come first.
func (e *episode) checkSteps(name string) {
	machine, node := e.machine(name), e.target.nodes[name]
	unlisted, isUnlisted := e.unlisted[name]
	e.require(isUnlisted, "a pod leaves node %s, which is still in the load balancers", name)
	byAutoscaler := node.hasTaint(taintToBeDeleted) || machine.Annotations[mcmmodel.AnnotationMarkedForDeletion] != ""
	if !node.alive() || taken(machine) || isKept(machine) || byAutoscaler || e.consent[name] {
		return
	}
	since, protected := e.protected[name]
	e.require(!protected || e.Now.Sub(since) >= protectionTime-time.Second, "a pod leaves protected node %s", name)
	a := e.accounts[poolOf(machine)]
	if drain := a.spec.Drain; !a.cameBack {
		e.require(e.Now.Sub(unlisted) >= drain.DeregistrationDelay.Or(0), "a pod leaves node %s before the load balancers have let it go", name)
		for _, hook := range drain.Hooks {
			timedOut := hook.OnTimeout == v1alpha1.HookContinue && e.Now.Sub(unlisted) >= hookTimeout
			e.require(node.Annotations[hookKey] == v1alpha1.HookDone || timedOut, "a pod leaves node %s before its hook has answered", name)
		}
	}
}

// checkKept holds the kept machines to their pools' settings, once Furrow is idle.
func (e *episode) checkKept() {
	counts := map[*account]int{}
	for i := range e.Machines {
		if machine := &e.Machines[i]; isKept(machine) && machine.DeletionTimestamp == nil {
			a := e.accounts[poolOf(machine)]
			most, length := 1, time.Hour
			if setting := a.spec.KeepFailed; setting != nil {
				most, length = int(*setting.Count), setting.Time.Or(0)
			}
			since, err := time.Parse(time.RFC3339, machine.Annotations[v1alpha1.AnnotationKept])
			// The pool's settings do not bound a machine that a person has had MCM preserve.
			byPerson := machine.Status.CurrentStatus.PreserveExpiryTime != nil && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKeepWhenFailed)
			if !byPerson {
				counts[a]++
			}
			e.require(err == nil && (byPerson || e.Now.Sub(since) < length && counts[a] <= most) && !a.removed && !e.worker.Spec.Hibernated, "machine %s is kept beyond its pool's limits", machine.Name)
			node := e.target.nodes[machine.Name]
			e.require(node == nil || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintKept }), "kept machine %s takes pods", machine.Name)
		}
	}
}

func isKept(machine *machinev1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKept)
}
