package notices_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

const region = "eu-west-1"

// waits finds how long a poll lasts and how long a message stays hidden. The proxy makes both one second.
var waits = regexp.MustCompile(`("(?:WaitTimeSeconds|VisibilityTimeout)":)\d+`)

// interceptor stands between the manager and moto for one queue. It passes a call on with moto.ServeHTTP.
type interceptor func(action string, moto http.Handler, w http.ResponseWriter, r *http.Request)

// fakeSQS is moto. The tests call it directly, and the manager through a proxy that can interfere.
type fakeSQS struct {
	client       *sqs.Client
	proxy        *httptest.Server
	interceptors sync.Map
}

func startSQS(ctx context.Context, dir string) *fakeSQS {
	program := os.Getenv("FURROW_MOTO")
	Expect(program).NotTo(BeEmpty(), "FURROW_MOTO is not set: run the tests through make, or set it to a moto_server")
	port, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())
	server, err := process.Start(process.Spec{
		Path: program, Args: []string{"--host", process.Loopback, "--port", strconv.Itoa(port)}, Log: filepath.Join(dir, "moto.log"),
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Kill)

	endpoint := &url.URL{Scheme: "http", Host: process.Address(port)}
	fake := &fakeSQS{client: sqs.New(sqs.Options{
		Region:       region,
		BaseEndpoint: new(endpoint.String()),
		Credentials: awssdk.CredentialsProviderFunc(func(context.Context) (awssdk.Credentials, error) {
			return awssdk.Credentials{AccessKeyID: "AKIATEST", SecretAccessKey: "test"}, nil
		}),
	})}
	Eventually(ctx, func() (any, error) { return fake.client.ListQueues(ctx, &sqs.ListQueuesInput{}) }).ShouldNot(BeNil())

	moto := httputil.NewSingleHostReverseProxy(endpoint)
	moto.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	fake.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body = waits.ReplaceAll(body, []byte("${1}1"))
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		var call struct{ QueueName, QueueURL string }
		_ = json.Unmarshal(body, &call)
		if intercept, ok := fake.interceptors.Load(path.Base(call.QueueName + call.QueueURL)); ok {
			intercept.(interceptor)(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."), moto, w, r)
			return
		}
		moto.ServeHTTP(w, r)
	}))
	DeferCleanup(fake.proxy.Close)
	return fake
}

// queue is one of moto's.
type queue struct {
	*fakeSQS
	name string
	url  *string
}

func (q *queue) create(ctx context.Context) {
	created, err := q.client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &q.name})
	Expect(err).NotTo(HaveOccurred())
	q.url = created.QueueUrl
}

func (q *queue) send(ctx context.Context, bodies ...string) {
	for _, body := range bodies {
		_, err := q.client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: q.url, MessageBody: &body})
		Expect(err).NotTo(HaveOccurred())
	}
}

// inFlight counts the messages that have been received and not deleted.
func (q *queue) inFlight(ctx context.Context) (int, error) {
	return q.count(ctx, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible)
}

// length counts the messages that have not been deleted. moto counts the hidden and the visible ones
// in turn, and so miscounts one that changes sides in between. It takes two counts that agree.
func (q *queue) length(ctx context.Context) (int, error) {
	for last := -1; ; {
		total, err := q.count(ctx, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible, types.QueueAttributeNameApproximateNumberOfMessages)
		if err != nil || total == last {
			return total, err
		}
		last = total
	}
}

func (q *queue) count(ctx context.Context, names ...types.QueueAttributeName) (total int, err error) {
	answer, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: q.url, AttributeNames: names})
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		count, err := strconv.Atoi(answer.Attributes[string(name)])
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

func (q *queue) intercept(with interceptor) { q.interceptors.Store(q.name, with) }

func (q *queue) stopIntercepting() { q.interceptors.Delete(q.name) }

// refuse answers as SQS does when it does not accept a caller.
func refuse(w http.ResponseWriter, code string) {
	w.WriteHeader(http.StatusForbidden)
	fmt.Fprintf(w, `{"__type": "com.amazon.coral.service#%s", "message": "refused"}`, code)
}
