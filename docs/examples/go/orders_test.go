package main

import (
	"testing"
	"time"

	"keeltest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOrderIsRefusedWhileTheDiskIsFull(t *testing.T) {
	keel := keeltest.Start(t, "topics.orders.queues=1")
	p, err := startProducer(keel.NameServer)
	must(t, err)
	defer p.Shutdown()
	billed := make(chan string, 10)
	c, err := startConsumer(keel.NameServer, func(order string) bool {
		billed <- order
		return true
	})
	must(t, err)
	defer c.Shutdown()

	keel.Inject("--full-disk=100")
	if _, err := send(p, "tea"); err == nil {
		t.Fatal("a full disk took the order")
	}

	keel.ClearFaults()
	_, err = send(p, "coffee")
	must(t, err)
	select {
	case order := <-billed:
		if order != "coffee" {
			t.Fatalf("billed %q, want coffee", order)
		}
	case <-time.After(time.Minute):
		t.Fatal("no order arrived")
	}
}
