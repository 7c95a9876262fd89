package gardener_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path"
	"strings"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// provider is provider-openstack in a seed: the Deployment of its own chart, and the worker controller that its pods would run.
type provider struct {
	*framework.Story
	shoots []*shoot
	stop   func() error
}

// deploy applies the chart's Deployment, with disableControllers as the manual has it. No pod starts, since the chart's account is missing.
func (p *provider) deploy(disabled ...string) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener-extension-provider-openstack").Output()
	p.Expect(err).NotTo(HaveOccurred())
	const name = "gardener-extension-provider-openstack"
	values := map[string]any{"disableControllers": disabled, "gardener": map[string]any{"version": "v1.155.2"}, "usablePorts": []int{10101, 10102, 10103}}
	rendered, err := upstream.Renderer.RenderArchive(packChart(p, path.Join(strings.TrimSpace(string(module)), "charts"), name), "provider-openstack", p.Namespace, values)
	p.Expect(err).NotTo(HaveOccurred())
	deployments, err := manifest.Decode[unstructured.Unstructured]([]byte(rendered.FileContent("deployment.yaml")))
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(p.Control.Apply(p.Ctx, client.ApplyConfigurationFromUnstructured(deployments[0]), client.FieldOwner("gardenlet"))).To(Succeed())
}

func (p *provider) start() {
	var namespaces []string
	for _, s := range p.shoots {
		namespaces = append(namespaces, s.Namespace)
	}
	var err error
	p.stop, err = firstSeed.StartActuator(p.Ctx, logr.Discard(), upstream.OpenStack, namespaces...)
	p.Expect(err).NotTo(HaveOccurred())
}

func (p *provider) newShoot(name string, pool core.Worker) *shoot {
	s := newShoot(p.NewNamespace(name), pool)
	s.gardenlet.OnOpenStack()
	s.must("prepare", s.gardenlet.Prepare)
	p.shoots = append(p.shoots, s)
	return s
}

type verdict struct {
	Namespace, Verdict string
	Reasons            []struct{ Field, Message string }
}

// preflight runs the command on the first seed.
func (p *provider) preflight(args ...string) (verdicts []verdict, exitCode int) {
	furrow, err := framework.Program("furrow")
	p.Expect(err).NotTo(HaveOccurred())
	command := exec.CommandContext(p.Ctx, furrow, append([]string{"gardener", "preflight", "--kubeconfig", p.Sandbox.Path(sandbox.Kubeconfig), "-o", "json"}, args...)...)
	printed, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		p.Expect(string(exit.Stderr)).To(BeEmpty())
	}
	var report struct{ Items []verdict }
	p.Expect(json.Unmarshal(printed, &report)).To(Succeed())
	return report.Items, command.ProcessState.ExitCode()
}

func haveVerdict(s *shoot, name string, fields ...string) OmegaMatcher {
	reasons := []OmegaMatcher{}
	for _, field := range fields {
		reasons = append(reasons, HaveField("Field", field))
	}
	return And(HaveField("Namespace", s.Namespace), HaveField("Verdict", name), HaveField("Reasons", ConsistOf(reasons)))
}

func (s *shoot) managed() core.Condition { return conditionOf(s.worker(), "ManagedByFurrow") }

