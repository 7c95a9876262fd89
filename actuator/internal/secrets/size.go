package secrets

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// filledByMCM gives the longest value of each of MCM's placeholders.
var filledByMCM = map[string]int{"<<BOOTSTRAP_TOKEN>>": 23, "<<MACHINE_NAME>>": 63}

// measured is the size of one copy of user data, and the state for which that holds.
type measured struct {
	state string
	size  int
}

// sizeInCloud returns the most that user data takes once MCM too has filled it in.
func sizeInCloud(template []byte, data effect.UserData) int {
	filled := fill(template, data)
	size := len(filled)
	for placeholder, length := range filledByMCM {
		size += bytes.Count(filled, []byte(placeholder)) * (length - len(placeholder))
	}
	return size
}

func (k *Keeper) tooLarge(template []byte, data effect.UserData) bool {
	limiter, limited := k.Backend.(providers.UserDataLimiter)
	return limited && sizeInCloud(template, data) > limiter.MaxUserDataBytes()
}

// InspectSizes marks the user data that the cloud would refuse as unusable, and reports whether there
// is any. Its size depends on each class's labels and taints, so it is known only from a plan.
func (k *Keeper) InspectSizes(ctx context.Context, found *Inspection, pools []plan.Pool) (changed bool, _ error) {
	limiter, limited := k.Backend.(providers.UserDataLimiter)
	if !limited {
		return false, nil
	}
	sizes := map[string]measured{}
	for _, pool := range pools {
		for _, data := range pool.UserData {
			if data.Outdated {
				continue // Its last good copy serves, and no roll must wait for it.
			}
			known := k.Memory.sizes[data.Name]
			if known.state != k.state(data, k.version(ctx, string(data.Source.Name)), "") {
				template, version, err := k.template(ctx, data)
				if err != nil {
					return false, err
				}
				known = measured{k.state(data, version, ""), sizeInCloud(template, data)}
			}
			sizes[data.Name] = known
			if limit := limiter.MaxUserDataBytes(); known.size > limit {
				problem := fmt.Sprintf("Secret %s, which the userDataSecretRef of pool %s names, has up to %d bytes with its placeholders filled in, "+
					"and the cloud takes %d: shorten it", data.Source.Name, pool.Status.Name, known.size, limit)
				found.UnusableUserData = maps.Clone(found.UnusableUserData) // The remembered inspection shares it.
				found.UnusableUserData[data.Source] = problem
				found.report(v1alpha1.ReasonSecretInvalid, "%s", problem)
				changed = true
			}
		}
	}
	k.Memory.sizes = sizes
	return changed, nil
}
