package mcmmodel_test

import (
	"os"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Model of MCM")
}

// play returns the states from a script's second step on. The first only sets the scene.
func play(name string, steps []mcmmodel.Step, overshoot bool) (trace mcmmodel.Trace) {
	m := &mcmmodel.Model{Now: time.Unix(0, 0), Overshoot: overshoot, Cloud: func(class *machinev1.MachineClass) mcmmodel.Fate {
		if class.Name == "bad" {
			return mcmmodel.NeverJoins
		}
		return mcmmodel.Joins
	}}
	for _, class := range []string{"a", "b", "bad"} {
		Expect(m.Write(nil, &machinev1.MachineClass{ObjectMeta: metav1.ObjectMeta{Name: class}})).To(Succeed())
	}
	for i, step := range steps {
		if i == 0 {
			md := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: name}}
			step.Apply(md)
			Expect(m.Write(nil, md)).To(Succeed())
		} else {
			md := m.Deployments[0].DeepCopy()
			step.Apply(md)
			Expect(m.Write(&m.Deployments[0], md)).To(Succeed())
		}
		if step.Seed {
			Expect(m.Write(nil, mcmmodel.SeedSet(&m.Deployments[0]))).To(Succeed())
		}
		for version := -1; version != m.Version; {
			version, m.Now = m.Version, m.Now.Add(time.Second)
			m.SyncDeployment(name)
			for _, set := range m.Sets {
				m.SyncSet(set.Name)
				trace.Note(name, m.Machines)
			}
			// MCM's manager answers in milliseconds, and machines take seconds.
			for _, machine := range m.Machines {
				if version == m.Version {
					m.StepMachine(machine.Name)
					trace.Note(name, m.Machines)
				}
			}
		}
		if i == 0 {
			trace = trace[len(trace)-1:]
		}
	}
	return trace
}

var _ = Describe("the model", func() {
	for name, steps := range mcmmodel.Scripts {
		It("takes the machines of the script "+name+" through the states that the real MCM did", func() {
			content, err := os.ReadFile("testdata/trace.yaml")
			Expect(err).NotTo(HaveOccurred())
			var recorded map[string]mcmmodel.Trace
			Expect(yaml.Unmarshal(content, &recorded)).To(Succeed())
			// Whether MCM overshoots in a recording is chance.
			Expect(recorded[name]).To(Or(Equal(play(name, steps, false)), Equal(play(name, steps, true))))
		})
	}
})
