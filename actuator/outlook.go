package actuator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Outlook is what applying a Worker would do, once every hold has lifted.
type Outlook struct {
	// Impact adds up the pools.
	Impact `json:",inline"`
	// AtRisk adds up the pools'.
	AtRisk int32 `json:"atRisk,omitempty"`
	// Changes are the changed fields outside the pools.
	Changes []v1alpha1.Change `json:"changes,omitempty"`
	// Controls are the Worker-wide ones that the edit sets or changes.
	Controls []Control `json:"controls,omitempty"`
	// Adopts names the MachineDeployments that the outlook takes as adopted.
	Adopts []string `json:"adopts,omitempty"`
	// Pools are in the order of their steps, then by name.
	Pools []PoolOutlook `json:"pools"`
}

// Impact counts machines.
type Impact struct {
	// Before and After are the sizes.
	Before int32 `json:"before"`
	After  int32 `json:"after"`
	// Replaced machines make way for new ones in their zone. A machine that
	// changes zones or leaves a dropped fallback counts as Removed and as Added.
	Replaced int32 `json:"replaced"`
	Removed  int32 `json:"removed"`
	Added    int32 `json:"added"`
	// AlreadyDue is how many of Replaced and Removed would also go without the edit.
	AlreadyDue int32 `json:"alreadyDue,omitempty"`
}

// Action is the weightiest thing that happens to a pool, or what one field causes.
type Action string

// The actions.
const (
	ActionNone    Action = "None"
	ActionInPlace Action = "InPlace"
	ActionScale   Action = "Scale"
	ActionRoll    Action = "Roll"
	ActionCreate  Action = "Create"
	ActionRemove  Action = "Remove"
)

// PoolOutlook is what would happen to one pool.
type PoolOutlook struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	Impact `json:",inline"`
	// Step is 1 for a pool that starts at once, and otherwise above that of every pool in WaitsFor.
	Step     int      `json:"step"`
	WaitsFor []string `json:"waitsFor,omitempty"`
	// MaxSurge and MaxUnavailable are the budget at the pool's present size.
	MaxSurge       int32 `json:"maxSurge"`
	MaxUnavailable int32 `json:"maxUnavailable"`
	// Canary is set if a roll tries one machine first.
	Canary  *v1alpha1.Canary `json:"canary,omitempty"`
	Changes []FieldOutlook   `json:"changes,omitempty"`
	// Zones are in the order in which they roll.
	Zones []ZoneOutlook `json:"zones,omitempty"`
	// Outdated names the machines that cannot stay. It is empty without a cluster.
	Outdated []string `json:"outdated,omitempty"`
	// Controls are those that the edit changes or brings into play.
	Controls []Control `json:"controls,omitempty"`
	// Holds delay the action. They do not change the counts.
	Holds []Hold `json:"holds,omitempty"`
	// Unknowns are what the outlook cannot see, and AtRisk is the most machines that one of them could cost.
	Unknowns []Unknown `json:"unknowns,omitempty"`
	AtRisk   int32     `json:"atRisk,omitempty"`
}

// FieldOutlook is a changed field, and what it causes.
type FieldOutlook struct {
	v1alpha1.Change `json:",inline"`
	Action          Action `json:"action"`
}

// ZoneOutlook is one zone's part of a pool's outlook.
type ZoneOutlook struct {
	Name   string `json:"name"`
	Impact `json:",inline"`
}

// Hold is something that an action would wait for.
type Hold struct {
	Reason  v1alpha1.BlockerReason `json:"reason"`
	Message string                 `json:"message"`
}

func (i *Impact) add(other Impact) {
	i.Before += other.Before
	i.After += other.After
	i.Replaced += other.Replaced
	i.Removed += other.Removed
	i.Added += other.Added
	i.AlreadyDue += other.AlreadyDue
}

// newOutlook words the forecasts. Old may be nil; anyway holds its forecasts.
func newOutlook(old, worker *v1alpha1.Worker, forecasts, anyway []plan.Forecast) *Outlook {
	outlook := &Outlook{Pools: []PoolOutlook{}}
	if old != nil {
		outlook.Changes = revision.WorkerChanges(old.Spec, worker.Spec)
	}
	outlook.Controls = workerControls(old, worker, outlook.Changes)
	rewritesClasses := slices.ContainsFunc(outlook.Changes, func(c v1alpha1.Change) bool { return strings.HasPrefix(c.Field, "providerConfig") })
	for _, f := range forecasts {
		var due []plan.ZoneForecast
		if i := slices.IndexFunc(anyway, func(other plan.Forecast) bool { return other.Name == f.Name }); i >= 0 {
			due = anyway[i].Zones
		}
		pool := newPoolOutlook(f, due)
		spec := poolNamed(worker, f.Name)
		pool.Changes = fieldOutlooks(poolNamed(old, f.Name), spec, f.Changes, pool.Impact)
		pool.Action = actionOf(f, pool.Impact, rewritesClasses || len(pool.Changes) > 0)
		if len(f.Changes) > 0 && pool.Action == ActionRoll {
			pool.Canary = spec.Rollout.Canary
		}
		if before := poolNamed(old, f.Name); before != nil && spec != nil {
			doubtHealth(&pool, before, spec)
		}
		pool.Controls = poolControls(old, worker, &pool)
		outlook.add(pool.Impact)
		outlook.Pools = append(outlook.Pools, pool)
	}
	order(outlook.Pools)
	return outlook
}

