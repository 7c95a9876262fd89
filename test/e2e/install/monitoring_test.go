package install_test

import (
	"context"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const everyOption = "serviceMonitor.enabled=true,alerts.enabled=true,dashboards.enabled=true"

// serviceMonitor has the fields of the Prometheus Operator's kind that the charts may set.
type serviceMonitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector  metav1.LabelSelector `json:"selector"`
		Endpoints []struct {
			Port     string `json:"port"`
			Interval string `json:"interval"`
		} `json:"endpoints"`
	} `json:"spec"`
}

// scraped follows a ServiceMonitor as the operator does, to the Deployments and container ports behind it.
func scraped(all objects, monitor *serviceMonitor) (targets []string) {
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
	Expect(err).NotTo(HaveOccurred())
	for key, object := range all {
		if object.GetKind() != "Service" || object.GetNamespace() != monitor.Namespace || !selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		service := typed[corev1.Service](all, key)
		for _, endpoint := range monitor.Spec.Endpoints {
			if i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == endpoint.Port }); i >= 0 {
				targets = append(targets, behind(all, service, service.Spec.Ports[i].TargetPort.StrVal)...)
			}
		}
	}
	return targets
}

func behind(all objects, service *corev1.Service, portName string) (targets []string) {
	for key, object := range all {
		if object.GetKind() != "Deployment" {
			continue
		}
		pod := typed[appsv1.Deployment](all, key).Spec.Template
		for _, port := range pod.Spec.Containers[0].Ports {
			if port.Name == portName && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				targets = append(targets, fmt.Sprint(object.GetName(), ":", port.ContainerPort))
			}
		}
	}
	return targets
}

func alertNames(all objects) (names []string) {
	var object struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Alert string `json:"alert"`
				} `json:"rules"`
			} `json:"groups"`
		} `json:"spec"`
	}
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(all["PrometheusRule/furrow-alerts"].Object, &object)).To(Succeed())
	for _, group := range object.Spec.Groups {
		for _, rule := range group.Rules {
			names = append(names, rule.Alert)
		}
	}
	return names
}

var _ = Describe("The charts' monitoring", func() {
	It("is the same as kustomize's", func(ctx context.Context) {
		got, want := parse(template(ctx, "--set", everyOption)), overlay(ctx, "resources: [config/prometheus, config/grafana]")
		Expect(got["ServiceMonitor/furrow-metrics"].Object["spec"]).To(Equal(want["ServiceMonitor/furrow-metrics"].Object["spec"]))
		Expect(got["PrometheusRule/furrow-alerts"].Object["spec"]).To(Equal(want["PrometheusRule/furrow"].Object["spec"]))
		ours, theirs := typed[corev1.ConfigMap](got, "ConfigMap/furrow-dashboards"), typed[corev1.ConfigMap](want, "ConfigMap/furrow-dashboards")
		Expect([]*corev1.ConfigMap{ours, theirs}).To(HaveEach(And(HaveField("Labels", HaveKeyWithValue("grafana_dashboard", "1")), HaveField("Data", HaveLen(2)))))
		for name, dashboard := range theirs.Data {
			Expect(ours.Data[name]).To(MatchJSON(dashboard), name)
		}
	})

	It("scrapes each release's pods once, where two shards and the guard share a namespace", func(ctx context.Context) {
		values := "serviceMonitor.enabled=true,serviceMonitor.interval=1m30s,serviceMonitor.labels.release=ours"
		all := parse(template(ctx, "--set", values))
		maps.Copy(all, parse(template(ctx, "--set", values+",fullnameOverride=green")))
		maps.Copy(all, parse(tools{ctx: ctx}.helm("template", "guard", chart+"-guard", "--namespace", "furrow-system", "--set", values)))
		for name, target := range map[string]string{"furrow-metrics": "furrow-manager:8080", "green-metrics": "green-manager:8080", "furrow-guard": "furrow-guard:8080"} {
			monitor := typed[serviceMonitor](all, "ServiceMonitor/"+name)
			Expect(scraped(all, monitor)).To(ConsistOf(target))
			Expect(monitor.Labels).To(HaveKeyWithValue("release", "ours"))
			Expect(monitor.Spec.Endpoints).To(ConsistOf(HaveField("Interval", "1m30s")))
		}
	})

	It("leaves out the alerts that it is told to, and takes other labels", func(ctx context.Context) {
		with := parse(template(ctx, "--set", everyOption))
		without := parse(template(ctx, "--set", everyOption+",alerts.without={FurrowPoolShort,FurrowZoneDown},alerts.labels.release=ours",
			"--set", "dashboards.labels.grafana_dashboard=null,dashboards.labels.team=ours"))
		Expect(append(alertNames(without), "FurrowPoolShort", "FurrowZoneDown")).To(ConsistOf(alertNames(with)))
		Expect(without["PrometheusRule/furrow-alerts"].GetLabels()).To(HaveKeyWithValue("release", "ours"))
		Expect(without["ConfigMap/furrow-dashboards"].GetLabels()).To(And(HaveKey("team"), Not(HaveKey("grafana_dashboard"))))
	})
})
