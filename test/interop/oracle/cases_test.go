package oracle_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

const namespace = "shoot--dev--shop"

// space is all the Workers of one cloud: a base, and for each field the merge patches that give it its values.
type space struct {
	Base   json.RawMessage              `json:"base"`
	Fields map[string][]json.RawMessage `json:"fields"`
}

func readSpace(cloud string) space {
	read := func(name string) (s space) {
		content, err := os.ReadFile("testdata/" + name + ".yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.UnmarshalStrict(content, &s)).To(Succeed())
		return s
	}
	all, own := read("common"), read(cloud)
	all.Base = patched(all.Base, own.Base)
	maps.Copy(all.Fields, own.Fields)
	return all
}

func patched(original, patch json.RawMessage) json.RawMessage {
	merged, err := jsonpatch.MergePatch(original, patch)
	Expect(err).NotTo(HaveOccurred())
	return merged
}

func (s space) fieldNames() []string { return slices.Sorted(maps.Keys(s.Fields)) }

// choice says which value each field has.
type choice map[string]int

func (s space) draw(seed int) choice {
	return rapid.Custom(func(t *rapid.T) choice {
		c := choice{}
		for _, name := range s.fieldNames() {
			// Drawn bit by bit, since rapid's own integers favour small values.
			for range 6 {
				if c[name] *= 2; rapid.Bool().Draw(t, name) {
					c[name]++
				}
			}
			c[name] %= len(s.Fields[name])
		}
		return c
	}).Example(seed)
}

// edited gives one field its next value.
func (s space) edited(c choice, field string) choice {
	c = maps.Clone(c)
	c[field] = (c[field] + 1) % len(s.Fields[field])
	return c
}

// shoot is what gardenlet gives a worker controller.
type shoot struct {
	worker  *extensionsv1alpha1.Worker
	shoot   *core.Shoot
	profile *core.CloudProfile
}

// parts is the form of the base and the patches. The last four are the provider extension's own documents, without their types.
type parts struct {
	Pool           extensionsv1alpha1.WorkerPool `json:"pool"`
	SecondPool     json.RawMessage               `json:"secondPool"`
	Worker         extensionsv1alpha1.WorkerSpec `json:"worker"`
	Shoot          core.Shoot                    `json:"shoot"`
	Profile        core.CloudProfileSpec         `json:"profile"`
	Config         json.RawMessage               `json:"config"`
	Infrastructure json.RawMessage               `json:"infrastructure"`
	ProfileConfig  json.RawMessage               `json:"profileConfig"`
	Status         json.RawMessage               `json:"status"`
}

// build lays the fields over the base in the order of their names.
func (s space) build(cloud string, c choice) shoot {
	merged := s.Base
	for _, name := range s.fieldNames() {
		if patch := s.Fields[name][c[name]]; string(patch) != "{}" {
			merged = patched(merged, patch)
		}
	}
	var p parts
	Expect(json.Unmarshal(merged, &p)).To(Succeed())
	typed := func(kind string, content json.RawMessage) *runtime.RawExtension {
		if content == nil {
			return nil
		}
		// The keys end up sorted, as the API server stores them.
		fields := document{"apiVersion": cloud + ".provider.extensions.gardener.cloud/v1alpha1", "kind": kind}
		Expect(json.Unmarshal(content, &fields)).To(Succeed())
		return new(encode(fields))
	}
	w := &extensionsv1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"}, Spec: p.Worker}
	w.Spec.Type, w.Spec.SecretRef = cloud, corev1.SecretReference{Namespace: namespace, Name: constants.SecretNameCloudProvider}
	w.Spec.InfrastructureProviderStatus, w.Status.ProviderStatus = typed("InfrastructureStatus", p.Infrastructure), typed("WorkerStatus", p.Status)
	w.Status.LastOperation = &core.LastOperation{Type: core.LastOperationTypeReconcile, State: core.LastOperationStateSucceeded}
	w.Spec.Pools = []extensionsv1alpha1.WorkerPool{p.Pool}
	if p.SecondPool != nil {
		second := p.Pool.DeepCopy()
		Expect(json.Unmarshal(p.SecondPool, second)).To(Succeed())
		w.Spec.Pools = append(w.Spec.Pools, *second)
	}
	w.Spec.Pools[0].ProviderConfig = typed("WorkerConfig", p.Config)
	for _, pool := range w.Spec.Pools {
		pool.Labels[constants.LabelWorkerPool], pool.Labels[constants.LabelWorkerPoolGardenerNodeAgentSecretName] = pool.Name, *pool.NodeAgentSecretName
	}
	p.Profile.Type, p.Profile.ProviderConfig = cloud, typed("CloudProfileConfig", p.ProfileConfig)
	return shoot{w, &p.Shoot, &core.CloudProfile{Spec: p.Profile}}
}
