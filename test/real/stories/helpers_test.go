package stories_test

import (
	"os"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/realnodes"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const checkout = "../../../"

// readSample returns the user data's Secret and the Worker of a file in config/samples.
func readSample(s *framework.Story, name string) (*corev1.Secret, *v1alpha1.Worker) {
	content, err := os.ReadFile(checkout + "config/samples/" + name)
	s.Expect(err).NotTo(HaveOccurred())
	secrets, err := manifest.Decode[corev1.Secret](content)
	s.Expect(err).NotTo(HaveOccurred())
	workers, err := manifest.Decode[v1alpha1.Worker](content)
	s.Expect(err).NotTo(HaveOccurred())
	secrets[0].Namespace, workers[1].Namespace = s.Namespace, s.Namespace
	return secrets[0], workers[1]
}

// newWorker creates config/samples/real-nodes.yaml in the story's namespace. The Worker has that namespace's
// name, so that furrow.dev/worker selects its Nodes among those of the other stories.
func newWorker(s *framework.Story, changes ...func(*v1alpha1.Worker)) *v1alpha1.Worker {
	userData, w := readSample(s, "real-nodes.yaml")
	w.Name, w.Spec.ClusterID = s.Namespace, s.Namespace
	for _, change := range changes {
		change(w)
	}
	s.Create(userData, w)
	return w
}

func inPool(change func(*v1alpha1.Pool)) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { change(&w.Spec.Pools[0]) }
}

// withNodes keeps that many of the sample's three zones, with one node each.
func withNodes(count int32) func(*v1alpha1.Worker) {
	return inPool(func(p *v1alpha1.Pool) { p.Zones, p.Minimum, p.Maximum = p.Zones[:count], count, count })
}

func withNextImage(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = "1.1" }

func vmNames(s *framework.Story) (names []string) {
	vms, err := s.VMs()
	s.Expect(err).NotTo(HaveOccurred())
	for _, vm := range vms {
		names = append(names, vm.Name)
	}
	return names
}

// nodeLogs returns all that the story's VMs have logged.
func nodeLogs(s *framework.Story) (logs string) {
	for _, name := range vmNames(s) {
		log, _ := os.ReadFile(s.Sandbox.RealNodes().LogPath(name)) // A VM has no log until it boots.
		logs += string(log)
	}
	return logs
}

// shell describes a pod that runs a script in busybox, on the Worker's nodes.
func shell(w *v1alpha1.Worker, script string) corev1.PodSpec {
	return corev1.PodSpec{
		NodeSelector:  map[string]string{v1alpha1.LabelWorker: w.Name},
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: realnodes.BusyboxImage, Command: []string{"sh", "-c", script}}},
	}
}

// podsOf returns a function that lists the pods with the label app=name.
func podsOf(s *framework.Story, name string) func() ([]corev1.Pod, error) {
	return func() ([]corev1.Pod, error) {
		var list corev1.PodList
		err := s.Target.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels{"app": name})
		return list.Items, err
	}
}

func beReadyPod() types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue))))
}

// targetAPI has what the story's client lacks, such as a pod's log.
func targetAPI(s *framework.Story) kubernetes.Interface {
	api, err := kubernetes.NewForConfig(s.Sandbox.Target.Config)
	s.Expect(err).NotTo(HaveOccurred())
	return api
}
