package gardener

import (
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func blockedBy(reason v1alpha1.BlockerReason, message string) *v1alpha1.Worker {
	counts := v1alpha1.Counts{Desired: 3, Ready: 2, UpToDate: 2}
	return &v1alpha1.Worker{Status: v1alpha1.WorkerStatus{
		Counts: counts,
		Pools:  []v1alpha1.PoolStatus{{Name: "cpu", Counts: counts, Blockers: []v1alpha1.Blocker{{Reason: reason, Machine: "m", Message: message}}}},
	}}
}

var _ = Describe("Progress", func() {
	DescribeTable("a refusal by the cloud is an error",
		func(reason v1alpha1.BlockerReason, message string, codes ...core.ErrorCode) {
			inner := blockedBy(reason, message)
			outcome := progressOf(inner)
			Expect(outcome.state).To(Equal(core.LastOperationStateError))
			Expect(outcome.failure.codes).To(ConsistOf(codes))
			Expect(outcome.description).To(Equal("pool cpu, machine m: " + string(reason) + ": " + message))
			Expect(everyNodeReady(inner)).To(And(HaveField("Status", core.ConditionFalse), HaveField("Codes", ConsistOf(codes))))
		},
		Entry(nil, v1alpha1.BlockerQuotaExceeded, "full", core.ErrorInfraQuotaExceeded),
		Entry(nil, v1alpha1.BlockerNoCapacity, "sold out", core.ErrorInfraResourcesDepleted),
		Entry(nil, v1alpha1.BlockerCredentialsRefused, "api error AuthFailure: unknown key", core.ErrorInfraUnauthenticated),
		Entry(nil, v1alpha1.BlockerInvalidConfiguration, "no such subnet", core.ErrorConfigurationProblem),
		Entry(nil, v1alpha1.BlockerCloudError, "try again"),
	)

	It("has a code of its own for credentials that lack a permission", func() {
		inner := blockedBy(v1alpha1.BlockerCredentialsRefused, "no")
		inner.Status.Pools[0].Blockers[0].PermissionDenied = true
		Expect(progressOf(inner).failure.codes).To(ConsistOf(core.ErrorInfraUnauthorized))
	})

	DescribeTable("a wait is none",
		func(reason v1alpha1.BlockerReason) {
			outcome := progressOf(blockedBy(reason, "patience"))
			Expect(outcome.state).To(Equal(core.LastOperationStateProcessing))
			Expect(outcome.failure).NotTo(HaveOccurred())
			Expect(outcome.description).To(ContainSubstring(string(reason) + ": patience"))
		},
		Entry(nil, v1alpha1.BlockerMachineStarting), Entry(nil, v1alpha1.BlockerDrainBlocked), Entry(nil, v1alpha1.BlockerWaitingForBudget),
	)

	It("names what delays, and not a kept machine of an earlier pool", func() {
		inner := blockedBy(v1alpha1.BlockerMachineKept, "kept")
		inner.Status.Pools = append(inner.Status.Pools, blockedBy(v1alpha1.BlockerProtected, "a job").Status.Pools...)
		Expect(progressOf(inner).description).To(HaveSuffix("Protected: a job"))
	})

	DescribeTable("a stall is an error, with a code only if the Shoot's owner can act",
		func(reason string, codes ...core.ErrorCode) {
			inner := &v1alpha1.Worker{}
			inner.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: reason, Message: "why"}}
			Expect(progressOf(inner).failure).To(Equal(&failure{message: reason + ": why", codes: append([]core.ErrorCode(nil), codes...)}))
		},
		Entry(nil, v1alpha1.ReasonInvalidSpec, core.ErrorConfigurationProblem),
		Entry(nil, v1alpha1.ReasonHalted), Entry(nil, v1alpha1.ReasonSecretMissing), Entry(nil, v1alpha1.ReasonRestartLimitReached),
	)

	It("rises through a roll, and reaches 100 only with Ready", func() {
		last := int32(0)
		for _, counts := range []v1alpha1.Counts{
			{Desired: 2, Outdated: 2}, {Desired: 2, UpToDate: 1, Outdated: 2}, {Desired: 2, UpToDate: 1, Outdated: 1},
			{Desired: 2, UpToDate: 2, Outdated: 1}, {Desired: 2, UpToDate: 2},
		} {
			progress := progressOf(&v1alpha1.Worker{Status: v1alpha1.WorkerStatus{Counts: counts}}).progress
			Expect(progress).To(And(BeNumerically(">", last), BeNumerically("<", 100)))
			last = progress
		}
	})
})
