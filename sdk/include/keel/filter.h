/* A filter decides which messages a subscription receives. */
#ifndef KEEL_FILTER_H
#define KEEL_FILTER_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The message being matched. It, and all that it returns, is valid during that one call. */
typedef struct keel_message {
  uint32_t struct_size;
  void* self;

  keel_bytes topic;
  keel_bytes tag;  /* Empty if there is none. */
  keel_bytes keys; /* Separated by spaces. */

  /* Returns 1 and fills `value`, or returns 0 if the message has no such property. */
  int (*property)(void* self, keel_bytes name, keel_bytes* value);

  /* Returns 1 and fills `body`, decompressed, or returns 0 if it cannot be decompressed. */
  int (*body)(void* self, keel_bytes* body);

  /* The rest are since 1.1. */
  keel_bytes group; /* The consumer group that reads it. */
  int32_t queue_id;
  /* 1, plus the retries that it had had when it was stored. A filter judges a popped message only
   * before its first delivery. */
  int32_t attempt;
  int64_t offset;
  /* Milliseconds since the Unix epoch, by the producer's clock and by the broker's. */
  int64_t born_ms;
  int64_t stored_ms;
  /* Lists the properties. Start with `cursor` at 0. Returns 0 after the last. */
  int (*next_property)(void* self, size_t* cursor, keel_bytes* name, keel_bytes* value);
} keel_message;

typedef int32_t keel_verdict; /* Keel reads unknown values as FAILED. */
enum { KEEL_VERDICT_FAILED = 0, KEEL_VERDICT_DELIVER = 1, KEEL_VERDICT_SKIP = 2 };

/* Owned by the plugin; constant while it is loaded. */
typedef struct keel_filter {
  uint32_t struct_size;

  /* [any thread] Compiles `expression`, borrowed for this call.
   * On failure, returns NULL and gives the reason in `error`. */
  void* (*create)(const keel_host* host, keel_bytes expression, keel_error* error);

  /* [any thread, one call at a time per `self`] Must not block. FAILED, with the reason in
   * `error`, leaves the message in its queue. */
  keel_verdict (*match)(void* self, const keel_message* message, keel_error* error);

  /* [any thread] Frees `self`, after its last match has returned. */
  void (*destroy)(void* self);

  /* [once, after create] Optional. If only messages with certain tags can match, points `tags` at
   * them and returns their number; Keel then skips most others without reading them. */
  size_t (*tags)(void* self, const keel_bytes** tags);

  /* Since 1.1. Optional. [once, after create] About how many bytes `self` holds at most. They count
   * against the broker's memory budget. If NULL, Keel estimates them from the expression's size. */
  size_t (*memory_bytes)(void* self);

  /* Since 1.1. Nonzero promises that `create` and `match` never wait for anything, and take time in
   * proportion to their input. Keel may then call them on a network thread, which saves a hop.
   * Otherwise they run on this plugin's own threads, where a slow call delays only its users. */
  uint32_t has_bounded_cost;
} keel_filter;

#ifdef __cplusplus
}
#endif

#endif
