package worker_test

import (
	"context"
	"errors"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/furrow-dev/furrow/controllers/internal/worker"
)

var _ = Describe("The cache", func() {
	It("keeps once what the Machines of a set have in common, and each one's differences", func() {
		store := worker.Cache(labels.Everything()).DefaultTransform
		cached := func(tier, priority string) *machinev1.Machine {
			machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{
				Annotations:     map[string]string{"priority": priority},
				OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}},
			}}
			machine.Spec.NodeTemplateSpec.Labels = map[string]string{"tier": tier}
			Expect(store(machine.DeepCopy())).To(Equal(machine))
			Expect(store(machine)).To(BeIdenticalTo(machine))
			return machine
		}
		first, marked, relabelled := cached("web", "3"), cached("web", "1"), cached("db", "1")
		first.Spec.NodeTemplateSpec.Labels["shared"], marked.Annotations["shared"] = "yes", "yes"
		Expect(marked.Spec.NodeTemplateSpec.Labels).To(HaveKey("shared"))
		Expect(relabelled.Annotations).To(HaveKey("shared"))
		Expect(first.Annotations).To(Equal(map[string]string{"priority": "3"}))
		Expect(relabelled.Spec.NodeTemplateSpec.Labels).To(Equal(map[string]string{"tier": "db"}))
	})

	DescribeTable("fills in pages, each trimmed as it comes, and ends up whole", func(ctx context.Context, expires bool) {
		const total = 1200
		var pages []*machinev1.MachineList
		source := &toolscache.ListWatch{
			WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
				if options.SendInitialEvents != nil {
					return nil, errors.New("this server streams no lists")
				}
				return watch.NewFake(), nil
			},
			ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
				defer GinkgoRecover()
				if len(pages) > 0 {
					Expect(pages[0].Items).To(HaveEach(HaveField("Status.LastKnownState", "")))
				}
				if expires && options.Continue != "" {
					return nil, apierrors.NewResourceExpired("compacted")
				}
				first, _ := strconv.Atoi(options.Continue)
				page, end := &machinev1.MachineList{}, total
				// Like the API server, it ignores the limit at version 0.
				if next := first + int(options.Limit); options.ResourceVersion != "0" && next > first && next < total {
					page.Continue, end = strconv.Itoa(next), next
				}
				for i := first; i < end; i++ {
					page.Items = append(page.Items, machinev1.Machine{
						ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}, Status: machinev1.MachineStatus{LastKnownState: "unread"},
					})
				}
				pages = append(pages, page)
				return page, nil
			},
		}
		informer := worker.Cache(labels.Everything()).NewInformer(source, &machinev1.Machine{}, 0, toolscache.Indexers{})
		go informer.RunWithContext(ctx)
		Eventually(informer.HasSynced).Should(BeTrue())
		Expect(informer.GetStore().ListKeys()).To(HaveLen(total))
		Expect(pages[0].Items).To(HaveLen(500))
	}, Entry("as a rule", false), Entry("when a later page has expired", true))
})
