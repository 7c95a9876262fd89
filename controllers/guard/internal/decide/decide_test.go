package decide

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// outcome is a Decision without its prose. Phase is set where the hold is written.
type outcome struct {
	Reason   Reason
	Refuse   bool
	Announce bool
	Action   Action
	Phase    Phase
}

var (
	holds     = outcome{Reason: WaitingForReplacement, Refuse: true, Announce: true, Action: Record, Phase: Waiting}
	waits     = outcome{Reason: WaitingForReplacement, Refuse: true}
	frees     = outcome{Reason: ReplacementReady, Announce: true, Action: Record, Phase: Replaced}
	lingers   = outcome{Reason: LingeringPod, Refuse: true, Announce: true, Action: Record, Phase: Lingering}
	cancels   = outcome{Reason: HoldCancelled, Refuse: true, Announce: true, Action: Return}
	evicts    = outcome{Reason: EvictedByGuard, Announce: true, Action: Evict}
	lastTry   = outcome{Reason: EvictedByGuard, Announce: true, Action: EvictOrReturn}
	lingering = outcome{Reason: LingeringPod, Refuse: true}
)

func passes(reason Reason) outcome { return outcome{Reason: reason} }
func warns(reason Reason) outcome  { return outcome{Reason: reason, Announce: true} }
func lapses(reason Reason) outcome {
	return outcome{Reason: reason, Announce: true, Action: Record, Phase: Lapsed}
}

// is builds a table's entry.
func is(description string, want outcome, changes ...change) TableEntry {
	return Entry(description, Offset(1), want, changes)
}

func check(want outcome, changes []change) {
	d := settings.Decide(situation(changes...))
	Expect(outcome{d.Reason, d.Refuse, d.Announce, d.Action, d.Hold.Phase}).To(Equal(want))
	if d.Refuse || d.Announce {
		Expect(d.Message).NotTo(BeEmpty())
	}
}

