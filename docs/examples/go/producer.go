package main

import (
	"context"
	"fmt"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

func startProducer(nameServer string) (rocketmq.Producer, error) {
	p, err := rocketmq.NewProducer(
		producer.WithNameServer([]string{nameServer}),
		producer.WithGroupName("shop"),
		// Clients with the same instance name share their connections, and close them together.
		producer.WithInstanceName(primitive.CreateUniqID()),
		producer.WithSendMsgTimeout(10*time.Second))
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

// send puts an order in the topic "orders", and returns the message's id once it is stored.
func send(p rocketmq.Producer, order string) (string, error) {
	result, err := p.SendSync(context.Background(), primitive.NewMessage("orders", []byte(order)))
	if err != nil {
		return "", err
	}
	if result.Status != primitive.SendOK {
		return "", fmt.Errorf("the order may not be safe: %v", result)
	}
	return result.MsgID, nil
}
