package gardener_test

import (
	"context"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
)

// move migrates the Shoot and restores it on the second seed.
func (s *shoot) move() {
	ids := s.vmIDs()
	s.finishRestore(s.beginRestore(s.migrate(), ""))
	s.Expect(s.vmIDs()).To(Equal(ids))
	s.Expect(s.running()).To(Equal(len(ids)))
}

func (s *shoot) migrate() (state *core.ShootState) {
	machines := s.machineUIDs()
	s.must("migrate", func(ctx context.Context) (err error) {
		state, err = s.gardenlet.Migrate(ctx)
		return err
	})
	s.Expect(s.hasInner()).To(BeFalse())
	s.Expect(s.machineUIDs()).To(Equal(machines))
	// gardenlet takes MCM's finalizer only off Secrets with one of these two labels.
	for _, secret := range list(s, &corev1.SecretList{}).Items {
		if len(secret.Finalizers) > 0 {
			s.Expect(secret.Labels[constants.GardenerPurpose]).To(BeElementOf("machineclass", "cloudprovider"), "Secret %s", secret.Name)
		}
	}
	return state
}

// beginRestore returns once MCM on the second seed has collected orphans, and has taken no VM but a decoy.
// VMs of the image version neverJoin that have no Node yet go on without one.
func (s *shoot) beginRestore(state *core.ShootState, neverJoin string) (component worker.Interface) {
	vms, ids := s.vms(), s.vmIDs()
	s.carryCloud(vms, neverJoin)
	decoy := cloud.VM{Name: s.Namespace + "-decoy", Namespace: s.Namespace, Tags: vms[0].Tags, ImageVersion: neverJoin}
	s.createOnSecond(decoy)

	s.gardenlet.WorkerLabels = nil
	s.must("ask to restore", func(ctx context.Context) (err error) {
		component, err = s.gardenlet.Restore(ctx, secondSeed, state)
		return err
	})
	s.Eventually(s.vms).ShouldNot(ContainElement(HaveField("Name", decoy.Name)))
	s.Expect(s.vmIDs()).To(ContainElements(ids))
	return component
}

func (s *shoot) finishRestore(component worker.Interface) {
	s.must("restore", func(ctx context.Context) error { return s.gardenlet.Await(ctx, component) })
	s.Expect(s.worker().Status.LastOperation.Type).To(Equal(core.LastOperationTypeRestore))
}

// carryCloud gives the second seed the VMs and Nodes of the first. A sandbox keeps both in its own API server.
func (s *shoot) carryCloud(vms []cloud.VM, neverJoin string) {
	second := secondSeed.Client
	s.Expect(second.Create(s.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})).To(Succeed())
	nodes, err := s.Nodes()
	s.Expect(err).NotTo(HaveOccurred())
	var waiting []cloud.VM
	for _, vm := range vms {
		if !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == vm.Name }) {
			waiting = append(waiting, vm)
			continue
		}
		vm.JoinSecrets = nil // It has joined already.
		s.createOnSecond(vm)
		s.Eventually(second.Get).WithArguments(client.ObjectKey{Name: vm.Name}, &corev1.Node{}).Should(Succeed())
	}
	s.Expect(second.Create(s.Ctx, s.settings(neverJoin))).To(Succeed())
	for _, vm := range waiting {
		s.createOnSecond(vm)
	}
}

func (s *shoot) settings(neverJoin string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: cloud.SettingsName}, Data: map[string]string{"neverJoin": neverJoin}}
}

func (s *shoot) createOnSecond(vm cloud.VM) {
	stored, err := vm.ConfigMap()
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(secondSeed.Client.Create(s.Ctx, stored)).To(Succeed())
}
