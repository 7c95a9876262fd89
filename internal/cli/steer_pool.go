package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// tokenTime makes two commands in one second differ.
const tokenTime = "2006-01-02T15:04:05.000Z"

// poolVerb is a command that acts on pools.
type poolVerb struct {
	// obvious picks the pool that is meant without --pool, if it is true for just one. It may be nil.
	obvious func(*v1alpha1.Worker, *v1alpha1.Pool) bool
	// noneObvious, if set, makes the verb one for obvious pools only, and is its refusal where there is none.
	noneObvious func(*v1alpha1.Worker) error
	// removed is true if the verb also acts on removed pools that are still there or still paused.
	removed bool
	// onSequence, if set, lets the verb take sequence/NAME. It returns what has happened to the sequence.
	onSequence func(sequenceRequest) (string, error)
	// act returns what has happened to the pool.
	act func(poolRequest) (string, error)
}

type poolRequest struct {
	cmd    *cobra.Command
	c      *cluster
	worker *v1alpha1.Worker
	pool   *v1alpha1.Pool
	inSpec bool
}

func newRestartCommand() *cobra.Command {
	return poolVerb{act: func(r poolRequest) (string, error) {
		outcome := "is restarting: every machine is replaced, within the pool's budget and windows"
		if isPaused(r.worker, r.pool) {
			outcome = "restarts once it is resumed"
		}
		return outcome, r.setRollout("trigger", time.Now().UTC().Format(tokenTime))
	}}.command("restart", "Replace every machine of a pool")
}

func newRetryCommand() *cobra.Command {
	return poolVerb{
		onSequence: retrySequence,
		obvious:    func(w *v1alpha1.Worker, pool *v1alpha1.Pool) bool { return haltOf(poolStatus(w, pool.Name)) != nil },
		act: func(r poolRequest) (string, error) {
			token, outcome := time.Now().UTC().Format(tokenTime), "shows no halt, so this changes nothing"
			if halt := haltOf(poolStatus(r.worker, r.pool.Name)); halt != nil {
				token, outcome = token+haltMark(halt), "tries its roll again"
			}
			return outcome, r.c.annotate(r.cmd.Context(), r.worker.DeepCopy(), v1alpha1.AnnotationRetryPrefix+r.pool.Name, token)
		},
	}.command("retry", "Try a halted roll again")
}

// haltMark ends a retry's token, so that `furrow wait` knows which halt was answered without comparing two clocks.
func haltMark(halt *v1alpha1.Blocker) string {
	return " after the halt of " + halt.Since.UTC().Format(time.RFC3339)
}

func retried(worker *v1alpha1.Worker, pool *v1alpha1.PoolStatus) bool {
	halt := haltOf(pool)
	return halt != nil && strings.HasSuffix(worker.Annotations[v1alpha1.AnnotationRetryPrefix+pool.Name], haltMark(halt))
}

