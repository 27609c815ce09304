package interop

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func TestSyncSendKeepsEveryField(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 4)
	message := text(topic, "héllo").WithTag("greeting").WithKeys([]string{"first", "second"})
	message.WithProperty("colour", "grün")

	result := send(t, newProducer(t), message)

	got := consume(t, subscription{topic: topic}).await(t, 1)[0]
	expectEqual(t, "id", got.id, result.MsgID)
	expectEqual(t, "topic", got.topic, topic)
	expectEqual(t, "queue", got.queue, result.MessageQueue.QueueId)
	expectEqual(t, "offset", got.offset, result.QueueOffset)
	expectEqual(t, "body", got.body, "héllo")
	expectEqual(t, "tag", got.properties[primitive.PropertyTags], "greeting")
	expectEqual(t, "keys", strings.Fields(got.properties[primitive.PropertyKeys]), []string{"first", "second"})
	expectEqual(t, "property", got.properties["colour"], "grün")
}

func TestAsyncSendIsAcknowledged(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	var result *primitive.SendResult
	done := make(chan error, 1)

	// The client calls back with an error when this context ends.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	must(t, newProducer(t).SendAsync(ctx, func(_ context.Context, r *primitive.SendResult, err error) {
		result = r
		done <- err
	}, text(topic, "async")))

	must(t, <-done)
	expectEqual(t, "status", result.Status, primitive.SendOK)
	expectEqual(t, "id", consume(t, subscription{topic: topic}).await(t, 1)[0].id, result.MsgID)
}

func TestOneWaySendArrives(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)

	must(t, newProducer(t).SendOneWay(context.Background(), text(topic, "one-way")))

	received := consume(t, subscription{topic: topic})
	expectEqual(t, "bodies", bodies(received.await(t, 1)), []string{"one-way"})
}

func TestBatchTakesConsecutiveOffsets(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 4)

	result := send(t, newProducer(t), text(topic, "a"), text(topic, "b"), text(topic, "c"))

	offsets := map[string]int64{}
	for _, got := range consume(t, subscription{topic: topic}).await(t, 3) {
		expectEqual(t, "queue", got.queue, result.MessageQueue.QueueId)
		offsets[got.body] = got.offset
	}
	expectEqual(t, "offsets", offsets, map[string]int64{"a": 0, "b": 1, "c": 2})
}

func TestCompressedBodyArrivesWhole(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	body := strings.Join(numbered("line", 10000), "\n") // The client compresses from 4 KiB.

	send(t, newProducer(t), text(topic, body))

	if got := consume(t, subscription{topic: topic}).await(t, 1)[0]; got.body != body {
		t.Errorf("sent %d bytes, and %d other bytes arrived", len(body), len(got.body))
	}
}

func TestFirstSendCreatesTheTopic(t *testing.T) {
	t.Parallel()

	result := send(t, newProducer(t), text(uniqueName(t), "first"))

	expectEqual(t, "offset", result.QueueOffset, 0)
}
