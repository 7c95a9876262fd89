// Package oracle_test holds Furrow's translations to Gardener's provider extensions, over seeded random Workers.
//
// A provider extension that can be imported answers itself. For the others, testdata has a digest of each answer that
// their delegates gave. To record those again, put a delegate into delegates and run the test with -record.
package oracle_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/internal/gardener/preflight"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

func TestOracle(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Provider extensions as oracles")
}

const (
	workers = 500
	// editsEach is how many of a Worker's fields are edited, one at a time. The fields take turns.
	editsEach = 6
)

var (
	record    = flag.Bool("record", false, "Write the digests of the delegates' answers")
	delegates = map[string]newDelegate{"openstack": upstream.OpenStackDelegate}
)

// trial is one random Worker, and its edits by the names of their fields.
type trial struct {
	shoot
	fields []string
	edits  []shoot
}

func newTrial(s space, cloud string, seed int) trial {
	c, names := s.draw(seed), s.fieldNames()
	t := trial{shoot: s.build(cloud, c)}
	for i := range editsEach {
		field := names[(seed*editsEach+i)%len(names)]
		t.fields, t.edits = append(t.fields, field), append(t.edits, s.build(cloud, s.edited(c, field)))
	}
	return t
}

// outcome is an answer as text, and the fields whose edit rolls.
type outcome struct {
	answer  string
	rolling []string
}

func (o outcome) digest() string {
	return strings.Join(append([]string{fmt.Sprintf("%.6x", sha256.Sum256([]byte(o.answer)))}, o.rolling...), " ")
}

func (t trial) byFurrow(backend translate.Backend) outcome {
	inner := translated(backend, t.shoot, nil)
	o := outcome{answer: furrowsAnswer(backend, inner).text(backend.Type())}
	for i, edit := range t.edits {
		if translated(backend, edit, inner).Spec.Pools[0].Rollout.Trigger != inner.Spec.Pools[0].Rollout.Trigger {
			o.rolling = append(o.rolling, t.fields[i])
		}
	}
	return o
}

// byProvider also expects Furrow to adopt what the provider extension has made.
func (t trial) byProvider(ctx context.Context, delegate newDelegate, backend translate.Backend) outcome {
	seed := newSeed()
	o := outcome{answer: delegate.answer(ctx, seed, t.shoot).text(backend.Type())}
	_, before := delegate.generate(ctx, seed, t.shoot)
	for i, edit := range t.edits {
		if _, after := delegate.generate(ctx, seed, edit); rolls(before, after) {
			o.rolling = append(o.rolling, t.fields[i])
		}
	}
	Expect(seed.Create(ctx, &extensionsv1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: extensionsv1alpha1.ClusterSpec{Shoot: encode(t.shoot.shoot), CloudProfile: encode(t.profile)},
	})).To(Succeed())
	Expect(preflight.Check(ctx, seed, t.worker, providers.NewRegistry(backend))).To(And(HaveField("Reasons", BeEmpty()), HaveField("Verdict", preflight.Adopt)))
	return o
}

var _ = DescribeTable("Furrow makes the same groups and classes, and rolls for the same edits", func(ctx context.Context, backend translate.Backend) {
	cloud := backend.Type()
	s, file, delegate := readSpace(cloud), "testdata/"+cloud+".digests", delegates[cloud]
	var digests []string
	if delegate == nil {
		recorded, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		digests = strings.Split(strings.TrimSpace(string(recorded)), "\n")
		Expect(digests).To(HaveLen(workers))
	}
	for seed := range workers {
		t := newTrial(s, cloud, seed)
		furrow := t.byFurrow(backend)
		if delegate != nil {
			provider := t.byProvider(ctx, delegate, backend)
			Expect(strings.Split(furrow.answer, "\n")).To(BeComparableTo(strings.Split(provider.answer, "\n")), "seed %d", seed)
			Expect(furrow.rolling).To(Equal(provider.rolling), "seed %d", seed)
			digests = append(digests, provider.digest())
		}
		Expect(furrow.digest()).To(Equal(digests[seed]), "seed %d, with edits of %v; Furrow's answer is\n%s", seed, t.fields, furrow.answer)
	}
	if *record && delegate != nil {
		Expect(os.WriteFile(file, []byte(strings.Join(digests, "\n")+"\n"), 0o600)).To(Succeed())
	}
},
	Entry("on OpenStack", openstack.Backend{}), Entry("on AWS", aws.Backend{}), Entry("on GCP", gcp.Backend{}), Entry("on Azure", azure.Backend{}),
)
