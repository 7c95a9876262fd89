package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

// runsAtOnce keeps two cores busy.
const runsAtOnce = 4

var _ = Describe("a manager that is broken", func() {
	for i, s := range stories {
		It("keeps the promises, and ends as if undisturbed, in the story "+s.name, func(ctx context.Context) {
			undisturbed, want, err := play(ctx, s, fault{})
			Expect(err).NotTo(HaveOccurred(), undisturbed.describe)
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			var placed []fault
			for _, f := range faults {
				placed = append(placed, f.placements(undisturbed.counts, random)...)
			}
			Expect(slices.ContainsFunc(placed, func(f fault) bool { return f.point != everyPoint })).To(BeTrue(), "the story has none of the points %q", *onlyPoints)
			struck, failures := try(ctx, s, placed, want)
			for _, f := range faults {
				GinkgoWriter.Printf("%s, %s: %d runs\n", s.name, f.name, struck[f.name])
			}
			if len(failures) > 0 {
				Fail(fmt.Sprintf("%d of %d runs failed:\n%v", len(failures), len(placed), errors.Join(failures...)))
			}
			// Picked points may lie beyond a fault's last, and then it has no run.
			for _, f := range faults {
				if *onlyPoints == "" || slices.ContainsFunc(placed, func(p fault) bool { return p.name == f.name }) {
					Expect(struck).To(HaveKey(f.name), "a fault never struck")
				}
			}
		})
	}
})

// placements returns the fault at each point, or else a quick choice: a fault at a write strikes at
// all of them in one run, and another at one point that the seed picks, short of the last.
// The last may not exist in a run in which the target's answers come sooner.
func (f fault) placements(undisturbed counts, random *rand.Rand) (placed []fault) {
	at := func(point int) {
		f.point = point
		placed = append(placed, f)
	}
	if f.atWrite != nil {
		at(everyPoint)
	}
	switch points := f.points(undisturbed); {
	case *exhaustive:
		for point := 1; point <= points; point++ {
			if *onlyPoints == "" || slices.Contains(strings.Split(*onlyPoints, ","), strconv.Itoa(point)) {
				at(point)
			}
		}
	case f.atWrite == nil:
		at(1 + random.IntN(points*2/3))
	}
	return placed
}

// try plays a story once for each fault, and counts by name those that struck.
func try(ctx context.Context, s *story, placed []fault, want string) (struck map[string]int, failures []error) {
	var mu sync.Mutex
	var runs errgroup.Group
	runs.SetLimit(runsAtOnce)
	struck = map[string]int{}
	for _, f := range placed {
		runs.Go(func() error {
			r, end, err := play(ctx, s, f)
			if err == nil && end != want {
				err = fmt.Errorf("the end state differs (- undisturbed, + this run):\n%s", cmp.Diff(strings.Split(want, "\n"), strings.Split(end, "\n")))
			}
			mu.Lock()
			defer mu.Unlock()
			if r.struck {
				struck[f.name]++
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("%s, at point %d: %w", f.name, f.point, err))
				GinkgoWriter.Printf("%v\n%s\n\n", failures[len(failures)-1], r.describe())
			}
			return nil
		})
	}
	_ = runs.Wait() // No run returns an error, so that all of them are tried.
	return struck, failures
}
