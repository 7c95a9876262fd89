package decide

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func TestDecide(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Guard decisions")
}

var (
	start      = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	settings   = Settings{HoldTimeout: 10 * time.Minute, RoomTimeout: 3 * time.Minute}
	replicaSet = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-1", UID: "rs", Controller: ptr.To(true)}
)

// change is one difference from the base situation.
type change func(*Situation)

// situation is the eviction of a Deployment's only pod from a cordoned node, with changes.
func situation(changes ...change) Situation {
	s := Situation{
		Now: start, Asked: true,
		Pod:        newPod("web-a", "old", true),
		Node:       newNode("old", true),
		Namespace:  &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "shop"}}},
		Deployment: &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{Replicas: ptr.To[int32](1)}},
	}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func newNode(name string, cordoned bool) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: cordoned}}
}

func newPod(name, node string, ready bool) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(start),
			Labels:          map[string]string{"app": "web", "pod-template-hash": "1", "traffic": "on"},
			OwnerReferences: []metav1.OwnerReference{replicaSet},
		},
		Spec: corev1.PodSpec{NodeName: node},
	}
	setReady(pod, ready)
	return pod
}

func setReady(pod *corev1.Pod, ready bool) {
	pod.Status.Conditions = nil
	if ready {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(start)}}
	}
}

func setHold(pod *corev1.Pod, hold Hold) {
	text, err := json.Marshal(hold)
	Expect(err).NotTo(HaveOccurred())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, AnnotationHold, string(text))
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Deployment", Name: "web", Controller: ptr.To(true)}}
	for key := range hold.Labels {
		delete(pod.Labels, key)
	}
}

// held puts the pod in a hold that began at start. Lingering lasts 90 s.
func held(phase Phase, want int) change {
	return func(s *Situation) {
		setHold(s.Pod, Hold{Pod: s.Pod.UID, Owner: replicaSet, Phase: phase, Since: start, Asked: start, Want: want,
			Until: start.Add(90 * time.Second), Why: NoRoom})
	}
}

func after(d time.Duration) change { return func(s *Situation) { s.Now = start.Add(d) } }
func replicas(n int32) change      { return func(s *Situation) { s.Deployment.Spec.Replicas = &n } }
func unasked(s *Situation)         { s.Asked = false }
func uncordoned(s *Situation)      { s.Node.Spec.Unschedulable = false }
func unready(s *Situation)         { setReady(s.Pod, false) }
func recreate(s *Situation)        { s.Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

func tainted(key string, effect corev1.TaintEffect) change {
	return func(s *Situation) { s.Node.Spec = corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: effect}}} }
}

func maxSurge(value string) change {
	return func(s *Situation) {
		s.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(value))}
	}
}

func nodeDown(s *Situation) {
	s.Node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
}

func ownedBy(kind string) change {
	return func(s *Situation) { s.Pod.OwnerReferences[0].Kind, s.Deployment = kind, nil }
}

// peer adds a pod on a node that stays, and then edits it.
func peer(ready bool, edits ...func(*Peer)) change {
	return func(s *Situation) {
		p := Peer{Pod: newPod(fmt.Sprint("web-p", len(s.Peers)), "new", ready), Node: newNode("new", false)}
		for _, edit := range edits {
			edit(&p)
		}
		s.Peers = append(s.Peers, p)
	}
}

func beside(p *Peer)      { p.Pod.Spec.NodeName, p.Node = "old", newNode("old", true) }
func draining(p *Peer)    { p.Node.Spec.Unschedulable = true }
func terminating(p *Peer) { p.Pod.DeletionTimestamp = &metav1.Time{Time: start} }

func unplaced(p *Peer) {
	p.Pod.Spec.NodeName, p.Node = "", nil
	p.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient cpu"}}
}

func repelled(p *Peer) {
	unplaced(p)
	p.Pod.Status.Conditions[0].Message = "2 node(s) didn't match pod anti-affinity rules"
}

// onePerZone holds one of two replicas, in zone a, that no other may share a zone with.
func onePerZone(open ...string) change {
	return func(s *Situation) {
		replicas(2)(s)
		held(Waiting, 2)(s)
		s.OpenZones, s.Node.Labels = sets.New(open...), map[string]string{corev1.LabelTopologyZone: "a"}
		s.Pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelTopologyZone, LabelSelector: &metav1.LabelSelector{MatchLabels: selecting("app")},
		}}}}
	}
}

func inZoneB(p *Peer) { p.Node.Labels = map[string]string{corev1.LabelTopologyZone: "b"} }

func heldAt(offset time.Duration) func(*Peer) {
	return func(p *Peer) {
		beside(p)
		setHold(p.Pod, Hold{Pod: p.Pod.UID, Owner: replicaSet, Phase: Waiting, Since: start.Add(offset)})
	}
}

func onDeployment(key, value string) change {
	return func(s *Situation) { metav1.SetMetaDataAnnotation(&s.Deployment.ObjectMeta, key, value) }
}

func onNamespace(key, value string) change {
	return func(s *Situation) { metav1.SetMetaDataAnnotation(&s.Namespace.ObjectMeta, key, value) }
}

var (
	always = onDeployment(v1alpha1.AnnotationGuard, "always")
	never  = onDeployment(v1alpha1.AnnotationGuard, "never")
	linger = onDeployment(v1alpha1.AnnotationLinger, "90s")
)

func deadlineIn(d time.Duration) change {
	return func(s *Situation) {
		metav1.SetMetaDataAnnotation(&s.Node.ObjectMeta, v1alpha1.AnnotationDeadline, stamp(start.Add(d)))
	}
}

func selecting(keys ...string) map[string]string {
	selector := map[string]string{}
	for _, key := range keys {
		selector[key] = newPod("", "", true).Labels[key]
	}
	return selector
}

func service(keys ...string) change {
	return func(s *Situation) {
		s.Services = append(s.Services, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("svc", len(s.Services))},
			Spec:       corev1.ServiceSpec{Selector: selecting(keys...)},
		})
	}
}

func policy(namespace string, spec networkingv1.NetworkPolicySpec) change {
	return func(s *Situation) {
		s.Policies = append(s.Policies, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "np"}, Spec: spec})
	}
}

var policyOnApp = policy("shop", networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: selecting("app")}})

// budget selects by app. Exactly one of minAvailable and maxUnavailable is not empty.
func budget(minAvailable, maxUnavailable string, allowed int32, edits ...func(*policyv1.PodDisruptionBudget)) change {
	return func(s *Situation) {
		b := &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: "pdb"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: selecting("app")}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
		}
		if minAvailable != "" {
			b.Spec.MinAvailable = ptr.To(intstr.Parse(minAvailable))
		} else {
			b.Spec.MaxUnavailable = ptr.To(intstr.Parse(maxUnavailable))
		}
		for _, edit := range edits {
			edit(b)
		}
		s.Budgets = append(s.Budgets, b)
	}
}

func volume(source corev1.VolumeSource) change {
	return func(s *Situation) { s.Pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}} }
}

func claim(readOnly bool, modes ...corev1.PersistentVolumeAccessMode) change {
	return func(s *Situation) {
		volume(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data", ReadOnly: readOnly}})(s)
		s.Claims = []*corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes},
		}}
	}
}
