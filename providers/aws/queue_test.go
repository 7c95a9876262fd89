package aws_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
)

// These are the answers that moto does not give. The tests of controllers/internal/notices run the rest against it.
var _ = Describe("The queue", func() {
	const keys = "accessKeyID: AKIAWORKER, secretAccessKey: s3cret"

	BeforeEach(func() { GinkgoT().Setenv("AWS_EC2_METADATA_DISABLED", "true") })

	// open returns a queue on a server that answers each action as given, and otherwise with success.
	open := func(answers map[string]http.HandlerFunc) providers.NoticeQueue {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
			if answer, ok := answers[action]; ok {
				answer(w, r)
			} else {
				fmt.Fprintf(w, `{"QueueUrl": "http://%s/1/notices"}`, r.Host)
			}
		}))
		DeferCleanup(server.Close)
		queue, err := backend.OpenQueue(providers.QueueRequest{Name: "notices", Region: "eu-west-1", Credentials: cloudtest.Secret(keys), Endpoint: server.URL})
		Expect(err).NotTo(HaveOccurred())
		return queue
	}
	reason := func(err error) string {
		known, ok := errors.AsType[*providers.QueueError](err)
		Expect(ok).To(BeTrue(), "%v", err)
		return known.Reason
	}

	It("is named by the Worker, even beside a mistake", func() {
		Expect(backend.QueueName(cloudtest.Edited("providerConfig: {tpyo: 1}", ""))).To(Equal("shop-notices"))
		Expect(backend.QueueName(cloudtest.Edited("providerConfig: null", ""))).To(BeEmpty())
	})

	It("is read with the Worker's keys and at the manager's endpoint, whatever the environment and the queue's URL say", func(ctx SpecContext) {
		var strays atomic.Int32
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
		DeferCleanup(elsewhere.Close)
		GinkgoT().Setenv("AWS_ACCESS_KEY_ID", "AKIAMANAGER")
		GinkgoT().Setenv("AWS_SECRET_ACCESS_KEY", "other")
		GinkgoT().Setenv("AWS_ENDPOINT_URL", elsewhere.URL)
		received := make(chan string, 1)
		queue := open(map[string]http.HandlerFunc{
			"GetQueueUrl": func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"QueueUrl": "%s/1/notices"}`, elsewhere.URL)
			},
			"ReceiveMessage": func(w http.ResponseWriter, r *http.Request) {
				received <- r.Header.Get("Authorization")
				_, _ = io.WriteString(w, "{}")
			},
		})
		Expect(queue.Receive(ctx)).To(BeEmpty())
		Expect(received).To(Receive(ContainSubstring("Credential=AKIAWORKER/")))
		Expect(strays.Load()).To(BeZero())
	})

	DescribeTable("is not opened",
		func(name, region, secret, complaint string) {
			GinkgoT().Setenv("AWS_ACCESS_KEY_ID", "AKIAMANAGER")
			GinkgoT().Setenv("AWS_SECRET_ACCESS_KEY", "other")
			_, err := backend.OpenQueue(providers.QueueRequest{Name: name, Region: region, Credentials: cloudtest.Secret(secret), Endpoint: "http://127.0.0.1:1"})
			Expect(err).To(MatchError(ContainSubstring(complaint)))
		},
		Entry("by a URL", "http://127.0.0.1:1/1/q", "eu-west-1", keys, "interruptionQueue"),
		Entry("if it is FIFO", "q.fifo", "eu-west-1", keys, "interruptionQueue"),
		Entry("in a region that is another service's name", "q", "s3-eu-west-1", keys, "spec.region"),
		Entry("in a region with a dot", "q", "eu-west-1.example", keys, "spec.region"),
		Entry("without keys", "q", "eu-west-1", "", "accessKeyID"),
		Entry("with a token file", "q", "eu-west-1", "workloadIdentityTokenFile: /token, roleARN: a", "accessKeyID"),
	)

	DescribeTable("tells what SQS refused, without its text",
		func(ctx SpecContext, action, code, want string) {
			_, err := open(map[string]http.HandlerFunc{action: func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprintf(w, `{"__type": "com.amazonaws.sqs#%s", "message": "about AKIAWORKER"}`, code)
			}}).Receive(ctx)
			Expect(reason(err)).To(Equal(want))
			Expect(err.Error()).NotTo(ContainSubstring("AKIAWORKER"))
		},
		EntryDescription("%s with %s"),
		Entry(nil, "GetQueueUrl", "QueueDoesNotExist", v1alpha1.ReasonQueueMissing),
		Entry(nil, "GetQueueUrl", "UnrecognizedClientException", v1alpha1.ReasonQueueRefused),
		Entry(nil, "ReceiveMessage", "AccessDeniedException", v1alpha1.ReasonQueueRefused),
		Entry(nil, "ReceiveMessage", "KmsDisabled", v1alpha1.ReasonQueueUnavailable),
	)

	DescribeTable("looks at each entry of a deletion",
		func(ctx SpecContext, code string, want OmegaMatcher) {
			queue := open(map[string]http.HandlerFunc{"DeleteMessageBatch": func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"Successful": [{"Id": "0"}], "Failed": [{"Id": "1", "Code": %q, "SenderFault": false}]}`, code)
			}})
			Expect(queue.Receive(ctx)).To(BeEmpty())
			Expect(queue.Acknowledge(ctx, []providers.NoticeMessage{{Receipt: "a"}, {Receipt: "b"}})).To(want)
		},
		Entry("one that failed", "InternalError", MatchError(ContainSubstring("InternalError"))),
		Entry("one that has been delivered again", "ReceiptHandleIsInvalid", Succeed()),
	)
})
