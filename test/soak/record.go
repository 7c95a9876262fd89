package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

// promise is something that the soak judges.
type promise string

const (
	doneMeansDone    promise = "done means done"
	noSurprise       promise = "no machine leaves without a cause"
	oneBudget        promise = "one budget for the pool"
	namedWaits       promise = "every wait has a name"
	converges        promise = "it settles once the faults end"
	onlyItsOwn       promise = "foreign objects stay untouched"
	quietAtRest      promise = "a settled Worker causes no writes"
	noVMAstray       promise = "no VM is leaked or lost"
	healthyMCMRuns   promise = "no healthy MCM is restarted"
	secretsStay      promise = "Secret content stays in Secrets"
	podsServe        promise = "pods stay Ready within their budget"
	harmNeedsConsent promise = "no drain is forced or skipped unasked"
)

var promises = []promise{
	doneMeansDone, noSurprise, oneBudget, namedWaits, converges, onlyItsOwn, quietAtRest, noVMAstray, healthyMCMRuns, secretsStay,
	podsServe, harmNeedsConsent,
}

// The headings under which the record counts.
const (
	faultsInjected = "Faults injected"
	editsMade      = "Edits made"
	alsoSeen       = "Also seen"
)

// record is what has happened. It is safe for concurrent use.
type record struct {
	mu             sync.Mutex
	out, history   io.Writer
	counts         map[string]map[string]int
	judged, broken map[promise]int
}

func newRecord(out, history io.Writer) *record {
	return &record{
		out: io.MultiWriter(out, history), history: history, judged: map[promise]int{}, broken: map[promise]int{},
		counts: map[string]map[string]int{faultsInjected: {}, editsMade: {}, alsoSeen: {}},
	}
}

func (r *record) write(to io.Writer, namespace, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(to, "%s %-7s %s\n", time.Now().Format("15:04:05.000"), namespace, fmt.Sprintf(format, args...))
}

// say prints a line, and note only adds it to the history.
func (r *record) say(namespace, format string, args ...any) {
	r.write(r.out, namespace, format, args...)
}

func (r *record) note(namespace, format string, args ...any) {
	r.write(r.history, namespace, format, args...)
}

func (r *record) count(heading, kind string, by int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[heading][kind] += by
}

// check counts one judgement. The message says what is wrong if the promise is not kept.
func (r *record) check(p promise, kept bool, namespace, format string, args ...any) {
	if !kept {
		r.say(namespace, "BROKEN: %s: %s", p, fmt.Sprintf(format, args...))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.judged[p]++; !kept {
		r.broken[p]++
	}
}

// summarize prints the figures, and returns how often a promise was broken.
func (r *record) summarize() (broken int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, heading := range []string{faultsInjected, editsMade, alsoSeen} {
		fmt.Fprintf(r.out, "\n%s\n", heading)
		for _, kind := range slices.Sorted(maps.Keys(r.counts[heading])) {
			fmt.Fprintf(r.out, "  %-44s %7d\n", kind, r.counts[heading][kind])
		}
	}
	fmt.Fprintf(r.out, "\n%-46s %7s %7s\n", "Promises", "judged", "broken")
	for _, p := range promises {
		fmt.Fprintf(r.out, "  %-44s %7d %7d\n", p, r.judged[p], r.broken[p])
		broken += r.broken[p]
	}
	fmt.Fprintf(r.out, "\nPromises broken: %d\n", broken)
	return broken
}
