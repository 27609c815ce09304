package interop

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

func TestEachShardingKeyKeepsItsOrder(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 4)
	received := consume(t, subscription{topic: topic, orderly: true})
	p := newProducer(t, producer.WithQueueSelector(producer.NewHashQueueSelector()))
	keys, steps := numbered("order", 6), numbered("step", 20)

	for _, step := range steps {
		for _, key := range keys {
			send(t, p, text(topic, step).WithShardingKey(key))
		}
	}

	stepsByKey := map[string][]string{}
	for _, got := range received.await(t, len(keys)*len(steps)) {
		key := got.properties[primitive.PropertyShardingKey]
		stepsByKey[key] = append(stepsByKey[key], got.body)
	}
	for _, key := range keys {
		expectEqual(t, key, stepsByKey[key], steps)
	}
}

func TestFailureHoldsBackItsQueue(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	send(t, newProducer(t), text(topic, "a"), text(topic, "b"), text(topic, "c"))

	received := consume(t, subscription{
		topic:   topic,
		orderly: true,
		verdict: func(message *primitive.MessageExt) consumer.ConsumeResult {
			if string(message.Body) == "b" && message.ReconsumeTimes == 0 {
				return consumer.SuspendCurrentQueueAMoment
			}
			return consumer.ConsumeSuccess
		},
	})

	expectEqual(t, "attempts", bodies(received.await(t, 4)), []string{"a", "b", "b", "c"})
}
