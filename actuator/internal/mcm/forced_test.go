package mcm_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
)

var _ = It("takes a drain that goes on although it was forced for the driver's work", func() {
	s := newScene()
	s.terminate("Initiate node drain")
	s.machines[0].Labels = map[string]string{"name": "general", "force-deletion": "True"}
	Expect(s.work()).To(ConsistOf(And(HaveField("Process", mcm.Driver), HaveField("Evidence", ContainSubstring("m0 is still being drained")))))
})
