package gardener

import (
	"bytes"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	z1 = technicalID + "-cpu-z1"
	z2 = technicalID + "-cpu-z2"
)

// byFurrow adds the annotations that MCM copies from one of Furrow's MachineDeployments.
func byFurrow(set machinev1.MachineSet, pool, zone, inputs string) machinev1.MachineSet {
	set.Annotations[v1alpha1.AnnotationProgress] = string(raw(record{Pool: pool, Zone: zone, Class: set.Spec.Template.Spec.Class.Name}).Raw)
	set.Annotations[v1alpha1.AnnotationInputs], set.Annotations[v1alpha1.AnnotationRevision] = inputs, "r-"+inputs
	return set
}

var _ = Describe("The blueprint of a restore", func() {
	plan := func(state map[string]savedDeployment) *blueprint {
		wanted, err := translate(sampleWorker("ns"), sampleCluster(), sim.Backend{}, savedPlacements(state))
		Expect(err).NotTo(HaveOccurred())
		b, err := newBlueprint(state, wanted.inner, sim.Backend{})
		Expect(err).NotTo(HaveOccurred())
		return b
	}
	inputsByClass := func(b *blueprint) map[string]string {
		inputs := map[string]string{}
		for _, class := range b.classes {
			inputs[class.Name] = class.Annotations[v1alpha1.AnnotationInputs]
		}
		return inputs
	}

	It("carries on a roll from the set with the highest revision, in the zone that it had", func() {
		b := plan(map[string]savedDeployment{z1: saved(
			byFurrow(savedSet(z1, "new", "10", "agent-1"), "cpu", "north-a", "two"),
			byFurrow(savedSet(z1, "old", "9", "agent-0"), "cpu", "north-a", "one"),
		)})
		Expect(inputsByClass(b)).To(Equal(map[string]string{z1 + "-class-new": "two", z1 + "-class-old": "one"}))
		deployment := b.deployments[0]
		Expect(deployment.Spec.Template.Spec.Class.Name).To(Equal(z1 + "-class-new"))
		Expect(deployment.Spec.Template.Labels).To(Equal(map[string]string{"name": z1}))
		Expect(deployment.Labels).To(HaveKeyWithValue(v1alpha1.LabelZone, "north-a"))
		Expect(deployment.Annotations).To(And(HaveKeyWithValue(v1alpha1.AnnotationInputs, "two"), Not(HaveKey(annotationSetRevision))))
		Expect(string(b.classes[0].ProviderSpec.Raw)).To(ContainSubstring(`"zone":"north-a"`))
	})

	It("keeps the generic actuator's current class, and leaves one that a roll has overtaken", func() {
		b := plan(map[string]savedDeployment{z1: saved(savedSet(z1, "a", "1", "agent-1")), z2: saved(savedSet(z2, "a", "1", "agent-0"))})
		Expect(b.deployments[0].Spec.Template.Spec.Class.Name).To(Equal(z1 + "-class-a"))
		Expect(b.deployments[1].Spec.Template.Spec.Class.Name).To(Equal(z2 + "-restored"))
		Expect(inputsByClass(b)).To(Equal(map[string]string{z1 + "-class-a": "", z2 + "-class-a": "", z2 + "-restored": ""}))
	})

	It("distrusts notes that Furrow made before it handed the pool back", func() {
		set := byFurrow(savedSet(z1, "a", "1", "agent-1"), "cpu", "north-b", "stale")
		set.Spec.Template.Spec.Class.Name = "by-gardener"
		b := plan(map[string]savedDeployment{z1: saved(set)})
		Expect(inputsByClass(b)).To(Equal(map[string]string{"by-gardener": ""}))
		Expect(b.deployments[0].Annotations).NotTo(HaveKey(v1alpha1.AnnotationInputs))
	})

	It("restores a pool that the spec has dropped, with a class that finds its VMs", func() {
		const gone = technicalID + "-gone-z1"
		b := plan(map[string]savedDeployment{gone: saved(byFurrow(savedSet(gone, "a", "1", "x"), "gone", "north-c", "one"))})
		Expect(b.machines).To(HaveLen(1))
		Expect(b.deployments[0].Annotations[v1alpha1.AnnotationProgress]).To(And(ContainSubstring(`"leaving":{}`), ContainSubstring(`"zone":"north-c"`)))
		Expect(b.deployments[0].Labels).To(HaveKeyWithValue(v1alpha1.LabelPool, "gone"))
		Expect(string(b.classes[0].ProviderSpec.Raw)).To(And(ContainSubstring("kubernetes.io/cluster/"+technicalID), ContainSubstring("kubernetes.io/role/node")))
	})

	It("empties a group of which no Machine had a VM", func() {
		b := plan(map[string]savedDeployment{z1: {Replicas: 1, MachineSets: []machinev1.MachineSet{savedSet(z1, "a", "1", "agent-1")}}})
		Expect(b.deployments[0].Spec.Replicas).To(BeZero())
		Expect(b.sets[0].Spec.Replicas).To(BeZero())
	})

	DescribeTable("a state that cannot be read is an error, and never no machines",
		func(state func() *runtime.RawExtension, message string) {
			Expect(decodeState(state())).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("another format", func() *runtime.RawExtension { return text(`{"machineDeployments": {}}`) }, "the field state"),
		Entry("no JSON inside", func() *runtime.RawExtension { return zipState([]byte("{")) }, "unexpected end"),
		Entry("no sets", func() *runtime.RawExtension { return encodeState(map[string]savedDeployment{z1: {}}) }, "no MachineSet for "+z1),
		Entry("too large", func() *runtime.RawExtension { return zipState(bytes.Repeat([]byte(" "), maxStateBytes+1)) }, "more than 128 MiB"),
	)
})
