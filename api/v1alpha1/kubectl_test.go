package v1alpha1_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/config"
)

const machinePool = `apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowMachinePool
metadata: {name: web}
spec:
  machineType: small
  machineImage: {name: linux}
  labels: {tier: web}
`

var _ = DescribeTable("kubectl apply refuses a label with no value", func(ctx SpecContext, clean string) {
	for _, server := range bothServers() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "kubeconfig"), server.KubeConfig, 0o600)).To(Succeed())
		kubectl := func(file string, args ...string) error {
			command := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), append(args, "-f", "-")...)
			command.Stdin, command.Env = strings.NewReader(file), []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "KUBECACHEDIR=" + dir}
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		}
		with := func(labels string) string { return strings.Replace(clean, "{tier: web}", labels, 1) }
		bare := with("{app: shop, node-role.kubernetes.io/worker: , tier: web}")
		namesKey := MatchError(ContainSubstring("the key node-role.kubernetes.io/worker in labels has no value"))
		policy, err := os.ReadFile("../../config/policy/empty-values.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(kubectl(string(policy), "apply")).To(Succeed())

		By("creating")
		Eventually(kubectl, "1m").WithArguments(bare, "apply", "--dry-run=server").Should(namesKey)
		Expect(kubectl(bare, "apply", "--server-side")).To(MatchError(ContainSubstring("needs a value")))

		By("updating")
		Expect(kubectl(with("{app: shop, tier: web}"), "apply")).To(Succeed())
		Expect(kubectl(bare, "apply")).To(MatchError(Or(ContainSubstring("has no value"), ContainSubstring("needs a value"))))
		Expect(kubectl(with(`{node-role.kubernetes.io/worker: ""}`), "apply")).To(Succeed())
		Expect(kubectl(with(""), "apply")).To(Succeed(), "labels that are left empty as a whole are unset")
		Expect(kubectl(clean, "delete")).To(Succeed())
	}
},
	Entry("in a Worker", string(config.Sample())),
	Entry("in a FurrowMachinePool", machinePool),
)
