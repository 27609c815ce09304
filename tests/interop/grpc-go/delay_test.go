package interop

import (
	"testing"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

func sendAt(t *testing.T, producer rmq.Producer, body string, due time.Time) *rmq.SendReceipt {
	t.Helper()
	message := text(t, body)
	message.SetDelayTimestamp(due)
	return send(t, producer, message)
}

// A whole second, since a broker may round down to one.
func inSeconds(seconds time.Duration) time.Time {
	return time.Now().Add(seconds * time.Second).Truncate(time.Second)
}

func TestDelayedMessageWaitsUntilDue(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	due := inSeconds(4)

	receipt := sendAt(t, producer, "later", due)

	got := take(t, consumer)
	if early := time.Until(due); early > 0 {
		t.Errorf("arrived %v early", early)
	}
	expectEqual(t, "id", got.GetMessageId(), receipt.MessageID)
	expectEqual(t, "delivery time", got.GetDeliveryTimestamp().UnixMilli(), due.UnixMilli())
}

func TestRecalledMessageNeverArrives(t *testing.T) {
	t.Parallel()
	producer, consumer := newProducer(t), newSimpleConsumer(t, t.Name(), "*")
	due := inSeconds(6)
	receipt := sendAt(t, producer, "recalled", due)

	id, err := producer.Recall(t.Context(), topicOf(t), receipt.RecallHandle)

	must(t, err)
	expectEqual(t, "recalled id", id, receipt.MessageID)
	sendAt(t, producer, "kept", due.Add(time.Second))
	expectEqual(t, "first delivery", string(take(t, consumer).GetBody()), "kept")
}
