package clusterapi_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// tokenLife makes the bootstrap provider issue a new token every ten seconds or so.
const tokenLife = 20 * time.Second

// provider is Furrow's name and version, as clusterctl takes them. install sets it.
var provider string

// install does what `clusterctl init` would, but runs the managers as processes, since no pod runs here.
func install(ctx context.Context, box *framework.Sandbox) error {
	installClusterAPI(ctx, box, "--bootstrap-token-ttl="+tokenLife.String())
	installFurrow(ctx, box)
	return nil
}

func installClusterAPI(ctx context.Context, box *framework.Sandbox, kubeadmFlags ...string) {
	scheme := box.Control.Client.Scheme()
	Expect(errors.Join(clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme))).To(Succeed())
	source, err := run(ctx, nil, nil, "go", "list", "-C", filepath.Join(checkout, "hack", "clusterapi"), "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api")
	Expect(err).NotTo(HaveOccurred())
	module := strings.TrimSpace(string(source))
	Expect(kubectl(ctx, box, nil, "create", "-f", "testdata/hostedcontrolplane.yaml")).To(ContainSubstring("created"))
	// The migration of stored versions has nothing to do in a new cluster.
	migration := "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields"
	installUpstream(ctx, box, "core", filepath.Join(module, "core"), migration, "--feature-gates=ClusterTopology=true")
	installUpstream(ctx, box, "kubeadm", filepath.Join(module, "bootstrap", "kubeadm"), append(kubeadmFlags, migration)...)
}

// installFurrow applies what `clusterctl generate provider` makes of the release layout, and starts
// the manager with that Deployment's own flag and account.
func installFurrow(ctx context.Context, box *framework.Sandbox) {
	releases, err := filepath.Glob(filepath.Join(checkout, "dist", "clusterctl", "infrastructure-furrow", "*", "infrastructure-components.yaml"))
	Expect(releases, err).To(HaveLen(1), "run `make dist-clusterctl`")
	provider = "furrow:" + filepath.Base(filepath.Dir(releases[0]))
	Expect(os.MkdirAll(box.Path("home", "cluster-api"), 0o700)).To(Succeed())
	config := fmt.Appendf(nil, "providers:\n- {name: furrow, type: InfrastructureProvider, url: %q}\n", releases[0])
	Expect(os.WriteFile(box.Path("home", "cluster-api", "clusterctl.yaml"), config, 0o600)).To(Succeed())

	components, err := run(ctx, environment(box), nil, tool("clusterctl"), "generate", "provider", "--infrastructure", provider)
	Expect(err).NotTo(HaveOccurred())
	_, err = kubectl(ctx, box, components, "apply", "--server-side", "--force-conflicts", "--validate=strict", "-f", "-")
	Expect(err).NotTo(HaveOccurred())

	var deployments appsv1.DeploymentList
	Expect(box.Control.Client.List(ctx, &deployments, client.MatchingLabels{clusterv1.ProviderNameLabel: "infrastructure-furrow"})).To(Succeed())
	Expect(deployments.Items).To(HaveLen(1))
	deployment := &deployments.Items[0]
	Expect(deployment.Spec.Template.Spec.Containers).To(ContainElement(And(
		HaveField("Name", "manager"), HaveField("Args", ContainElement("--cluster-api")))))
	furrow, err := framework.Program("furrow")
	Expect(err).NotTo(HaveOccurred())
	hooks := &unstructured.Unstructured{}
	hooks.SetGroupVersionKind(admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"))
	Expect(box.Control.Client.Get(ctx, client.ObjectKey{Name: "furrow-webhook"}, hooks)).To(Succeed())
	port, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())
	redirectWebhooks(hooks.Object, "https://"+process.Address(port), box.Control.CA.Cert)
	Expect(box.Control.Client.Update(ctx, hooks)).To(Succeed())
	// The selector leaves room for a story's own manager.
	start(ctx, box, sandbox.ManagerComponent, port, furrow, "manager", "--cluster-api", "--leader-elect=false",
		"--kubeconfig="+accountOf(ctx, box, deployment), "--watch-label-selector=!"+clusterv1.WatchLabel,
		"--webhook-bind-address="+process.Address(port))
}