func newPoolOutlook(f plan.Forecast, due []plan.ZoneForecast) PoolOutlook {
	pool := PoolOutlook{Name: f.Name, MaxSurge: f.Surge, MaxUnavailable: f.Unavailable, WaitsFor: f.After}
	for _, z := range f.Zones {
		impact := Impact{Before: z.Before, After: z.After, Replaced: z.Replaced, Removed: z.Removed, Added: z.Added}
		if i := slices.IndexFunc(due, func(other plan.ZoneForecast) bool { return other.Name == z.Name }); i >= 0 {
			impact.AlreadyDue = min(z.Replaced, shared(z.Outdated, due[i].Outdated)) + min(z.Removed, due[i].Removed)
		}
		pool.add(impact)
		pool.Zones = append(pool.Zones, ZoneOutlook{z.Name, impact})
		pool.Outdated = append(pool.Outdated, z.Outdated...)
	}
	for _, hold := range f.Holds {
		pool.Holds = append(pool.Holds, Hold{hold.Reason, hold.Message})
	}
	return pool
}

func shared(a, b []string) (count int32) {
	b = slices.Sorted(slices.Values(b))
	for _, name := range a {
		if _, found := slices.BinarySearch(b, name); found {
			count++
		}
	}
	return count
}

func poolNamed(worker *v1alpha1.Worker, name string) *v1alpha1.Pool {
	if worker != nil {
		if i := slices.IndexFunc(worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name }); i >= 0 {
			return &worker.Spec.Pools[i]
		}
	}
	return nil
}

func actionOf(f plan.Forecast, impact Impact, changed bool) Action {
	switch {
	case f.Removed:
		return ActionRemove
	case f.New:
		return ActionCreate
	case impact.Replaced > 0:
		return ActionRoll
	case impact.Added+impact.Removed > 0:
		return ActionScale
	case changed:
		return ActionInPlace
	default:
		return ActionNone
	}
}

// fieldOutlooks takes what rolls from the machines, which may be older than the old spec, and the rest from the specs.
func fieldOutlooks(old, pool *v1alpha1.Pool, rolling []v1alpha1.Change, impact Impact) (fields []FieldOutlook) {
	if impact.Replaced > 0 {
		for _, change := range rolling {
			fields = append(fields, FieldOutlook{change, ActionRoll})
		}
	}
	if old == nil || pool == nil {
		return fields
	}
	for _, change := range revision.Changes(revision.Of(old), revision.Of(pool)) {
		if !slices.ContainsFunc(fields, func(f FieldOutlook) bool { return f.Field == change.Field }) {
			fields = append(fields, FieldOutlook{change, ActionInPlace})
		}
	}
	for _, change := range revision.OtherChanges(old, pool) {
		action := ActionInPlace
		switch {
		case slices.Contains([]string{"minimum", "maximum", "zones", "fallbacks"}, change.Field) && impact.Added+impact.Removed > 0:
			action = ActionScale
		case change.Field == "expireAfter" && impact.Replaced > 0 && len(rolling) == 0:
			action = ActionRoll
		case change.Field == "returnAfter" && impact.Replaced > 0 && len(rolling) == 0 && returnsSooner(old, pool):
			action = ActionRoll
		}
		fields = append(fields, FieldOutlook{change, action})
	}
	return fields
}

// order numbers the steps. Only a roll or a removal waits, and only for a pool that has work to do.
func order(pools []PoolOutlook) {
	byName := map[string]*PoolOutlook{}
	for i := range pools {
		byName[pools[i].Name] = &pools[i]
	}
	var stepOf func(*PoolOutlook) int
	stepOf = func(pool *PoolOutlook) int {
		if pool.Step > 0 {
			return pool.Step
		}
		pool.Step = 1
		pool.WaitsFor = slices.DeleteFunc(pool.WaitsFor, func(name string) bool {
			other := byName[name]
			return pool.Action != ActionRoll && pool.Action != ActionRemove || other == nil || other.Replaced+other.Added == 0
		})
		for _, name := range pool.WaitsFor {
			pool.Step = max(pool.Step, stepOf(byName[name])+1)
		}
		return pool.Step
	}
	for i := range pools {
		stepOf(&pools[i])
	}
	slices.SortStableFunc(pools, func(a, b PoolOutlook) int { return cmp.Compare(a.Step, b.Step) })
}
