package gardener_test

import (
	"encoding/json"
	"os"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// savedShoot is what gardenlet saved of a Shoot, with the VMs that it had.
type savedShoot struct {
	State *core.ShootState
	VMs   []cloud.VM
}

// The manager of commit 7ceaba2 ran this Shoot, so the file is never made again. The story's name is the
// Shoot's namespace. One zone had rolled to 2.0, the next waited for a node that did not join, and the last had not begun.
var _ = suite.Story("saved by format 1", func(story *framework.Story) {
	var saved savedShoot
	content, err := os.ReadFile("testdata/format-1-mid-roll.json")
	story.Expect(err).NotTo(HaveOccurred())
	story.Expect(json.Unmarshal(content, &saved)).To(Succeed())
	story.Expect(saved.VMs).To(ConsistOf(onImage("2.0"), onImage("2.0"), onImage("1.0"), onImage("1.0")))
	s := newShoot(story, upstream.Pool("cpu", 3, 3, "north-a", "north-b", "north-c"))
	s.pool().Machine.Image.Version = new("2.0")

	// The restore carries the VMs over from the first seed.
	var fresh []string
	for _, vm := range saved.VMs {
		if vm.JoinSecrets = nil; vm.ImageVersion == "2.0" {
			fresh = append(fresh, vm.ProviderID)
		}
		stored, err := vm.ConfigMap()
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(s.seed().Create(s.Ctx, stored)).To(Succeed())
	}
	s.finishRestore(s.beginRestore(saved.State, ""))
	s.Expect(s.vms()).To(And(HaveLen(3), HaveEach(onImage("2.0"))))
	s.Expect(s.vmIDs()).To(ContainElements(fresh), "what the release has rolled is not rolled again")
	s.must("remove MCM", s.gardenlet.DeleteMCM)
})
