package clusterapi

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

func joinData(commands string, token int) string {
	return fmt.Sprintf("runcmd: %s\ntoken: abcdef.%016d\n", commands, token)
}

// sighting is what the door reads in one pass. A token of 0 stands for a provider that issues none.
type sighting struct {
	config, data string
	token        int
	unobserved   bool
	schema       string
}

// Each want has a letter for the edition after each sighting, and a question mark where the data is known to be behind.
var _ = DescribeTable("A pool's bootstrap data", func(want string, sightings ...sighting) {
	record := bootstrapRecord{Editions: []edition{{Source: "data", Copy: "first"}}}
	letters, got := map[string]rune{}, ""
	for _, seen := range sightings {
		data := []byte(seen.data)
		if seen.token > 0 {
			data = []byte(joinData(seen.data, seen.token))
		}
		// The door reads the same again and again, and stores the record in between.
		for range 2 {
			record.advance(bootstrapConfig{schema: "v1" + seen.schema, digest: seen.config, observed: !seen.unobserved}, data, time.Now())
			var pool clusterv1.MachinePool
			record.store(&pool)
			record = readBootstrapRecord(&pool)
		}
		name := record.Editions[0].Copy
		if letters[name] == 0 {
			letters[name] = 'A' + rune(len(letters))
		}
		if got += string(letters[name]); record.behind() {
			got += "?"
		}
	}
	Expect(letters).To(HaveKeyWithValue("first", 'A'), "the first sighting keeps the name that format 1 stored")
	Expect(got).To(Equal(want))
},
	Entry("rolls nothing for new tokens", "AAA", at("x", "x", 1), at("x", "x", 2), at("x", "x", 3)),
	Entry("rolls once an edit is written", "AA?BB", at("x", "x", 1), at("y", "x", 1), at("y", "y", 2), at("y", "y", 3)),
	Entry("rolls for an edit that was written while nobody looked", "ABB", at("x", "x", 1), at("y", "y", 2), at("y", "y", 3)),
	Entry("rolls again for an edit that such data lacked", "ABC", at("x", "x", 1), at("z", "y", 2), at("z", "z", 3)),
	Entry("does not take a token from before the edit for its end", "AA?B", at("x", "x", 1), at("y", "x", 2), at("y", "y", 3)),
	Entry("nor one that the provider wrote before it saw the edit", "AA?A?B",
		at("x", "x", 1), sighting{config: "y", data: "x", token: 1, unobserved: true}, at("y", "x", 2), at("y", "y", 3)),
	Entry("rolls once for two edits", "AA?A?B", at("x", "x", 1), at("y", "x", 1), at("z", "x", 1), at("z", "z", 2)),
	Entry("forgets an edit that is taken back in time", "AA?AA", at("x", "x", 1), at("y", "x", 1), at("x", "x", 1), at("x", "other", 2)),
	Entry("returns to the old machines' edition on a revert", "AA?BB?A", at("x", "x", 1), at("y", "x", 1), at("y", "y", 2), at("x", "y", 2), at("x", "x", 3)),
	Entry("rolls nothing for an edit that changes no data, then or later", "AA?AA", at("x", "x", 1), at("y", "x", 1), at("y", "x", 2), at("y", "other", 3)),
	Entry("rolls nothing when only the provider changes", "AA", at("x", "x", 1), at("x", "other", 2)),
	Entry("nor when its API changes too", "AA", at("x", "x", 1), sighting{config: "converted", data: "other", token: 2, schema: "beta"}),
	Entry("rolls at once under a provider without tokens, and not for its later changes", "ABB", at("x", "x", 0), at("y", "y", 0), at("y", "other", 0)),
)

func at(config, data string, token int) sighting {
	return sighting{config: config, data: data, token: token}
}

