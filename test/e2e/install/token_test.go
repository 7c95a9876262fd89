package install_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"fmt"

	. "github.com/onsi/gomega"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// kubeadmBindings are what `kubeadm init` grants the group of its node tokens, by the binding's name.
var kubeadmBindings = map[string]string{
	"kubeadm:kubelet-bootstrap":          "system:node-bootstrapper",
	"kubeadm:node-autoapprove-bootstrap": "system:certificates.k8s.io:certificatesigningrequests:nodeclient",
}

// joinWithToken gives the pool user data that asks MCM for a token.
func joinWithToken(s *framework.Story, worker *v1alpha1.Worker) {
	s.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "join"}, StringData: map[string]string{
		"userData": "kubeadm join --token <<BOOTSTRAP_TOKEN>>\nkubelet --node-labels=<<NODE_LABELS>>\n",
	}})
	worker.Spec.Pools[0].UserDataSecretRef = &v1alpha1.UserDataReference{Name: "join"}
}

// requestKubeletCertificate does what the kubelet of the story's only machine would do with its token.
func requestKubeletCertificate(s *framework.Story) {
	s.Eventually(s.VMs).Should(HaveLen(1))
	vms, err := s.VMs()
	s.Expect(err).NotTo(HaveOccurred())
	node := vms[0].Name
	config := rest.AnonymousClientConfig(s.Sandbox.Target.Config)
	config.BearerToken = tokenOf(s, node)
	kubelet, err := client.New(config, client.Options{Mapper: s.Target.RESTMapper()})
	s.Expect(err).NotTo(HaveOccurred())

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.Expect(err).NotTo(HaveOccurred())
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	s.Expect(err).NotTo(HaveOccurred())
	csr := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: certificatesv1.CertificateSigningRequestSpec{
		Request: request, SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
		Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
	}}
	submit := func() error { return kubelet.Create(s.Ctx, csr) }
	s.Eventually(submit).Should(MatchError(apierrors.IsForbidden, "IsForbidden"))
	for name, role := range kubeadmBindings {
		s.CreateInTarget(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:bootstrappers:kubeadm:default-node-token"}},
		})
	}
	s.Eventually(submit).Should(Succeed())
	s.Eventually(func(g Gomega) {
		g.Expect(kubelet.Get(s.Ctx, client.ObjectKey{Name: node}, csr)).To(Succeed())
		g.Expect(cert.ParseCertsPEM(csr.Status.Certificate)).To(ConsistOf(HaveField("Subject.CommonName", "system:node:"+node)))
	}).Should(Succeed())
}

func tokenOf(s *framework.Story, machine string) string {
	var secrets corev1.SecretList
	s.Expect(s.Target.List(s.Ctx, &secrets, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)})).To(Succeed())
	var minted corev1.Secret
	s.Expect(secrets.Items).To(ContainElement(HaveField("Data", HaveKeyWithValue("description", ContainSubstring(machine))), &minted))
	return fmt.Sprintf("%s.%s", minted.Data["token-id"], minted.Data["token-secret"])
}
