// Package dashboards_test runs each query of the shipped dashboards in Prometheus' own engine, on scrapes of real managers.
package dashboards_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gopkg.in/yaml.v3"
)

func TestDashboards(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Dashboards")
}

// view is a dashboard as a person sees it in some situations.
type view struct {
	Dashboard  string
	Situations []string
	Picked     choice
	// Offers are the values in the list of each variable.
	Offers map[string][]string
	// Panels has all that a panel shows, by its title.
	Panels map[string]figures
}

// figures are the values of series, by their legends.
type figures map[string]figure

// figure is a number, or a lower bound such as ">0" for what depends on the clock.
type figure string

func (f figure) matcher() OmegaMatcher {
	number := strings.TrimLeft(string(f), ">=")
	want, err := strconv.ParseFloat(number, 64)
	Expect(err).NotTo(HaveOccurred())
	return BeNumerically(cmp.Or(strings.TrimSuffix(string(f), number), "=="), want)
}

func readViews() (views []view) {
	decoder := yaml.NewDecoder(bytes.NewReader(read("testdata/views.yaml")))
	decoder.KnownFields(true)
	Expect(decoder.Decode(&views)).To(Succeed())
	return views
}

var prom *prometheus

var _ = BeforeSuite(func(ctx SpecContext) {
	dir := os.Getenv("FURROW_SCRAPES")
	Expect(dir).NotTo(BeEmpty(), "FURROW_SCRAPES is not set: run `make test-dashboards`")
	prom = startPrometheus(ctx, dir)
})

// shown returns a panel's figures, and fails if two series have one legend.
func shown(ctx SpecContext, d dashboard, p panel, picked choice, situation string) map[string]float64 {
	values := map[string]float64{}
	for _, t := range p.Targets {
		for _, s := range prom.query(ctx, d.expand(t.Expr, picked), t.Instant, situation) {
			Expect(values).NotTo(HaveKey(t.legend(s.series)))
			values[t.legend(s.series)] = s.value
		}
	}
	return values
}

func offered(ctx SpecContext, d dashboard, v variable, picked choice, situation string) (values []string) {
	query := labelValues.FindStringSubmatch(d.expand(v.Query, picked))
	Expect(query).NotTo(BeNil(), v.Query)
	for _, s := range prom.query(ctx, "group by ("+query[2]+") ("+query[1]+")", true, situation) {
		values = append(values, s.series.Get(query[2]))
	}
	return values
}

var _ = Describe("The dashboard", func() {
	all := readDashboards()
	It("of each view exists", func() {
		for _, v := range readViews() {
			Expect(all).To(ContainElement(HaveField("UID", v.Dashboard)))
		}
	})

	for _, d := range all {
		views := slices.DeleteFunc(readViews(), func(v view) bool { return v.Dashboard != d.UID })
		for _, v := range views {
			for _, situation := range v.Situations {
				It(fmt.Sprintf("%s shows %s with %v", d.UID, situation, v.Picked), func(ctx SpecContext) {
					for name, want := range v.Offers {
						var declared variable
						Expect(d.Templating.List).To(ContainElement(HaveField("Name", name), &declared))
						Expect(offered(ctx, d, declared, v.Picked, situation)).To(ConsistOf(want), name)
					}
					for title, want := range v.Panels {
						var p panel
						Expect(d.Panels).To(ContainElement(HaveField("Title", title), &p))
						got := shown(ctx, d, p, v.Picked, situation)
						Expect(got).To(HaveLen(len(want)), title)
						for legend, figure := range want {
							Expect(got).To(HaveKeyWithValue(legend, figure.matcher()), title)
						}
					}
				})
			}
		}

		It(d.UID+" has a view for each variable", func() {
			for _, v := range d.Templating.List {
				if v.Type == "query" {
					Expect(views).To(ContainElement(HaveField("Offers", HaveKey(v.Name))))
				}
			}
		})

		for _, p := range d.Panels {
			It(d.UID+" has a view in which each query of "+p.Title+" answers, with names that are exported", func(ctx SpecContext) {
				i := slices.IndexFunc(views, func(v view) bool { return len(v.Panels[p.Title]) > 0 })
				Expect(i).NotTo(Equal(-1), "no view has figures for the panel")
				Expect(p.Targets).NotTo(BeEmpty())
				for _, t := range p.Targets {
					query := d.expand(t.Expr, views[i].Picked)
					prom.expectExported(query)
					answer := prom.query(ctx, query, t.Instant, views[i].Situations[0])
					Expect(answer).NotTo(BeEmpty(), query)
					for _, link := range p.FieldConfig.Defaults.Links {
						expectLinked(all, link.URL, answer[0])
					}
				}
			})
		}
	}
})

// expectLinked fails unless a link leads to a dashboard, and sets variables of that from columns of the row.
func expectLinked(all []dashboard, url string, row sample) {
	path, _, _ := strings.Cut(url, "?")
	var linked dashboard
	Expect(all).To(ContainElement(HaveField("UID", strings.TrimPrefix(path, "/d/")), &linked))
	settings := regexp.MustCompile(`var-(\w+)=\$\{__data\.fields\.(\w+)\}`).FindAllStringSubmatch(url, -1)
	Expect(settings).NotTo(BeEmpty(), url)
	for _, setting := range settings {
		Expect(linked.Templating.List).To(ContainElement(HaveField("Name", setting[1])), url)
		Expect(row.series.Map()).To(HaveKey(setting[2]), url)
	}
}
