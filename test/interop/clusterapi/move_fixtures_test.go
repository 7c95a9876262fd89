package clusterapi_test

import (
	"context"
	"os"
	"slices"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// moves has two management clusters, each with all managers and an MCM for each Worker. The suite's own sandbox is the
// source, and also holds the cloud and the Nodes.
var moves = framework.NewSuite("two management clusters", sandbox.Options{NoManager: true, NoGuard: true})

var destination *framework.Sandbox

func init() { moves.Setup = installBoth }

func installBoth(ctx context.Context, source *framework.Sandbox) error {
	executable, err := framework.Program("furrow-sandbox")
	Expect(err).NotTo(HaveOccurred())
	// It lies among the source's logs, so that a failure keeps its logs too.
	options := sandbox.Options{Dir: source.Path(sandbox.LogDir, "destination"), Executable: executable, NoManager: true, NoGuard: true}
	started, err := sandbox.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(started.Stop)
	destination = &framework.Sandbox{Sandbox: started}
	Expect(install(ctx, source)).To(Succeed())
	Expect(install(ctx, destination)).To(Succeed())
	// From here on only MCM's driver is given this path, as the way to its cloud.
	destination.Control.KubeconfigPath = source.Control.KubeconfigPath
	return nil
}

// moved returns the pool as the destination has it.
func (p *pool) moved() *pool {
	story := *p.Story
	story.Control = destination.Control.Client
	return &pool{cluster: &cluster{Story: &story, name: p.cluster.name}, name: p.name}
}

// moveCommand returns the environment and the arguments of `furrow move`. It finds clusterctl on the PATH.
func moveCommand(s *framework.Story, from, to string, flags ...string) (program string, env, args []string) {
	program, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	return program, environment(s.Sandbox), slices.Concat([]string{"move", "-n", s.Namespace, "--kubeconfig", from, "--to-kubeconfig", to}, flags)
}

// runMove runs `furrow move` to its end.
func runMove(s *framework.Story, flags ...string) (string, error) {
	program, env, args := moveCommand(s, s.Sandbox.Path(sandbox.Kubeconfig), destination.Path(sandbox.Kubeconfig), flags...)
	output, err := run(s.Ctx, env, nil, program, args...)
	s.Logf("furrow move %v:\n%s", flags, output)
	return string(output), err
}

func readFile(s *framework.Story, path string) string {
	content, err := os.ReadFile(path)
	s.Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// moveWatch holds a Cluster to the two promises of a move, at every change of a VM and of a pod of MCM.
type moveWatch struct {
	// stopped is set once the source's MCM must not start again, and over once VMs may come and go.
	stopped, over atomic.Bool
	// arrived is set once the destination has had a pod of MCM.
	arrived atomic.Bool
}

// watchMove needs a pool that has settled.
func (p *pool) watchMove() *moveWatch {
	w, old := &moveWatch{}, p.control()
	vms, err := p.vms()
	p.Expect(vms, err).NotTo(BeEmpty())
	follow(p.Story, &corev1.ConfigMapList{}, func(change watch.EventType, vm *corev1.ConfigMap) {
		if !w.over.Load() {
			p.Expect(vms).To(ContainElement(vm.Name), "the move has created a VM")
			p.Expect(change).NotTo(Equal(watch.Deleted), "the move has cost VM %s", vm.Name)
		}
	}, client.InNamespace(cloud.Namespace), client.MatchingLabels{cloud.ClusterLabel: p.cluster.name})

	isMCM := client.MatchingLabels{mcmpod.RoleLabel: mcmpod.RoleValue}
	follow(p.Story, &corev1.PodList{}, func(change watch.EventType, pod *corev1.Pod) {
		p.Expect(change == watch.Added && (w.stopped.Load() || w.arrived.Load())).To(BeFalse(), "the source has started MCM again, as pod %s", pod.Name)
	}, client.InNamespace(old.Namespace), isMCM)
	there := p.moved()
	follow(there.Story, &corev1.PodList{}, func(_ watch.EventType, pod *corev1.Pod) {
		var namespace corev1.Namespace
		p.Expect(there.Control.Get(p.Ctx, client.ObjectKey{Name: pod.Namespace}, &namespace)).To(Succeed())
		if namespace.Labels[infrav1.LabelCluster] == p.cluster.name {
			w.arrived.Store(true)
			p.Expect(old.MCMPods()).To(BeEmpty(), "both management clusters have a pod of MCM")
		}
	}, isMCM)
	return w
}

// watchPause fails the story if the source's Cluster is resumed.
func (p *pool) watchPause() {
	follow(p.Story, &clusterv1.ClusterList{}, func(_ watch.EventType, cluster *clusterv1.Cluster) {
		p.Expect(cluster.Spec.Paused).To(HaveValue(BeTrue()), "the source has resumed a Cluster that lacks objects")
	}, client.InNamespace(p.Namespace))
}
