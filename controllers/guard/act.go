package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
	"github.com/furrow-dev/furrow/internal/kube"
)

// maxNote is the API server's limit for the text of an Event.
const maxNote = 1024

// carryOut makes the decision's writes and then announces it.
func (g *guard) carryOut(ctx context.Context, s decide.Situation, d decide.Decision) error {
	var err error
	switch d.Action {
	case decide.Nothing:
	case decide.Record:
		if err = g.debit(ctx, d.Debit, s); err == nil {
			err = g.record(ctx, s, d.Hold)
		}
	case decide.Return:
		err = g.giveBack(ctx, s.Pod)
	case decide.Evict, decide.EvictOrReturn:
		err = g.evict(ctx, s.Pod)
	}
	if err != nil || !d.Announce {
		return err
	}
	log.FromContext(ctx).Info("Guard decided", "pod", s.Pod.Namespace+"/"+s.Pod.Name, "reason", d.Reason, "detail", d.Message)
	g.announce(s, d.Reason, d.Message)
	countStep(s, d)
	return nil
}

// metadataPatch is a JSON merge patch, in which a nil value removes its key. It is written out because
// a diff of trimmed pods could remove what the view does not hold.
type metadataPatch struct {
	ResourceVersion string                  `json:"resourceVersion"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	Annotations     map[string]*string      `json:"annotations"`
	Labels          map[string]*string      `json:"labels,omitempty"`
}

// unmarked is the patch that removes the guard's annotations and changes nothing else.
func unmarked(pod *corev1.Pod) metadataPatch {
	return metadataPatch{
		ResourceVersion: pod.ResourceVersion,
		OwnerReferences: pod.OwnerReferences,
		Annotations:     map[string]*string{decide.AnnotationHold: nil, v1alpha1.AnnotationHeldSince: nil},
		Labels:          map[string]*string{},
	}
}

// record writes owner, labels and record at once, so that no crash can leave a pod loose but unmarked.
func (g *guard) record(ctx context.Context, s decide.Situation, hold decide.Hold) error {
	text, err := json.Marshal(hold)
	if err != nil {
		return err
	}
	patch := unmarked(s.Pod)
	patch.OwnerReferences = append(otherOwners(s.Pod), metav1.OwnerReference{
		APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment",
		Name: s.Deployment.Name, UID: s.Deployment.UID, Controller: ptr.To(true),
	})
	patch.Annotations[decide.AnnotationHold] = ptr.To(string(text))
	if hold.Blocks() {
		patch.Annotations[v1alpha1.AnnotationHeldSince] = ptr.To(hold.Since.UTC().Format(time.RFC3339))
	}
	for key := range hold.Labels {
		patch.Labels[key] = nil
	}
	return g.patch(ctx, s.Pod, patch)
}

// giveBack undoes record. If the ReplicaSet is gone meanwhile, the garbage collector takes the pod.
func (g *guard) giveBack(ctx context.Context, pod *corev1.Pod) error {
	patch := unmarked(pod)
	taken := decide.Taken(pod)
	if taken {
		patch.OwnerReferences = otherOwners(pod) // Without a record, the ReplicaSet adopts the pod by its labels.
	}
	if hold, ok := decide.HoldOf(pod); ok {
		if taken {
			patch.OwnerReferences = append(patch.OwnerReferences, hold.Owner)
		}
		for key, value := range hold.Labels {
			patch.Labels[key] = &value
		}
	}
	return g.patch(ctx, pod, patch)
}

func otherOwners(pod *corev1.Pod) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(pod.OwnerReferences), func(o metav1.OwnerReference) bool { return ptr.Deref(o.Controller, false) })
}

func (g *guard) patch(ctx context.Context, pod *corev1.Pod, patch metadataPatch) error {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return err
	}
	if _, err := g.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: name}); err != nil {
		return fmt.Errorf("patching the pod: %w", err)
	}
	return nil
}

// debit takes one disruption from the budget, by the protocol that the API server uses for an eviction.
func (g *guard) debit(ctx context.Context, budget *policyv1.PodDisruptionBudget, s decide.Situation) error {
	if budget == nil {
		return nil
	}
	body := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"disruptionsAllowed":%d,"disruptedPods":{%q:%q}}}`,
		budget.ResourceVersion, budget.Status.DisruptionsAllowed-1, s.Pod.Name, s.Now.UTC().Format(time.RFC3339))
	_, err := g.api.PolicyV1().PodDisruptionBudgets(budget.Namespace).
		Patch(ctx, budget.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: name}, "status")
	if err != nil {
		return fmt.Errorf("taking a disruption from PodDisruptionBudget %s: %w", budget.Name, err)
	}
	return nil
}

// evict goes through the API server's budget check like any other eviction.
func (g *guard) evict(ctx context.Context, pod *corev1.Pod) error {
	err := g.api.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Annotations: map[string]string{decide.AnnotationHold: ""}},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	if err != nil {
		return fmt.Errorf("evicting the pod: %w", err)
	}
	return nil
}

func (g *guard) announce(s decide.Situation, reason decide.Reason, message string) {
	kind := corev1.EventTypeNormal
	if reason.Warns() {
		kind = corev1.EventTypeWarning
	}
	var related runtime.Object
	if s.Deployment != nil {
		related = s.Deployment
	}
	g.events.Eventf(s.Pod, related, kind, string(reason), "Evict", "%s", kube.Clip(message, maxNote))
}
