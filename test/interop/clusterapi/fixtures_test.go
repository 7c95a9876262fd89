package clusterapi_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const oldVersion, newVersion = "v1.33.5", "v1.34.3"

// cluster is a Cluster of a story. Its name is unique in the sandbox, since all share one set of Nodes.
type cluster struct {
	*framework.Story
	name string
}

// pool is a MachinePool, whose FurrowMachinePool and KubeadmConfig have the same name.
type pool struct {
	*cluster
	name string
	// infraName is set where a ClusterClass has named the FurrowMachinePool.
	infraName string
}

// newCluster does a control plane provider's part, with the sandbox as the workload cluster.
func newCluster(s *framework.Story, name string) *cluster {
	// One wait may span a whole roll, with three managers and MCM on a loaded machine.
	s.SetDefaultEventuallyTimeout(10 * time.Minute)
	labels := map[string]string{clusterv1.ClusterNameLabel: name}
	ca := s.Sandbox.Target.CA
	s.Create(
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name + "-kubeconfig", Labels: labels},
			Data:       map[string][]byte{"value": s.Sandbox.Target.Kubeconfig},
		},
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name + "-ca", Labels: labels},
			Data:       map[string][]byte{corev1.TLSCertKey: ca.Cert, corev1.TLSPrivateKeyKey: ca.Key},
		},
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name + "-cloud", Labels: map[string]string{"clusterctl.cluster.x-k8s.io/move": ""}},
			Data:       map[string][]byte{"token": []byte(name)},
		},
		&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "controlplane.cluster.x-k8s.io/v1", "kind": "HostedControlPlane",
			"metadata": map[string]any{"name": name},
			"spec":     map[string]any{"controlPlaneEndpoint": map[string]any{"host": "sandbox.invalid", "port": int64(6443)}},
			"status":   map[string]any{"initialization": map[string]any{"controlPlaneInitialized": true}},
		}},
	)
	return &cluster{Story: s, name: name}
}

// generate creates what `clusterctl generate cluster` prints for one of the released templates. The
// API server refuses a field that it does not know.
func (c *cluster) generate(flavor, poolName string, replicas int) *pool {
	env := environment(c.Sandbox, "CONTROL_PLANE_KIND=HostedControlPlane", "FURROW_POOL_NAME="+poolName,
		"FURROW_TYPE=sim", "FURROW_REGION=north", "FURROW_ZONES=north-a,north-b", "FURROW_CREDENTIALS_SECRET="+c.name+"-cloud",
		"FURROW_MACHINE_TYPE=small", "FURROW_IMAGE_ID=linux-1")
	stream, err := run(c.Ctx, env, nil, tool("clusterctl"), "generate", "cluster", c.name, "--infrastructure", provider, "--flavor="+flavor,
		"--target-namespace", c.Namespace, "--kubernetes-version", oldVersion, "--worker-machine-count", strconv.Itoa(replicas))
	c.Expect(err).NotTo(HaveOccurred())
	objects, err := manifest.Decode[unstructured.Unstructured](stream)
	c.Expect(err).NotTo(HaveOccurred())
	for _, object := range objects {
		if object.GetKind() == "KubeadmConfig" {
			// kubeadm takes labels and taints from its configuration file. The simulated kubelet reads only flags.
			flag := ": --node-labels=<<NODE_LABELS>> --register-with-taints=" + clusterv1.NodeUninitializedTaint.ToString()
			c.Expect(unstructured.SetNestedStringSlice(object.Object, []string{flag}, "spec", "preKubeadmCommands")).To(Succeed())
		}
		c.Expect(client.IgnoreAlreadyExists(c.Control.Create(c.Ctx, object, client.FieldValidation("Strict")))).To(Succeed())
	}
	return &pool{cluster: c, name: c.name + "-" + poolName}
}