var _ = DescribeTable("the first eviction", check,
	is("holds a lone replica", holds),
	is("needs a cordon", passes(NotCordoned), uncordoned),
	is("takes Karpenter's taint for one", holds, tainted("karpenter.sh/disrupted", corev1.TaintEffectNoSchedule)),
	is("and the cluster autoscaler's", holds, tainted("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule)),
	is("but not its mark of a candidate", passes(NotCordoned), tainted("DeletionCandidateOfClusterAutoscaler", corev1.TaintEffectPreferNoSchedule)),
	is("nor any other taint", passes(NotCordoned), tainted("dedicated", corev1.TaintEffectNoSchedule)),
	is("needs a node", passes(NotCordoned), func(s *Situation) { s.Node = nil }),
	is("leaves a pod that is not Ready", passes(NotServing), unready),
	is("leaves a terminating pod", passes(NotServing), func(s *Situation) { s.Pod.DeletionTimestamp = &metav1.Time{} }),
	is("leaves a Job's pod", passes(NotReplicated), ownedBy("Job")),
	is("leaves a bare pod", passes(NotReplicated), func(s *Situation) { s.Pod.OwnerReferences = nil }),
	is("does nothing unasked", outcome{}, unasked),

	is("counts on a Ready pod elsewhere", passes(OthersReady), replicas(2), peer(true)),
	is("does not count on one that is starting", holds, replicas(2), peer(false)),
	is("does not count on one on the same node", holds, replicas(2), peer(true, beside)),
	is("does not count on one on another cordoned node", holds, replicas(2), peer(true, draining)),
	is("does not count on one on a node that a drainer has tainted", holds, replicas(2), peer(true, func(p *Peer) {
		p.Node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
	})),
	is("does not count on a terminating one", holds, replicas(2), peer(true, terminating)),
	is("does not count on one whose node is gone", holds, replicas(2), peer(true, func(p *Peer) { p.Node = nil })),
	is("does not count on a held one", holds, replicas(2), peer(true, heldAt(0))),

	is("always: holds short of the replicas", holds, always, replicas(2), peer(true)),
	is("always: passes a surplus pod", passes(OthersReady), always, peer(true)),
	is("always: from the namespace", holds, onNamespace(v1alpha1.AnnotationGuard, "always"), replicas(2), peer(true)),
	is("never", passes(OptedOut), never),
	is("never: from the namespace", passes(OptedOut), onNamespace(v1alpha1.AnnotationGuard, "never")),
	is("never beats the namespace's always", passes(OptedOut), never, onNamespace(v1alpha1.AnnotationGuard, "always")),
	is("always beats the namespace's never", holds, always, onNamespace(v1alpha1.AnnotationGuard, "never")),
	is("a typo counts as absent", holds, onDeployment(v1alpha1.AnnotationGuard, "Never")),

	is("minAvailable 1 is met with the extra pod", holds, budget("1", "", 0)),
	is("so is minAvailable 100 as a number", holds, budget("100", "", 0)),
	is("so is minAvailable 50%", holds, budget("50%", "", 0)),
	is("maxUnavailable 1 still gets a replacement first", holds, budget("", "1", 1)),
	is("so does maxUnavailable 1%", holds, budget("", "1%", 1)),
	is("maxUnavailable 0 is left to refuse", passes(BudgetForbids), budget("", "0", 0)),
	is("so is maxUnavailable 0%", passes(BudgetForbids), budget("", "0%", 0)),
	is("so is minAvailable 100%", passes(BudgetForbids), always, budget("100%", "", 0)),
	is("a sibling's extra pod does not open it", outcome{Reason: BudgetForbids, Refuse: true},
		replicas(2), peer(true), peer(true, heldAt(0)), budget("", "0", 0)),
	is("nor does a status that still counts one", outcome{Reason: BudgetForbids, Refuse: true}, peer(true), budget("", "0", 1)),
	is("a budget for other pods is ignored", holds, budget("", "0", 0, func(b *policyv1.PodDisruptionBudget) {
		b.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "traffic", Operator: metav1.LabelSelectorOpDoesNotExist}}
	})),
	is("two budgets", warns(SeveralBudgets), budget("1", "", 0), budget("", "1", 1)),

	is("StatefulSet", warns(NotADeployment), ownedBy("StatefulSet")),
	is("StatefulSet with a Ready pod elsewhere", passes(OthersReady), ownedBy("StatefulSet"), peer(true)),
	is("bare ReplicaSet", warns(NotADeployment), ownedBy("ReplicaSet")),
	is("an operator's pod behind a Service", warns(NotADeployment), ownedBy("CloneSet"), service("app")),
	is("an operator's pod that no Service selects", passes(NotReplicated), ownedBy("Workflow")),
	is("a DaemonSet's pod behind a Service", passes(NotReplicated), ownedBy("DaemonSet"), service("app")),
	is("Recreate", warns(RecreateStrategy), recreate),
	is("maxSurge 0", warns(NoSurge), maxSurge("0")),
	is("maxSurge 0%", warns(NoSurge), maxSurge("0%")),
	is("maxSurge 1%", holds, maxSurge("1%")),
	is("maxSurge 0 with always", holds, maxSurge("0"), always),
	is("ReadWriteOnce", warns(SingleAttachVolume), claim(false, corev1.ReadWriteOnce)),
	is("ReadWriteOncePod", warns(SingleAttachVolume), claim(true, corev1.ReadWriteOncePod)),
	is("ReadWriteMany", holds, claim(false, corev1.ReadWriteOnce, corev1.ReadWriteMany)),
	is("ReadOnlyMany", holds, claim(false, corev1.ReadOnlyMany)),
	is("a disk that many may read, written", warns(SingleAttachVolume), claim(false, corev1.ReadWriteOnce, corev1.ReadOnlyMany)),
	is("a disk that many may read, read", holds, claim(true, corev1.ReadWriteOnce, corev1.ReadOnlyMany)),
	is("an unknown claim", warns(SingleAttachVolume), claim(false, corev1.ReadWriteMany), func(s *Situation) { s.Claims = nil }),
	is("an inline disk", warns(SingleAttachVolume), volume(corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}})),
	is("an ephemeral volume", holds, volume(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}})),
	is("pinned by nodeName", warns(NoRoom), func(s *Situation) { s.Deployment.Spec.Template.Spec.NodeName = "old" }),
	is("a node that is down", warns(NodeNotReady), nodeDown),
	is("a deadline within the grace period and margin", warns(NodeDeadline), deadlineIn(40*time.Second)),
	is("a deadline just beyond them", holds, deadlineIn(41*time.Second)),
	is("a deadline within a long grace period", warns(NodeDeadline), deadlineIn(2*time.Minute),
		func(s *Situation) { s.Pod.Spec.TerminationGracePeriodSeconds = new(int64(1) << 62) }),

	is("linger holds despite other pods", holds, linger, service("app"), replicas(2), peer(true)),
	is("linger needs a Service", passes(OthersReady), linger, service(), replicas(2), peer(true)),
	is("linger 0s beats the namespace's", passes(OthersReady), onNamespace(v1alpha1.AnnotationLinger, "90s"),
		onDeployment(v1alpha1.AnnotationLinger, "0s"), service("app"), replicas(2), peer(true)),
	is("linger that would change a policy", warns(CannotLinger), linger, service("app"), policyOnApp, replicas(2), peer(true)),
	is("which does not cost a lone replica its hold", holds, linger, service("app"), policyOnApp),
)

