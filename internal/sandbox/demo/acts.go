package demo

import (
	"context"
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

func (s *stage) comeUp(ctx context.Context) {
	s.sayf("== 1. A pool comes up in three zones. Furrow deploys the real machine-controller-manager (MCM) for it.")
	s.save()
	s.run(ctx, "kubectl apply -f worker.yaml")
	s.run(ctx, "furrow wait")
	s.run(ctx, "furrow status")
	s.checkCloud(ctx, 1, "1.0")
	s.sayf("Checked: each zone has one VM of image 1.0, and its Node is Ready.")
	s.showNodes(ctx)
}

func (s *stage) roll(ctx context.Context) {
	s.sayf("== 2. It rolls to image 1.1, with one spare machine for the whole pool.")
	s.startTraffic(ctx)
	first := s.await(ctx, func(v1alpha1.PoolStatus) bool { return true }).Revision
	s.edit(`version: "1.0"`, `version: "1.1"`)
	s.runExpecting(ctx, 2, "furrow plan -f worker.yaml")
	extremes := s.watchMachines(ctx)
	s.run(ctx, "kubectl apply -f worker.yaml")
	s.await(ctx, func(pool v1alpha1.PoolStatus) bool { return pool.Revision != first && pool.UpToDate > 0 })
	s.run(ctx, "furrow status")
	s.countUntilReady(ctx)
	s.run(ctx, "furrow wait")
	s.checkCloud(ctx, 1, "1.1")
	most, fewestReady := extremes()
	s.check(most == 4 && fewestReady == 3, "the roll had up to %d machines, and as few as %d ready", most, fewestReady)
	s.sayf("Checked: only VMs of image 1.1 are left. There were never more than %d machines, or fewer than %d ready.", most, fewestReady)
	s.checkTraffic(ctx)
}

func (s *stage) recoverFrozen(ctx context.Context) {
	s.sayf("== 3. MCM freezes while its pod stays Ready, and the pool has to grow to 6. Furrow gives it 20s here, 1m by default.")
	before, frozen := s.checkCloud(ctx, 1, "1.1"), s.mcmPod(ctx)
	s.run(ctx, "kubectl annotate pod "+frozen+" "+mcmpod.FrozenAnnotation+"=true")
	s.edit("minimum: 3", "minimum: 6")
	s.edit("  pools:\n", "  machineController: {stuckAfter: 20s}\n  pools:\n")
	s.run(ctx, "kubectl apply -f worker.yaml")
	s.await(ctx, func(pool v1alpha1.PoolStatus) bool { return pool.Desired == 6 })
	s.run(ctx, "furrow why")
	s.run(ctx, "furrow wait")
	s.run(ctx, "kubectl get events --field-selector reason=MachineControllerRestarted -o custom-columns=EVENT:.message")
	s.run(ctx, "furrow status")
	after, restarts := s.checkCloud(ctx, 2, "1.1"), s.restarts(ctx)
	s.check(restarts == 1 && s.mcmPod(ctx) != frozen, "MCM was restarted %d times, and should have a new pod after one", restarts)
	s.check(!slices.ContainsFunc(before, func(vm string) bool { return !slices.Contains(after, vm) }), "a VM of %v is missing from %v", before, after)
	s.sayf("Checked: Furrow restarted MCM once, the pool has 6 Ready Nodes, and no VM was lost.")
	s.checkTraffic(ctx)
}
