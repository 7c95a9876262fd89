package clusterapi_test

import (
	"sync/atomic"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("two-clusters", func(s *framework.Story) {
	shop, blog := newCluster(s, "shop"), newCluster(s, "blog")
	web, batch := shop.generate("", "web", 1), shop.generate("pool", "batch", 1)
	// This Cluster's infrastructure is not Furrow's.
	s.Create(&clusterv1.Cluster{ObjectMeta: blog.meta("blog"), Spec: clusterv1.ClusterSpec{
		ControlPlaneRef: clusterv1.ContractVersionedObjectReference{APIGroup: "controlplane.cluster.x-k8s.io", Kind: "HostedControlPlane", Name: "blog"},
	}})
	posts := &pool{cluster: blog, name: "blog-posts"}
	postsNodes := posts.watchNodes()
	blog.generate("pool", "posts", 1)
	webNodes, postsBefore := web.awaitRunning(1, oldVersion), posts.awaitRunning(1, oldVersion)
	batch.awaitRunning(1, oldVersion)
	shopControl, blogControl := shop.control(), blog.control()
	s.Expect(shopControl.Machines()).To(HaveLen(2))
	s.Expect(blogControl.Machines()).To(HaveLen(1))

	s.Logf("one pool rolls and is deleted, and the others do not notice")
	releaseWeb, releasePosts := web.mustStayReady(), posts.mustStayReady()
	batch.upgrade()
	batch.awaitRunning(1, newVersion)
	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.MachinePool{ObjectMeta: shop.meta(batch.name)})).To(Succeed())
	shop.awaitGone(&clusterv1.MachinePool{ObjectMeta: shop.meta(batch.name)})
	s.Expect(shop.vms()).To(Equal(webNodes))
	s.Expect(blog.vms()).To(Equal(postsBefore))

	s.Logf("one Cluster is deleted in the worst order, and the other does not notice")
	releaseWeb()
	for _, object := range []client.Object{
		&corev1.Secret{ObjectMeta: shop.meta("shop-cloud")}, &infrav1.FurrowCluster{ObjectMeta: shop.meta("shop")},
		&corev1.Secret{ObjectMeta: shop.meta("shop-kubeconfig")}, &clusterv1.Cluster{ObjectMeta: shop.meta("shop")},
	} {
		s.Expect(s.Control.Delete(s.Ctx, object)).To(Succeed())
	}
	shop.awaitGone(&clusterv1.Cluster{ObjectMeta: shop.meta("shop")}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shopControl.Namespace}})
	s.Expect(shop.vms()).To(BeEmpty())
	s.Expect(posts.awaitRunning(1, oldVersion)).To(Equal(postsBefore))

	s.Logf("a FurrowCluster goes with another provider's Cluster")
	releasePosts()
	s.Expect(s.Control.Delete(s.Ctx, &clusterv1.Cluster{ObjectMeta: blog.meta("blog")})).To(Succeed())
	blog.awaitGone(&infrav1.FurrowCluster{ObjectMeta: blog.meta("blog")}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: blogControl.Namespace}})
	s.Expect(blog.vms()).To(BeEmpty())
	s.Eventually(postsNodes.drained.Load).Should(BeEquivalentTo(1))
})

// mustStayReady fails the story if, before release is called, any version of the FurrowMachinePool is
// not Ready or lists other Nodes.
func (p *pool) mustStayReady() (release func()) {
	before, err := p.infra()
	p.Expect(err).NotTo(HaveOccurred())
	var released atomic.Bool
	follow(p.Story, &infrav1.FurrowMachinePoolList{}, func(_ watch.EventType, infra *infrav1.FurrowMachinePool) {
		if !released.Load() {
			p.Expect(infra.Status).To(And(haveCondition("Ready", "True", "Available"), haveCondition("RollingUpdate", "False", "NoRollingUpdate")))
			p.Expect(infra.Spec.ProviderIDList).To(Equal(before.Spec.ProviderIDList))
		}
	}, client.InNamespace(p.Namespace), client.MatchingFields{"metadata.name": p.name})
	return func() { released.Store(true) }
}
