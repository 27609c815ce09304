// Command nats-peer runs NATS JetStream, or sends to it with NATS's own client.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/nats-io/nats-server/v2/server"
)

// serve runs until a signal stops it. NATS's own defaults hold, except for `sync_interval: always`.
func serve(folder string, syncsAlways bool) error {
	running, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT,
		JetStream: true, StoreDir: folder, SyncAlways: syncsAlways,
	})
	if err != nil {
		return err
	}
	running.Start()
	if !running.ReadyForConnections(timeout) {
		return errors.New("the server did not start")
	}
	fmt.Printf("ready nats=%s version=%s\n", running.Addr(), server.VERSION)
	running.WaitForShutdown()
	return nil
}

func run() error {
	var l load
	folder := flag.String("serve", "", "run a server that keeps its streams in this folder")
	syncsAlways := flag.Bool("sync", false, "have that server sync each message")
	flag.StringVar(&l.address, "send", "", "send to the server at this address")
	flag.Int64Var(&l.count, "count", 100_000, "the run ends after this many messages")
	flag.Float64Var(&l.seconds, "seconds", 10, "or after this long")
	flag.IntVar(&l.size, "size", 1024, "bytes in a body")
	flag.IntVar(&l.connections, "connections", 4, "each is a client of its own")
	flag.IntVar(&l.inFlight, "in-flight", 64, "unanswered sends per connection")
	flag.Parse()

	if (*folder == "") == (l.address == "") {
		return errors.New("give either -serve or -send; see -help")
	}
	if *folder != "" {
		return serve(*folder, *syncsAlways)
	}
	report, err := l.run()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "nats-peer:", err)
		os.Exit(1)
	}
}
