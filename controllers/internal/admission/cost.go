package admission

import (
	"fmt"
	"strings"

	"github.com/furrow-dev/furrow/actuator"
)

// maxNamed keeps a warning near the 256 characters at which the API server may cut it.
const maxNamed = 3

// costOf words the machines that an edit takes away. A pool that would lose the same ones without the edit is left out.
func costOf(outlook *actuator.Outlook) (warnings []string) {
	var replaced, removed tally
	for _, pool := range outlook.Pools {
		if pool.Replaced+pool.Removed > pool.AlreadyDue {
			replaced.add(pool.Replaced, pool.Name+causes(pool))
			removed.add(pool.Removed, pool.Name)
		}
	}
	return append(replaced.warning("replaces"), removed.warning("removes")...)
}

func causes(pool actuator.PoolOutlook) string {
	var fields []string
	for _, change := range pool.Changes {
		if change.Action == actuator.ActionRoll {
			fields = append(fields, change.Field)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return " (" + few(fields) + ")"
}

type tally struct {
	machines int32
	pools    []string
}

func (t *tally) add(machines int32, pool string) {
	if machines > 0 {
		t.machines += machines
		t.pools = append(t.pools, fmt.Sprintf("%d in pool %s", machines, pool))
	}
}

func (t *tally) warning(verb string) []string {
	switch t.machines {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("this edit %s 1 machine: %s", verb, few(t.pools))}
	default:
		return []string{fmt.Sprintf("this edit %s %d machines: %s", verb, t.machines, few(t.pools))}
	}
}

func few(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
