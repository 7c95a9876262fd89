package metrics

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	_ "github.com/furrow-dev/furrow/controllers/guard" // This package and the next register metrics.
	_ "github.com/furrow-dev/furrow/controllers/internal/notices"
)

func TestMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Metrics")
}

// cached is a cache that holds these objects.
type cached struct {
	client.Reader
	workers   []v1alpha1.Worker
	sequences []v1alpha1.RolloutSequence
	err       error
}

func (c cached) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *v1alpha1.WorkerList:
		list.Items = c.workers
	case *v1alpha1.RolloutSequenceList:
		list.Items = c.sequences
	}
	return c.err
}

var now = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func scrape(cache cached) (lines []string, _ error) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector{cache, func() time.Time { return now }}, sequenceCollector{cache})
	families, err := registry.Gather()
	var text strings.Builder
	for _, family := range families {
		Expect(expfmt.MetricFamilyToText(&text, family)).Error().NotTo(HaveOccurred())
	}
	for line := range strings.Lines(text.String()) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.Replace(strings.TrimSpace(line), `worker="eu",worker_namespace="shop"`, "...", 1))
		}
	}
	return lines, err
}

var _ = It("serves a roll that two drains hold up", func() {
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }
	rolling := []metav1.Condition{{Type: "RollingUpdate", Status: "True", Reason: "Rolling", LastTransitionTime: ago(time.Hour)}}
	worker := v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "eu", Generation: 3}, Status: v1alpha1.WorkerStatus{
		ObservedGeneration: 2, Conditions: append([]metav1.Condition{{Type: "Ready", Status: "False", Reason: "Rolling"}}, rolling...),
		Pools: []v1alpha1.PoolStatus{{
			Name: "web", Conditions: rolling, Counts: v1alpha1.Counts{Desired: 8, Ready: 7, UpToDate: 4, Outdated: 5, Terminating: 2}, OnFallback: 1,
			Blockers: []v1alpha1.Blocker{
				{Reason: v1alpha1.BlockerDrainBlocked, Machine: "a", Since: ago(10 * time.Minute)},
				{Reason: v1alpha1.BlockerDrainBlocked, Machine: "b", Since: ago(time.Minute)},
			},
		}},
	}}
	Expect(scrape(cached{workers: []v1alpha1.Worker{worker}})).To(ConsistOf(
		`furrow_worker_observed{...} 0`,
		`furrow_worker_condition{reason="Rolling",type="Ready",...} 0`,
		`furrow_worker_condition{reason="Rolling",type="RollingUpdate",...} 1`,
		`furrow_pool_desired_machines{pool="web",...} 8`,
		`furrow_pool_machines{pool="web",state="ready",...} 7`,
		`furrow_pool_machines{pool="web",state="up_to_date",...} 4`,
		`furrow_pool_machines{pool="web",state="outdated",...} 5`,
		`furrow_pool_machines{pool="web",state="terminating",...} 2`,
		`furrow_pool_machines{pool="web",state="on_fallback",...} 1`,
		`furrow_pool_machines{pool="web",state="kept",...} 0`,
		`furrow_pool_stand_in_machines{pool="web",...} 0`,
		`furrow_pool_zone_down{pool="web",...} 0`,
		`furrow_pool_roll_progress_ratio{pool="web",...} 0.5`,
		`furrow_pool_roll_age_seconds{pool="web",reason="Rolling",...} 3600`,
		`furrow_pool_blockers{pool="web",reason="DrainBlocked",...} 2`,
		`furrow_pool_blocker_age_seconds{pool="web",reason="DrainBlocked",...} 600`,
	))
})

var _ = It("serves a zone that is down, one that is evacuated, and a kept machine", func() {
	worker := v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "eu"}, Spec: v1alpha1.WorkerSpec{EvacuatedZones: []string{"b"}}}
	worker.Status.Pools = []v1alpha1.PoolStatus{{Name: "web", Kept: 1, StandIns: 3, Blockers: []v1alpha1.Blocker{{Reason: v1alpha1.BlockerZoneOutage}}}}
	Expect(scrape(cached{workers: []v1alpha1.Worker{worker}})).To(ContainElements(
		`furrow_worker_zone_evacuated{...,zone="b"} 1`,
		`furrow_pool_machines{pool="web",state="kept",...} 1`,
		`furrow_pool_stand_in_machines{pool="web",...} 3`,
		`furrow_pool_zone_down{pool="web",...} 1`,
	))
})

