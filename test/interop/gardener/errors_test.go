package gardener_test

import (
	"errors"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// refused asks for a pool that the cloud refuses, and returns once the cure has cleared the error.
func refused(s *shoot, code core.ErrorCode, cure func()) {
	s.must("prepare", s.gardenlet.Prepare)
	component, err := s.gardenlet.Component(s.Ctx)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(component.Deploy(s.Ctx)).To(Succeed())
	err = s.gardenlet.Await(s.Ctx, component)
	coder, ok := errors.AsType[*helper.ErrorWithCodes](err)
	s.Expect(ok).To(BeTrue(), "gardenlet's wait ended with: %v", err)
	s.Expect(coder.Codes()).To(ConsistOf(code))
	s.Expect(conditionOf(s.worker(), core.ShootEveryNodeReady)).To(And(HaveField("Status", core.ConditionFalse), HaveField("Codes", ConsistOf(code))))
	s.Logf("refused: %v", err)

	cure()
	s.Eventually(func() *core.LastError { return s.worker().Status.LastError }).Should(BeNil())
	s.Logf("cleared without a request")
	s.must("retry", s.gardenlet.Reconcile)
	s.Expect(s.running()).To(Equal(2))
	s.Expect(conditionOf(s.worker(), core.ShootEveryNodeReady).Status).To(Equal(core.ConditionTrue))
}

func twoZones() core.Worker { return upstream.Pool("cpu", 2, 2, "north-a", "north-b") }

var _ = suite.Story("bad credentials", func(story *framework.Story) {
	s := newShoot(story, twoZones())
	s.SetSim("revokedTokens", "first")
	refused(s, core.ErrorInfraUnauthenticated, func() {
		credentials := &corev1.Secret{}
		s.Expect(s.seed().Get(s.Ctx, s.Key(constants.SecretNameCloudProvider), credentials)).To(Succeed())
		credentials.Data["token"] = []byte("second")
		s.Expect(s.seed().Update(s.Ctx, credentials)).To(Succeed())
	})
})

var _ = suite.Story("quota", func(story *framework.Story) {
	s := newShoot(story, twoZones())
	s.SetSim("quota", "1")
	refused(s, core.ErrorInfraQuotaExceeded, func() { s.SetSim("quota", "") })
})

var _ = suite.Story("sold-out zone", func(story *framework.Story) {
	s := newShoot(story, twoZones())
	s.SetSim("soldOut", "small/north-b")
	refused(s, core.ErrorInfraResourcesDepleted, func() { s.SetSim("soldOut", "") })
})
