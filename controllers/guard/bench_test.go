package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/furrow-dev/furrow/internal/testenv"
)

const (
	benchNodes, benchDeployments, benchReplicas = 200, 200, 50
	// Evictions in the second namespace never reach the guard.
	guarded, unguarded = "guarded", "unguarded"
)

// BenchmarkGuard runs bin/furrow guard against an API server with 10,000 pods. It times evictions that
// are not held, alternating between two equal namespaces of which the webhook covers one. They are
// dry runs, which take the guard's usual path and leave the pods for the next round.
func BenchmarkGuard(b *testing.B) {
	g, ctx := NewWithT(b), b.Context()
	objects, hook, err := shipped()
	g.Expect(err).NotTo(HaveOccurred())
	hook.Webhooks[0].FailurePolicy = new(admissionregistrationv1.Fail) // A guard that is not reached must not look fast.
	hook.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: guarded}}
	env, err := testenv.Start(testenv.Options{
		Webhooks: envtest.WebhookInstallOptions{ValidatingWebhooks: []*admissionregistrationv1.ValidatingWebhookConfiguration{hook}},
	})
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })
	user, err := install(ctx, env, objects)
	g.Expect(err).NotTo(HaveOccurred())
	config := rest.CopyConfig(env.Config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	api := kubernetes.NewForConfigOrDie(config)
	g.Expect(populate(ctx, env.Client)).To(Succeed())

	process := startGuard(b, env, user)
	evict := func(namespace, pod string) error {
		return api.CoreV1().Pods(namespace).EvictV1(ctx, &policyv1.Eviction{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
	}
	g.Eventually(func() error { return evict(guarded, "lone") }, 5*time.Minute, time.Second).Should(beHeld())

	for replica, name := range []string{"cordoned", "uncordoned"} {
		b.Run(name, func(b *testing.B) {
			times := map[string][]time.Duration{}
			quickBefore, allBefore := webhookCalls(b, api)
			for i := 0; b.Loop(); i++ {
				for _, namespace := range []string{guarded, unguarded} {
					began := time.Now()
					err := evict(namespace, fmt.Sprintf("web-%d-%d", i%(benchDeployments/2), replica))
					times[namespace] = append(times[namespace], time.Since(began))
					NewWithT(b).Expect(err).NotTo(HaveOccurred())
				}
			}
			quick, all := webhookCalls(b, api)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*(quick-quickBefore)/(all-allBefore), "calls-under-5ms-%")
			b.ReportMetric(percentile(times[unguarded], 99), "plain-p99-ms")
			b.ReportMetric(percentile(times[guarded], 50)-percentile(times[unguarded], 50), "added-p50-ms")
			b.ReportMetric(percentile(times[guarded], 99)-percentile(times[unguarded], 99), "added-p99-ms")
			b.ReportMetric(peakMiB(b, process.Process.Pid), "peak-MiB")
		})
	}

	began := time.Now()
	g.Expect(process.Process.Signal(syscall.SIGTERM)).To(Succeed())
	g.Expect(process.Wait()).To(Succeed())
	fmt.Println("SIGTERM to exit:", time.Since(began))
}

func startGuard(b *testing.B, env *testenv.Env, user *envtest.AuthenticatedUser) *exec.Cmd {
	g, serving := NewWithT(b), env.WebhookInstallOptions
	content, err := user.KubeConfig()
	g.Expect(err).NotTo(HaveOccurred())
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	g.Expect(os.WriteFile(kubeconfig, content, 0o600)).To(Succeed())
	process := exec.CommandContext(b.Context(), "../../bin/furrow", "guard", "--linger=0s", "--kubeconfig", kubeconfig, "--webhook-cert-dir", serving.LocalServingCertDir,
		"--webhook-bind-address", fmt.Sprintf("%s:%d", serving.LocalServingHost, serving.LocalServingPort),
		"--metrics-bind-address=0", "--health-probe-bind-address=0")
	g.Expect(process.Start()).To(Succeed())
	return process
}

// webhookCalls returns the API server's own count of its calls to the guard: those that took at most 5 ms, and all.
func webhookCalls(b *testing.B, api kubernetes.Interface) (quick, all float64) {
	text, err := api.CoreV1().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(b.Context())
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	bucket := func(limit string) float64 {
		line := regexp.MustCompile(`apiserver_admission_webhook_admission_duration_seconds_bucket\{.*rejected="false".*le="` + limit + `"\} (\S+)`)
		match := line.FindSubmatch(text)
		if match == nil {
			return 0 // No call has been allowed yet.
		}
		count, err := strconv.ParseFloat(string(match[1]), 64)
		NewWithT(b).Expect(err).NotTo(HaveOccurred())
		return count
	}
	return bucket(`0\.005`), bucket(`\+Inf`)
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return times[len(times)*p/100].Seconds() * 1000
}

// peakMiB is the most resident memory that the process has ever had, its start included.
func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kiB, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	return kiB / 1024
}

// populate gives each Deployment a Service, a budget, and a first pod on the one cordoned node.
func populate(ctx context.Context, c client.Client) error {
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guarded}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: unguarded}},
	}
	for i := range benchNodes {
		objects = append(objects, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}, Spec: corev1.NodeSpec{Unschedulable: i == 0}})
	}
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	group.Go(func() error { return populateDeployment(ctx, c, guarded, "lone", []string{"lone"}) })
	for i := range benchDeployments {
		name, pods := fmt.Sprint("web-", i/2), []string{}
		for replica := range benchReplicas {
			pods = append(pods, fmt.Sprint(name, "-", replica))
		}
		group.Go(func() error { return populateDeployment(ctx, c, []string{guarded, unguarded}[i%2], name, pods) })
	}
	return group.Wait()
}

func populateDeployment(ctx context.Context, c client.Client, namespace, name string, pods []string) error {
	labels := map[string]string{"app": name, "pod-template-hash": "7c5ddbdf54", "app.kubernetes.io/version": "1.2.3", "team": "shop"}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	container := corev1.Container{Name: "web", Image: "web"}
	for i := range 30 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 40)})
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
	named := func(name string, owner client.Object, kind string) metav1.ObjectMeta {
		object := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: maps.Clone(labels)}
		if owner != nil {
			object.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
		}
		return object
	}

	deployment := &appsv1.Deployment{ObjectMeta: named(name, nil, ""),
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(len(pods))), Selector: selector, Template: template}}
	service := &corev1.Service{ObjectMeta: named(name, nil, ""),
		Spec: corev1.ServiceSpec{Selector: selector.MatchLabels, ClusterIP: corev1.ClusterIPNone}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(name, nil, ""),
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(1))}}
	open := client.RawPatch(types.MergePatchType, []byte(`{"status":{"observedGeneration":1,"disruptionsAllowed":1}}`))
	if err := errors.Join(c.Create(ctx, deployment), c.Create(ctx, service), c.Create(ctx, budget), c.Status().Patch(ctx, budget, open)); err != nil {
		return err
	}
	set := &appsv1.ReplicaSet{ObjectMeta: named(name, deployment, "Deployment"), Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	if err := c.Create(ctx, set); err != nil {
		return err
	}
	for i, podName := range pods {
		pod := &corev1.Pod{ObjectMeta: named(podName, set, "ReplicaSet"), Spec: *template.Spec.DeepCopy()}
		pod.Spec.NodeName = fmt.Sprint("node-", i*benchNodes/benchReplicas)
		if err := c.Create(ctx, pod); err != nil {
			return err
		}
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		if err := c.Status().Update(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}
