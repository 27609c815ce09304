// Command load runs Apache's Go Remoting client, with its default settings, for `./dev restart`.
// tests/faults/apache_clients.py describes its arguments and what it records.
package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

const (
	threads  = 4
	pause    = 20 * time.Millisecond
	patience = 45 * time.Second
)

type load struct {
	topic, name string
	record      *log.Logger
	unreceived  sync.Map
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (l *load) receive(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	for _, message := range batch {
		value, _, _ := strings.Cut(string(message.Body), " ")
		if _, isOwn := l.unreceived.LoadAndDelete(value); isOwn {
			l.record.Println("received", value)
		}
	}
	return consumer.ConsumeSuccess, nil
}

func (l *load) keepSending(running context.Context, sender rocketmq.Producer, thread int) {
	for number := 0; running.Err() == nil; number++ {
		value := fmt.Sprintf("%s-%d-%d", l.name, thread, number)
		body := strings.Repeat(value+" ", 1+int(crc32.ChecksumIEEE([]byte(value))%128))
		l.unreceived.Store(value, true)
		result, err := sender.SendSync(context.Background(), primitive.NewMessage(l.topic, []byte(body)))
		if err == nil && result.Status != primitive.SendOK {
			err = fmt.Errorf("status %d", result.Status)
		}
		if err == nil {
			l.record.Println("sent", thread, time.Now().UnixMilli(), value)
		} else {
			l.unreceived.Delete(value)
			l.record.Printf("failed %d %d %s %q", thread, time.Now().UnixMilli(), value, err)
		}
		time.Sleep(pause)
	}
}

func (l *load) hasReceivedAll() bool {
	all := true
	l.unreceived.Range(func(_, _ any) bool {
		all = false
		return false
	})
	return all
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: go-load NAME_SERVERS TOPIC GROUP FILE")
	}
	file, err := os.Create(os.Args[4])
	must(err)
	l := &load{topic: os.Args[2], name: os.Args[3], record: log.New(file, "", 0)}
	nameServers := primitive.NewPassthroughResolver(strings.Split(os.Args[1], ";"))
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	receiver, err := rocketmq.NewPushConsumer(consumer.WithNsResolver(nameServers), consumer.WithGroupName(l.name))
	must(err)
	must(receiver.Subscribe(l.topic, consumer.MessageSelector{}, l.receive))
	must(receiver.Start())
	sender, err := rocketmq.NewProducer(producer.WithNsResolver(nameServers))
	must(err)
	must(sender.Start())

	var senders sync.WaitGroup
	for thread := 0; thread < threads; thread++ {
		senders.Add(1)
		go func(thread int) {
			defer senders.Done()
			l.keepSending(running, sender, thread)
		}(thread)
	}
	senders.Wait()
	for deadline := time.Now().Add(patience); !l.hasReceivedAll() && time.Now().Before(deadline); {
		time.Sleep(pause)
	}
}
