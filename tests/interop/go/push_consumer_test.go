package interop

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func TestEachGroupGetsEveryMessage(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 4)
	first, second := consume(t, subscription{topic: topic}), consume(t, subscription{topic: topic})
	p, sent := newProducer(t), numbered("message", 100)

	for _, body := range sent {
		send(t, p, text(topic, body))
	}

	expectEqual(t, "first group", sortedBodies(first.await(t, len(sent))), sent)
	expectEqual(t, "second group", sortedBodies(second.await(t, len(sent))), sent)
}

func TestTagsSelectMessages(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	p := newProducer(t)

	for _, tag := range []string{"red", "green", "blue"} {
		send(t, p, text(topic, tag).WithTag(tag))
	}

	received := consume(t, subscription{topic: topic, tags: "red || blue", orderly: true})
	expectEqual(t, "bodies", bodies(received.await(t, 2)), []string{"red", "blue"})
}

func TestFailedMessageIsRetriedThenDeadLettered(t *testing.T) {
	t.Parallel()
	topic, group := newTopic(t, 1), uniqueName(t)
	// Made ahead, because the client looks for new routes only every 30 s.
	createTopic(t, "%RETRY%"+group, 1)
	deadLetters := consume(t, subscription{topic: createTopic(t, "%DLQ%"+group, 1)})
	attempts := consume(t, subscription{
		topic:   topic,
		group:   group,
		options: []consumer.Option{consumer.WithMaxReconsumeTimes(2)},
		verdict: func(*primitive.MessageExt) consumer.ConsumeResult { return consumer.ConsumeRetryLater },
	})

	result := send(t, newProducer(t), text(topic, "poison"))

	expectEqual(t, "dead letters", bodies(deadLetters.await(t, 1)), []string{"poison"})
	var counts []int32
	for _, attempt := range attempts.await(t, 3) {
		expectEqual(t, "id", attempt.id, result.MsgID)
		expectEqual(t, "topic", attempt.topic, topic)
		counts = append(counts, attempt.reconsumeTimes)
	}
	expectEqual(t, "reconsume times", counts, []int32{0, 1, 2})
}
