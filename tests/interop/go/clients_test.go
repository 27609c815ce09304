package interop

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

var namesTaken atomic.Int32

// uniqueName keeps apart the topics, groups and connections of tests that run side by side.
func uniqueName(t *testing.T) string {
	return fmt.Sprintf("%s-%d", t.Name(), namesTaken.Add(1))
}

// createTopic returns once the name server routes to the topic.
func createTopic(t *testing.T, name string, queues int) string {
	t.Helper()
	client, err := admin.NewAdmin(admin.WithResolver(nameServer()))
	must(t, err)
	defer client.Close()
	must(t, client.CreateTopic(context.Background(),
		admin.WithBrokerAddrCreate(brokerAddress), admin.WithTopicCreate(name),
		admin.WithReadQueueNums(queues), admin.WithWriteQueueNums(queues)))
	eventually(t, func() error {
		_, err := client.FetchPublishMessageQueues(context.Background(), name)
		return err
	})
	return name
}

func newTopic(t *testing.T, queues int) string {
	t.Helper()
	return createTopic(t, uniqueName(t), queues)
}

type client interface {
	Start() error
	Shutdown() error
}

func runUntilTestEnds(t *testing.T, c client) {
	t.Helper()
	must(t, c.Start())
	t.Cleanup(func() { must(t, c.Shutdown()) })
}

func producerOptions(t *testing.T) []producer.Option {
	return []producer.Option{
		producer.WithNsResolver(nameServer()),
		producer.WithGroupName(uniqueName(t)),
		producer.WithInstanceName(uniqueName(t)),
		producer.WithSendMsgTimeout(patience),
		producer.WithRetry(0), // A second try would hide a refusal.
	}
}

func newProducer(t *testing.T, options ...producer.Option) rocketmq.Producer {
	t.Helper()
	p, err := rocketmq.NewProducer(append(producerOptions(t), options...)...)
	must(t, err)
	runUntilTestEnds(t, p)
	return p
}

func send(t *testing.T, p rocketmq.Producer, messages ...*primitive.Message) *primitive.SendResult {
	t.Helper()
	result, err := p.SendSync(context.Background(), messages...)
	must(t, err)
	expectEqual(t, "send status", result.Status, primitive.SendOK)
	return result
}

func text(topic, body string) *primitive.Message {
	return primitive.NewMessage(topic, []byte(body))
}

// A subscription describes a push consumer. Only the topic is required.
type subscription struct {
	topic   string
	group   string
	tags    string
	orderly bool
	verdict func(*primitive.MessageExt) consumer.ConsumeResult
	options []consumer.Option
}

func consume(t *testing.T, s subscription) *inbox {
	t.Helper()
	if s.group == "" {
		s.group = uniqueName(t)
	}
	c, err := rocketmq.NewPushConsumer(append(s.options,
		consumer.WithNsResolver(nameServer()),
		consumer.WithGroupName(s.group),
		consumer.WithInstance(uniqueName(t)),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
		consumer.WithConsumerOrder(s.orderly))...)
	must(t, err)

	received := &inbox{}
	must(t, c.Subscribe(s.topic, consumer.MessageSelector{Type: consumer.TAG, Expression: s.tags},
		func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			message := batch[0] // The default batch size is 1.
			received.add(message)
			if s.verdict != nil {
				return s.verdict(message), nil
			}
			return consumer.ConsumeSuccess, nil
		}))
	runUntilTestEnds(t, c)
	return received
}
