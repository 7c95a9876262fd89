package testenv_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestEnv(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Test environment")
}

var _ = It("says what to do without KUBEBUILDER_ASSETS", func() {
	GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
	Expect(testenv.Start(testenv.Options{})).Error().To(MatchError(ContainSubstring("run the tests through make")))
})

var _ = It("streams a list of Workers, as a default cluster does", func(ctx SpecContext) {
	env, err := testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	stream, err := env.Client.Watch(ctx, &v1alpha1.WorkerList{}, &client.ListOptions{Raw: &metav1.ListOptions{
		SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, AllowWatchBookmarks: true,
	}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(stream.Stop)
	Eventually(stream.ResultChan(), "1m").Should(Receive(HaveField("Object.ObjectMeta.Annotations", HaveKey(metav1.InitialEventsAnnotationKey))))
})
