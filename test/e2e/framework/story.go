package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// Story is what a story works with. A story runs outside Ginkgo's goroutine, so it asserts with s.Expect,
// s.Eventually and s.Consistently, and must use neither the global ones nor By or DeferCleanup.
// Eventually waits eight minutes by default, Consistently ten seconds.
type Story struct {
	gomega.Gomega

	// Ctx ends with the story.
	Ctx context.Context
	// Namespace exists in both clusters. In the control cluster it holds the Secret sandbox.KubeconfigSecret,
	// for the Worker's kubeconfigSecretRef, and an empty ConfigMap furrow-sim. It is cleared after the story.
	Namespace string
	// Control and Target are uncached administrators' clients.
	Control, Target client.WithWatch
	// Sandbox is shared with the other stories of the suite.
	Sandbox *Sandbox

	run *run
}

// Eventually is Gomega's, and ends with the story.
func (s *Story) Eventually(actual any, args ...any) gomega.AsyncAssertion {
	return s.Gomega.Eventually(actual, args...).WithContext(s.Ctx)
}

// Consistently is Gomega's, and ends with the story.
func (s *Story) Consistently(actual any, args ...any) gomega.AsyncAssertion {
	return s.Gomega.Consistently(actual, args...).WithContext(s.Ctx)
}

// Logf adds a line to the story's log, which is shown on failure and with -ginkgo.v.
func (s *Story) Logf(format string, args ...any) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	fmt.Fprintf(&s.run.log, "%s %6.1fs %s\n", time.Now().Format(time.TimeOnly), time.Since(s.run.began).Seconds(), fmt.Sprintf(format, args...))
}

// Go runs a function beside the story, such as the watch on an invariant. A failed assertion in it fails
// the story. It must return when Ctx ends.
func (s *Story) Go(body func()) {
	s.run.goroutines.Go(func() { s.run.guard(body) })
}

// NewNamespace returns the same story in a further namespace, for a second Worker.
func (s *Story) NewNamespace(suffix string) *Story { return s.inNamespace(s.Namespace + "-" + suffix) }

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

func namespaceName(story string) string {
	return strings.Trim(fmt.Sprintf("%.48s", unsafeInName.ReplaceAllString(strings.ToLower(story), "-")), "-")
}

func (s Story) inNamespace(name string) *Story {
	s.Namespace = name
	for _, c := range s.Sandbox.clients() {
		s.Expect(c.Create(s.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(gomega.Succeed())
	}
	s.run.mu.Lock()
	s.run.namespaces = append(s.run.namespaces, name)
	s.run.mu.Unlock()
	s.Create(
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cloud.SettingsName}},
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: sandbox.KubeconfigSecret},
			Data:       map[string][]byte{sandbox.KubeconfigKey: s.Sandbox.NodeKubeconfig},
		},
	)
	for _, c := range s.Sandbox.clients() { // No pod is admitted before its account exists.
		s.Eventually(func() error { return c.Get(s.Ctx, s.Key("default"), &corev1.ServiceAccount{}) }).Should(gomega.Succeed())
	}
	return &s
}

// Key returns the key of an object in the story's namespace.
func (s *Story) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// Create creates objects in the control cluster. Those without a namespace get the story's.
func (s *Story) Create(objects ...client.Object) { s.create(s.Control, objects) }

// CreateInTarget is Create for the target cluster.
func (s *Story) CreateInTarget(objects ...client.Object) { s.create(s.Target, objects) }

func (s *Story) create(c client.Client, objects []client.Object) {
	for _, object := range objects {
		if object.GetNamespace() == "" {
			object.SetNamespace(s.Namespace) // The client ignores it for a kind that has none.
		}
		s.Expect(c.Create(s.Ctx, object)).To(gomega.Succeed())
	}
}

// SetSim sets a key of the namespace's ConfigMap furrow-sim. An empty value restores the default.
func (s *Story) SetSim(key, value string) {
	patch, err := json.Marshal(map[string]map[string]string{"data": {key: value}})
	s.Expect(err).NotTo(gomega.HaveOccurred())
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: cloud.SettingsName}}
	s.Expect(s.Control.Patch(s.Ctx, settings, client.RawPatch(types.MergePatchType, patch))).To(gomega.Succeed())
}

// VMs returns the VMs that were created for the namespace's Machines. Like the other listings, it can be
// handed to Eventually as it is.
func (s *Story) VMs() ([]cloud.VM, error) {
	return cloud.ListVMs(s.Ctx, s.Control, client.MatchingLabels{cloud.NamespaceLabel: s.Namespace})
}

// ClusterVMs returns the VMs that have a cluster's tag, whoever created them.
func (s *Story) ClusterVMs(clusterID string) ([]cloud.VM, error) {
	return cloud.ListVMs(s.Ctx, s.Control, client.MatchingLabels{cloud.ClusterLabel: cloud.ClusterLabelValue(clusterID)})
}

// Machines returns the namespace's Machines.
func (s *Story) Machines() ([]machinev1.Machine, error) {
	var list machinev1.MachineList
	err := s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))
	return list.Items, err
}

// MachineDeployments returns the namespace's MachineDeployments.
func (s *Story) MachineDeployments() ([]machinev1.MachineDeployment, error) {
	var list machinev1.MachineDeploymentList
	err := s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))
	return list.Items, err
}

// Nodes returns the Nodes of the namespace's Machines.
func (s *Story) Nodes() ([]corev1.Node, error) {
	machines, err := s.Machines()
	if err != nil {
		return nil, err
	}
	var list corev1.NodeList
	err = s.Target.List(s.Ctx, &list)
	return slices.DeleteFunc(list.Items, func(node corev1.Node) bool {
		return !slices.ContainsFunc(machines, func(m machinev1.Machine) bool { return m.Name == node.Name })
	}), err
}

// MCMPods returns the namespace's MCM pods, terminating ones included.
func (s *Story) MCMPods() ([]corev1.Pod, error) {
	var list corev1.PodList
	err := s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels{mcmpod.RoleLabel: mcmpod.RoleValue})
	return list.Items, err
}

// Annotate sets an annotation, such as mcmpod.FrozenAnnotation, on an object of c's cluster.
func (s *Story) Annotate(c client.Client, object client.Object, key, value string) {
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
	s.Expect(c.Patch(s.Ctx, object, patch)).To(gomega.Succeed())
}
