package notices_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	interruption = v1alpha1.AnnotationNoticeInterruption
	rebalance    = v1alpha1.AnnotationNoticeRebalance
	maintenance  = v1alpha1.AnnotationNoticeMaintenance
)

// fixture is a Worker on AWS in a namespace of its own, with a queue. The real
// actuator makes its copies and its MachineDeployment; the tests stand in for MCM.
type fixture struct {
	name       string
	worker     *v1alpha1.Worker
	queue      *queue
	kubeconfig []byte
	deployment string
}

var fixtures, instances int

func newFixture() *fixture {
	fixtures++
	f := &fixture{name: fmt.Sprintf("shop-%d", fixtures), worker: &v1alpha1.Worker{}, kubeconfig: env.KubeConfig}
	f.queue = &queue{fakeSQS: cloud, name: f.name}
	Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata: {name: %[1]s, namespace: %[1]s}
spec:
  type: aws
  clusterID: shop
  region: %[2]s
  secretRef: {name: cloud}
  machineController: {mode: External, stuckAfter: 0s}
  providerConfig:
    interruptionQueue: %[1]s
    subnets: {eu-west-1a: subnet-1}
    securityGroupIDs: [sg-1]
    iamInstanceProfile: {name: nodes}
  pools:
  - name: spot
    zones: [eu-west-1a]
    minimum: 0
    maximum: 9
    machineType: m7i.large
    capacityType: Spot
    machineImage: {id: ami-1}
    userDataSecretRef: {name: user-data}
`, f.name, region), f.worker)).To(Succeed())
	return f
}

// running returns a fixture whose queue is being read.
func running(ctx context.Context) *fixture {
	f := newFixture()
	f.queue.create(ctx)
	f.create(ctx)
	Eventually(ctx, f.health).Should(Equal("True/Receiving"))
	return f
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.name, Name: name}
}

func (f *fixture) create(ctx context.Context) {
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}},
		&corev1.Secret{ObjectMeta: f.meta("cloud"), StringData: map[string]string{"accessKeyID": "AKIAFIRST", "secretAccessKey": "s3cret"}},
		&corev1.Secret{ObjectMeta: f.meta("user-data"), StringData: map[string]string{"userData": "#!/bin/sh"}},
		&corev1.Secret{ObjectMeta: f.meta("kubeconfig"), Data: map[string][]byte{"value": f.kubeconfig}},
		f.worker,
	} {
		Expect(env.Client.Create(ctx, object)).To(Succeed())
	}
	DeferCleanup(func(ctx context.Context) { f.patch(ctx, f.worker, `{"spec": {"suspend": true}}`) })
}

func (f *fixture) patch(ctx context.Context, object client.Object, patch string) {
	Expect(env.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

func (f *fixture) condition(ctx context.Context) (*metav1.Condition, error) {
	var worker v1alpha1.Worker
	err := env.Client.Get(ctx, client.ObjectKeyFromObject(f.worker), &worker)
	return meta.FindStatusCondition(worker.Status.Conditions, v1alpha1.ConditionNoticesHealthy), err
}

// health returns the status and reason of NoticesHealthy, or nothing.
func (f *fixture) health(ctx context.Context) (string, error) {
	condition, err := f.condition(ctx)
	if condition == nil {
		return "", err
	}
	return string(condition.Status) + "/" + condition.Reason, err
}

// machine is a Machine, and the instance that it has or will have.
type machine struct {
	*machinev1.Machine
	instance string
}

func newInstance() string {
	instances++
	return fmt.Sprintf("i-%017x", instances)
}

// addMachine creates a Machine whose set is gone, and which the Worker's MachineDeployment selects.
// Its finalizer keeps it when the actuator deletes it.
func (f *fixture) addMachine(ctx context.Context, edits ...func(*machinev1.Machine)) machine {
	if f.deployment == "" {
		var deployments machinev1.MachineDeploymentList
		Eventually(ctx, func() ([]machinev1.MachineDeployment, error) {
			err := env.Client.List(ctx, &deployments, client.InNamespace(f.name), client.HasLabels{v1alpha1.LabelPool})
			return deployments.Items, err
		}).ShouldNot(BeEmpty())
		f.deployment = deployments.Items[0].Name
	}
	instance := newInstance()
	m := machine{&machinev1.Machine{ObjectMeta: f.meta("machine-" + instance)}, instance}
	m.Labels, m.Finalizers = map[string]string{"name": f.deployment, "node": m.nodeName()}, []string{"example.com/mcm"}
	m.OwnerReferences = controlledBy("MachineSet", &metav1.ObjectMeta{Name: "gone", UID: "gone"})
	m.Spec.ProviderID = m.providerID()
	for _, edit := range edits {
		edit(m.Machine)
	}
	Expect(env.Client.Create(ctx, m.Machine)).To(Succeed())
	return m
}

func (m machine) providerID() string { return "aws:///" + region + "/" + m.instance }

func (m machine) nodeName() string { return "node-" + m.instance }

// notices returns what is recorded on the Machine.
func (m machine) notices(ctx context.Context) (map[string]string, error) {
	var live machinev1.Machine
	err := env.Client.Get(ctx, client.ObjectKeyFromObject(m), &live)
	notices := map[string]string{}
	for key, value := range live.Annotations {
		if strings.HasPrefix(key, "notice.furrow.dev/") {
			notices[key] = value
		}
	}
	return notices, err
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func ec2Event(kind, instance string, at time.Time) string {
	return fmt.Sprintf(`{"version": "0", "source": "aws.ec2", "detail-type": %q, "time": %q, "detail": {"instance-id": %q}}`, kind, stamp(at), instance)
}

func warning(instance string, at time.Time) string {
	return ec2Event("EC2 Spot Instance Interruption Warning", instance, at)
}

func hint(instance string, at time.Time) string {
	return ec2Event("EC2 Instance Rebalance Recommendation", instance, at)
}

func scheduledChange(start time.Time, instances ...string) string {
	return fmt.Sprintf(`{"source": "aws.health", "detail-type": "AWS Health Event", "detail": {"service": "EC2", "eventTypeCategory": "scheduledChange",
		"startTime": %q, "affectedEntities": [{"entityValue": "%s"}]}}`,
		start.UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT"), strings.Join(instances, `"}, {"entityValue": "`))
}
