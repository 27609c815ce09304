// Package keeltest starts a Keel broker for a test, and controls its clock and its faults.
// It runs the program keel that is on the path.
package keeltest

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A Broker keeps its messages in memory, and listens on free ports.
type Broker struct {
	// NameServer is the host:port that Remoting clients are given.
	NameServer string
	// GRPC is the host:port that gRPC clients are given.
	GRPC string

	t testing.TB
}

// Start returns a broker that is ready, and that stops when the test ends. A failed test shows
// the broker's log. Each setting is written as for keel serve --set, as in
// "topics.orders.queues=1".
func Start(t testing.TB, settings ...string) *Broker {
	t.Helper()
	command := exec.Command("keel", "serve", "--for-tests")
	for _, setting := range settings {
		command.Args = append(command.Args, "--set="+setting)
	}
	var log bytes.Buffer
	command.Stderr = &log
	// The broker stops when its input ends, so it cannot outlive this process.
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatalf("cannot start Keel: %v. Put the folder bin of its installation on the path.", err)
	}
	t.Cleanup(func() {
		input.Close()
		if err := command.Wait(); err != nil || t.Failed() {
			t.Errorf("keel ended with %v, and logged:\n%s", command.ProcessState, &log)
		}
	})

	ready, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal("the broker did not start")
	}
	addresses := map[string]string{}
	for _, word := range strings.Fields(ready) {
		name, address, _ := strings.Cut(word, "=")
		addresses[name] = address
	}
	return &Broker{NameServer: addresses["nameserver"], GRPC: addresses["grpc"], t: t}
}

// Run runs a keel command against this broker, and returns its output. If the command fails, so
// does the test. Call it, and the other methods, from the test's own goroutine.
func (b *Broker) Run(arguments ...string) string {
	b.t.Helper()
	command := exec.Command("keel", arguments...)
	command.Args = append(command.Args, "-n", b.NameServer)
	var reason bytes.Buffer
	command.Stderr = &reason
	output, err := command.Output()
	if err != nil {
		b.t.Fatalf("keel %s: %v\n%s%s", strings.Join(arguments, " "), err, output, &reason)
	}
	return string(output)
}

// AdvanceClock brings every timer, retry, lease and transaction check nearer.
func (b *Broker) AdvanceClock(by time.Duration) {
	b.t.Helper()
	b.Run("clock", "advance", fmt.Sprintf("%dms", by.Milliseconds()))
}

// AdvanceUntilIdle advances the clock until no timer, retry or lease is left.
func (b *Broker) AdvanceUntilIdle() {
	b.t.Helper()
	b.Run("clock", "advance", "--until-idle")
}

// Inject replaces the faults with these options of keel fault set, as in "--full-disk=100".
func (b *Broker) Inject(options ...string) {
	b.t.Helper()
	b.Run(append([]string{"fault", "set"}, options...)...)
}

// ClearFaults ends all faults.
func (b *Broker) ClearFaults() {
	b.t.Helper()
	b.Run("fault", "clear")
}

// Reset deletes every message, topic and consumer group.
func (b *Broker) Reset() {
	b.t.Helper()
	b.Run("reset")
}
