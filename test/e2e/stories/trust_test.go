package stories_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const marker = framework.Marker("trust-secret-4c8e2a6f0d")

// The other stories want neither the guard nor the log of a manager at its most verbose. With one cluster,
// the Secrets are where the guard runs.
var trustSuite = framework.NewSuite("trust", sandbox.Options{ManagerArgs: []string{"-v=10"}})

var _ = trustSuite.Story("secrets stay secret", func(s *framework.Story) {
	t := &trust{Story: s, secrets: []framework.Marker{marker}}
	good := t.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		s.Expect(user.Token).NotTo(BeEmpty())
		t.secrets = append(t.secrets, framework.Marker(user.Token))
	})
	s.Create(
		marker.Secret(s.Namespace, "target", map[string]string{sandbox.KubeconfigKey: good}),
		marker.Secret(s.Namespace, "boot", map[string]string{"userData": "kubelet --node-labels=<<NODE_LABELS>> --token=" + string(marker)}))
	elsewhere := s.NewNamespace("elsewhere")
	s.Create(marker.Secret(elsewhere.Namespace, "cloud", map[string]string{"token": string(marker)}))
	s.WatchWorker(func(w *v1alpha1.Worker) { t.expectCleanObject(w) })
	t.worker = newWorker(s, func(w *v1alpha1.Worker) {
		w.Spec.SecretRef, w.Spec.KubeconfigSecretRef.Name = &v1alpha1.SecretReference{Name: "cloud"}, "target"
		w.Spec.Pools[0].UserDataSecretRef = &v1alpha1.UserDataReference{Name: "boot"}
	})

	s.Logf("a Secret of another namespace is none")
	s.Await(t.worker, beStalled(v1alpha1.ReasonSecretMissing, "Secret cloud"))
	s.Expect(s.MachineDeployments()).To(BeEmpty())
	t.refuseWhatIsTheManagers(elsewhere.Namespace)
	s.Create(marker.Secret(s.Namespace, "cloud", map[string]string{"token": string(marker)}))
	s.AwaitReady(t.worker)
	t.readCLI("Available", everyCommand...)

	t.refuseKubeconfigs()
	t.put("target", sandbox.KubeconfigKey, good)
	t.put("boot", "misspelt", string(marker))
	s.Await(t.worker, beStalled(v1alpha1.ReasonSecretInvalid, "Secret boot"))
	t.readCLI("Secret boot", everyCommand...)

	s.Logf("a backend refuses credentials that it cannot parse")
	elsewhere.Create(marker.Secret(elsewhere.Namespace, "garbled", map[string]string{"serviceAccountJSON": `{"private_key": ` + string(marker)}))
	garbled := newWorker(elsewhere, func(w *v1alpha1.Worker) {
		w.Spec.Type, w.Spec.SecretRef, w.Spec.Pools = "gcp", &v1alpha1.SecretReference{Name: "garbled"}, nil
		w.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"network":"nodes","subnetwork":"nodes"}`)}
	})
	t.expectCleanObject(elsewhere.Await(garbled, beStalled(v1alpha1.ReasonSecretInvalid, "Secret garbled")))

	s.Logf("the guard holds an eviction")
	deploy(s, t.worker, "app", 1, 0)
	node := listOf(s, s.Nodes)[0]
	mergePatch(s, &node, `{"spec":{"unschedulable":true}}`)
	var pods corev1.PodList
	s.Expect(s.Target.List(s.Ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "app"})).To(Succeed())
	s.Eventually(func() error {
		return s.Target.SubResource("eviction").Create(s.Ctx, &pods.Items[0], &policyv1.Eviction{
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
	}).Should(MatchError(ContainSubstring("guard.furrow.dev")))
	t.readEverythingElse()
})

// put replaces the content of a Secret.
func (t *trust) put(name, key, value string) {
	t.Expect(t.Control.Update(t.Ctx, marker.Secret(t.Namespace, name, map[string]string{key: value}))).To(Succeed())
}

func (t *trust) kubeconfig(change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	file, err := clientcmd.Load(t.Sandbox.NodeKubeconfig)
	t.Expect(err).NotTo(HaveOccurred())
	context := file.Contexts[file.CurrentContext]
	change(file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo])
	content, err := clientcmd.Write(*file)
	t.Expect(err).NotTo(HaveOccurred())
	return fmt.Sprintf("# %s\n%s", marker, content)
}

// refuseWhatIsTheManagers tries to name another namespace, an image and an endpoint in the Worker.
func (t *trust) refuseWhatIsTheManagers(other string) {
	for _, attempt := range []struct{ path, value, refusal string }{
		{"secretRef/namespace", `"` + other + `"`, "unknown field"},
		{"kubeconfigSecretRef/namespace", `"` + other + `"`, "unknown field"},
		{"pools/0/userDataSecretRef/namespace", `"` + other + `"`, "unknown field"},
		{"secretRef/name", `"` + other + `/cloud"`, "spec.secretRef.name"},
		{"secretRef/name", `"../../` + other + `/secrets/cloud"`, "spec.secretRef.name"},
		{"machineController/image", `"sandbox.invalid/mine"`, "unknown field"},
		{"machineController/podTemplatePatch", `{}`, "unknown field"},
		{"providerConfig", `{"image":"sandbox.invalid/mine"}`, "providerConfig.image"},
		{"providerConfig", `{"endpoint":"https://sandbox.invalid"}`, "providerConfig.endpoint"},
	} {
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/%s","value":%s}]`, attempt.path, attempt.value)
		t.Eventually(func() error { // The webhook fails open here, so one that answers late is asked again.
			return t.Control.Patch(t.Ctx, t.worker.DeepCopy(), client.RawPatch(types.JSONPatchType, patch), client.DryRunAll, client.FieldValidation("Strict"))
		}).Should(MatchError(ContainSubstring(attempt.refusal)), attempt.path)
	}
}

