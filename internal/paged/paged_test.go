package paged_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestPaged(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Paged lists")
}

var _ = Describe("a list of 1,001 objects", Ordered, func() {
	var (
		env   *testenv.Env
		names []string
	)
	BeforeAll(func(ctx context.Context) {
		var err error
		env, err = testenv.Start(testenv.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		for i := range 1001 {
			names = append(names, fmt.Sprintf("secret-%04d", i))
			Expect(env.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: names[i]}})).To(Succeed())
		}
	})

	DescribeTable("is read", func(ctx context.Context, list client.ObjectList, limit client.Limit, wantPages []int, wantItems int) {
		var pages []int
		counting := interceptor.NewClient(env.Client, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, page client.ObjectList, options ...client.ListOption) error {
				defer func() { pages = append(pages, meta.LenList(page)) }()
				return c.List(ctx, page, options...)
			},
		})
		Expect(paged.Reader(counting).List(ctx, list, client.InNamespace("default"), limit)).To(Succeed())
		Expect(pages).To(Equal(wantPages))
		var found []string
		Expect(meta.EachListItem(list, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			found = append(found, object.GetName())
			return err
		})).To(Succeed())
		Expect(found).To(Equal(names[:wantItems]))
		whole := list.GetContinue() == ""
		Expect(whole).To(Equal(wantItems == len(names)))
	},
		Entry("whole, in pages", &corev1.SecretList{}, client.Limit(0), []int{500, 500, 1}, 1001),
		Entry("as metadata", &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}, client.Limit(0), []int{500, 500, 1}, 1001),
		Entry("only up to the caller's own limit", &corev1.SecretList{}, client.Limit(2), []int{2}, 2),
	)
})