var _ = DescribeTable("Old bootstrap data gets the present token", func(old, present, want string) {
	Expect(withTokenOf([]byte(old), []byte(present))).To(BeEquivalentTo(want))
},
	Entry("and nothing else", joinData("old", 1), joinData("new", 2), joinData("old", 2)),
	Entry("in its join configuration only", joinData("file", 7)+joinData("old", 1), joinData("new", 2), joinData("file", 7)+joinData("old", 2)),
	Entry("in Ignition's encoding", "%20token%3A%20abcdef.0000000000000001%0A", joinData("new", 2), "%20token%3A%20abcdef.0000000000000002%0A"),
	Entry("if there is one", joinData("old", 1), "new", joinData("old", 1)),
)

var _ = Describe("An edit of a bootstrap config", Ordered, func() {
	var (
		m      *member
		config *unstructured.Unstructured
	)
	patch := func(object client.Object, body string) {
		GinkgoHelper()
		Expect(api.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(body)))).To(Succeed())
	}
	write := func(commands string, token int) {
		change(secret(m.namespace, "web-data", ""), func(s *corev1.Secret) { s.Data[valueKey] = []byte(joinData(commands, token)) })
	}
	entry := func() (furrowv1.Pool, error) {
		worker, err := current(m.worker)()
		if err != nil {
			return furrowv1.Pool{}, err
		}
		return worker.Spec.Pools[0], nil
	}
	BeforeAll(func() {
		crd := schemaless("KubeadmConfig")
		crd.Name, crd.Spec.Group = "kubeadmconfigs."+bootstrapGroup, bootstrapGroup
		create(crd)
		m = newSite().newPool("web")
		m.newGroup()
		m.newNode("one", corev1.ConditionTrue)
		m.newMachine("one", "Running")
		write("old", 1)
		config = &unstructured.Unstructured{}
		config.SetKind("KubeadmConfig")
		config.SetAPIVersion(bootstrapGroup + "/" + clusterv1.GroupVersion.Version)
		config.SetNamespace(m.namespace)
		config.SetName("web")
		Eventually(func() error { return api.Create(ctx, config) }).Should(Succeed())
	})

	It("rolls nothing in a pool that has no record yet", func() {
		change(m.pool, func(p *clusterv1.MachinePool) {
			p.Spec.Template.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapGroup, Kind: "KubeadmConfig", Name: "web"}
		})
		Eventually(current(m.pool)).Should(haveAnnotation(annotationBootstrap))
		m.actuate()
		Eventually(current(m.infra)).Should(beReady())
		Expect(entry()).To(HaveField("UserDataSecretRef.Name", BeEquivalentTo(m.bootstrapCopy("web-data").Name)))
	})

	It("shows at once, and defers another edit that rolls but not a new size", func() {
		patch(config, `{"spec":{"preKubeadmCommands":["new"]}}`)
		Eventually(current(m.infra)).Should(beUnready(infrav1.ReasonWaitingForBootstrapData, "KubeadmConfig web was edited"))
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.MachineType = "large" })
		change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.Replicas = new(int32(3)) })
		Eventually(entry).Should(HaveField("Minimum", BeEquivalentTo(3)))
		Consistently(entry).Should(HaveField("MachineType", "small"))
	})

	var edited *corev1.Secret
	It("rolls once it is written, and keeps the old machines' data able to join", func() {
		write("new", 2)
		Eventually(entry).Should(HaveField("MachineType", "large"))
		applied, err := entry()
		Expect(err).NotTo(HaveOccurred())
		edited = secret(m.control, string(applied.UserDataSecretRef.Name), "")
		write("new", 3)
		Eventually(current(edited)).Should(holding(joinData("new", 3)))
		Eventually(current(m.bootstrapCopy("web-data"))).Should(holding(joinData("old", 3)))
		m.actuate()
		Eventually(gone(m.bootstrapCopy("web-data"))).Should(BeTrue())
		Eventually(current(m.infra)).Should(beReady())
	})

	It("does not roll back when the record is wiped", func() {
		change(m.pool, func(p *clusterv1.MachinePool) { delete(p.Annotations, annotationBootstrap) })
		Eventually(current(m.pool)).Should(haveAnnotation(annotationBootstrap))
		Consistently(entry).Should(HaveField("UserDataSecretRef.Name", BeEquivalentTo(edited.Name)))
	})
})
