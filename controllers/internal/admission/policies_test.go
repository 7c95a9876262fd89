package admission

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// kubectl runs the real program, since the policies tell it from controllers by what it sends.
func kubectl(ctx context.Context, namespace, stdin string, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), append(args, "--namespace", namespace)...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "kubeconfig")}, strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w: %s", args, err, output)
	}
	return nil
}

func refused(parts ...string) OmegaMatcher {
	matchers := []OmegaMatcher{ContainSubstring("ValidatingAdmissionPolicy")}
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return MatchError(And(matchers...))
}

func merge(ctx context.Context, object client.Object, patch string, options ...client.PatchOption) error {
	return env.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), options...)
}

// fleet is a Worker with one object of each of MCM's kinds, and a Managed MCM.
type fleet struct {
	namespace *corev1.Namespace
	worker    *v1alpha1.Worker
	md        *machinev1.MachineDeployment
	set       *machinev1.MachineSet
	machine   *machinev1.Machine
	mcm       *appsv1.Deployment
}

// newFleet returns once the policies know of it, and leaves no manager running.
func newFleet(ctx context.Context) *fleet {
	f := &fleet{}
	f.worker, f.namespace = sample(ctx)
	f.worker.Finalizers = []string{v1alpha1.Finalizer}
	stop := serve(nil)
	Expect(env.Client.Create(ctx, f.worker)).To(Succeed())
	stop()
	rendered, err := actuator.Render(f.worker, providers.NewRegistry(sim.Backend{}))
	Expect(err).NotTo(HaveOccurred())
	f.md = rendered[len(rendered)-1].(*machinev1.MachineDeployment)
	f.md.Spec.Replicas = 3
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: f.namespace.Name, Name: name} }
	f.set = &machinev1.MachineSet{ObjectMeta: named(f.md.Name + "-5d8f7"), Spec: machinev1.MachineSetSpec{Replicas: 3, Template: f.md.Spec.Template}}
	f.set.Annotations = f.md.Annotations
	f.machine = &machinev1.Machine{ObjectMeta: named(f.set.Name + "-x2k4q"), Spec: f.md.Spec.Template.Spec}
	f.machine.Spec.ProviderID = "sim:///" + f.machine.Name
	labels := map[string]string{"role": "machine-controller-manager", "app.kubernetes.io/managed-by": "furrow"}
	f.mcm = &appsv1.Deployment{ObjectMeta: named("machine-controller-manager"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}},
		},
	}}
	f.mcm.Labels = labels
	for _, object := range []client.Object{f.md, f.set, f.machine, f.mcm} {
		Expect(env.Client.Create(ctx, object.DeepCopyObject().(client.Object))).To(Succeed())
	}
	f.setPhase(ctx, machinev1.MachineRunning)
	f.worker.Status.MachineDeployments = []v1alpha1.MachineDeploymentStatus{{Name: f.md.Name, Minimum: 2, Maximum: 3}}
	Expect(env.Client.Status().Update(ctx, f.worker)).To(Succeed())
	Eventually(merge).WithArguments(ctx, f.md.DeepCopy(), `{"spec":{"replicas":0}}`, client.DryRunAll, client.FieldOwner("kubectl-patch")).Should(refused())
	Eventually(env.Client.Delete).WithArguments(ctx, f.md, client.DryRunAll).Should(refused())
	return f
}

