// Package helpers tests the package keeltest.
package helpers

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keeltest"
)

const oneQueue = "topics.orders.queues=1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send runs keel itself, because Run gives a command no input.
func send(broker *keeltest.Broker, body string, options ...string) error {
	command := exec.Command("keel", "send", "orders", "-n", broker.NameServer)
	command.Args = append(command.Args, options...)
	command.Stdin = strings.NewReader(body)
	return command.Run()
}

func expectStored(t *testing.T, broker *keeltest.Broker, want string) {
	t.Helper()
	if got := broker.Run("consume", "orders", "--until-end"); got != want {
		t.Fatalf("the topic holds %q, want %q", got, want)
	}
}

// inChild returns a command that runs this test again, in a process where isChild is true.
func inChild(t *testing.T) *exec.Cmd {
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), "KEELTEST_CHILD=1")
	return command
}

var isChild = os.Getenv("KEELTEST_CHILD") != ""

// expectFailure checks that the action fails its test, and that the report has the reason.
func expectFailure(t *testing.T, reason string, action func()) {
	t.Helper()
	if isChild {
		action()
		return
	}
	report, err := inChild(t).CombinedOutput()
	if err == nil || !strings.Contains(string(report), reason) {
		t.Fatalf("want a failure with %q, got %v:\n%s", reason, err, report)
	}
}

// programOfChild returns the link in /proc to the program that the process's child runs.
func programOfChild(t *testing.T, parent int) string {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/status")
	must(t, err)
	for _, file := range files {
		status, _ := os.ReadFile(file) // The process may have ended since.
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
			return filepath.Join(filepath.Dir(file), "exe")
		}
	}
	t.Fatal("the process has no child")
	return ""
}

func TestTwoBrokersShareNothing(t *testing.T) {
	one, other := keeltest.Start(t, oneQueue), keeltest.Start(t, oneQueue)
	must(t, send(one, "tea"))

	expectStored(t, one, "tea\n")
	expectStored(t, other, "")
	if !strings.HasPrefix(one.GRPC, "127.0.0.1:") || one.GRPC == other.GRPC {
		t.Fatalf("the gRPC addresses are %q and %q", one.GRPC, other.GRPC)
	}
}

func TestBadSettingGivesTheBrokersReason(t *testing.T) {
	expectFailure(t, "colour", func() { keeltest.Start(t, "broker.colour=red") })
}

func TestRefusedCommandGivesItsReason(t *testing.T) {
	// The quotes are the command's own, so an echo of the arguments does not match.
	expectFailure(t, `"missing"`, func() { keeltest.Start(t).Run("topic", "describe", "missing") })
}

func TestClockAdvancesByATimeOrUntilIdle(t *testing.T) {
	broker := keeltest.Start(t, oneQueue)
	must(t, send(broker, "soon", "--delay=1h"))
	must(t, send(broker, "late", "--delay=9h"))

	broker.AdvanceClock(2 * time.Hour)
	expectStored(t, broker, "soon\n")
	broker.AdvanceUntilIdle()
	expectStored(t, broker, "soon\nlate\n")
}

func TestFaultsLastUntilCleared(t *testing.T) {
	broker := keeltest.Start(t, oneQueue)

	broker.Inject("--full-disk=100")
	if send(broker, "refused") == nil {
		t.Fatal("a full disk took the message")
	}
	broker.ClearFaults()
	must(t, send(broker, "taken"))

	expectStored(t, broker, "taken\n")
}

func TestResetDeletesMessages(t *testing.T) {
	broker := keeltest.Start(t, oneQueue)
	must(t, send(broker, "tea"))

	broker.Reset()

	expectStored(t, broker, "")
}

func TestBrokerDiesWithAKilledParent(t *testing.T) {
	if isChild {
		keeltest.Start(t)
		fmt.Println("started")
		io.Copy(io.Discard, os.Stdin)
		return
	}
	parent := inChild(t)
	input, err := parent.StdinPipe()
	must(t, err)
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	defer parent.Wait()
	defer input.Close()
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
		t.Fatalf("the parent printed %q", line)
	}
	program := programOfChild(t, parent.Process.Pid)
	_, err = os.Readlink(program)
	must(t, err)

	must(t, parent.Process.Kill())

	// An orphan that nobody reaps stays in /proc, but it has no program.
	for deadline := time.Now().Add(time.Minute); err == nil; _, err = os.Readlink(program) {
		if time.Now().After(deadline) {
			t.Fatal("the broker outlived its parent")
		}
		time.Sleep(10 * time.Millisecond)
	}
}
