package clusterapi_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// Every story runs on what clusterctl generates. This one covers what they leave out.
var _ = suite.Story("clusterctl", func(s *framework.Story) {
	s.Logf("the substitution of variables leaves the CRDs as they are")
	files, err := filepath.Glob(filepath.Join(checkout, "config", "clusterapi", "crd", "*_*.yaml"))
	s.Expect(files, err).To(HaveLen(5))
	for _, file := range files {
		text, err := os.ReadFile(file)
		s.Expect(err).NotTo(HaveOccurred())
		source, err := manifest.Decode[apiextensionsv1.CustomResourceDefinition](text)
		s.Expect(source, err).To(HaveLen(1))
		var installed apiextensionsv1.CustomResourceDefinition
		s.Expect(s.Control.Get(s.Ctx, s.Key(source[0].Name), &installed)).To(Succeed())
		s.Expect(installed.Spec.Versions).To(Equal(source[0].Spec.Versions))
		s.Expect(installed.Labels).To(HaveKeyWithValue("cluster.x-k8s.io/v1beta2", "v1alpha1"))
	}

	s.Logf("the components move to another namespace as a whole")
	moved, err := run(s.Ctx, environment(s.Sandbox), nil, tool("clusterctl"), "generate", "provider", "--infrastructure", provider, "--target-namespace=elsewhere")
	s.Expect(string(moved), err).To(And(ContainSubstring("namespace: elsewhere"), Not(ContainSubstring("furrow-system"))))

	s.Logf("the template takes the manual's values, and none for the optional variables")
	for variable, want := range map[string]string{
		"FURROW_PROVIDER_CONFIG={subnets: {eu-west-1a: subnet-0a}}": "eu-west-1a: subnet-0a",
		"FURROW_NODE_NAME={{ ds.meta_data.local_hostname }}":        "name: '{{ ds.meta_data.local_hostname }}'",
	} {
		env := environment(s.Sandbox, variable, "CONTROL_PLANE_KIND=HostedControlPlane",
			"FURROW_TYPE=aws", "FURROW_REGION=eu-west-1", "FURROW_MACHINE_TYPE=m7i.xlarge", "FURROW_IMAGE_ID=ami-0123456789abcdef0")
		// A name of digits must stay a string.
		objects, err := run(s.Ctx, env, nil, tool("clusterctl"), "generate", "cluster", "2026", "--infrastructure", provider,
			"--target-namespace", s.Namespace, "--kubernetes-version", newVersion)
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(kubectl(s.Ctx, s.Sandbox, objects, "create", "--dry-run=server", "--validate=strict", "-o", "yaml", "-f", "-")).To(ContainSubstring(want))
	}
})

var _ = suite.Story("scoped-manager", func(s *framework.Story) {
	furrow, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	manager, err := process.Start(process.Spec{
		Path: furrow, Log: s.Sandbox.Path(sandbox.LogDir, "scoped-manager.log"),
		Args: []string{
			"manager", "--cluster-api", "--namespace=" + s.Namespace, "--watch-filter=mine",
			"--leader-elect=false", "--kubeconfig=" + s.Sandbox.Path(sandbox.ManagerKubeconfig),
		},
	})
	s.Expect(err).NotTo(HaveOccurred())
	defer manager.Kill()

	create := func(s *framework.Story, name, filter string) *cluster {
		s.Create(
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name + "-kubeconfig"}, Data: map[string][]byte{"value": s.Sandbox.Target.Kubeconfig}},
			&infrav1.FurrowCluster{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{clusterv1.WatchLabel: filter}},
				Spec:       infrav1.FurrowClusterSpec{Type: "sim", Region: "north", Hibernated: true},
			},
			&clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.ClusterSpec{
				InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "FurrowCluster", Name: name},
			}},
		)
		return &cluster{Story: s, name: name}
	}
	otherFilter, otherNamespace := create(s, "filtered", "theirs"), create(s.NewNamespace("other"), "outside", "mine")
	// Ready needs the Worker's status, so the manager also serves the control namespace.
	s.Eventually(create(s, "inside", "mine").furrowCluster).Should(HaveField("Status", haveCondition("Ready", "True", "Available")))
	s.Expect(otherFilter.furrowCluster()).To(HaveField("Finalizers", BeEmpty()))
	s.Expect(otherNamespace.furrowCluster()).To(HaveField("Finalizers", BeEmpty()))
})
