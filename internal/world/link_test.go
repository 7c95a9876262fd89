package world_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

func child(name string, owner types.UID, group string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{"name": group}}
	if owner != "" {
		meta.OwnerReferences = []metav1.OwnerReference{{UID: owner, Controller: new(true)}}
	}
	return meta
}

var _ = DescribeTable("A machine is linked", func(owner types.UID, group string, inSet, strays, loose int) {
	worker := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: "worker"}}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"name": "web"}}
	ours := machinev1.MachineDeployment{ObjectMeta: child("md", "", ""), Spec: machinev1.MachineDeploymentSpec{Selector: selector}}
	world.Claim(worker, &ours.ObjectMeta)
	// An empty selector would select everything.
	theirs := machinev1.MachineDeployment{ObjectMeta: child("foreign", "", ""), Spec: machinev1.MachineDeploymentSpec{Selector: &metav1.LabelSelector{}}}
	linked := world.Link(worker, world.Objects{
		Deployments: []machinev1.MachineDeployment{theirs, ours},
		Sets:        []machinev1.MachineSet{{ObjectMeta: child("set", "md", "web"), Spec: machinev1.MachineSetSpec{Selector: selector}}},
		Machines:    []machinev1.Machine{{ObjectMeta: child("machine", owner, group)}},
	})
	Expect(linked.Groups).To(ConsistOf(And(HaveField("Sets", ConsistOf(HaveField("Live", HaveLen(inSet)))), HaveField("Strays", HaveLen(strays)))))
	Expect(linked.Foreign).To(ConsistOf(HaveField("Strays", BeEmpty())))
	Expect(linked.Loose).To(HaveLen(loose))
},
	Entry("to its owner, whatever its labels", types.UID("set"), "other", 1, 0, 0),
	Entry("by its labels after a restore", types.UID(""), "web", 1, 0, 0),
	Entry("to its group when its set is gone", types.UID("gone"), "web", 0, 1, 0),
	Entry("to nothing that does not select it", types.UID(""), "other", 0, 0, 1),
)
