package interop

import (
	"strconv"
	"testing"
)

func TestHighestPriorityComesFirst(t *testing.T) {
	t.Parallel()
	producer := newProducer(t)
	for _, level := range []int32{1, 3, 2} {
		message := text(t, strconv.Itoa(int(level)))
		message.SetPriority(level)
		send(t, producer, message)
	}

	consumer := newSimpleConsumer(t, t.Name(), "*")

	for _, level := range []string{"3", "2", "1"} {
		expectEqual(t, "level", string(take(t, consumer).GetBody()), level)
	}
}