var _ = It("serves a sequence that a halt has closed", func() {
	sequence := v1alpha1.RolloutSequence{ObjectMeta: metav1.ObjectMeta{Name: "os"}, Status: v1alpha1.RolloutSequenceStatus{
		Conditions: []metav1.Condition{{Type: "Stalled", Status: "True", Reason: "Halted"}},
		Stages:     []v1alpha1.StageStatus{{Name: "dev", WorkerCounts: v1alpha1.WorkerCounts{UpToDate: 1, Rolling: 2, Waiting: 3, Halted: 4, Inactive: 5}}},
	}}
	Expect(scrape(cached{sequences: []v1alpha1.RolloutSequence{sequence}})).To(ConsistOf(
		`furrow_sequence_condition{reason="Halted",sequence="os",type="Stalled"} 1`,
		`furrow_sequence_workers{sequence="os",stage="dev",state="up_to_date"} 1`,
		`furrow_sequence_workers{sequence="os",stage="dev",state="rolling"} 2`,
		`furrow_sequence_workers{sequence="os",stage="dev",state="waiting"} 3`,
		`furrow_sequence_workers{sequence="os",stage="dev",state="halted"} 4`,
		`furrow_sequence_workers{sequence="os",stage="dev",state="inactive"} 5`,
	))
})

var _ = It("fails the scrape when the Workers cannot be read", func() {
	Expect(scrape(cached{err: context.DeadlineExceeded})).Error().To(HaveOccurred())
})

// served describes each metric of Furrow's, by name.
func served() map[string]string {
	actuator.New(actuator.Options{}) // The histogram of rolls is registered only in a process that has an actuator.
	descs := make(chan *prometheus.Desc, 1000)
	collector{}.Describe(descs)
	sequenceCollector{}.Describe(descs)
	metrics.Registry.(prometheus.Collector).Describe(descs)
	close(descs)
	byName := map[string]string{}
	for desc := range descs {
		if name := regexp.MustCompile(`fqName: "(furrow_\w+)"`).FindStringSubmatch(desc.String()); name != nil {
			byName[name[1]] = desc.String()
		}
	}
	return byName
}

func read(path string) string {
	content, err := os.ReadFile("../../../" + path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

var _ = DescribeTable("every metric, label and value is one that is served", func(path string) {
	descs, reasons := served(), read("api/v1alpha1/reasons.go")
	selectors := regexp.MustCompile(`(furrow_\w+)(?:\{([^}]*)\})?`).FindAllStringSubmatch(read(path), -1)
	Expect(selectors).NotTo(BeEmpty())
	for _, selector := range selectors {
		name := strings.TrimSuffix(selector[1], "_count")
		Expect(descs).To(HaveKey(name))
		for _, matcher := range regexp.MustCompile(`(\w+)=~?"([^"]*)"`).FindAllStringSubmatch(selector[2], -1) {
			label := matcher[1]
			Expect(descs[name]).To(MatchRegexp(`variableLabels: \{(\w+,)*%s[,}]`, label))
			for value := range strings.SplitSeq(matcher[2], "|") {
				if label == "type" || label == "reason" {
					Expect(reasons).To(ContainSubstring(`= "%s"`, value))
				} else if !slices.Contains([]string{"worker_namespace", "worker", "pool", "sequence"}, label) {
					Expect(descs[name]).To(MatchRegexp(`[( ]%s[,)]`, value), "the help lists the label's values")
				}
			}
		}
	}
},
	Entry("in the alerts", "config/prometheus/rules.yaml"),
	Entry("in the cases that test them", "test/alerts/testdata/cases.yaml"),
)

var _ = It("has every metric in the manual", func() {
	manual := read("docs/monitoring.md") + read("docs/workloads.md") + read("docs/spot.md")
	for name := range served() {
		Expect(manual).To(ContainSubstring("`" + name))
	}
})
