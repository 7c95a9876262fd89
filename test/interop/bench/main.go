// Command bench measures Furrow beside Gardener's generic actuator. docs/performance.md has the method.
// It expects furrow, furrow-sandbox and the control plane in its own directory, where `make bench` puts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/furrow-dev/furrow/internal/sandbox"
)

// row is one measurement, which fills one line of the table or several.
type row struct {
	name string
	// waits is true for a row that mostly waits. Those run together, and every other row runs alone.
	waits bool
	// measure returns a result for each line.
	measure func(context.Context, *run) ([]result, error)
	lines   []line
}

var rows = []row{
	{"ready", false, single(measureReady), []line{{"Last machine in place, to Ready reported", "Median 30× sooner"}}},
	{"resync", false, single(measureResync), []line{{"API requests for a settled 3 × 3 Worker on a resync", "0"}}},
	{"stuck", true, single(measureStuck), []line{{"A healthy Worker behind 5 stuck ones, to its first MD", "100× sooner"}}},
	{"frozen", true, single(measureFrozen), []line{{"Frozen MCM, to its restart", "4× sooner, and never for a healthy MCM"}}},
	{"roll", true, single(measureRoll), []line{
		{"Roll of 3 zones × 2, surge 1", "Never under 6 ready; at most 7 machines, but for MCM's overshoot; under 1 s between zones"},
	}},
	{"surge", true, single(measureSurge), []line{{"Roll of 3 zones × 2, surge 3", "Never under 6 ready; at most 1.1× the time"}}},
	{"create", false, measureCreate, []line{
		{"Workers of 3 × 3, created to all Ready", "4× sooner"},
		{"The API server's CPU time for that", "At most 0.8×"},
	}},
	{"fleet", false, measureFleet, []line{
		{"A fleet, against a tenth of it", "Under 600 MiB; at most 12× the CPU time; an edit at most 2× later"},
		{"One of its ten shards, in memory above an empty manager's", "At most 0.2× an unsharded manager's"},
	}},
	{"large", false, measureLarge, []line{
		{"One large Worker, rolling", "Uncached lists are paged and do not grow with Machine events; status at most once a second"},
		{"The manager's CPU time for that", "At most 0.16 of a core"},
	}},
	{"targets", false, measureTargets, []line{
		{"Workers with Nodes and a kubeconfig each, settled", "No request to a target"},
		{"The same, all rolling at once", ""},
	}},
}

// single is for a row of one line.
func single(measure func(context.Context, *run) (result, error)) func(context.Context, *run) ([]result, error) {
	return func(ctx context.Context, r *run) ([]result, error) {
		cells, err := measure(ctx, r)
		return []result{cells}, err
	}
}

// run is what a row works with.
type run struct {
	// executable is this program.
	executable string
	// dir receives state and logs, and profiles the profiles unless it is empty.
	dir, profiles string
	scale         float64
	row           string
}

func (r *run) program(name string) string { return filepath.Join(filepath.Dir(r.executable), name) }

// scaled shrinks a full size, but not below the least that still measures something.
func (r *run) scaled(full, least int) int { return max(int(math.Round(float64(full)*r.scale)), least) }

// progress is not the standard logger, which libraries redirect.
var progress = log.New(os.Stderr, "", log.Ltime)

func (r *run) logf(format string, args ...any) {
	progress.Printf("%s: %s", r.row, fmt.Sprintf(format, args...))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := benchmark
	if len(os.Args) > 1 && os.Args[1] == actuatorCommand {
		command = serveGenericActuator
	}
	err := command(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context) (err error) {
	var r run
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	names := flags.StringSlice("rows", nil, "Rows to measure, of "+rowNames()+" (default: all)")
	flags.Float64Var(&r.scale, "scale", 1, "Factor on the numbers of samples, Workers and machines, above 0 and at most 1")
	flags.StringVar(&r.profiles, "profiles", "", "Directory for CPU and heap profiles of Furrow's manager and the API server")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	chosen, err := choose(*names)
	if err != nil {
		return err
	}
	if !(r.scale > 0 && r.scale <= 1) {
		return fmt.Errorf("--scale must be above 0 and at most 1, not %v", r.scale)
	}
	machine, err := describeMachine()
	if err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	began := time.Now()
	outcomes := r.measure(ctx, chosen)
	if ctx.Err() != nil {
		return errors.Join(errors.New("interrupted"), os.RemoveAll(r.dir))
	}
	fmt.Printf("%s\n%s Scale %v. The run took %s.\n", table(outcomes), machine, r.scale, time.Since(began).Round(time.Second))
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.err != nil }) {
		return fmt.Errorf("a measurement failed; the logs are in %s", r.dir)
	}
	return os.RemoveAll(r.dir)
}

func rowNames() string {
	var names []string
	for _, row := range rows {
		names = append(names, row.name)
	}
	return strings.Join(names, ", ")
}

// choose returns the named rows in the table's order, or all.
func choose(names []string) ([]row, error) {
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return nil, fmt.Errorf("--rows has %q, and the rows are %s", name, rowNames())
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(names) > 0 && !slices.Contains(names, r.name) }), nil
}

func (r *run) prepare() (err error) {
	if r.executable, err = os.Executable(); err != nil {
		return err
	}
	if r.profiles != "" {
		if err := os.MkdirAll(r.profiles, 0o750); err != nil {
			return err
		}
	}
	if r.dir, err = os.MkdirTemp("", "furrow-bench-"); err != nil {
		return err
	}
	progress.Printf("logs are in %s", r.dir)
	return sandbox.LogTo(r.dir)
}

func (r *run) measure(ctx context.Context, chosen []row) []outcome {
	outcomes := make([][]outcome, len(chosen))
	var waiting sync.WaitGroup
	for i, row := range chosen {
		if row.waits {
			waiting.Go(func() { outcomes[i] = r.measureRow(ctx, row) })
		}
	}
	waiting.Wait()
	for i, row := range chosen {
		if !row.waits && ctx.Err() == nil {
			outcomes[i] = r.measureRow(ctx, row)
		}
	}
	return slices.Concat(outcomes...)
}

func (r *run) measureRow(ctx context.Context, row row) (outcomes []outcome) {
	own := *r
	own.row = row.name
	own.logf("starting")
	results, err := row.measure(ctx, &own)
	if err != nil {
		own.logf("FAILED: %v", err)
		results = make([]result, len(row.lines))
	}
	for i, line := range row.lines {
		outcomes = append(outcomes, outcome{line, results[i], err})
		own.logf("%s", outcomes[i])
	}
	return outcomes
}
