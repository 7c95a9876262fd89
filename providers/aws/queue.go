package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

const (
	// longestWait and largestBatch are the most that SQS allows.
	longestWait  = 20
	largestBatch = 10
	// hiddenFor is how many seconds SQS hides a message that it has delivered. A warning is that much late if the manager
	// dies while it handles the message.
	hiddenFor = 10
	// callTimeout ends a call, retries included, that a dead connection would hold for ever.
	callTimeout = (longestWait + 15) * time.Second
)

// QueueName implements providers.NoticeSource. It reads only that key, so that
// a mistake elsewhere in the providerConfig does not stop the warnings.
func (Backend) QueueName(worker *v1alpha1.Worker) string {
	var config struct {
		InterruptionQueue string `json:"interruptionQueue"`
	}
	if raw := worker.Spec.ProviderConfig; raw == nil || json.Unmarshal(raw.Raw, &config) != nil {
		return ""
	}
	return config.InterruptionQueue
}

// OpenQueue implements providers.NoticeSource.
func (Backend) OpenQueue(request providers.QueueRequest) (providers.NoticeQueue, error) {
	if errs := checkQueue(request.Name, request.Region); len(errs) > 0 {
		return nil, &providers.QueueError{Reason: v1alpha1.ReasonQueueMissing, Message: errs[0].Field + " " + errs[0].Detail}
	}
	secret := cloud.Secret(request.Credentials)
	if err := secret.Need(accessKeyNames, secretKeyNames); err != nil {
		return nil, &providers.QueueError{Reason: v1alpha1.ReasonQueueRefused, Message: "the queue is read with the keys in the Worker's Secret: " + err.Error()}
	}
	keys := awssdk.Credentials{AccessKeyID: secret.Get(accessKeyNames...), SecretAccessKey: secret.Get(secretKeyNames...)}
	// Unlike the SDK's config package, this reads no profile, variable or metadata service.
	options := sqs.Options{
		Region:      request.Region,
		Credentials: awssdk.CredentialsProviderFunc(func(context.Context) (awssdk.Credentials, error) { return keys, nil }),
	}
	if request.Endpoint != "" {
		options.BaseEndpoint = &request.Endpoint
	}
	return &queue{client: sqs.New(options), name: request.Name}, nil
}

type queue struct {
	client *sqs.Client
	name   string
	// url is nil until a Receive has worked. It only names the queue inside requests, and is never called.
	url *string
}

func (q *queue) Receive(ctx context.Context) ([]providers.NoticeMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	wait := int32(longestWait)
	if q.url == nil {
		found, err := q.client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &q.name})
		if err != nil {
			return nil, q.failure("GetQueueUrl", err)
		}
		q.url, wait = found.QueueUrl, 1 // The first poll is short, so that the Worker soon shows that the queue works.
	}
	answer, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    q.url,
		MaxNumberOfMessages:         largestBatch,
		WaitTimeSeconds:             wait,
		VisibilityTimeout:           hiddenFor,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameSentTimestamp},
	})
	if err != nil {
		q.url = nil
		return nil, q.failure("ReceiveMessage", err)
	}
	messages := make([]providers.NoticeMessage, len(answer.Messages))
	for i, message := range answer.Messages {
		sent := time.Now()
		if millis, err := strconv.ParseInt(message.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64); err == nil {
			sent = time.UnixMilli(millis)
		}
		notices, readable := readEvent(awssdk.ToString(message.Body), sent)
		messages[i] = providers.NoticeMessage{Receipt: awssdk.ToString(message.ReceiptHandle), Sent: sent, Notices: notices, Unreadable: !readable}
	}
	return messages, nil
}

func (q *queue) Acknowledge(ctx context.Context, messages []providers.NoticeMessage) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entries := make([]types.DeleteMessageBatchRequestEntry, len(messages))
	for i, message := range messages {
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: &message.Receipt}
	}
	answer, err := q.client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: q.url, Entries: entries})
	if err != nil {
		return q.failure("DeleteMessage", err)
	}
	for _, failed := range answer.Failed {
		// A receipt lapses when its message is delivered again, and then that delivery counts.
		if code := awssdk.ToString(failed.Code); code != "ReceiptHandleIsInvalid" {
			return q.failure("DeleteMessage", &smithy.GenericAPIError{Code: code})
		}
	}
	return nil
}

// failure keeps only the code of an answer from SQS, whose text may repeat the access key.
func (q *queue) failure(action string, err error) error {
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return &providers.QueueError{Reason: v1alpha1.ReasonQueueUnavailable, Message: "SQS cannot be reached; the manager's log has the cause", Cause: err}
	}
	code := answer.ErrorCode()
	switch {
	case code == "QueueDoesNotExist" || code == "AWS.SimpleQueueService.NonExistentQueue":
		return &providers.QueueError{Reason: v1alpha1.ReasonQueueMissing,
			Message: fmt.Sprintf("SQS shows these keys no queue %s in this region: create it, or allow sqs:GetQueueUrl on it", q.name)}
	case refusedCredentials.MatchString(code + ":"):
		return &providers.QueueError{Reason: v1alpha1.ReasonQueueRefused,
			Message: fmt.Sprintf("SQS answers %s: check the keys in the Worker's Secret, and that they allow sqs:%s on the queue %s", code, action, q.name)}
	default:
		return &providers.QueueError{Reason: v1alpha1.ReasonQueueUnavailable, Message: fmt.Sprintf("SQS answers %s with %s", action, code)}
	}
}