func (f *fleet) setPhase(ctx context.Context, phase machinev1.MachinePhase) {
	patch := fmt.Appendf(nil, `{"status":{"currentStatus":{"phase":%q}}}`, phase)
	Expect(env.Client.Status().Patch(ctx, f.machine.DeepCopy(), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

func (f *fleet) kubectl(ctx context.Context, command string) error {
	return kubectl(ctx, f.namespace.Name, "", strings.Fields(command)...)
}

func (f *fleet) removeWorker(ctx context.Context) {
	Expect(env.Client.Delete(ctx, f.worker)).To(Succeed())
	Expect(merge(ctx, f.worker, `{"metadata":{"finalizers":null}}`)).To(Succeed())
}

var likeKubectl = client.PropagationPolicy(metav1.DeletePropagationBackground)

var _ = Describe("With no manager, the policies", func() {
	var f *fleet
	BeforeEach(func(ctx context.Context) { f = newFleet(ctx) })

	It("refuse to delete machines in bulk, and say how to do it on purpose", func(ctx context.Context) {
		Expect(f.kubectl(ctx, "delete machinedeployments,machinesets,machines --all")).To(refused(
			"MachineDeployment "+f.md.Name+" serves Worker shop", "MachineSet "+f.set.Name+" serves", "furrow replace "+f.machine.Name, "allow-deletion=true"))
		for _, object := range []client.Object{f.md, f.set, f.machine} {
			Expect(env.Client.DeleteAllOf(ctx, object, client.InNamespace(f.namespace.Name))).To(refused(), "%T", object)
			Expect(merge(ctx, object, `{"metadata":{"annotations":{"furrow.dev/allow-deletion":"true"}}}`)).To(Succeed())
		}
		Expect(f.kubectl(ctx, "delete machinedeployments,machinesets,machines --all")).To(Succeed())
	})

	It("let MCM and Furrow delete, and a person delete what does not serve", func(ctx context.Context) {
		Expect(env.Client.Delete(ctx, f.set, client.DryRunAll)).To(Succeed())
		Expect(env.Client.Delete(ctx, f.machine, client.DryRunAll)).To(Succeed())
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(f.md), f.md)).To(Succeed())
		Expect(env.Client.Delete(ctx, f.md, client.DryRunAll, client.Preconditions{UID: &f.md.UID})).To(Succeed())

		f.setPhase(ctx, "")
		Expect(env.Client.Delete(ctx, f.machine, client.DryRunAll, likeKubectl)).To(refused(), "a restored Machine has no status")
		f.setPhase(ctx, machinev1.MachineUnknown)
		Expect(env.Client.Delete(ctx, f.machine, likeKubectl)).To(Succeed())
		foreign := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace.Name, Name: "foreign"}}
		foreign.Spec.Replicas = 1
		Expect(env.Client.Create(ctx, foreign)).To(Succeed())
		Expect(env.Client.Delete(ctx, foreign, likeKubectl)).To(Succeed())
	})

	It("refuse to delete the namespace until the Worker and its orphans are gone", func(ctx context.Context) {
		Expect(f.kubectl(ctx, "delete namespace --wait=false "+f.namespace.Name)).To(refused("delete the Worker first", "allow-deletion=true"))
		f.removeWorker(ctx)
		Eventually(env.Client.Delete).WithArguments(ctx, f.namespace, client.DryRunAll).Should(refused("holds MachineDeployment " + f.md.Name))
		Eventually(env.Client.Delete).WithArguments(ctx, f.md, likeKubectl).Should(Succeed())
		Eventually(env.Client.Delete).WithArguments(ctx, f.namespace).Should(Succeed())
	})

	It("let gardenlet clear a Shoot's namespace once Furrow has let go", func(ctx context.Context) {
		Expect(merge(ctx, f.namespace, `{"metadata":{"labels":{"gardener.cloud/role":"shoot"}}}`)).To(Succeed())
		f.removeWorker(ctx)
		Eventually(env.Client.Delete).WithArguments(ctx, f.namespace, client.DryRunAll).Should(Succeed())
		for _, object := range []client.Object{f.md, f.set, f.machine} {
			Eventually(env.Client.DeleteAllOf).WithArguments(ctx, object, client.InNamespace(f.namespace.Name)).Should(Succeed())
		}
	})

	It("let a namespace that was deleted on purpose be emptied", func(ctx context.Context) {
		Expect(newUser().patch(ctx, f.namespace, allowDeletion)).To(Succeed())
		Expect(env.Client.Delete(ctx, f.namespace)).To(Succeed())
		Eventually(env.Client.DeleteAllOf).WithArguments(ctx, f.md, client.InNamespace(f.namespace.Name), likeKubectl).Should(Succeed())
	})

	It("refuse to scale by hand below the minimum", func(ctx context.Context) {
		Expect(f.kubectl(ctx, "scale machinedeployments,machinesets --all --replicas=0")).To(refused("pool's minimum"))
		Expect(f.kubectl(ctx, "scale machinesets --all --replicas=2")).To(refused("MachineSet " + f.set.Name))
		Expect(f.kubectl(ctx, "scale machinedeployments --all --replicas=2")).To(Succeed())
		Expect(merge(ctx, f.md, `{"spec":{"replicas":0}}`)).To(Succeed(), "Furrow's own steps go below it")
	})

	It("refuse an autoscaler that does not count a zone's machines on its fallbacks", func(ctx context.Context) {
		f.worker.Status.ObservedGeneration = f.worker.Generation
		f.worker.Status.MachineDeployments[0].Maximum, f.worker.Status.MachineDeployments[0].OnOthers = 6, 2
		Expect(env.Client.Status().Update(ctx, f.worker)).To(Succeed())
		Eventually(merge).WithArguments(ctx, f.md.DeepCopy(), `{"spec":{"replicas":5}}`, client.DryRunAll).Should(refused("on its fallbacks"))
		Expect(merge(ctx, f.md, `{"spec":{"replicas":4}}`)).To(Succeed())
		Expect(merge(ctx, f.md, `{"metadata":{"annotations":{"furrow.dev/progress":"{}"}},"spec":{"replicas":5}}`)).To(Succeed(), "Furrow's own steps go above it")
	})

	It("refuse to start by hand an MCM that is stopped, or a second one", func(ctx context.Context) {
		Expect(f.kubectl(ctx, "scale deployment machine-controller-manager --replicas=2")).To(refused("more than one replica"))
		Expect(f.kubectl(ctx, "scale deployment machine-controller-manager --replicas=1 --dry-run=server")).To(Succeed())
		serve(nil)
		Expect(merge(ctx, f.worker, `{"spec":{"machineController":{"stopped":true}}}`)).To(Succeed())
		Eventually(f.kubectl).WithArguments(ctx, "scale deployment machine-controller-manager --replicas=1 --dry-run=server").Should(refused("machineController.stopped"))
	})

	It("refuse to remove a Worker's finalizer by hand, unless it orphans its machines", func(ctx context.Context) {
		const release = `patch workers.furrow.dev shop --type=merge -p {"metadata":{"finalizers":null}}`
		Expect(env.Client.Delete(ctx, f.worker)).To(Succeed())
		Expect(f.kubectl(ctx, release)).To(refused("deletionPolicy to Orphan"))
		Expect(merge(ctx, f.worker, `{"spec":{"deletionPolicy":"Orphan"}}`)).To(Succeed())
		Expect(f.kubectl(ctx, release)).To(Succeed())
	})

	It("refuse what a backup must not bring back", func(ctx context.Context) {
		owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Gone", Name: "gone", UID: "gone"}}
		create := func(object client.Object) error {
			object = object.DeepCopyObject().(client.Object)
			object.SetName("restored")
			return env.Client.Create(ctx, object, client.DryRunAll)
		}
		f.machine.OwnerReferences, f.set.OwnerReferences = owners, owners
		Expect(create(f.machine)).To(refused("without its ownerReferences"))
		f.machine.Spec.ProviderID = ""
		Expect(create(f.machine)).To(Succeed(), "as MCM creates it")
		Expect(create(f.set)).To(Succeed(), "as MCM creates it")
		f.set.Finalizers = []string{"machine.sapcloud.io/machine-controller-manager"}
		Expect(create(f.set)).To(refused("without its ownerReferences"))

		f.mcm.Annotations = map[string]string{"deployment.kubernetes.io/revision": "1"}
		Expect(create(f.mcm)).To(refused("Furrow starts MCM itself"))
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace.Name, Labels: f.mcm.Labels}, Spec: f.mcm.Spec.Template.Spec}
		Expect(create(pod)).To(refused("Furrow starts MCM itself"))
		pod.OwnerReferences = owners
		Expect(create(pod)).To(Succeed(), "as a ReplicaSet creates it")
	})

	It("refuse the output of furrow render", func(ctx context.Context) {
		f.worker.UID = ""
		rendered, err := actuator.Render(f.worker, providers.NewRegistry(sim.Backend{}))
		Expect(err).NotTo(HaveOccurred())
		for _, object := range []client.Object{rendered[0], rendered[len(rendered)-2]} {
			Expect(env.Client.Create(ctx, object, client.DryRunAll)).To(refused("apply the Worker instead"))
		}
	})
})

