package clusterapi_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// A restore from a backup has only these commands.
var _ = moves.Story("move-by-hand", func(s *framework.Story) {
	p := newCluster(s, "walker").generate("", "general", 1)
	vms := p.awaitRunning(1, oldVersion)
	p.awaitMovable()
	old := p.control()
	p.watchMove()

	furrow, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	env := environment(s.Sandbox, "NAMESPACE="+s.Namespace, "CLUSTER=walker", "OLD="+old.Namespace,
		"SOURCE="+s.Sandbox.Path(sandbox.Kubeconfig), "DESTINATION="+destination.Path(sandbox.Kubeconfig),
		"PATH="+strings.Join([]string{filepath.Dir(furrow), filepath.Dir(tool("clusterctl")), os.Getenv("PATH")}, ":"))
	_, section, _ := strings.Cut(readFile(s, filepath.Join(checkout, "docs", "cluster-api-move.md")), "\n## By hand")
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)
	s.Expect(steps).To(HaveLen(3))
	for i, step := range steps {
		s.Expect(run(s.Ctx, env, nil, "bash", "-euo", "pipefail", "-c", step[1])).Error().NotTo(HaveOccurred())
		s.Logf("step %d is done", i+1)
	}
	p.expectMoved(old, vms)
})
