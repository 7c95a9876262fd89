// Package sample holds the sample objects for the tests of Gardener's front door.
package sample

import (
	"bytes"
	"compress/gzip"
	"encoding/json"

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

	"github.com/furrow-dev/furrow/internal/gardener/restore"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers/sim"
)

// The sample Shoot's names.
const (
	TechnicalID = "shoot--p--s"
	Z1          = TechnicalID + "-cpu-z1"
	Z2          = TechnicalID + "-cpu-z2"
)

// The keys that gardenlet and MCM write.
const (
	AgentLabel            = constants.LabelWorkerPoolGardenerNodeAgentSecretName
	AnnotationSetRevision = "deployment.kubernetes.io/revision"
)

// Raw encodes a value as JSON.
func Raw[T any](value T) *runtime.RawExtension {
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return &runtime.RawExtension{Raw: encoded}
}

// Text wraps a JSON document.
func Text(document string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(document)} }

// Worker returns Gardener's Worker with one pool in two zones.
func Worker(namespace string) *extensionsv1alpha1.Worker {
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
				Labels:              map[string]string{constants.LabelWorkerPool: "cpu", AgentLabel: "agent-1"},
				UserDataSecretRef:   corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "osc"}, Key: "cloud_config"},
			}},
		},
	}
}

// Shoot returns a Shoot that is awake.
func Shoot() *core.Shoot {
	return &core.Shoot{Status: core.ShootStatus{TechnicalID: TechnicalID}}
}

// Cluster returns that Shoot with an empty CloudProfile.
func Cluster() translate.Cluster { return translate.Cluster{Shoot: Shoot(), RawProfile: *Text(`{}`)} }

// MustTranslate translates a Worker for the simulated cloud.
func MustTranslate(worker *extensionsv1alpha1.Worker) translate.Result {
	GinkgoHelper()
	translated, err := translate.Worker(worker, Cluster(), sim.Backend{}, translate.Running{})
	Expect(err).NotTo(HaveOccurred())
	return translated
}

// SavedSet returns a set as gardenlet saves it, for a pool on the given node-agent Secret.
func SavedSet(deployment, hash, revision, agent string) machinev1.MachineSet {
	labels := map[string]string{"name": deployment, machinev1.DefaultMachineDeploymentUniqueLabelKey: hash}
	set := machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Name: deployment + "-" + hash, Labels: labels, Annotations: map[string]string{AnnotationSetRevision: revision}},
		Spec:       machinev1.MachineSetSpec{Replicas: 1, Selector: &metav1.LabelSelector{MatchLabels: labels}},
	}
	set.Spec.Template.Labels = labels
	set.Spec.Template.Spec.Class = machinev1.ClassSpec{Kind: "MachineClass", Name: deployment + "-class-" + hash}
	set.Spec.Template.Spec.NodeTemplateSpec.Labels = map[string]string{constants.LabelWorkerPool: "cpu", AgentLabel: agent}
	return set
}

// Saved returns a saved MachineDeployment with one Machine in each set.
func Saved(sets ...machinev1.MachineSet) restore.Deployment {
	deployment := restore.Deployment{Replicas: 1, MachineSets: sets}
	for _, set := range sets {
		deployment.Machines = append(deployment.Machines, machinev1.Machine{
			ObjectMeta: metav1.ObjectMeta{Name: set.Name + "-m", Labels: set.Labels},
			Spec:       machinev1.MachineSpec{Class: set.Spec.Template.Spec.Class, ProviderID: "sim:///" + set.Name},
		})
	}
	return deployment
}

// ZipState wraps any bytes as gardenlet wraps a state.
func ZipState(plain []byte) *runtime.RawExtension {
	var zipped bytes.Buffer
	writer, err := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	Expect(err).NotTo(HaveOccurred())
	Expect(writer.Write(plain)).To(Equal(len(plain)))
	Expect(writer.Close()).To(Succeed())
	return Raw(map[string][]byte{"state": zipped.Bytes()})
}

// EncodeState returns a state as gardenlet writes it.
func EncodeState(state restore.State) *runtime.RawExtension {
	return ZipState(Raw(map[string]restore.State{"machineDeployments": state}).Raw)
}