// refuseKubeconfigs offers ones that would work, if Furrow ran their program or read their files.
func (t *trust) refuseKubeconfigs() {
	program, trace := t.Sandbox.Path("plugin"), t.Sandbox.Path("plugin-ran")
	t.Expect(os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\ntouch %q\n", trace), 0o700)).To(Succeed())
	file := func(name string, content []byte) string {
		t.Expect(os.WriteFile(t.Sandbox.Path(name+string(marker)), content, 0o600)).To(Succeed())
		return t.Sandbox.Path(name + string(marker))
	}
	var asked atomic.Bool
	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Store(true)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer stranger.Close()

	type cluster = clientcmdapi.Cluster
	type user = clientcmdapi.AuthInfo
	withExec := t.kubeconfig(func(_ *cluster, u *user) {
		*u = user{Exec: &clientcmdapi.ExecConfig{
			Command: program, Args: []string{string(marker)}, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	})
	for _, bad := range []struct{ cause, content string }{
		{"exec", withExec},
		{"auth-provider", t.kubeconfig(func(_ *cluster, u *user) {
			*u = user{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "gcp", Config: map[string]string{"cmd-path": program, "access-token": string(marker)}}}
		})},
		{"tokenFile", t.kubeconfig(func(_ *cluster, u *user) { *u = user{TokenFile: file("token-", []byte(u.Token))} })},
		{"certificate-authority", t.kubeconfig(func(c *cluster, _ *user) {
			c.CertificateAuthority, c.CertificateAuthorityData = file("ca-", c.CertificateAuthorityData), nil
		})},
		{"not a kubeconfig", "users: " + string(marker)},
		{"does not answer", t.kubeconfig(func(c *cluster, u *user) {
			*c, *u = cluster{Server: stranger.URL + "/" + string(marker)}, user{Token: string(marker)}
		})},
	} {
		t.put("target", sandbox.KubeconfigKey, bad.content)
		t.Await(t.worker, beStalled(v1alpha1.ReasonSecretInvalid, "Secret target", bad.cause))
		t.readCLI(bad.cause, "why")
	}
	t.Expect(asked.Load()).To(BeTrue())
	t.Expect(trace).NotTo(BeAnExistingFile())

	t.Logf("the program does run for a reader that allows it")
	allowed := file("exec-", []byte(withExec))
	_ = exec.CommandContext(t.Ctx, t.Sandbox.Path(sandbox.Kubectl), "--kubeconfig", allowed, "--cache-dir=", "version").Run()
	t.Expect(trace).To(BeAnExistingFile())
}
