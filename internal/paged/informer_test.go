package paged_test

import (
	"context"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/furrow-dev/furrow/internal/paged"
)

var _ = DescribeTable("An informer's source trims every object, and leaves none out",
	func(ctx SpecContext, expires bool, wantedPages []int) {
		const total = 600
		var pages []int
		server := &cache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if expires && options.Continue != "" {
				return nil, apierrors.NewResourceExpired("the continue token is too old")
			}
			from, _ := strconv.Atoi(options.Continue)
			page := &corev1.PodList{Items: make([]corev1.Pod, total-from)}
			// The watch cache, which answers for version 0, ignores the limit.
			if limit := int(options.Limit); limit > 0 && limit < len(page.Items) && options.ResourceVersion != "0" {
				page.Items, page.Continue = page.Items[:limit], strconv.Itoa(from+limit)
			}
			pages = append(pages, len(page.Items))
			return page, nil
		}}
		trimmed := 0
		source := cache.ToListerWatcherWithContext(paged.Source(server, 250, func(runtime.Object) { trimmed++ }))

		list, _, err := pager.New(source.ListWithContext).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		Expect(err).NotTo(HaveOccurred())
		Expect(meta.LenList(list)).To(Equal(total))
		Expect(pages).To(Equal(wantedPages))
		Expect(trimmed).To(BeNumerically(">=", total))
	},
	Entry("in pages", false, []int{250, 250, 100}),
	Entry("when the list expires between two pages", true, []int{250, 600}),
)