// installUpstream applies one of Cluster API's own kustomize bases, with its CRDs, roles and webhooks,
// and runs its manager under its own account.
func installUpstream(ctx context.Context, box *framework.Sandbox, name, source string, args ...string) {
	stream, err := kubectl(ctx, box, nil, "kustomize", filepath.Join(source, "config", "default"))
	Expect(err).NotTo(HaveOccurred())
	objects, err := manifest.Decode[unstructured.Unstructured](stream)
	Expect(err).NotTo(HaveOccurred())
	port, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())

	deployment := &appsv1.Deployment{}
	for _, object := range objects {
		switch object.GetKind() {
		case "Certificate", "Issuer", "Service":
			continue
		case "Deployment":
			Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, deployment)).To(Succeed())
			continue
		case "CustomResourceDefinition":
			Expect(unstructured.SetNestedField(object.Object, "", "metadata", "labels", "clusterctl.cluster.x-k8s.io")).To(Succeed())
		}
		redirectWebhooks(object.Object, "https://"+process.Address(port), box.Control.CA.Cert)
		Expect(box.Control.Client.Create(ctx, object)).To(Succeed())
	}

	start(ctx, box, name, port, tool(name), slices.Concat(args, []string{
		"--kubeconfig=" + accountOf(ctx, box, deployment), "--diagnostics-address=0", "--health-addr=0", "--webhook-port=" + strconv.Itoa(port),
	})...)
}

// redirectWebhooks points every clientConfig within a manifest at a local address.
func redirectWebhooks(value any, address string, ca []byte) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			redirectWebhooks(item, address, ca)
		}
	case map[string]any:
		if path, found, _ := unstructured.NestedString(value, "clientConfig", "service", "path"); found {
			value["clientConfig"] = map[string]any{"url": address + path, "caBundle": base64.StdEncoding.EncodeToString(ca)}
		}
		for _, item := range value {
			redirectWebhooks(item, address, ca)
		}
	}
}

// accountOf writes a kubeconfig for a Deployment's ServiceAccount, and returns its path.
func accountOf(ctx context.Context, box *framework.Sandbox, deployment *appsv1.Deployment) string {
	kubeconfig, err := box.Control.ServiceAccountKubeconfig(ctx, deployment.Namespace, deployment.Spec.Template.Spec.ServiceAccountName)
	Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(path, kubeconfig, 0o600)).To(Succeed())
	return path
}

// start runs a manager for the rest of the suite, and waits for its webhooks. One that ends by itself fails the suite.
func start(ctx context.Context, box *framework.Sandbox, name string, webhookPort int, path string, args ...string) {
	awaitDiscovery(ctx, box)
	serving, err := box.Control.CA.Serving()
	Expect(err).NotTo(HaveOccurred())
	certificates := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(certificates, "tls.crt"), serving.Cert, 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(certificates, "tls.key"), serving.Key, 0o600)).To(Succeed())

	log := box.Path(sandbox.LogDir, name+".log")
	manager, err := process.Start(box.BesideAPIServers(process.Spec{Path: path, Args: append(args, "--webhook-cert-dir="+certificates), Log: log}))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		crashed := manager.Exited()
		manager.Kill()
		Expect(crashed).To(BeFalse(), "%s has exited:\n%s", name, process.Tail(log, 20))
	})
	Eventually(func() error {
		if manager.Exited() {
			return StopTrying(name + " has exited")
		}
		connection, err := box.DialBesideAPIServers(webhookPort)
		if err != nil {
			return err
		}
		return connection.Close()
	}, 5*time.Minute, 200*time.Millisecond).Should(Succeed())
}

// awaitDiscovery waits until the API server lists every CRD, since a manager exits when it misses one.
func awaitDiscovery(ctx context.Context, box *framework.Sandbox) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	Expect(box.Control.Client.List(ctx, &crds)).To(Succeed())
	Eventually(func() ([]string, error) {
		served, err := kubectl(ctx, box, nil, "api-resources", "-o", "name")
		return strings.Fields(string(served)), err
	}, 5*time.Minute, time.Second).Should(ContainElements(sortedNames(crds.Items, func(crd apiextensionsv1.CustomResourceDefinition) string { return crd.Name })))
}
