package kube_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/furrow-dev/furrow/internal/kube"
)

func TestKube(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Steps with the Kubernetes API")
}

var _ = DescribeTable("Clip",
	func(message, want string) { Expect(kube.Clip(message, 6)).To(Equal(want)) },
	Entry("keeps a message that fits", "abcdef", "abcdef"),
	Entry("counts the dots within the limit", "abcdefg", "abc..."),
	Entry("drops a character that the limit would split", "abädefg", "ab..."),
)

var _ = It("Edit writes only a difference, and only on the version that was read", func(ctx SpecContext) {
	c, object := fake.NewClientBuilder().Build(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "settings"}}
	Expect(c.Create(ctx, object)).To(Succeed())
	stale := object.DeepCopy()
	set := func(m *corev1.ConfigMap) { m.Data = map[string]string{"key": "value"} }

	Expect(kube.Edit(ctx, c, object, set)).To(Succeed())
	written := object.ResourceVersion
	Expect(written).NotTo(Equal(stale.ResourceVersion))
	Expect(kube.Edit(ctx, c, object, set)).To(Succeed())
	Expect(object.ResourceVersion).To(Equal(written))
	Expect(kube.Edit(ctx, c, stale, set)).To(And(MatchError(apierrors.IsConflict, "IsConflict"), MatchError(ContainSubstring("ConfigMap settings"))))
})
