package cloud_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestCloud(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulated cloud")
}

var (
	env *testenv.Env
	ctx = context.Background()
)

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	Expect(env.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cloud.Namespace}})).To(Succeed())
})

// failWith reads an error as MCM does, from its text.
func failWith(code codes.Code, words string) OmegaMatcher {
	return WithTransform(func(err error) string {
		decoded, ok := status.FromError(err)
		if err == nil || !ok {
			return fmt.Sprintf("no machine error: %v", err)
		}
		return decoded.Code().String() + ": " + decoded.Message()
	}, And(HavePrefix(code.String()+": "), ContainSubstring(words)))
}

var _ = Describe("The driver", func() {
	var (
		d         *cloud.Driver
		namespace string
		spec      sim.ProviderSpec
		secret    *corev1.Secret
	)
	tag := func(cluster, role string) {
		spec.Tags = map[string]string{sim.ClusterTagPrefix + cluster: "1", sim.RoleTagPrefix + role: "1"}
	}
	BeforeEach(func() {
		ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
		Expect(env.Client.Create(ctx, ns)).To(Succeed())
		Expect(env.Client.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(cloud.Namespace))).To(Succeed())
		d, namespace = &cloud.Driver{Client: env.Client}, ns.Name
		spec = sim.ProviderSpec{Region: "north", Zone: "north-a", MachineType: "small", Image: v1alpha1.MachineImage{Name: "linux", Version: "1.0"}}
		tag("shop", "ours")
		secret = &corev1.Secret{Data: map[string][]byte{"token": []byte("first\n")}}
	})

	set := func(data map[string]string) {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cloud.SettingsName}, Data: data}
		if env.Client.Update(ctx, settings) != nil {
			Expect(env.Client.Create(ctx, settings)).To(Succeed())
		}
	}
	class := func() *machinev1.MachineClass {
		raw, err := json.Marshal(spec)
		Expect(err).NotTo(HaveOccurred())
		return &machinev1.MachineClass{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "class"}, Provider: sim.Provider, ProviderSpec: runtime.RawExtension{Raw: raw},
		}
	}
	machine := func(name, id string) *machinev1.Machine {
		return &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: machinev1.MachineSpec{ProviderID: id}}
	}
	create := func(name string) error {
		_, err := d.CreateMachine(ctx, &driver.CreateMachineRequest{Machine: machine(name, ""), MachineClass: class(), Secret: secret})
		return err
	}
	remove := func(name, id string) error {
		_, err := d.DeleteMachine(ctx, &driver.DeleteMachineRequest{Machine: machine(name, id), MachineClass: class(), Secret: secret})
		return err
	}
	find := func(name string) error {
		_, err := d.GetMachineStatus(ctx, &driver.GetMachineStatusRequest{Machine: machine(name, ""), MachineClass: class(), Secret: secret})
		return err
	}
	list := func() (map[string]string, error) {
		response, err := d.ListMachines(ctx, &driver.ListMachinesRequest{MachineClass: class(), Secret: secret})
		if err != nil {
			return nil, err
		}
		return response.MachineList, nil
	}
	vms := func() []cloud.VM {
		all, err := cloud.ListVMs(ctx, env.Client, nil)
		Expect(err).NotTo(HaveOccurred())
		return all
	}

	It("creates a VM once, finds it and deletes it", func() {
		Expect(find("a")).To(failWith(codes.NotFound, "a"))
		Expect(create("a")).To(Succeed())
		first := vms()
		Expect(create("a")).To(Succeed())
		Expect(vms()).To(And(HaveLen(1), Equal(first)))
		Expect(find("a")).To(Succeed())
		Expect(list()).To(Equal(map[string]string{first[0].ProviderID: "a"}))

		Expect(remove("a", first[0].ProviderID)).To(Succeed())
		Expect(vms()).To(BeEmpty())
		Expect(remove("a", first[0].ProviderID)).To(Succeed())
	})

	It("stores a readable VM with the kubelet's flags, and nothing else of the user data", func() {
		secret.Data["userData"] = []byte("#!/bin/sh\r\nTOKEN=hush\r\nkubelet --node-labels=\"a=1,b.io/c=\" --register-with-taints=k=v:NoSchedule,j:NoExecute\r\n")
		Expect(create("a")).To(Succeed())
		var stored corev1.ConfigMap
		Expect(env.Client.Get(ctx, client.ObjectKey{Namespace: cloud.Namespace, Name: "a"}, &stored)).To(Succeed())
		Expect(stored.Labels).To(HaveKeyWithValue("sim.furrow.dev/cluster", "shop"))
		Expect(stored.Data).To(And(HaveKeyWithValue("zone", "north-a"), HaveKeyWithValue("type", "small"), HaveKeyWithValue("imageVersion", "1.0")))
		Expect(stored.Data).NotTo(ContainElement(ContainSubstring("hush")))
		Expect(vms()[0].NodeLabels).To(Equal(map[string]string{"a": "1", "b.io/c": ""}))
		Expect(vms()[0].NodeTaints).To(Equal([]corev1.Taint{{Key: "k", Value: "v", Effect: "NoSchedule"}, {Key: "j", Effect: "NoExecute"}}))
	})

	It("reads empty kubelet flags as none", func() {
		secret.Data["userData"] = []byte("kubelet --node-labels= --register-with-taints= --v=2")
		Expect(create("a")).To(Succeed())
		Expect(vms()).To(ConsistOf(And(HaveField("NodeLabels", BeEmpty()), HaveField("NodeTaints", BeEmpty()))))
	})

	It("leaves the VMs of other owners and clusters alone", func() {
		Expect(create("a")).To(Succeed())
		for _, tags := range [][2]string{{"shop", "theirs"}, {"bank", "ours"}} {
			tag(tags[0], tags[1])
			Expect(list()).To(BeEmpty())
			Expect(find("a")).To(failWith(codes.NotFound, "a"))
			Expect(create("a")).To(failWith(codes.AlreadyExists, "another owner"))
			Expect(remove("a", "")).To(Succeed())
		}
		tag("shop", "ours")
		Expect(remove("a", "sim:///a/earlier")).To(Succeed())
		Expect(vms()).To(HaveLen(1))
	})

	It("takes a cluster ID that no label can hold", func() {
		tag("_shop prod/"+fmt.Sprintf("%080d", 1), "ours")
		Expect(create("a")).To(Succeed())
		Expect(list()).To(HaveLen(1))
	})

	It("refuses a class without its tags, which would match strangers", func() {
		delete(spec.Tags, sim.RoleTagPrefix+"ours")
		_, err := list()
		Expect(err).To(failWith(codes.InvalidArgument, sim.RoleTagPrefix))
	})

	It("keeps the code readable when a name has brackets", func() {
		spec.MachineType = "odd]"
		set(map[string]string{"soldOut": "*"})
		Expect(create("a")).To(failWith(codes.ResourceExhausted, "no capacity"))
	})

	DescribeTable("soldOut",
		func(entries string, capacityType v1alpha1.CapacityType, want OmegaMatcher) {
			spec.CapacityType = capacityType
			set(map[string]string{"soldOut": entries})
			Expect(create("a")).To(want)
		},
		Entry(nil, "large/north-a, small/north-a", v1alpha1.CapacityType(""), failWith(codes.ResourceExhausted, "no capacity")),
		Entry(nil, "*/north-a", v1alpha1.CapacityType("Spot"), failWith(codes.ResourceExhausted, "no capacity")),
		Entry(nil, "small/*/Spot", v1alpha1.CapacityType("Spot"), failWith(codes.ResourceExhausted, "no capacity")),
		Entry(nil, "small/*/Spot", v1alpha1.CapacityType(""), Succeed()),
		Entry(nil, "small/north-b,large/*", v1alpha1.CapacityType(""), Succeed()),
	)

	DescribeTable("refused credentials fail every call, until they are accepted again",
		func(key, refused, accepted string) {
			Expect(create("a")).To(Succeed())
			set(map[string]string{key: refused})
			_, listErr := list()
			Expect([]error{create("b"), find("a"), remove("a", ""), listErr}).To(HaveEach(failWith(codes.Unauthenticated, "credentials")))
			set(map[string]string{key: accepted})
			Expect(list()).To(ConsistOf("a"))
		},
		Entry(nil, "denied", "true", "false"),
		Entry(nil, "revokedTokens", "zeroth,first", "zeroth,"),
	)

	It("holds the quota against concurrent creates", func() {
		set(map[string]string{"quota": "3"})
		errs := make([]error, 10)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() { errs[i] = create(fmt.Sprint("m", i)) })
		}
		group.Wait()
		Expect(vms()).To(HaveLen(3))
		Expect(errs).To(ContainElement(failWith(codes.ResourceExhausted, "quota")))
	})

	It("keeps a VM while its delete is slow", func() {
		Expect(create("a")).To(Succeed())
		set(map[string]string{"deleteTime": "1h"})
		done := make(chan error)
		go func() { done <- remove("a", "") }()
		Consistently(vms, "1s").Should(HaveLen(1))
		set(nil)
		Eventually(done, "2m").Should(Receive(Succeed()))
		Expect(vms()).To(BeEmpty())
	})

	DescribeTable("an unreadable setting is named, and stops only creates",
		func(key, value string) {
			Expect(create("a")).To(Succeed())
			set(map[string]string{key: value})
			Expect(create("b")).To(failWith(codes.InvalidArgument, key))
			Expect(remove("a", "")).To(Succeed())
		},
		Entry(nil, "bootTime", "5"), Entry(nil, "deleteTime", "-1s"), Entry(nil, "quota", "many"),
		Entry(nil, "denied", "yes"), Entry(nil, "soldOut", "a/b/c/d"),
	)
})
