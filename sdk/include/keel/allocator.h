/* An allocator shares a topic's queues among the members of a consumer group. */
#ifndef KEEL_ALLOCATOR_H
#define KEEL_ALLOCATOR_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_NO_OWNER UINT32_MAX

typedef struct keel_queue {
  keel_bytes broker;
  int32_t id;
} keel_queue;

/* Valid during one call. There is at least one queue and one member. */
typedef struct keel_allocation {
  uint32_t struct_size;
  keel_bytes group;
  keel_bytes topic;
  const keel_queue* queues; /* Sorted by broker, then id. */
  size_t queue_count;
  const keel_bytes* members; /* Client ids: distinct, and sorted as Java sorts strings. */
  size_t member_count;
  /* Since 1.1. NULL unless the table `wants_previous_owners`. For each queue, the index of the
   * member that this allocator last gave it to, or KEEL_NO_OWNER. */
  const uint32_t* previous_owners;
} keel_allocation;

/* Owned by the plugin; constant while it is loaded. */
typedef struct keel_allocator {
  uint32_t struct_size;

  /* [any thread] On failure, returns NULL and gives the reason in `error`. */
  void* (*create)(const keel_host* host, keel_error* error);

  /* [any thread, one call at a time per `self`] Sets owners[q] to the index of the member that
   * gets queue q, and returns 1; or returns 0 and gives the reason in `error`. The answer must
   * depend only on `allocation` and the settings, because each broker and client works alone. */
  int (*allocate)(void* self, const keel_allocation* allocation, uint32_t* owners,
                  keel_error* error);

  /* [any thread] Frees `self`, after its last call has returned. */
  void (*destroy)(void* self);

  /* Since 1.1. If it is nonzero, one broker decides for the whole cluster, and remembers its
   * answers. An answer that comes back as `previous_owners`, with nothing else changed, must be
   * given again. */
  uint32_t wants_previous_owners;
} keel_allocator;

#ifdef __cplusplus
}
#endif

#endif
