package install_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	mcmcrds "github.com/gardener/machine-controller-manager/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/controllers/manager"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

// objects are manifests by kind and name.
type objects map[string]*unstructured.Unstructured

func parse(stream []byte, err error) objects {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	list, err := manifest.Decode[unstructured.Unstructured](stream)
	Expect(err).NotTo(HaveOccurred())
	all := objects{}
	for _, object := range list {
		key := object.GetKind() + "/" + object.GetName()
		Expect(all).NotTo(HaveKey(key))
		all[key] = object
	}
	return all
}

func template(ctx context.Context, args ...string) ([]byte, error) {
	return tools{ctx: ctx}.helm(append([]string{"template", "furrow", chart, "--namespace", "furrow-system"}, args...)...)
}

func typed[T any](all objects, key string) *T {
	GinkgoHelper()
	Expect(all).To(HaveKey(key))
	object := new(T)
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(all[key].Object, object, true)).To(Succeed())
	return object
}

func podOf(all objects) corev1.PodSpec {
	return typed[appsv1.Deployment](all, "Deployment/furrow-manager").Spec.Template.Spec
}

// essence drops what the two tools do in their own ways: marking objects, and restarting pods for a new configuration.
func (all objects) essence() map[string]string {
	texts := map[string]string{}
	for key, object := range all {
		if kind := object.GetKind(); kind == "Namespace" || kind == "ConfigMap" {
			continue
		}
		object.SetLabels(nil)
		if object.GetKind() == "CustomResourceDefinition" {
			object.SetAnnotations(nil)
		}
		unstructured.RemoveNestedField(object.Object, "spec", "template", "metadata", "annotations")
		if volumes, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec", "volumes"); found {
			delete(volumes.([]any)[0].(map[string]any), "configMap")
		}
		text, err := yaml.Marshal(object.Object)
		Expect(err).NotTo(HaveOccurred())
		texts[key] = string(text)
	}
	return texts
}

func expectSame(got, want map[string]string) {
	GinkgoHelper()
	Expect(slices.Collect(maps.Keys(got))).To(ConsistOf(slices.Collect(maps.Keys(want))))
	for key := range want {
		Expect(got[key]).To(Equal(want[key]), key)
	}
}

// overlay builds a kustomization beside a copy of the config directory.
func overlay(ctx context.Context, kustomization string) objects {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(filepath.Join(dir, "config"), os.DirFS(configDir))).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600)).To(Succeed())
	return parse(tools{ctx: ctx}.kubectl(nil, "kustomize", dir))
}

// asReleased removes the descriptions from a schema. A property of that name is a map, and stays.
// It also removes the one optional field of a Node that is newer than the Kubernetes that MCM was released with.
func asReleased(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if _, prose := value["description"].(string); prose {
			delete(value, "description")
		}
		delete(value, "podPreemptionPolicy")
		for _, child := range value {
			asReleased(child)
		}
	case []any:
		for _, child := range value {
			asReleased(child)
		}
	}
	return value
}

