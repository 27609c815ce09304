package interop

import (
	"testing"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

func TestLiteTopicsComeInOrder(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	sent := numbered("step", 10)
	for _, name := range []string{"other", "mine"} {
		for _, body := range sent {
			message := text(t, body)
			message.SetLiteTopic(name)
			send(t, producer, message)
		}
	}

	received := newInbox()
	listener := &rmq.FuncMessageListener{Consume: func(message *rmq.MessageView) rmq.ConsumerResult {
		each := deliveryOf(message)
		received <- each
		if each.body == sent[0] && each.attempt == 1 {
			return rmq.FAILURE
		}
		return rmq.SUCCESS
	}}
	consumer, err := rmq.NewLitePushConsumer(config(t.Name()),
		rmq.NewLitePushConsumerConfig(topicOf(t), time.Minute), rmq.WithPushMessageListener(listener))
	must(t, err)
	must(t, consumer.Start())
	must(t, consumer.SubscribeLite("mine"))

	expectEqual(t, "bodies", bodies(received.next(t, len(sent)+1)), append(sent[:1:1], sent...))
}
