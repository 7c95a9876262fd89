package takeover_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/furrow-dev/furrow/internal/gardener/takeover"
)

func TestTakeover(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Takeover")
}

var named = metav1.ObjectMeta{Namespace: "extension", Name: "provider", Labels: map[string]string{"app.kubernetes.io/name": "gardener-extension-provider-aws"}}

func running(flags ...string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Command: append([]string{"/gardener-extension-provider-aws", "--config-file=/c.yaml"}, flags...)}}}
}

func deployment(flags ...string) client.Object {
	return &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: running(flags...)}}}
}

func pod(phase corev1.PodPhase) client.Object {
	return &corev1.Pod{ObjectMeta: named, Spec: running("--disable-controllers="), Status: corev1.PodStatus{Phase: phase}}
}

var _ = DescribeTable("a provider extension serves Workers", func(ctx context.Context, serves bool, objects ...client.Object) {
	seed := fake.NewClientBuilder().WithObjects(objects...).Build()
	Expect(takeover.ProviderServes(ctx, seed, "aws")).To(Equal(serves))
	Expect(takeover.ProviderServes(ctx, seed, "gcp")).To(BeFalse())
},
	Entry("not if it is absent", false),
	Entry("as its chart deploys it, even without pods", true, deployment("--disable-controllers=")),
	Entry("not with that controller off", false, deployment("--disable-controllers=bastion,worker")),
	Entry("not in the garden's own cluster", false, deployment("--controllers=backupbucket,backupentry,dnsrecord")),
	Entry("until its last old pod has ended", true, deployment("--disable-controllers=worker"), pod(corev1.PodRunning)),
	Entry("not by a pod that was evicted", false, deployment("--disable-controllers", "worker"), pod(corev1.PodFailed)),
)
