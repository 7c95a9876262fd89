package stories_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// cable leads to the target's API server, and can be cut for one Worker while other stories go on.
type cable struct {
	mu   sync.Mutex
	cut  bool
	open []net.Conn
}

func (c *cable) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = cut
	for _, connection := range c.open {
		_ = connection.Close()
	}
	c.open = nil
}

func (c *cable) carry(near net.Conn, server string) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	c.mu.Lock()
	cut := c.cut
	c.open = append(c.open, near)
	c.mu.Unlock()
	if !cut {
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}

// layCable puts a cable into the story's kubeconfig.
func layCable(s *framework.Story) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.Load(s.Sandbox.NodeKubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server := strings.TrimPrefix(cluster.Server, "https://")
	cluster.Server = "https://" + listener.Addr().String()
	kubeconfig, err := clientcmd.Write(*config)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.Control.Update(s.Ctx, &corev1.Secret{
		ObjectMeta: objectIn(s, sandbox.KubeconfigSecret), Data: map[string][]byte{sandbox.KubeconfigKey: kubeconfig},
	})).To(Succeed())

	// The cable stays until the suite ends, since the Worker is deleted through it after the story.
	c := &cable{}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, server)
		}
	}()
	return c
}

var _ = suite.Story("target-outage", func(s *framework.Story) {
	cable := layCable(s)
	w := newWorker(s)
	s.AwaitReady(w)
	awaitIdleMCM(s)
	unreachable := framework.HaveBlocker("general", v1alpha1.BlockerTargetUnreachable)
	cable.setCut(true)
	s.Await(w, unreachable)
	cable.setCut(false)
	s.Await(w, Not(unreachable))

	s.SetSim("bootTime", "20s")
	s.Edit(w, withImage("2.0"))
	s.Eventually(s.VMs).Should(HaveLen(2))
	cable.setCut(true)
	s.Await(w, unreachable)
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.ProgressDeadline = v1alpha1.NewDuration(10 * time.Second) }))
	rolling := And(framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonRolling), unreachable)
	s.Await(w, rolling)
	s.Consistently(s.Current(w), 20*time.Second).Should(rolling)
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.ProgressDeadline = nil }))
	cable.setCut(false)
	s.AwaitReady(w)
})
