package clustermove

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/testenv"
)

// These tests have two API servers, no controller and no clusterctl. The stories in test/interop/clusterapi have those.
var (
	ctx         = context.Background()
	here, there *Side
)

func TestClusterMove(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "A move between management clusters")
}

var _ = BeforeSuite(func() {
	log.SetLogger(logr.Discard())
	here, there = startSide(Source, "Gadget"), startSide(Destination)
})

var providerKind = schema.GroupVersionKind{Group: "clusterctl.cluster.x-k8s.io", Version: "v1alpha3", Kind: "Provider"}

func startSide(role Role, furtherKinds ...string) *Side {
	options := testenv.Options{
		CRDPaths: []string{"../../config/clusterapi/crd"}, NoWatchCache: true, CRDs: []*apiextensionsv1.CustomResourceDefinition{schemaless(providerKind)},
	}
	for _, kind := range append(furtherKinds, "Cluster", "ClusterClass", "MachinePool", "Machine") {
		options.CRDs = append(options.CRDs, schemaless(clusterv1.GroupVersion.WithKind(kind)))
	}
	env, err := testenv.Start(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	config := rest.CopyConfig(env.Config)
	config.UserAgent = "test"
	side, err := NewSide(role, Kubeconfig{}, config)
	Expect(err).NotTo(HaveOccurred())
	for _, plural := range []string{"furrowclusters", "furrowmachinepools"} {
		merge(side, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: in("", plural+"."+infrav1.GroupVersion.Group)}, `{"metadata":{"labels":{%q:""}}}`, labelClusterctl)
	}
	Eventually(side.identify, time.Minute).WithArguments(ctx).Should(Succeed())
	return side
}

// schemaless stands in for a CRD of Cluster API, which only its heavy module holds.
func schemaless(kind schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.Replace(strings.ToLower(kind.Kind)+"s", "sss", "sses", 1)
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group, Labels: map[string]string{labelClusterctl: ""}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural}, Scope: apiextensionsv1.NamespaceScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func ownedBy(owner client.Object, kind, name string) metav1.ObjectMeta {
	meta := in(owner.GetNamespace(), name)
	meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
	return meta
}

func create(side *Side, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(side.client.Create(ctx, object)).To(Succeed())
	}
}

