package translate_test

import (
	"testing"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers/sim"
)

type (
	names       = map[string]string
	poolSpec    = extensionsv1alpha1.WorkerPool
	mcmSettings = core.MachineControllerManagerSettings
)

func TestTranslate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Translation of Gardener's Worker")
}

func beOwnersFault() OmegaMatcher { return WithTransform((*translate.Refusal).OwnersFault, BeTrue()) }

var _ = Describe("Translation", func() {
	It("carries every setting of a pool over", func() {
		worker := sample.Worker("ns")
		pool := &worker.Spec.Pools[0]
		pool.MaxSurge, pool.MaxUnavailable, pool.Priority, pool.Architecture = intstr.FromString("250%"), intstr.FromInt32(1), new(int32(7)), new("arm64")
		pool.Annotations = map[string]string{"note": "x"}
		pool.Taints = []corev1.Taint{{Key: "gpu", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}
		pool.Volume = &extensionsv1alpha1.Volume{Type: new("ssd"), Size: "50Gi"}
		pool.DataVolumes = []extensionsv1alpha1.DataVolume{{Name: "data", Size: "9Gi", Encrypted: new(false)}}
		pool.NodeTemplate = &extensionsv1alpha1.NodeTemplate{Capacity: corev1.ResourceList{"cpu": resource.MustParse("2"), "gpu": resource.MustParse("0")}}
		pool.ProviderConfig = sample.Text(`{"kind": "WorkerConfig", "tags": {"a": "b"}, "nodeTemplate": {"capacity": {"gpu": "1"}, "virtualCapacity": {"x.io/y": "3"}}}`)
		pool.ClusterAutoscaler = &extensionsv1alpha1.ClusterAutoscalerOptions{
			ScaleDownUtilizationThreshold: new("0.5"), MaxNodeProvisionTime: &metav1.Duration{Duration: time.Minute},
		}
		pool.MachineControllerManagerSettings = &mcmSettings{
			MachineDrainTimeout: &metav1.Duration{Duration: time.Hour}, MachineHealthTimeout: &metav1.Duration{Duration: 5 * time.Minute},
			MachineCreationTimeout: &metav1.Duration{Duration: 30 * time.Minute}, MaxEvictRetries: new(int32(9)),
			NodeConditions: []string{"DiskPressure", "DiskPressure"}, AutoPreserveFailedMachineMax: new(int32(0)),
		}
		worker.Spec.InfrastructureProviderStatus = sample.Text(`{"kind": "InfrastructureStatus", "tags": {"net": "n1"}}`)

		Expect(yaml.Marshal(sample.MustTranslate(worker).Inner.Spec)).To(MatchYAML(`
type: sim
clusterID: shoot--p--s
ownerTag: node
region: north
secretRef: {name: cloudprovider}
providerConfig: {tags: {net: n1}}
machineController: {mode: External, deploymentName: machine-controller-manager}
deletionPolicy: Orphan
pools:
- name: cpu
  zones: [north-b, north-a]
  minimum: 2
  maximum: 4
  maxSurge: 100%
  maxUnavailable: 1
  priority: 7
  machineType: small
  architecture: arm64
  machineImage: {name: linux, version: "1.0"}
  kubernetesVersion: 1.34.1
  userDataSecretRef: {name: osc, key: cloud_config}
  volume: {type: ssd, size: 50Gi}
  dataVolumes: [{name: data, size: 9Gi, encrypted: false}]
  providerConfig:
    tags: {a: b, worker.gardener.cloud/pool: cpu, worker.gardener.cloud/gardener-node-agent-secret-name: agent-1}
  labels: {worker.gardener.cloud/pool: cpu, worker.gardener.cloud/gardener-node-agent-secret-name: agent-1}
  annotations: {note: x}
  taints: [{key: gpu, value: "yes", effect: NoSchedule}]
  nodeTemplate: {capacity: {cpu: "2", gpu: "1"}, virtualCapacity: {x.io/y: "3"}}
  machineDeployment:
    names: {north-b: shoot--p--s-cpu-z1, north-a: shoot--p--s-cpu-z2}
    labels: {worker.gardener.cloud/pool: cpu}
    classLabels: {operatingSystemName: linux, operatingSystemVersion: "1.0"}
    secretLabels: {gardener.cloud/purpose: machineclass}
    annotations:
      autoscaler.gardener.cloud/scale-down-utilization-threshold: "0.5"
      autoscaler.gardener.cloud/max-node-provision-time: 1m0s
  progressDeadline: 30m0s
  healthTimeout: 5m0s
  nodeConditions: [DiskPressure]
  drain: {timeout: 1h0m0s, onTimeout: Force, maxEvictRetries: 9}
  rollout: {mode: OnTrigger, trigger: agent-1/8a6ff24b1aec1ebf} # Fixed for ever: another value rolls every pool.
`))
	})

	DescribeTable("what rolls",
		func(change func(*poolSpec), rolls bool) {
			worker := sample.Worker("ns")
			before := sample.MustTranslate(worker).Inner.Spec.Pools[0].Rollout
			change(&worker.Spec.Pools[0])
			after := sample.MustTranslate(worker).Inner.Spec.Pools[0].Rollout
			Expect(after.Mode).To(Equal(v1alpha1.RolloutOnTrigger))
			triggered := after.Trigger != before.Trigger
			Expect(triggered).To(Equal(rolls))
		},
		Entry("another node-agent Secret", func(p *poolSpec) { p.NodeAgentSecretName = new("agent-2") }, true),
		Entry("a data volume", func(p *poolSpec) { p.DataVolumes = []extensionsv1alpha1.DataVolume{{Name: "d", Size: "1Gi"}} }, true),
		Entry("the provider config", func(p *poolSpec) { p.ProviderConfig = sample.Text(`{"tags": {"a": "b"}}`) }, true),
		Entry("not a patch version", func(p *poolSpec) { p.KubernetesVersion = new("1.34.2") }, false),
		Entry("not the user data's name", func(p *poolSpec) { p.UserDataSecretRef.Name = "other" }, false),
		Entry("not a label, though it is a tag too", func(p *poolSpec) { p.Labels["tier"] = "web" }, false),
		Entry("not a zone or the size", func(p *poolSpec) { p.Zones, p.Maximum = append(p.Zones, "north-c"), 9 }, false),
	)

	It("keeps failed machines as Gardener would preserve them", func() {
		worker := sample.Worker("ns")
		worker.Spec.Pools[0].MachineControllerManagerSettings = &mcmSettings{AutoPreserveFailedMachineMax: new(int32(12))}
		count, length := sample.MustTranslate(worker).Inner.Spec.Pools[0].KeepFailed.Limits()
		Expect([]int{count, int(length.Hours())}).To(Equal([]int{10, 96}))
	})

	It("takes the owner's settings from a pool's annotation, however that was saved, and keeps them off the Nodes", func() {
		worker := sample.Worker("ns")
		worker.Spec.Pools[0].Annotations = settings("\ufeffrollout:\r\n  paused: true # for now\r\ndrain: {onTimeout: Wait}\r\npromote: m-1\r\n")
		inner := sample.MustTranslate(worker).Inner
		Expect(inner.Spec.Pools[0]).To(And(HaveField("Rollout.Paused", true), HaveField("Drain.OnTimeout", v1alpha1.DrainWait), HaveField("Annotations", BeEmpty())))
		Expect(inner.Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationPromotePrefix+"cpu", "m-1"))
		Expect(worker.Spec.Pools[0].Annotations).To(HaveLen(1))
	})

	DescribeTable("rolls only forward while a machine has another node agent's Secret", func(agent string, replicas int32, forwardOnly bool) {
		set := sample.SavedSet(sample.Z1, "aaaaa", "1", agent)
		set.Spec.Replicas = replicas
		translated, err := translate.Worker(sample.Worker("ns"), sample.Cluster(), sim.Backend{}, translate.RunningIn(nil, nil, []machinev1.MachineSet{set}))
		Expect(err).NotTo(HaveOccurred())
		Expect(translated.Inner.Spec.Pools[0].Rollout.ForwardOnly).To(Equal(forwardOnly))
	}, Entry(nil, "agent-0", int32(1), true), Entry(nil, "agent-0", int32(0), false), Entry(nil, "agent-1", int32(1), false))

	DescribeTable("refusals name the field",
		func(change func(*extensionsv1alpha1.Worker, *poolSpec), path string) {
			worker := sample.Worker("ns")
			change(worker, &worker.Spec.Pools[0])
			_, err := translate.Worker(worker, sample.Cluster(), sim.Backend{}, translate.Running{})
			Expect(err).To(MatchError(ContainSubstring(path + ":")))
			Expect(err).To(beOwnersFault())
		},
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.UpdateStrategy = new(core.AutoInPlaceUpdate) }, "spec.pools[0].updateStrategy"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.UpdateStrategy = new(core.ManualInPlaceUpdate) }, "spec.pools[0].updateStrategy"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) {
			p.Annotations = settings("rollout: {mode: Automatic}")
		}, "settings].rollout.mode"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.Annotations = settings("rollout: {paused: maybe}") }, "settings]"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.Annotations = settings("rollout: [") }, "settings]"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) {
			p.MachineControllerManagerSettings = &mcmSettings{DisableHealthTimeout: new(true)}
		}, "machineControllerManager.disableHealthTimeout"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.NodeAgentSecretName = nil }, "spec.pools[0].nodeAgentSecretName"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.Volume = &extensionsv1alpha1.Volume{Size: "big"} }, "spec.pools[0].volume.size"),
		Entry(nil, func(_ *extensionsv1alpha1.Worker, p *poolSpec) { p.ProviderConfig = sample.Text(`{"gpu": 1}`) }, "spec.pools[0].providerConfig.gpu"),
		Entry(nil, func(w *extensionsv1alpha1.Worker, _ *poolSpec) { w.Spec.SecretRef.Namespace = "garden" }, "spec.secretRef.namespace"),
		Entry(nil, func(w *extensionsv1alpha1.Worker, _ *poolSpec) { w.Spec.ProviderConfig = sample.Text(`{}`) }, "spec.providerConfig"),
	)

	It("does not mark the Shoot Failed for what its owner did not write", func() {
		worker := sample.Worker("ns")
		worker.Spec.InfrastructureProviderStatus = sample.Text(`{"tags": 3}`)
		_, err := translate.Worker(worker, sample.Cluster(), sim.Backend{}, translate.Running{})
		Expect(err).To(MatchError(ContainSubstring("spec.infrastructureProviderStatus")))
		Expect(err).NotTo(beOwnersFault())
	})

	It("keeps an image that the CloudProfile has withdrawn, and refuses one that it never had", func() {
		worker, c := sample.Worker("ns"), sample.Cluster()
		profile := func(version string) {
			c.RawProfile = *sample.Text(`{"spec": {"providerConfig": {"machineImages": [{"name": "linux", "versions": [{"version": "` + version + `", "image": "img-` + version + `"}]}]}}}`)
		}
		profile("1.0")
		first, err := translate.Worker(worker, c, sim.Backend{}, translate.Running{})
		Expect(err).NotTo(HaveOccurred())

		profile("2.0")
		Expect(translate.Worker(worker, c, sim.Backend{}, translate.Running{})).Error().To(MatchError(ContainSubstring("spec.pools[0].machineImage")))
		worker.Status.ProviderStatus = first.ProviderStatus
		second, err := translate.Worker(worker, c, sim.Backend{}, translate.Running{})
		Expect(err).NotTo(HaveOccurred())
		Expect(second.Inner.Spec.Pools[0].MachineImage.ID).To(Equal("img-1.0"))
	})

	DescribeTable("names of MachineDeployments",
		func(zones []string, existing names, want map[string]v1alpha1.MachineDeploymentName) {
			worker, c := sample.Worker("ns"), sample.Cluster()
			worker.Spec.Pools[0].Name, worker.Spec.Pools[0].Zones, c.Shoot.Status.TechnicalID = "p", zones, "t"
			translated, err := translate.Worker(worker, c, sim.Backend{}, translate.Running{Placements: translate.Placements{"p": existing}})
			Expect(err).NotTo(HaveOccurred())
			Expect(translated.Inner.Spec.Pools[0].MachineDeployment.Names).To(Equal(want))
		},
		Entry("without zones", nil, nil, map[string]v1alpha1.MachineDeploymentName{"north": "t-p-z1"}),
		Entry("stay with their zones in another order", []string{"b", "a"}, names{"a": "t-p-z1", "b": "t-p-z2"},
			map[string]v1alpha1.MachineDeploymentName{"a": "t-p-z1", "b": "t-p-z2"}),
		Entry("skip that of a zone on its way out", []string{"c", "b"}, names{"a": "t-p-z1", "b": "t-p-z2"},
			map[string]v1alpha1.MachineDeploymentName{"c": "t-p-z3", "b": "t-p-z2"}),
	)
})

func settings(text string) map[string]string {
	return map[string]string{translate.AnnotationSettings: text}
}
