package clusterapi

import (
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// site is a Cluster with its FurrowCluster.
type site struct {
	namespace, control string
	cluster            *clusterv1.Cluster
	infra              *infrav1.FurrowCluster
	worker             *furrowv1.Worker
}

// member is a MachinePool with its FurrowMachinePool.
type member struct {
	*site
	pool  *clusterv1.MachinePool
	infra *infrav1.FurrowMachinePool
}

func create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(api.Create(ctx, object)).To(Succeed())
	}
}

func remove(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(api.Delete(ctx, object)).To(Succeed())
	}
}

// current returns a function that reads an object afresh.
func current[T any, P interface {
	*T
	client.Object
}](object P) func() (P, error) {
	key := client.ObjectKeyFromObject(object)
	return func() (P, error) {
		uncached := P(new(T))
		return uncached, api.Get(ctx, key, uncached)
	}
}

func change[T any, P interface {
	*T
	client.Object
}](object P, edit func(P)) {
	GinkgoHelper()
	Eventually(func() error {
		uncached, err := current(object)()
		if err != nil {
			return err
		}
		edit(uncached)
		return api.Update(ctx, uncached)
	}).Should(Succeed())
}

func gone(object client.Object) func() bool {
	return func() bool {
		return apierrors.IsNotFound(api.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object)))
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func secret(namespace, name, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(namespace, name), Data: secretData{valueKey: []byte(value)}}
}

func holding(value string) types.GomegaMatcher {
	return HaveField("Data", Equal(secretData{valueKey: []byte(value)}))
}

func haveCondition(kind string, status metav1.ConditionStatus, reason string, message ...string) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason),
		HaveField("Message", ContainSubstring(strings.Join(message, ""))),
	)))
}

func beReady() types.GomegaMatcher { return haveCondition("Ready", "True", "Available") }

func beUnready(reason string, message ...string) types.GomegaMatcher {
	return haveCondition("Ready", "False", reason, message...)
}

func haveAnnotation(key string) types.GomegaMatcher { return HaveField("Annotations", HaveKey(key)) }

func havePools(names ...string) types.GomegaMatcher {
	var pools []types.GomegaMatcher
	for _, name := range names {
		pools = append(pools, HaveField("Name", name))
	}
	return HaveField("Spec.Pools", ConsistOf(pools))
}

func haveEntry(field string, value any) types.GomegaMatcher {
	return HaveField("Spec.Pools", ContainElement(HaveField(field, value)))
}

// adopt does what Cluster API's core does to an object that is referred to.
func adopt(object client.Object, kind string, owner client.Object, cluster string) {
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(kind))})
	object.SetLabels(map[string]string{clusterv1.ClusterNameLabel: cluster})
}

func reference(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

func newNamespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	create(namespace)
	return namespace.Name
}

// draftSite creates a Cluster whose infrastructure is of this kind, and leaves the FurrowCluster to be created.
func draftSite(namespace, name, kind string) *site {
	s := &site{namespace: namespace, cluster: &clusterv1.Cluster{
		ObjectMeta: named(namespace, name), Spec: clusterv1.ClusterSpec{InfrastructureRef: reference(kind, name)},
	}}
	create(s.cluster, secret(namespace, name+"-kubeconfig", "kubeconfig"))
	s.control = "furrow-" + string(s.cluster.UID)
	s.worker = &furrowv1.Worker{ObjectMeta: named(s.control, name)}
	s.infra = &infrav1.FurrowCluster{
		ObjectMeta: named(namespace, name), Spec: infrav1.FurrowClusterSpec{Type: "sim", Region: "north", Zones: []string{"b", "a"}},
	}
	if kind == furrowClusterKind {
		adopt(s.infra, "Cluster", s.cluster, name)
	}
	return s
}

func newSite() *site {
	GinkgoHelper()
	s := draftSite(newNamespace(), "shop", furrowClusterKind)
	create(s.infra)
	Eventually(gone(s.worker)).Should(BeFalse())
	return s
}