func merge(side *Side, object client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(side.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func setAnnotation(side *Side, object client.Object, key, value string) {
	GinkgoHelper()
	Expect(side.annotate(ctx, object, keys{key: &value})).To(Succeed())
}

// exists also reads the object again.
func exists(side *Side, object client.Object) bool {
	GinkgoHelper()
	err := side.client.Get(ctx, client.ObjectKeyFromObject(object), object)
	Expect(err).To(Or(Succeed(), Satisfy(apierrors.IsNotFound)))
	return err == nil
}

func ready(status metav1.ConditionStatus, reason string) []metav1.Condition {
	return []metav1.Condition{{Type: furrowv1.ConditionReady, Status: status, Reason: reason, ObservedGeneration: 1, LastTransitionTime: metav1.Now()}}
}

// site is the Cluster "shop" on one side.
type site struct {
	*Side
	cluster                 *clusterv1.Cluster
	infra                   *infrav1.FurrowCluster
	machinePool             *clusterv1.MachinePool
	pool                    *infrav1.FurrowMachinePool
	credentials, kubeconfig *corev1.Secret
	control                 *corev1.Namespace
	worker                  *furrowv1.Worker
}

// trip is a move of a namespace of its own, whose source is settled.
type trip struct {
	*Move
	source *site
	said   []string
}

func newTrip() *trip {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	create(here, namespace)
	create(there, &corev1.Namespace{ObjectMeta: in("", namespace.Name)})
	t := &trip{source: newSite(here, namespace.Name)}
	t.Move = &Move{Source: here, Destination: there, Namespace: namespace.Name, Clusterctl: "false", Say: func(line string) { t.said = append(t.said, line) }}
	t.source.report(metav1.ConditionTrue, furrowv1.ReasonAvailable)
	t.source.pool.Status = infrav1.FurrowMachinePoolStatus{ControlNamespace: t.source.control.Name, Conditions: ready(metav1.ConditionTrue, furrowv1.ReasonAvailable)}
	Expect(here.client.Status().Update(ctx, t.source.pool)).To(Succeed())
	create(here, t.source.worker)
	return t
}

// runUntil interrupts the run once it has said something.
func (t *trip) runUntil(line string) error {
	limited, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	move := *t.Move
	move.Say = func(said string) {
		if t.Say(said); strings.Contains(said, line) {
			cancel()
		}
	}
	return move.Run(limited)
}

// run expects the run to end without a wait.
func (t *trip) run() error { return t.runUntil("Waiting for") }

// newSite creates what clusterctl moves, without a status of Furrow's, and an empty control namespace.
func newSite(side *Side, namespace string) *site {
	s := &site{Side: side, cluster: &clusterv1.Cluster{
		ObjectMeta: in(namespace, "shop"),
		Status: clusterv1.ClusterStatus{
			Initialization: clusterv1.ClusterInitializationStatus{InfrastructureProvisioned: new(true)},
			Conditions:     []metav1.Condition{{Type: clusterv1.ClusterControlPlaneInitializedCondition, Status: metav1.ConditionTrue}},
		},
	}}
	create(side, s.cluster)
	s.infra = &infrav1.FurrowCluster{
		ObjectMeta: ownedBy(s.cluster, "Cluster", "shop"),
		Spec:       infrav1.FurrowClusterSpec{Type: "sim", Region: "north", SecretRef: &furrowv1.SecretReference{Name: "cloud"}},
	}
	s.machinePool = &clusterv1.MachinePool{ObjectMeta: ownedBy(s.cluster, "Cluster", "web")}
	s.machinePool.Spec.Template.Spec.InfrastructureRef.Kind = "FurrowMachinePool"
	s.credentials = &corev1.Secret{ObjectMeta: in(namespace, "cloud"), StringData: map[string]string{"key": "one"}}
	s.kubeconfig = &corev1.Secret{ObjectMeta: in(namespace, "shop-kubeconfig")}
	s.control = &corev1.Namespace{ObjectMeta: in("", "furrow-"+string(s.cluster.UID))}
	s.control.Labels = map[string]string{infrav1.LabelNamespace: namespace, infrav1.LabelCluster: "shop"}
	s.infra.Finalizers = []string{infrav1.Finalizer}
	create(side, s.infra, s.machinePool, s.credentials, s.kubeconfig, s.control)
	s.pool = &infrav1.FurrowMachinePool{ObjectMeta: ownedBy(s.machinePool, "MachinePool", "web")}
	s.pool.Spec.MachineType, s.pool.Spec.MachineImage.ID = "small", "linux-1"
	create(side, s.pool)
	s.worker = &furrowv1.Worker{ObjectMeta: in(s.control.Name, "shop"), Spec: furrowv1.WorkerSpec{
		Type: "sim", Region: "north", ClusterID: "shop", KubeconfigSecretRef: &furrowv1.KubeconfigReference{Name: "kubeconfig"},
	}}
	s.worker.Labels = s.control.Labels
	return s
}

func (s *site) report(status metav1.ConditionStatus, reason string) {
	GinkgoHelper()
	Expect(exists(s.Side, s.infra)).To(BeTrue())
	s.infra.Status = infrav1.FurrowClusterStatus{ControlNamespace: s.control.Name, Conditions: ready(status, reason)}
	Expect(s.client.Status().Update(ctx, s.infra)).To(Succeed())
}

// stop runs the move up to its first wait, and then does the manager's part.
func (t *trip) stop() {
	GinkgoHelper()
	Expect(t.run()).To(MatchError(ContainSubstring("interrupted while waiting for the MCM of FurrowCluster shop to stop")))
	merge(here, t.source.worker, `{"metadata":{"annotations":{%q:"true"}},"spec":{"deletionPolicy":"Orphan","machineController":{"stopped":true}}}`, infrav1.AnnotationMove)
	t.source.report(metav1.ConditionFalse, infrav1.ReasonReadyToMove)
}

// createAll leaves both sides as clusterctl has them when it has created the last object.
func (t *trip) createAll() *site {
	GinkgoHelper()
	t.stop()
	Expect(t.run()).To(MatchError(ContainSubstring("running clusterctl move: exit status 1")))
	arrived := newSite(there, t.Namespace)
	setAnnotation(there, arrived.infra, infrav1.AnnotationMove, "true")
	for _, s := range []*site{t.source, arrived} {
		merge(s.Side, s.cluster, `{"metadata":{"annotations":{%q:%q}},"spec":{"paused":true}}`, annotationRoute, routeOf(here, there))
	}
	return arrived
}

// beginDeletion leaves both sides as clusterctl has them when it has deleted its first object.
func (t *trip) beginDeletion() *site {
	GinkgoHelper()
	arrived := t.createAll()
	Expect(here.delete(ctx, t.source.pool)).To(Succeed())
	return arrived
}
