package workloads_test

import (
	"context"
	"os/exec"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("kubectl drain works through the guard", func(s *framework.Story) {
	const linger = 15 * time.Second
	old := bootWorkloadNode(s, "old")
	lone := &framework.App{Name: "lone", Replicas: 1, StartTime: 10 * time.Second, MinAvailable: 1}
	slow := &framework.App{Name: "slow-balancer", Replicas: 1, Annotations: map[string]string{v1alpha1.AnnotationLinger: linger.String()}}
	plain := &framework.App{Name: "unguarded", Replicas: 1, StartTime: 10 * time.Second, Annotations: unguardedApp}
	s.Serve(lone, slow, plain)
	lingerer, err := slow.Pods()
	s.Expect(err).NotTo(HaveOccurred())

	// With no other node yet, the first drain cannot end. It is interrupted, and run again without --force.
	interrupted, interrupt := context.WithCancel(s.Ctx)
	defer interrupt()
	first := drainCommand(interrupted, s, old)
	s.Expect(first.Start()).To(Succeed())
	lone.ExpectHeld()
	slow.ExpectHeld()
	plain.AwaitOutage()
	interrupt()
	s.Expect(first.Wait()).NotTo(Succeed())

	// The new node comes once the second drain is asking, since the linger could pass while kubectl starts.
	second, output := drainCommand(s.Ctx, s, old), gbytes.NewBuffer()
	second.Stdout, second.Stderr = output, output
	s.Expect(second.Start()).To(Succeed())
	s.Eventually(output).Should(gbytes.Say("Waiting until a replacement from Deployment slow-balancer"))
	booted := time.Now()
	bootWorkloadNode(s, "new")
	s.Expect(second.Wait()).To(Succeed(), func() string { return string(output.Contents()) })
	s.Expect(output).To(gbytes.Say("has left its Services and keeps running"))
	s.Expect(time.Since(booted)).To(BeNumerically(">", linger))
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKeyFromObject(&lingerer[0]), &corev1.Pod{})).To(MatchError(ContainSubstring("not found")))
	lone.ExpectNoOutage()
	slow.ExpectNoOutage()
	plain.ExpectOutage()
	s.Expect(framework.Scrape(s.Ctx, s.Sandbox.GuardMetrics)).To(ContainSubstring(`furrow_guard_evictions_total{reason="Lingering",verdict="held"}`))
})

// Karpenter taints a node and evicts its pods, and never cordons it.
var _ = suite.Story("a drainer that only taints", func(s *framework.Story) {
	old := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: bootWorkloadNode(s, "old")}}
	lone := &framework.App{Name: "lone", Replicas: 1, StartTime: 10 * time.Second}
	single := &framework.App{Name: "no-surge", Replicas: 1, StartTime: 10 * time.Second, Strategy: appsv1.DeploymentStrategy{
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))},
	}}
	s.Serve(lone, single)
	evictionOf := func(app *framework.App) func() error {
		pods, err := app.Pods()
		s.Expect(err).NotTo(HaveOccurred())
		return func() error {
			return client.IgnoreNotFound(s.Target.SubResource("eviction").Create(s.Ctx, &pods[0], &policyv1.Eviction{}))
		}
	}
	evictLone, evictSingle := evictionOf(lone), evictionOf(single)

	taint := `[{"op": "add", "path": "/spec/taints/-", "value": {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}}]`
	s.Expect(s.Target.Patch(s.Ctx, old, client.RawPatch(types.JSONPatchType, []byte(taint)))).To(Succeed())
	s.Expect(evictLone()).To(MatchError(ContainSubstring("Waiting until a replacement")))
	s.Expect(evictSingle()).To(Succeed(), "its owner allows no second pod")
	single.AwaitOutage()
	bootWorkloadNode(s, "new")
	s.Eventually(evictLone).Should(Succeed())
	lone.ExpectNoOutage()
	single.ExpectOutage()
})

var _ = suite.StoryAlone("kubectl drain finishes with the guard down", func(s *framework.Story) {
	old := bootWorkloadNode(s, "old")
	lone := &framework.App{Name: "lone", Replicas: 1, StartTime: 10 * time.Second}
	s.Serve(lone)

	s.Sandbox.Component(sandbox.GuardComponent).Stop(0)
	defer restartGuard(s)
	s.Expect(drainNode(s, old)).NotTo(ContainSubstring("guard.furrow.dev"))
	lone.AwaitOutage()
	bootWorkloadNode(s, "new")
	lone.ExpectOutage()
})

// bootWorkloadNode adds a node that no MCM looks after.
func bootWorkloadNode(s *framework.Story, suffix string) string {
	return bootWorkloadNodeIn(s, suffix, "north-a")
}

func bootWorkloadNodeIn(s *framework.Story, suffix, zone string) string {
	name := s.Namespace + "-" + suffix
	stored, err := (&cloud.VM{
		Name: name, Namespace: s.Namespace, ProviderID: "sim://" + name, Region: "north", Zone: zone, Type: "small",
		NodeLabels: map[string]string{framework.NodeKey: s.Namespace},
		NodeTaints: []corev1.Taint{{Key: framework.NodeKey, Value: s.Namespace, Effect: corev1.TaintEffectNoSchedule}},
	}).ConfigMap()
	s.Expect(err).NotTo(HaveOccurred())
	s.Create(stored)
	s.Eventually(func() error { return s.Target.Get(s.Ctx, client.ObjectKey{Name: name}, &corev1.Node{}) }).Should(Succeed())
	return name
}

func drainCommand(ctx context.Context, s *framework.Story, node string) *exec.Cmd {
	return exec.CommandContext(ctx, s.Sandbox.Path(sandbox.Kubectl), "--kubeconfig", s.Sandbox.Path(sandbox.TargetKubeconfig),
		"--cache-dir=", "drain", node, "--ignore-daemonsets", "--timeout=5m")
}

func drainNode(s *framework.Story, node string) string {
	out, err := drainCommand(s.Ctx, s, node).CombinedOutput()
	s.Logf("%s", out)
	s.Expect(err).NotTo(HaveOccurred())
	return string(out)
}

func restartGuard(s *framework.Story) {
	s.Expect(s.Sandbox.Component(sandbox.GuardComponent).Start()).To(Succeed())
	s.Eventually(s.Sandbox.GuardReady).Should(Succeed())
}
