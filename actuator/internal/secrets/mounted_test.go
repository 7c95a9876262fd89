package secrets

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

type credentials = clientcmdapi.AuthInfo

// kubeconfigAs has a new name and date each time, as those have that tools renew. Its server is a closed port.
func kubeconfigAs(user *credentials) []byte {
	name := time.Now().Format("150405.000000000")
	dated := map[string]runtime.Object{"written": &runtime.Unknown{Raw: []byte(`{"at":"` + name + `"}`), ContentType: runtime.ContentTypeJSON}}
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://127.0.0.1:1", Extensions: dated}},
		AuthInfos:      map[string]*credentials{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	Expect(err).NotTo(HaveOccurred())
	return content
}

func newToken() *credentials { return &credentials{Token: time.Now().Format("t150405.000000000")} }

func newCertificate() *credentials {
	certificate, key, err := cert.GenerateSelfSignedCertKey("mcm", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return &credentials{ClientCertificateData: certificate, ClientKeyData: key}
}

var _ = Describe("The kubeconfig that pods mount", func() {
	const copyName = "shop-furrow-kubeconfig"
	var k *Keeper
	start := func(keeper *Keeper) {
		k = keeper
		k.Wake, k.Worker.Spec.KubeconfigSecretRef = func() {}, &v1alpha1.KubeconfigReference{Name: "target", Key: "value"}
	}
	inspect := func(ctx SpecContext) Inspection {
		GinkgoHelper()
		k.read = nil
		found, err := k.Inspect(ctx, Fleet{})
		Expect(err).NotTo(HaveOccurred())
		Expect(k.Apply(ctx, found)).To(Succeed())
		return found
	}
	renew := func(ctx SpecContext, user *credentials) Inspection {
		GinkgoHelper()
		Expect(k.Client.Update(ctx, secret("target", "value", string(kubeconfigAs(user))))).To(Succeed())
		return inspect(ctx)
	}
	// mount reads the copy as MCM does, and returns the files that client-go will read again.
	mount := func(ctx SpecContext) (rereads []string) {
		GinkgoHelper()
		dir := GinkgoT().TempDir()
		for name, content := range stored(ctx, k, copyName).Data {
			Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
		}
		config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, MountedKey))
		Expect(config, err).To(And(HaveField("Host", "https://127.0.0.1:1"), HaveField("CertData", BeEmpty()), HaveField("KeyData", BeEmpty())))
		for _, path := range []string{config.BearerTokenFile, config.CertFile, config.KeyFile} {
			content, _ := os.ReadFile(path) // A path is empty for the other kind of credential.
			rereads = append(rereads, string(content))
		}
		return rereads
	}
	filesOf := func(user *credentials) []string {
		return []string{user.Token, string(user.ClientCertificateData), string(user.ClientKeyData)}
	}

	DescribeTable("stays the same, with a new file beside it,", func(ctx SpecContext, issue, otherKind func() *credentials) {
		start(newKeeper(keys("cloud", firstKey), secret("target", "value", string(kubeconfigAs(issue())))))
		first := inspect(ctx)
		Expect(first.Renewed).To(BeZero())

		user := issue()
		second := renew(ctx, user)
		Expect(mount(ctx)).To(Equal(filesOf(user)))
		Expect(second.MountedDigest).To(Equal(first.MountedDigest))
		Expect(second.KubeconfigDigest).NotTo(Equal(first.KubeconfigDigest), "Furrow's own clients are made anew")
		Expect(second.Renewed).NotTo(BeZero())
		k.Memory = &Memory{}
		Expect(inspect(ctx).Renewed).To(Equal(second.Renewed), "after a restart of the manager")

		By("and changes for another kind of credential")
		Expect(renew(ctx, otherKind())).To(And(HaveField("MountedDigest", Not(Equal(first.MountedDigest))), HaveField("Renewed", BeZero())))
	},
		Entry("for a new token", newToken, newCertificate),
		Entry("for a new client certificate", newCertificate, newToken),
	)

	It("is made from a copy of format 1 whose source has gone", func(ctx SpecContext) {
		user := newToken()
		start(newKeeper(keys("cloud", firstKey), asCopy(secret(copyName, KubeconfigKey, string(kubeconfigAs(user))))))
		Expect(inspect(ctx)).To(And(HaveField("Lacking", false), HaveField("MountedDigest", Not(BeEmpty()))))
		Expect(mount(ctx)).To(Equal(filesOf(user)))
	})

	It("needs no user", func(ctx SpecContext) {
		anonymous, _, _ := strings.Cut(string(kubeconfigAs(newToken())), "users:")
		start(newKeeper(keys("cloud", firstKey), secret("target", "value", anonymous)))
		Expect(inspect(ctx).Problem).To(BeNil())
		Expect(mount(ctx)).To(HaveEach(BeEmpty()))
	})
})
