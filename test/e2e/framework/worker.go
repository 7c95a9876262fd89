package framework

import (
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Edit changes the stored Worker, and leaves the result in w.
func (s *Story) Edit(w *v1alpha1.Worker, change func(*v1alpha1.Worker)) {
	s.Expect(retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: retry.DefaultRetry.Duration}, func() error {
		*w = *s.Stored(w)
		change(w)
		return s.Control.Update(s.Ctx, w)
	})).To(gomega.Succeed())
}

// Stored reads the Worker afresh.
func (s *Story) Stored(w *v1alpha1.Worker) *v1alpha1.Worker {
	stored, err := s.Current(w)()
	s.Expect(err).NotTo(gomega.HaveOccurred())
	return stored
}

// Current is Stored for Eventually: s.Eventually(s.Current(w)).Should(HaveBlocker(...)).
func (s *Story) Current(w *v1alpha1.Worker) func() (*v1alpha1.Worker, error) {
	key := client.ObjectKeyFromObject(w)
	return func() (*v1alpha1.Worker, error) {
		stored := &v1alpha1.Worker{}
		return stored, s.Control.Get(s.Ctx, key, stored)
	}
}

// Await returns the first state of the Worker that matches.
func (s *Story) Await(w *v1alpha1.Worker, matcher types.GomegaMatcher) (seen *v1alpha1.Worker) {
	s.Eventually(func() (_ *v1alpha1.Worker, err error) {
		seen, err = s.Current(w)()
		return seen, err
	}).Should(matcher)
	return seen
}

// AwaitReady waits until the current generation is Ready.
func (s *Story) AwaitReady(w *v1alpha1.Worker) *v1alpha1.Worker {
	ready := s.Await(w, HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))
	s.Logf("generation %d of %s is Ready", ready.Generation, ready.Name)
	return ready
}

// WatchWorker hands over every state that the namespace's Worker takes from now on.
func (s *Story) WatchWorker(check func(*v1alpha1.Worker)) (stop func()) {
	var list v1alpha1.WorkerList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(gomega.Succeed())
	return Follow(s, &list, func(_ watch.EventType, w *v1alpha1.Worker) { check(w) }, func() {})
}
