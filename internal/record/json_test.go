package record_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// FuzzDecode checks that whatever is accepted can be stored and read again, and is then stable.
func FuzzDecode(f *testing.F) {
	f.Add(`{"pool":"general","zone":"a","padding":-2,"halt":{"revision":"abcde","blocker":{"reason":"CanaryFailed","since":null,"message":""}}}`)
	f.Add(`{"pool":"general","later":{"a":[1]},"moves":[{"machine":"m","to":"g","cause":"Roll","later":1}]}`)
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, stored string) {
		g := NewWithT(t)
		first, err := record.Decode(stored)
		if err != nil {
			g.Expect(first).To(BeZero())
			return
		}
		var once, twice metav1.ObjectMeta
		first.Store(&once)
		second, err := record.Decode(once.Annotations[v1alpha1.AnnotationProgress])
		g.Expect(err).NotTo(HaveOccurred())
		second.Store(&twice)
		g.Expect(twice).To(Equal(once))
	})
}
