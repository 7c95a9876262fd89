package restore_test

import (
	"bytes"
	"testing"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/restore"
	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestRestore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Restore of a Shoot's machines")
}

// byFurrow adds the annotations that MCM copies from one of Furrow's MachineDeployments.
func byFurrow(set machinev1.MachineSet, pool, zone, inputs string) machinev1.MachineSet {
	(&record.Group{Key: record.Key{Pool: pool, Zone: zone}, Class: set.Spec.Template.Spec.Class.Name}).Store(&set.ObjectMeta)
	set.Annotations[v1alpha1.AnnotationInputs], set.Annotations[v1alpha1.AnnotationRevision] = inputs, "r-"+inputs
	return set
}

var _ = Describe("The blueprint of a restore", func() {
	plan := func(state restore.State) *restore.Blueprint {
		wanted, err := translate.Worker(sample.Worker("ns"), sample.Cluster(), sim.Backend{}, state.Running())
		Expect(err).NotTo(HaveOccurred())
		b, err := restore.NewBlueprint(state, wanted.Inner, sim.Backend{})
		Expect(err).NotTo(HaveOccurred())
		return b
	}
	inputsByClass := func(b *restore.Blueprint) map[string]string {
		inputs := map[string]string{}
		for _, class := range b.Classes {
			inputs[class.Name] = class.Annotations[v1alpha1.AnnotationInputs]
		}
		return inputs
	}

	It("carries on a roll from the set with the highest revision, in the zone that it had", func() {
		b := plan(restore.State{sample.Z1: sample.Saved(
			byFurrow(sample.SavedSet(sample.Z1, "new", "10", "agent-1"), "cpu", "north-a", "two"),
			byFurrow(sample.SavedSet(sample.Z1, "old", "9", "agent-0"), "cpu", "north-a", "one"),
		)})
		Expect(inputsByClass(b)).To(Equal(map[string]string{sample.Z1 + "-class-new": "two", sample.Z1 + "-class-old": "one"}))
		deployment := b.Deployments[0]
		Expect(deployment.Spec.Template.Spec.Class.Name).To(Equal(sample.Z1 + "-class-new"))
		Expect(deployment.Spec.Template.Labels).To(Equal(map[string]string{"name": sample.Z1}))
		Expect(deployment.Labels).To(HaveKeyWithValue(v1alpha1.LabelZone, "north-a"))
		Expect(deployment.Annotations).To(And(HaveKeyWithValue(v1alpha1.AnnotationInputs, "two"), Not(HaveKey(sample.AnnotationSetRevision))))
		Expect(string(b.Classes[0].ProviderSpec.Raw)).To(ContainSubstring(`"zone":"north-a"`))
	})

	It("keeps the generic actuator's current class, and leaves one that a roll has overtaken", func() {
		b := plan(restore.State{sample.Z1: sample.Saved(sample.SavedSet(sample.Z1, "a", "1", "agent-1")), sample.Z2: sample.Saved(sample.SavedSet(sample.Z2, "a", "1", "agent-0"))})
		Expect(b.Deployments[0].Spec.Template.Spec.Class.Name).To(Equal(sample.Z1 + "-class-a"))
		Expect(b.Deployments[1].Spec.Template.Spec.Class.Name).To(Equal(sample.Z2 + "-restored"))
		Expect(inputsByClass(b)).To(Equal(map[string]string{sample.Z1 + "-class-a": "", sample.Z2 + "-class-a": "", sample.Z2 + "-restored": ""}))
	})

	It("distrusts notes that Furrow made before it handed the pool back", func() {
		set := byFurrow(sample.SavedSet(sample.Z1, "a", "1", "agent-1"), "cpu", "north-b", "stale")
		set.Spec.Template.Spec.Class.Name = "by-gardener"
		b := plan(restore.State{sample.Z1: sample.Saved(set)})
		Expect(inputsByClass(b)).To(Equal(map[string]string{"by-gardener": ""}))
		Expect(b.Deployments[0].Annotations).NotTo(HaveKey(v1alpha1.AnnotationInputs))
	})

	It("restores a pool that the spec has dropped, with a class that finds its VMs", func() {
		const gone = sample.TechnicalID + "-gone-z1"
		b := plan(restore.State{gone: sample.Saved(byFurrow(sample.SavedSet(gone, "a", "1", "x"), "gone", "north-c", "one"))})
		Expect(b.Machines).To(HaveLen(1))
		Expect(b.Deployments[0].Annotations[v1alpha1.AnnotationProgress]).To(And(ContainSubstring(`"leaving":{}`), ContainSubstring(`"zone":"north-c"`)))
		Expect(b.Deployments[0].Labels).To(HaveKeyWithValue(v1alpha1.LabelPool, "gone"))
		Expect(string(b.Classes[0].ProviderSpec.Raw)).To(And(ContainSubstring("kubernetes.io/cluster/"+sample.TechnicalID), ContainSubstring("kubernetes.io/role/node")))
	})

	It("leaves a record of a later format as it is, for the actuator to report", func() {
		const gone = sample.TechnicalID + "-gone-z1"
		const later = `{"version":2,"pool":"gone","zone":"north-c","class":"` + gone + `-class-a"}`
		set := sample.SavedSet(gone, "a", "1", "x")
		set.Annotations[v1alpha1.AnnotationProgress] = later
		Expect(plan(restore.State{gone: sample.Saved(set)}).Deployments[0].Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationProgress, later))
	})

	It("empties a group of which no Machine had a VM", func() {
		b := plan(restore.State{sample.Z1: {Replicas: 1, MachineSets: []machinev1.MachineSet{sample.SavedSet(sample.Z1, "a", "1", "agent-1")}}})
		Expect(b.Deployments[0].Spec.Replicas).To(BeZero())
		Expect(b.Sets[0].Spec.Replicas).To(BeZero())
	})

	DescribeTable("a state that cannot be read is an error, and never no machines",
		func(state func() *runtime.RawExtension, message string) {
			Expect(restore.Decode(state())).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("another format", func() *runtime.RawExtension { return sample.Text(`{"machineDeployments": {}}`) }, "the field state"),
		Entry("no JSON inside", func() *runtime.RawExtension { return sample.ZipState([]byte("{")) }, "unexpected end"),
		Entry("no sets", func() *runtime.RawExtension { return sample.EncodeState(restore.State{sample.Z1: {}}) }, "no MachineSet for "+sample.Z1),
		Entry("too large", func() *runtime.RawExtension { return sample.ZipState(bytes.Repeat([]byte(" "), 128<<20+1)) }, "more than 128 MiB"),
	)
})