func (v poolVerb) command(name, short string) *cobra.Command {
	var names []string
	var all bool
	cmd := &cobra.Command{
		Use:     name + " [WORKER] [--pool POOL]",
		Short:   short,
		Example: fmt.Sprintf("  furrow %[1]s shop --pool general -n shop\n  furrow %[1]s --all-pools -n shop", name),
		Args:    cobra.MaximumNArgs(1),
	}
	t := newClusterFlags(cmd)
	cmd.ValidArgsFunction = t.completeWorkers
	if v.onSequence != nil {
		cmd.Use, cmd.ValidArgsFunction = name+" [WORKER | sequence/NAME] [--pool POOL]", t.completeWorkersAndSequences
	}
	cmd.Flags().StringSliceVar(&names, "pool", nil, "The pool; repeatable, and not needed where only one can be meant")
	cmd.Flags().BoolVar(&all, "all-pools", false, "Act on every pool")
	cmd.MarkFlagsMutuallyExclusive("pool", "all-pools")
	completeFlag(cmd, "pool", t.completePools)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("pool") && len(names) == 0 {
			return errors.New("--pool is empty")
		}
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		if sequence, isSequence := sequenceIn(args); isSequence && v.onSequence != nil {
			return c.steerSequence(cmd, sequence, v.onSequence)
		}
		worker, err := c.worker(cmd.Context(), nameIn(args))
		if err != nil {
			return err
		}
		inSpec := poolNames(worker)
		if v.removed {
			addRemovedPools(worker)
		}
		if all {
			names = poolNames(worker)
		}
		if v.noneObvious != nil && (all || len(names) == 0) {
			obvious := v.obviousPools(worker)
			if len(obvious) == 0 {
				return v.noneObvious(worker)
			}
			if all {
				names = obvious
			}
		}
		pools, err := v.choose(worker, names)
		for _, pool := range pools {
			outcome, err := v.act(poolRequest{cmd, c, worker, pool, slices.Contains(inSpec, pool.Name)})
			if err != nil {
				return fmt.Errorf("pool %s: %w", pool.Name, err)
			}
			if err := sayf(cmd, "Pool %s of Worker %s/%s %s.", pool.Name, worker.Namespace, worker.Name, outcome); err != nil {
				return err
			}
		}
		return err
	}
	return cmd
}

func (v poolVerb) obviousPools(worker *v1alpha1.Worker) (names []string) {
	for i := range worker.Spec.Pools {
		if pool := &worker.Spec.Pools[i]; v.obvious(worker, pool) {
			names = append(names, pool.Name)
		}
	}
	return names
}

func (v poolVerb) choose(worker *v1alpha1.Worker, names []string) (pools []*v1alpha1.Pool, _ error) {
	for _, name := range names {
		if !slices.Contains(poolNames(worker), name) {
			return nil, noSuchPool(worker, name)
		}
	}
	for i := range worker.Spec.Pools {
		pool := &worker.Spec.Pools[i]
		if slices.Contains(names, pool.Name) || len(names) == 0 && (len(worker.Spec.Pools) == 1 || v.obvious != nil && v.obvious(worker, pool)) {
			pools = append(pools, pool)
		}
	}
	switch {
	case len(worker.Spec.Pools) == 0:
		return nil, fmt.Errorf("the Worker %s has no pools", worker.Name)
	case len(names) == 0 && len(pools) != 1:
		return nil, fmt.Errorf("the Worker %s has the pools %s: choose with --pool or --all-pools", worker.Name, strings.Join(poolNames(worker), ", "))
	default:
		return pools, nil
	}
}

func noSuchPool(worker *v1alpha1.Worker, name string) error {
	return fmt.Errorf("the Worker %s has no pool %q; its pools are: %s", worker.Name, name, strings.Join(poolNames(worker), ", "))
}

// setRollout is patchRollout, with a warning if the next apply will undo it.
func (r poolRequest) setRollout(field string, value any) error {
	if err := r.patchRollout(field, value); err != nil {
		return err
	}
	if applier := applierOf(r.worker, poolPath(r.pool.Name, "rollout", field)); applier != "" {
		warnf(r.cmd, "%s also sets rollout.%s of pool %s, and its next apply undoes this: change it at the source too", applier, field, r.pool.Name)
	}
	return nil
}

// patchRollout sets one field of the pool's rollout or, with nil, removes it. It is no
// server-side apply: that would make us an owner of the pool, and Git could no longer remove it.
func (r poolRequest) patchRollout(field string, value any) error {
	at := fmt.Sprintf("/spec/pools/%d", slices.Index(poolNames(r.worker), r.pool.Name))
	change := patchOperation{"add", at + "/rollout/" + field, value}
	if value == nil {
		change.Op = "remove"
	}
	patch, err := json.Marshal([]patchOperation{{"test", "/metadata/uid", r.worker.UID}, {"test", at + "/name", r.pool.Name}, change})
	if err != nil {
		return err
	}
	return r.c.Patch(r.cmd.Context(), r.worker.DeepCopy(), client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(fieldManager))
}