var _ = Describe("The chart", func() {
	DescribeTable("installs the same as kustomize",
		func(ctx context.Context, kustomization string, args ...string) {
			expectSame(parse(template(ctx, args...)).essence(), overlay(ctx, kustomization).essence())
		},
		Entry("by default", "resources: [config/default]"),
		Entry("with cert-manager", "{resources: [config/default], components: [config/certmanager]}", "--set", "certManager.enabled=true"),
	)

	DescribeTable("adds a door's own manifests, and flags that the manager takes",
		func(ctx context.Context, value, flag string, patterns ...string) {
			got, want := parse(template(ctx, "--set", value)), parse(template(ctx))
			Expect(podOf(got).Containers[0].Args).To(ContainElement(flag))
			Expect(manager.NewCommand().ParseFlags(podOf(got).Containers[0].Args)).To(Succeed())
			for _, pattern := range patterns {
				files, err := filepath.Glob(filepath.Join(configDir, pattern))
				Expect(err).NotTo(HaveOccurred())
				for _, file := range files {
					maps.Copy(want, parse(os.ReadFile(file)))
				}
			}
			want["Deployment/furrow-manager"] = got["Deployment/furrow-manager"]
			expectSame(got.essence(), want.essence())
		},
		Entry("Gardener", "gardener.workerTypes={aws,sim}", "--gardener-worker-types=aws,sim", "gardener/rbac.yaml"),
		Entry("Cluster API", "clusterAPI.enabled=true", "--cluster-api", "clusterapi/crd/*_*.yaml", "clusterapi/rbac/role.yaml", "clusterapi/rbac/binding.yaml"),
	)

	DescribeTable("has only the rights for RolloutSequences that its mode needs",
		func(ctx context.Context, values string, follows, grants bool) {
			all := parse(template(ctx, "--set", values))
			Expect(manager.NewCommand().ParseFlags(podOf(all).Containers[0].Args)).To(Succeed())
			Expect(all["ClusterRoleBinding/furrow-follow-sequences"] != nil).To(Equal(follows))
			Expect(all["ClusterRoleBinding/furrow-grant-turns"] != nil).To(Equal(grants))
		},
		Entry(nil, "rolloutSequences.mode=Grant", true, true),
		Entry(nil, "rolloutSequences.mode=None", false, false),
		Entry(nil, "watch.namespace=a", false, false),
		Entry(nil, "watch.namespace=a,rolloutSequences.mode=Follow", true, false),
	)

	It("holds the schemas of the MCM release in go.mod, unless told not to", func(ctx context.Context) {
		with, without := parse(template(ctx)), parse(template(ctx, "--set", "crds.mcm=false"))
		released := parse(slices.Concat(mcmcrds.MachineClassCRD, mcmcrds.MachineDeploymentCRD, mcmcrds.MachineSetCRD, mcmcrds.MachineCRD), nil)
		Expect(released).To(HaveLen(4))
		Expect(without).To(HaveLen(len(with) - 4))
		for key, crd := range released {
			Expect(asReleased(with[key].Object["spec"])).To(BeComparableTo(asReleased(crd.Object["spec"])), key)
			Expect(without).NotTo(HaveKey(key))
		}
	})

	It("keeps its certificate and can be called, in a Gardener seed", func(ctx context.Context) {
		all := parse(template(ctx, "--set", "gardener.version=v1.140.0,gardener.seed.name=a,gardener.workerTypes={aws}"))
		for _, key := range []string{"Secret/furrow-webhook-cert", "ValidatingWebhookConfiguration/furrow-webhook"} {
			Expect(all[key].GetAnnotations()).To(HaveKeyWithValue("resources.gardener.cloud/ignore", "true"), key)
		}
		Expect(all["Service/furrow-webhook"].GetAnnotations()).To(HaveKeyWithValue(HaveSuffix("/from-world-to-ports"), ContainSubstring("9443")))
	})

	It("shares no object between two releases", func(ctx context.Context) {
		first := parse(template(ctx))
		for key := range parse(template(ctx, "--set", "fullnameOverride=second,crds.mcm=false,crds.furrow=false")) {
			Expect(first).NotTo(HaveKey(key))
		}
	})

	It("gives the webhook and the manager the same selector", func(ctx context.Context) {
		all := parse(template(ctx, "--set-json", `watch.labelSelector={"matchLabels": {"a": "1"}, "matchExpressions": [
			{"key": "b", "operator": "In", "values": ["x", "y"]}, {"key": "c", "operator": "NotIn", "values": ["z"]},
			{"key": "d", "operator": "Exists"}, {"key": "e", "operator": "DoesNotExist"}]}`))
		hooks := typed[admissionregistrationv1.ValidatingWebhookConfiguration](all, "ValidatingWebhookConfiguration/furrow-webhook")
		Expect(metav1.FormatLabelSelector(hooks.Webhooks[0].ObjectSelector)).To(Equal("a=1,b in (x,y),c notin (z),d,!e"))
		Expect(podOf(all).Containers[0].Args).To(ContainElement("--watch-label-selector=a=1,b in (x,y),c notin (z),d,!e"))
	})

	It("keeps off Furrow's nodes whatever the affinity, unless told otherwise", func(ctx context.Context) {
		affinity := `affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
			{"matchExpressions": [{"key": "a", "operator": "Exists"}]}, {"matchExpressions": [{"key": "b", "operator": "Exists"}]}]}}}`
		terms := func(args ...string) []corev1.NodeSelectorTerm {
			return podOf(parse(template(ctx, append(args, "--set-json", affinity)...))).Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		}
		keepOff := corev1.NodeSelectorRequirement{Key: "furrow.dev/worker", Operator: corev1.NodeSelectorOpDoesNotExist}
		Expect(terms()).To(And(HaveLen(2), HaveEach(HaveField("MatchExpressions", And(HaveLen(2), ContainElement(keepOff))))))
		Expect(terms("--set", "allowManagedNodes=true")).To(HaveEach(HaveField("MatchExpressions", HaveLen(1))))
	})

	It("passes the pod's other values on", func(ctx context.Context) {
		digest := "sha256:" + strings.Repeat("a", 64)
		all := parse(template(ctx, "--set", "image.tag=v2,image.digest="+digest+",priorityClassName=ours,nodeSelector.a=b,imagePullSecrets[0].name=pull",
			"--set", "extraArgs={-v=1},extraEnv[0].name=A,extraVolumes[0].name=ca,extraVolumeMounts[0].name=ca"))
		Expect(all).NotTo(HaveKey("PriorityClass/furrow-manager"))
		Expect(podOf(all)).To(And(HaveField("PriorityClassName", "ours"), HaveField("NodeSelector", HaveKey("a")), HaveField("ImagePullSecrets", HaveLen(1)), HaveField("Volumes", HaveLen(2))))
		Expect(podOf(all).Containers[0]).To(And(HaveField("Image", HaveSuffix(":v2@"+digest)), HaveField("Args", ContainElement("-v=1")), HaveField("Env", HaveLen(1)), HaveField("VolumeMounts", HaveLen(2))))
	})

	DescribeTable("names a value that is wrong",
		func(ctx context.Context, value, name string) {
			Expect(template(ctx, "--set", value)).Error().To(MatchError(MatchRegexp("(?s)Error:.*" + name)))
		},
		Entry("a typo", "replica=3", "replica"),
		Entry("an unknown alert", "alerts.enabled=true,alerts.without={FurrowNothing}", "FurrowNothing"),
		Entry("an interval with an unknown unit", "serviceMonitor.interval=30x", "interval"),
		Entry("a door in one namespace", "watch.namespace=a,clusterAPI.enabled=true", "watch.namespace"),
	)
})