func (c *cluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

func (c *cluster) get() (*clusterv1.Cluster, error) {
	object := &clusterv1.Cluster{}
	return object, c.Control.Get(c.Ctx, c.Key(c.name), object)
}

func (c *cluster) furrowCluster() (*infrav1.FurrowCluster, error) {
	object := &infrav1.FurrowCluster{}
	return object, c.Control.Get(c.Ctx, c.Key(c.name), object)
}

// control returns the story as seen from the Cluster's control namespace.
func (c *cluster) control() *framework.Story {
	object, err := c.get()
	c.Expect(err).NotTo(HaveOccurred())
	story := *c.Story
	story.Namespace = "furrow-" + string(object.UID)
	return &story
}

// vms names the VMs that have the Cluster's tag.
func (c *cluster) vms() ([]string, error) {
	vms, err := c.ClusterVMs(c.name)
	return sortedNames(vms, func(vm cloud.VM) string { return vm.Name }), err
}

func (c *cluster) patch(object client.Object, format string, args ...any) {
	c.Expect(c.Control.Patch(c.Ctx, object, client.RawPatch(apitypes.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func (c *cluster) pause(paused bool) {
	c.patch(&clusterv1.Cluster{ObjectMeta: c.meta(c.name)}, `{"spec":{"paused":%t}}`, paused)
}

func (c *cluster) awaitGone(objects ...client.Object) {
	for _, object := range objects {
		c.Eventually(func() error { return c.Control.Get(c.Ctx, client.ObjectKeyFromObject(object), object) }).
			Should(Satisfy(apierrors.IsNotFound), func() string { return fmt.Sprintf("%+v", object) })
	}
}

func (p *pool) machinePool() (*clusterv1.MachinePool, error) {
	object := &clusterv1.MachinePool{}
	err := p.Control.Get(p.Ctx, p.Key(p.name), object)
	object.ManagedFields = nil
	return object, err
}

func (p *pool) infra() (*infrav1.FurrowMachinePool, error) {
	object := &infrav1.FurrowMachinePool{}
	err := p.Control.Get(p.Ctx, p.Key(cmp.Or(p.infraName, p.name)), object)
	object.ManagedFields = nil
	return object, err
}

func (p *pool) scale(replicas int) {
	p.patch(&clusterv1.MachinePool{ObjectMeta: p.meta(p.name)}, `{"spec":{"replicas":%d}}`, replicas)
}

func (p *pool) upgrade() {
	p.patch(&clusterv1.MachinePool{ObjectMeta: p.meta(p.name)}, `{"spec":{"template":{"spec":{"version":%q}}}}`, newVersion)
}

// nodes returns the pool's Nodes.
func (p *pool) nodes() ([]corev1.Node, error) {
	var list corev1.NodeList
	err := p.Target.List(p.Ctx, &list)
	return slices.DeleteFunc(list.Items, func(node corev1.Node) bool { return !p.has(&node) }), err
}

// has goes by the label that the template makes a Node register with.
func (p *pool) has(node *corev1.Node) bool { return node.Labels["furrow.dev/pool"] == p.name }

// awaitRunning waits until Furrow, Cluster API and the cluster agree on a settled pool, and names its Nodes.
func (p *pool) awaitRunning(replicas int, version string) (names []string) {
	p.Eventually(func(g Gomega) {
		infra, err := p.infra()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(infra.Status).To(And(haveCondition("Ready", "True", "Available"), HaveField("KubernetesVersion", version)))
		nodes, err := p.nodes()
		g.Expect(nodes, err).To(And(HaveLen(replicas), HaveEach(And(
			HaveField("Status.NodeInfo.KubeletVersion", version), WithTransform(inService, BeTrue())))))
		names = sortedNames(nodes, func(node corev1.Node) string { return node.Name })
		ids := sortedNames(nodes, func(node corev1.Node) string { return node.Spec.ProviderID })

		machinePool, err := p.machinePool()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(machinePool.Status.Phase).To(Equal("Running"))
		g.Expect(machinePool.Spec.ProviderIDList).To(Equal(ids))
		g.Expect(sortedNames(machinePool.Status.NodeRefs, func(ref corev1.ObjectReference) string { return ref.Name })).To(Equal(names))
	}).Should(Succeed())
	p.Logf("%s runs %d nodes at %s", p.name, replicas, version)
	return names
}

func (p *pool) status() (infrav1.FurrowMachinePoolStatus, error) {
	infra, err := p.infra()
	return infra.Status, err
}

func haveCondition(kind string, status metav1.ConditionStatus, reason string) types.GomegaMatcher {
	return HaveField("Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason))))
}

func sortedNames[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	slices.SortFunc(names, strings.Compare)
	return names
}
