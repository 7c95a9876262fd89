package autoscaler

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/provider"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/scene"
	"github.com/furrow-dev/furrow/internal/testenv"
)

// BenchmarkLoop makes every call of one loop over gRPC, with the server's real caches. Its CPU time includes the caller's.
func BenchmarkLoop(b *testing.B) {
	g, ctx, s := NewWithT(b), b.Context(), scene.New()
	log.SetLogger(logr.Discard())
	env, err := testenv.Start(testenv.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })
	for pool := range 100 {
		s.AddPool(fmt.Sprint("pool", pool), 0, 100, 5, strings.Split("abcdefghij", "")...)
	}
	g.Expect(store(ctx, env.Client, s)).To(Succeed())
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	g.Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
	o := options{worker: client.ObjectKeyFromObject(s.Worker), kubeconfig: kubeconfig, targetKubeconfig: kubeconfig}
	clusters, err := o.connect(ctx, ctx)
	g.Expect(err).NotTo(HaveOccurred())
	conn, err := scene.Serve(ctx, &provider.Provider{Worker: o.worker, Control: clusters.control, Nodes: clusters.nodes, Clock: clock.RealClock{}, OnLoop: func() {}})
	g.Expect(err).NotTo(HaveOccurred())
	ask := func(method string, question, answer proto.Message) {
		if err := conn.Invoke(ctx, "/"+protocol.Service+"/"+method, question, answer); err != nil {
			b.Fatal(err)
		}
	}

	requests, cpu := requestsSoFar(g), cpuSoFar(g)
	for b.Loop() {
		var groups protocol.Groups
		ask("Refresh", &protocol.Nothing{}, &protocol.Nothing{})
		ask("NodeGroups", &protocol.Nothing{}, &groups)
		g.Expect(groups.GetGroups()).To(HaveLen(1000))
		for _, group := range groups.GetGroups() {
			id := &protocol.GroupID{Id: group.GetId()}
			ask("NodeGroupTargetSize", id, &protocol.Size{})
			ask("NodeGroupNodes", id, &protocol.Instances{})
			ask("NodeGroupTemplateNodeInfo", id, &protocol.Template{})
			ask("NodeGroupGetOptions", &protocol.OptionsQuestion{Id: group.GetId()}, &protocol.OptionsAnswer{})
		}
		for _, node := range s.Nodes {
			var answer protocol.NodeAnswer
			if ask("NodeGroupForNode", &protocol.NodeQuestion{Node: &protocol.Node{Name: node.Name, ProviderId: node.Spec.ProviderID}}, &answer); answer.GetGroup().GetId() == "" {
				b.Fatalf("node %s has no group", node.Name)
			}
		}
	}
	b.ReportMetric((cpuSoFar(g)-cpu).Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(requestsSoFar(g)-requests, "requests")
	g.Expect(requests).To(BeNumerically(">", 0), "the counter sees requests")
}

// store creates a scene. The API server gives each object a new UID, which its children must name.
func store(ctx context.Context, c client.Client, s *scene.Scene) error {
	uids := map[string]types.UID{}
	for _, object := range s.Objects()[:1+len(s.Deployments)+len(s.Sets)] {
		if err := createChild(ctx, c, object, s, uids); err != nil {
			return err
		}
		uids[object.GetName()] = object.GetUID()
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range s.Machines {
		group.Go(func() error { return createChild(ctx, c, s.Machines[i], s, uids) })
		group.Go(func() error { return c.Create(ctx, s.Nodes[i].DeepCopy()) })
	}
	return group.Wait()
}

func createChild(ctx context.Context, c client.Client, object client.Object, s *scene.Scene, uids map[string]types.UID) error {
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		owners[0].UID = uids[owners[0].Name]
	} else if annotations := object.GetAnnotations(); annotations != nil {
		annotations[v1alpha1.AnnotationOwnerUID] = string(s.Worker.UID)
	}
	return c.Create(ctx, object)
}

func requestsSoFar(g Gomega) (count float64) {
	families, err := metrics.Registry.Gather()
	g.Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "rest_client_requests_total" {
				count += metric.GetCounter().GetValue()
			}
		}
	}
	return count
}

func cpuSoFar(g Gomega) time.Duration {
	var usage syscall.Rusage
	g.Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &usage)).To(Succeed())
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
