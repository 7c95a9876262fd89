package actuator_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func poolOf(version, trigger string) *v1alpha1.Pool {
	return &v1alpha1.Pool{Name: "web", PoolSettings: v1alpha1.PoolSettings{MachineImage: v1alpha1.MachineImage{Version: version}, Rollout: v1alpha1.Rollout{Trigger: trigger}}}
}

func entryOf(version, trigger string, outcome actuator.Outcome) actuator.HistoryEntry {
	return actuator.HistoryEntry{Pool: "web", Outcome: outcome, Fields: revision.Of(poolOf(version, trigger))}
}

var _ = Describe("An undo", func() {
	first := entryOf("A", "", revision.InPlace)

	DescribeTable("goes back", func(pool *v1alpha1.Pool, want int, entries ...actuator.HistoryEntry) {
		Expect(actuator.UndoTarget(entries, pool, "")).To(Equal(entries[want]))
	},
		Entry("past attempts that failed", poolOf("C", ""), 0, first, entryOf("B", "", revision.Halted), entryOf("C", "", revision.InProgress)),
		Entry("from an edit that the manager has not seen", poolOf("C", ""), 1, first, entryOf("B", "", revision.InPlace)),
		Entry("from a restart under way", poolOf("B", "t"), 1, first, entryOf("B", "", revision.InPlace), entryOf("B", "t", revision.InProgress)),
		Entry("past a restart that has ended", poolOf("B", "t"), 0, first, entryOf("B", "", revision.InPlace), entryOf("B", "t", revision.InPlace)),
		Entry("past an edit that reached only new machines", poolOf("B", "t"), 0, first, entryOf("B", "", revision.NewMachinesOnly), entryOf("B", "t", revision.Halted)),
	)
})
