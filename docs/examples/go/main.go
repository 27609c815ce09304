// Orders sends orders through Keel, or consumes them.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/apache/rocketmq-client-go/v2/rlog"
)

const defaultNameServer = "127.0.0.1:9876"

func sendAll(orders []string) error {
	p, err := startProducer(defaultNameServer)
	if err != nil {
		return err
	}
	defer p.Shutdown()
	for _, order := range orders {
		id, err := send(p, order)
		if err != nil {
			return err
		}
		fmt.Println("sent", order, "as", id)
	}
	return nil
}

func bill(order string) bool {
	if order == "broken" {
		fmt.Println("failed", order)
		return false
	}
	fmt.Println("billed", order)
	return true
}

func consumeUntilInterrupted() error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	c, err := startConsumer(defaultNameServer, bill)
	if err != nil {
		return err
	}
	<-interrupted.Done()
	return c.Shutdown() // This tells the broker how far the consumer has read.
}

func main() {
	rlog.SetLogLevel("error")
	var err error
	switch {
	case len(os.Args) > 2 && os.Args[1] == "send":
		err = sendAll(os.Args[2:])
	case len(os.Args) == 2 && os.Args[1] == "consume":
		err = consumeUntilInterrupted()
	default:
		log.Fatal("usage: go run . send ORDER..., or go run . consume")
	}
	if err != nil {
		log.Fatal(err)
	}
}
