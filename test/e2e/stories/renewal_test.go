package stories_test

import (
	"fmt"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// boundToken is one of an account's tokens. The API server refuses it once its anchor is deleted.
type boundToken struct {
	anchor     *corev1.Secret
	token      string
	kubeconfig []byte
}

func issueToken(s *framework.Story, account *corev1.ServiceAccount, serial int) boundToken {
	anchor := &corev1.Secret{ObjectMeta: objectIn(s, fmt.Sprint("anchor-", serial))}
	s.CreateInTarget(anchor)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID},
	}}
	s.Expect(s.Target.SubResource("token").Create(s.Ctx, account.DeepCopy(), request)).To(Succeed())
	config, err := clientcmd.Load(s.Sandbox.NodeKubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = request.Status.Token
	content, err := clientcmd.Write(*config)
	s.Expect(err).NotTo(HaveOccurred())
	return boundToken{anchor: anchor, token: request.Status.Token, kubeconfig: content}
}

func (t boundToken) use(s *framework.Story) {
	s.Expect(s.Control.Update(s.Ctx, &corev1.Secret{
		ObjectMeta: objectIn(s, sandbox.KubeconfigSecret), Data: map[string][]byte{sandbox.KubeconfigKey: t.kubeconfig},
	})).To(Succeed())
}

// expectRefused waits, since the API server remembers a good token for ten seconds.
func (t boundToken) expectRefused(s *framework.Story) {
	config, err := clientcmd.RESTConfigFromKubeConfig(t.kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	api, err := kubernetes.NewForConfig(config)
	s.Expect(err).NotTo(HaveOccurred())
	s.Eventually(func() error {
		_, err := api.CoreV1().Nodes().List(s.Ctx, metav1.ListOptions{Limit: 1})
		return err
	}).Should(Satisfy(apierrors.IsUnauthorized))
}

var _ = suite.Story("token-renewals", func(s *framework.Story) {
	account, _ := revocableKubeconfig(s)
	tokens := []boundToken{issueToken(s, account, 0)}
	tokens[0].use(s)
	w := newWorker(s)
	s.AwaitReady(w)
	holdNextBoot(s)
	_, pdb := deploy(s, w, "app", 1, 1)
	pod := mcmPod(s)
	s.WatchBudget("general", 2, 1)

	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked))
	for range 10 {
		old, next := tokens[len(tokens)-1], issueToken(s, account, len(tokens))
		tokens = append(tokens, next)
		next.use(s)
		s.Expect(s.Target.Delete(s.Ctx, old.anchor)).To(Succeed())
		s.Eventually(func() (string, error) {
			var copied corev1.Secret
			err := s.Control.Get(s.Ctx, s.Key(w.Name+"-furrow-kubeconfig"), &copied)
			return string(copied.Data["kubeconfig"]), err
		}).Should(ContainSubstring(next.token))
	}
	// MCM has yet to drain and delete the Node, and none of that works with a token that it has had.
	for _, revoked := range tokens[:10] {
		revoked.expectRefused(s)
	}
	s.Expect(s.Target.Delete(s.Ctx, pdb)).To(Succeed())
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0")))
	s.Expect(s.Nodes()).To(HaveLen(1))
	s.Expect(s.MCMPods()).To(ConsistOf(And(HaveField("UID", pod.UID), HaveField("Status.ContainerStatuses", HaveEach(HaveField("RestartCount", BeZero()))))))
})
