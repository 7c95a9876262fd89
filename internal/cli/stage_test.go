package cli_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/testscript"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// stage runs the real actuator one pass at a time, so that a script sees every
// state for as long as it likes. In MCM's place it only makes sets and machines appear.
type stage struct {
	Gomega
	ctx       context.Context
	client    client.Client
	namespace string
	actuator  *actuator.Actuator
}

type stageKey struct{}

func newStage(ctx context.Context, c client.Client, namespace string) (*stage, error) {
	s := &stage{ctx: ctx, client: client.NewNamespacedClient(c, namespace), namespace: namespace, actuator: actuator.New(actuator.Options{
		Client: c, Fresh: c, Backends: providers.NewRegistry(sim.Backend{}), Recorder: &record.FakeRecorder{}, Wake: func(types.NamespacedName) {},
	})}
	labels := map[string]string{"role": "mcm"}
	mcm := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "machine-controller-manager"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}}},
	}}
	err := errors.Join(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}), s.client.Create(ctx, mcm))
	mcm.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	return s, errors.Join(err, s.client.Status().Update(ctx, mcm))
}

func stageOf(ts *testscript.TestScript) *stage {
	s := ts.Value(stageKey{}).(*stage)
	s.Gomega = NewGomega(func(message string, _ ...int) { ts.Fatalf("%s", message) })
	return s
}

func onStage(do func(*stage)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, _ []string) { do(stageOf(ts)) }
}

func (s *stage) worker() *v1alpha1.Worker {
	worker := &v1alpha1.Worker{}
	s.Expect(s.client.Get(s.ctx, client.ObjectKey{Name: "shop"}, worker)).To(Succeed())
	return worker
}

// reconcile makes passes until the actuator has nothing to do soon, such as a status write that it has put off.
func (s *stage) reconcile() {
	for quiet := 0; quiet < 2; quiet++ {
		again, err := s.actuator.Reconcile(s.ctx, client.ObjectKey{Namespace: s.namespace, Name: "shop"})
		s.Expect(err).NotTo(HaveOccurred())
		if again > 0 && again < time.Second {
			time.Sleep(again)
			quiet = 0
		}
	}
}

func (s *stage) playUntil(condition string, joins bool) {
	for deadline := time.Now().Add(5 * time.Minute); ; {
		s.reconcile()
		status := s.worker().Status
		if meta.IsStatusConditionTrue(status.Conditions, condition) {
			return
		}
		s.Expect(time.Now()).To(BeTemporally("<", deadline), "never %s: %+v", condition, status)
		var deployments machinev1.MachineDeploymentList
		s.Expect(s.client.List(s.ctx, &deployments)).To(Succeed())
		for i := range deployments.Items {
			s.playMCM(&deployments.Items[i], joins)
		}
	}
}

// settle goes on until the Worker is Ready, and halt, with new machines that never join, until it is Stalled.
func (s *stage) settle() { s.playUntil(v1alpha1.ConditionReady, true) }
func (s *stage) halt()   { s.playUntil(v1alpha1.ConditionStalled, false) }

// playMCM names a machine <MD>-<image version>-<number>, and its node likewise, after "node-".
func (s *stage) playMCM(md *machinev1.MachineDeployment, joins bool) {
	template := md.Spec.Template
	var class machinev1.MachineClass
	s.Expect(s.client.Get(s.ctx, client.ObjectKey{Name: template.Spec.Class.Name}, &class)).To(Succeed())
	facts, err := sim.Backend{}.ReadClass(class.ProviderSpec.Raw)
	s.Expect(err).NotTo(HaveOccurred())
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: md.Name + "-" + facts.Image[len(facts.Image)-1:]}}
	// A class that is edited in place keeps its set.
	var sets machinev1.MachineSetList
	s.Expect(s.client.List(s.ctx, &sets)).To(Succeed())
	for _, known := range sets.Items {
		if known.Spec.Template.Spec.Class == template.Spec.Class {
			set.Name = known.Name
		}
	}
	s.Expect(controllerutil.CreateOrUpdate(s.ctx, s.client, set, func() error {
		set.Labels, set.Annotations = template.Labels, md.Annotations
		set.Spec = machinev1.MachineSetSpec{Replicas: md.Spec.Replicas, Selector: md.Spec.Selector, Template: template}
		return controllerutil.SetControllerReference(md, set, s.client.Scheme())
	})).Error().NotTo(HaveOccurred())
	wanted := map[string]bool{}
	for n := range md.Spec.Replicas {
		name := fmt.Sprintf("%s-%d", set.Name, n)
		wanted[name] = true
		s.putMachine(set, name, joins)
	}
	if joins {
		s.removeOthers(set, wanted)
	}
	patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d}}`, md.Generation)
	s.Expect(s.client.Status().Patch(s.ctx, md, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

func (s *stage) putMachine(set *machinev1.MachineSet, name string, joins bool) {
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	s.Expect(controllerutil.CreateOrUpdate(s.ctx, s.client, machine, func() error {
		machine.Labels = map[string]string{"name": set.Labels["name"], machinev1.NodeLabelKey: "node-" + name}
		machine.Finalizers = []string{"machine.sapcloud.io/machine-controller-manager"}
		machine.Spec = set.Spec.Template.Spec
		machine.Spec.ProviderID = "sim://" + name
		return controllerutil.SetControllerReference(set, machine, s.client.Scheme())
	})).Error().NotTo(HaveOccurred())
	if phase := machine.Status.CurrentStatus.Phase; joins && phase != machinev1.MachineRunning || phase == "" {
		phase = map[bool]machinev1.MachinePhase{true: machinev1.MachineRunning, false: machinev1.MachinePending}[joins]
		patch := fmt.Appendf(nil, `{"status":{"currentStatus":{"phase":%q}}}`, phase)
		s.Expect(s.client.Status().Patch(s.ctx, machine, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	}
}

func (s *stage) removeOthers(set *machinev1.MachineSet, wanted map[string]bool) {
	var sets machinev1.MachineSetList
	var machines machinev1.MachineList
	siblings := client.MatchingLabels(set.Labels)
	s.Expect(errors.Join(s.client.List(s.ctx, &sets, siblings), s.client.List(s.ctx, &machines, siblings))).To(Succeed())
	for _, machine := range machines.Items {
		if machine.Finalizers = nil; !wanted[machine.Name] {
			s.Expect(errors.Join(s.client.Update(s.ctx, &machine), client.IgnoreNotFound(s.client.Delete(s.ctx, &machine)))).To(Succeed())
		}
	}
	for _, other := range sets.Items {
		if other.Name != set.Name {
			s.Expect(s.client.Delete(s.ctx, &other)).To(Succeed())
		}
	}
}
