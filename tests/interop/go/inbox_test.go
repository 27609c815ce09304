package interop

import (
	"fmt"
	"sort"
	"sync"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// A delivery is a copy, because the client changes a message that it hands over again.
type delivery struct {
	id, topic, body string
	properties      map[string]string
	queue           int
	offset          int64
	reconsumeTimes  int32
}

// An inbox keeps what a consumer was given, in order of arrival.
type inbox struct {
	mutex      sync.Mutex
	deliveries []delivery
}

func (in *inbox) add(message *primitive.MessageExt) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.deliveries = append(in.deliveries, delivery{
		id:             message.MsgId,
		topic:          message.Topic,
		body:           string(message.Body),
		properties:     message.GetProperties(),
		queue:          message.Queue.QueueId,
		offset:         message.QueueOffset,
		reconsumeTimes: message.ReconsumeTimes,
	})
}

// await returns every delivery so far, once there are at least count.
func (in *inbox) await(t *testing.T, count int) []delivery {
	t.Helper()
	var arrived []delivery
	eventually(t, func() error {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		arrived = append([]delivery(nil), in.deliveries...)
		if len(arrived) < count {
			return fmt.Errorf("%d of %d messages arrived: %.40q", len(arrived), count, bodies(arrived))
		}
		return nil
	})
	return arrived
}

func bodies(deliveries []delivery) []string {
	var result []string
	for _, d := range deliveries {
		result = append(result, d.body)
	}
	return result
}

func sortedBodies(deliveries []delivery) []string {
	result := bodies(deliveries)
	sort.Strings(result)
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
