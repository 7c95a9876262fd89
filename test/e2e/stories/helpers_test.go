package stories_test

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// pool has a fixed size, the type "small" and the image "linux" 1.0.
func pool(name string, size int32, zones ...string) v1alpha1.Pool {
	return v1alpha1.Pool{Name: name, Zones: zones, Minimum: size, Maximum: size, PoolSettings: v1alpha1.PoolSettings{
		MachineType: "small", MachineImage: v1alpha1.MachineImage{Name: "linux", Version: "1.0"},
	}}
}

// draftWorker is a Managed Worker with the pool "general": one machine in north-a. It has its namespace's
// name, so that furrow.dev/worker selects its Nodes in the shared target cluster.
func draftWorker(s *framework.Story, mutators ...func(*v1alpha1.Worker)) *v1alpha1.Worker {
	w := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Namespace},
		Spec: v1alpha1.WorkerSpec{
			Type: "sim", ClusterID: s.Namespace, Region: "north",
			KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret},
			Pools:               []v1alpha1.Pool{pool("general", 1, "north-a")},
		},
	}
	for _, mutate := range mutators {
		mutate(w)
	}
	return w
}

// newWorker creates a draftWorker.
func newWorker(s *framework.Story, mutators ...func(*v1alpha1.Worker)) *v1alpha1.Worker {
	w := draftWorker(s, mutators...)
	s.Create(w)
	return w
}

func withPools(pools ...v1alpha1.Pool) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools = pools }
}

// withImage sets the image version of the first pool.
func withImage(version string) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.Version = version }
}

// machines lists the namespace's Machines, terminating ones included.
func machines(s *framework.Story) []machinev1.Machine { return listOf(s, s.Machines) }

// machineUIDs returns the sorted UIDs of the namespace's Machines, terminating ones included.
func machineUIDs(s *framework.Story) (uids []k8stypes.UID) {
	for _, m := range machines(s) {
		uids = append(uids, m.UID)
	}
	slices.Sort(uids)
	return uids
}

// deploy runs an application on the Worker's Nodes and waits until it is Ready. With minAvailable above
// zero it also returns a PodDisruptionBudget of the same name.
func deploy(s *framework.Story, w *v1alpha1.Worker, name string, replicas, minAvailable int32) (*appsv1.Deployment, *policyv1.PodDisruptionBudget) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	app := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelWorker: w.Name},
			Containers:   []corev1.Container{{Name: "app", Image: "sandbox.invalid/app:v1"}},
		}},
	}}
	s.CreateInTarget(app)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), app)
		return app.Status.ReadyReplicas, err
	}).Should(Equal(replicas), "ready replicas of %s", name)
	if minAvailable == 0 {
		return app, nil
	}
	pdb := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
	s.CreateInTarget(pdb)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(name), pdb)
		return pdb.Status.CurrentHealthy, err
	}).Should(Equal(replicas), "healthy pods of the budget %s", name)
	return app, pdb
}

// holdNextBoot is for a story that counts machines while a group of one rolls. Furrow needs a pass to keep MCM from
// finishing that roll. If the new machine joins during that very pass, as no real one does, MCM makes one too many.
// So no VM boots until MCM has seen the surge counted as a second replica.
func holdNextBoot(s *framework.Story) {
	s.SetSim("bootTime", "1h")
	s.Go(func() {
		s.Eventually(s.MachineDeployments).Should(ContainElement(Satisfy(func(md machinev1.MachineDeployment) bool {
			return md.Spec.Replicas == 2 && md.Status.ObservedGeneration == md.Generation
		})))
		s.SetSim("bootTime", "")
	})
}
