package mcmpod

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// PinToSystemNode makes every new pod of MCM or an autoscaler select the system node. Otherwise one Worker's MCM would land
// on another Worker's nodes, and be restarted by that Worker's rolls.
func PinToSystemNode(ctx context.Context, mgr manager.Manager, control *controlplane.Cluster) error {
	pair, err := control.CA.Serving()
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", net.JoinHostPort(process.Loopback, "0"), &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	if err := mgr.Add(&manager.Server{
		Name: "mcm-placement", Listener: listener, ShutdownTimeout: ptr.To(time.Second),
		Server: &http.Server{Handler: &admission.Webhook{Handler: admission.HandlerFunc(pin)}, ReadHeaderTimeout: time.Minute},
	}); err != nil {
		return err
	}
	return control.Client.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "furrow-sandbox"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:         "mcm-placement.sim.furrow.dev",
			ClientConfig: admissionv1.WebhookClientConfig{URL: ptr.To("https://" + listener.Addr().String()), CABundle: control.CA.Cert},
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{RoleValue, AutoscalerRole}},
			}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			SideEffects:             ptr.To(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          ptr.To[int32](30),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
}

func pin(_ context.Context, req admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(req.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if pod.Spec.NodeName != "" {
		return admission.Allowed("")
	}
	pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, labels.Set{kubelet.SystemLabel: "true"})
	pinned, err := json.Marshal(&pod)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, pinned)
}
