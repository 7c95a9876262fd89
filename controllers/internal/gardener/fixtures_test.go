package gardener

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/providers/sim"
)

func TestGardener(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gardener's front door")
}

const (
	technicalID = "shoot--p--s"
	agentLabel  = constants.LabelWorkerPoolGardenerNodeAgentSecretName
)

func raw[T any](value T) *runtime.RawExtension {
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return &runtime.RawExtension{Raw: encoded}
}

func text(document string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(document)} }

func sampleWorker(namespace string) *extensionsv1alpha1.Worker {
	return &extensionsv1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "s"},
		Spec: extensionsv1alpha1.WorkerSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: sim.Provider},
			Region:      "north",
			SecretRef:   corev1.SecretReference{Namespace: namespace, Name: "cloudprovider"},
			Pools: []extensionsv1alpha1.WorkerPool{{
				Name: "cpu", Zones: []string{"north-b", "north-a"}, Minimum: 2, Maximum: 4,
				MaxSurge: intstr.FromInt32(1), MachineType: "small",
				MachineImage:        extensionsv1alpha1.MachineImage{Name: "linux", Version: "1.0"},
				KubernetesVersion:   new("1.34.1"),
				NodeAgentSecretName: new("agent-1"),
				Labels:              map[string]string{constants.LabelWorkerPool: "cpu", agentLabel: "agent-1"},
				UserDataSecretRef:   corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "osc"}, Key: "cloud_config"},
			}},
		},
	}
}

func sampleShoot() *core.Shoot {
	return &core.Shoot{Status: core.ShootStatus{TechnicalID: technicalID}}
}

func sampleCluster() cluster { return cluster{shoot: sampleShoot(), rawProfile: *text(`{}`)} }

func mustTranslate(worker *extensionsv1alpha1.Worker) translation {
	GinkgoHelper()
	translated, err := translate(worker, sampleCluster(), sim.Backend{}, nil)
	Expect(err).NotTo(HaveOccurred())
	return translated
}

// savedSet returns a set as gardenlet saves it, for a pool on the given node-agent Secret.
func savedSet(deployment, hash, revision, agent string) machinev1.MachineSet {
	labels := map[string]string{"name": deployment, machinev1.DefaultMachineDeploymentUniqueLabelKey: hash}
	set := machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Name: deployment + "-" + hash, Labels: labels, Annotations: map[string]string{annotationSetRevision: revision}},
		Spec:       machinev1.MachineSetSpec{Replicas: 1, Selector: &metav1.LabelSelector{MatchLabels: labels}},
	}
	set.Spec.Template.Labels = labels
	set.Spec.Template.Spec.Class = machinev1.ClassSpec{Kind: "MachineClass", Name: deployment + "-class-" + hash}
	set.Spec.Template.Spec.NodeTemplateSpec.Labels = map[string]string{constants.LabelWorkerPool: "cpu", agentLabel: agent}
	return set
}

func saved(sets ...machinev1.MachineSet) savedDeployment {
	deployment := savedDeployment{Replicas: 1, MachineSets: sets}
	for _, set := range sets {
		deployment.Machines = append(deployment.Machines, machinev1.Machine{
			ObjectMeta: metav1.ObjectMeta{Name: set.Name + "-m", Labels: set.Labels},
			Spec:       machinev1.MachineSpec{Class: set.Spec.Template.Spec.Class, ProviderID: "sim:///" + set.Name},
		})
	}
	return deployment
}

func zipState(plain []byte) *runtime.RawExtension {
	var zipped bytes.Buffer
	writer, err := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	Expect(err).NotTo(HaveOccurred())
	Expect(writer.Write(plain)).To(Equal(len(plain)))
	Expect(writer.Close()).To(Succeed())
	return raw(map[string][]byte{"state": zipped.Bytes()})
}

func encodeState(state map[string]savedDeployment) *runtime.RawExtension {
	return zipState(raw(map[string]map[string]savedDeployment{"machineDeployments": state}).Raw)
}
