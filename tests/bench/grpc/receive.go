package main

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	pb "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	batchSize     = 32
	invisibleTime = time.Minute
	// The bounds that a server puts on a long poll.
	shortestPoll = 5 * time.Second
	longestPoll  = 20 * time.Second
)

func (o options) filter() *pb.FilterExpression {
	if o.sql == "" {
		return &pb.FilterExpression{Type: pb.FilterType_TAG, Expression: "*"}
	}
	return &pb.FilterExpression{Type: pb.FilterType_SQL, Expression: o.sql}
}

func connectConsumers(o options) (clients, error) {
	subscription := &pb.Subscription{Group: &pb.Resource{Name: o.group}}
	for _, topic := range o.topics {
		entry := &pb.SubscriptionEntry{Topic: &pb.Resource{Name: topic}, Expression: o.filter()}
		subscription.Subscriptions = append(subscription.Subscriptions, entry)
	}
	clientType := pb.ClientType_SIMPLE_CONSUMER
	if o.liteTopics > 0 {
		clientType = pb.ClientType_LITE_PUSH_CONSUMER // Apache's proxy has no simple one.
	}
	return connect(o, &pb.Settings{
		ClientType: &clientType,
		PubSub:     &pb.Settings_Subscription{Subscription: subscription},
	})
}

// A poll is a receive whose request is on its way.
type poll struct {
	stream pb.MessagingService_ReceiveMessageClient
	cancel context.CancelFunc
}

func (c *client) openPoll(topic string, batch int32, wait time.Duration) (poll, error) {
	ctx, cancel := context.WithTimeout(c.identity, wait+callTimeout)
	stream, err := c.service.ReceiveMessage(ctx, &pb.ReceiveMessageRequest{
		Group:              c.group(),
		MessageQueue:       c.queues[topic],
		FilterExpression:   c.settings.GetSubscription().GetSubscriptions()[0].GetExpression(),
		BatchSize:          batch,
		InvisibleDuration:  durationpb.New(invisibleTime),
		LongPollingTimeout: durationpb.New(wait),
	})
	if err != nil {
		cancel()
		return poll{}, err
	}
	return poll{stream, cancel}, nil
}

// read waits for the whole reply. A poll that times out gives no messages and no error.
func (p poll) read() ([]*pb.Message, error) {
	defer p.cancel()
	var status *pb.Status
	var messages []*pb.Message
	for {
		part, err := p.stream.Recv()
		switch {
		case err == io.EOF && status.GetCode() == pb.Code_MESSAGE_NOT_FOUND:
			return nil, nil
		case err == io.EOF:
			return messages, outcome(status, nil)
		case err != nil:
			return nil, err
		case part.GetStatus() != nil:
			status = part.GetStatus()
		case part.GetMessage() != nil:
			messages = append(messages, part.GetMessage())
		}
	}
}

func (c *client) receive(topic string, batch int32) ([]*pb.Message, error) {
	p, err := c.openPoll(topic, batch, shortestPoll)
	if err != nil {
		return nil, err
	}
	return p.read()
}

func (c *client) ack(message *pb.Message) error {
	ctx, cancel := context.WithTimeout(c.identity, callTimeout)
	defer cancel()
	reply, err := c.service.AckMessage(ctx, &pb.AckMessageRequest{
		Group: c.group(),
		Topic: message.GetTopic(),
		Entries: []*pb.AckMessageEntry{{
			MessageId:     message.GetSystemProperties().GetMessageId(),
			ReceiptHandle: message.GetSystemProperties().GetReceiptHandle(),
			LiteTopic:     message.GetSystemProperties().LiteTopic,
		}},
	})
	return outcome(reply.GetStatus(), err)
}

// runReceive finishes the batches under way, so it may pass o.count by a few of them.
func runReceive(o options) (report, error) {
	consumers, err := connectConsumers(o)
	if err != nil {
		return report{}, err
	}
	defer consumers.close()
	if o.liteTopics > 0 {
		if err := consumers.shareLiteTopics(o); err != nil {
			return report{}, err
		}
	}

	var received atomic.Int64
	t := newRunStats()
	// A lane has a whole batch of acks in flight.
	inParallel(len(consumers)*max(1, o.inFlight/batchSize), func(lane int) {
		consumer := consumers[lane%len(consumers)]
		for t.running(o.duration) && received.Load() < int64(o.count) {
			began := time.Now()
			messages, err := consumer.receive(o.topics[0], batchSize)
			if err != nil {
				t.countError(err)
				continue
			}
			t.timeCall(began)
			received.Add(int64(len(messages)))
			inParallel(len(messages), func(i int) { t.count(consumer.ack(messages[i])) })
		}
	})
	return t.report()
}
