package stories_test

import (
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func withDrain(timeout v1alpha1.Duration, onTimeout v1alpha1.DrainAction) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Drain = v1alpha1.Drain{Timeout: &timeout, OnTimeout: onTimeout}
	}
}

// podTemplate runs on the Worker's Nodes, with the label app.
func podTemplate(w *v1alpha1.Worker, app string, changes ...func(*corev1.PodTemplateSpec)) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelWorker: w.Name}, Containers: []corev1.Container{{Name: "app", Image: "sandbox.invalid/app:v1"}},
		},
	}
	for _, change := range changes {
		change(&template)
	}
	return template
}

func selectApp(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

// runPod starts a pod that nothing replaces.
func runPod(s *framework.Story, w *v1alpha1.Worker, name string, changes ...func(*corev1.PodTemplateSpec)) *corev1.Pod {
	template := podTemplate(w, name, changes...)
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = name
	s.CreateInTarget(pod)
	s.Eventually(func() (corev1.PodPhase, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), pod)
		return pod.Status.Phase, err
	}).Should(Equal(corev1.PodRunning), "pod %s", name)
	return pod
}

// stopsIn makes a pod need some time to stop, within a grace period.
func stopsIn(needs, grace time.Duration) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Annotations[kubelet.StopTimeAnnotation], t.Spec.TerminationGracePeriodSeconds = needs.String(), new(int64(grace.Seconds()))
	}
}

// withShare mounts a claim on a file server, which is no disk that MCM's driver knows.
func withShare(s *framework.Story) func(*corev1.PodTemplateSpec) {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	s.CreateInTarget(
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "sandbox.invalid", Path: "/"}},
		}},
		&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "share"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, VolumeName: s.Namespace, Resources: corev1.VolumeResourceRequirements{Requests: size},
		}},
	)
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{{Name: "share", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "share"},
		}}}
	}
}

// protect creates a PodDisruptionBudget for an app, and waits until it has counted the pods.
func protect(s *framework.Story, name, app string, spec policyv1.PodDisruptionBudgetSpec) *policyv1.PodDisruptionBudget {
	spec.Selector = selectApp(app)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	s.CreateInTarget(budget)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), budget)
		return budget.Status.CurrentHealthy, err
	}).Should(BeNumerically(">", 0), "healthy pods of the budget %s", name)
	return budget
}

func keeping(pods int32) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(pods))}
}

func sparing(pods int32) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(pods))}
}

func podsOf(s *framework.Story, app string) []corev1.Pod {
	var list corev1.PodList
	s.Expect(s.Target.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels{"app": app})).To(Succeed())
	return list.Items
}

// podNow reads a pod again. It returns nil once the pod is gone, also if another has its name.
func podNow(s *framework.Story, pod *corev1.Pod) *corev1.Pod {
	now := &corev1.Pod{}
	err := s.Target.Get(s.Ctx, client.ObjectKeyFromObject(pod), now)
	if apierrors.IsNotFound(err) || err == nil && now.UID != pod.UID {
		return nil
	}
	s.Expect(err).NotTo(HaveOccurred())
	return now
}

// undisturbed returns a function that reports whether a pod has not been deleted.
func undisturbed(s *framework.Story, pod *corev1.Pod) func() bool {
	return func() bool {
		now := podNow(s, pod)
		return now != nil && now.DeletionTimestamp == nil
	}
}

func hasVM(s *framework.Story, node string) bool {
	return slices.ContainsFunc(listOf(s, s.VMs), func(vm cloud.VM) bool { return vm.Name == node })
}

// awaitGracefulDeletion waits until the history of the pods shows one deleted with its whole grace period, and returns when that began.
func awaitGracefulDeletion(s *framework.Story, history func() []corev1.Pod, pod *corev1.Pod) time.Time {
	var deleted []corev1.Pod
	s.Eventually(history).Should(ContainElement(And(HaveField("UID", pod.UID), HaveField("DeletionTimestamp", Not(BeNil()))), &deleted))
	s.Expect(deleted[0].DeletionGracePeriodSeconds).To(Equal(pod.Spec.TerminationGracePeriodSeconds), "the grace period of pod %s", pod.Name)
	return deleted[0].DeletionTimestamp.Add(-time.Duration(*deleted[0].DeletionGracePeriodSeconds) * time.Second)
}

// expectTimeToStop waits until a pod is deleted, and requires it and its VM to last for most of the time that it needs.
func expectTimeToStop(s *framework.Story, history func() []corev1.Pod, pod *corev1.Pod, needs time.Duration) {
	stopped := awaitGracefulDeletion(s, history, pod).Add(needs)
	s.Eventually(func() bool { return podNow(s, pod) == nil || !hasVM(s, pod.Spec.NodeName) }).Should(BeTrue())
	s.Expect(time.Now()).To(BeTemporally(">=", stopped), "pod %s or its VM went while it was stopping", pod.Name)
}

// awaitDeleted returns the namespace's first Machine that is being deleted.
func awaitDeleted(s *framework.Story) (machine *machinev1.Machine) {
	s.Eventually(func() bool {
		for _, candidate := range machines(s) {
			if machine = &candidate; machine.DeletionTimestamp != nil {
				return true
			}
		}
		return false
	}).Should(BeTrue(), "a Machine is deleted")
	return machine
}

// leaveDrainToMCM ends a machine's lease as a manager's absence would, and waits until MCM drains.
func leaveDrainToMCM(s *framework.Story, machine *machinev1.Machine) {
	s.Eventually(func() (string, error) {
		mergePatch(s, machine, `{"metadata":{"annotations":{"furrow.dev/drain-lease":"Released"}}}`)
		return machine.Status.LastOperation.Description, nil
	}).Should(ContainSubstring("Initiate node drain"))
}

// routeThroughRelay points the namespace's kubeconfig at a relay on loopback. Cut ends the relay and its connections.
func routeThroughRelay(s *framework.Story) (cut func()) {
	config, err := clientcmd.Load(s.Sandbox.NodeKubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server, err := url.Parse(cluster.Server)
	s.Expect(err).NotTo(HaveOccurred())
	listener, err := new(net.ListenConfig).Listen(s.Ctx, "tcp", "127.0.0.1:0")
	s.Expect(err).NotTo(HaveOccurred())
	cluster.Server = strings.Replace(cluster.Server, server.Host, listener.Addr().String(), 1)
	content, err := clientcmd.Write(*config)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.Control.Update(s.Ctx, &corev1.Secret{ObjectMeta: objectIn(s, sandbox.KubeconfigSecret), Data: map[string][]byte{sandbox.KubeconfigKey: content}})).To(Succeed())

	ended := make(chan struct{})
	closeAtEnd := func(closer io.Closer) {
		select {
		case <-ended:
		case <-s.Ctx.Done():
		}
		_ = closer.Close()
	}
	go closeAtEnd(listener)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go closeAtEnd(near)
			if far, err := new(net.Dialer).DialContext(s.Ctx, "tcp", server.Host); err == nil {
				go closeAtEnd(far)
				go func() { _, _ = io.Copy(far, near) }()
				go func() { _, _ = io.Copy(near, far) }()
			}
		}
	}()
	return sync.OnceFunc(func() { close(ended) })
}
