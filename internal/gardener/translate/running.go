package translate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/providers"
)

// Running is what a Shoot has already, as far as its translation depends on that. The zero value is a new Shoot.
type Running struct {
	Placements Placements
	// pools are those that Furrow last ran, by name.
	pools map[string]v1alpha1.Pool
	// agents are the node agent's Secrets that each pool's machines were made for.
	agents map[string][]string
}

// RunningIn reads a namespace's objects. Inner is nil if there is no inner Worker.
func RunningIn(inner *v1alpha1.Worker, deployments []machinev1.MachineDeployment, sets []machinev1.MachineSet) Running {
	r := Running{Placements: PlacementsOf(deployments)}
	for i := range deployments {
		r.Note(&deployments[i], &deployments[i].Spec.Template)
	}
	if r.NoteSets(sets); inner != nil {
		r.pools = map[string]v1alpha1.Pool{}
		for _, pool := range inner.Spec.Pools {
			r.pools[pool.Name] = pool
		}
	}
	return r
}

// Note adds what a MachineDeployment says, or a set that has MCM's copy of its annotations.
func (r *Running) Note(object metav1.Object, template *machinev1.MachineTemplateSpec) {
	r.noteAgent(template)
	pool, wanted, found := record.PoolOf(object, template.Spec.Class.Name)
	if _, have := r.pools[pool.Name]; found && (wanted || !have) {
		r.pools[pool.Name] = pool
	}
}

// NoteSets adds what the sets that have machines were made for.
func (r *Running) NoteSets(sets []machinev1.MachineSet) {
	for i := range sets {
		if sets[i].Spec.Replicas > 0 {
			r.noteAgent(&sets[i].Spec.Template)
		}
	}
}

func (r *Running) noteAgent(template *machinev1.MachineTemplateSpec) {
	if r.agents == nil {
		r.agents, r.pools = map[string][]string{}, map[string]v1alpha1.Pool{}
	}
	labels := template.Spec.NodeTemplateSpec.Labels
	pool := labels[constants.LabelWorkerPool]
	r.agents[pool] = append(r.agents[pool], labels[constants.LabelWorkerPoolGardenerNodeAgentSecretName])
}

// outlivesAgent reports whether a pool has machines of another node agent's Secret than its own. gardenlet
// deletes that Secret before it asks for the roll, and a new machine cannot join without it.
func (r Running) outlivesAgent(pool *v1alpha1.Pool) bool {
	own := string(pool.Labels[constants.LabelWorkerPoolGardenerNodeAgentSecretName])
	return slices.ContainsFunc(r.agents[pool.Name], func(agent string) bool { return agent != own })
}

// trigger changes exactly when Gardener's hash of the pool does. gardenlet derives the Secret's
// name from all that rolls on every cloud. The formula is fixed: another one would roll every pool.
func (r Running) trigger(nodeAgentSecretName string, pool providers.GardenerPool) string {
	formula := nodeAgentSecretName
	if len(pool.RollsOn) > 0 {
		encoded, _ := json.Marshal(pool.RollsOn) // A list of strings always encodes.
		formula = fmt.Sprintf("%s/%.8x", nodeAgentSecretName, sha256.Sum256(encoded))
	}
	// A roll that the formula cannot tell adds an ending, which stays for as long as the formula does.
	stored := r.pools[pool.Pool.Name].Rollout.Trigger
	switch had, _, _ := strings.Cut(stored, "+"); {
	case had != formula:
		return formula
	case pool.Outdates:
		return fmt.Sprintf("%s+%.4x", formula, sha256.Sum256([]byte(stored)))
	default:
		return stored
	}
}
