package install_test

import (
	"context"
	"sync"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const newImage = `[{"op": "replace", "path": "/spec/pools/0/machineImage/version", "value": "2.0"}]`

// sample is the sample Worker with one machine in each of the zones.
func sample(g Gomega, namespace string, zones int) *v1alpha1.Worker {
	worker := &v1alpha1.Worker{}
	g.Expect(yaml.Unmarshal(config.Sample(), worker)).To(Succeed())
	worker.Namespace, worker.Spec.ClusterID = namespace, namespace
	pool := &worker.Spec.Pools[0]
	pool.Zones, pool.Minimum = pool.Zones[:zones], int32(zones)
	return worker
}

// create waits, since the API server takes a moment to learn of a new CRD and of the webhook's CA.
func (i *installation) create(worker *v1alpha1.Worker) {
	i.Eventually(func() error { return i.box.Control.Client.Create(i.ctx, worker) }).WithContext(i.ctx).Should(Succeed())
}

func (i *installation) awaitReady(worker *v1alpha1.Worker) {
	i.Eventually(func(g Gomega) {
		var current v1alpha1.Worker
		g.Expect(i.box.Control.Client.Get(i.ctx, client.ObjectKeyFromObject(worker), &current)).To(Succeed())
		g.Expect(meta.FindStatusCondition(current.Status.Conditions, "Ready")).To(HaveValue(And(
			HaveField("Status", BeEquivalentTo("True")), HaveField("ObservedGeneration", current.Generation))))
	}).WithContext(i.ctx).Should(Succeed())
}

// editor edits a Worker as a person would, and keeps the warnings.
type editor struct {
	client client.Client
	worker *v1alpha1.Worker

	mu       sync.Mutex
	warnings []string
}

func newEditor(s *framework.Story, worker *v1alpha1.Worker) *editor {
	e := &editor{worker: worker.DeepCopy()}
	config := rest.CopyConfig(s.Sandbox.Control.Config)
	config.WarningHandlerWithContext = e
	var err error
	e.client, err = client.New(config, client.Options{Scheme: s.Control.Scheme()})
	s.Expect(err).NotTo(HaveOccurred())
	return e
}

func (e *editor) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.warnings = append(e.warnings, text)
}

// warned returns the warnings since its last call.
func (e *editor) warned() (warnings []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	warnings, e.warnings = e.warnings, nil
	return warnings
}

func (e *editor) patch(ctx context.Context, patch string, options ...client.PatchOption) error {
	return e.client.Patch(ctx, e.worker.DeepCopy(), client.RawPatch(types.JSONPatchType, []byte(patch)), options...)
}

func onImage(version string) OmegaMatcher { return HaveField("ImageVersion", version) }

// vmNames can be handed to Eventually.
func vmNames(s *framework.Story) func() ([]string, error) {
	return func() ([]string, error) {
		vms, err := s.VMs()
		return namesOf(vms), err
	}
}

func namesOf(vms []cloud.VM) (names []string) {
	for _, vm := range vms {
		names = append(names, vm.Name)
	}
	return names
}
