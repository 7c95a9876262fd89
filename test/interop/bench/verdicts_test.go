package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bench")
}

const ms = time.Millisecond

func at(offset time.Duration) time.Time { return time.Unix(1e9, 0).Add(offset) }

var _ = Describe("statistics", func() {
	It("takes the median of unsorted samples, odd or even in number", func() {
		Expect(median([]time.Duration{90, 10, 20})).To(BeEquivalentTo(20))
		Expect(median([]time.Duration{90, 10, 40, 20})).To(BeEquivalentTo(30))
	})

	It("spreads boot times evenly over a poll", func() {
		perSecond := map[time.Duration]int{}
		for i := range 100 {
			perSecond[bootTime(i)/time.Second]++
		}
		Expect(perSecond).To(And(HaveLen(5), HaveEach(BeNumerically("~", 20, 1))))
	})
})

var _ = Describe("the table", func() {
	It("tells met, missed and failed apart", func() {
		r := line{title: "Row", target: "5×"}
		Expect(table([]outcome{
			{line: r, result: sooner(pair[time.Duration]{200 * ms, time.Second}, 5)},
			{line: r, result: sooner(pair[time.Duration]{201 * ms, time.Second}, 5)},
			{line: r, err: errors.New("broken")},
			{line: line{title: "Row"}, result: result{furrow: "1 s"}},
		})).To(HaveSuffix("| Row | 200 ms | 1.00 s | 5.00× | 5× | met |\n" +
			"| Row | 201 ms | 1.00 s | 4.98× | 5× | **missed**: ratio |\n" +
			"| Row | – | – | – | 5× | **not measured** |\n" +
			"| Row | 1 s | – | – | – | – |\n"))
	})

	It("has the chosen rows in its own order, and refuses an unknown one", func() {
		Expect(choose(nil)).To(HaveLen(10))
		chosen, err := choose([]string{"fleet", "ready"})
		Expect(err).NotTo(HaveOccurred())
		Expect(chosen).To(HaveLen(2))
		Expect(chosen[0].name).To(Equal("ready"))
		Expect(choose([]string{"feet"})).Error().To(MatchError(ContainSubstring(`"feet"`)))
	})
})

var _ = DescribeTable("a request", func(method, path string, want request) {
	got, err := describeRequest(httptest.NewRequest(method, "/apis/furrow.dev/v1alpha1/namespaces/a/"+path, nil))
	Expect(err).NotTo(HaveOccurred())
	want.at = got.at
	Expect(got).To(Equal(want))
},
	Entry("whole list", http.MethodGet, "workers?limit=0", request{verb: "list", resource: "workers"}),
	Entry("later page", http.MethodGet, "workers?limit=500&continue=x", request{verb: "list", resource: "workers", paged: true, continued: true}),
	Entry("watch", http.MethodGet, "workers?watch=true", request{verb: "watch", resource: "workers"}),
	Entry("status", http.MethodPut, "workers/shop/status", request{verb: "update", resource: "workers/status"}),
)

var _ = DescribeTable("the fleet's verdict", func(change func(*fleetFigures), misses ...string) {
	tenth := fleetFigures{creating: usage{cpu: 900 * ms}, restarted: usage{cpu: 100 * ms}, edit: 20 * ms}
	whole := fleetFigures{creating: usage{10 * time.Second, 599 * mebibyte}, restarted: usage{cpu: 2 * time.Second}, edit: 40 * ms}
	change(&whole)
	Expect(judgeFleet(whole, tenth).misses).To(ConsistOf(misses))
},
	Entry("at the limits", func(*fleetFigures) {}),
	Entry("a peak after the restart", func(f *fleetFigures) { f.restarted.peakBytes = 600 * mebibyte }, "memory"),
	Entry("more CPU time", func(f *fleetFigures) { f.restarted.cpu += ms }, "CPU time"),
	Entry("a later edit", func(f *fleetFigures) { f.edit += ms }, "edit"),
)

var _ = DescribeTable("a line's verdict", func(cells result, misses ...string) { Expect(cells.misses).To(ConsistOf(misses)) },
	Entry("a cost at its limit", costs(pair[time.Duration]{800 * ms, time.Second}, 0.8)),
	Entry("a higher cost", costs(pair[time.Duration]{801 * ms, time.Second}, 0.8), "ratio"),
	Entry("a shard at a fifth", judgeShard(fleetFigures{emptyPeak: 50 * mebibyte, wholePeak: 550 * mebibyte, shardPeak: 150 * mebibyte})),
	Entry("a larger shard", judgeShard(fleetFigures{emptyPeak: 50 * mebibyte, wholePeak: 550 * mebibyte, shardPeak: 151 * mebibyte}), "memory"),
	Entry("a large roll at its share of a core", judgeLargeCPU(largeFigures{cpu: 16 * time.Second, took: 100 * time.Second})),
	Entry("a busier manager", judgeLargeCPU(largeFigures{cpu: 17 * time.Second, took: 100 * time.Second}), "CPU time"),
	Entry("a surge that keeps pace", judgeSurge(pair[rollFigures]{rollFigures{fewestReady: 6, took: 109 * ms}, rollFigures{took: 100 * ms}})),
	Entry("a slow surge that costs a machine", judgeSurge(pair[rollFigures]{rollFigures{fewestReady: 5, took: 111 * ms}, rollFigures{took: 100 * ms}}),
		"ratio", "ready machines"),
)

