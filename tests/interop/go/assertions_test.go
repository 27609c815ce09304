package interop

import (
	"reflect"
	"testing"
	"time"
)

// Only a failing test waits this long. It outlasts the client's fixed 30 s between heartbeats.
const patience = 45 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// eventually polls until check returns nil, and fails with its last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for err := check(); err != nil; err = check() {
		if now := <-poll.C; now.After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}
