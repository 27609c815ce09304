package interop

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"
	"time"
)

func TestMessageArrivesWhole(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	message := text(t, "grüße\x00\xff")
	message.SetTag("paid")
	message.SetKeys("order-1", "customer-2")
	message.AddProperty("city", "杭州")

	receipt := send(t, producer, message)

	got := take(t, consumer)
	expectEqual(t, "delivery", deliveryOf(got), delivery{receipt.MessageID, topicOf(t), "grüße\x00\xff", 1})
	expectEqual(t, "tag", got.GetTag(), message.GetTag())
	expectEqual(t, "keys", got.GetKeys(), message.GetKeys())
	expectEqual(t, "properties", got.GetProperties(), message.GetProperties())
}

func TestLargestBodyArrives(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	body := make([]byte, 4<<20)
	rand.Read(body)

	send(t, producer, text(t, string(body)))

	expectEqual(t, "same body", bytes.Equal(take(t, consumer).GetBody(), body), true)
}

func TestTagsFilter(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "red || blue")
	for _, tag := range []string{"green", "red", "grey", "blue"} {
		message := text(t, tag)
		message.SetTag(tag)
		send(t, producer, message)
	}

	got := []string{string(take(t, consumer).GetBody()), string(take(t, consumer).GetBody())}

	slices.Sort(got)
	expectEqual(t, "bodies", got, []string{"blue", "red"})
	if rest, err := consumer.Receive(t.Context(), 32, time.Minute); !isEmptyPoll(err) {
		t.Errorf("want an empty poll, got %d messages and error %v", len(rest), err)
	}
}

func TestOnlyUnacknowledgedMessageReturns(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	send(t, producer, text(t, "done"))
	must(t, consumer.Ack(t.Context(), receive(t, consumer, shortestInvisible)))
	receipt := send(t, producer, text(t, "dropped"))

	// Had the ack been lost, its message would return a second earlier.
	receive(t, consumer, shortestInvisible+time.Second)

	expectEqual(t, "redelivery", deliveryOf(take(t, consumer)), delivery{receipt.MessageID, topicOf(t), "dropped", 2})
}

func TestInvisibleTimeCanBeShortened(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	receipt := send(t, producer, text(t, "again"))

	must(t, consumer.ChangeInvisibleDuration(receive(t, consumer, time.Hour), time.Second))

	expectEqual(t, "redelivery", deliveryOf(take(t, consumer)), delivery{receipt.MessageID, topicOf(t), "again", 2})
}
