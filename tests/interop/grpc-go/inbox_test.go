package interop

import (
	"fmt"
	"testing"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

// An inbox carries what a listener or checker was given to the test. It holds copies, because the
// client changes a message that it hands over again.
type inbox chan delivery

type delivery struct {
	id, topic, body string
	attempt         int32
}

func newInbox() inbox { return make(inbox, 1000) }

func deliveryOf(message *rmq.MessageView) delivery {
	return delivery{
		id:      message.GetMessageId(),
		topic:   message.GetTopic(),
		body:    string(message.GetBody()),
		attempt: message.GetDeliveryAttempt(),
	}
}

// next waits for count more deliveries.
func (in inbox) next(t *testing.T, count int) []delivery {
	t.Helper()
	var arrived []delivery
	timeout := time.After(patience)
	for len(arrived) < count {
		select {
		case each := <-in:
			arrived = append(arrived, each)
		case <-timeout:
			t.Fatalf("%d of %d messages arrived: %q", len(arrived), count, bodies(arrived))
		}
	}
	return arrived
}

func bodies(deliveries []delivery) []string {
	var result []string
	for _, each := range deliveries {
		result = append(result, each.body)
	}
	return result
}

// numbered returns count bodies, which sort in the order of their numbers.
func numbered(prefix string, count int) []string {
	result := make([]string, count)
	for i := range result {
		result[i] = fmt.Sprintf("%s-%03d", prefix, i)
	}
	return result
}
