package actuator_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/providers/sim"
)

// The access keys are of the accounts 123456789012 and 210987654321, as moto makes them.
const (
	awsKeys      = "accessKeyID: AKIARZPUZDIKAAAAAAAA, secretAccessKey: " + marker
	awsRotated   = "accessKeyID: AKIARZPUZDIKB2B2B2B2, secretAccessKey: new-" + marker
	awsElsewhere = "accessKeyID: AKIATCH6YDSYRSWSEZFE, secretAccessKey: " + marker
	azureKeys    = "subscriptionID: sub-" + marker + ", tenantID: t, clientID: c, clientSecret: " + marker
	openstackKey = "authURL: 'https://keystone.invalid/v3', domainName: d, tenantName: t, applicationCredentialID: a, applicationCredentialSecret: " + marker
)

func gcpKey(project, key string) string {
	return fmt.Sprintf(`serviceAccountJSON: '{"type":"service_account","project_id":%q,"private_key":%q}'`, project, key+marker)
}

var credentialsFor = map[string]string{"aws": awsKeys, "azure": azureKeys, "gcp": gcpKey("one", "a"), "openstack": openstackKey, "sim": "token: " + marker}

// putKeys creates or replaces a Secret with the keys of a YAML map.
func (b *bench) putKeys(name, keys string) {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: b.named(name)}
	Expect(yaml.Unmarshal([]byte("{"+keys+"}"), &secret.StringData)).To(Succeed())
	if env.Client.Update(b.ctx, secret) != nil {
		b.create(secret)
	}
}

func (b *bench) keysOf(name string) map[string][]byte {
	secret := &corev1.Secret{ObjectMeta: b.named(name)}
	Expect(b.read(secret)).To(Succeed())
	return secret.Data
}

// on gives the Worker the first pool of a backend's test Worker, with one machine, in a cluster of its own. No cloud is called.
func (b *bench) on(cloud string) change {
	GinkgoHelper()
	b.options.Backends = providers.NewRegistry(sim.Backend{}, aws.Backend{}, azure.Backend{}, gcp.Backend{}, openstack.Backend{})
	b.restart()
	b.putKeys("cloud", credentialsFor[cloud])
	b.putSecret("boot", "userData", marker)
	var from v1alpha1.Worker
	content, err := os.ReadFile("../providers/" + cloud + "/testdata/worker.yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(content, &from)).To(Succeed())
	return func(w *v1alpha1.Worker) {
		w.Spec.Type, w.Spec.Region, w.Spec.ProviderConfig, w.Spec.ClusterID = cloud, from.Spec.Region, from.Spec.ProviderConfig, b.key.Namespace
		pool := &w.Spec.Pools[0]
		pool.Zones, pool.PoolSettings = from.Spec.Pools[0].Zones[:1], from.Spec.Pools[0].PoolSettings
		pool.Fallbacks = nil
		namingSecrets(w)
	}
}

func inConfig(from, to string) change {
	return func(w *v1alpha1.Worker) {
		Expect(string(w.Spec.ProviderConfig.Raw)).To(ContainSubstring(from))
		w.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(strings.Replace(string(w.Spec.ProviderConfig.Raw), from, to, 1))}
	}
}

func (b *bench) editClass(from, to string) {
	GinkgoHelper()
	class := &b.classes()[0]
	Expect(string(class.ProviderSpec.Raw)).To(ContainSubstring(from))
	class.ProviderSpec.Raw = []byte(strings.Replace(string(class.ProviderSpec.Raw), from, to, 1))
	Expect(env.Client.Update(b.ctx, class)).To(Succeed())
}

func (b *bench) setOperation(phase machinev1.MachinePhase, operation machinev1.LastOperation) {
	GinkgoHelper()
	machine := &b.machines()[0]
	machine.Status.CurrentStatus.Phase, machine.Status.LastOperation = phase, operation
	Expect(env.Client.Status().Update(b.ctx, machine)).To(Succeed())
}

func failedCreate(code, message string) machinev1.LastOperation {
	return machinev1.LastOperation{Type: machinev1.MachineOperationCreate, State: machinev1.MachineStateFailed, ErrorCode: code, Description: message}
}

const credentialsCopy = "shop-furrow-credentials"

