package interop

import (
	"testing"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

func sendInGroup(t *testing.T, producer rmq.Producer, messageGroup string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		message := text(t, body)
		message.SetMessageGroup(messageGroup)
		send(t, producer, message)
	}
}

func TestFifoGroupWaitsForItsAck(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, "fifo-simple", "*")
	sendInGroup(t, producer, "a", "a1", "a2", "a3")
	held := receive(t, consumer, time.Minute)
	expectEqual(t, "first", string(held.GetBody()), "a1")
	expectEqual(t, "message group", *held.GetMessageGroup(), "a")

	sendInGroup(t, producer, "b", "b1")
	expectEqual(t, "while a1 is held", string(take(t, consumer).GetBody()), "b1")

	must(t, consumer.Ack(t.Context(), held))
	expectEqual(t, "second", string(take(t, consumer).GetBody()), "a2")
	expectEqual(t, "third", string(take(t, consumer).GetBody()), "a3")
}

func TestFifoPushConsumerKeepsOrder(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	// More than one reply holds, so the rest comes only after the consumer's acks.
	sent := numbered("step", 40)
	sendInGroup(t, producer, "a", sent...)

	received := listen(t, "fifo-push", func(delivery) bool { return true })

	expectEqual(t, "bodies", bodies(received.next(t, len(sent))), sent)
}

// Within one reply this client moves on without waiting for a retry, so "next" is sent later.
func TestFifoRetryHoldsBackTheNextReply(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	received := listen(t, "fifo-push", func(each delivery) bool { return each.body != "flaky" || each.attempt == 3 })
	sendInGroup(t, producer, "a", "flaky")
	received.next(t, 1)

	sendInGroup(t, producer, "a", "next")

	expectEqual(t, "bodies", bodies(received.next(t, 3)), []string{"flaky", "flaky", "next"})
}
