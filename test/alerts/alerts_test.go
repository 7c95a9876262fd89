// Package alerts_test runs the shipped alerts in Prometheus' own rule engine. It
// is a module of its own, to keep Prometheus out of Furrow's dependencies.
package alerts_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"gopkg.in/yaml.v3"
)

// heartbeat is what every manager serves. A case has it throughout, unless it says otherwise.
const heartbeat = "furrow_roll_duration_seconds_count"

func TestAlerts(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Alerts")
}

type alertCase struct {
	Name   string
	Series map[string]string
	Firing map[int][]string
}

func read(path string) []byte {
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return content
}

func readCases() (cases []alertCase) {
	Expect(yaml.Unmarshal(read("testdata/cases.yaml"), &cases)).To(Succeed())
	return cases
}

func readRules() (shipped []*rules.AlertingRule) {
	var object struct{ Spec yaml.Node }
	Expect(yaml.Unmarshal(read("../../config/prometheus/rules.yaml"), &object)).To(Succeed())
	plain, err := yaml.Marshal(&object.Spec)
	Expect(err).NotTo(HaveOccurred())
	file, faults := rulefmt.Parse(plain)
	Expect(faults).To(BeEmpty())
	for _, group := range file.Groups {
		for _, r := range group.Rules {
			expr, err := parser.ParseExpr(r.Expr.Value)
			Expect(err).NotTo(HaveOccurred())
			shipped = append(shipped, rules.NewAlertingRule(r.Alert.Value, expr, time.Duration(r.For), 0,
				labels.FromMap(r.Labels), labels.FromMap(r.Annotations), labels.EmptyLabels(), "", true, log.NewNopLogger()))
		}
	}
	return shipped
}

func (c alertCase) load() *promql.Test {
	series := map[string]string{heartbeat: "0+0x1000"}
	maps.Copy(series, c.Series)
	script := "load 1m\n"
	for name, values := range series {
		script += fmt.Sprintf("  %s %s\n", name, values)
	}
	store, err := promql.NewTest(GinkgoT(), script)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(store.Close)
	Expect(store.Run()).To(Succeed())
	return store
}

var _ = Describe("The alerts", func() {
	for _, c := range readCases() {
		It(c.Name, func(ctx SpecContext) {
			store, shipped := c.load(), readRules()
			query := rules.EngineQueryFunc(store.QueryEngine(), store.Queryable())
			for minute := range slices.Max(slices.Collect(maps.Keys(c.Firing))) + 1 {
				var firing []string
				for _, rule := range shipped {
					Expect(rule.Eval(ctx, time.Unix(int64(60*minute), 0), query, nil, 0)).Error().NotTo(HaveOccurred())
					for _, alert := range rule.ActiveAlerts() {
						if alert.State == rules.StateFiring {
							firing = append(firing, rule.Name()+": "+alert.Annotations.Get("summary"))
						}
					}
				}
				if want, checked := c.Firing[minute]; checked {
					Expect(firing).To(ConsistOf(want), "at minute %d", minute)
				}
			}
		})
	}

	It("each fire in some case, and link to a remedy", func() {
		cases, manual := string(read("testdata/cases.yaml")), string(read("../../docs/monitoring.md"))
		for _, rule := range readRules() {
			Expect(cases).To(ContainSubstring(`"` + rule.Name() + ": "))
			Expect(rule.Annotations().Get("runbook_url")).To(HaveSuffix("/docs/monitoring.md#" + strings.ToLower(rule.Name())))
			Expect(manual).To(ContainSubstring("\n### " + rule.Name() + "\n"))
		}
	})
})
