package provider_test

import (
	"context"
	"math"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/provider"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/scene"
	"github.com/furrow-dev/furrow/internal/record"
)

func TestProvider(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "Provider")
}

type served struct{ *provider.Provider }

func serve(s *scene.Scene) served {
	p, err := s.Provider()
	Expect(err).NotTo(HaveOccurred())
	return served{p}
}

// requests lists what has been stored for the planner.
func (p served) requests(ctx context.Context) (found []string) {
	var (
		deployments machinev1.MachineDeploymentList
		machines    machinev1.MachineList
	)
	Expect(p.Control.List(ctx, &deployments)).To(Succeed())
	Expect(p.Control.List(ctx, &machines)).To(Succeed())
	for _, md := range deployments.Items {
		if size, asked := md.Annotations[v1alpha1.AnnotationSize]; asked {
			found = append(found, md.Name+": size "+size)
		}
	}
	for _, machine := range machines.Items {
		if metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRemove) {
			found = append(found, machine.Name+": remove")
		}
	}
	return found
}

func node(name string) *protocol.Node {
	return &protocol.Node{Name: name, ProviderId: "sim:///" + name}
}

type call func(context.Context, served) (*protocol.Nothing, error)

func increase(group string, by int32) call {
	return func(ctx context.Context, p served) (*protocol.Nothing, error) {
		return p.NodeGroupIncreaseSize(ctx, &protocol.Resize{Id: group, Delta: by})
	}
}

func decrease(group string, by int32) call {
	return func(ctx context.Context, p served) (*protocol.Nothing, error) {
		return p.NodeGroupDecreaseTargetSize(ctx, &protocol.Resize{Id: group, Delta: -by})
	}
}

func remove(group string, nodes ...*protocol.Node) call {
	return func(ctx context.Context, p served) (*protocol.Nothing, error) {
		return p.NodeGroupDeleteNodes(ctx, &protocol.Deletion{Id: group, Nodes: nodes})
	}
}

var web = &protocol.GroupID{Id: "web-a"}

var _ = DescribeTable("refuses, and changes nothing for", func(ctx context.Context, ask call, code codes.Code, cause string) {
	p := serve(scene.Shop())
	_, err := ask(ctx, p)
	Expect(err).To(And(WithTransform(status.Code, Equal(code)), MatchError(ContainSubstring(cause))))
	Expect(p.requests(ctx)).To(BeEmpty())
},
	Entry("an unknown group", increase("absent", 1), codes.NotFound, `no node group "absent"`),
	Entry("a size above the maximum", increase("web-a", 2), codes.OutOfRange, "maximum of pool web, which is 3"),
	Entry("a size that overflows", increase("web-a", math.MaxInt32), codes.OutOfRange, "maximum"),
	Entry("an increase of nothing", increase("web-a", 0), codes.InvalidArgument, "above 0"),
	Entry("a decrease that would take a node", decrease("web-a", 1), codes.FailedPrecondition, "would remove one of the 2 machines"),
	Entry("removals below the minimum", remove("web-a", node("web-a-0"), node("web-a-1")), codes.OutOfRange, "minimum of pool web, which is 1"),
	Entry("an unknown node after a known one", remove("web-a", node("web-a-0"), node("absent")), codes.NotFound, `"absent"`),
	Entry("a node of another group", remove("batch-a", node("web-a-0")), codes.NotFound, "is not in pool batch"),
	Entry("another Worker's node of the same name", remove("web-a", &protocol.Node{Name: "web-a-0", ProviderId: "sim:///other"}), codes.NotFound, "web-a-0"),
	Entry("a machine that has joined since it was listed", remove("web-a", &protocol.Node{ProviderId: "furrow:///web-a-0"}), codes.FailedPrecondition, "has joined"),
)

var _ = DescribeTable("takes the same request twice as one", func(ctx context.Context, ask call, request, group string, size int) {
	p := serve(scene.Shop())
	Expect(ask(ctx, p)).Error().To(Succeed())
	Expect(ask(ctx, p)).Error().To(Succeed())
	Expect(p.requests(ctx)).To(ConsistOf(request))
	Expect(p.NodeGroupTargetSize(ctx, &protocol.GroupID{Id: group})).To(HaveField("Size", BeEquivalentTo(size)))
},
	Entry("an increase", increase("batch-a", 1), "batch-a: size 1", "batch-a", 1),
	Entry("a removal", remove("web-a", node("web-a-0")), "web-a-0: remove", "web-a", 1),
)

