package shard_test

import (
	"context"
	"fmt"
	"slices"
	"sync"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/shard"
	"github.com/furrow-dev/furrow/controllers/internal/worker"
)

func newNamespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Expect(env.Client.Create(ctx, namespace)).To(Succeed())
	return namespace.Name
}

func newWorker(namespace, shard string) *v1alpha1.Worker {
	w := &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop", Labels: map[string]string{"shard": shard}},
		Spec:       v1alpha1.WorkerSpec{Type: "sim", ClusterID: "shop", Region: "north", KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: "target"}},
	}
	Expect(env.Client.Create(ctx, w)).To(Succeed())
	return w
}

func newMachine(namespace, name string) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"in": namespace}}}
	Expect(env.Client.Create(ctx, machine)).To(Succeed())
	return machine
}

func label(object client.Object, key, value string) {
	Expect(env.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, key, value)))).To(Succeed())
}

func secretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

var _ = DescribeTableSubtree("A shard's cache", func(streams bool) {
	var (
		own, foreign string
		other        *v1alpha1.Worker
		way          *line
		narrow       cache.Cache
	)
	informerOf := func(kind client.Object) toolscache.SharedIndexInformer {
		informer, err := narrow.GetInformer(ctx, kind)
		Expect(err).NotTo(HaveOccurred())
		return informer.(toolscache.SharedIndexInformer)
	}
	// stored names what is in memory, whatever a read would answer.
	stored := func(kind client.Object, namespace string) func() []string {
		return func() (names []string) {
			objects, err := informerOf(kind).GetIndexer().ByIndex(toolscache.NamespaceIndex, namespace)
			Expect(err).NotTo(HaveOccurred())
			for _, object := range objects {
				names = append(names, object.(client.Object).GetName())
			}
			return names
		}
	}
	machinesIn := func(namespace string) (names []string) {
		var list machinev1.MachineList
		Expect(narrow.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)).To(Succeed())
		for _, machine := range list.Items {
			names = append(names, machine.Name)
		}
		return names
	}
	readsOf := func(namespace string) func() int64 {
		return func() int64 {
			before := way.reads.Load()
			machinesIn(namespace)
			return way.reads.Load() - before
		}
	}

	BeforeEach(func() {
		featurestesting.SetFeatureDuringTest(GinkgoTB(), features.WatchListClient, streams)
		own, foreign, way = newNamespace(), newNamespace(), &line{}
		newWorker(own, own)
		other = newWorker(foreign, "other")
		for _, namespace := range []string{own, foreign} {
			newMachine(namespace, "first")
			Expect(env.Client.Create(ctx, &machinev1.MachineClass{
				ObjectMeta:   metav1.ObjectMeta{Namespace: namespace, Name: "class", Annotations: map[string]string{v1alpha1.AnnotationOwnerTag: "tag"}},
				ProviderSpec: runtime.RawExtension{Raw: []byte(`{}`)}, Provider: "sim",
			})).To(Succeed())
		}
		config := rest.CopyConfig(env.Config)
		config.Wrap(way.wrap)
		selector := labels.SelectorFromSet(labels.Set{"shard": own})
		options := worker.Cache(selector)
		options.Scheme = env.Scheme
		var err error
		narrow, err = shard.Cache(selector)(config, options)
		Expect(err).NotTo(HaveOccurred())
		running, stop := context.WithCancel(ctx)
		ended := make(chan error)
		go func() { ended <- narrow.Start(running) }()
		DeferCleanup(func() error {
			stop()
			return <-ended
		})
		Expect(narrow.WaitForCacheSync(ctx)).To(BeTrue())
		Eventually(stored(&machinev1.Machine{}, foreign)).Should(BeEmpty())
	})

	It("holds the Machines of its own Workers and of namespaces without one, and asks the API server for the others", func() {
		vacant := newNamespace()
		for _, namespace := range []string{foreign, vacant, own} {
			newMachine(namespace, "second")
		}
		Eventually(stored(&machinev1.Machine{}, own)).Should(ConsistOf("first", "second"))
		Expect(stored(&machinev1.Machine{}, vacant)()).To(ConsistOf("second"))
		Expect(stored(&machinev1.Machine{}, foreign)()).To(BeEmpty())
		Eventually(readsOf(own)).Should(BeZero())

		Expect(machinesIn(foreign)).To(ConsistOf("first", "second"))
		Expect(narrow.Get(ctx, client.ObjectKey{Namespace: foreign, Name: "first"}, &machinev1.Machine{})).To(Succeed())
		var anywhere machinev1.MachineList
		Expect(narrow.List(ctx, &anywhere, client.MatchingLabels{"in": foreign})).To(Succeed())
		Expect(anywhere.Items).To(HaveLen(2))
		Expect(narrow.Get(ctx, client.ObjectKeyFromObject(other), &v1alpha1.Worker{})).To(MatchError(ContainSubstring("not found")))
	})

	It("keeps the tags of every class, and of the Secrets all but the copies", func() {
		var classes machinev1.MachineClassList
		Expect(narrow.List(ctx, &classes)).To(Succeed())
		Expect(classes.Items).To(ContainElements(
			And(HaveField("Namespace", own), HaveField("Provider", "sim")),
			And(HaveField("Namespace", foreign), HaveField("Provider", ""), HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationOwnerTag, "tag"))),
		))
		for name, isCopy := range map[string]string{"copy": "true", "source": "false"} {
			Expect(env.Client.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: foreign, Name: name, Labels: map[string]string{v1alpha1.LabelCopy: isCopy}},
			})).To(Succeed())
		}
		Eventually(stored(secretMetadata(), foreign)).Should(ConsistOf("source"))

		label(other, "shard", own)
		Eventually(stored(secretMetadata(), foreign)).Should(ConsistOf("source", "copy"))
		Eventually(readsOf(foreign)).Should(BeZero())
		var class machinev1.MachineClass
		Expect(narrow.Get(ctx, client.ObjectKey{Namespace: foreign, Name: "class"}, &class)).To(Succeed())
		Expect(class.Provider).To(Equal("sim"))
	})

	It("follows a Worker into the shard and out of it, and takes in what a deleted one leaves", func() {
		label(other, "shard", own)
		Eventually(readsOf(foreign)).Should(BeZero())
		Expect(stored(&machinev1.Machine{}, foreign)()).To(ConsistOf("first"))
		newMachine(foreign, "second")
		Eventually(stored(&machinev1.Machine{}, foreign)).Should(ConsistOf("first", "second"))

		label(other, "shard", "other")
		Eventually(stored(&machinev1.Machine{}, foreign)).Should(BeEmpty())

		Expect(env.Client.Delete(ctx, other)).To(Succeed())
		Eventually(stored(&machinev1.Machine{}, foreign)).Should(ConsistOf("first", "second"))
	})

	// Cluster API deletes the Node of a machine that its provider does not list.
	It("never shows a reader a part of a namespace that is changing sides", func() {
		for i := range 30 {
			newMachine(foreign, fmt.Sprint("more-", i))
		}
		var flips sync.WaitGroup
		flipping, done := context.WithCancel(ctx)
		defer flips.Wait()
		flips.Go(func() {
			defer GinkgoRecover()
			defer done()
			for range 10 {
				label(other, "shard", own)
				Eventually(stored(&machinev1.Machine{}, foreign)).Should(HaveLen(31))
				label(other, "shard", "other")
				Eventually(stored(&machinev1.Machine{}, foreign)).Should(BeEmpty())
			}
		})
		for flipping.Err() == nil {
			Expect(machinesIn(foreign)).To(HaveLen(31))
		}
	})

	It("tries again when a namespace cannot be listed", func() {
		way.refusals.Store(1)
		label(other, "shard", own)
		Eventually(readsOf(foreign)).Should(BeZero())
		Expect(way.refusals.Load()).To(BeNumerically("<", 0))
		Expect(machinesIn(foreign)).To(ConsistOf("first"))
	})

	Context("with a watch that trails the list of a namespace", func() {
		var release func()
		BeforeEach(func() {
			way.held.Lock()
			release = sync.OnceFunc(way.held.Unlock)
			DeferCleanup(release)
			newMachine(own, "meanwhile")
			changing := newMachine(foreign, "changing")
			label(changing, "step", "1")
			label(changing, "step", "2")
			label(other, "shard", own)
			Eventually(readsOf(foreign)).Should(BeZero())
		})

		It("does not go back in time", func() {
			var mu sync.Mutex
			var seen []string
			note := func(object any) {
				mu.Lock()
				defer mu.Unlock()
				if machine := object.(*machinev1.Machine); machine.Namespace == foreign && machine.Name != "first" {
					seen = append(seen, machine.Name+machine.Labels["step"])
				}
			}
			Expect(informerOf(&machinev1.Machine{}).AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc: note, UpdateFunc: func(_, object any) { note(object) },
			})).Error().NotTo(HaveOccurred())
			release()
			newMachine(foreign, "last")
			Eventually(func() []string {
				mu.Lock()
				defer mu.Unlock()
				return slices.Clone(seen)
			}).Should(ContainElement("last"))
			Expect(seen).To(Equal([]string{"changing2", "last"}))
		})

		It("misses no event of another namespace if the watch then breaks", func() {
			label(other, "shard", "other")
			Eventually(stored(&machinev1.Machine{}, foreign)).Should(BeEmpty())
			way.cuts.Add(1)
			release()
			newMachine(own, "last")
			Eventually(stored(&machinev1.Machine{}, own)).Should(ContainElement("last"))
			Expect(machinesIn(own)).To(ConsistOf("first", "meanwhile", "last"))
		})
	})
},
	Entry("that is filled by a stream", true),
	Entry("that is filled by a list", false),
)