// The steps are the manual's. No other story has Shoots of this type.
var _ = suite.Story("switch", func(story *framework.Story) {
	p := &provider{Story: story}
	canaried, inPlacePool := upstream.Pool("cpu", 2, 2, "north-a"), upstream.Pool("cpu", 1, 1, "north-a")
	canaried.Annotations = map[string]string{annotationSettings: "rollout: {canary: {soak: 1s, approval: Manual}}"}
	inPlacePool.UpdateStrategy = new(core.AutoInPlaceUpdate)
	calm, halted := p.newShoot("calm", upstream.Pool("cpu", 1, 3, "north-b", "north-a")), p.newShoot("halted", upstream.Pool("cpu", 1, 1, "north-a"))
	half, inPlace := p.newShoot("half", canaried), p.newShoot("in-place", inPlacePool)
	adopted := []*shoot{calm, halted, half}

	p.Logf("Furrow is installed, and stands by")
	p.deploy()
	for _, s := range p.shoots {
		s.ask()
	}
	p.Consistently(calm.hasInner).WithTimeout(3 * time.Second).Should(BeFalse())
	p.start()
	for _, s := range p.shoots {
		s.Eventually(s.worker).Should(HaveField("Status.LastOperation", HaveField("State", core.LastOperationStateSucceeded)))
	}
	machines, sets, groups := calm.machineUIDs(), calm.setNames(), calm.worker().Status.MachineDeployments

	version := calm.worker().ResourceVersion
	verdicts, exitCode := p.preflight("--type", upstream.OpenStack)
	p.Expect(verdicts).To(ConsistOf(
		haveVerdict(calm, "Adopt"), haveVerdict(halted, "Adopt"), haveVerdict(half, "Adopt"), haveVerdict(inPlace, "Refuse", "spec.pools[0].updateStrategy")))
	p.Expect(exitCode).To(Equal(3))
	_, exitCode = p.preflight("-n", calm.Namespace)
	p.Expect(exitCode).To(BeZero())
	p.Expect(calm.worker().ResourceVersion).To(Equal(version))
	p.Expect(calm.managed()).To(BeZero())

	p.Logf("the switch")
	p.Expect(p.stop()).To(Succeed())
	p.deploy("worker")
	for _, s := range adopted {
		s.Eventually(s.managed).Should(HaveField("Status", core.ConditionTrue))
	}
	p.Eventually(inPlace.managed).Should(And(HaveField("Reason", "NotAdopted"), HaveField("Message", ContainSubstring("updateStrategy"))))

	halted.SetSim("neverJoin", "2.0")
	halted.pool().Machine.Image.Version = new("2.0")
	halted.pool().MachineControllerManagerSettings = &core.MachineControllerManagerSettings{MachineCreationTimeout: &metav1.Duration{Duration: 10 * time.Second}}
	halted.ask()
	half.rollToCanary()
	calm.reconcileWithoutRoll("no-op")
	p.Expect(calm.worker().Status.MachineDeployments).To(Equal(groups))
	p.Eventually(func() core.Condition { return conditionOf(halted.worker(), "RollingUpdate") }).Should(HaveField("Reason", "Halted"))
	p.Expect(half.deployments()).To(HaveEach(HaveField("Spec.Paused", true)))
	verdicts, _ = p.preflight("-n", calm.Namespace)
	p.Expect(verdicts).To(ConsistOf(haveVerdict(calm, "Keep")))
	verdicts, exitCode = p.preflight("-n", half.Namespace)
	p.Expect(verdicts).To(ConsistOf(haveVerdict(half, "Roll", "spec.pools[0]")))
	p.Expect(exitCode).To(Equal(2))

	p.Logf("the way back")
	p.deploy()
	for _, s := range p.shoots {
		s.Eventually(s.managed).Should(HaveField("Reason", "HandedBack"))
		s.Expect(s.hasInner()).To(BeFalse())
		s.Expect(s.deployments()).To(HaveEach(HaveField("Spec.Paused", false)))
		s.Expect(list(s, &corev1.SecretList{}).Items).NotTo(ContainElement(HaveField("Name", ContainSubstring("shoot-access"))))
	}
	p.Expect(half.Nodes()).To(HaveEach(HaveField("Annotations", Not(HaveKey("furrow.dev/needed")))))
	halted.SetSim("neverJoin", "")
	halted.pool().MachineControllerManagerSettings = nil
	halted.ask()
	p.start()
	calm.reconcileWithoutRoll("no-op with the provider extension")
	p.Expect(calm.machineUIDs()).To(Equal(machines))
	p.Expect(calm.setNames()).To(Equal(sets))
	for s, size := range map[*shoot]int{halted: 1, half: 2} {
		s.Eventually(s.machines).Should(And(HaveLen(size), HaveEach(Satisfy(s.onProvidersClass))))
		s.Expect(s.vms()).To(HaveEach(onImage("2.0")))
	}
	// The generic actuator often misses the end of its own roll, and fails five minutes later. Its next pass succeeds.
	p.Expect(p.stop()).To(Succeed())
	p.start()
	halted.reconcileWithoutRoll("finish the halted pool")
	half.reconcileWithoutRoll("finish the half-rolled pool")
	p.Expect(p.stop()).To(Succeed())
})

// onProvidersClass reports whether a machine runs, on a class that the provider extension has made for the image 2.0.
func (s *shoot) onProvidersClass(machine machinev1.Machine) bool {
	class := &machinev1.MachineClass{}
	err := s.seed().Get(s.Ctx, s.Key(machine.Spec.Class.Name), class)
	return err == nil && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning && class.Labels["furrow.dev/worker"] == "" && class.Labels["operatingSystemVersion"] == "2.0"
}
