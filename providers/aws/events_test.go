package aws

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/providers"
)

const (
	warning = `{"version": "0", "source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "time": "2026-03-01T10:00:00Z",
		"resources": ["arn:aws:ec2:eu-west-1a:instance/i-0a"], "detail": {"instance-id": "i-0a", "instance-action": "terminate"}}`
	hint = `{"source": "aws.ec2", "detail-type": "EC2 Instance Rebalance Recommendation", "time": "2026-03-01T10:00:00Z", "detail": {"instance-id": "i-0a"}}`
)

var (
	happened = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	sent     = happened.Add(7 * time.Second)
	start    = time.Date(2026, 3, 7, 15, 0, 0, 0, time.UTC)
)

func health(detail string) string {
	return `{"source": "aws.health", "detail-type": "AWS Health Event", "time": "2026-03-01T10:00:00Z", "resources": ["i-0f"],
		"detail": {"service": "EC2", "eventTypeCategory": "scheduledChange", "startTime": "Sat, 07 Mar 2026 15:00:00 GMT", ` + detail + `}}`
}

// warningWith sets a key of the warning again. The later one counts.
func warningWith(member string) string { return warning[:len(warning)-1] + ", " + member + "}" }

func notice(kind providers.NoticeKind, instance string, at time.Time) providers.Notice {
	return providers.Notice{Kind: kind, Instance: instance, Time: at}
}

var _ = Describe("An event", func() {
	interruption := notice(providers.NoticeInterruption, "i-0a", happened.Add(2*time.Minute))
	interruptionBySent := notice(providers.NoticeInterruption, "i-0a", sent.Add(2*time.Minute))

	DescribeTable("is read",
		func(body string, want ...providers.Notice) {
			notices, readable := readEvent(body, sent)
			Expect(readable).To(BeTrue())
			Expect(notices).To(ConsistOf(want))
		},
		Entry("a warning", warning, interruption),
		Entry("a warning with a time that cannot be read", warningWith(`"time": 5`), interruptionBySent),
		Entry("a warning from the future", warningWith(`"time": "2999-01-01T00:00:00Z"`), interruptionBySent),
		Entry("a hint", hint, notice(providers.NoticeRebalance, "i-0a", happened)),
		Entry("maintenance of several things",
			health(`"affectedEntities": [{"entityValue": "i-0a"}, {"entityValue": "h-0a"}, {"entityValue": "i-0b", "status": "RESOLVED"}, {"entityValue": "i-0c"}]`),
			notice(providers.NoticeMaintenance, "i-0a", start), notice(providers.NoticeMaintenance, "i-0c", start)),
		Entry("maintenance with resources only, and a short day", health(`"startTime": "Sat, 7 Mar 2026 15:00:00 GMT"`),
			notice(providers.NoticeMaintenance, "i-0f", start)),
		Entry("maintenance without a start", health(`"startTime": "soon"`), notice(providers.NoticeMaintenance, "i-0f", happened)),
		Entry("maintenance that is over", health(`"statusCode": "closed"`)),
		Entry("an issue of a region", health(`"eventTypeCategory": "issue"`)),
		Entry("maintenance of another service", health(`"service": "RDS"`)),
		Entry("a change of state", warningWith(`"detail-type": "EC2 Instance State-change Notification"`)),
		Entry("a warning from another source", warningWith(`"source": "my.app"`)),
	)

	DescribeTable("is unreadable",
		func(body string) {
			notices, readable := readEvent(body, sent)
			Expect(readable).To(BeFalse())
			Expect(notices).To(BeEmpty())
		},
		Entry("when empty", ""), Entry("as text", "hello"), Entry("as null", "null"), Entry("as another object", `{"a": 1}`),
		Entry("when cut off", warning[:80]),
		Entry("without an instance", warningWith(`"detail": {}`)),
		Entry("with a detail of the wrong shape", warningWith(`"detail": []`)),
	)
})

func FuzzReadEvent(f *testing.F) {
	for _, seed := range []string{warning, hint, health(`"affectedEntities": [{"entityValue": "a/i-0a"}]`), "null"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		g := NewWithT(t)
		notices, readable := readEvent(body, sent)
		g.Expect(readable || len(notices) == 0).To(BeTrue())
		for _, notice := range notices {
			g.Expect(notice.Instance).To(HavePrefix("i-"))
			g.Expect(time.Parse(time.RFC3339, notice.Time.Format(time.RFC3339Nano))).To(BeTemporally("==", notice.Time))
			if notice.Kind == providers.NoticeInterruption {
				g.Expect(notice.Time).To(BeTemporally("<=", sent.Add(2*time.Minute)))
			}
		}
	})
}
