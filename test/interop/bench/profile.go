package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"
)

// profileAPIServer does nothing unless profiles are asked for.
func (g *rig) profileAPIServer(ctx context.Context, phase string) (save func()) {
	if g.profiles == "" {
		return func() {}
	}
	return g.profile(ctx, g.fromAPIServer, g.row+"-apiserver-"+phase)
}

// profile records a process's CPU profile in slices, since the profiler wants a length in advance. The
// returned function ends the recording, and saves it with a heap profile as NAME.cpu.pprof and NAME.heap.pprof.
func (r *run) profile(ctx context.Context, from fetch, name string) (save func()) {
	// The rig's context ends before its processes do.
	ctx = context.WithoutCancel(ctx)
	var ending atomic.Bool
	recorded := make(chan []*profile.Profile, 1)
	go func() {
		var parts []*profile.Profile
		for !ending.Load() {
			if content, err := from(ctx, "/debug/pprof/profile?seconds=3"); err != nil {
				time.Sleep(50 * time.Millisecond) // It is not listening yet.
			} else if part, err := profile.ParseData(content); err == nil {
				parts = append(parts, part)
			}
		}
		recorded <- parts
	}()
	return func() {
		ending.Store(true)
		if err := saveProfiles(ctx, from, filepath.Join(r.profiles, name), <-recorded); err != nil {
			r.logf("the profiles are not saved: %v", err)
		}
	}
}

func saveProfiles(ctx context.Context, from fetch, stem string, parts []*profile.Profile) error {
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
	heap, err := from(ctx, "/debug/pprof/heap?gc=1")
	if err != nil {
		return err
	}
	return os.WriteFile(stem+".heap.pprof", heap, 0o600)
}