var _ = Describe("A stop that a person has set", func() {
	var worker *v1alpha1.Worker
	file := string(config.Sample())
	send := func(ctx context.Context, verb, file string) error {
		var stated map[string]any
		Expect(yaml.Unmarshal([]byte(file), &stated)).To(Succeed())
		delete(stated["metadata"].(map[string]any), "namespace")
		text, err := yaml.Marshal(stated)
		Expect(err).NotTo(HaveOccurred())
		return kubectl(ctx, worker.Namespace, string(text), verb, "--validate=false", "-f", "-")
	}
	BeforeEach(func(ctx context.Context) {
		serve(nil)
		worker, _ = sample(ctx)
		Expect(send(ctx, "apply", file)).To(Succeed())
	})

	It("is not lifted by kubectl replace", func(ctx context.Context) {
		Expect(merge(ctx, worker, `{"metadata":{"annotations":{"pause.furrow.dev/general":"true"}}}`)).To(Succeed())
		Expect(send(ctx, "replace", file)).To(refused("furrow resume"))
		Expect(kubectl(ctx, worker.Namespace, "", "annotate", "workers.furrow.dev", "shop", "pause.furrow.dev/general-")).To(Succeed())
		Expect(merge(ctx, worker, `{"spec":{"machineController":{"stopped":true}}}`)).To(Succeed())
		Expect(send(ctx, "replace", file)).To(refused("state them as false"))
		Expect(merge(ctx, worker, `{"spec":{"machineController":{"stopped":false}}}`)).To(Succeed())
		Expect(send(ctx, "replace", file)).To(Succeed())
	})

	It("of a zone is not lifted by kubectl replace either", func(ctx context.Context) {
		Expect(merge(ctx, worker, `{"spec":{"evacuatedZones":["north-a"]}}`)).To(Succeed())
		Expect(send(ctx, "replace", file)).To(refused("would drop evacuatedZones"))
		Expect(send(ctx, "replace", strings.Replace(file, "  pools:", "  evacuatedZones: []\n  pools:", 1))).To(Succeed())
	})

	It("is not dropped by an apply that did not set it", func(ctx context.Context) {
		Expect(newUser().patch(ctx, worker, `[{"op": "add", "path": "/spec/pools/0/rollout/paused", "value": true}]`)).To(Succeed())
		Expect(send(ctx, "apply", file)).To(refused("furrow pause"))
		Expect(send(ctx, "apply", strings.Replace(file, "    minimum:", "    rollout: {paused: true}\n    minimum:", 1))).To(Succeed())
		Expect(send(ctx, "apply", file)).To(Succeed(), "the file lifts its own pause")
	})

	It("stays on the Worker that a move has left behind", func(ctx context.Context) {
		Expect(merge(ctx, worker, `{"metadata":{"annotations":{"clusterapi.furrow.dev/move":"true"}},"spec":{"machineController":{"stopped":true}}}`)).To(Succeed())
		Expect(merge(ctx, worker, `{"spec":{"machineController":{"stopped":false}}}`)).To(refused("stopped for a move"))
		Expect(merge(ctx, worker, `{"metadata":{"annotations":{"clusterapi.furrow.dev/move":null}},"spec":{"machineController":{"stopped":null}}}`)).To(Succeed())
	})
})