var _ = DescribeTable("a hold", check,
	is("waits for the replacement", waits, held(Waiting, 1), peer(false)),
	is("notes a retry now and then", outcome{Reason: WaitingForReplacement, Refuse: true, Action: Record, Phase: Waiting},
		held(Waiting, 1), peer(false), after(10*time.Second)),
	is("ends with a Ready replacement", frees, held(Waiting, 1), peer(true)),
	is("then lets evictions pass", passes(ReplacementReady), held(Replaced, 1), peer(true)),
	is("resumes if the replacement fails", holds, held(Replaced, 1), peer(false)),
	is("does not accept one on a cordoned node", waits, held(Waiting, 1), peer(true, draining)),
	is("waits out minReadySeconds", waits, held(Waiting, 1), peer(true), after(4*time.Second),
		func(s *Situation) { s.Deployment.Spec.MinReadySeconds = 5 }),
	is("and no longer", frees, held(Waiting, 1), peer(true), after(5*time.Second),
		func(s *Situation) { s.Deployment.Spec.MinReadySeconds = 5 }),
	is("one replacement frees the first of two", frees, replicas(2), held(Waiting, 2), peer(true, heldAt(time.Second)), peer(true), peer(false)),
	is("but not the second", waits, replicas(2), held(Waiting, 2), peer(true, heldAt(-time.Second)), peer(true), peer(false)),
	is("asks for no more than a scaled-down Deployment wants", frees, held(Waiting, 3), peer(true)),

	is("waits for room", waits, unasked, held(Waiting, 1), peer(false, unplaced), after(179*time.Second)),
	is("lapses without room", lapses(NoRoom), held(Waiting, 1), peer(false, unplaced), after(3*time.Minute)),
	is("lapses at once if it alone keeps its replacement out", lapses(NoRoom), onePerZone("a", "b"), peer(true, inZoneB), peer(false, repelled)),
	is("but waits while a zone has no replica", waits, unasked, onePerZone("a", "b", "c"), peer(true, inZoneB), peer(false, repelled)),
	is("or its own zone has no other node", waits, unasked, onePerZone("b"), peer(true, inZoneB), peer(false, repelled)),
	is("or the scheduler gives another cause", waits, unasked, onePerZone("a", "b"), peer(true, inZoneB), peer(false, unplaced)),
	is("or it is the last to serve", waits, unasked, onePerZone("a"), peer(false, repelled)),
	is("lapses when nothing is created", lapses(NoRoom), held(Waiting, 1), after(3*time.Minute)),
	is("gives a later replacement its own time to find room", waits, unasked, held(Waiting, 1), after(4*time.Minute),
		peer(false, unplaced, func(p *Peer) { p.Pod.CreationTimestamp.Time = start.Add(2 * time.Minute) })),
	is("lapses when the replacement lands beside it", lapses(NoRoom), held(Waiting, 1),
		peer(false, beside, func(p *Peer) { p.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} })),
	is("waits for a slow start", waits, unasked, held(Waiting, 1), peer(false), after(599*time.Second)),
	is("lapses at its deadline", lapses(HoldTimedOut), held(Waiting, 1), peer(false), after(10*time.Minute)),
	is("lapses before the node's deadline", lapses(NodeDeadline), held(Waiting, 1), deadlineIn(2*time.Minute), after(80*time.Second)),
	is("and then evicts without waiting for a retry", evicts, unasked, held(Lapsed, 1), deadlineIn(41*time.Second), after(time.Second)),
	is("lapses when the node goes down", lapses(NodeNotReady), held(Waiting, 1), nodeDown),
	is("is not returned from a deleted node, where it would outrank its replacement", lapses(NodeNotReady),
		held(Waiting, 1), peer(true), func(s *Situation) { s.Node = nil }),
	is("lapses when the pod stops serving", lapses(NotServing), held(Waiting, 1), unready),
	is("lapses on an opt-out", lapses(OptedOut), held(Waiting, 1), never),
	is("stays lapsed", passes(NoRoom), held(Lapsed, 1), peer(false)),

	is("is cancelled by an uncordon", cancels, held(Waiting, 1), uncordoned),
	is("is cancelled by a never-evict budget", cancels, held(Replaced, 1), peer(true), budget("", "0", 1)),
	is("is cancelled by a scale to zero", cancels, held(Waiting, 1), replicas(0)),
	is("is cancelled with its Deployment", cancels, held(Lingering, 1), func(s *Situation) { s.Deployment = nil }),
	is("is cancelled when its record is damaged", cancels, held(Waiting, 1), func(s *Situation) { s.Pod.Annotations[AnnotationHold] = "{" }),
	is("is wiped from a copy of the pod, which stays evictable", outcome{Reason: HoldCancelled, Announce: true, Action: Return},
		held(Waiting, 1), func(s *Situation) { s.Pod.UID, s.Pod.OwnerReferences = "copy", nil }),

	is("leaves the eviction to the drainer's retry", passes(ReplacementReady), unasked, held(Replaced, 1), peer(true), after(44*time.Second)),
	is("finishes it when none comes", evicts, unasked, held(Replaced, 1), peer(true), after(45*time.Second)),
	is("gives up on that in the end", lastTry, unasked, held(Replaced, 1), peer(true), after(2*time.Minute)),
	is("never evicts the only pod unasked", passes(NoRoom), unasked, held(Lapsed, 1), peer(false), after(119*time.Second)),
	is("but returns it", cancels, unasked, held(Lapsed, 1), peer(false), after(2*time.Minute)),

	is("stays in its Services until replaced", waits, held(Waiting, 1), linger, service("app"), peer(false)),
	is("then lingers", lingers, held(Waiting, 1), linger, service("app"), peer(true)),
	is("once the budget allows", outcome{Reason: WaitingForBudget, Refuse: true, Announce: true, Action: Record, Phase: Replaced},
		held(Waiting, 1), linger, service("app"), peer(true), budget("1", "", 0)),
	is("by a current status", outcome{Reason: WaitingForBudget, Refuse: true}, held(Replaced, 1), linger, service("app"), peer(true),
		budget("1", "", 1, func(b *policyv1.PodDisruptionBudget) { b.Generation = 2 })),
	is("and is returned if it never does", cancels, unasked, held(Replaced, 1), linger, service("app"), peer(true),
		budget("2", "", 0), after(2*time.Minute)),
	is("goes without lingering where it cannot", outcome{Reason: CannotLinger, Announce: true, Action: Record, Phase: Replaced},
		held(Waiting, 1), linger, service("app"), policyOnApp, peer(true)),
	is("lingers for the full time, even unready or uncordoned", lingering, unasked, held(Lingering, 1), unready, uncordoned, after(89*time.Second)),
	is("and is then evicted", evicts, unasked, held(Lingering, 1), after(90*time.Second)),
	is("lingers less before the node's deadline", evicts, unasked, held(Lingering, 1), deadlineIn(time.Minute), after(20*time.Second)),
	is("does not linger on a node that is down", passes(LingerOver), held(Lingering, 1), nodeDown),
)

