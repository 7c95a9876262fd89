package dashboards_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/teststorage"
)

const (
	scrapeInterval = 30 * time.Second
	// Each situation's scrapes are repeated for this long, so the real clock has no part in a result.
	situationLasts = 5 * time.Minute
)

// prometheus is Prometheus' storage and engine, with the scrapes that test/e2e/scrapes has kept.
type prometheus struct {
	store  *teststorage.TestStorage
	engine *promql.Engine
	began  map[string]time.Time
	// series is all that was ever scraped.
	series []labels.Labels
}

type sample struct {
	series labels.Labels
	value  float64
}

func read(path string) []byte {
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return content
}

func entries(dir string) []os.DirEntry {
	list, err := os.ReadDir(dir)
	Expect(err).NotTo(HaveOccurred())
	return list
}

func startPrometheus(ctx context.Context, dir string) *prometheus {
	p := &prometheus{
		store: teststorage.New(GinkgoT()), began: map[string]time.Time{},
		engine: promql.NewEngine(promql.EngineOpts{MaxSamples: 1e7, Timeout: 5 * time.Minute}),
	}
	DeferCleanup(p.store.Close)
	now, previous := time.Unix(0, 0), map[string]sample{}
	for _, entry := range entries(dir) {
		_, situation, _ := strings.Cut(entry.Name(), "-")
		p.began[situation] = now
		current := map[string]sample{}
		for _, pod := range entries(filepath.Join(dir, entry.Name())) {
			for _, s := range parse(read(filepath.Join(dir, entry.Name(), pod.Name())), pod.Name()) {
				current[s.series.String()], p.series = s, append(p.series, s.series)
			}
		}
		out := p.store.Appender(ctx)
		for key, s := range previous {
			if _, stays := current[key]; !stays {
				add(out, now, sample{s.series, math.Float64frombits(value.StaleNaN)})
			}
		}
		for end := now.Add(situationLasts); now.Before(end); now = now.Add(scrapeInterval) {
			for _, s := range current {
				add(out, now, s)
			}
		}
		Expect(out.Commit()).To(Succeed())
		previous = current
	}
	return p
}

func add(out storage.Appender, at time.Time, s sample) {
	Expect(out.Append(0, s.series, at.UnixMilli(), s.value)).Error().NotTo(HaveOccurred())
}

// parse reads one scrape, and adds the labels that the Prometheus Operator gives the target of a ServiceMonitor.
func parse(scrape []byte, pod string) (samples []sample) {
	shard, _, _ := strings.Cut(pod, "-")
	service := "furrow-" + shard + "-metrics"
	target := labels.FromStrings("job", service, "service", service, "instance", pod+":8080", "pod", pod,
		"namespace", "furrow-system", "container", "manager", "endpoint", "metrics")
	for parser := textparse.NewPromParser(scrape); ; {
		entry, err := parser.Next()
		if errors.Is(err, io.EOF) {
			return samples
		}
		Expect(err).NotTo(HaveOccurred())
		if entry != textparse.EntrySeries {
			continue
		}
		var own labels.Labels
		parser.Metric(&own)
		all := labels.NewBuilder(own)
		target.Range(func(l labels.Label) {
			Expect(own.Has(l.Name)).To(BeFalse(), "Prometheus would rename the label %s of %s", l.Name, own)
			all.Set(l.Name, l.Value)
		})
		_, _, v := parser.Series()
		samples = append(samples, sample{all.Labels(), v})
	}
}

// query runs an instant query at the end of a situation, or a range query over it. It returns each series' last number.
func (p *prometheus) query(ctx context.Context, expr string, instant bool, situation string) (samples []sample) {
	Expect(p.began).To(HaveKey(situation))
	start, end := p.began[situation], p.began[situation].Add(situationLasts-scrapeInterval)
	if instant {
		start = end
	}
	query, err := p.engine.NewRangeQuery(ctx, p.store, nil, expr, start, end, scrapeInterval)
	Expect(err).NotTo(HaveOccurred(), expr)
	defer query.Close()
	matrix, err := query.Exec(ctx).Matrix()
	Expect(err).NotTo(HaveOccurred(), expr)
	for _, series := range matrix {
		last := math.NaN()
		for _, point := range series.Floats {
			if !math.IsNaN(point.F) {
				last = point.F
			}
		}
		if !math.IsNaN(last) {
			samples = append(samples, sample{series.Metric, last})
		}
	}
	return samples
}
