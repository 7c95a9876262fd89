package dashboards_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"

	. "github.com/onsi/gomega"
	"github.com/prometheus/prometheus/model/labels"
)

// dashboard is the part of Grafana's JSON model that bears on queries.
type dashboard struct {
	UID        string
	Templating struct{ List []variable }
	Panels     []panel
}

type variable struct {
	Type, Name, Query, AllValue string
}

type panel struct {
	Title       string
	Targets     []target
	FieldConfig struct {
		Defaults struct{ Links []struct{ URL string } }
	}
}

type target struct {
	Expr, LegendFormat string
	Instant            bool
}

var (
	// labelValues is the form in which Grafana's Prometheus data source takes a variable's query.
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	placeholder = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

func readDashboards() (all []dashboard) {
	paths, err := filepath.Glob("../../../config/grafana/*.json")
	Expect(err).NotTo(HaveOccurred())
	Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		var d dashboard
		Expect(json.Unmarshal(read(path), &d)).To(Succeed(), path)
		all = append(all, d)
	}
	return all
}

// choice is the value of each variable that a person has picked.
type choice map[string]string

// expand fills in a query's variables. One that is not picked has its value for All.
func (d dashboard) expand(query string, picked choice) string {
	return os.Expand(query, func(name string) string {
		switch name {
		case "__range":
			return "6h"
		case "__rate_interval":
			return "2m"
		}
		var declared variable
		Expect(d.Templating.List).To(ContainElement(HaveField("Name", name), &declared), "%s has no variable %s", d.UID, name)
		if value, ok := picked[name]; ok {
			return value
		}
		Expect(declared.AllValue).NotTo(BeEmpty(), "the variable %s needs a value", name)
		return declared.AllValue
	})
}

func (t target) legend(series labels.Labels) string {
	return placeholder.ReplaceAllStringFunc(t.LegendFormat, func(match string) string {
		name := placeholder.FindStringSubmatch(match)[1]
		Expect(series.Has(name)).To(BeTrue(), "the legend names %s, which %s lacks", name, series)
		return series.Get(name)
	})
}