var _ = It("A manifest cannot take Nodes off a FurrowMachinePool's list", func(ctx context.Context) {
	_, namespace := sample(ctx)
	pool := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(`{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: FurrowMachinePool, metadata: {name: web}, `+
		`spec: {machineType: small, machineImage: {name: linux}, providerIDList: ["sim:///a"]}}`), pool)).To(Succeed())
	pool.SetNamespace(namespace.Name)
	Expect(env.Client.Create(ctx, pool)).To(Succeed())
	const empty = `{"spec":{"providerIDList":[]}}`
	Eventually(merge).WithArguments(ctx, pool.DeepCopy(), empty, client.DryRunAll, client.FieldOwner("kubectl-client-side-apply")).Should(refused("providerIDList"))
	Expect(merge(ctx, pool, `{"spec":{"machineType":"large"}}`, client.FieldOwner("kubectl-patch"))).To(Succeed())
	Expect(merge(ctx, pool, empty)).To(Succeed(), "as Furrow writes it")
})

var _ = It("A Cluster on Furrow is not deleted in the foreground", func(ctx context.Context) {
	install(ctx, env.Client, []byte(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.cluster.x-k8s.io}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
	clusterOn := func(kind string) client.Object {
		cluster := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal(fmt.Appendf(nil, `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {generateName: shop-, namespace: default}
spec: {infrastructureRef: {kind: %s}}`, kind), cluster)).To(Succeed())
		Eventually(env.Client.Create).WithArguments(ctx, cluster).Should(Succeed())
		return cluster
	}
	foreground, ours := client.PropagationPolicy(metav1.DeletePropagationForeground), clusterOn("FurrowCluster")
	Eventually(env.Client.Delete).WithArguments(ctx, ours, foreground, client.DryRunAll).Should(refused("background"))
	Expect(env.Client.Delete(ctx, ours, likeKubectl)).To(Succeed())
	Expect(env.Client.Delete(ctx, clusterOn("AWSCluster"), foreground)).To(Succeed())
})
