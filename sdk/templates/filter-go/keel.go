package main

// This file gives the filter to Keel, and turns C's types into Go's.

/*
#include <keel/filter.h>

typedef struct { keel_bytes bytes; int found; } lookup;

// Go cannot call a C function pointer by itself.
static inline lookup find_property(const keel_message* message, const char* name, size_t size) {
  lookup result = {0};
  const keel_bytes wanted = {name, size};
  result.found = message->property(message->self, wanted, &result.bytes);
  return result;
}

static inline lookup find_body(const keel_message* message) {
  lookup result = {0};
  result.found = message->body(message->self, &result.bytes);
  return result;
}
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"
)

// message is valid during one call of matches. The strings that it returns are copies.
type message struct{ c *C.keel_message }

func (m message) topic() string   { return text(m.c.topic) }
func (m message) tag() string     { return text(m.c.tag) }
func (m message) keys() string    { return text(m.c.keys) }
func (m message) group() string   { return text(m.c.group) }
func (m message) queueID() int32  { return int32(m.c.queue_id) }
func (m message) attempt() int32  { return int32(m.c.attempt) }
func (m message) offset() int64   { return int64(m.c.offset) }
func (m message) bornMs() int64   { return int64(m.c.born_ms) }
func (m message) storedMs() int64 { return int64(m.c.stored_ms) }

func (m message) property(name string) (string, bool) {
	bytes := append([]byte(name), 0) // So that even an empty name has an address.
	return found(C.find_property(m.c, (*C.char)(unsafe.Pointer(&bytes[0])), C.size_t(len(name))))
}

// body is decompressed. It gives false if that fails.
func (m message) body() (string, bool) { return found(C.find_body(m.c)) }

func text(bytes C.keel_bytes) string { return C.GoStringN(bytes.data, C.int(bytes.size)) }

func found(result C.lookup) (string, bool) {
	if result.found == 0 {
		return "", false
	}
	return text(result.bytes), true
}

// reportPanic is deferred, because a panic that reached Keel would end the broker.
func reportPanic(out *C.keel_error) {
	if reason := recover(); reason != nil {
		report(out, fmt.Sprint("it panicked: ", reason))
	}
}

func report(out *C.keel_error, reason string) {
	room := unsafe.Slice((*byte)(unsafe.Pointer(&out.text[0])), len(out.text))
	room[copy(room[:len(room)-1], reason)] = 0
}

//export createFilter
func createFilter(expression C.keel_bytes, out *C.keel_error) C.uintptr_t {
	defer reportPanic(out)
	compiled, err := compile(text(expression))
	if err != nil {
		report(out, err.Error())
		return 0
	}
	// C may not keep a pointer to Go's memory.
	return C.uintptr_t(cgo.NewHandle(compiled))
}

//export matchMessage
func matchMessage(handle C.uintptr_t, candidate *C.keel_message, out *C.keel_error) C.keel_verdict {
	defer reportPanic(out) // The verdict is then zero, which is FAILED.
	matched, err := cgo.Handle(handle).Value().(*filter).matches(message{candidate})
	switch {
	case err != nil:
		report(out, err.Error())
		return C.KEEL_VERDICT_FAILED
	case matched:
		return C.KEEL_VERDICT_DELIVER
	default:
		return C.KEEL_VERDICT_SKIP
	}
}

//export destroyFilter
func destroyFilter(handle C.uintptr_t) { cgo.Handle(handle).Delete() }

// A shared library needs one, and never runs it.
func main() {}
