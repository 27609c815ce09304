// Command grpc-load puts a RocketMQ 5 gRPC endpoint under load. It makes the calls that Apache's
// clients make, on bare stubs, because it shares the machine with the broker that it measures.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"
)

const usage = `usage: grpc-load -address HOST:PORT [OPTION...] MODE TOPIC...

  send     sends one message per call
  receive  receives batches of 32 as a simple consumer, and acknowledges each message by itself
  wait     opens -count long polls over the empty topics and prints "waiting"; at the end of its
           input, sends as many messages and checks that they all arrive

The topics and the group must exist. Only wait takes several topics.
The last line printed is a report in JSON.

`

type options struct {
	address     string
	topics      []string
	group       string
	count       int
	duration    time.Duration
	size        int
	connections int
	inFlight    int
	bare        bool
	sql         string
	liteTopics  int
}

var modes = map[string]func(options) (report, error){
	"send":    runSend,
	"receive": runReceive,
	"wait":    runWait,
}

func parseArguments() (mode string, o options, err error) {
	flag.StringVar(&o.address, "address", "", "the endpoint, which must accept plaintext")
	flag.StringVar(&o.group, "group", "keel-bench-consumer", "the consumer group")
	flag.IntVar(&o.count, "count", 20_000, "the run ends after this many messages")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "or after this long")
	flag.IntVar(&o.size, "size", 1024, "bytes in a body")
	flag.IntVar(&o.connections, "connections", 4, "each is a client of its own")
	flag.IntVar(&o.inFlight, "in-flight", 64, "sends or acks per connection")
	flag.BoolVar(&o.bare, "bare", false, "skip the handshake, for a server that keeps no state")
	flag.StringVar(&o.sql, "sql", "", "receive only what this SQL92 expression selects")
	flag.IntVar(&o.liteTopics, "lite-topics", 0, "send to, or subscribe to, so many lite topics")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()

	mode = flag.Arg(0)
	switch {
	case o.address == "" || modes[mode] == nil || flag.NArg() < 2:
		return "", o, errors.New("an address, a mode and a topic are required; see -help")
	case mode != "wait" && flag.NArg() > 2:
		return "", o, fmt.Errorf("%s takes one topic, and options go before it", mode)
	case min(o.count, o.size, o.connections, o.inFlight) < 1 || o.duration <= 0:
		return "", o, errors.New("every number must be above zero")
	}
	o.topics = flag.Args()[1:]
	return mode, o, nil
}

func run() error {
	mode, o, err := parseArguments()
	if err != nil {
		return err
	}
	result, err := modes[mode](o)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "grpc-load:", err)
		os.Exit(1)
	}
}
