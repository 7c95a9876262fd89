package gardener

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/internal/gardener/sample"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = It("leaves another type's Worker alone while the cache shows its predecessor of the same name", func() {
	s := newSeed()
	predecessor := s.worker()
	Expect(env.Client.Delete(s.ctx, predecessor)).To(Succeed())
	successor := sample.Worker(s.key.Namespace)
	successor.Spec.Type = "metal"
	s.create(successor)
	s.ask(constants.GardenerOperationReconcile)
	asked := s.worker()

	stale := interceptor.NewClient(env.Client, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			if worker, ok := into.(*extensionsv1alpha1.Worker); ok {
				predecessor.DeepCopyInto(worker)
				return nil
			}
			return c.Get(ctx, key, into)
		},
	})
	r := &reconciler{client: stale, uncached: env.Client, extensions: env.Client, clock: s.clock, backends: map[string]translate.Backend{sim.Provider: sim.Backend{}}}
	Expect(r.Reconcile(s.ctx, reconcile.Request{NamespacedName: s.key})).To(BeZero())
	Expect(s.worker().ResourceVersion).To(Equal(asked.ResourceVersion))
})
