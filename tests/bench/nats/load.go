package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	timeout  = 30 * time.Second
	subjects = 8
)

// A load sends to one stream on the disk, and keeps a number of sends unanswered on each connection.
type load struct {
	address     string
	count       int64
	seconds     float64
	size        int
	connections int
	inFlight    int

	began   time.Time
	started atomic.Int64
}

type pendingSend struct {
	answer jetstream.PubAckFuture
	began  time.Time
}

func (l *load) connect() (jetstream.JetStream, error) {
	connection, err := nats.Connect(l.address)
	if err != nil {
		return nil, err
	}
	client, err := jetstream.New(connection, jetstream.WithPublishAsyncTimeout(timeout))
	if err != nil {
		return nil, err
	}
	stream := jetstream.StreamConfig{Name: "bench", Subjects: []string{"bench.*"}}
	_, err = client.CreateOrUpdateStream(context.Background(), stream)
	return client, err
}

// sendOn gives the latency of each send. NATS answers a connection's sends in order.
func (l *load) sendOn(client jetstream.JetStream) ([]time.Duration, error) {
	body := make([]byte, l.size)
	var latencies []time.Duration
	var pending []pendingSend
	for {
		for len(pending) < l.inFlight && time.Since(l.began).Seconds() < l.seconds {
			number := l.started.Add(1)
			if number > l.count {
				break
			}
			began := time.Now()
			answer, err := client.PublishAsync(fmt.Sprint("bench.", number%subjects), body)
			if err != nil {
				return nil, err
			}
			pending = append(pending, pendingSend{answer, began})
		}
		if len(pending) == 0 {
			return latencies, nil
		}
		select {
		case <-pending[0].answer.Ok():
		case err := <-pending[0].answer.Err():
			return nil, err
		}
		latencies = append(latencies, time.Since(pending[0].began))
		pending = pending[1:]
	}
}

// run gives the members of `keel bench --json` that the benchmark reads.
func (l *load) run() (map[string]any, error) {
	clients := make([]jetstream.JetStream, l.connections)
	failures := make([]error, l.connections)
	for i := range clients {
		clients[i], failures[i] = l.connect()
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}

	latencies := make([][]time.Duration, l.connections)
	var group sync.WaitGroup
	l.began = time.Now()
	for i, client := range clients {
		group.Go(func() { latencies[i], failures[i] = l.sendOn(client) })
	}
	group.Wait()
	seconds := time.Since(l.began).Seconds()
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}

	all := slices.Concat(latencies...)
	slices.Sort(all)
	perMille := func(rank int) int64 { return all[len(all)*rank/1000].Microseconds() }
	return map[string]any{
		"messages": len(all), "seconds": seconds, "refused": []any{},
		"latency_us": map[string]int64{"p50": perMille(500), "p99": perMille(990), "p99.9": perMille(999)},
	}, nil
}
