package actuator_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// kubeconfig returns the tests' own, changed.
func kubeconfig(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	GinkgoHelper()
	file, err := clientcmd.Load(env.KubeConfig)
	Expect(err).NotTo(HaveOccurred())
	context := file.Contexts[file.CurrentContext]
	edit(file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo])
	content, err := clientcmd.Write(*file)
	Expect(err).NotTo(HaveOccurred())
	return "# " + marker + "\n" + string(content)
}

// otherServer returns a kubeconfig for a server that gives one answer to everything.
func otherServer(code int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = w.Write([]byte(body))
	}))
	DeferCleanup(server.Close)
	return kubeconfig(func(c *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
		*c, *u = clientcmdapi.Cluster{Server: server.URL + "/" + marker}, clientcmdapi.AuthInfo{Token: marker}
	})
}

func (b *bench) mcm() *appsv1.Deployment {
	GinkgoHelper()
	deployment := &appsv1.Deployment{ObjectMeta: b.named("machine-controller-manager")}
	Expect(b.read(deployment)).To(Succeed())
	return deployment
}

var _ = Describe("Bad input", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	It("names the known types for an unknown one, which can be deleted", func() {
		b.apply(func(w *v1alpha1.Worker) { w.Spec.Type = "tractor" })
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonUnknownType, "tractor", "sim"))
		Expect(b.groups()).To(BeEmpty())
		b.remove(b.worker())
		Eventually(b.pass).Should(BeNil())
	})

	It("stops only the pool whose providerConfig is wrong", func() {
		b.apply()
		b.settle()
		before := b.groups()[0]
		b.edit(func(w *v1alpha1.Worker) {
			w.Spec.Pools = append(w.Spec.Pools, w.Spec.Pools[0])
			w.Spec.Pools[1].Name = "other"
			w.Spec.Pools[0].ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"tgas":{}}`)}
		})
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonInvalidSpec, "spec.pools[0].providerConfig", "tgas"))
		Expect(b.groups()).To(ConsistOf(before, HaveField("Name", "shop-other-north-a")))
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].ProviderConfig = nil })
		b.settle()
	})

	DescribeTable("names a Secret that is missing, keeps its copy, and heals", func(name, key string, needsKey bool) {
		b.apply(b.managed(), b.withSecrets())
		content := b.content(name, key)
		breakages := func() {
			b.remove(&corev1.Secret{ObjectMeta: b.named(name)})
			Eventually(b.pass).Should(stallOn(v1alpha1.ReasonSecretMissing, "Secret "+name, "create it"))
			if needsKey {
				b.putSecret(name, "misspelt", content)
				Eventually(b.pass).Should(stallOn(v1alpha1.ReasonSecretInvalid, "Secret "+name, "key "+key))
			}
		}
		breakages()
		Expect(b.groups()).To(BeEmpty())
		b.putSecret(name, key, content)
		b.settle()

		breakages()
		Expect(b.writes).To(HaveEach(HavePrefix("status")))
		b.putSecret(name, key, content)
		Eventually(b.pass).Should(beReady())
	},
		Entry("credentials", "cloud", "token", false),
		Entry("kubeconfig", "target", "value", true),
		Entry("user data", "boot", "userData", true),
	)

	It("starts no roll to user data that does not exist", func() {
		b.apply(b.withSecrets())
		b.settle()
		class := b.groups()[0].Spec.Template.Spec.Class.Name
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].UserDataSecretRef.Name = "typo" })
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretMissing, "typo"))
		Expect(b.groups()[0].Spec.Template.Spec.Class.Name).To(Equal(class))
	})

	It("does not overwrite a Secret that has a copy's name", func() {
		b.putSecret("shop-furrow-credentials", "mine", marker)
		b.apply(b.withSecrets())
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonNameTaken, "shop-furrow-credentials"))
		b.remove(b.worker())
		Eventually(b.pass).Should(BeNil())
		Expect(b.content("shop-furrow-credentials", "mine")).To(Equal(marker))
	})

	type cluster = clientcmdapi.Cluster
	type user = clientcmdapi.AuthInfo
	DescribeTable("refuses a kubeconfig with", func(cause string, edit func(*cluster, *user)) {
		b.apply(b.managed())
		b.putSecret("target", "value", kubeconfig(edit))
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "Secret target", cause))
		Expect(b.writes).To(HaveEach(MatchRegexp("Worker|ControllerRevision")))
	},
		Entry("exec", "exec", func(_ *cluster, u *user) { u.Exec = &clientcmdapi.ExecConfig{Command: marker} }),
		Entry("an auth provider", "auth-provider", func(_ *cluster, u *user) { u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: marker} }),
		Entry("a token file", "tokenFile", func(_ *cluster, u *user) { u.TokenFile = marker }),
		Entry("a certificate file", "client-certificate", func(_ *cluster, u *user) { u.ClientCertificate = marker }),
		Entry("a key file", "client-key", func(_ *cluster, u *user) { u.ClientKey = marker }),
		Entry("an authority file", "certificate-authority", func(c *cluster, _ *user) { c.CertificateAuthority = marker }),
		Entry("no server", "server", func(c *cluster, _ *user) { c.Server = "" }),
		Entry("a server that is no URL", "not a URL", func(c *cluster, _ *user) { c.Server = "%" + marker }),
		Entry("a garbled key", "cannot be read", func(_ *cluster, u *user) { u.ClientKeyData = []byte(marker) }),
	)

	It("refuses text that is no kubeconfig, and does not quote it", func() {
		b.apply(b.managed())
		b.putSecret("target", "value", "users: "+marker)
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "not a kubeconfig"))
	})

	It("takes a kubeconfig as people save it, and restarts MCM for none of these forms", func() {
		b.apply(b.managed())
		b.settle()
		asJSON, err := yaml.YAMLToJSON(env.KubeConfig)
		Expect(err).NotTo(HaveOccurred())
		for _, content := range []string{"\ufeff" + strings.ReplaceAll(string(env.KubeConfig), "\n", "\r\n"), "\ufeff" + string(asJSON), "---\n" + string(env.KubeConfig)} {
			before := b.mcm().Spec.Template
			b.putSecret("target", "value", content)
			b.settle()
			Expect(b.content("shop-furrow-kubeconfig", "kubeconfig")).To(Equal(content))
			Expect(b.mcm().Spec.Template).To(Equal(before))
		}
	})

	It("restarts MCM for a kubeconfig that reaches the cluster in another way", func() {
		b.apply(b.managed())
		b.settle()
		before := b.mcm().Spec.Template
		b.putSecret("target", "value", kubeconfig(func(c *cluster, _ *user) { c.TLSServerName = "localhost" }))
		Eventually(func() corev1.PodTemplateSpec { b.pass(); return b.mcm().Spec.Template }).ShouldNot(Equal(before))
	})

	DescribeTable("keeps the kubeconfig that works when the new one", func(code int, body, cause string) {
		b.apply(b.managed())
		b.settle()
		b.putSecret("target", "value", otherServer(code, body))
		Eventually(b.pass).Should(stallOn(v1alpha1.ReasonSecretInvalid, cause, "previous kubeconfig"))
		Expect(b.writes).To(HaveEach(HavePrefix("status")))
	},
		Entry("leads to another cluster", http.StatusOK, `{"apiVersion":"v1","kind":"Namespace","metadata":{"uid":"other"}}`, "another cluster"),
		Entry("leads to a cluster that hides its identity", http.StatusForbidden,
			`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403}`, "another cluster"),
		Entry("leads to a proxy that refuses", http.StatusForbidden, `{}`, "does not answer"),
		Entry("is not accepted", http.StatusUnauthorized, `{}`, "does not answer"),
	)
})

var _ = Describe("The copies that MCM reads", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })
	userData := func(class machinev1.MachineClass) string { return b.content(class.SecretRef.Name, "userData") }

	It("have Furrow's placeholders filled in, and MCM's left", func() {
		b.apply(b.withSecrets(), func(w *v1alpha1.Worker) {
			p := &w.Spec.Pools[0]
			p.KubernetesVersion, p.Taints = "1.30.2", []v1alpha1.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}, {Key: "bare", Effect: "NoExecute"}}
			p.Labels = v1alpha1.Labels{"tier": "web", "node-role.kubernetes.io/worker": "", "node.kubernetes.io/kind": "x"}
		})
		b.putSecret("boot", "userData", "\xff\r\n<<KUBERNETES_VERSION>>|<<NODE_LABELS>>|<<NODE_TAINTS>>|<<KUBERNETES_VERSION>> <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>>")
		b.pass()
		Expect(userData(b.classes()[0])).To(Equal("\xff\r\n1.30.2|" +
			"furrow.dev/capacity-type=OnDemand,furrow.dev/pool=general,furrow.dev/worker=shop,node.kubernetes.io/kind=x,tier=web|" +
			"bare:NoExecute,gpu=yes:NoSchedule|1.30.2 <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>>"))
	})

	It("follow new content without a roll", func() {
		b.apply(b.withSecrets())
		b.settle()
		b.putSecret("cloud", "token", "new "+marker)
		b.putSecret("boot", "userData", "new "+marker)
		Expect(b.pass()).To(beReady())
		class := b.classes()[0]
		Expect(userData(class)).To(Equal("new " + marker))
		Expect(b.content(class.CredentialsSecretRef.Name, "token")).To(Equal("new " + marker))
		Expect(b.writes).To(HaveEach(HavePrefix("update *v1.Secret")))
	})

	It("follow, for each class in a roll, the user data that its own revision named", func() {
		b.apply(b.withSecrets())
		b.settle()
		b.putSecret("boot-2", "userData", "second")
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].UserDataSecretRef.Name = "boot-2" })
		b.pass()
		b.deliver()
		b.putSecret("boot", "userData", "first")
		b.pass()
		Expect(b.classes()).To(ConsistOf(WithTransform(userData, Equal("first")), WithTransform(userData, Equal("second"))))
		b.settle()
		Expect(listIn[corev1.SecretList](b).Items).To(HaveLen(5), "three sources, and a copy of the two in use")
	})

	It("are put right after a hand edit", func() {
		b.apply(b.withSecrets())
		b.settle()
		class := b.classes()[0]
		b.patch(&corev1.Secret{ObjectMeta: b.named(class.SecretRef.Name)}, `{"stringData":{"userData":"edited"}}`)
		b.remove(&corev1.Secret{ObjectMeta: b.named(class.CredentialsSecretRef.Name)})
		b.pass()
		Expect(userData(class)).To(Equal(marker))
		Expect(b.content(class.CredentialsSecretRef.Name, "token")).To(Equal(marker))
	})
})
