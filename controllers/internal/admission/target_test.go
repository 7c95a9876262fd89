package admission

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
)

// as returns a client with no more rights than a ServiceAccount has.
func as(namespace, name string) client.Client {
	impersonating := rest.CopyConfig(env.Config)
	impersonating.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + name
	c, err := client.New(impersonating, client.Options{Scheme: env.Scheme})
	Expect(err).NotTo(HaveOccurred())
	return c
}

var _ = Describe("In the cluster that the nodes join", func() {
	var account client.Client
	BeforeEach(func(ctx context.Context) {
		install(ctx, env.Client, config.TargetRBAC())
		account = as(metav1.NamespaceSystem, "furrow-target")
	})
	secret := func(name string, kind corev1.SecretType) *corev1.Secret {
		return &corev1.Secret{Type: kind, ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: name, Annotations: map[string]string{corev1.ServiceAccountNameKey: "default"},
		}}
	}

	It("the account creates and deletes bootstrap tokens, and no other Secret", func(ctx context.Context) {
		for _, other := range []*corev1.Secret{
			secret("minted", corev1.SecretTypeServiceAccountToken),
			secret("bootstrap-token-minted", corev1.SecretTypeServiceAccountToken),
			secret("opaque", corev1.SecretTypeOpaque),
			secret("misnamed", corev1.SecretTypeBootstrapToken),
		} {
			Eventually(account.Create).WithArguments(ctx, other.DeepCopy(), client.DryRunAll).Should(refused("bootstrap tokens"), other.Name)
			Expect(env.Client.Create(ctx, other)).To(Succeed())
			Expect(account.Delete(ctx, other)).To(refused("bootstrap tokens"), other.Name)
		}
		token := secret("bootstrap-token-abc123", corev1.SecretTypeBootstrapToken)
		Expect(account.Create(ctx, token)).To(Succeed())
		Expect(account.Delete(ctx, token)).To(Succeed())
	})

	It("kubectl deletes a serving Node only once it is cordoned", func(ctx context.Context) {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "serving", Labels: map[string]string{v1alpha1.LabelWorker: "shop"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		Expect(env.Client.Create(ctx, node)).To(Succeed())
		Eventually(env.Client.Delete).WithArguments(ctx, node, client.DryRunAll, likeKubectl).Should(refused())
		Expect(kubectl(ctx, "default", "", "delete", "nodes", "--all")).To(refused("furrow replace", "kubectl drain"))
		Expect(account.Delete(ctx, node, client.DryRunAll)).To(Succeed(), "as MCM deletes it")
		Expect(merge(ctx, node, `{"spec":{"unschedulable":true}}`)).To(Succeed())
		Expect(env.Client.Delete(ctx, node, likeKubectl)).To(Succeed())
	})
})
