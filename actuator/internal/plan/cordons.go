package plan

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// reportCordon names a machine that stays after a hint, and whose Node takes no pod. An agent such as
// aws-node-termination-handler cordons for every hint, also for one that Furrow ignores or declines.
func (p *pool) reportCordon(machine world.Machine) {
	if !machine.Ready() || p.chosen[machine.Name] || p.moveOf[machine.Name] != nil ||
		!metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeRebalance) {
		return
	}
	if node, _ := p.node(machine, func(*target.NodeQuery) {}); node.Cordoned {
		p.block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerNodeNotInService, Machine: machine.Name,
			Message: fmt.Sprintf("node %s takes no ordinary pod: it is cordoned, and its machine stays in spite of a rebalance hint", machine.Node()),
			Remedy:  fmt.Sprintf("kubectl uncordon %s, or set interruption.rebalance to Replace", machine.Node()),
		})
	}
}
