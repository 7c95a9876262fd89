package stories_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("by-the-manual", func(s *framework.Story) {
	s.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "shop-kubeconfig"}, Data: followKubeadmGuide(s).Data})

	createCloudUserData(s)
	version, err := targetAPI(s).Discovery().ServerVersion()
	s.Expect(err).NotTo(HaveOccurred())
	w := newWorker(s, withNodes(1), func(w *v1alpha1.Worker) {
		w.Spec.KubeconfigSecretRef.Name = "shop-kubeconfig"
		pool := &w.Spec.Pools[0]
		pool.UserDataSecretRef.Name, pool.KubernetesVersion = "cloud-user-data", version.Major+"."+version.Minor
		pool.Taints = []v1alpha1.Taint{{Key: "example.com/batch", Effect: corev1.TaintEffectNoSchedule}}
	})
	s.AwaitReady(w)
	nodes, err := s.Nodes()
	s.Expect(nodes, err).To(ConsistOf(And(
		HaveField("Labels", And(HaveKeyWithValue("tier", "web"), HaveKeyWithValue(corev1.LabelTopologyZone, "north-a"))),
		HaveField("Spec.Taints", ContainElement(HaveField("Key", "example.com/batch"))),
		HaveField("Status.NodeInfo.KubeletVersion", version.GitVersion),
	)))
	s.Expect(nodeLogs(s)).To(And(ContainSubstring("/usr/local/bin/kubeadm: OK"), ContainSubstring("/usr/local/bin/kubelet: OK")), "both programs are downloaded and checked")

	s.Expect(s.Control.Delete(s.Ctx, w)).To(Succeed())
	s.Eventually(func() error { return s.Control.Get(s.Ctx, client.ObjectKeyFromObject(w), w) }).Should(MatchError(ContainSubstring("not found")))
	s.Expect(s.VMs()).To(BeEmpty())
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKeyFromObject(&nodes[0]), &corev1.Node{})).To(MatchError(ContainSubstring("not found")))
})

// The sandbox has only the cluster's version to download, so the script gets as far as asking for the pool's kubelet.
var _ = suite.Story("lagging-pool", func(s *framework.Story) {
	createCloudUserData(s)
	newWorker(s, withNodes(1), inPool(func(p *v1alpha1.Pool) { p.UserDataSecretRef.Name, p.KubernetesVersion = "cloud-user-data", "1.33.0" }))
	s.Eventually(func() string { return nodeLogs(s) }).Should(MatchRegexp(`(?s)/usr/local/bin/kubeadm: OK.*curl: .* 404`))
})

// createCloudUserData stores the script of the clouds' samples, with the two values that its reader is told to set.
// The script for AWS asks the instance's metadata service for its name, so it does not run here.
func createCloudUserData(s *framework.Story) {
	userData, _ := readSample(s, "gcp.yaml")
	script := userData.StringData[cloud.UserDataKey]
	for _, other := range []string{"azure.yaml", "openstack.yaml"} {
		same, _ := readSample(s, other)
		s.Expect(same.StringData[cloud.UserDataKey]).To(Equal(script), "this story stands for %s too", other)
	}
	for other, from := range map[string]string{"aws.yaml": "printf '%s\\n' overlay", "real-nodes.yaml": "# Drop --cloud-provider"} {
		same, _ := readSample(s, other)
		_, ending, found := strings.Cut(script, from)
		s.Expect(found).To(BeTrue(), "the script has %q", from)
		s.Expect(same.StringData[cloud.UserDataKey]).To(HaveSuffix(from+ending), "%s ends as the others do", other)
	}
	s.Expect(script).NotTo(ContainSubstring("metadata"))
	cluster := s.Sandbox.RealNodes().Kubeadm
	script = regexp.MustCompile(`(?m)^api_server=.*`).ReplaceAllLiteralString(script, "api_server="+cluster.APIServer)
	script = regexp.MustCompile(`(?m)^ca_cert_hash=.*`).ReplaceAllLiteralString(script, "ca_cert_hash="+cluster.CACertHash)
	userData.Name, userData.StringData[cloud.UserDataKey] = "cloud-user-data", script
	s.Create(userData)
}

// followKubeadmGuide runs the commands of docs/clouds/kubeadm.md as they stand, and returns the Secret that they make.
func followKubeadmGuide(s *framework.Story) *corev1.Secret {
	guide, err := os.ReadFile(checkout + "docs/clouds/kubeadm.md")
	s.Expect(err).NotTo(HaveOccurred())
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(guide)[1]

	dir, err := os.MkdirTemp(s.Sandbox.Path(), "guide-")
	s.Expect(err).NotTo(HaveOccurred())
	shipped, err := filepath.Abs(checkout + "config")
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(os.Symlink(shipped, filepath.Join(dir, "config"))).To(Succeed())
	admin, err := clientcmd.Load(s.Sandbox.Target.Kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	admin.Contexts["shop"] = admin.Contexts[admin.CurrentContext]
	s.Expect(clientcmd.WriteToFile(*admin, filepath.Join(dir, "admin"))).To(Succeed())

	cmd := exec.CommandContext(s.Ctx, "bash", "-euo", "pipefail", "-c", string(commands))
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + filepath.Join(dir, "admin"), "PATH=" + filepath.Dir(s.Sandbox.Path(sandbox.Kubectl)) + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	s.Expect(err).NotTo(HaveOccurred(), "%s", out)

	var secret corev1.Secret
	s.Expect(s.Control.Get(s.Ctx, client.ObjectKey{Namespace: "shop", Name: "shop-kubeconfig"}, &secret)).To(Succeed())
	return &secret
}