var _ = Describe("Where the VMs run:", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	DescribeTable("a new key is free, and another account is held", func(cloud, rotated, elsewhere, differs string) {
		b.apply(b.on(cloud))
		b.settle()
		b.putKeys("cloud", rotated)
		Expect(b.pass()).To(beReady())
		working := b.keysOf("cloud")
		Expect(b.keysOf(credentialsCopy)).To(Equal(working))

		b.putKeys("cloud", elsewhere)
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "spec.secretRef", "another "+differs))
		b.putKeys("other", elsewhere)
		b.edit(func(w *v1alpha1.Worker) { w.Spec.SecretRef.Name = "other" })
		b.restart()
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "Secret other", "another "+differs))
		Expect(b.keysOf(credentialsCopy)).To(Equal(working))
		b.putKeys("other", rotated)
		Expect(b.pass()).To(beReady())
	},
		Entry("for AWS keys", "aws", awsRotated, awsElsewhere, "account"),
		Entry("for an AWS role", "aws", "workloadIdentityTokenFile: /t, roleARN: 'arn:aws:iam::123456789012:role/a'", "workloadIdentityTokenFile: /t, roleARN: 'arn:aws:iam::210987654321:role/a'", "account"),
		Entry("for a GCP key", "gcp", gcpKey("one", "b"), gcpKey("two", "b"), "project"),
		Entry("for GCP's federation", "gcp", `credentialsConfig: '{"type":"external_account"}', projectID: one`, `credentialsConfig: '{"type":"external_account"}', projectID: two`, "project"),
		Entry("for an Azure subscription", "azure", "azureSubscriptionId: SUB-"+marker+", tenantID: t, clientID: d, clientSecret: e", strings.Replace(azureKeys, "sub-", "other-", 1), "subscriptionID"),
		Entry("for an Azure tenant", "azure", azureKeys+"2", strings.Replace(azureKeys, "tenantID: t", "tenantID: u", 1), "tenantID"),
		Entry("for an OpenStack project", "openstack", "authURL: 'https://keystone.invalid/', domainName: d, tenantName: t, username: u, password: p", strings.Replace(openstackKey, "tenantName: t", "tenantName: u", 1), "tenantName"),
		Entry("for another OpenStack", "openstack", openstackKey+"2", strings.Replace(openstackKey, "keystone", "other", 1), "authURL"),
	)

	It("the command in the message confirms those credentials, and no later ones", func() {
		b.apply(b.on("gcp"))
		b.settle()
		b.putKeys("cloud", gcpKey("two", "b"))
		w := b.pass()
		Expect(w).To(stallOn(v1alpha1.ReasonSecretInvalid, "kubectl annotate"))
		annotation := regexp.MustCompile(`(\S+)=(\S+)$`).FindStringSubmatch(meta.FindStatusCondition(w.Status.Conditions, v1alpha1.ConditionStalled).Message)
		b.patch(w, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, annotation[1], annotation[2]))
		Expect(b.pass()).To(beReady())
		Expect(b.keysOf(credentialsCopy)).To(Equal(b.keysOf("cloud")))
		b.putKeys("cloud", gcpKey("three", "c"))
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretInvalid, "another project"))
	})

	It("a wrong account or group can be corrected while the cloud has made no VM", func() {
		b.apply(b.on("azure"))
		b.settle()
		b.patch(&b.machines()[0], `{"spec":{"providerID":null}}`)
		b.setOperation(machinev1.MachineCrashLoopBackOff, failedCreate("Internal", "ERROR CODE: SubscriptionNotFound"))
		b.putKeys("cloud", strings.Replace(azureKeys, "sub-", "right-", 1))
		b.edit(inConfig(`"resourceGroup":"shop"`, `"resourceGroup":"right"`))
		b.pass()
		Expect(b.keysOf(credentialsCopy)).To(Equal(b.keysOf("cloud")))
		Expect(string(b.classes()[0].ProviderSpec.Raw)).To(ContainSubstring(`"right"`))
	})

	It("dropping the reference to an account is held", func() {
		on := b.on("sim")
		b.putKeys("cloud", "account: one")
		b.apply(on)
		b.settle()
		b.edit(func(w *v1alpha1.Worker) { w.Spec.SecretRef = nil })
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretMissing, "account"))
		Expect(b.classes()).To(ConsistOf(HaveField("CredentialsSecretRef.Name", credentialsCopy)))
	})

	DescribeTable("Azure's providerConfig is held by field", func(key, from, to string, recorded bool) {
		b.apply(b.on("azure"))
		b.settle()
		if !recorded {
			b.patch(&b.classes()[0], `{"metadata":{"annotations":{"furrow.dev/place":null}}}`)
		}
		before := b.classes()
		b.edit(inConfig(from, to))
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonInvalidSpec, "spec.providerConfig."+key, "set it back"))
		Expect(b.classes()).To(Equal(before))
		b.edit(inConfig(to, from))
		b.settle()
	},
		Entry("for the resource group", "resourceGroup", `"resourceGroup":"shop"`, `"resourceGroup":"other"`, true),
		Entry("for the cloud", "cloud", "AzurePublic", "AzureChina", true),
		Entry("for a class that an earlier release wrote", "resourceGroup", `"resourceGroup":"shop"`, `"resourceGroup":"other"`, false),
	)

	It("a hand edit of a class's group or credentials is undone", func() {
		b.apply(b.on("azure"))
		b.settle()
		before := b.classes()[0]
		b.editClass(`"resourceGroup":"shop"`, `"resourceGroup":"other"`)
		b.putKeys("other", strings.Replace(azureKeys, "sub-", "other-", 1))
		b.patch(&b.classes()[0], `{"credentialsSecretRef":{"name":"other"}}`)
		b.settle()
		Expect(b.classes()).To(ConsistOf(And(HaveField("ProviderSpec", before.ProviderSpec), HaveField("CredentialsSecretRef", before.CredentialsSecretRef))))
	})

	DescribeTable("a second Worker", func(cloud, firstTag, secondTag string, differ func(*bench, *v1alpha1.Worker), held bool) {
		b.apply(b.on(cloud), func(w *v1alpha1.Worker) { w.Spec.OwnerTag = firstTag })
		b.settle()
		second := newBench()
		second.apply(second.on(cloud), func(w *v1alpha1.Worker) {
			w.Spec.ClusterID, w.Spec.OwnerTag = b.key.Namespace, secondTag
			if differ != nil {
				differ(second, w)
			}
		})
		if !held {
			second.settle()
			return
		}
		Expect(second.pass()).To(stallOn("TagsTaken", b.key.String()))
		Expect(second.classes()).To(BeEmpty())
		Expect(b.pass()).To(beReady())
		second.remove(second.worker())
		Eventually(second.pass).Should(BeNil())
	},
		Entry("is held on Azure if its tag starts the first's", "azure", "node-b", "node", nil, true),
		Entry("is held on Azure if the first's starts its own", "azure", "node", "node-b", nil, true),
		Entry("is held on Azure if the first's starts every default", "azure", "furrow", "", nil, true),
		Entry("is held on Azure for a cluster that starts alike, in any case", "azure", "node", "node", func(_ *bench, w *v1alpha1.Worker) {
			w.Spec.ClusterID = strings.ToUpper(w.Spec.ClusterID) + ".2"
		}, true),
		Entry("is held on AWS for the same tags", "aws", "node", "node", nil, true),
		Entry("is held on GCP for the same tags", "gcp", "node", "node", nil, true),
		Entry("is held on OpenStack for the same tags", "openstack", "node", "node", nil, true),
		Entry("runs on Azure if only part of a word is alike", "azure", "node", "nodes", nil, false),
		Entry("runs on Azure with default tags", "azure", "", "", nil, false),
		Entry("runs in another resource group", "azure", "node", "node", func(_ *bench, w *v1alpha1.Worker) {
			inConfig(`"resourceGroup":"shop"`, `"resourceGroup":"other"`)(w)
		}, false),
		Entry("runs in another account", "aws", "node", "node", func(b *bench, _ *v1alpha1.Worker) { b.putKeys("cloud", awsElsewhere) }, false),
		Entry("runs on AWS if its tag starts the first's", "aws", "node-b", "node", nil, false),
	)
})

