// Package scrapes_test takes a fleet through a roll, and keeps what each manager serves at /metrics in each
// situation. test/alerts/dashboards runs the dashboards' queries on that, and `make test-dashboards` runs both.
package scrapes_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers/sim"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const patience = 5 * time.Minute

func TestScrapes(t *testing.T) { framework.Run(t, "Scrapes") }

// scrapes are the answers of the managers, by pod.
type scrapes map[string]string

// await plays MCM until one round of scrapes has exactly one line for each pattern. The fleet rests in each situation,
// and the patterns name that rest, so no figure depends on the speed of the machine.
func await(ctx context.Context, f *fleet, managers []*manager, patterns ...string) scrapes {
	GinkgoHelper()
	last := scrapes{}
	Eventually(ctx, func() error {
		if err := f.play(ctx); err != nil {
			return err
		}
		var lines []string
		for _, m := range managers {
			text, err := m.scrape(ctx)
			if err != nil {
				return err
			}
			last[m.pod], lines = text, append(lines, strings.Split(text, "\n")...)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "furrow_") })
		for _, pattern := range patterns {
			if found := matching(lines, pattern); found != 1 {
				return fmt.Errorf("%d lines match %s in:\n%s", found, pattern, strings.Join(lines, "\n"))
			}
		}
		return nil
	}).WithTimeout(patience).WithPolling(250 * time.Millisecond).Should(Succeed())
	return last
}

func matching(lines []string, pattern string) (count int) {
	whole := regexp.MustCompile("^" + pattern + "$")
	for _, line := range lines {
		if whole.MatchString(line) {
			count++
		}
	}
	return count
}

func condition(namespace, kind, reason string) string {
	return fmt.Sprintf(`furrow_worker_condition{reason=%q,type=%q,worker="shop",worker_namespace=%q} 1`, reason, kind, namespace)
}

func machines(namespace, state string, count int) string {
	return fmt.Sprintf(`furrow_pool_machines{pool="general",state=%q,worker="shop",worker_namespace=%q} %d`, state, namespace, count)
}

func blocker(namespace, reason string) string {
	return fmt.Sprintf(`furrow_pool_blockers{pool="general",reason=%q,worker="shop",worker_namespace=%q} 1`, reason, namespace)
}

func stage(name, state string, count int) string {
	return fmt.Sprintf(`furrow_sequence_workers{sequence="os",stage=%q,state=%q} %d`, name, state, count)
}

// keep writes one file for each pod, into a directory for the situation.
func (s scrapes) keep(dir, situation string) {
	By(situation)
	Expect(os.MkdirAll(filepath.Join(dir, situation), 0o700)).To(Succeed())
	for pod, text := range s {
		Expect(os.WriteFile(filepath.Join(dir, situation, pod), []byte(text), 0o600)).To(Succeed())
	}
}

var _ = It("has one replica report on each Worker, through a roll, a change of leader, a halt and a stuck MCM", func(ctx context.Context) {
	dir := cmp.Or(os.Getenv("FURROW_SCRAPES"), GinkgoT().TempDir())
	env, err := testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())

	f := newFleet(ctx, env.Client, "staging", "production")
	f.add(ctx, "test", "staging", "blue", pool("general", 4, "a", "b"), pool("batch", 1, "a"))
	f.add(ctx, "eu", "production", "blue", pool("general", 2, "a"))
	f.add(ctx, "us", "production", "green", pool("general", 1, "a"))
	settled := []string{
		condition("test", "Ready", "Available"), condition("eu", "Ready", "Available"), condition("us", "Ready", "Available"),
		stage("staging", "up_to_date", 1), stage("production", "up_to_date", 2),
	}
	managers := []*manager{startManager(kubeconfig, "blue", "blue-0"), startManager(kubeconfig, "green", "green-0")}
	await(ctx, f, managers, settled...)
	// The standby starts last, so that it is known which replica leads.
	managers = append(managers, startManager(kubeconfig, "blue", "blue-1"))
	await(ctx, f, managers, settled...).keep(dir, "1-settled")

	f.joins = func(vm sim.ProviderSpec) bool { return vm.Image.Version != "2.0" || vm.Zone == "a" }
	f.edit(ctx, "2.0", "1h", "test", "eu", "us")
	rolling := []string{
		condition("test", "RollingUpdate", "Rolling"), blocker("test", "NodeNotJoined"),
		machines("test", "ready", 4), machines("test", "outdated", 2), machines("test", "terminating", 0),
		blocker("eu", "WaitingForSequence"), blocker("us", "WaitingForSequence"),
		stage("staging", "rolling", 1), stage("production", "waiting", 2),
	}
	before := await(ctx, f, managers, rolling...)
	before.keep(dir, "2-rolling")
	Expect(before["blue-1"]).NotTo(ContainSubstring("worker_namespace"))

	managers[0].Stop(patience)
	managers = managers[1:]
	overlap := await(ctx, f, managers, rolling...)
	// Prometheus believes the old leader's last scrape until it misses the next.
	overlap["blue-0"] = before["blue-0"]
	overlap.keep(dir, "3-handover")

	f.edit(ctx, "2.0", "1s", "test")
	await(ctx, f, managers, condition("test", "Stalled", "Halted"), stage("staging", "halted", 1),
		`furrow_sequence_condition{reason="Halted",sequence="os",type="Stalled"} 1`).keep(dir, "4-halted")

	f.edit(ctx, "3.0", "1h", "test", "eu", "us")
	await(ctx, f, managers, append(settled, `furrow_roll_duration_seconds_count 2`, `furrow_roll_duration_seconds_count 1`)...).keep(dir, "5-done")

	f.freeze(ctx, "us")
	await(ctx, f, managers, `furrow_machine_controller_restarts_total{worker="shop",worker_namespace="us"} 1`,
		`furrow_pool_desired_machines{pool="general",worker="shop",worker_namespace="us"} 2`).keep(dir, "6-stuck")
})
