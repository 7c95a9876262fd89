package autoscaler

import (
	"context"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/scene"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestAutoscaler(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "Autoscaler")
}

var _ = It("frees only the Worker's own Nodes that an ended autoscaler has left, and that are to stay", func(ctx context.Context) {
	env, err := testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	s, restart := scene.New(), time.Now()
	s.AddPool("web", 0, 5, 5, "a")
	left, inHand, marked, namesake, byPerson := s.Nodes[0], s.Nodes[1], s.Nodes[2], s.Nodes[3], s.Nodes[4]
	metav1.SetMetaDataAnnotation(&s.Machines[2].ObjectMeta, v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
	s.Machines = append(s.Machines[:3], s.Machines[4])
	for node, since := range map[*corev1.Node]time.Duration{left: -time.Minute, inHand: time.Second, marked: -time.Minute, namesake: -time.Minute} {
		node.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Value: strconv.FormatInt(restart.Add(since).Unix(), 10), Effect: corev1.TaintEffectNoSchedule}}
	}
	for _, node := range s.Nodes {
		node.Spec.Unschedulable = true
		Expect(env.Client.Create(ctx, node)).To(Succeed())
	}
	answers, err := s.Provider()
	Expect(err).NotTo(HaveOccurred())
	target := kubernetes.NewForConfigOrDie(env.Config)

	Expect(newSweeper(target, s.Worker.Name).sweep(ctx, restart, answers.Staying)).To(Succeed())
	Expect(target.CoreV1().Nodes().Get(ctx, left.Name, metav1.GetOptions{})).To(And(
		HaveField("Spec.Unschedulable", false), HaveField("Spec.Taints", Not(ContainElement(HaveField("Key", "ToBeDeletedByClusterAutoscaler"))))))
	for _, node := range []*corev1.Node{inHand, marked, namesake, byPerson} {
		Expect(target.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})).To(HaveField("ResourceVersion", node.ResourceVersion), node.Name)
	}
})

var _ = It("refuses to listen beyond loopback", func(ctx context.Context) {
	Expect((&options{address: ":8086"}).run(ctx)).To(MatchError(ContainSubstring("is not on loopback")))
})
