package interop

import (
	"slices"
	"testing"
)

func TestPushConsumerGetsEveryMessage(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	received := listen(t, t.Name(), func(delivery) bool { return true })
	sent := numbered("message", 50)

	for _, body := range sent {
		send(t, producer, text(t, body))
	}

	got := bodies(received.next(t, len(sent)))
	slices.Sort(got)
	expectEqual(t, "bodies", got, sent)
}

func TestPushConsumerGetsFailedMessageAgain(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	received := listen(t, t.Name(), func(each delivery) bool { return each.attempt == 3 })

	id := send(t, producer, text(t, "flaky")).MessageID

	topic := topicOf(t)
	expectEqual(t, "deliveries", received.next(t, 3),
		[]delivery{{id, topic, "flaky", 1}, {id, topic, "flaky", 2}, {id, topic, "flaky", 3}})
}
