package fleet_test

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// site is one Worker of a story, with its namespace.
type site struct {
	*framework.Story
	worker *v1alpha1.Worker
}

func waitFor(parts ...string) OmegaMatcher {
	return framework.HaveBlocker("general", v1alpha1.BlockerWaitingForSequence, parts...)
}

var _ = suite.Story("six in three stages", func(s *framework.Story) {
	const soak = 30 * time.Second
	sequence := newSequence("six", "dev", "staging", "production")
	sequence.Spec.Stages[0].Soak, sequence.Spec.Stages[2].MaxConcurrent = v1alpha1.NewDuration(soak), new(intstr.FromInt32(1))
	s.Create(sequence)
	var sites []site
	for i := range 6 {
		own := s.NewNamespace(fmt.Sprint(i))
		label := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "six.%s"}}}`, stageLabel, sequence.Spec.Stages[i/2].Name)
		s.Expect(s.Control.Patch(s.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: own.Namespace}}, client.RawPatch(types.MergePatchType, label))).To(Succeed())
		own.SetSim("neverJoin", "bad")
		w := managedWorker(own, "north-a")
		w.Spec.RolloutSequence = "six"
		own.Create(w)
		sites = append(sites, site{own, w})
	}
	// The last stage hears of an image first, so that only the sequence can be what holds it.
	giveAll := func(change func(*v1alpha1.Worker)) {
		for i := range sites {
			sites[5-i].Edit(sites[5-i].worker, change)
		}
	}
	for _, site := range sites {
		site.AwaitReady(site.worker)
	}
	rolls := watchRolls(s.Ctx, s, s.Control, s.Go)

	s.Logf("a bad image stops in the first stage")
	giveAll(withImage("bad"))
	first := sites[0]
	first.Await(first.worker, framework.HaveBlocker("general", v1alpha1.BlockerNodeNotJoined))
	first.Edit(first.worker, func(w *v1alpha1.Worker) { w.Spec.Pools[0].ProgressDeadline = new(v1alpha1.Duration("1s")) })
	for _, site := range sites[2:] {
		site.Await(site.worker, waitFor("closed for image linux bad", first.Namespace, "stage dev"))
		s.Expect(vmsOf(site.Story, "bad")).To(BeEmpty())
	}

	s.Logf("a good one goes through the stages in order")
	given := time.Now()
	giveAll(func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].MachineImage.Version, w.Spec.Pools[0].ProgressDeadline = "2.0", nil
	})
	furrow(s, "wait", "sequence/six")
	var spans []span
	for _, site := range sites {
		s.Expect(vmsOf(site.Story, "2.0")).To(HaveLen(1))
		s.Expect(vmsOf(site.Story, "1.0")).To(BeEmpty())
		s.Eventually(func() span { return rolls.of(site.Namespace) }).Should(HaveField("Over()", true))
		spans = append(spans, rolls.of(site.Namespace))
	}
	for later := 2; later < 6; later++ {
		for _, earlier := range spans[:later-later%2] {
			s.Expect(spans[later].began).To(BeNumerically(">", earlier.ended), "Worker %d began before an earlier stage had ended", later)
		}
	}
	// The first stage cannot have run the image before it was given, and a Machine's time has lost its fraction of a second.
	s.Expect([]time.Time{spans[2].firstCreated, spans[3].firstCreated}).To(HaveEach(BeTemporally(">=", given.Add(soak).Truncate(time.Second))))
	s.Expect(mostAtOnce(spans[4:])).To(Equal(1))
})