var _ = Describe("the targets' verdict", func() {
	It("is missed by one request for a settled Worker", func() {
		cells, err := judgeTargets(targetFigures{machines: 1, settled: targetPhase{requests: []request{{}}}, rolling: targetPhase{requests: []request{{}}}})
		Expect(err).NotTo(HaveOccurred())
		Expect(cells[0].misses).To(ConsistOf("requests"))
	})

	It("is no verdict if the roll went past the proxy", func() {
		_, err := judgeTargets(targetFigures{machines: 1})
		Expect(err).To(HaveOccurred())
	})
})

var _ = Describe("the large Worker's verdict", func() {
	var f largeFigures
	status := func(offset time.Duration, succeeded bool) request {
		return request{at: at(offset), verb: "update", resource: "workers/status", succeeded: succeeded}
	}
	BeforeEach(func() {
		f = largeFigures{quiet: period{10, 4}, busy: period{500, 4}, requests: []request{
			{verb: "list", paged: true}, status(0, true), status(10*ms, false), status(1000*ms, true), status(2000*ms, true), status(2100*ms, true),
		}}
	})

	DescribeTable("names what is missed", func(change func(), misses ...string) {
		change()
		cells, err := judgeLarge(f)
		Expect(err).NotTo(HaveOccurred())
		Expect(cells.misses).To(ConsistOf(misses))
		Expect(cells.furrow).To(ContainSubstring("100 ms before Ready"))
	},
		Entry("a refused write and the last one do not count", func() {}),
		Entry("a whole list", func() { f.requests[0].paged = false }, "paging"),
		Entry("more lists", func() { f.busy.lists++ }, "number of lists"),
		Entry("close writes", func() { f.requests[3] = status(1001*ms, true) }, "status writes"),
	)

	It("is no verdict if the periods are alike", func() {
		f.busy.events = 20
		Expect(judgeLarge(f)).Error().To(HaveOccurred())
	})
})

var _ = Describe("the frozen MCM's verdict", func() {
	judge := func(f frozenFigures) (result, error) {
		return judgeFrozen(pair[frozenFigures]{f, frozenFigures{restart: 5 * time.Minute}})
	}

	It("is missed by a restart of the healthy MCM", func() {
		cells, err := judge(frozenFigures{restart: time.Minute, busyFor: 2 * time.Minute, needless: 1})
		Expect(err).NotTo(HaveOccurred())
		Expect(cells.misses).To(ConsistOf("healthy MCM"))
	})

	It("is no verdict if the healthy MCM was done too soon", func() {
		Expect(judge(frozenFigures{restart: time.Minute, busyFor: 50 * time.Second})).Error().To(HaveOccurred())
	})
})

var _ = Describe("a roll", func() {
	var (
		trace *rollTrace
		now   time.Duration
	)
	set := func(zone, name string, ready bool) {
		trace.note(at(now), zone+name, &rolledMachine{zone: zone, ready: ready})
	}
	replace := func(zone string, i int) {
		set(zone, fmt.Sprint("new", i), true)
		set(zone, fmt.Sprint("old", i), false)
		now += 25 * time.Second
		trace.note(at(now), fmt.Sprint(zone, "old", i), nil)
	}
	finish := func(gap time.Duration) []string {
		for _, zone := range []string{"a", "b", "c"} {
			_, ended := trace.result(at(0))
			Expect(ended).To(BeFalse())
			replace(zone, 0)
			replace(zone, 1)
			now += gap
		}
		f, ended := trace.result(at(0))
		Expect(ended).To(BeTrue())
		return judgeRoll(pair[rollFigures]{furrow: f}).misses
	}
	BeforeEach(func() {
		trace, now = newRollTrace(), 0
		for _, zone := range []string{"a", "b", "c"} {
			Expect(trace.begin()).To(BeFalse())
			set(zone, "old0", true)
			set(zone, "old1", true)
		}
		trace.noteSurge(1)
		Expect(trace.begin()).To(BeTrue())
	})

	It("meets the target zone after zone", func() { Expect(finish(999 * ms)).To(BeEmpty()) })

	It("misses it with a second between zones", func() { Expect(finish(time.Second)).To(ConsistOf("time between zones")) })

	It("misses it if an old machine goes first", func() {
		set("a", "old0", false)
		set("a", "new0", false)
		Expect(finish(0)).To(ConsistOf("ready machines"))
	})

	It("excuses an eighth machine within one zone", func() {
		set("a", "new1", false)
		Expect(finish(0)).To(BeEmpty())
	})

	It("does not excuse it if the MD allowed it", func() {
		set("a", "new1", false)
		trace.noteSurge(2)
		Expect(finish(0)).To(ConsistOf("surge"))
	})

	It("does not excuse it in a second zone", func() {
		set("b", "new0", false)
		Expect(finish(0)).To(ConsistOf("surge"))
	})
})
