package clusterapi

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// shown is one of MCM's Machines with its mirror.
type shown struct {
	*member
	source       *machinev1.Machine
	infraMachine *infrav1.FurrowMachine
	core         *clusterv1.Machine
}

func (m *member) showMachines(on bool) {
	GinkgoHelper()
	change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.MachinePoolMachines = on })
}

// draftShown creates a machine, waits for its FurrowMachine, and leaves the Machine to be created.
func (m *member) draftShown(name string, phase machinev1.MachinePhase) *shown {
	GinkgoHelper()
	s := &shown{member: m, source: m.newMachine(name, phase), infraMachine: &infrav1.FurrowMachine{ObjectMeta: named(m.namespace, name)}}
	Eventually(gone(s.infraMachine)).Should(BeFalse())
	s.infraMachine, _ = current(s.infraMachine)()
	s.core = &clusterv1.Machine{ObjectMeta: named(m.namespace, name), Spec: clusterv1.MachineSpec{
		ClusterName: m.cluster.Name, InfrastructureRef: reference(furrowMachineKind, name),
	}}
	s.core.Labels, s.core.Finalizers = s.infraMachine.Labels, []string{clusterv1.MachineFinalizer}
	return s
}

// newShown creates a serving machine, and plays Cluster API's core up to the Machine's nodeRef.
func (m *member) newShown(name string) *shown {
	GinkgoHelper()
	node := m.newNode(name, corev1.ConditionTrue)
	s := m.draftShown(name, machinev1.MachineRunning)
	create(s.core)
	Eventually(current(s.infraMachine)).Should(beReady())
	s.setStatus(func(status *clusterv1.MachineStatus) { status.NodeRef.Name = node.Name })
	return s
}

func (s *shown) setStatus(edit func(*clusterv1.MachineStatus)) {
	GinkgoHelper()
	Eventually(func() error {
		machine, err := current(s.core)()
		if err != nil {
			return err
		}
		edit(&machine.Status)
		return api.Status().Update(ctx, machine)
	}).Should(Succeed())
}

// judge plays a MachineHealthCheck that allows remediation, or did at an earlier failure.
func (s *shown) judge(succeeded metav1.ConditionStatus, reason string) {
	GinkgoHelper()
	s.setStatus(func(status *clusterv1.MachineStatus) {
		status.Conditions = []metav1.Condition{
			condition(clusterv1.MachineHealthCheckSucceededCondition, succeeded, reason),
			condition(clusterv1.MachineOwnerRemediatedCondition, "False", clusterv1.MachineOwnerRemediatedWaitingForRemediationReason),
		}
	})
}

// awaitRenewed waits until the Machine is gone and a new FurrowMachine stands in the old one's place.
func (s *shown) awaitRenewed() {
	GinkgoHelper()
	Eventually(gone(s.core)).Should(BeTrue())
	Eventually(current(s.infraMachine)).Should(HaveField("UID", Not(Equal(s.infraMachine.UID))))
}

func (s *shown) awaitDropped() {
	GinkgoHelper()
	Eventually(gone(s.infraMachine)).Should(BeTrue())
	Eventually(gone(s.core)).Should(BeTrue())
}

func (s *shown) hold(object client.Object) {
	GinkgoHelper()
	Expect(api.Patch(ctx, object, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`)))).To(Succeed())
}

func beAskedToLeave() types.GomegaMatcher { return haveAnnotation(furrowv1.AnnotationReplace) }

func beDeleted() types.GomegaMatcher { return HaveField("DeletionTimestamp", Not(BeNil())) }
