package main

import (
	"context"
	"fmt"

	pb "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

// liteTopic is the one that the message with this number goes to, or nil.
func (o options) liteTopic(number int) *string {
	if o.liteTopics == 0 {
		return nil
	}
	name := fmt.Sprintf("session-%08d", number%o.liteTopics)
	return &name
}

// shareLiteTopics subscribes each consumer to its own share of the lite topics.
func (all clients) shareLiteTopics(o options) error {
	for index, c := range all {
		request := &pb.SyncLiteSubscriptionRequest{
			Action: pb.LiteSubscriptionAction_COMPLETE_ADD,
			Topic:  &pb.Resource{Name: o.topics[0]},
			Group:  c.group(),
		}
		for number := index; number < o.liteTopics; number += len(all) {
			request.LiteTopicSet = append(request.LiteTopicSet, *o.liteTopic(number))
		}
		ctx, cancel := context.WithTimeout(c.identity, callTimeout)
		reply, err := c.service.SyncLiteSubscription(ctx, request)
		cancel()
		if err := outcome(reply.GetStatus(), err); err != nil {
			return fmt.Errorf("cannot subscribe: %w", err)
		}
	}
	return nil
}
