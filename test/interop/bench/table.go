package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// result holds a line's cells. One that does not apply is empty.
type result struct {
	// size completes the line's title.
	size                    string
	furrow, gardener, ratio string
	// misses names the parts of the target that do not hold.
	misses []string
}

func (r *result) require(holds bool, part string) {
	if !holds {
		r.misses = append(r.misses, part)
	}
}

// sooner compares two durations with the factor by which Furrow should lead.
func sooner(times pair[time.Duration], factor float64) result {
	ratio := times.gardener.Seconds() / times.furrow.Seconds()
	r := result{furrow: short(times.furrow), gardener: short(times.gardener), ratio: fmt.Sprintf("%.2f×", ratio)}
	r.require(ratio >= factor, "ratio")
	return r
}

// costs compares two durations with the most that Furrow's may be of Gardener's.
func costs(times pair[time.Duration], most float64) result {
	ratio := times.furrow.Seconds() / times.gardener.Seconds()
	r := result{furrow: short(times.furrow), gardener: short(times.gardener), ratio: fmt.Sprintf("%.2f×", ratio)}
	r.require(ratio <= most, "ratio")
	return r
}

// line is one line of the table. One without a target is only reported.
type line struct{ title, target string }

type outcome struct {
	line   line
	result result
	err    error
}

func (o outcome) String() string {
	title, verdict := o.line.title, ""
	if o.result.size != "" {
		title += " (" + o.result.size + ")"
	}
	switch {
	case o.err != nil:
		verdict = "**not measured**"
	case len(o.result.misses) > 0:
		verdict = "**missed**: " + strings.Join(o.result.misses, ", ")
	case o.line.target != "":
		verdict = "met"
	}
	cells := []string{title, o.result.furrow, o.result.gardener, o.result.ratio, o.line.target, verdict}
	for i := range cells {
		cells[i] = cmp.Or(cells[i], "–")
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func table(outcomes []outcome) string {
	text := "| Measure | Furrow | Gardener | Ratio | Target | Result |\n|---|---|---|---|---|---|\n"
	for _, o := range outcomes {
		text += o.String() + "\n"
	}
	return text
}

// median needs at least one sample.
func median[T time.Duration | uint64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func short(d time.Duration) string {
	switch {
	case d.Abs() < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d.Abs() < 10*time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

// describeMachine includes the load, since figures from a busy machine say little.
func describeMachine() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return "", err
	}
	load, err := proc.LoadAvg()
	if err != nil {
		return "", err
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s/%s, %s, load %.1f at the start.", runtime.GOMAXPROCS(0), cmp.Or(cpus[0].ModelName, "unnamed"),
		float64(*memory.MemTotalBytes)/(1<<30), runtime.GOOS, runtime.GOARCH, runtime.Version(), load.Load1), nil
}
