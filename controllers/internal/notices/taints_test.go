package notices_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const handler = "aws-node-termination-handler/"

// withTarget returns a fixture that has a kubeconfig, and no queue.
func withTarget(ctx context.Context, edits ...func(*fixture)) *fixture {
	f := newFixture()
	f.worker.Spec.KubeconfigSecretRef = &v1alpha1.KubeconfigReference{Name: "kubeconfig"}
	f.worker.Spec.ProviderConfig.Raw = []byte(`{"subnets": {"eu-west-1a": "subnet-1"}, "securityGroupIDs": ["sg-1"], "iamInstanceProfile": {"name": "nodes"}}`)
	for _, edit := range edits {
		edit(f)
	}
	f.create(ctx)
	return f
}

func (f *fixture) addNode(ctx context.Context, m machine, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.nodeName(), Labels: map[string]string{v1alpha1.LabelWorker: f.name}},
		Spec:       corev1.NodeSpec{Taints: taints},
	}
	Expect(env.Client.Create(ctx, node)).To(Succeed())
	return node
}

func taint(key string) corev1.Taint {
	return corev1.Taint{Key: key, Value: "event-1", Effect: corev1.TaintEffectNoSchedule}
}

func (f *fixture) setTaints(ctx context.Context, node *corev1.Node, first, second string) {
	f.patch(ctx, node, fmt.Sprintf(`{"spec": {"taints": [{"key": %q, "effect": "NoSchedule"}, {"key": %q, "effect": "NoSchedule"}]}}`, first, second))
}

var _ = Describe("A taint on a Node", func() {
	It("is recorded by its meaning, and its time then stays", func(ctx SpecContext) {
		f := withTarget(ctx)
		warned, preempted, plain := f.addMachine(ctx), f.addMachine(ctx), f.addMachine(ctx)
		f.addNode(ctx, plain, taint("example.com/other"))
		added := time.Now().Add(-10 * time.Second)
		f.addNode(ctx, preempted, corev1.Taint{Key: "example.com/preempted", Effect: corev1.TaintEffectNoExecute, TimeAdded: &metav1.Time{Time: added}})
		Eventually(ctx, preempted.notices).Should(Equal(map[string]string{interruption: stamp(added.Add(30 * time.Second))}))

		node, before := f.addNode(ctx, warned), time.Now().Truncate(time.Second)
		f.setTaints(ctx, node, handler+"spot-itn", handler+"rebalance-recommendation")
		Eventually(ctx, warned.notices).Should(HaveLen(2))
		recorded, err := warned.notices(ctx)
		Expect(err).NotTo(HaveOccurred())
		for key, warning := range map[string]time.Duration{interruption: 2 * time.Minute, rebalance: 0} {
			Expect(time.Parse(time.RFC3339, recorded[key])).To(And(BeTemporally(">=", before.Add(warning)), BeTemporally("<=", time.Now().Add(warning))))
		}

		By("seeing a taint again, later")
		f.patch(ctx, warned.Machine, `{"metadata": {"annotations": {"`+rebalance+`": "`+stamp(added)+`"}}}`)
		f.setTaints(ctx, node, handler+"rebalance-recommendation", handler+"scheduled-maintenance")
		Eventually(ctx, warned.notices).Should(HaveKey(maintenance))
		Expect(warned.notices(ctx)).To(And(HaveKeyWithValue(rebalance, stamp(added)), HaveKeyWithValue(interruption, recorded[interruption])))
		Expect(plain.notices(ctx)).To(BeEmpty())
		Expect(f.health(ctx)).To(BeEmpty())
	})

	It("waits for its Machine to learn the Node's name, and skips a Machine of somebody else", func(ctx SpecContext) {
		f := withTarget(ctx)
		late := f.addMachine(ctx, func(m *machinev1.Machine) { delete(m.Labels, "node") })
		other := f.addMachine(ctx, func(m *machinev1.Machine) { m.Labels["name"] = "by-hand" })
		witness := f.addMachine(ctx)
		for _, m := range []machine{late, other, witness} {
			f.addNode(ctx, m, taint(handler+"spot-itn"))
		}
		Eventually(ctx, witness.notices).Should(HaveKey(interruption))
		f.patch(ctx, late.Machine, `{"metadata": {"labels": {"node": "`+late.nodeName()+`"}}}`)
		Eventually(ctx, late.notices).Should(HaveKey(interruption))
		Expect(other.notices(ctx)).To(BeEmpty())
	})

	It("counts only once the Worker uses Spot, and not while it is suspended", func(ctx SpecContext) {
		f := withTarget(ctx, func(f *fixture) { f.worker.Spec.Pools[0].CapacityType = v1alpha1.CapacityOnDemand })
		m := f.addMachine(ctx)
		f.addNode(ctx, m, taint(handler+"spot-itn"))
		Consistently(ctx, m.notices).Should(BeEmpty())

		f.patch(ctx, f.worker, `{"spec": {"suspend": true, "pools": [{"name": "spot", "zones": ["eu-west-1a"], "minimum": 0, "maximum": 9,
			"machineType": "m7i.large", "machineImage": {"id": "ami-1"}, "userDataSecretRef": {"name": "user-data"}, "fallbacks": [{"capacityType": "Spot"}]}]}}`)
		Consistently(ctx, m.notices).Should(BeEmpty())
		f.patch(ctx, f.worker, `{"spec": {"suspend": false}}`)
		Eventually(ctx, m.notices).Should(HaveKey(interruption))
	})

	It("arrives while the clusters of more Workers than the controller has threads do not answer", func(ctx SpecContext) {
		var hanging atomic.Int32
		release := make(chan struct{})
		silent := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/api/v1/nodes" {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": "silent"}}`)
				return
			}
			hanging.Add(1)
			<-release
		}))
		DeferCleanup(silent.Close)
		DeferCleanup(func() { close(release) })
		config, err := clientcmd.Load(env.KubeConfig)
		Expect(err).NotTo(HaveOccurred())
		for _, cluster := range config.Clusters {
			cluster.Server = silent.URL
			cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: silent.Certificate().Raw})
		}
		kubeconfig, err := clientcmd.Write(*config)
		Expect(err).NotTo(HaveOccurred())
		for range 5 {
			withTarget(ctx, func(f *fixture) { f.kubeconfig = kubeconfig })
		}
		Eventually(ctx, hanging.Load).Should(BeNumerically(">=", 5))

		f := withTarget(ctx)
		m := f.addMachine(ctx)
		f.addNode(ctx, m, taint(handler+"asg-lifecycle-termination"))
		Eventually(ctx, m.notices).Should(HaveKey(interruption))
	})
})