var _ = Describe("the details of a decision", func() {
	It("asks for no more Ready pods than there were", func() {
		d := settings.Decide(situation(always, replicas(5), peer(true), peer(true, heldAt(0)), peer(false), peer(false)))
		Expect(d.Hold.Want).To(Equal(3))
	})

	It("takes the default linger from the settings", func() {
		withLinger := settings
		withLinger.Linger = time.Minute
		Expect(withLinger.Decide(situation(held(Waiting, 1), service("app"), peer(true))).Hold.Until).To(Equal(start.Add(time.Minute)))
	})

	It("pays for lingering once", func() {
		ready := []change{held(Waiting, 1), linger, service("app"), peer(true)}
		Expect(settings.Decide(situation(append(ready, budget("1", "", 1))...)).Debit).NotTo(BeNil())
		again := settings.Decide(situation(append(ready, budget("1", "", 0, func(b *policyv1.PodDisruptionBudget) {
			b.Status.DisruptedPods = map[string]metav1.Time{"web-a": {}}
		}))...))
		Expect(again.Debit).To(BeNil())
		Expect(again.Hold.Phase).To(Equal(Lingering))
	})

	It("says why there is no room", func() {
		late := after(3 * time.Minute)
		Expect(settings.Decide(situation(held(Waiting, 1), late, peer(false, unplaced))).Message).To(ContainSubstring("Insufficient cpu"))
		Expect(settings.Decide(situation(held(Waiting, 1), late, func(s *Situation) {
			s.Deployment.Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota"},
			}
		})).Message).To(ContainSubstring("exceeded quota"))
	})

	It("takes no reason from a pod's author", func() {
		d := settings.Decide(situation(held(Lapsed, 1), func(s *Situation) {
			s.Pod.Annotations[AnnotationHold] = strings.Replace(s.Pod.Annotations[AnnotationHold], "NoRoom", "MadeUp", 1)
		}))
		Expect(d.Reason).To(Equal(HoldTimedOut))
	})

	DescribeTable("names an invalid annotation",
		func(c change, want string) { Expect(Faults(situation(c))).To(ConsistOf(ContainSubstring(want))) },
		Entry(nil, onDeployment(v1alpha1.AnnotationGuard, "yes\n"), `furrow.dev/guard="yes\n" on Deployment web`),
		Entry(nil, onNamespace(v1alpha1.AnnotationLinger, "90"), `furrow.dev/linger="90" on namespace shop`),
		Entry(nil, onDeployment(v1alpha1.AnnotationLinger, "-1s"), "from 0s to 1h"),
		Entry(nil, onDeployment(v1alpha1.AnnotationLinger, "90h"), "from 0s to 1h"),
		Entry(nil, change(func(s *Situation) { s.Node.Annotations = map[string]string{v1alpha1.AnnotationDeadline: "soon"} }), "on node old"),
	)

	fromTeam := func(team string) change {
		return policy("db", networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{
			From: []networkingv1.NetworkPolicyPeer{{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": team}},
				PodSelector:       &metav1.LabelSelector{MatchLabels: selecting("app")},
			}},
		}}})
	}

	DescribeTable("drops the fewest labels to linger",
		func(want []string, changes ...change) {
			Expect(situation(changes...).labelsToDrop()).To(Equal(selecting(want...)))
		},
		Entry("one for two Services", []string{"app"}, service("app"), service("app", "traffic")),
		Entry("one for each where they share none", []string{"app", "pod-template-hash"}, service("app"), service("pod-template-hash")),
		Entry("the budget's too", []string{"app", "traffic"}, service("traffic"), budget("1", "", 1)),
		Entry("none that a policy selects", []string{"traffic"}, service("app", "traffic"), policyOnApp),
		Entry("none by which another namespace admits the pod", []string{"traffic"}, service("app", "traffic"), fromTeam("shop")),
		Entry("whatever a policy for other namespaces says", []string{"app"}, service("app"), fromTeam("bank")),
	)

	It("does not linger in a budget that selects everything", func() {
		_, err := situation(service("app"), budget("1", "", 1, func(b *policyv1.PodDisruptionBudget) {
			b.Spec.Selector = &metav1.LabelSelector{}
		})).labelsToDrop()
		Expect(err).To(MatchError(ContainSubstring("PodDisruptionBudget pdb")))
	})
})
