package main

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/procfs"
)

// cpuTimes are by the name of a program.
type cpuTimes map[string]time.Duration

// cpuByProgram covers the benchmark, which holds the stand-in for MCM, and the processes that it has started.
func cpuByProgram() (cpuTimes, error) {
	all, err := procfs.AllProcs()
	times := cpuTimes{}
	for _, proc := range all {
		// Somebody else's process may end meanwhile.
		if stat, err := proc.Stat(); err == nil && (stat.PID == os.Getpid() || stat.PPID == os.Getpid()) {
			times[stat.Comm] += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return times, err
}

func (t cpuTimes) since(before cpuTimes) string {
	var parts []string
	for _, program := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, program+" "+short(t[program]-before[program]))
	}
	return strings.Join(parts, ", ")
}

// profile records a manager's CPU profile in slices, since the profiler wants a length in advance. The
// returned function ends the recording, and saves it with a heap profile as NAME.cpu.pprof and NAME.heap.pprof.
func (r *run) profile(ctx context.Context, address, name string) (save func()) {
	// The rig's context ends before its processes do.
	ctx = context.WithoutCancel(ctx)
	var ending atomic.Bool
	recorded := make(chan []*profile.Profile, 1)
	go func() {
		var parts []*profile.Profile
		for !ending.Load() {
			if content, err := download(ctx, address, "/debug/pprof/profile?seconds=3"); err != nil {
				time.Sleep(50 * time.Millisecond) // It is not listening yet.
			} else if part, err := profile.ParseData(content); err == nil {
				parts = append(parts, part)
			}
		}
		recorded <- parts
	}()
	return func() {
		ending.Store(true)
		if err := saveProfiles(ctx, address, filepath.Join(r.profiles, name), <-recorded); err != nil {
			r.logf("the profiles are not saved: %v", err)
		}
	}
}

func saveProfiles(ctx context.Context, address, stem string, parts []*profile.Profile) error {
	merged, err := profile.Merge(parts)
	if err != nil {
		return err
	}
	var cpu bytes.Buffer
	if err := merged.Write(&cpu); err != nil {
		return err
	}
	if err := os.WriteFile(stem+".cpu.pprof", cpu.Bytes(), 0o600); err != nil {
		return err
	}
	heap, err := download(ctx, address, "/debug/pprof/heap?gc=1")
	if err != nil {
		return err
	}
	return os.WriteFile(stem+".heap.pprof", heap, 0o600)
}
