package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// An arrival is how one waiting receive ended.
type arrival struct {
	id  string
	err error
}

// awaitMessage reads a poll for one message. Once released is closed it asks again after an empty
// reply, as a consumer would. Before that, any reply means that the receive was not waiting.
func awaitMessage(consumer *client, topic string, p poll, released <-chan struct{}) arrival {
	messages, err := p.read()
	select {
	case <-released:
	default:
		return arrival{err: errors.Join(errors.New("a receive ended before any send"), err)}
	}
	for retries := 0; err == nil && len(messages) == 0 && retries < 3; retries++ {
		messages, err = consumer.receive(topic, 1)
	}
	if err != nil {
		return arrival{err: err}
	}
	if len(messages) != 1 {
		return arrival{err: fmt.Errorf("a receive for one message got %d", len(messages))}
	}
	return arrival{id: messages[0].GetSystemProperties().GetMessageId()}
}

// openPolls spreads o.count receives over the topics just as sendAll spreads its messages.
func openPolls(o options, consumers clients, released <-chan struct{}) (<-chan arrival, error) {
	arrivals := make(chan arrival, o.count)
	for number := range o.count {
		consumer, topic := consumers[number%len(consumers)], o.topics[number%len(o.topics)]
		p, err := consumer.openPoll(topic, 1, longestPoll)
		if err != nil {
			return nil, err
		}
		go func() { arrivals <- awaitMessage(consumer, topic, p, released) }()
	}
	// A server reads a connection in order, so by this reply it has seen the receives before it.
	for _, consumer := range consumers {
		if err := consumer.heartbeat(); err != nil {
			return nil, err
		}
	}
	return arrivals, nil
}

func checkArrivals(o options, arrivals <-chan arrival) error {
	missing := make(map[string]bool, o.count)
	for number := range o.count {
		missing[messageID(number)] = true
	}
	timeout := time.After(o.duration)
	for len(missing) > 0 {
		select {
		case <-timeout:
			return fmt.Errorf("%d of %d messages did not arrive", len(missing), o.count)
		case a := <-arrivals:
			if a.err != nil {
				return a.err
			}
			if !missing[a.id] {
				return fmt.Errorf("message %s came twice, or is not of this run", a.id)
			}
			delete(missing, a.id)
		}
	}
	return nil
}

// runWait reports on its sends.
func runWait(o options) (report, error) {
	consumers, err := connectConsumers(o)
	if err != nil {
		return report{}, err
	}
	defer consumers.close()
	producers, err := connectProducers(o)
	if err != nil {
		return report{}, err
	}
	defer producers.close()

	released := make(chan struct{})
	arrivals, err := openPolls(o, consumers, released)
	if err != nil {
		return report{}, err
	}
	fmt.Println("waiting")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return report{}, err
	}
	close(released)

	sent, err := sendAll(o, producers)
	if err != nil {
		return report{}, err
	}
	if sent.Messages != o.count {
		return report{}, fmt.Errorf("sent %d of %d; refused: %+v", sent.Messages, o.count, sent.Refused)
	}
	return sent, checkArrivals(o, arrivals)
}
