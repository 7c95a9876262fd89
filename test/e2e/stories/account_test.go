package stories_test

import (
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("credentials of another account", func(s *framework.Story) {
	w := newWorker(s, withSecrets(s))
	s.AwaitReady(w)
	mergePatch(s, &corev1.Secret{ObjectMeta: objectIn(s, string(w.Spec.SecretRef.Name))}, `{"stringData":{"account":"other"}}`)
	s.Edit(w, withSize(0))
	s.Eventually(s.Machines).Should(BeEmpty())
	s.Expect(s.VMs()).To(BeEmpty())

	s.Logf("without VMs, the Worker may move")
	s.AwaitReady(w)
	s.Edit(w, withSize(1))
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(HaveField("Account", "other")))
	mergePatch(s, &corev1.Secret{ObjectMeta: objectIn(s, string(w.Spec.SecretRef.Name))}, `{"stringData":{"account":"third"}}`)
	s.Await(w, beStalled(v1alpha1.ReasonSecretInvalid, "another account"))
})