// draftPool creates a MachinePool, and leaves the FurrowMachinePool to be created.
func (s *site) draftPool(name string) *member {
	m := &member{site: s, pool: &clusterv1.MachinePool{ObjectMeta: named(s.namespace, name), Spec: clusterv1.MachinePoolSpec{
		ClusterName: s.cluster.Name, Replicas: new(int32(2)),
		Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
			Version:           "v1.33.0",
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: new(name + "-data")},
			InfrastructureRef: reference(furrowMachinePoolKind, name+"-infra"),
		}},
	}}}
	create(m.pool, secret(s.namespace, name+"-data", "token-1"))
	m.infra = m.draftInfra(name + "-infra")
	return m
}

func (m *member) draftInfra(name string) *infrav1.FurrowMachinePool {
	infra := &infrav1.FurrowMachinePool{ObjectMeta: named(m.namespace, name)}
	infra.Spec.MachineType, infra.Spec.MachineImage.Name = "small", "linux"
	adopt(infra, "MachinePool", m.pool, m.cluster.Name)
	return infra
}

func (s *site) newPool(name string) *member {
	GinkgoHelper()
	m := s.draftPool(name)
	create(m.infra)
	Eventually(current(m.infra)).Should(HaveField("Status.Ready", BeTrue()))
	return m
}

func (m *member) bootstrapCopy(source string) *corev1.Secret {
	return secret(m.control, bootstrapCopy(m.pool.Name, source), "")
}

// actuate plays the actuator: it reports the Worker's present generation, with every pool Ready.
func (s *site) actuate(edits ...func(*furrowv1.WorkerStatus)) {
	GinkgoHelper()
	Eventually(func() error {
		worker, err := current(s.worker)()
		if err != nil {
			return err
		}
		worker.Status = furrowv1.WorkerStatus{ObservedGeneration: worker.Generation}
		for _, pool := range worker.Spec.Pools {
			worker.Status.Pools = append(worker.Status.Pools, furrowv1.PoolStatus{Name: pool.Name, Conditions: []metav1.Condition{
				condition("Ready", "True", "Available"), condition("RollingUpdate", "False", "NoRollingUpdate"),
			}})
		}
		for _, edit := range edits {
			edit(&worker.Status)
		}
		return api.Status().Update(ctx, worker)
	}).Should(Succeed())
}

func condition(kind string, status metav1.ConditionStatus, reason string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
}

// newGroup plays the actuator and creates the pool's one MachineDeployment.
func (m *member) newGroup() *machinev1.MachineDeployment {
	group := &machinev1.MachineDeployment{ObjectMeta: named(m.control, m.pool.Name)}
	group.Labels = map[string]string{furrowv1.LabelPool: m.pool.Name}
	group.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"name": m.pool.Name}}
	create(group, &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: m.control, Name: m.pool.Name, Labels: group.Spec.Selector.MatchLabels},
		Spec: machinev1.MachineSetSpec{Selector: group.Spec.Selector}})
	return group
}

// newMachine plays MCM. The Machine has been in its phase for an hour, and its own ID is not its Node's.
func (m *member) newMachine(name string, phase machinev1.MachinePhase) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: named(m.control, name), Spec: machinev1.MachineSpec{ProviderID: "machine:///" + name}}
	machine.Labels = map[string]string{"name": m.pool.Name, machinev1.NodeLabelKey: m.namespace + name}
	create(machine)
	// One that never gets its Node would keep the door polling through all later specs.
	DeferCleanup(func() error { return client.IgnoreNotFound(api.Delete(ctx, machine)) })
	machine.Status.CurrentStatus = machinev1.CurrentStatus{Phase: phase, LastUpdateTime: metav1.NewTime(time.Now().Add(-time.Hour))}
	Expect(api.Status().Update(ctx, machine)).To(Succeed())
	return machine
}

// newNode plays a kubelet.
func (m *member) newNode(name string, ready corev1.ConditionStatus, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: named("", m.namespace+name),
		Spec:       corev1.NodeSpec{ProviderID: m.ids(name)[0], Taints: taints},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
	}
	create(node)
	return node
}

func (m *member) ids(names ...string) (ids []string) {
	for _, name := range names {
		ids = append(ids, "node:///"+m.namespace+"/"+name)
	}
	return ids
}

func (m *member) list(names ...string) types.GomegaMatcher {
	return And(HaveField("Spec.ProviderIDList", Equal(m.ids(names...))), HaveField("Status.Replicas", BeEquivalentTo(len(names))))
}
