package dashboards_test

import (
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// selected returns the scraped series that all the matchers fit.
func (p *prometheus) selected(matchers ...*labels.Matcher) []labels.Labels {
	return slices.DeleteFunc(slices.Clone(p.series), func(series labels.Labels) bool { return !labels.Selector(matchers).Matches(series) })
}

// expectExported fails on a metric, label or value that no manager served. A result does not show these, because
// Prometheus takes an unknown label as empty, and `or` covers for a selector that finds nothing.
func (p *prometheus) expectExported(query string) {
	expr, err := parser.ParseExpr(query)
	Expect(err).NotTo(HaveOccurred(), query)
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			Expect(p.selected(node.LabelMatchers...)).NotTo(BeEmpty(), "nothing matches %s", node)
			for _, m := range node.LabelMatchers {
				p.expectLabels(node, m.Name)
				for value := range strings.SplitSeq(m.Value, "|") {
					one := labels.MustNewMatcher(labels.MatchRegexp, m.Name, value)
					Expect(p.selected(one, labels.MustNewMatcher(labels.MatchEqual, labels.MetricName, node.Name))).NotTo(BeEmpty(), "no %s has %s", node.Name, one)
				}
			}
		case *parser.AggregateExpr:
			p.expectLabels(node.Expr, node.Grouping...)
		case *parser.BinaryExpr:
			if node.VectorMatching != nil {
				p.expectLabels(node, node.VectorMatching.MatchingLabels...)
			}
		}
		return nil
	})
}

// expectLabels fails unless one of the metrics in an expression has each label.
func (p *prometheus) expectLabels(expr parser.Expr, names ...string) {
	var series []labels.Labels
	for _, matchers := range parser.ExtractSelectors(expr) {
		series = append(series, p.selected(matchers...)...)
	}
	for _, name := range names {
		Expect(slices.ContainsFunc(series, func(s labels.Labels) bool { return s.Has(name) })).To(BeTrue(), "nothing in %s has the label %s", expr, name)
	}
}
