package v1alpha1_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func sequenceWith(stages string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("{apiVersion: furrow.dev/v1alpha1, kind: RolloutSequence, metadata: {name: os}, spec: {stages: ["+stages+"]}}"), object)).To(Succeed())
	return object
}

var _ = Describe("A RolloutSequence", func() {
	DescribeTable("is taken", func(ctx SpecContext, stages string) {
		for _, server := range bothServers() {
			object := sequenceWith(stages)
			Expect(server.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed())
			Expect(object.Object["status"]).To(HaveKeyWithValue("observedGeneration", int64(-1)), "kstatus must not take a new one for done")
		}
	},
		Entry("with two stages", "{name: a, namespaceSelector: {matchLabels: {env: a}}, soak: 1d}, {name: b, namespaceSelector: {}, workerSelector: {}, maxConcurrent: 10%}"),
		Entry("with expressions", "{name: a, maxConcurrent: 2, namespaceSelector: {matchExpressions: [{key: a/b, operator: In, values: [c]}, {key: d, operator: Exists}]}}"),
	)

	DescribeTable("is refused", func(ctx SpecContext, stages, field, cause string) {
		for _, server := range bothServers() {
			Expect(server.Client.Create(ctx, sequenceWith(stages), client.DryRunAll)).To(MatchError(And(ContainSubstring(field), ContainSubstring(cause))))
		}
	},
		Entry("without stages", "", "spec.stages", "at least 1"),
		Entry("with one name twice", "{name: a, namespaceSelector: {}}, {name: a, namespaceSelector: {}}", "spec.stages", "same name"),
		Entry("without a namespaceSelector", "{name: a}", "spec.stages[0].namespaceSelector", "Required"),
		Entry("with a key that is no label's", "{name: a, namespaceSelector: {matchLabels: {'env=a': b}}}", "namespaceSelector.matchLabels", "valid label key"),
		Entry("with a value that is no label's", "{name: a, namespaceSelector: {matchLabels: {env: a b}}}", "matchLabels.env", "should match"),
		Entry("with a key without a value, which would select all", "{name: a, namespaceSelector: {matchLabels: {env: null}}}", "namespaceSelector.matchLabels", "needs a value"),
		Entry("with an unknown operator", "{name: a, namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}}", "operator", "Unsupported"),
		Entry("with In and no values", "{name: a, namespaceSelector: {}, workerSelector: {matchExpressions: [{key: a, operator: In}]}}", "workerSelector.matchExpressions[0].values", "need values"),
		Entry("with Exists and values", "{name: a, namespaceSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}", "values", "take none"),
		Entry("with an expression's bad key", "{name: a, namespaceSelector: {matchExpressions: [{key: a b, operator: Exists}]}}", "key", "valid label key"),
		Entry("with a maxConcurrent of 0", "{name: a, namespaceSelector: {}, maxConcurrent: 0}", "maxConcurrent", "above zero"),
		Entry("with a maxConcurrent of 0%", "{name: a, namespaceSelector: {}, maxConcurrent: 0%}", "maxConcurrent", "above zero"),
		Entry("with a negative maxConcurrent", "{name: a, namespaceSelector: {}, maxConcurrent: -1}", "maxConcurrent", "above zero"),
		Entry("with a maxConcurrent that the manager could not read", "{name: a, namespaceSelector: {}, maxConcurrent: 4294967296}", "maxConcurrent", "at most"),
		Entry("with a quoted maxConcurrent", "{name: a, namespaceSelector: {}, maxConcurrent: '2'}", "maxConcurrent", "without quotes"),
		Entry("with a soak in words", "{name: a, namespaceSelector: {}, soak: a day}", "soak", "length of time"),
	)
})
