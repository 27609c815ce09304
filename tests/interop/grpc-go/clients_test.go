package interop

import (
	"testing"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
	"github.com/apache/rocketmq-clients/golang/v5/credentials"
	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

// The least that the broker accepts.
const (
	shortestAwait     = 5 * time.Second
	shortestInvisible = 10 * time.Second
)

// Each test has one topic, named after it. The broker creates it on the first route query.
func topicOf(t *testing.T) string { return t.Name() }

func config(group string) *rmq.Config {
	return &rmq.Config{
		Endpoint:      requiredVariable("INTEROP_GRPC"),
		ConsumerGroup: group,
		Credentials:   &credentials.SessionCredentials{},
	}
}

func newProducer(t *testing.T, options ...rmq.ProducerOption) rmq.Producer {
	t.Helper()
	producer, err := rmq.NewProducer(config(""), append(options, rmq.WithTopics(topicOf(t)))...)
	must(t, err)
	must(t, producer.Start())
	t.Cleanup(func() { must(t, producer.GracefulStop()) })
	return producer
}

func text(t *testing.T, body string) *rmq.Message {
	return &rmq.Message{Topic: topicOf(t), Body: []byte(body)}
}

func send(t *testing.T, producer rmq.Producer, message *rmq.Message) *rmq.SendReceipt {
	t.Helper()
	receipts, err := producer.Send(t.Context(), message)
	must(t, err)
	return receipts[0]
}

func subscription(t *testing.T, tags string) map[string]*rmq.FilterExpression {
	return map[string]*rmq.FilterExpression{topicOf(t): rmq.NewFilterExpression(tags)}
}

func newSimpleConsumer(t *testing.T, group, tags string) rmq.SimpleConsumer {
	t.Helper()
	consumer, err := rmq.NewSimpleConsumer(config(group),
		rmq.WithSimpleAwaitDuration(shortestAwait),
		rmq.WithSimpleSubscriptionExpressions(subscription(t, tags)))
	must(t, err)
	must(t, consumer.Start())
	t.Cleanup(func() { must(t, consumer.GracefulStop()) })
	return consumer
}

// The client reports an empty poll as an error.
func isEmptyPoll(err error) bool {
	status, ok := rmq.AsErrRpcStatus(err)
	return ok && status.GetCode() == int32(v2.Code_MESSAGE_NOT_FOUND)
}

// receive polls until it has one message, and leaves it unacknowledged.
func receive(t *testing.T, consumer rmq.SimpleConsumer, invisible time.Duration) *rmq.MessageView {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		messages, err := consumer.Receive(t.Context(), 1, invisible)
		if isEmptyPoll(err) {
			continue
		}
		must(t, err)
		if len(messages) != 1 {
			t.Fatalf("asked for one message, got %d", len(messages))
		}
		return messages[0]
	}
	t.Fatalf("no message after %v", patience)
	return nil
}

// take receives one message and acknowledges it.
func take(t *testing.T, consumer rmq.SimpleConsumer) *rmq.MessageView {
	t.Helper()
	message := receive(t, consumer, time.Minute)
	must(t, consumer.Ack(t.Context(), message))
	return message
}

// listen starts a push consumer, whose listener fails the deliveries that accept refuses.
// It runs until the process ends, because GracefulStop would sit out a 20 s long poll.
func listen(t *testing.T, group string, accept func(delivery) bool) inbox {
	t.Helper()
	received := newInbox()
	listener := &rmq.FuncMessageListener{Consume: func(message *rmq.MessageView) rmq.ConsumerResult {
		each := deliveryOf(message)
		received <- each
		if accept(each) {
			return rmq.SUCCESS
		}
		return rmq.FAILURE
	}}
	consumer, err := rmq.NewPushConsumer(config(group),
		rmq.WithPushSubscriptionExpressions(subscription(t, "*")),
		rmq.WithPushMessageListener(listener))
	must(t, err)
	must(t, consumer.Start())
	return received
}
