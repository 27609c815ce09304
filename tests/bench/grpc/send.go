package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	pb "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Half of a message id, so that separate runs do not repeat each other's.
var runID = rand.Uint64()

func messageID(number int) string {
	return fmt.Sprintf("01%016X%016X", runID, number)
}

func randomBody(size int) []byte {
	body := make([]byte, size)
	for i := range body {
		body[i] = 'a' + rand.N[byte](26)
	}
	return body
}

func connectProducers(o options) (clients, error) {
	publishing := &pb.Publishing{}
	for _, topic := range o.topics {
		publishing.Topics = append(publishing.Topics, &pb.Resource{Name: topic})
	}
	return connect(o, &pb.Settings{
		ClientType: pb.ClientType_PRODUCER.Enum(),
		PubSub:     &pb.Settings_Publishing{Publishing: publishing},
	})
}

func (c *client) send(topic string, liteTopic *string, id string, body []byte) error {
	messageType := pb.MessageType_NORMAL
	if liteTopic != nil {
		messageType = pb.MessageType_LITE
	}
	ctx, cancel := context.WithTimeout(c.identity, callTimeout)
	defer cancel()
	reply, err := c.service.SendMessage(ctx, &pb.SendMessageRequest{Messages: []*pb.Message{{
		Topic: &pb.Resource{Name: topic},
		SystemProperties: &pb.SystemProperties{
			Tag:           proto.String("TagA"),
			MessageId:     id,
			MessageType:   messageType,
			LiteTopic:     liteTopic,
			BodyEncoding:  pb.Encoding_IDENTITY,
			BornTimestamp: timestamppb.Now(),
			BornHost:      "keel-bench",
		},
		Body: body,
	}}})
	return outcome(reply.GetStatus(), err)
}

// sendAll sends the messages numbered 0 to o.count-1, to the topics in rotation.
func sendAll(o options, producers clients) (report, error) {
	body := randomBody(o.size)
	var started atomic.Int64
	t := newRunStats()
	inParallel(len(producers)*o.inFlight, func(lane int) {
		producer := producers[lane%len(producers)]
		for t.running(o.duration) {
			number := int(started.Add(1)) - 1
			if number >= o.count {
				return
			}
			began := time.Now()
			topic := o.topics[number%len(o.topics)]
			err := producer.send(topic, o.liteTopic(number), messageID(number), body)
			if err == nil {
				t.timeCall(began)
			}
			t.count(err)
		}
	})
	return t.report()
}

func runSend(o options) (report, error) {
	producers, err := connectProducers(o)
	if err != nil {
		return report{}, err
	}
	defer producers.close()
	return sendAll(o, producers)
}