var _ = Describe("Adopting a hand-written class", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	// byHand leaves a running group with the role tag "node" and credentials of its own, and no trace of a Worker.
	byHand := func(cloud string, changes ...change) {
		b.apply(append(append([]change{b.on(cloud)}, changes...), policy(v1alpha1.DeletionPolicyOrphan), func(w *v1alpha1.Worker) { w.Spec.OwnerTag = "node" })...)
		b.settle()
		b.remove(b.worker())
		Eventually(b.pass).Should(BeNil())
		b.remove(&corev1.Secret{ObjectMeta: b.named(credentialsCopy)})
		b.putKeys("by-hand", credentialsFor[cloud])
		b.patch(&b.groups()[0], `{"metadata":{"annotations":null}}`)
		b.patch(&b.classes()[0], `{"metadata":{"annotations":null,"labels":null},"credentialsSecretRef":{"name":"by-hand"}}`)
	}
	adopt := func(changes ...change) *v1alpha1.Worker {
		b.apply(changes...)
		b.edit(func(w *v1alpha1.Worker) { w.Annotations = map[string]string{v1alpha1.AnnotationAdopt: string(w.UID)} })
		b.pass()
		return b.pass()
	}
	clouds := []TableEntry{Entry(nil, "aws"), Entry(nil, "azure"), Entry(nil, "gcp"), Entry(nil, "openstack"), Entry(nil, "sim")}

	DescribeTable("is refused for another cluster's tag, or another ownerTag", func(cloud string) {
		byHand(cloud)
		Expect(adopt(b.on(cloud), func(w *v1alpha1.Worker) { w.Spec.ClusterID, w.Spec.OwnerTag = "other-"+w.Spec.ClusterID, "node" })).
			To(stallOn(v1alpha1.ReasonAdoptionRefused, "clusterID"))
		b.remove(b.worker())
		Eventually(b.pass).Should(BeNil())
		Expect(adopt(b.on(cloud), func(w *v1alpha1.Worker) { w.Spec.OwnerTag = "other" })).To(stallOn(v1alpha1.ReasonAdoptionRefused, `ownerTag is "node"`))
		Expect(b.classes()).To(ConsistOf(HaveField("Annotations", BeEmpty())))
	}, clouds)

	DescribeTable("takes over the role tag, for the classes of later rolls", func(cloud string) {
		byHand(cloud)
		adopt(b.on(cloud))
		b.settle()
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Trigger = "now" })
		Expect(b.pass()).To(beRolling())
		Expect(b.classes()).To(And(HaveLen(2), HaveEach(HaveField("ProviderSpec.Raw", MatchRegexp(`role[-/]node"`)))))
	}, clouds)

	DescribeTable("is refused for a class with", func(cloud, from, to, cause string) {
		byHand(cloud)
		b.editClass(from, to)
		Expect(adopt(b.on(cloud))).To(stallOn(v1alpha1.ReasonAdoptionRefused, cause))
	},
		Entry("another region", "aws", `"region":"eu-west-1"`, `"region":"eu-west-2"`, "region"),
		Entry("another resource group", "azure", `"resourceGroup":"shop"`, `"resourceGroup":"other"`, "providerConfig.resourceGroup"),
		Entry("two cluster tags", "aws", `"tags":{`, `"tags":{"kubernetes.io/cluster/other":"1",`, "exactly one tag"),
		Entry("GPUs that the pool lacks", "gcp", `"region"`, `"gpu":{"acceleratorType":"nvidia-tesla-t4","count":2},"region"`, "with 2 nvidia-tesla-t4"),
	)

	It("is refused for a pool with GPUs that the class lacks", func() {
		byHand("gcp")
		Expect(adopt(b.on("gcp"), func(w *v1alpha1.Worker) {
			w.Spec.Pools[0].ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"gpu":{"acceleratorType":"nvidia-tesla-t4","count":1}}`)}
		})).To(stallOn(v1alpha1.ReasonAdoptionRefused, "with 1 nvidia-tesla-t4"))
	})

	It("leaves the class its credentials while the Worker's are for another account, also in a deletion", func() {
		byHand("gcp")
		on := b.on("gcp")
		b.putKeys("cloud", gcpKey("two", "a"))
		Expect(adopt(on)).To(stallOn(v1alpha1.ReasonSecretInvalid, "another project"))
		b.remove(b.worker())
		b.pass()
		b.pass()
		Expect(b.classes()).To(ConsistOf(HaveField("CredentialsSecretRef.Name", "by-hand")))
	})

	It("does not rewrite a class whose VMs have another role tag than the Worker's", func() {
		byHand("gcp")
		adopt(b.on("gcp"), func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Mode = v1alpha1.RolloutOnTrigger })
		b.settle()
		b.editClass("role-node", "role-other")
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineImage.ID += "-new" })
		Eventually(b.pass).Should(stallOn(v1alpha1.ReasonInvalidSpec, "rollout.trigger"))
		Expect(b.classes()).To(ConsistOf(HaveField("ProviderSpec.Raw", ContainSubstring("role-other"))))
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Trigger = "now" })
		Expect(b.pass()).To(beRolling())
	})
})