var _ = Describe("the autoscaler's view", func() {
	var shop *scene.Scene
	BeforeEach(func() { shop = scene.Shop() })

	It("has no group for a node of someone else, and no error", func(ctx context.Context) {
		Expect(serve(shop).NodeGroupForNode(ctx, &protocol.NodeQuestion{Node: node("control-plane")})).To(HaveField("Group.Id", BeEmpty()))
	})

	It("leaves out a surge, which it may not remove", func(ctx context.Context) {
		shop.Deployments[0].Spec.Replicas = 1
		metav1.SetMetaDataAnnotation(&shop.Machines[0].ObjectMeta, v1alpha1.AnnotationNeeded, "true")
		p := serve(shop)
		Expect(p.NodeGroupNodes(ctx, web)).To(HaveField("Instances", ConsistOf(HaveField("Id", "sim:///web-a-1"))))
		_, err := remove("web-a", node("web-a-0"))(ctx, p)
		Expect(err).To(MatchError(ContainSubstring("Furrow needs machine web-a-0")))
	})

	It("shows a refused machine as out of resources only once its zone has nothing left", func(ctx context.Context) {
		shop.Deployments[0].Spec.Replicas = 3
		shop.AddMachine(shop.Sets[0], "refused").Status.LastOperation = machinev1.LastOperation{State: machinev1.MachineStateFailed, ErrorCode: "ResourceExhausted"}
		failed := HaveField("Instances", ContainElement(HaveField("Status.Failure", And(Not(BeNil()), HaveField("Class", BeEquivalentTo(1))))))
		Expect(serve(shop).NodeGroupNodes(ctx, web)).NotTo(failed)
		shop.Worker.Status.MachineDeployments = []v1alpha1.MachineDeploymentStatus{{Name: "web-a", AvoidedUntil: new(metav1.NewTime(scene.Now.Add(time.Minute)))}}
		Expect(serve(shop).NodeGroupNodes(ctx, web)).To(failed)
	})

	It("leaves out a pool whose nodes cannot be described, since that would stop every scale-up", func(ctx context.Context) {
		shop.Worker.Spec.Pools[1].MachineType = "never-seen"
		Expect(serve(shop).NodeGroups(ctx, nil)).To(HaveField("Groups", ConsistOf(HaveField("Id", "web-a"))))
	})

	It("counts a fallback's machines in their zone", func(ctx context.Context) {
		shop.Deployments[1].Spec.Replicas = 1
		fallback := record.Group{Key: record.Key{Pool: "web", Zone: "a", Fallback: "spare"}}
		fallback.Store(&shop.Deployments[1].ObjectMeta)
		Expect(serve(shop).NodeGroupTargetSize(ctx, web)).To(HaveField("Size", BeEquivalentTo(3)))
	})

	It("has no group for an evacuated zone, nor for its nodes", func(ctx context.Context) {
		shop.AddPool("wide", 2, 6, 1, "a", "b")
		shop.Worker.Spec.EvacuatedZones = []string{"b"}
		p := serve(shop)
		Expect(p.NodeGroups(ctx, nil)).To(HaveField("Groups", ConsistOf(
			HaveField("Id", "web-a"), HaveField("Id", "batch-a"), And(HaveField("Id", "wide-a"), HaveField("Most", BeEquivalentTo(6))))))
		Expect(p.NodeGroupForNode(ctx, &protocol.NodeQuestion{Node: node("wide-b-0")})).To(HaveField("Group.Id", BeEmpty()))
		_, err := increase("wide-b", 1)(ctx, p)
		Expect(err).To(MatchError(ContainSubstring(`no node group "wide-b"`)))
		_, err = remove("wide-a", node("wide-b-0"))(ctx, p)
		Expect(err).To(MatchError(ContainSubstring("is not in pool wide")))
		Expect(p.requests(ctx)).To(BeEmpty())
	})

	DescribeTable("leaves out a kept machine, which it neither removes nor uncordons", func(ctx context.Context, detached bool, refusal string) {
		metav1.SetMetaDataAnnotation(&shop.Machines[0].ObjectMeta, v1alpha1.AnnotationKept, scene.Now.Format(time.RFC3339))
		if detached {
			shop.Machines[0].OwnerReferences = nil
		}
		p := serve(shop)
		Expect(p.NodeGroupNodes(ctx, web)).To(HaveField("Instances", ConsistOf(HaveField("Id", "sim:///web-a-1"))))
		Expect(p.NodeGroupForNode(ctx, &protocol.NodeQuestion{Node: node("web-a-0")})).To(HaveField("Group.Id", BeEmpty()))
		_, err := remove("web-a", node("web-a-0"))(ctx, p)
		Expect(err).To(MatchError(ContainSubstring(refusal)))
		Expect(p.requests(ctx)).To(BeEmpty())
		Expect(p.Staying(ctx)).NotTo(HaveKey("web-a-0"))
	},
		Entry("while its set still has it", false, "kept for a look"),
		Entry("once it is detached", true, "is not in pool web"),
	)

	It("is empty while the Worker hibernates", func(ctx context.Context) {
		shop.Worker.Spec.Hibernated = true
		Expect(serve(shop).NodeGroups(ctx, nil)).To(HaveField("Groups", BeEmpty()))
	})
})
