package revision_test

import (
	"encoding/json"
	"reflect"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func TestRevision(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Revision")
}

const base = `
machineType: small
machineImage: {name: linux, version: "1.0"}
kubernetesVersion: 1.34.3
volume: {size: 50Gi}
dataVolumes: [{name: a, size: 1Gi}, {name: b, size: 2Gi}]
providerConfig: {one: 1, two: {x: true, list: [1, 2]}}
userDataSecretRef: {name: boot}
`

// inputs returns those of the base pool with some fields replaced.
func inputs(replacements string) revision.Inputs {
	GinkgoHelper()
	var pool v1alpha1.Pool
	Expect(yaml.UnmarshalStrict([]byte(base), &pool)).To(Succeed())
	Expect(yaml.UnmarshalStrict([]byte(replacements), &pool)).To(Succeed())
	return revision.Of(&pool)
}

var _ = Describe("a revision", func() {
	DescribeTable("stays the same for another spelling, or a default written out",
		func(replacements string) {
			Expect(inputs(replacements).Revision()).To(Equal(inputs("").Revision()))
			Expect(inputs(replacements).Equal(inputs(""))).To(BeTrue())
		},
		Entry(nil, `capacityType: OnDemand`),
		Entry(nil, `architecture: amd64`),
		Entry(nil, `kubernetesVersion: v1.34.3`),
		Entry(nil, `volume: {size: 51200Mi}`),
		Entry(nil, `volume: {size: 53687091200}`),
		Entry(nil, `dataVolumes: [{name: b, size: 2Gi}, {name: a, size: 1024Mi}]`),
		Entry(nil, `providerConfig: {two: {list: [1, 2.0], x: true, z: null}, one: 1}`),
		Entry(nil, `userDataSecretRef: {name: boot, key: userData}`),
		Entry(nil, `{name: other, zones: [z], minimum: 3, labels: {a: b}, maxSurge: 4, fallbacks: [{machineType: big}]}`),
	)

	DescribeTable("changes with a field that rolls, and names it",
		func(replacements, field, from, to string) {
			changed := inputs(replacements)
			Expect(changed.Revision()).NotTo(Equal(inputs("").Revision()))
			Expect(inputs("").Satisfies(changed, v1alpha1.RolloutAutomatic)).To(BeFalse())
			Expect(revision.Changes(inputs(""), changed)).To(Equal([]v1alpha1.Change{{Field: field, From: from, To: to}}))
			Expect(revision.Of(new(changed.Onto(v1alpha1.Pool{}))).Equal(changed)).To(BeTrue(), "an old class must be describable from its inputs")
		},
		Entry(nil, `machineType: big`, "machineType", "small", "big"),
		Entry(nil, `capacityType: Spot`, "capacityType", "OnDemand", "Spot"),
		Entry(nil, `architecture: arm64`, "architecture", "amd64", "arm64"),
		Entry(nil, `machineImage: {id: ami-1}`, "machineImage.id", "", "ami-1"),
		Entry(nil, `kubernetesVersion: 1.34.4`, "kubernetesVersion", "1.34.3", "1.34.4"),
		Entry(nil, `volume: {size: 50G}`, "volume.size", "50Gi", "50G"),
		Entry(nil, `volume: {encrypted: false}`, "volume.encrypted", "", "false"),
		Entry(nil, `dataVolumes: [{name: a, size: 1Gi}]`, "dataVolumes[b].size", "2Gi", ""),
		Entry(nil, `providerConfig: {one: 1, two: {x: true, list: [2, 1]}}`, "providerConfig.two.list", "[1,2]", "[2,1]"),
		Entry(nil, `userDataSecretRef: {name: other}`, "userDataSecretRef.name", "boot", "other"),
		Entry(nil, `userDataSecretRef: {key: value}`, "userDataSecretRef.key", "userData", "value"),
		Entry(nil, `rollout: {trigger: now}`, "rollout.trigger", "", "now"),
	)

	It("differs for each single field, also one that is added later", func() {
		var changed revision.Inputs
		var visit func(path string, value reflect.Value)
		visit = func(path string, value reflect.Value) {
			var before revision.Inputs
			encoded, err := json.Marshal(changed)
			Expect(err).NotTo(HaveOccurred())
			Expect(json.Unmarshal(encoded, &before)).To(Succeed())
			Expect(changed.Equal(before)).To(BeTrue(), path)
			switch leaf := value.Addr().Interface().(type) {
			case *resource.Quantity:
				*leaf = resource.MustParse("1Gi")
			case *json.RawMessage:
				*leaf = json.RawMessage(`{"a":1}`)
			case *bool:
				*leaf = true
			default:
				switch value.Kind() {
				case reflect.Struct:
					for field, part := range value.Fields() {
						visit(path+"."+field.Name, part)
					}
				case reflect.Pointer:
					value.Set(reflect.New(value.Type().Elem()))
					visit(path, value.Elem())
				case reflect.Slice:
					value.Set(reflect.MakeSlice(value.Type(), 1, 1))
					visit(path, value.Index(0))
				default:
					value.SetString("x")
				}
			}
			Expect(changed.Equal(before)).To(BeFalse(), path)
		}
		visit("inputs", reflect.ValueOf(&changed).Elem())
	})

	It("is read back from annotations, unless they were edited", func() {
		annotations, codec := map[string]string{}, revision.Codec{}
		codec.Write(annotations, inputs(""))
		stored, ok := codec.Read(annotations)
		Expect(ok && stored.Equal(inputs(""))).To(BeTrue())
		annotations[v1alpha1.AnnotationInputs] = `{"machineType":"big"}`
		_, ok = codec.Read(annotations)
		Expect(ok).To(BeFalse())
	})
})
